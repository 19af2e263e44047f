#include "os/pressure_trigger.hpp"

#ifdef __linux__

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <string_view>

namespace vidmm::os {
namespace {

constexpr PressureTrigger::Refusal kNoPressureInformation{
    VIDMM_ERROR_NOT_SUPPORTED,
    "this kernel keeps no pressure stall information; it needs CONFIG_PSI, and perhaps psi=1 on "
    "its command line"};
constexpr PressureTrigger::Refusal kNoPressureFile{
    VIDMM_ERROR_SYSTEM, "it is not a pressure file, such as a cgroup's memory.pressure"};

bool is_kernel_file(int descriptor) {
    struct statfs system {};
    return fstatfs(descriptor, &system) == 0 &&
           (system.f_type == PROC_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC);
}

// A trigger written to any other file would overwrite the user's data, or a kernel setting.
PressureTrigger::Refusal check_pressure_file(int descriptor) {
    if (!is_kernel_file(descriptor)) return kNoPressureFile;
    constexpr std::string_view kStart = "some avg10=";
    std::array<char, kStart.size()> start{};
    if (read(descriptor, start.data(), start.size()) < 0 && errno == EOPNOTSUPP) {
        return kNoPressureInformation;
    }
    if (std::string_view(start.data(), start.size()) != kStart) return kNoPressureFile;
    return {};
}

}  // namespace

PressureTrigger::~PressureTrigger() {
    if (descriptor_ >= 0) close(descriptor_);
}

PressureTrigger::Refusal PressureTrigger::arm(const char* path, uint32_t stall_us,
                                              uint32_t window_us) {
    descriptor_ = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
    if (descriptor_ < 0) {
        const int error = errno;
        if (error == ENOENT && std::string_view(path) == kSystemFile) return kNoPressureInformation;
        return {VIDMM_ERROR_SYSTEM, "it cannot be opened for writing", error};
    }
    if (const Refusal refusal = check_pressure_file(descriptor_); refusal.result != VIDMM_OK) {
        return refusal;
    }

    std::array<char, 32> trigger{};
    const int length = std::snprintf(trigger.data(), trigger.size(), "some %" PRIu32 " %" PRIu32,
                                     stall_us, window_us);
    // The kernel overwrites the last byte with a terminator, so ours goes too.
    if (write(descriptor_, trigger.data(), static_cast<size_t>(length) + 1) >= 0) return {};
    const int error = errno;
    return {VIDMM_ERROR_SYSTEM,
            error == EINVAL ? "the kernel refused the trigger; without CAP_SYS_RESOURCE the window "
                              "must be a multiple of 2 s"
                            : "the kernel refused the trigger",
            error};
}

PressureTrigger::State PressureTrigger::take(uint32_t revents) const {
    // If the poll is interrupted, the event stays for the next one.
    pollfd request{descriptor_, POLLPRI, 0};
    if (poll(&request, 1, 0) > 0) revents |= static_cast<uint16_t>(request.revents);
    if ((revents & (POLLERR | POLLNVAL)) != 0) return State::gone;
    return (revents & POLLPRI) != 0 ? State::stalled : State::calm;
}

}  // namespace vidmm::os

#else

namespace vidmm::os {

PressureTrigger::~PressureTrigger() = default;

PressureTrigger::Refusal PressureTrigger::arm(const char*, uint32_t, uint32_t) {
    return {VIDMM_ERROR_NOT_SUPPORTED, "only Linux reports memory pressure this way"};
}

PressureTrigger::State PressureTrigger::take(uint32_t) const {
    return State::gone;
}

}  // namespace vidmm::os

#endif
