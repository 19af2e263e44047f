// What each movable resource is worth in video memory, and which are worth least. It knows only
// ids, priorities and ticks. Under the manager's lock.
//
// A use writes only its resource's record. No order is kept: the cheapest are searched for when
// they are asked for, among all candidates if those are few, and else among a sample.
#pragma once

#include "core/policy/cost.hpp"
#include "core/policy/frame_position.hpp"
#include "core/policy/id_sets.hpp"
#include "core/policy/reuse_model.hpp"
#include "core/policy/shortlist.hpp"

namespace vidmm::core {

class Ranking {
public:
    struct Standing {
        int priority = 0;
        bool is_member = false;     // Of a set, or anything else that moves only in vidmm_maintain.
        bool is_candidate = false;  // For eviction.
        bool is_slow = false;       // It takes frames to come back, and is copied both ways.
    };

    Ranking(HostMemory* memory, vidmm_policy policy)
        : memory_(memory), is_lru_(policy == VIDMM_POLICY_LRU), records_(memory), sets_(memory) {}

    // The one call that may fail. It comes before any other about the id.
    void begin(uint32_t id, int priority) {
        if (id >= id_limit_) make_room_for(id);
        records_[id] = {.history = UseHistory(now_), .set = set_of({priority})};
    }
    void update(uint32_t id, Standing standing) noexcept;
    void end(uint32_t id) noexcept;

    // Returns whether it is a candidate. A touch says that a use is about to come.
    bool note_use(uint32_t id, bool is_write, bool is_touch = false) noexcept;
    // After a touch: until its use it is worth more than anything else of its priority.
    void expect(uint32_t id) noexcept { records_[id].history.expect(); }
    [[nodiscard]] bool is_expected(uint32_t id) const noexcept { return is_expected(records_[id]); }

    // Time is counted in ticks. Each frame ends one, and so does each submission that used
    // something: uploads come in bursts that would blur the rhythm of the frame.
    void end_submission() noexcept {
        if (uses_in_tick_ != 0) tick();
    }
    void end_frame() noexcept {
        tick();
        position_.start_frame(now_);
        frame_starts_ = {now_, frame_starts_[0]};
    }

    [[nodiscard]] uint32_t now() const { return now_; }
    [[nodiscard]] bool is_candidate(uint32_t id) const { return records_[id].is_candidate; }
    // Fills in the candidates that are cheapest to lose, and returns how many: at most
    // Shortlist::kLongest. Members of sets are listed apart, since they can only leave in
    // vidmm_maintain.
    size_t candidates(std::span<uint32_t> ids, bool members) noexcept;
    // For each byte. Its amount is how often the resource would cross the bus in a tick, were it
    // outside video memory.
    [[nodiscard]] Cost value(uint32_t id) const noexcept {
        const Record& record = records_[id];
        return {record.level(), worth_of(record)};
    }
    // What a resource that could do without video memory may displace there: anything of a value
    // below this. `is_used_now` counts a use in this tick that has not been noted yet.
    [[nodiscard]] Cost bid(uint32_t id, bool is_used_now = false) const noexcept;
    // Whether it has been unused for much longer than is usual for it.
    [[nodiscard]] bool is_idle(uint32_t id) const noexcept;

private:
    static constexpr uint8_t kUnwatched = UINT8_MAX;

    struct Record {
        UseHistory history;
        uint8_t writes = 0;                  // A bit for each of its last uses.
        uint8_t watched_group = kUnwatched;  // In which the model counts it.
        uint8_t set = 0;                     // Twice its priority's rank, and 1 for a member.
        bool is_candidate : 1 = false;
        bool is_slow : 1 = false;

        [[nodiscard]] int level() const { return Cost::kLowestPriority + set / 2; }
    };
    static_assert(sizeof(Record) == 16);

    struct Search {
        Shortlist list;
        std::optional<uint32_t> tick;  // In which the list was made.
        bool is_sampled = false;
    };
    // Made for the first movable resource.
    struct Tables {
        explicit Tables(uint32_t now) : model(now) {}

        ReuseModel model;
        std::array<Search, 2> searches;  // The second is for members.
    };

    static uint8_t set_of(Standing standing) {
        return static_cast<uint8_t>(2 * priority_rank(standing.priority) + standing.is_member);
    }
    [[nodiscard]] bool is_expected(const Record& record) const noexcept {
        constexpr uint32_t kExpectedTicks = 64;
        return record.history.is_expected() && now_ - record.history.last_tick() < kExpectedTicks;
    }
    void make_room_for(uint32_t id);
    void tick() noexcept;
    [[gnu::noinline]] void end_watch(Record& record, bool is_used) noexcept;
    [[gnu::noinline]] void begin_watch(Record& record) noexcept;
    [[nodiscard]] float amount_of(const Record& record, uint32_t age) const noexcept;
    [[nodiscard]] float worth_of(const Record& record) const noexcept;
    [[nodiscard]] Shortlist::Key key_of(uint32_t id) const noexcept;
    [[nodiscard]] bool is_listable(uint32_t id, bool members) const noexcept {
        return records_[id].is_candidate && (records_[id].set % 2 != 0) == members;
    }
    void search(size_t length, bool members) noexcept;

    HostMemory* memory_;
    const bool is_lru_;
    ChunkedArray<Record> records_;  // By id.
    IdSets<2 * kPriorities> sets_;  // Of the candidates.
    Owned<Tables> tables_;
    FramePosition position_;
    uint32_t id_limit_ = 0;
    uint32_t now_ = 0;
    std::array<uint32_t, 2> frame_starts_{};  // Ticks: of this frame, and of the one before.
    uint32_t uses_in_tick_ = 0;
    // The model learns from the uses of ids that have these bits in common with `watched_bits_`.
    uint32_t watch_mask_ = 0;
    uint32_t watched_bits_ = 0;
    uint32_t searched_parts_ = 0;
};

inline void Ranking::update(uint32_t id, Standing standing) noexcept {
    Record& record = records_[id];
    const uint8_t set = set_of(standing);
    if (record.set == set && record.is_candidate == standing.is_candidate) return;
    if (record.is_candidate) sets_.erase(record.set, id);
    record.set = set;
    record.is_candidate = standing.is_candidate;
    record.is_slow = standing.is_slow;
    if (!standing.is_candidate) return;
    sets_.insert(set, id);
    if (Search& own = tables_->searches[standing.is_member]; own.tick == now_)
        own.list.insert(key_of(id));
}

inline void Ranking::end(uint32_t id) noexcept {
    Record& record = records_[id];
    if (record.is_candidate) sets_.erase(record.set, id);
    record.is_candidate = false;
    if (record.watched_group != kUnwatched) end_watch(record, false);
}

[[gnu::always_inline]] inline bool Ranking::note_use(uint32_t id, bool is_write,
                                                     bool is_touch) noexcept {
    Record& record = records_[id];
    UseHistory& history = record.history;
    if (history.is_used_in(now_)) return record.is_candidate;
    if (record.watched_group != kUnwatched) end_watch(record, true);
    ++uses_in_tick_;
    history.note_use(now_, !is_touch && position_.note_use(history.place, history.last_tick()));
    record.writes = static_cast<uint8_t>(2 * record.writes + is_write);
    if (((id ^ watched_bits_) & watch_mask_) == 0) begin_watch(record);
    return record.is_candidate;
}

}  // namespace vidmm::core
