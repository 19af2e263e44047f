// A random program, drawn from one seed, that checks the manager against a model at every step.
// Its threads take turns on one real thread, so that a seed always gives the same run: between
// calls, and inside any call that waits for the GPU, since the manager's lock is then free.
#pragma once

#include <map>
#include <random>

#include "api/simulation/model.hpp"
#include "api/simulation/referee.hpp"
#include "support/work.hpp"

namespace vidmm::test::simulation {

struct Scenario {
    Driver driver = Driver::host;
    Profile profile = Profile::discrete;
    uint64_t seed = 0;
    uint64_t steps = 0;
    bool has_stable = false;  // Such buffers need larger budgets, and so take longer.
    // To show that the model notices.
    bool corrupts_copies = false;
    bool skips_rebinds = false;
};

inline constexpr uint64_t kStepsOnHost = 2000;
// No pinned resource is larger, and a movable one needs no room to be created.
inline constexpr uint64_t kMostNewBytes = 16 * KiB;

// The seed also chooses the profile, makes some runs long, and gives some stable buffers.
Scenario scenario_of(uint64_t seed, Driver driver, uint64_t steps);

// What a run got to exercise.
struct Tally {
    uint64_t operations = 0;  // Steps, less those that found nothing to act on.
    uint64_t checked_bytes = 0;
    uint64_t paged_in_bytes = 0;
    uint64_t paged_out_bytes = 0;
    uint64_t compacted_bytes = 0;
    uint64_t discarded_bytes = 0;
    uint64_t submit_requests = 0;
    uint64_t faults = 0;
    uint64_t turns_in_waits = 0;
    uint64_t losses = 0;
    uint64_t pointers = 0;        // Through which bytes were checked.
    uint64_t direct_writes = 0;   // To unwritten bytes of a version that an open batch references.
    uint64_t fitting_rounds = 0;  // Of requests that fit, and so were held to the promised bound.
    uint64_t ranged_uses = 0;
    uint64_t page_moves = 0;  // Of stable buffers.

    bool operator==(const Tally&) const = default;
};

class Simulation {
public:
    Simulation(const Scenario& scenario, Tally& tally);
    ~Simulation();
    // Throws Failure, with the last steps.
    void run();

private:
    using Filter = std::function<bool(const Entity&)>;

    struct Descriptor {
        vidmm_binding binding;
        uint64_t revision;
    };
    struct Batch {
        std::unique_ptr<Work> work;  // Null while the slot is empty.
        uint32_t queue = 0;
        // What its commands do to the model, which happens when it is submitted.
        std::vector<std::function<void()>> effects;
        std::map<std::shared_ptr<Version>, uint32_t> accesses;
        std::map<vidmm_resource, Descriptor> descriptors;  // As they were when it was opened.
    };
    struct Unreported {
        vidmm_ticket ticket;
        VkResult result;
    };
    // What a thread is working on, which the program keeps its other threads away from.
    struct Turn {
        std::vector<const Entity*> entities;
        std::optional<size_t> slot;
        bool is_skipped = false;
    };

    // What a call needs room for.
    struct Demand {
        std::vector<const Entity*> entities;
        Need (*need_of)(const Spec&) = need_to_copy;
        uint64_t video_bytes = 0;      // The most that it can need of video memory.
        uint64_t transient_bytes = 0;  // Of staging.
        bool needs_new_version = false;
    };

    // ---- simulation.cpp
    RigOptions draw_options();
    void checked_step();
    void step();
    void check_findings();
    // Throws DeviceLost if the call rightly says so.
    vidmm_result attempt(const Call& call);
    // With one heap nothing can be paged, so the budget has to be ample.
    [[nodiscard]] bool has_room_for_all() const { return is_integrated() && !is_cramped_; }
    [[nodiscard]] bool is_integrated() const {
        return devices::describe_profile(scenario_.profile).is_integrated;
    }
    // One that can run the program's copies.
    uint32_t pick_queue();
    void cramp_system_memory();
    [[nodiscard]] uint64_t scaled(uint64_t bytes) const { return bytes / shrink_; }
    // Of a limit on video or system memory.
    [[nodiscard]] uint64_t capacity(uint64_t bytes) const {
        return scenario_.has_stable ? 4 * bytes : scaled(bytes);
    }
    uint64_t below(uint64_t limit) { return random_() % limit; }
    bool one_in(uint64_t count) { return below(count) == 0; }
    // Ends a step that has nothing to act on.
    void skip() { turn_.is_skipped = true; }
    // Only drawing may share a resource with a thread that is blocked on it.
    Entity* pick(const Filter& filter, bool may_share = false);
    Entity* find(vidmm_resource handle);
    vidmm_region pick_region(const Spec& spec);
    [[nodiscard]] uint32_t family(uint32_t queue) const { return rig.gpu.queues()[queue].family; }
    void note(const std::string& text);
    void note(const Entity& entity, const vidmm_region& region);
    void compare(const Known& expected, const uint8_t* actual, const std::string& what);

