// What happens inside the manager's calls of the driver: other threads take turns while one is
// blocked, memory runs out, and a planted fault drops binds.
#include <exception>
#include <set>
#include <string_view>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {
namespace {

// A Vulkan function carries no context, and a process runs one simulation at a time.
PFN_vkGetDeviceProcAddr real_get_proc = nullptr;
PFN_vkWaitSemaphores real_wait = nullptr;
PFN_vkAllocateMemory real_allocate = nullptr;
PFN_vkQueueBindSparse real_bind = nullptr;
bool binds_only_once = false;
std::set<VkBuffer> bound_once;
std::function<void()> before_wait;
std::function<bool(const VkMemoryAllocateInfo&)> may_allocate;

VkResult allocate_within_limit(VkDevice device, const VkMemoryAllocateInfo* info,
                               const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
    return may_allocate(*info) ? real_allocate(device, info, allocator, memory)
                               : VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

VkResult wait_after_turns(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
    if (const std::function<void()> turns = std::exchange(before_wait, nullptr)) turns();
    return real_wait(device, info, timeout);
}

VkResult bind_unless_skipped(VkQueue queue, uint32_t count, const VkBindSparseInfo* infos,
                             VkFence fence) {
    if (!binds_only_once) return real_bind(queue, count, infos, fence);
    VkBindSparseInfo info = *infos;
    std::vector<VkSparseBufferMemoryBindInfo> firsts;
    for (const auto& binds : std::span(info.pBufferBinds, info.bufferBindCount)) {
        if (bound_once.insert(binds.buffer).second) firsts.push_back(binds);
    }
    info.bufferBindCount = static_cast<uint32_t>(firsts.size());
    info.pBufferBinds = firsts.data();
    return real_bind(queue, 1, &info, fence);
}

PFN_vkVoidFunction get_watching_proc(VkDevice device, const char* name) {
    const PFN_vkVoidFunction real = real_get_proc(device, name);
    if (name == std::string_view("vkAllocateMemory")) {
        real_allocate = reinterpret_cast<PFN_vkAllocateMemory>(real);
        return reinterpret_cast<PFN_vkVoidFunction>(allocate_within_limit);
    }
    if (name == std::string_view("vkQueueBindSparse") && real != nullptr) {
        real_bind = reinterpret_cast<PFN_vkQueueBindSparse>(real);
        return reinterpret_cast<PFN_vkVoidFunction>(bind_unless_skipped);
    }
    if (name != std::string_view("vkWaitSemaphores")) return real;
    real_wait = reinterpret_cast<PFN_vkWaitSemaphores>(real);
    return reinterpret_cast<PFN_vkVoidFunction>(wait_after_turns);
}

}  // namespace

void Simulation::limit_allocations(uint32_t heap, uint64_t bytes) {
    may_allocate = [this, heap, bytes](const VkMemoryAllocateInfo& info) {
        devices::Emulation& emulation = rig.emulation();
        return emulation.memory_properties().memoryTypes[info.memoryTypeIndex].heapIndex != heap ||
               emulation.heap_usage(heap).committed + info.allocationSize <= bytes;
    };
}

void Simulation::skip_rebinds(bool skips) {
    binds_only_once = skips;
    bound_once.clear();
}

void Simulation::watch_device(vidmm_manager_desc& desc) {
    real_get_proc = std::exchange(desc.get_device_proc_addr, get_watching_proc);
}

vidmm_result Simulation::attempt_blocking(const Call& call) {
    if (blocked_ || has_yielded_) return attempt(call);
    std::exception_ptr failure;  // It must not pass through the manager.
    before_wait = [&] {
        try {
            take_turns_in_wait();
        } catch (...) {
            failure = std::current_exception();
        }
    };
    const struct Disarm {
        ~Disarm() { before_wait = nullptr; }
    } disarm;
    const vidmm_result result = rig.attempt(call);
    if (failure) std::rethrow_exception(failure);
    if (result == VIDMM_ERROR_DEVICE_LOST) rig.check(VIDMM_OK, result, call, nullptr);
    return result;
}

void Simulation::take_turns_in_wait() {
    if (one_in(2)) return;
    has_yielded_ = true;
    blocked_ = std::move(turn_);
    for (uint64_t count = 1 + below(8); count > 0; --count) {
        step();
        check_findings();
        ++tally_.turns_in_waits;
    }
    turn_ = std::exchange(blocked_, std::nullopt).value();
    history_.back() += "\nand after the wait:";
}

}  // namespace vidmm::test::simulation
