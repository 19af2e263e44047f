// A random program at the sizes of real cards, with no memory behind them. It checks that paging
// always finishes: the model in fit.hpp assesses each call, and a Referee judges the answer.
#pragma once

#include <array>
#include <deque>
#include <list>
#include <optional>

#include "api/simulation/large/setting.hpp"
#include "api/simulation/model.hpp"
#include "api/simulation/referee.hpp"

namespace vidmm::test::simulation {

// A fault that the model is not told of, to show that it is noticed.
enum class Plant {
    none,
    refusal,              // Some requests get out-of-memory, and never reach the manager.
    third_round,          // Some get "submit first" three times before they do.
    maintenance,          // Some get "maintain first" twice.
    late_refusal,         // A refusal at the first call is answered as "submit first".
    no_refusal,           // A refusal at any later call is.
    wrong_heap,           // The two errors are swapped.
    dropped_offers,       // A refusal drops the offers.
    no_moves,             // The manager has VIDMM_MANAGER_NO_MOVES.
    smaller_heap,         // The driver has less than the budget.
    larger_budget,        // The manager has a larger budget.
    not_required,         // Required resources are created as preferred ones.
    spill,                // Pinned buffers are created in system memory.
    declines,             // Each accept is a decline.
    endless_maintenance,  // A refusal after "maintain first" is answered as that again.
    no_pins,              // Pins never reach the manager.
    no_prefetch,          // Nor do prefetches.
};

inline constexpr uint64_t kLargeSteps = 600;

struct LargeScenario {
    uint64_t seed = 0;
    uint64_t steps = kLargeSteps;
    Plant plant = Plant::none;
    bool prints_steps = false;  // As they happen, so that a crash or a hang shows them too.
};

// What the runs got to exercise. A request counts by the verdict on its last call.
struct LargeTally {
    uint64_t requests = 0;
    std::array<uint64_t, 3> fitted_after{};  // By rounds. The last has those with more, too.
    uint64_t fitted_beside_references = 0;   // Of a batch that was begun between its rounds.
    uint64_t fitted_in_full_heap = 0;        // With one heap, and more than 85% of it live.
    uint64_t fitted_in_full_system = 0;      // With more than 75% of system memory needed.
    uint64_t in_margin = 0;
    uint64_t crowded_out = 0;
    uint64_t beyond_video = 0;
    uint64_t beyond_system = 0;
    uint64_t abandoned = 0;
    uint64_t relocations = 0;
    uint64_t served_by_relocations = 0;
    uint64_t prefetched = 0;  // Where that was owed.

    bool operator==(const LargeTally&) const = default;
};

class LargeSimulation {
public:
    LargeSimulation(const LargeScenario& scenario, LargeTally& tally);
    ~LargeSimulation();
    // Throws Failure, with the seed and the last steps.
    void run();

private:
    static constexpr size_t kBatches = 3;

    // A pointer that the program holds into a block.
    struct Hold {
        uint64_t cookie;
        Block block;
    };
    struct Item {
        vidmm_resource handle = 0;
        uint64_t serial = 0;
        Spec spec;
        uint64_t size = 0;
        uint64_t dies_at = 0;  // Orders the destruction of tensors.
        uint32_t batches = 0;  // A mask of those that reference it, other than through the set.
        bool has_contents = false;
        bool is_offered = false;
        bool is_member = false;
        bool was_abandoned = false;
        bool was_prefetched = false;
        std::optional<Hold> lock;
        std::optional<Hold> rename;
        std::optional<Extent> pinned_at;

        [[nodiscard]] bool is_dynamic() const { return (spec.flags & VIDMM_CREATE_DYNAMIC) != 0; }
        [[nodiscard]] bool is_raw() const { return (spec.flags & VIDMM_CREATE_MOVABLE) != 0; }
        [[nodiscard]] bool is_stable() const { return spec.residence == VIDMM_STABLE; }
        [[nodiscard]] bool is_available() const { return !is_offered && !lock; }
        [[nodiscard]] std::string name() const { return "#" + std::to_string(serial); }
    };
    using Items = std::vector<Item*>;
    using Filter = std::function<bool(const Item&)>;

    struct Batch {
        std::optional<vidmm_batch> open;
        uint32_t queue = kGraphics;
        bool references_set = false;
        uint64_t orphaned_bytes = 0;
        std::vector<Block> left_blocks;  // Of both ranges of each relocation that it accepted.
    };

