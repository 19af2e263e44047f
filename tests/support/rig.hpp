// A device and a manager for one test. When it ends, anything that the validation layer, the
// emulation or the host device objected to fails the test, and so does any leak.
#pragma once

#include <vidmm/vidmm.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "devices/gpu.hpp"
#include "support/call.hpp"
#include "support/host_allocator.hpp"
#include "support/spec.hpp"
#include "support/test_commands.hpp"

namespace vidmm::test {

using devices::Driver;
using devices::Execution;
using devices::ObjectKind;
using devices::Profile;
using Resources = std::vector<vidmm_resource>;

// The host device's queues. A Vulkan driver is tested on the first only.
inline constexpr uint32_t kGraphics = 0;
inline constexpr uint32_t kTransfer = 1;
inline constexpr uint32_t kSecondGraphics = 2;

// A copy of vidmm_notices.
struct Notices {
    std::vector<vidmm_relocation> relocations;
    std::vector<uint64_t> ended_keys;
};

struct RigOptions {
    Driver driver = Driver::host;
    Profile profile = Profile::discrete;
    Execution execution = Execution::stepped;
    bool backs_memory = true;
    bool second_graphics_queue = true;
    // The manager gets the device's last queue to page on, if that is not the first and can copy.
    bool paging_queue = false;
    uint64_t video_heap = 0;
    uint64_t system_heap = 0;
    uint64_t granularity = 0;
    void (*emulate)(devices::EmulationOptions&) = nullptr;  // Has the last word on the emulation.

    uint32_t flags = 0;
    vidmm_policy policy = VIDMM_POLICY_DEFAULT;
    uint64_t budget = 0;
    uint64_t staging_limit = 0;
    uint64_t rename_limit = 0;
    uint64_t move_limit = 0;
    uint64_t hang_timeout_ns = 0;
    uint64_t events = VIDMM_EVENTS_MOVES | VIDMM_EVENT_BIT(VIDMM_EVENT_DISCARDED);
    const VkAllocationCallbacks* allocator = nullptr;  // Default: the rig's own.
    void (*adjust)(vidmm_manager_desc&) = nullptr;     // Has the last word on the descriptor.

    // A call that fails cleanly because of an injected fault is made again.
    bool retries_faults = false;
    // The tests' barriers between their own submissions go at the start of each, not at the end.
    // One way exposes a barrier missing before the manager's commands, the other one missing after.
    bool barriers_lead = false;
};

class Rig {
public:
    explicit Rig(const RigOptions& options = {});
    ~Rig();
    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;

    // ---- Checked calls; see the macros in call.hpp. Each error must come with one message.

    vidmm_result attempt(const Call& call);
    // Flushes the queues and calls again while the answer is VIDMM_SUBMIT_FIRST.
    vidmm_result serve(const Call& call);
    void expect(vidmm_result expected, const Call& call, const char* name = nullptr);
    void expect_served(vidmm_result expected, const Call& call, const char* name = nullptr);
    void check(vidmm_result expected, vidmm_result actual, const Call& call, const char* name);

    // ---- Resources. A seed names a pattern, and 0 is the resource's own.

    vidmm_resource create(const Spec& spec);
    // For one that was made in another way.
    void adopt(vidmm_resource resource, const Spec& spec);
    vidmm_resource create_filled(const Spec& spec);
    Resources create_filled(size_t count, const Spec& spec);
    // Each is referenced for writing by a batch of its own, so the manager must keep its contents.
    Resources create_used(size_t count, const Spec& spec);
    vidmm_resource create_group(const char* name = "group", vidmm_resource parent = 0);
    vidmm_resource create_set(const Resources& members = {});
    void destroy(vidmm_resource resource);
    // Returns the rest.
    Resources destroy_every_second(const Resources& resources);
    [[nodiscard]] Spec spec_of(vidmm_resource resource);

