// Entry points of the pressure monitor.
#include <vidmm/pressure.h>

#include <system_error>

#include "api/entry.hpp"
#include "os/pressure_trigger.hpp"

using namespace vidmm;
using namespace vidmm::api;

struct vidmm_pressure_monitor {
    vidmm_manager* mm = nullptr;
    core::HostDeleter deleter;
    os::PressureTrigger trigger;
};

namespace {

vidmm_pressure_desc with_pressure_defaults(vidmm_pressure_desc desc) {
    constexpr uint32_t kShortestWindow = 500'000;
    constexpr uint32_t kUsualWindow = 2'000'000;  // The shortest that the kernel grants anyone.
    constexpr uint32_t kLongestWindow = 10'000'000;
    if (desc.window_us == 0) desc.window_us = kUsualWindow;
    if (desc.stall_us == 0) desc.stall_us = desc.window_us / 10;
    if (desc.path == nullptr) desc.path = os::PressureTrigger::kSystemFile;
    if (desc.window_us < kShortestWindow || desc.window_us > kLongestWindow) {
        fail(VIDMM_ERROR_BAD_SIZE, "window_us is %u, and must be from %u to %u", desc.window_us,
             kShortestWindow, kLongestWindow);
    }
    if (desc.stall_us > desc.window_us) {
        fail(VIDMM_ERROR_BAD_SIZE, "stall_us is %u, which is longer than the window of %u",
             desc.stall_us, desc.window_us);
    }
    return desc;
}

[[noreturn]] void fail_to_watch(const char* path, const os::PressureTrigger::Refusal& refusal) {
    const std::string cause =
        refusal.error_number == 0
            ? ""
            : " (" + std::generic_category().message(refusal.error_number) + ")";
    fail(refusal.result, "cannot watch \"%.160s\" for memory pressure: %s%s", path, refusal.reason,
         cause.c_str());
}

}  // namespace

vidmm_result vidmm_create_pressure_monitor(vidmm_manager* mm, const vidmm_pressure_desc* desc,
                                           vidmm_pressure_monitor** monitor) {
    return guarded(mm, [&] {
        required(monitor, "monitor") = nullptr;
        const vidmm_pressure_desc settings = with_pressure_defaults(
            desc != nullptr ? descriptor(desc, "the monitor's descriptor") : vidmm_pressure_desc{});
        auto owned = core::make_owned<vidmm_pressure_monitor>(&mm->memory);
        const auto refusal =
            owned->trigger.arm(settings.path, settings.stall_us, settings.window_us);
        if (refusal.result != VIDMM_OK) fail_to_watch(settings.path, refusal);
        owned->mm = mm;
        owned->deleter = owned.get_deleter();
        *monitor = owned.release();
    });
}

void vidmm_destroy_pressure_monitor(vidmm_pressure_monitor* monitor) {
    if (monitor == nullptr) return;
    const core::HostDeleter deleter = monitor->deleter;
    deleter(monitor);
}

int vidmm_pressure_descriptor(const vidmm_pressure_monitor* monitor) {
    return monitor != nullptr ? monitor->trigger.descriptor() : -1;
}

uint32_t vidmm_pressure_events(const vidmm_pressure_monitor* monitor) {
    return monitor != nullptr ? monitor->trigger.events() : 0;
}

vidmm_result vidmm_dispatch_pressure(vidmm_pressure_monitor* monitor, uint32_t revents,
                                     VkBool32* trimmed) {
    if (trimmed != nullptr) *trimmed = VK_FALSE;
    if (monitor == nullptr) return VIDMM_ERROR_NULL_ARGUMENT;
    switch (monitor->trigger.take(revents)) {
        case os::PressureTrigger::State::calm: return VIDMM_OK;
        case os::PressureTrigger::State::gone:
            return monitor->mm->report(
                VIDMM_ERROR_SYSTEM, "the pressure monitor's file is gone: its cgroup was removed");
        case os::PressureTrigger::State::stalled: break;
    }
    const vidmm_result result = vidmm_trim(monitor->mm, 0, VIDMM_TRIM_NO_WAIT);
    if (trimmed != nullptr && result == VIDMM_OK) *trimmed = VK_TRUE;
    return result;
}
