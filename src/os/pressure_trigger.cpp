#include "os/pressure_trigger.hpp"

#ifdef __linux__

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/timerfd.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <utility>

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

// The microseconds for which some task has stalled. Nothing if the file does not say, and errno is
// then the cause of a failed read, or 0.
std::optional<uint64_t> read_total(int descriptor) {
    std::array<char, 256> bytes{};
    errno = 0;
    if (pread(descriptor, bytes.data(), bytes.size() - 1, 0) < 0) return std::nullopt;
    const std::string_view text(bytes.data());
    constexpr std::string_view kKey = " total=";
    const size_t key = text.find(kKey);
    if (!text.starts_with("some avg10=") || key == std::string_view::npos) return std::nullopt;
    return std::strtoull(&bytes[key + kKey.size()], nullptr, 10);
}

bool set_trigger(int descriptor, uint32_t stall_us, uint32_t window_us) {
    std::array<char, 32> trigger{};
    const int length = std::snprintf(trigger.data(), trigger.size(), "some %" PRIu32 " %" PRIu32,
                                     stall_us, window_us);
    // The kernel overwrites the last byte with a terminator, so ours goes too.
    return write(descriptor, trigger.data(), static_cast<size_t>(length) + 1) >= 0;
}

}  // namespace

PressureTrigger::Refusal PressureTrigger::arm(const char* path, uint32_t stall_us,
                                              uint32_t window_us) {
    constexpr int kFlags = O_NONBLOCK | O_CLOEXEC | O_NOCTTY;
    file_ = Descriptor(open(path, O_RDWR | kFlags));
    if (file_.get() < 0) file_ = Descriptor(open(path, O_RDONLY | kFlags));
    if (file_.get() < 0) {
        const int error = errno;
        if (error == ENOENT && std::string_view(path) == kSystemFile) return kNoPressureInformation;
        return {VIDMM_ERROR_SYSTEM, "it cannot be opened", error};
    }
    // A trigger written to any other file would overwrite the user's data, or a kernel setting.
    if (!is_kernel_file(file_.get())) return kNoPressureFile;
    const std::optional<uint64_t> total = read_total(file_.get());
    if (!total) return errno == EOPNOTSUPP ? kNoPressureInformation : kNoPressureFile;
    if (set_trigger(file_.get(), stall_us, window_us)) return {};

    stall_us_ = stall_us;
    total_us_ = *total;
    const timespec window{static_cast<time_t>(window_us / 1'000'000),
                          static_cast<long>(window_us % 1'000'000) * 1000};
    const itimerspec every_window{window, window};
    timer_ = Descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
    if (has_timer() && timerfd_settime(timer_.get(), 0, &every_window, nullptr) == 0) return {};
    return {VIDMM_ERROR_SYSTEM, "the kernel gave neither a trigger nor a timer", errno};
}

uint32_t PressureTrigger::events() const {
    return has_timer() ? POLLIN : POLLPRI;
}

PressureTrigger::State PressureTrigger::take_from_totals() {
    uint64_t windows = 0;  // Since the last read.
    if (read(timer_.get(), &windows, sizeof windows) < 0) return State::calm;
    const std::optional<uint64_t> total = read_total(file_.get());
    if (!total) return State::gone;
    const uint64_t stalled_us = *total - std::exchange(total_us_, *total);
    return stalled_us >= windows * stall_us_ ? State::stalled : State::calm;
}

PressureTrigger::State PressureTrigger::take(uint32_t revents) {
    if (has_timer()) return take_from_totals();
    // If the poll is interrupted, the event stays for the next one.
    pollfd request{file_.get(), POLLPRI, 0};
    if (poll(&request, 1, 0) > 0) revents |= static_cast<uint16_t>(request.revents);
    if ((revents & (POLLERR | POLLNVAL)) != 0) return State::gone;
    return (revents & POLLPRI) != 0 ? State::stalled : State::calm;
}

}  // namespace vidmm::os

#else

namespace vidmm::os {

PressureTrigger::Refusal PressureTrigger::arm(const char*, uint32_t, uint32_t) {
    return {VIDMM_ERROR_NOT_SUPPORTED, "only Linux reports memory pressure this way"};
}

uint32_t PressureTrigger::events() const {
    return 0;
}

PressureTrigger::State PressureTrigger::take(uint32_t) {
    return State::gone;
}

}  // namespace vidmm::os

#endif
