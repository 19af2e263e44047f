// The counts of calls, allocations, submits and copies, and the counts at which faults are due.
#pragma once

#include <vulkan/vulkan_core.h>

#include <atomic>
#include <cstdint>

namespace vidmm::devices::emulate {

// Events are numbered from 1, so 0 is never due.
struct Faults {
    std::atomic<uint64_t> calls = 0;
    std::atomic<uint64_t> allocations = 0;
    std::atomic<uint64_t> submits = 0;
    std::atomic<uint64_t> copies = 0;

    std::atomic<uint64_t> failing_call = 0;
    std::atomic<uint64_t> losing_call = 0;
    std::atomic<uint64_t> failing_submit = 0;
    std::atomic<uint64_t> corrupted_copy = 0;
    std::atomic<uint32_t> unmappable_types = 0;
    std::atomic<VkResult> submit_result = VK_ERROR_OUT_OF_DEVICE_MEMORY;

    std::atomic<uint64_t> fired = 0;
    std::atomic<const char*> last = "";

    void fire(const char* call) {
        last = call;
        ++fired;
    }
};

}  // namespace vidmm::devices::emulate
