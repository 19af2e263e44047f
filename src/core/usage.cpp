#include "core/usage.hpp"

namespace vidmm::core {

Usage::Usage(HostMemory* memory, vidmm_policy policy)
    : history_(memory),
      policy_(policy == VIDMM_POLICY_LRU ? make_lru_policy(memory, history_)
                                         : make_adaptive_policy(memory, history_)),
      member_policy_(make_lru_policy(memory, history_)) {}

void Usage::begin(const Slot& slot) {
    history_.heat.grow_to(slot.index + 1);
    history_.heat[slot.index] = {history_.now, 0};
    policy_of(slot).begin(slot);
}

void Usage::end(Slot& slot) noexcept {
    unrank(slot);
    policy_of(slot).end(slot);
}

void Usage::unrank(Slot& slot) noexcept {
    if (!slot.flags.ranked) return;
    policy_of(slot).left(slot);
    slot.flags.ranked = false;
}

void Usage::rank(Slot& slot) noexcept {
    const bool can_leave = slot.is_movable() && !(slot.is_member() && slot.flags.needs_video);
    if (slot.flags.ranked || !can_leave || !slot.in_video() || slot.offer != 0) return;
    slot.flags.ranked = true;
    policy_of(slot).entered(slot);
}

void Usage::tick() noexcept {
    ++history_.now;
    policy_->tick();
}

void Usage::note_use(const Slot& slot) noexcept {
    Heat& heat = history_.heat[slot.index];
    const uint32_t gap = history_.now - heat.last_tick;
    if (gap == 0) return;
    const bool is_member = slot.is_member();
    policy_->used(slot, slot.flags.ranked && !is_member);
    if (is_member) member_policy_->used(slot, slot.flags.ranked);
    heat = {history_.now, std::max(gap, heat.period - (heat.period + 7) / 8)};
}

double Usage::value(const Slot& slot) const noexcept {
    // So far apart that age hardly ever outweighs a step in priority.
    constexpr std::array<double, kPriorities> kWeights{1e-12, 1e-6, 1, 1e6, 1e12};
    if (slot.offer != 0) return 1e-24;
    return kWeights[priority_rank(slot.priority)] * policy_of(slot).value(slot);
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
