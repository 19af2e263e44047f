#include "core/policy/ranking.hpp"

namespace vidmm::core {
namespace {

// Pressure that has come once tends to come again.
constexpr uint32_t kPressureTicks = 2048;

}  // namespace

Ranking::Ranking(HostMemory* memory, vidmm_policy policy)
    : history_(memory),
      paused_links_(memory),
      policy_(policy == VIDMM_POLICY_LRU ? make_lru_policy(memory, history_)
                                         : make_adaptive_policy(memory, history_)),
      member_policy_(make_lru_policy(memory, history_)) {}

void Ranking::begin(uint32_t id) {
    history_.entries.grow_to(id + 1);
    paused_links_.grow_to(id + 1);
    history_.entries[id] = {.last_tick = history_.now};
    policy_->begin(id);
}

void Ranking::update(uint32_t id, Standing standing) noexcept {
    History::Entry& entry = history_.entries[id];
    const uint8_t rank = priority_rank(standing.priority);
    // One whose standing is the same keeps its place in the order.
    if (entry.priority_rank == rank && entry.is_member == standing.is_member &&
        entry.is_candidate == standing.is_candidate) {
        return;
    }
    resume(id);
    if (entry.is_candidate) policy_of(id).left(id);
    entry.priority_rank = rank;
    entry.is_member = standing.is_member;
    entry.is_candidate = standing.is_candidate;
    if (entry.is_candidate) policy_of(id).entered(id);
}

void Ranking::end(uint32_t id) noexcept {
    update(id, {});
    policy_->end(id);
}

void Ranking::tick(bool is_under_pressure) noexcept {
    if (is_under_pressure) {
        pressure_ticks_ = kPressureTicks;
    } else if (pressure_ticks_ != 0) {
        --pressure_ticks_;
    }
    is_tick_due_ = true;
    // Uploads come in bursts that would blur the rhythm of the frame, so a submission counts only
    // once it turns out to use something movable. Uses of paused resources cannot wait for that.
    if (pressure_ticks_ == 0) take_due_tick();
}

void Ranking::take_due_tick() noexcept {
    if (!std::exchange(is_tick_due_, false)) return;
    ++history_.now;
    policy_->tick();
}

void Ranking::start_frame() noexcept {
    take_due_tick();
    policy_->start_frame();
}

void Ranking::note_use(uint32_t id, uint64_t bytes) noexcept {
    take_due_tick();
    History::Entry& entry = history_.entries[id];
    if (entry.last_tick == history_.now) return;
    resume(id);
    const bool has_entered = entry.is_candidate && !entry.is_member;
    policy_->used(id, bytes, has_entered);
    if (entry.is_member) member_policy_->used(id, bytes, entry.is_candidate);
    const bool is_first_use = entry.period == 0;
    entry.note_use(history_.now);
    // The wait for a first use is no gap. As one, it would keep a new level out of video memory.
    if (is_first_use) entry.period = 1;
    if (!has_entered || is_first_use || pressure_ticks_ != 0) return;
    policy_->pause(id);
    entry.is_paused = true;
    paused_.push_back(paused_links_, id);
}

void Ranking::resume(uint32_t id) noexcept {
    if (!std::exchange(history_.entries[id].is_paused, false)) return;
    paused_.remove(paused_links_, id);
    policy_->resume(id);
}

// Oldest first. A radix sort of the list needs no memory, and so cannot fail.
void Ranking::sort_paused() noexcept {
    constexpr uint32_t kDigitBits = 8;
    constexpr uint32_t kLastDigit = (1U << kDigitBits) - 1;
    uint32_t ages = 0;  // ORed.
    uint32_t shift = 0;
    do {
        std::array<IndexList, kLastDigit + 1> buckets;
        for (uint32_t index = std::exchange(paused_, {}).first; index != kNone;) {
            const uint32_t next = paused_links_[index].next;
            ages |= history_.age(index);
            buckets[~history_.age(index) >> shift & kLastDigit].push_back(paused_links_, index);
            index = next;
        }
        for (const IndexList& bucket : buckets) paused_.append(paused_links_, bucket);
        shift += kDigitBits;
    } while (uint64_t{ages} >> shift != 0);
}

void Ranking::catch_up() noexcept {
    pressure_ticks_ = kPressureTicks;
    if (paused_.empty()) return;
    sort_paused();
    while (!paused_.empty()) resume(paused_.first);
}

bool Ranking::is_cold(uint32_t resident, uint32_t incoming) const noexcept {
    const History::Entry& own = history_.entries[resident];
    const History::Entry& other = history_.entries[incoming];
    if (own.priority_rank != other.priority_rank) return own.priority_rank < other.priority_rank;
    // In a steady cycle nothing gets older than the cycle is long, so nothing is swapped.
    constexpr uint64_t kGraceTicks = 8;
    constexpr uint32_t kLongestOwnPeriod = 64;
    const uint64_t longer = std::max(std::min(own.period, kLongestOwnPeriod), other.period);
    return history_.age(resident) > 2 * longer + kGraceTicks;
}

}  // namespace vidmm::core