    void fill(vidmm_resource resource, uint64_t seed = 0);
    // These read it where it lies.
    Bytes download(vidmm_resource resource, const vidmm_region& region);
    void verify(vidmm_resource resource, uint64_t seed = 0);
    void verify(const Resources& resources);

    vidmm_mapping lock(vidmm_resource resource, uint32_t flags = 0,
                       const vidmm_region& region = {});
    // One call, for the macros. A lock that succeeds is ended at once.
    vidmm_result try_lock(vidmm_resource resource, const vidmm_lock_desc& desc = {});
    void unlock(vidmm_resource resource, const vidmm_mapping& mapping);
    void offer(const Resources& resources, vidmm_offer_priority priority = VIDMM_OFFER_NORMAL);
    vidmm_contents reclaim(vidmm_resource resource);

    vidmm_resource_info query(vidmm_resource resource);
    uint64_t key(vidmm_resource resource);
    // By the device's accounts.
    bool in_video(vidmm_resource resource);
    size_t count_in_video(const Resources& resources);
    vidmm_stats stats();
    // Bytes paged and compacted so far.
    uint64_t moved_bytes();
    // What the device says that the manager has committed.
    uint64_t video_committed();
    Resources children(vidmm_resource parent);

    // ---- Work

    // Submits a batch that only references these.
    void draw(const Resources& resources, uint32_t queue = kGraphics);
    void flush();
    // Flushes, waits for every queue, and runs the checks of finished work.
    void drain();
    std::vector<vidmm_change> maintain();
    Notices notices();
    // Maintains, then drains.
    void frames(int count);
    void trim();
    void set_budget(uint64_t bytes);
    // Submits a ticket as a caller would, and does not report it.
    VkResult run_ticket(const vidmm_ticket& ticket, std::vector<VkCommandBuffer> commands = {},
                        std::vector<TimelinePoint> waits = {});

    // ---- Findings

    // Throws unless all the manager's tables agree. Every test ends with this.
    void validate() const;
    // Fails the test when it ends, unless it is taken.
    void report(std::string problem);
    std::vector<std::string> take_problems();
    std::vector<vidmm_event> take_events();
    // Destroys the manager, with whatever is alive, and returns its messages.
    std::vector<std::string> destroy_manager(vidmm_result expected);

    [[nodiscard]] devices::Emulation& emulation() { return gpu.emulation(); }
    [[nodiscard]] devices::HostDevice& host() { return *gpu.host(); }
    [[nodiscard]] const VkQueueFamilyProperties& family_of(uint32_t queue) const {
        return gpu.info().queue_families.at(gpu.queues().at(queue).family);
    }
    // Its number is `queue_count()`.
    [[nodiscard]] bool has_paging_queue() const;
    [[nodiscard]] uint32_t queue_count() const { return static_cast<uint32_t>(timelines.size()); }

    const RigOptions options;
    HostAllocator allocator;
    devices::Gpu gpu;
    std::unique_ptr<TestCommands> test_commands;
    vidmm_manager* mm = nullptr;
    std::vector<VkSemaphore> timelines;  // The manager's, by queue.
    std::function<void(uint64_t bytes)> on_pressure;
    // For what an event points to, which is gone by the time of take_events.
    std::function<void(const vidmm_event&)> on_event;
    std::atomic<int> losses{0};
    uint64_t faults_retried = 0;

private:
    struct Message {
        std::thread::id thread;
        vidmm_result result;
        std::string text;
    };

    void create_manager();
    void consume_message(vidmm_result result, const Call& call);
    bool is_injected(vidmm_result result);
    void finish();

    uint64_t faults_seen_ = 0;
    std::mutex mutex_;  // Guards the rest.
    std::map<vidmm_resource, Spec> specs_;
    std::vector<Message> messages_;
    std::vector<std::string> problems_;
    std::vector<vidmm_event> events_;
};

// Runs each function on a thread of its own, and throws the first failure once all have ended.
// `stop` is set on a failure, for the others to see.
void run_threads(const std::vector<std::function<void()>>& bodies, std::atomic<bool>& stop);

}  // namespace vidmm::test
