// Seeded traces over every op, on every profile. VIDMM_REPLAY_SEEDS asks for more of them.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <random>

#include "replay/script.hpp"
#include "trace/image.hpp"

namespace vidmm::trace::replay::test {
namespace {

constexpr uint64_t kSmallestRandomBudget = 4 * kMiB;
constexpr uint64_t kLargestRandomBudget = 8 * kMiB;

// Whatever one use names fits the smallest budget, beside all that is pinned.
class RandomTrace {
public:
    RandomTrace(Script& script, uint32_t seed, bool changes_budget)
        : script_(script),
          random_(seed),
          changes_budget_(changes_budget),
          largest_buffer_(seed / 10 % 5 < 3 ? kMiB / 2 : kMiB + kMiB / 8) {}

    void step() {
        const Id id = 1 + below(kIds);
        const auto found = live_.find(id);
        const uint32_t roll = below(100);
        if (found == live_.end()) {
            create(id);
        } else if (roll < 4) {
            script_.add(Destroy{id});
            live_.erase(found);
        } else if (found->second.offered) {
            if (roll >= 50) reclaim(id);
        } else if (roll < 9) {
            script_.add(Offer{id, static_cast<OfferPriority>(below(3))});
            found->second.offered = true;
        } else if (roll < 40) {
            write(id, found->second);
        } else if (roll < 85) {
            use(id);
        } else if (roll < 98) {
            roll < 93 ? script_.submit() : script_.frame();
        } else if (roll == 98 && changes_budget_) {
            script_.add(Budget{kSmallestRandomBudget +
                               below(kLargestRandomBudget - kSmallestRandomBudget)});
        } else if (below(2) == 0) {
            script_.add(Trim{});
        }
    }

private:
    static constexpr uint32_t kIds = 100;
    static constexpr Id kLastPinnedId = 4;

    struct Live {
        uint64_t size = 0;
        std::optional<ImageShape> image;
        bool dynamic = false;
        bool offered = false;
    };

    uint32_t below(uint64_t limit) { return static_cast<uint32_t>(random_() % limit); }

    void create(Id id) {
        constexpr VkFormat kFormats[] = {
            VK_FORMAT_R8G8B8A8_UNORM,      VK_FORMAT_R8_UNORM,
            VK_FORMAT_R16G16B16A16_SFLOAT, VK_FORMAT_BC1_RGBA_UNORM_BLOCK,
            VK_FORMAT_BC3_UNORM_BLOCK,     VK_FORMAT_D24_UNORM_S8_UINT,
            VK_FORMAT_D32_SFLOAT,
        };
        const bool pinned = id <= kLastPinnedId;
        std::optional<Residence> residence;
        if (pinned || below(2) == 0) residence = pinned ? Residence::pinned : Residence(below(2));
        Live live{.dynamic = below(4) == 0};
        if (below(2) == 0) {
            live.size = 1 + below(pinned || below(3) == 0 ? 2000 : largest_buffer_);
            script_.add(CreateBuffer{id, live.size, live.dynamic, residence});
        } else {
            const uint32_t kind = below(std::size(kFormats));
            const uint32_t side = pinned ? 32 : 128;
            ImageShape shape{kFormats[kind], 1 + below(side), 1 + below(side)};
            const bool is_plain = kind < 3;
            (is_plain && below(3) == 0 ? shape.depth : shape.layers) = 1 + below(3);
            shape.mips = 1 + below(max_mips(shape));
            const bool target = kind >= 5 || (is_plain && shape.depth == 1 && below(3) == 0);
            script_.add(CreateImage{id, shape, target, live.dynamic, residence});
            live.image = shape;
        }
        live_[id] = live;
    }

    void reclaim(Id id) {
        script_.add(Reclaim{id});
        live_[id].offered = false;
    }

    void write(Id id, const Live& live) {
        Write write{id, static_cast<WriteMode>(below(3))};
        if (write.mode == WriteMode::discard && !live.dynamic) write.mode = WriteMode::sync;
        if (live.image) {
            write.mip = below(live.image->mips);
            write.layer = below(live.image->layers);
            const Box level = mip_box(*live.image, write.mip);
            Box& box = write.box;
            box = {below(level.width), below(level.height), below(level.depth)};
            box.width = 1 + below(level.width - box.x);
            box.height = 1 + below(level.height - box.y);
            box.depth = 1 + below(level.depth - box.z);
        } else if (below(4) != 0) {
            write.offset = below(live.size);
            write.size = 1 + below(live.size - write.offset);
        }
        script_.add(write);
    }

