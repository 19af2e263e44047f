// Replays a trace on a device, and says what the manager did.
#pragma once

#include <vidmm/vidmm.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "devices/gpu.hpp"
#include "trace/event.hpp"
#include "trace/replay/backend.hpp"
#include "trace/replay/budget.hpp"
#include "trace/replay/observer.hpp"
#include "trace/replay/player.hpp"
#include "trace/trace_validator.hpp"

namespace vidmm::trace::replay {

enum class Via { api, wddm };

struct Options {
    std::string path;
    std::optional<BudgetChoice> budget;  // Absent: what the heaps allow.
    // Without `emulate`, a device with one heap gets the discrete profile. A generic profile's
    // video heap whose size is not given is `heap_factor` times the largest budget.
    devices::GpuOptions gpu;
    uint32_t heap_factor = 2;
    vidmm_policy policy = VIDMM_POLICY_DEFAULT;
    Residence residence = Residence::preferred;
    Via via = Via::api;
    bool verify = false;  // Not on the null device.

    std::vector<Observer*> observers;
    std::function<void(devices::Gpu&)> on_start;  // Before the first event.
    std::function<void(double fraction, uint64_t frames)> on_progress;

    // The host device with no memory behind it.
    [[nodiscard]] bool is_null_device() const { return !gpu.host.backs_memory; }
};

struct Outcome {
    std::string device_name;
    devices::Profile profile = devices::Profile::none;
    bool emulated_by_default = false;
    uint64_t emulated_heap_bytes = 0;  // 0 without a profile.

    Totals trace;
    uint64_t budget_bytes = 0;  // At the start.
    uint64_t peak_local_bytes = 0;
    uint64_t final_local_bytes = 0;
    uint64_t memory_allocations = 0;  // Calls of vkAllocateMemory.
    ManagerFigures manager;
    PlayerFigures player;
    Verdict verdict;

    // From the validation layer, the emulation and the host device.
    uint64_t message_count = 0;
    std::vector<std::string> first_messages;

    [[nodiscard]] uint64_t bus_bytes() const {
        return player.system_use_bytes + manager.paged_in_bytes + manager.paged_out_bytes;
    }
    [[nodiscard]] bool passed() const { return verdict.mismatches == 0 && message_count == 0; }
};

// Throws InputError for a bad trace, before any work, and std::runtime_error, with the trace's
// line, if the work cannot be done.
Outcome run(const Options& options);

}  // namespace vidmm::trace::replay
