// Random programs that allocate, bind, overlap, write and free, against a model of their memory.
// --gtest_shuffle with --gtest_repeat runs other ones.
#include <random>

#include "data.hpp"

namespace vidmm::test {
namespace {

constexpr uint64_t kGranule = 4 * kKiB;
constexpr uint64_t kLargestBuffer = 3 * kMiB;

class RandomProgram {
public:
    RandomProgram(const Device& device, unsigned seed)
        : device_(device),
          dice_(seed),
          readback_(bound(device, buffer_info(kLargestBuffer), kMappable)),
          read_bytes_(static_cast<const std::byte*>(device.map(readback_.memory))) {}

    void step() {
        Slab& slab = slabs_[roll(slabs_.size())];
        if (slab.granules.empty() || roll(25) == 0) return renew(slab);
        switch (roll(8)) {
            case 0:
            case 1:
            case 2: return add_buffer(slab);
            case 3: return add_image(slab);
            case 4: return drop(slab.buffers);
            case 5: return drop(slab.images);
            case 6: return device_.run_empty(1);
            default: return verify(slab);
        }
    }

    // Returns the bytes that have been compared so far.
    uint64_t verify_all() {
        for (const Slab& slab : slabs_) verify(slab);
        return compared_;
    }

private:
    template <class T>
    struct Placed {
        T resource;
        uint64_t offset;
    };
    // What a buffer last wrote there, or else the image that did.
    struct Granule {
        std::optional<Pattern> bytes;
        uint32_t image_seed = 0;
    };
    struct Slab {
        Memory memory;
        std::vector<Granule> granules;
        // Its resources are large and never overlap, so that its pages go on moving.
        bool is_tidy = false;
        std::vector<Placed<Buffer>> buffers;
        std::vector<Placed<Image>> images;
    };

    uint64_t roll(uint64_t sides) { return dice_() % sides; }

    void renew(Slab& slab) {
        verify(slab);
        const uint64_t size = kLargestBuffer + roll(4) * kMiB;
        slab = {};
        slab = {device_.allocate(size), std::vector<Granule>(size / kGranule), roll(2) == 0};
    }

    template <class T>
    void drop(std::vector<T>& all) {
        if (!all.empty()) all.erase(all.begin() + static_cast<ptrdiff_t>(roll(all.size())));
    }

    template <class Info>
    auto bind_anywhere(Slab& slab, const Info& info) {
        auto resource = create(device_, info);
        const uint64_t unit = std::max(resource.requirements.alignment, kGranule);
        const uint64_t room = slab.granules.size() * kGranule - resource.requirements.size;
        const uint64_t offset = roll(room / unit + 1) * unit;
        const auto is_in_the_way = [&](const auto& other) {
            return slab.is_tidy && other.offset < offset + resource.requirements.size &&
                   offset < other.offset + other.resource.requirements.size;
        };
        std::erase_if(slab.buffers, is_in_the_way);
        std::erase_if(slab.images, is_in_the_way);
        bind(device_, resource, slab.memory, offset);
        return Placed<decltype(resource)>{resource, offset};
    }

    void add_buffer(Slab& slab) {
        const uint64_t sizes[] = {kGranule, 68 * kKiB, 260 * kKiB, 2 * kMiB, kLargestBuffer};
        const uint64_t size = sizes[slab.is_tidy && roll(8) != 0 ? 3 + roll(2) : roll(5)];
        auto& [buffer, offset] = slab.buffers.emplace_back(bind_anywhere(slab, buffer_info(size)));
        if (roll(3) == 0) return;
        fill(device_, buffer);
        for (uint64_t at = 0; at < buffer.size; at += kGranule)
            slab.granules[(offset + at) / kGranule] = {buffer.pattern.from(at)};
    }

    void add_image(Slab& slab) {
        const auto side = static_cast<uint32_t>(32 << roll(5));
        auto& [image, offset] = slab.images.emplace_back(
            bind_anywhere(slab, roll(3) == 0 ? depth_info(side) : image_info(side)));
        fill(device_, image);
        for (uint64_t at = 0; at < image.requirements.size; at += kGranule)
            slab.granules[(offset + at) / kGranule] = {{}, image.pattern.seed};
    }

    void verify(const Slab& slab) {
        for (const auto& placed : slab.buffers) {
            const Buffer& buffer = placed.resource;
            const VkBufferCopy all{0, 0, buffer.size};
            device_.run([&](VkCommandBuffer commands) {
                vkCmdCopyBuffer(commands, buffer.handle, readback_.handle, 1, &all);
            });
            for (uint64_t at = 0; at < buffer.size; at += kGranule) {
                const auto& expected = slab.granules[(placed.offset + at) / kGranule].bytes;
                if (!expected) continue;
                ASSERT_TRUE(expected->matches(read_bytes_ + at, kGranule)) << at;
                compared_ += kGranule;
            }
        }
        for (const auto& [image, offset] : slab.images) {
            bool is_whole = true;
            for (uint64_t at = 0; at < image.requirements.size; at += kGranule)
                is_whole &=
                    slab.granules[(offset + at) / kGranule].image_seed == image.pattern.seed;
            if (!is_whole) continue;
            ASSERT_TRUE(is_intact(device_, image));
            compared_ += image.size;
        }
    }

    const Device& device_;
    std::mt19937 dice_;
    Buffer readback_;
    const std::byte* read_bytes_;
    std::array<Slab, 4> slabs_;
    uint64_t compared_ = 0;
};

void run_random_program(const Settings& settings, Needs needs = {}) {
    const Program program(settings, std::move(needs));
    const int seed = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1;
    RandomProgram random(program, static_cast<unsigned>(seed));
    for (int i = 0; i < 60 && !testing::Test::HasFailure(); ++i) random.step();
    EXPECT_GT(random.verify_all(), 0);
    EXPECT_GT(read_stats().spilled_bytes, 0);
}

TEST(LayerRandom, Spill) {
    run_random_program({.paging = "spill", .video_memory = 12 * kMiB});
}

TEST(LayerRandom, Buffers) {
    run_random_program({.paging = "buffers", .video_memory = 12 * kMiB});
}

TEST(LayerRandom, All) {
    run_random_program({.paging = "all", .profile = "nvidia-linux", .video_memory = 12 * kMiB});
}

TEST(LayerRandom, StressWithSeveralQueues) {
    run_random_program({.stress = true, .profile = "nvidia-bar", .video_memory = 12 * kMiB},
                       {.queues = {0, 1}});
}

}  // namespace
}  // namespace vidmm::test
