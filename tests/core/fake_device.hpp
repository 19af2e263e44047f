// A device with no Vulkan and no memory behind it. It serves slices that the CPU never touches, and
// its timelines advance only when a test says so.
#pragma once

#include "core/gpu/device.hpp"

namespace vidmm::core::test {

// Each heap has one memory type, with the same number.
constexpr uint32_t kVideo = 0;
constexpr uint32_t kSystem = 1;

class FakeDevice final : public Device {
public:
    // With a `system_size` of 0, all memory is video memory.
    FakeDevice(uint64_t video_size, uint64_t system_size) {
        const uint32_t count = system_size != 0 ? 2 : 1;
        const uint32_t all = (1U << count) - 1;
        shape = {.heap_count = count,
                 .heap_size = {video_size, system_size},
                 .video_heaps = 1U << kVideo,
                 .video_types = 1U << kVideo,
                 .slice_types = all,
                 .heap_of_type = {kVideo, kSystem},
                 .max_block_size = 2048 * kMiB,
                 .max_buffer_size = 2048 * kMiB,
                 .max_block_count = 4096,
                 .is_unified = system_size == 0,
                 .queue_transfers = {true, true}};
        shape.by_intent.fill({.best_first = {kVideo, kSystem}, .count = count, .usable = all});
        reports = {{{.budget = video_size}, {.budget = system_size}}};
    }

    bool read_budget(std::span<HeapReport> heaps) override {
        std::ranges::copy(reports, heaps.begin());
        return true;
    }

    Allocated allocate(DeviceMemory& memory, const AllocationExtras&) override {
        memory.memory = ++last_handle_;
        return Allocated::yes;
    }
    void free(DeviceMemory&) noexcept override {}
    void set_priority(const DeviceMemory&, int) noexcept override {}
    void make_spanning_buffer(DeviceMemory& memory) override { memory.buffer = ++last_handle_; }
    void flush(const DeviceMemory&, uint64_t, uint64_t) override {}
    void invalidate(const DeviceMemory&, uint64_t, uint64_t) override {}

    uint64_t create_object(const CreationInfo&, uint64_t, const void*,
                           MemoryRequirements&) override {
        unsupported();
    }
    uint64_t bind(const CreationInfo&, uint64_t, const DeviceMemory&, uint64_t) override {
        unsupported();
    }
    void destroy_object(const CreationInfo&, uint64_t) noexcept override {}
    void name_object(const CreationInfo&, uint64_t, const char*) noexcept override {}
    uint64_t create_whole_view(const CreationInfo&, uint64_t) override { unsupported(); }
    void destroy_view(uint64_t) noexcept override {}
    uint64_t view(uint32_t, const TexelRange&) override { unsupported(); }
    [[nodiscard]] Refusal refusal(const TexelRange&) const override { return {}; }
    uint64_t view(uint32_t, const CreationInfo&, uint64_t, const VkImageViewCreateInfo&) override {
        unsupported();
    }
    [[nodiscard]] std::optional<VkStructureType> unknown_view_structure(
        const void*) const override {
        return {};
    }
    void destroy_views(uint32_t) noexcept override {}

    [[nodiscard]] const char* refusal(uint32_t, const Transfer&) const override { return nullptr; }
    [[nodiscard]] VkSemaphore semaphore(uint32_t) const override { return {}; }
    uint64_t completed_value(uint32_t queue) override { return completed[queue]; }
    bool wait(const TimelineValues&, uint64_t) override { unsupported(); }
    VkCommandBuffer record(uint32_t, std::span<const Transfer>, uint64_t, uint64_t) override {
        return {};
    }
    [[nodiscard]] bool can_submit(uint32_t) const override { return false; }
    void stage_binds(uint32_t, std::span<const Transfer>, const TimelineValues&) override {}
    void submit_binds(vidmm_ticket&) override {}
    bool wait_for_binds(uint64_t) override { return true; }
    void submit(const vidmm_ticket&, const CallersWork&) override { unsupported(); }

    Topology& shape = topology_;
    std::array<HeapReport, 2> reports;
    TimelineValues completed{};

private:
    [[noreturn]] static void unsupported() {
        fail(VIDMM_ERROR_NOT_SUPPORTED, "the fake device cannot do this");
    }

    uint64_t last_handle_ = 0;
};

}  // namespace vidmm::core::test
