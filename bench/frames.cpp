// What a recording thread does for every draw: discard constants, and reference resources.
#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <random>
#include <unordered_set>

#include "harness.hpp"
#include "rival.hpp"
#include "subject.hpp"

namespace vidmm::bench {
namespace {

constexpr uint32_t kDraws = 1000;  // In a frame.
constexpr uint32_t kFramesPerRound = 100;
constexpr VkBufferUsageFlags kConstantsUsage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;

using Constants = std::array<uint32_t, 64>;

// Keeps the compiler from dropping or merging the work behind a value.
template <class T>
void keep(const T& value) {
    asm volatile("" : : "r,m"(value) : "memory");
}

void write_constants(void* target, const Constants& constants) {
    std::memcpy(target, constants.data(), sizeof constants);
    keep(target);
}

template <class Frames>
Contender frame_loop(std::string name, std::shared_ptr<Frames> frames) {
    return {std::move(name), [frames = std::move(frames)] {
                for (uint32_t i = 0; i < kFramesPerRound; ++i) frames->frame(Untimed{});
                return uint64_t{kFramesPerRound} * kDraws;
            }};
}

template <class Frames>
double frame_tail_latency(Frames& frames) {
    Latencies latencies;
    for (uint32_t i = 0; i < 2 * kFramesPerRound; ++i) frames.frame(latencies);
    return latencies.percentile(99.9);
}

// The draws take turns among `count` buffers, which is a power of two.
class VidmmDiscards {
public:
    VidmmDiscards(const Device& device, uint32_t count) : subject_(device), buffers_(count) {
        for (vidmm_resource& buffer : buffers_) {
            buffer = subject_.create_buffer(sizeof(Constants), kConstantsUsage,
                                            {.flags = VIDMM_CREATE_DYNAMIC});
        }
    }

    template <class Timer>
    void frame(Timer&& timer) {
        const vidmm_batch batch = subject_.batch();
        const size_t mask = buffers_.size() - 1;
        for (uint32_t draw = 0; draw < kDraws; ++draw) {
            vidmm_buffer_range range;
            timer([&] { check(vidmm_discard(batch, buffers_[draw & mask], &range)); });
            write_constants(range.data, constants_);
        }
        subject_.end_frame();
    }

private:
    Subject subject_;
    std::vector<vidmm_resource> buffers_;
    Constants constants_{};
};

// The least that can be done: no handles, no checks, and a size that is known to be enough.
class RingDiscards {
public:
    explicit RingDiscards(const Device& device) : vma_(device, {}), timeline_(device) {
        const VkBufferCreateInfo info = buffer_info(kBytes, kConstantsUsage);
        const VmaAllocationCreateInfo request = vma_.request(true);
        VmaAllocationInfo where{};
        check(vmaCreateBuffer(vma_.allocator, &info, &request, &ring_.buffer, &ring_.allocation,
                              &where));
        data_ = static_cast<std::byte*>(where.pMappedData);
    }
    ~RingDiscards() { vmaDestroyBuffer(vma_.allocator, ring_.buffer, ring_.allocation); }
    RingDiscards(const RingDiscards&) = delete;
    RingDiscards& operator=(const RingDiscards&) = delete;

    void frame(Untimed) {
        for (uint32_t draw = 0; draw < kDraws; ++draw) {
            if (head_ == kBytes) head_ = 0;
            write_constants(data_ + head_, constants_);
            head_ += sizeof(Constants);
        }
        keep(timeline_.end_frame());
    }

private:
    static constexpr size_t kBytes = kFramesInFlight * kDraws * sizeof(Constants);

    Vma vma_;
    Timeline timeline_;
    VmaObject ring_;
    std::byte* data_ = nullptr;
    size_t head_ = 0;
    Constants constants_{};
};

// Each frame references a run of a shuffled list, so the resources differ from frame to frame and
// lie in no order.
class DrawList {
public:
    explicit DrawList(std::vector<vidmm_resource> resources) : resources_(std::move(resources)) {
        std::shuffle(resources_.begin(), resources_.end(), std::mt19937(1));
    }

    std::span<const vidmm_resource> next_frame() {
        start_ = (start_ + 317) % (resources_.size() - kDraws);
        return std::span(resources_).subspan(start_, kDraws);
    }

private:
    std::vector<vidmm_resource> resources_;
    size_t start_ = 0;
};

struct VidmmUses {
    Subject& subject;
    DrawList list;

    template <class Timer>
    void frame(Timer&& timer) {
        const vidmm_batch batch = subject.batch();
        for (const vidmm_resource buffer : list.next_frame()) {
            vidmm_buffer_range range;
            timer([&] { check(vidmm_use_buffer(batch, buffer, VIDMM_READ, &range)); });
        }
        subject.end_frame();
    }
};

struct HashSetUses {
    DrawList list;
    std::unordered_set<vidmm_resource> referenced;

    void frame(Untimed) {
        for (const vidmm_resource buffer : list.next_frame()) referenced.insert(buffer);
        keep(referenced.size());
        referenced.clear();
    }
};

std::shared_ptr<VidmmUses> make_uses(Subject& subject, std::vector<vidmm_resource>& resources) {
    resources.resize(size_t{4} * kDraws);
    for (vidmm_resource& buffer : resources) {
        buffer = subject.create_buffer(4 * KiB, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT,
                                       {.residence = VIDMM_REQUIRED});
    }
    return std::make_shared<VidmmUses>(VidmmUses{subject, DrawList(resources)});
}

}  // namespace

void discards(Run& run) {
    const Device device(Path::direct);
    const auto one = std::make_shared<VidmmDiscards>(device, 1);
    const std::vector<Score> scores =
        run.race({frame_loop("vidmm", one),
                  frame_loop("a bare ring buffer", std::make_shared<RingDiscards>(device)),
                  frame_loop("vidmm, 1,000 different buffers",
                             std::make_shared<VidmmDiscards>(device, 1024))});
    run.report_ratio("discard_vs_ring", 0.5, std::span(scores).first(2));
    run.report({"discard_many_vs_ring", scores[1].value / scores[2].value}, {&scores[2], 1});
    run.report({"discard_p999_ns", frame_tail_latency(*one), "ns"});
}

void uses(Run& run) {
    const Device device(Path::direct);
    Subject subject(device);
    const Device discrete(Path::phantom);
    vidmm_manager_desc desc = discrete.desc;
    desc.budget = 18 * MiB;
    Subject nearly_full(discrete, desc);
    std::vector<vidmm_resource> resources;
    const auto tight = make_uses(nearly_full, resources);
    const auto ours = make_uses(subject, resources);
    const auto theirs = std::make_shared<HashSetUses>(HashSetUses{DrawList(resources)});
    theirs->referenced.reserve(kDraws);
    const std::vector<Score> scores =
        run.race({frame_loop("vidmm", ours), frame_loop("std::unordered_set", theirs),
                  frame_loop("vidmm, with the budget nearly full", tight)});
    run.report_ratio("use_vs_hash_set", 2, std::span(scores).first(2));
    run.report({.key = "use_when_tight_vs_hash_set",
                .value = scores[1].value / scores[2].value,
                .at_least = 2},
               {&scores[2], 1});
    run.report({"use_p999_ns", frame_tail_latency(*ours), "ns"});
}

}  // namespace vidmm::bench