    enum class Purpose { reference, create, join, pin, copy, discard };
    struct Request {
        std::string text;
        Purpose purpose;
        Items items;
        std::function<vidmm_result()> call;
        uint64_t transient_bytes = 0;
        int extra_rounds = 0;
    };
    // What the batch references again between the rounds of a request.
    enum class Again { nothing, the_same, something_small, others };

    // ---- large_simulation.cpp
    void step();
    void checked(const char* name, void (LargeSimulation::*action)());
    void check_after_step();
    void log(const std::string& line);
    void log_moves();
    Item* pick(const Filter& filter);
    vidmm_batch batch();
    void submit(size_t slot);
    void submit_all();
    [[nodiscard]] bool is_referenced(const Item& item, size_t slot) const;
    [[nodiscard]] uint64_t required_member_bytes() const;

    // ---- requests.cpp
    // Makes the call until it has a final answer. False if it was refused or abandoned.
    bool serve(const Request& request);
    Situation situation_of(const Request& request, const Items& referenced_meanwhile);
    vidmm_result call_and_judge(const Request& request, const Situation& before, const Fit& fit,
                                Referee& referee);
    void check_placement(const Request& request, const Situation& before, const Fit& fit);
    void count(const Fit& fit, const Referee& referee, vidmm_result answer, bool is_beside);
    Items reference_again(Again again, const Items& earlier, const Request& request);

    // ---- plants.cpp
    [[nodiscard]] RigOptions planted_options() const;
    [[nodiscard]] Spec planted_spec(Spec spec) const;
    vidmm_result planted_call(const Request& request, int round);
    void planted_accept(vidmm_resource memory);
    vidmm_result planted_pin(vidmm_resource resource, decltype(&vidmm_pin) function);

    // ---- engine_steps.cpp
    void touch();
    void pin();
    void unpin();
    void prefetch();
    void stream();
    vidmm_result allocate_raw(Item& item);
    Extent extent_of(const Item& item);
    bool is_owed_room(Item& item);
    void answer_proposals();
    void check_cooperation(Situation situation, vidmm_result answer);

    // ---- steps.cpp
    void create();
    void overreach();
    void destroy();
    void offer();
    void reclaim();
    void change_membership();
    void upload();
    void download();
    void lock();
    void unlock();
    void discard_ahead();
    void change_budget();
    Item* add_item(const Item& draft);
    Spec draw_spec(uint64_t size);
    uint64_t measure(const Spec& spec);
    void make_way_for(uint64_t size);
    void remove(Item& item);
    vidmm_region draw_region(const Spec& spec);
    [[nodiscard]] Request copy_request(const char* verb, Item& item, const vidmm_region& region,
                                       bool reads) const;

    // ---- work_steps.cpp
    void draw();
    void draw_range();
    void draw_set();
    void discard();
    void switch_batch();
    void end_batch();
    void end_frame();
    void advance_gpu();
    void trim();
    void maintain();
    Items pick_many(uint64_t count, uint64_t most_bytes, const Items& besides);
    bool reference(const Items& items, bool writes);
    bool discard(Item& item);

    const LargeScenario scenario_;
    LargeTally& tally_;
    Dice dice_;
    const Setting setting_;
    Rig rig;
    uint64_t largest_resource_ = 0;  // By the device's limits.
    std::vector<uint32_t> queues_;   // Those of the graphics family.
    vidmm_resource set_ = 0;
    std::list<Item> items_;
    std::array<Batch, kBatches> batches_;
    size_t slot_ = 0;                           // Of the batch that is being recorded.
    std::deque<std::vector<uint64_t>> frames_;  // The timeline values of those in flight.
    std::vector<uint64_t> submitted_;           // By queue.
    Bytes bytes_;                               // For uploads and downloads.
    std::vector<Block> unanswered_blocks_;      // Of the ranges that are proposed.
    uint64_t budget_;
    uint64_t driver_budget_ = UINT64_MAX;
    uint64_t live_bytes_ = 0;
    uint64_t committed_before_step_ = 0;
    uint64_t step_ = 0;
    uint64_t serial_ = 0;
    uint64_t frame_ = 0;
    uint64_t claims_end_ =
        0;  // The frame in which no request that was given up has a claim any more.
    bool is_between_rounds_ = false;
    std::deque<std::string> history_;
};

}  // namespace vidmm::test::simulation
