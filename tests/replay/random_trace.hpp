// Writes a seeded trace that has every op.
#pragma once

#include <map>
#include <random>

#include "replay/script.hpp"
#include "trace/image.hpp"

namespace vidmm::trace::replay::test {

inline constexpr uint64_t kSmallestRandomBudget = 4 * kMiB;
inline constexpr uint64_t kLargestRandomBudget = 8 * kMiB;

// Whatever one use references fits the smallest budget, beside all that is pinned.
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

}  // namespace vidmm::trace::replay::test
