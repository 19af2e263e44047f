// Evicts what is expected to earn the fewest uses for the time that it would stay.
//
// Resources are grouped by their Habit, and ReuseModel learns what each group is worth at each age.
// A group's members are listed in order of use, and its worth rises and falls once with age, so the
// cheapest are at the two ends of the lists: the oldest where reuse fades, as LRU assumes, and the
// youngest in a frame that repeats.
#include "core/frame_order.hpp"
#include "core/index_list.hpp"
#include "core/policy.hpp"
#include "core/reuse_model.hpp"

namespace vidmm::core {
namespace {

class AdaptivePolicy final : public EvictionPolicy {
public:
    AdaptivePolicy(HostMemory* memory, const History& history)
        : memory_(memory), history_(history), records_(memory) {}

    void begin(const Slot& slot) override {
        if (!model_) model_ = make_owned<ReuseModel>(memory_);
        records_.grow_to(slot.index + 1);
        records_[slot.index] = {};
        model_->arrive(Habit::kNeverUsed);
    }
    void end(const Slot& slot) noexcept override {
        model_->leave(records_[slot.index].group, history_.age(slot.index), false);
    }
    void entered(const Slot& slot) noexcept override {
        // One that was last used a while ago would be out of order among its group.
        join(slot, history_.age(slot.index) == 0 ? records_[slot.index].group : kNewcomers);
    }
    void left(const Slot& slot) noexcept override { list_of(slot).remove(records_, slot.index); }

    void used(const Slot& slot, bool has_entered) noexcept override {
        Record& record = records_[slot.index];
        const uint32_t gap = history_.age(slot.index);
        if (has_entered) left(slot);
        model_->leave(record.group, gap, true);
        const bool is_drifting_out = order_.note_use(record.place, history_.now, gap);
        record.group = static_cast<uint8_t>(
            record.group == Habit::kNeverUsed
                ? Habit::kUsedOnce
                : record.habit.note_gap(gap, order_.length(), is_drifting_out));
        model_->arrive(record.group);
        if (has_entered) join(slot, record.group);
    }

    void pause(const Slot& slot) noexcept override {
        left(slot);
        end(slot);
    }
    void resume(const Slot& slot) noexcept override {
        // Of the uses in between only the period is known, which stands in for their mean.
        const uint32_t period = history_.heat[slot.index].period;
        Record& record = records_[slot.index];
        record.habit = {};
        record.group = static_cast<uint8_t>(record.habit.note_gap(std::max(period, 1U), 0, false));
        model_->arrive(record.group, history_.age(slot.index));
        join(slot, record.group);
    }

    void tick() noexcept override {
        if (model_) model_->tick();
    }
    void start_frame() noexcept override { order_.start_frame(history_.now); }

    size_t candidates(std::span<uint32_t> slots) noexcept override {
        size_t count = 0;
        for (const Lists& lists : lists_) count += cheapest(lists, slots.subspan(count));
        return count;
    }

    [[nodiscard]] double value(const Slot& slot) const noexcept override {
        return value_of(slot.index);
    }

private:
    static constexpr uint8_t kNewcomers = Habit::kGroups;

    struct Record {
        uint32_t previous = kNone;
        uint32_t next = kNone;
        Habit habit;
        uint16_t place = 0;  // See FrameOrder.
        uint8_t group = Habit::kNeverUsed;
        uint8_t list = 0;
    };
    static_assert(sizeof(Record) == 16);
    using Lists = std::array<IndexList, kNewcomers + 1>;

    IndexList& list_of(const Slot& slot) {
        return lists_[priority_rank(slot.priority)][records_[slot.index].list];
    }
    void join(const Slot& slot, uint8_t list) {
        records_[slot.index].list = list;
        list_of(slot).push_back(records_, slot.index);
    }
    [[nodiscard]] float value_of(uint32_t index) const {
        return model_->value(records_[index].group, history_.age(index));
    }

    // Merges the lists from both their ends.
    [[nodiscard]] size_t cheapest(const Lists& lists, std::span<uint32_t> slots) const {
        struct Rest {
            float value;
            bool from_front;
            uint32_t first;
            uint32_t last;
        };
        const auto rest_of = [this](uint32_t first, uint32_t last) {
            const float front = value_of(first);
            const float back = value_of(last);
            return Rest{std::min(front, back), front <= back, first, last};
        };
        std::array<Rest, kNewcomers + 1> heap;
        auto end = heap.begin();
        for (const IndexList& list : lists) {
            if (!list.empty() && !slots.empty()) *end++ = rest_of(list.first, list.last);
        }
        std::ranges::make_heap(heap.begin(), end, std::greater{}, &Rest::value);
        size_t count = 0;
        while (count < slots.size() && end != heap.begin()) {
            std::ranges::pop_heap(heap.begin(), end, std::greater{}, &Rest::value);
            const Rest rest = *--end;
            slots[count++] = rest.from_front ? rest.first : rest.last;
            if (rest.first == rest.last) continue;
            *end++ = rest.from_front ? rest_of(records_[rest.first].next, rest.last)
                                     : rest_of(rest.first, records_[rest.last].previous);
            std::ranges::push_heap(heap.begin(), end, std::greater{}, &Rest::value);
        }
        return count;
    }

    HostMemory* memory_;
    const History& history_;
    ChunkedArray<Record> records_;
    Owned<ReuseModel> model_;  // Made for the first movable resource.
    FrameOrder order_;
    std::array<Lists, kPriorities> lists_;
};

}  // namespace

Owned<EvictionPolicy> make_adaptive_policy(HostMemory* memory, const History& history) {
    return make_owned<AdaptivePolicy>(memory, memory, history);
}

}  // namespace vidmm::core
