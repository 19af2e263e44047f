// Signals a descriptor when tasks stall for longer than a limit, by Linux's pressure stall
// information.
//
// The kernel's own trigger is used where the process may set one. That takes CAP_SYS_RESOURCE for
// the system's files before Linux 6.4, and since then for a window that is no multiple of 2 s.
// Anyone may read the files, so otherwise a timer has the total stall read once a window.
#pragma once

#include <vidmm/vidmm.h>

#include <cstdint>

#include "os/descriptor.hpp"

namespace vidmm::os {

class PressureTrigger {
public:
    // Why arming failed. The strings are static.
    struct Refusal {
        vidmm_result result = VIDMM_OK;
        const char* reason = "";
        int error_number = 0;  // errno, or 0 if no call failed.
    };

    enum class State { calm, stalled, gone };

    static constexpr const char* kSystemFile = "/proc/pressure/memory";

    // Call once. Writes to no file but one of the kernel's pressure files.
    [[nodiscard]] Refusal arm(const char* path, uint32_t stall_us, uint32_t window_us);

    [[nodiscard]] int descriptor() const { return has_timer() ? timer_.get() : file_.get(); }
    // What the descriptor is polled for.
    [[nodiscard]] uint32_t events() const;

    // Takes the pending event, if any. `revents` is what another poll has taken already.
    [[nodiscard]] State take(uint32_t revents);

private:
    [[nodiscard]] bool has_timer() const { return timer_.get() >= 0; }
    [[nodiscard]] State take_from_totals();

    Descriptor file_;
    Descriptor timer_;  // This and the rest serve only without a trigger of the kernel's.
    uint32_t stall_us_ = 0;
    uint64_t total_us_ = 0;  // As last read.
};

}  // namespace vidmm::os