    // ---- serving.cpp
    // Does what a positive result asks, as a program would. False if the call was rightly refused.
    bool serve(const Call& call, const Demand& demand);
    bool is_rightly_refused(vidmm_result result, const Demand& demand);
    bool is_video_memory_short(uint64_t video_bytes);
    Situation situation_of(const Demand& demand);
    Demand to_copy(const Entity& entity, const vidmm_region& region);

    // ---- turns.cpp
    static void watch_device(vidmm_manager_desc& desc);
    // Refuses the manager, and not the program's own recorder, memory of a heap past this much.
    void limit_allocations(uint32_t heap, uint64_t bytes);
    static void skip_rebinds(bool skips);
    // As `attempt`, and other threads may take steps while the call waits.
    vidmm_result attempt_blocking(const Call& call);
    void take_turns_in_wait();

    // ---- endings.cpp
    void check_everything();
    void end_empty();
    void end_lost();

    // ---- batch_steps.cpp
    void draw();
    void draw_range();
    void draw_from_set();
    void discard();
    void end_batch();
    void advance_gpu();
    size_t pick_slot();
    Batch& open(size_t slot);
    void record_access(Batch& batch, Entity& entity, const vidmm_binding& binding, bool writes);
    void record_region(Batch& batch, Entity& entity, const vidmm_binding& binding,
                       const vidmm_region& region, bool writes);
    void record_copy(Batch& batch, Entity& from, const vidmm_binding& source, Entity& to,
                     const vidmm_binding& target);
    void check_binding(Entity& entity, const vidmm_binding& binding);
    void use_pointer(Entity& entity, uint8_t* data);
    bool have_passed(const std::array<uint64_t, kQueues>& values);
    void submit(Batch& batch, bool fails = false);
    bool submit_by_ticket(Batch& batch, const std::vector<TimelinePoint>& waits, bool fails);
    void submit_all();
    void report_tickets();
    [[nodiscard]] uint32_t open_access(const Entity& entity) const;

    // ---- cpu_steps.cpp
    void upload();
    void upload_to(Entity& entity, const vidmm_region& region);
    void download();
    void read_back();
    void lock();
    void unlock();
    void append();
    void fill_gap();
    void require_free_to_write(const Entity& entity, const vidmm_region& region);
    void discard_ahead();
    void rename();
    void write_model(Entity& entity, Version& version, const vidmm_region& region,
                     const Known& known);
    void write_through(Entity& entity, Version& version, const vidmm_mapping& mapping,
                       const vidmm_region& region);
    void end_lock(Entity& entity);
    void check_download(Entity& entity, const vidmm_region& region);

    // ---- resource_steps.cpp
    void create();
    void destroy();
    void offer();
    void reclaim();
    void change_membership();
    void hand_over();
    void reprioritise();
    void change_budget();
    void change_driver_budget();
    void maintain();
    void trim();
    void arm_fault();
    Spec draw_spec(bool gpu_writes);
    void make_stable(Spec& spec);
    void take_back(Entity& entity);

    const Scenario scenario_;
    Tally& tally_;
    std::mt19937_64 random_;
    // Without these, running out of video memory has no excuse.
    const bool has_immovables_;
    // There is too little memory of any kind, so that running out is always allowed.
    const bool is_cramped_;
    // Divides budgets and sizes. Most runs are small, since moving bytes takes most of the time.
    const uint32_t shrink_;
    Rig rig;
    std::vector<std::unique_ptr<Entity>> entities_;
    std::array<Batch, 3> batches_;
    std::array<std::optional<Unreported>, kQueues> unreported_;
    std::array<vidmm_resource, 2> sets_{};
    uint64_t budget_;
    uint64_t video_wall_;                // What the driver lets the program allocate.
    uint64_t video_left_ = UINT64_MAX;   // By other processes.
    uint64_t system_wall_ = UINT64_MAX;  // What it allows, or reports, of system memory.
    uint64_t step_ = 0;
    uint64_t largest_budget_ = 0;  // During this step.
    Turn turn_;
    std::optional<Turn> blocked_;
    bool has_yielded_ = false;  // Once a step, so that a blocked thread is not starved.
    std::deque<std::string> history_;
};

}  // namespace vidmm::test::simulation
