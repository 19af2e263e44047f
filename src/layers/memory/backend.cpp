#include "layers/memory/backend.hpp"

#include <stdexcept>

namespace vidmm::layers::memory {

VkQueue Context::queue(QueueId id) const {
    VkQueue handle = nullptr;
    if (id.flags == 0) {
        next.GetDeviceQueue(device, id.family, id.index, &handle);
    } else {
        const VkDeviceQueueInfo2 info{VK_STRUCTURE_TYPE_DEVICE_QUEUE_INFO_2, nullptr, id.flags,
                                      id.family, id.index};
        next.GetDeviceQueue2(device, &info, &handle);
    }
    require(set_loader_data(device, handle));
    return handle;
}

Backend::Backend(Context& context, const DevicePlan& plan, PFN_vkGetDeviceProcAddr get_proc_addr)
    : context_(context) {
    // The program's queues stand still meanwhile, for about 3 ms on PCIe 3.
    constexpr uint64_t kBytesForEachSubmit = 32 * core::kMiB;
    std::vector<vidmm_queue_desc> queues{
        {nullptr, plan.queues.empty() ? 0 : plan.queues[0].family}};
    if (plan.tier >= Tier::buffers)
        queues[0] = {context.queue(plan.paging_queue), plan.paging_queue.family};
    if (plan.sparse_queue)
        queues.push_back({context.queue(*plan.sparse_queue), plan.sparse_queue->family});
    const vidmm_manager_desc desc{
        .features = plan.features,
        .instance = context.gpu.instance.handle,
        .physical_device = context.gpu.handle,
        .device = context.device,
        .get_instance_proc_addr = context.gpu.instance.next.GetProcAddr,
        .get_device_proc_addr = get_proc_addr,
        .queues = queues.data(),
        .queue_count = static_cast<uint32_t>(queues.size()),
        .budget = context.options().budget,
        .move_limit = kBytesForEachSubmit,
        .user = this,
        // What the program leaks is its own affair.
        .on_message = [](void*, vidmm_result, const char*) {},
        .on_event = [](void* self,
                       const vidmm_event* event) { static_cast<Backend*>(self)->note(*event); },
        .events = VIDMM_EVENTS_MOVES | VIDMM_EVENT_BIT(VIDMM_EVENT_BLOCK_ALLOCATED) |
                  VIDMM_EVENT_BIT(VIDMM_EVENT_BLOCK_FREED)};
    if (const vidmm_result result = vidmm_create_manager(&desc, &manager_); result != VIDMM_OK)
        throw std::runtime_error(std::string("the manager gave ") + vidmm_result_name(result));
    core().hold_pages(true);
}

Backend::~Backend() {
    vidmm_destroy_manager(manager_);
}

void Backend::note(const vidmm_event& event) {
    Statistics& statistics = context_.statistics;
    if (event.kind == VIDMM_EVENT_BLOCK_ALLOCATED || event.kind == VIDMM_EVENT_BLOCK_FREED) {
        const bool is_new = event.kind == VIDMM_EVENT_BLOCK_ALLOCATED;
        if (context_.gpu.is_video_heap(event.heap)) {
            statistics.add_local(is_new ? event.bytes : 0 - event.bytes);
        } else {
            is_new ? ++system_blocks_ : --system_blocks_;
        }
        return;
    }
    has_moves = true;
    if (event.kind == VIDMM_EVENT_PAGED_IN) statistics.paged_in_bytes += event.bytes;
    if (event.kind == VIDMM_EVENT_PAGED_OUT) statistics.paged_out_bytes += event.bytes;
}

void Backend::add_outside(uint64_t bytes) {
    outside_bytes_ += bytes;
    if (const uint64_t budget = context_.options().budget; budget != 0 && !core().status().is_lost)
        core().set_budget(std::max<uint64_t>(core::minus(budget, outside_bytes_), 1));
}

void Backend::count_spilled() {
    if (system_blocks_ == 0 || !context_.statistics.is_wanted()) return;
    context_.statistics.note_spilled(core().live_system_bytes());
}

}  // namespace vidmm::layers::memory
