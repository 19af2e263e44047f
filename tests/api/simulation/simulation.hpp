// A random program, drawn from one seed, that checks the manager against a model at every step.
// Its threads take turns on one real thread, so that a seed always gives the same run: between
// calls, and inside any call that waits for the GPU, since the manager's lock is then free.
#pragma once

#include <map>
#include <random>
#include <set>

#include "api/simulation/engine/lapses.hpp"
#include "api/simulation/engine/objects.hpp"
#include "api/simulation/engine/planted_calls.hpp"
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
    bool is_engine = false;   // The program also makes the calls of engine.h.
    // To show that the model notices.
    bool corrupts_copies = false;
    bool skips_rebinds = false;
    EnginePlant plant = EnginePlant::none;
    bool shows_all_steps = false;  // In a failure, and not only the last ones.
};

inline constexpr uint64_t kStepsOnHost = 2000;
// No pinned resource is larger, and a movable one needs no room to be created.
inline constexpr uint64_t kMostNewBytes = 16 * KiB;

// The seed also chooses the profile, makes some runs long, gives some stable buffers, and makes
// some engines.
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
    uint64_t relocations = 0;
    uint64_t abandoned_relocations = 0;
    uint64_t declines = 0;
    uint64_t ended_keys = 0;
    uint64_t declared_layouts = 0;
    uint64_t layout_mismatches = 0;
    uint64_t joint_submits = 0;  // Of several batches.
    uint64_t pins = 0;
    uint64_t whole_uploads = 0;
    uint64_t late_uploads = 0;  // Behind open batches.
    uint64_t streams = 0;       // To a resource that no open batch references.
    uint64_t streams_beside_batches = 0;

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
        uint64_t key;
        std::shared_ptr<Remains> remains;
    };
    // Movable raw memory. `version` is that of its object.
    struct Owned : Entity {
        std::shared_ptr<Object> object;
        // These two while the batch that has accepted a relocation is open.
        std::shared_ptr<Object> previous;
        std::optional<size_t> accepted_in;
        uint64_t declined_until = 0;  // A frame.
    };
    struct Touch {
        std::shared_ptr<Version> version;
        vidmm_region region;
    };
    // What the commands of an engine's batch need until they have run.
    struct Footprint {
        std::vector<Extent> extents;
        std::vector<uint64_t> keys;
        std::vector<const Object*> objects;
        std::vector<Touch> regions;
    };
    struct Running {
        Footprint footprint;
        uint32_t queue;
        uint64_t value;
    };
    struct Layouts {
        VkImageLayout found;
        VkImageLayout left;
    };
    struct Batch {
        std::unique_ptr<Work> work;  // Null while the slot is empty.
        uint32_t queue = 0;
        // What its commands do to the model, which happens when it is submitted.
        std::vector<std::function<void()>> effects;
        std::map<std::shared_ptr<Version>, uint32_t> accesses;
        std::map<vidmm_resource, Descriptor> descriptors;  // As they were when it was opened.
        uint32_t sets = 0;                                 // A mask of those that it references.
        std::set<std::shared_ptr<Version>> members;        // Of those sets, at any time since.
        std::map<std::shared_ptr<Version>, VkImageLayout> resting;
        std::map<std::shared_ptr<Version>, Layouts> layouts;  // As declared.
        Footprint footprint;
        std::vector<const Object*> unnamed;  // Used, with no reference to their memory.
        std::vector<std::shared_ptr<Owned>> relocations;

        [[nodiscard]] bool references(const std::shared_ptr<Version>& version) const {
            return accesses.contains(version) || members.contains(version);
        }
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

    using Parts = std::vector<std::pair<vidmm_region, Known>>;
    struct Upload {
        vidmm_region region;
        Bytes bytes;
        Parts parts;
        Demand demand;
    };
    // One that was taken while open batches referenced its resource, and has yet to run.
    struct LateUpload {
        std::shared_ptr<Version> version;
        Parts parts;
        std::vector<const Batch*> behind;
    };
    struct Cached {
        vidmm_resource resource = 0;
        std::optional<vidmm_binding> binding;
        VkBufferView view = VK_NULL_HANDLE;
        bool has_ended = false;
    };
    struct Choice {
        uint64_t weight;
        const char* name;
        void (Simulation::*action)();
        bool needs_every_batch = false;
    };

    // The slots before it may be of any queue. This one is of the first, and never blocked.
    static constexpr size_t kEngineSlot = 3;

    // ---- simulation.cpp
    RigOptions draw_options();
    void checked_step();
    void step();
    const Choice& pick_choice();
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
    [[nodiscard]] bool is_blocked(size_t slot) const { return blocked_ && blocked_->slot == slot; }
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
    void end_engine_batch();
    static void note_written(Batch& batch, const Entity& entity);
    void submit_or_abandon(Batch& batch);
    void record_draw(size_t slot, const std::vector<Entity*>& named,
                     const std::vector<vidmm_use_item>& items);
    void record_set(size_t slot, uint64_t set, bool writes);
    static void reference_member(Batch& batch, const Entity& member, uint64_t set);
    Descriptor describe(Entity& entity, const vidmm_binding& binding);
    void record_access(Batch& batch, Entity& entity, const Descriptor& descriptor, bool writes);
    void record_region(Batch& batch, Entity& entity, const vidmm_binding& binding,
                       const vidmm_region& region, bool writes,
                       std::shared_ptr<Remains> remains = nullptr);
    void record_copy(Batch& batch, Entity& from, const vidmm_binding& source, Entity& to,
                     const vidmm_binding& target);
    void check_binding(Entity& entity, const vidmm_binding& binding);
    void use_pointer(Entity& entity, uint8_t* data);
    bool have_passed(const std::array<uint64_t, kQueues>& values);
    // Forgets the footprints of the work that has run.
    void retire_work();
    // Of the open batches and the running ones.
    [[nodiscard]] bool any_work(const std::function<bool(const Footprint&)>& test) const;
    std::vector<TimelinePoint> waits_of(const Batch& batch);
    void end_submitted(Batch& batch, uint64_t value);
    void clear(Batch& batch, bool is_submitted);
    void submit(Batch& batch, bool fails = false);
    bool submit_by_ticket(Batch& batch, const std::vector<TimelinePoint>& waits, bool fails);
    void submit_all();
    void report_tickets();
    [[nodiscard]] uint32_t open_access(const Entity& entity) const;

    // ---- cpu_steps.cpp
    void upload();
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
    void give_engine_habits(Entity& entity);
    void count_frames();
    void follow_change(const vidmm_change& change);

    // ---- engine/raw_steps.cpp
    void create_owned();
    void destroy_owned();
    void draw_owned();
    void answer_proposals();
    void leave_unanswered();
    std::shared_ptr<Owned> pick_owned();
    size_t pick_graphics_slot();
    std::shared_ptr<Object> make_object(const Spec& spec);
    bool is_used(const Object& object);
    static void use_object(Batch& batch, const Object& object, uint32_t access);
    bool submit_unnamed_uses(const Object& object, std::optional<size_t> besides);
    void accept(size_t slot, const std::shared_ptr<Owned>& owned, const vidmm_memory_range& to);
    void end_relocations(const Batch& batch, bool is_submitted);
    void require_idle(const vidmm_memory_range& range, const std::string& name);
    void check_range(const Owned& owned, const vidmm_memory_range& range);
    Owned& check_proposal(const vidmm_relocation& proposal);
    void check_owned();
    void read_all_owned();

    // ---- engine/keys.cpp
    uint64_t ask_key(Entity& entity, const vidmm_binding& binding);
    void check_texel_view(const Entity& entity, Cached& cached);
    void end_keys(const std::vector<uint64_t>& ended);
    void require_all_keys_ended();

    // ---- engine/pin_steps.cpp
    void pin();
    void unpin();
    void prefetch();
    void check_queries();

    // ---- engine/layout_steps.cpp
    void submit_together();
    void declare_layout(Batch& batch, const Entity& entity, const vidmm_image_handles& image,
                        bool is_first, bool writes);
    static bool do_layouts_match(const std::vector<Batch*>& batches);

    // ---- engine/upload_steps.cpp
    void upload_all();
    void overlap_frames();
    void stream();
    Upload make_upload(const Entity& entity, const vidmm_region& region);
    void upload_to(Entity& entity, const vidmm_region& region);
    vidmm_result try_upload(const Entity& entity, const Upload& upload);
    void model_upload(Entity& entity, const Upload& upload);
    // Behind that batch, or any.
    [[nodiscard]] bool has_late_upload(const Entity& entity, const Batch* behind = nullptr) const;
    void await_late_uploads(Entity& entity);
    void let_uploads_pass(const Batch& batch);
    void run_late_uploads();
    vidmm_region pick_subresources(const Spec& spec, bool is_several);
    bool is_touched(const Entity& entity, const vidmm_region& region);
    const uint8_t* copy_subresource(Work& work, const vidmm_image_handles& image, const Spec& spec,
                                    const vidmm_region& region, const Bytes* written);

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
    PlantedCalls calls_;
    Scribbler scribbler_;
    std::vector<std::shared_ptr<Object>> objects_;  // With those that only work still needs.
    std::vector<std::shared_ptr<Owned>> owned_;
    std::array<Batch, kEngineSlot + 1> batches_;
    std::vector<Running> running_;
    std::vector<LateUpload> late_uploads_;
    bool was_upload_put_off_ = false;
    std::map<uint64_t, Cached> keys_;
    uint64_t frame_ = 0;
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
