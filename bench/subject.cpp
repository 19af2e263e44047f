#include "subject.hpp"

#include <cstdio>

namespace vidmm::bench {

Subject::Subject(const Device& device, vidmm_manager_desc desc) : pacer_(device) {
    desc.on_message = [](void*, vidmm_result result, const char* message) {
        if (result != VIDMM_ERROR_LEAKED) std::fprintf(stderr, "vidmm: %s\n", message);
    };
    // The pacer runs on the thread that would be waiting for it.
    desc.hang_timeout_ns = 20'000'000'000;
    check(vidmm_create_manager(&desc, &mm));
    check(vidmm_begin(mm, 0, &batch_));
}

Subject::~Subject() {
    vidmm_abandon(batch_);
    pacer_.finish();
    vidmm_destroy_manager(mm);
}

vidmm_resource Subject::create_buffer(uint64_t size, VkBufferUsageFlags usage,
                                      vidmm_buffer_desc desc) {
    const VkBufferCreateInfo info = buffer_info(size, usage);
    desc.info = &info;
    vidmm_resource buffer = 0;
    persist([&] { return vidmm_create_buffer(mm, &desc, &buffer); });
    return buffer;
}

vidmm_stats Subject::stats() const {
    vidmm_stats stats{.struct_size = sizeof(vidmm_stats)};
    check(vidmm_get_stats(mm, &stats));
    return stats;
}

void Subject::maintain() {
    uint32_t count = 0;
    const vidmm_change* changes = nullptr;
    check(vidmm_maintain(mm, 0, &count, &changes));
}

void Subject::use(vidmm_resource resource, uint32_t access) {
    const vidmm_use_item item{resource, access};
    persist([&] { return vidmm_use(batch_, 1, &item, nullptr); });
}

void Subject::submit() {
    vidmm_ticket ticket{};
    check(vidmm_close(mm, 0, 1, &batch_, &ticket));
    check(vidmm_submitted(mm, &ticket, VK_SUCCESS));
    pacer_.submit(ticket.signal_semaphore, ticket.signal_value);
    check(vidmm_begin(mm, 0, &batch_));
}

void Subject::end_frame() {
    submit();
    pace();
    maintain();
}

uint64_t Subject::submit_to_gpu(VkCommandBuffer commands) {
    uint64_t value = 0;
    check(vidmm_submit(batch_, commands, &value));
    check(vidmm_begin(mm, 0, &batch_));
    return value;
}

}  // namespace vidmm::bench
