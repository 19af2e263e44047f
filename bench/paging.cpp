// Paging: what it costs beyond its copies, and whether idle resources slow it down.
#include <deque>
#include <memory>
#include <stdexcept>

#include "harness.hpp"
#include "subject.hpp"

namespace vidmm::bench {
namespace {

constexpr uint64_t kPagingBudget = 64 * MiB;
constexpr uint64_t kPageSize = 2 * MiB;
constexpr uint32_t kPages = 2 * kPagingBudget / kPageSize;
constexpr uint32_t kPagesPerSubmit = 4;

// Each buffer is written, so that it is copied both ways, as in BareCopies.
class PagedCycle {
public:
    explicit PagedCycle(const Device& device) : subject_(device, describe(device)) {
        for (vidmm_resource& buffer : buffers_) {
            buffer = subject_.create_buffer(kPageSize, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
                                            {.residence = VIDMM_REQUIRED});
        }
        round();
    }

    // Returns the mebibytes that crossed the bus. Compaction earns nothing.
    uint64_t round() {
        const uint64_t before = moved_bytes();
        for (uint32_t page = 0; page < kPages; ++page) {
            const vidmm_use_item item{buffers_[page], VIDMM_READ | VIDMM_WRITE};
            vidmm_result result = vidmm_use(subject_.batch(), 1, &item, nullptr);
            if (result == VIDMM_SUBMIT_FIRST) {
                subject_.submit_to_gpu();
                result = vidmm_use(subject_.batch(), 1, &item, nullptr);
            }
            check(result);
            if ((page + 1) % kPagesPerSubmit == 0) end_frame();
        }
        check(vidmm_wait(subject_.mm, 0, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
        return (moved_bytes() - before) / MiB;
    }

private:
    static vidmm_manager_desc describe(const Device& device) {
        vidmm_manager_desc desc = device.desc;
        desc.budget = kPagingBudget;
        return desc;
    }

    void end_frame() {
        const uint64_t value = subject_.submit_to_gpu();
        if (value >= kFramesInFlight) {
            check(vidmm_wait(subject_.mm, 0, value + 1 - kFramesInFlight, VIDMM_NO_LIMIT));
        }
        subject_.maintain();
    }

    [[nodiscard]] uint64_t moved_bytes() const {
        const vidmm_stats stats = subject_.stats();
        return stats.paged_in_bytes + stats.paged_out_bytes;
    }

    Subject subject_;
    std::array<vidmm_resource, kPages> buffers_{};
};

// The same traffic between two buffers that never change.
class BareCopies {
public:
    explicit BareCopies(const Device& device)
        : device_(device),
          timeline_(device),
          commands_(device),
          video_(make_side(kPagingBudget, true)),
          system_(make_side(2 * kPagingBudget, false)) {}
    ~BareCopies() {
        for (const Side& side : {video_, system_}) {
            device_.vk.vkDestroyBuffer(device_.desc.device, side.buffer, nullptr);
            device_.vk.vkFreeMemory(device_.desc.device, side.memory, nullptr);
        }
    }
    BareCopies(const BareCopies&) = delete;
    BareCopies& operator=(const BareCopies&) = delete;

    uint64_t round() {
        for (uint32_t first = 0; first < kPages; first += kPagesPerSubmit) {
            VkCommandBuffer commands = commands_.begin(timeline_.last_value());
            copy(commands, first + kPages / 2, false);
            copy(commands, first, true);
            check(device_.vk.vkEndCommandBuffer(commands));
            const uint64_t value = timeline_.submit(commands);
            if (value >= kFramesInFlight) timeline_.wait(value + 1 - kFramesInFlight);
        }
        timeline_.wait(timeline_.last_value());
        return 2 * kPageSize * kPages / MiB;
    }

private:
    struct Side {
        VkBuffer buffer = VK_NULL_HANDLE;
        VkDeviceMemory memory = VK_NULL_HANDLE;
    };

    [[nodiscard]] Side make_side(uint64_t size, bool local) const {
        const VkBufferCreateInfo info =
            buffer_info(size, VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT);
        Side side;
        VkMemoryRequirements needs{};
        check(device_.vk.vkCreateBuffer(device_.desc.device, &info, nullptr, &side.buffer));
        device_.vk.vkGetBufferMemoryRequirements(device_.desc.device, side.buffer, &needs);
        side.memory = device_.allocate(needs.size, needs.memoryTypeBits, local);
        check(device_.vk.vkBindBufferMemory(device_.desc.device, side.buffer, side.memory, 0));
        return side;
    }

    void copy(VkCommandBuffer commands, uint32_t first, bool inwards) const {
        const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                      VK_ACCESS_TRANSFER_WRITE_BIT,
                                      VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
        device_.vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                        VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1, &barrier, 0, nullptr,
                                        0, nullptr);
        for (uint32_t page = first; page < first + kPagesPerSubmit; ++page) {
            const uint64_t home = page % kPages * kPageSize;
            const uint64_t slot = home % kPagingBudget;
            const VkBufferCopy region{inwards ? home : slot, inwards ? slot : home, kPageSize};
            device_.vk.vkCmdCopyBuffer(commands, (inwards ? system_ : video_).buffer,
                                       (inwards ? video_ : system_).buffer, 1, &region);
        }
    }

    const Device& device_;
    Timeline timeline_;
    Commands commands_;
    Side video_;
    Side system_;
};

// Video memory is full of `idle` buffers, and each frame references some of those that are not in
// it. Copies cost nothing on the phantom device, so they cannot hide the manager's time.
class CrowdedFrames {
public:
    CrowdedFrames(const Device& device, uint32_t idle) : subject_(device, describe(device, idle)) {
        for (uint32_t i = 0; i < idle + kAbsent; ++i) {
            const vidmm_resource buffer = subject_.create_buffer(
                kSize, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT, {.residence = VIDMM_REQUIRED});
            subject_.use(buffer, VIDMM_WRITE);
            if (i % 256 == 255) subject_.end_frame();
        }
        subject_.end_frame();
    }

