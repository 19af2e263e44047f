// No test starves the machine of memory. The kernel's file for CPU pressure has the same interface,
// and two threads on one core raise its events harmlessly.
#include <vidmm/pressure.h>

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdlib>
#include <filesystem>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

using Monitor = std::unique_ptr<vidmm_pressure_monitor, void (*)(vidmm_pressure_monitor*)>;

// Only a machine that is stalled for a whole window meets this.
constexpr vidmm_pressure_desc kNever{.stall_us = 10'000'000, .window_us = 10'000'000};
constexpr vidmm_pressure_desc kAnyCpuStall{.stall_us = 1000, .path = "/proc/pressure/cpu"};

// Keeps two threads competing for one core for as long as it lives.
class Contention {
    static void spin(const std::stop_token& stop, int core) {
        cpu_set_t cores{};
        CPU_SET(core, &cores);
        sched_setaffinity(0, sizeof cores, &cores);
        while (!stop.stop_requested()) sched_yield();
    }

    int core_ = sched_getcpu();
    std::jthread first_{spin, core_};
    std::jthread second_{spin, core_};
};

// Makes the calling thread's opens for writing fail, as those of pressure files do before
// Linux 6.4.
bool forbid_opening_to_write() {
    std::array<sock_filter, 6> rules{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_WRONLY | O_RDWR, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog program{rules.size(), rules.data()};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

// Returns the events, or 0 if there are none in that time.
uint32_t poll_monitor(const Monitor& monitor, int milliseconds) {
    pollfd request{vidmm_pressure_descriptor(monitor.get()),
                   static_cast<short>(vidmm_pressure_events(monitor.get())), 0};
    poll(&request, 1, milliseconds);
    return static_cast<uint32_t>(request.revents);
}

ptrdiff_t open_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

class Pressure : public testing::Test {
protected:
    void SetUp() override {
        const int file = open("/proc/pressure/memory", O_RDONLY | O_CLOEXEC);
        char byte = 0;
        const bool works = file >= 0 && read(file, &byte, 1) == 1;
        close(file);
        if (!works) GTEST_SKIP() << "this system has no pressure stall information";
    }

    Monitor watch(const vidmm_pressure_desc* desc) {
        vidmm_pressure_monitor* monitor = nullptr;
        OK(vidmm_create_pressure_monitor(rig.mm, desc, &monitor));
        return {monitor, vidmm_destroy_pressure_monitor};
    }

    Monitor watch_unprivileged(const vidmm_pressure_desc* desc) {
        vidmm_pressure_monitor* monitor = nullptr;
        vidmm_result result = VIDMM_ERROR_NOT_SUPPORTED;
        std::thread([&] {
            if (forbid_opening_to_write())
                result = vidmm_create_pressure_monitor(rig.mm, desc, &monitor);
        }).join();
        OK(result);
        return {monitor, vidmm_destroy_pressure_monitor};
    }

    bool dispatch(const Monitor& monitor, uint32_t revents) {
        VkBool32 trimmed = 2;
        OK(vidmm_dispatch_pressure(monitor.get(), revents, &trimmed));
        REQUIRE(trimmed == VK_TRUE || trimmed == VK_FALSE);
        return trimmed == VK_TRUE;
    }

    void expect_refused(vidmm_result result, const char* words, const vidmm_pressure_desc& desc) {
        const ptrdiff_t descriptors = open_descriptors();
        vidmm_pressure_monitor* monitor = nullptr;
        REFUSED(result, words, vidmm_create_pressure_monitor(rig.mm, &desc, &monitor));
        EXPECT_EQ(monitor, nullptr);
        EXPECT_EQ(open_descriptors(), descriptors);
    }

    vidmm_resource offered_cache() {
        const vidmm_resource cache = rig.create_filled({.size = 8 * MiB});
        rig.drain();
        rig.offer({cache});
        return cache;
    }

    Rig rig;
};

class PressureTriggers : public Pressure {
protected:
    void SetUp() override {
        Pressure::SetUp();
        if (IsSkipped()) return;
        const int file = open("/proc/pressure/memory", O_RDWR | O_CLOEXEC);
        if (file < 0) GTEST_SKIP() << "this system does not let us set pressure triggers";
        close(file);
    }
};

TEST_F(Pressure, TheDefaultNeedsNoPrivilege) {
    const ptrdiff_t descriptors = open_descriptors();
    Monitor monitor = watch_unprivileged(nullptr);
    EXPECT_EQ(vidmm_pressure_events(monitor.get()), POLLIN);
    EXPECT_EQ(fcntl(vidmm_pressure_descriptor(monitor.get()), F_GETFD), FD_CLOEXEC);
    EXPECT_FALSE(dispatch(monitor, 0));
    monitor.reset();
    EXPECT_EQ(open_descriptors(), descriptors);
}

TEST_F(Pressure, WithoutPrivilegeAStallStillDropsOffers) {
    const vidmm_resource cache = offered_cache();
    vidmm_pressure_desc desc = kAnyCpuStall;
    desc.window_us = 500'000;
    const Monitor monitor = watch_unprivileged(&desc);
    const Contention contention;
    EXPECT_TRUE(dispatch(monitor, poll_monitor(monitor, 30'000)));
    EXPECT_EQ(rig.reclaim(cache), VIDMM_DISCARDED);
}

TEST_F(Pressure, WithoutPrivilegeACalmWindowDropsNothing) {
    const vidmm_resource cache = offered_cache();
    const vidmm_pressure_desc desc{.stall_us = 500'000, .window_us = 500'000};
    const Monitor monitor = watch_unprivileged(&desc);
    ASSERT_EQ(poll_monitor(monitor, 30'000), POLLIN);
    EXPECT_FALSE(dispatch(monitor, POLLIN));
    EXPECT_EQ(rig.reclaim(cache), VIDMM_INTACT);
}

TEST_F(PressureTriggers, AKernelEventThatTheProgramPolledDropsOffers) {
    const vidmm_resource kept = rig.create_filled({});
    const vidmm_resource cache = offered_cache();
    const uint64_t before = rig.video_committed();
    const Monitor monitor = watch(&kAnyCpuStall);
    {
        const Contention contention;
        ASSERT_EQ(poll_monitor(monitor, 30'000), POLLPRI);
    }
    EXPECT_TRUE(dispatch(monitor, POLLPRI));
    EXPECT_LE(rig.video_committed(), before - 8 * MiB);
    EXPECT_EQ(rig.reclaim(cache), VIDMM_DISCARDED);
    rig.verify(kept);
}

TEST_F(Pressure, AProgramThatNeverPollsGetsTheEventFromDispatch) {
    const vidmm_resource cache = offered_cache();
    const Monitor monitor = watch(&kAnyCpuStall);
    const Contention contention;
    for (int frame = 0; frame < 3000 && !dispatch(monitor, 0); ++frame) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    EXPECT_EQ(rig.reclaim(cache), VIDMM_DISCARDED);
}

TEST_F(Pressure, NothingIsDroppedWithoutAnEvent) {
    const vidmm_resource cache = offered_cache();
    const Monitor monitor = watch(&kNever);
    EXPECT_FALSE(dispatch(monitor, 0));
    EXPECT_FALSE(dispatch(monitor, POLLIN | POLLOUT));
    EXPECT_EQ(rig.reclaim(cache), VIDMM_INTACT);
}

TEST_F(PressureTriggers, ATrimDoesNotWaitForTheGpuOrDropWhatItUses) {
    const vidmm_resource cache = rig.create_filled({});
    const Monitor monitor = watch(&kNever);
    const Hold hold(rig);
    rig.draw({cache});
    rig.offer({cache});
    EXPECT_TRUE(dispatch(monitor, EPOLLPRI));
    EXPECT_EQ(rig.reclaim(cache), VIDMM_INTACT);
}

TEST_F(PressureTriggers, TheDefaultWatchesTheSystemsMemoryThroughOneDescriptor) {
    const ptrdiff_t descriptors = open_descriptors();
    Monitor monitor = watch(nullptr);
    const int descriptor = vidmm_pressure_descriptor(monitor.get());
    EXPECT_EQ(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor)),
              "/proc/pressure/memory");
    EXPECT_EQ(fcntl(descriptor, F_GETFD), FD_CLOEXEC);
    monitor.reset();
    EXPECT_EQ(open_descriptors(), descriptors);
}

TEST_F(Pressure, ACgroupsFileIsAccepted) {
    for (const char* path :
         {"/sys/fs/cgroup/memory.pressure", "/sys/fs/cgroup/unified/memory.pressure"}) {
        if (access(path, W_OK) != 0) continue;
        vidmm_pressure_desc desc = kNever;
        desc.path = path;
        EXPECT_FALSE(dispatch(watch(&desc), 0));
        return;
    }
    GTEST_SKIP() << "no cgroup's memory.pressure can be written";
}

TEST_F(PressureTriggers, ARemovedCgroupIsAnError) {
    const Monitor monitor = watch(&kNever);
    REFUSED(VIDMM_ERROR_SYSTEM, "removed",
            vidmm_dispatch_pressure(monitor.get(), POLLERR | POLLPRI, nullptr));
}

TEST_F(Pressure, AFileThatOnlyLooksLikeAPressureFileIsLeftAlone) {
    std::string path = testing::TempDir() + "vidmm-pressure-XXXXXX";
    const int file = mkstemp(path.data());
    const std::string text = "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\n";
    ASSERT_EQ(write(file, text.data(), text.size()), std::ssize(text));
    expect_refused(VIDMM_ERROR_SYSTEM, "not a pressure file", {.path = path.c_str()});
    std::string after(text.size(), '\0');
    EXPECT_EQ(pread(file, after.data(), after.size() + 1, 0), std::ssize(text));
    EXPECT_EQ(after, text);
    close(file);
    unlink(path.c_str());
    expect_refused(VIDMM_ERROR_SYSTEM, path.c_str(), {.path = path.c_str()});
}

TEST_F(Pressure, AnotherFileOfTheKernelIsRefused) {
    expect_refused(VIDMM_ERROR_SYSTEM, "not a pressure file", {.path = "/proc/self/comm"});
}

TEST_F(Pressure, BadArgumentsAreNamed) {
    expect_refused(VIDMM_ERROR_BAD_SIZE, "window", {.window_us = 499'999});
    expect_refused(VIDMM_ERROR_BAD_SIZE, "window", {.window_us = 10'000'001});
    expect_refused(VIDMM_ERROR_BAD_SIZE, "stall", {.stall_us = 2'000'001});
    expect_refused(VIDMM_ERROR_STRUCT_SIZE, "struct_size", {.struct_size = 4});
    GIVES(VIDMM_ERROR_NULL_ARGUMENT, vidmm_create_pressure_monitor(rig.mm, nullptr, nullptr));
    vidmm_pressure_monitor* monitor = nullptr;
    EXPECT_EQ(vidmm_create_pressure_monitor(nullptr, nullptr, &monitor), VIDMM_ERROR_NULL_ARGUMENT);
    EXPECT_EQ(vidmm_dispatch_pressure(nullptr, 0, nullptr), VIDMM_ERROR_NULL_ARGUMENT);
    EXPECT_EQ(vidmm_pressure_descriptor(nullptr), -1);
    EXPECT_EQ(vidmm_pressure_events(nullptr), 0U);
    vidmm_destroy_pressure_monitor(nullptr);
}

}  // namespace
}  // namespace vidmm::test