    void use(Id first) {
        std::vector<Id> read;
        std::vector<Id> written;
        for (const Id id : {first, Id{1} + below(kIds), Id{1} + below(kIds)}) {
            const auto found = live_.find(id);
            if (found == live_.end() || found->second.offered) continue;
            (below(4) == 0 ? written : read).push_back(id);
        }
        script_.use(read, written);
    }

    Script& script_;
    std::mt19937 random_;
    bool changes_budget_;
    uint64_t largest_buffer_;  // At the larger size, one use can need most of the budget.
    std::map<Id, Live> live_;
};

using DeviceAndProfile = std::tuple<devices::Driver, devices::Profile>;
class RandomTraces : public testing::TestWithParam<DeviceAndProfile> {};

TEST_P(RandomTraces, KeepEveryByteWithinTheBudget) {
    const auto [driver, profile] = GetParam();
    const bool can_page = profile != devices::Profile::integrated;
    const char* const asked = std::getenv("VIDMM_REPLAY_SEEDS");
    const int seeds = asked != nullptr ? std::atoi(asked) : driver == devices::Driver::host ? 4 : 1;
    uint64_t paged_out = 0;
    for (int turn = 0; turn < seeds; ++turn) {
        const auto seed = static_cast<uint32_t>(turn * 10 + static_cast<int>(profile));
        SCOPED_TRACE("seed " + std::to_string(seed));
        Script script;
        RandomTrace trace(script, seed, can_page);
        for (int step = 0; step < 1200; ++step) trace.step();

        const uint64_t budget = can_page ? kSmallestRandomBudget : 256 * kMiB;
        Options options = checked(driver, budget, static_cast<Residence>(turn % 2));
        options.gpu.emulate->profile = profile;
        options.heap_factor = turn / 2 % 2 == 0 ? 2 : 1;
        options.policy = turn % 3 == 0 ? VIDMM_POLICY_ADAPTIVE : VIDMM_POLICY_LRU;
        Outcome outcome;
        ASSERT_NO_THROW(outcome = script.replay(options));
        ASSERT_TRUE(is_clean(outcome));
        ASSERT_LE(outcome.peak_local_bytes, std::max(budget, outcome.trace.largest_budget));
        paged_out += outcome.manager.paged_out_bytes;
    }
    EXPECT_EQ(paged_out > 0, can_page);
}

class RandomTracesViaWddm : public testing::TestWithParam<devices::Profile> {};

TEST_P(RandomTracesViaWddm, KeepEveryByteWithinTheBudget) {
    const devices::Profile profile = GetParam();
    const bool can_page = profile != devices::Profile::integrated;
    const char* const asked = std::getenv("VIDMM_REPLAY_SEEDS");
    const int seeds = asked != nullptr ? std::atoi(asked) : 2;
    for (int turn = 0; turn < seeds; ++turn) {
        const auto seed = static_cast<uint32_t>(turn * 10 + static_cast<int>(profile));
        SCOPED_TRACE("seed " + std::to_string(seed));
        Script script;
        RandomTrace trace(script, seed, can_page);
        for (int step = 0; step < 600; ++step) trace.step();

        const uint64_t budget = can_page ? kSmallestRandomBudget : 256 * kMiB;
        Options options = checked(devices::Driver::host, budget, static_cast<Residence>(turn % 2));
        options.gpu.emulate->profile = profile;
        options.via = Via::wddm;
        Outcome outcome;
        ASSERT_NO_THROW(outcome = script.replay(options));
        ASSERT_TRUE(is_clean(outcome));
        EXPECT_GT(outcome.verdict.verified_bytes, 0U);
        EXPECT_LE(outcome.peak_local_bytes, std::max(budget, outcome.trace.largest_budget));
    }
}

INSTANTIATE_TEST_SUITE_P(Replay, RandomTracesViaWddm,
                         testing::Values(devices::Profile::discrete, devices::Profile::rebar,
                                         devices::Profile::integrated),
                         [](const testing::TestParamInfo<devices::Profile>& row) {
                             return std::string(devices::profile_name(row.param));
                         });

INSTANTIATE_TEST_SUITE_P(
    Replay, RandomTraces,
    testing::Combine(testing::Values(devices::Driver::host, devices::Driver::vulkan),
                     testing::ValuesIn(devices::kEmulatedProfiles)),
    [](const testing::TestParamInfo<DeviceAndProfile>& row) {
        std::string name = std::get<0>(row.param) == devices::Driver::host ? "host_" : "vulkan_";
        name += devices::profile_name(std::get<1>(row.param));
        std::replace(name.begin(), name.end(), '-', '_');
        return name;
    });

}  // namespace
}  // namespace vidmm::trace::replay::test
