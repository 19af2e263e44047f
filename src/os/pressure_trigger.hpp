// A Linux PSI trigger: a descriptor that signals POLLPRI when tasks stall for longer than a limit.
#pragma once

#include <vidmm/vidmm.h>

#include <cstdint>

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

    PressureTrigger() = default;
    ~PressureTrigger();
    PressureTrigger(const PressureTrigger&) = delete;
    PressureTrigger& operator=(const PressureTrigger&) = delete;

    static constexpr const char* kSystemFile = "/proc/pressure/memory";

    // Call once. Writes to no file but one of the kernel's pressure files.
    [[nodiscard]] Refusal arm(const char* path, uint32_t stall_us, uint32_t window_us);

    [[nodiscard]] int descriptor() const { return descriptor_; }

    // Takes the pending event, if any. `revents` is what another poll has taken already.
    [[nodiscard]] State take(uint32_t revents) const;

private:
    int descriptor_ = -1;
};

}  // namespace vidmm::os