    uint64_t round() {
        for (uint32_t frame = 0; frame < kFrames; ++frame) {
            if (absent_.size() < kMisses) throw std::runtime_error("too little was evicted");
            for (uint32_t i = 0; i < kMisses; ++i) {
                const vidmm_resource buffer = absent_.front();
                absent_.pop_front();
                subject_.use(buffer, VIDMM_WRITE);
            }
            subject_.end_frame();
        }
        return kFrames;
    }

private:
    static constexpr uint64_t kSize = 16 * KiB;
    static constexpr uint32_t kAbsent = 4096;
    static constexpr uint32_t kMisses = 64;
    static constexpr uint32_t kFrames = 50;

    vidmm_manager_desc describe(const Device& device, uint32_t idle) {
        vidmm_manager_desc desc = device.desc;
        desc.budget = idle * kSize;
        desc.user = &absent_;
        desc.events = VIDMM_EVENT_BIT(VIDMM_EVENT_PAGED_OUT);
        desc.on_event = [](void* user, const vidmm_event* event) {
            if (event->kind != VIDMM_EVENT_PAGED_OUT) return;
            static_cast<std::deque<vidmm_resource>*>(user)->push_back(event->resource);
        };
        return desc;
    }

    std::deque<vidmm_resource> absent_;  // Longest absent first.
    Subject subject_;
};

}  // namespace

void paging(Run& run) {
    const Device device(Path::discrete);
    PagedCycle ours(device);
    BareCopies bare(device);
    run.report_ratio("paging_vs_copy", 0.9,
                     run.race({{"vidmm", [&] { return ours.round(); }},
                               {"vkCmdCopyBuffer", [&] { return bare.round(); }}},
                              Clock::wall));
}

void idle_scaling(Run& run) {
    const Device device(Path::phantom);
    CrowdedFrames many(device, run.quick ? 50'000 : 1'000'000);
    CrowdedFrames few(device, 10'000);
    run.report_ratio("idle_scaling", 0.6,
                     run.race({{"1,000,000 idle", [&] { return many.round(); }},
                               {"10,000 idle", [&] { return few.round(); }}}));
}

}  // namespace vidmm::bench
