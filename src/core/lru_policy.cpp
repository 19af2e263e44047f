// The baseline: what was used longest ago goes first.
#include "core/index_list.hpp"
#include "core/policy.hpp"

namespace vidmm::core {
namespace {

class LruPolicy final : public EvictionPolicy {
public:
    LruPolicy(HostMemory* memory, const History& history) : history_(history), links_(memory) {}

    void begin(const Slot& slot) override { links_.grow_to(slot.index + 1); }
    void end(const Slot& /*slot*/) noexcept override {}
    void entered(const Slot& slot) noexcept override {
        list_of(slot).push_back(links_, slot.index);
    }
    void left(const Slot& slot) noexcept override { list_of(slot).remove(links_, slot.index); }
    void used(const Slot& slot, bool has_entered) noexcept override {
        if (!has_entered) return;
        left(slot);
        entered(slot);
    }
    void pause(const Slot& slot) noexcept override { left(slot); }
    void resume(const Slot& slot) noexcept override { entered(slot); }
    void tick() noexcept override {}
    void start_frame() noexcept override {}

    size_t candidates(std::span<uint32_t> slots) noexcept override {
        size_t count = 0;
        for (const IndexList& list : lists_) {
            for (uint32_t index = list.first; index != kNone && count < slots.size();) {
                slots[count++] = index;
                index = links_[index].next;
            }
        }
        return count;
    }

    [[nodiscard]] double value(const Slot& slot) const noexcept override {
        return 1.0 / (1.0 + history_.age(slot.index));
    }

private:
    struct Links {
        uint32_t previous;
        uint32_t next;
    };

    IndexList& list_of(const Slot& slot) { return lists_[priority_rank(slot.priority)]; }

    const History& history_;
    ChunkedArray<Links> links_;
    std::array<IndexList, kPriorities> lists_;
};

}  // namespace

Owned<EvictionPolicy> make_lru_policy(HostMemory* memory, const History& history) {
    return make_owned<LruPolicy>(memory, memory, history);
}

}  // namespace vidmm::core
