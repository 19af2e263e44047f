#include "core/usage.hpp"

namespace vidmm::core {
namespace {

// Pressure that has come once tends to come again.
constexpr uint32_t kTightTicks = 2048;

}  // namespace

Usage::Usage(HostMemory* memory, const SlotTable& slots, vidmm_policy policy)
    : slots_(slots),
      history_(memory),
      policy_(policy == VIDMM_POLICY_LRU ? make_lru_policy(memory, history_)
                                         : make_adaptive_policy(memory, history_)),
      member_policy_(make_lru_policy(memory, history_)) {}

void Usage::begin(const Slot& slot) {
    history_.heat.grow_to(slot.index + 1);
    history_.heat[slot.index] = {.last_tick = history_.now};
    policy_of(slot).begin(slot);
}

void Usage::end(Slot& slot) noexcept {
    unrank(slot);
    policy_of(slot).end(slot);
}

void Usage::unrank(Slot& slot) noexcept {
    if (!slot.flags.ranked) return;
    resume(slot);
    policy_of(slot).left(slot);
    slot.flags.ranked = false;
}

void Usage::rank(Slot& slot) noexcept {
    const bool can_leave = slot.is_movable() && !(slot.is_member() && slot.flags.needs_video);
    if (slot.flags.ranked || !can_leave || !slot.in_video() || slot.offer != 0) return;
    slot.flags.ranked = true;
    policy_of(slot).entered(slot);
}

void Usage::tick(bool is_tight) noexcept {
    tight_ticks_ = is_tight ? kTightTicks : static_cast<uint32_t>(minus(tight_ticks_, 1));
    is_tick_due_ = true;
    // Uploads come in bursts that would blur the rhythm of the frame, so a submission counts only
    // once it turns out to use something movable. The shortcut cannot wait for that.
    if (tight_ticks_ == 0) take_due_tick();
}

void Usage::take_due_tick() noexcept {
    if (!std::exchange(is_tick_due_, false)) return;
    ++history_.now;
    policy_->tick();
}

void Usage::start_frame() noexcept {
    take_due_tick();
    policy_->start_frame();
}

void Usage::note_use(const Slot& slot) noexcept {
    take_due_tick();
    Heat& heat = history_.heat[slot.index];
    if (heat.last_tick == history_.now) return;
    resume(slot);
    const bool is_member = slot.is_member();
    const bool has_entered = slot.flags.ranked && !is_member;
    policy_->used(slot, has_entered);
    if (is_member) member_policy_->used(slot, slot.flags.ranked);
    const bool is_first_use = heat.period == 0;
    heat.note_use(history_.now);
    // The wait for a first use is no gap. As one, it would keep a new level out of video memory.
    if (is_first_use) heat.period = 1;
    if (!has_entered || is_first_use || tight_ticks_ != 0) return;
    policy_->pause(slot);
    heat.is_paused = 1;
    paused_.push_back(slots_, slot.index);
}

void Usage::resume(const Slot& slot) noexcept {
    Heat& heat = history_.heat[slot.index];
    if (heat.is_paused == 0) return;
    heat.is_paused = 0;
    paused_.remove(slots_, slot.index);
    slots_[slot.index].next = slots_[slot.index].previous = kNone;
    policy_->resume(slot);
}

// Oldest first. A radix sort of the list needs no memory, and so cannot fail.
void Usage::sort_paused() noexcept {
    constexpr uint32_t kDigitBits = 8;
    constexpr uint32_t kLastDigit = (1U << kDigitBits) - 1;
    uint32_t ages = 0;  // ORed.
    uint32_t shift = 0;
    do {
        std::array<IndexList, kLastDigit + 1> buckets;
        for (uint32_t index = std::exchange(paused_, {}).first; index != kNone;) {
            const uint32_t next = slots_[index].next;
            ages |= history_.age(index);
            buckets[~history_.age(index) >> shift & kLastDigit].push_back(slots_, index);
            index = next;
        }
        for (const IndexList& bucket : buckets) paused_.append(slots_, bucket);
        shift += kDigitBits;
    } while (uint64_t{ages} >> shift != 0);
}

void Usage::catch_up() noexcept {
    tight_ticks_ = kTightTicks;
    if (paused_.empty()) return;
    sort_paused();
    while (!paused_.empty()) resume(slots_[paused_.first]);
}

double Usage::value(const Slot& slot) const noexcept {
    // So far apart that age hardly ever outweighs a step in priority.
    constexpr std::array<double, kPriorities> kWeights{1e-24, 1e-12, 1, 1e12, 1e24};
    if (slot.offer != 0) return 1e-42;
    return kWeights[priority_rank(slot.priority)] * use_rate(slot);
}

bool Usage::is_cold(const Slot& resident, const Slot& rival) const noexcept {
    if (resident.offer != 0 || resident.priority < rival.priority) return true;
    if (resident.priority > rival.priority) return false;
    // In a steady cycle nothing gets older than the cycle is long, so nothing is swapped.
    constexpr uint64_t kGraceTicks = 8;
    constexpr uint64_t kLongestOwnPeriod = 64;
    const uint64_t own =
        std::min<uint64_t>(history_.heat[resident.index].period, kLongestOwnPeriod);
    const uint64_t longer = std::max<uint64_t>(own, history_.heat[rival.index].period);
    return history_.age(resident.index) > 2 * longer + kGraceTicks;
}

}  // namespace vidmm::core
