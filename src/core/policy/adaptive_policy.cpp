// Evicts what is expected to earn the fewest uses for the time that it would stay.
//
// Resources are grouped by their ReuseClass, and ReuseModel learns what each group is worth at each
// age. A group's members are listed in order of use, and its worth rises and falls once with age,
// so the cheapest are at the two ends of the lists: the oldest where reuse fades, as LRU assumes,
// and the youngest in a frame that repeats. In a loop (see LoopDetector) the ends are only a good
// guess.
#include "core/base/index_list.hpp"
#include "core/policy/frame_position.hpp"
#include "core/policy/loop_detector.hpp"
#include "core/policy/policy.hpp"
#include "core/policy/reuse_model.hpp"

namespace vidmm::core {
namespace {

class AdaptivePolicy final : public EvictionPolicy {
public:
    AdaptivePolicy(HostMemory* memory, const History& history)
        : memory_(memory), history_(history), records_(memory) {}

    void begin(uint32_t id) override {
        if (!model_) model_ = make_owned<ReuseModel>(memory_);
        records_.grow_to(id + 1);
        records_[id] = {};
    }
    void end(uint32_t id) noexcept override {
        model_->leave(records_[id].group, history_.age(id), false);
    }
    void entered(uint32_t id) noexcept override {
        // One that was last used a while ago would be out of order among its group.
        join(id, history_.age(id) == 0 ? records_[id].group : kNewcomers);
    }
    void left(uint32_t id) noexcept override { list_of(id).remove(records_, id); }

    void used(uint32_t id, uint64_t bytes, bool has_entered) noexcept override {
        Record& record = records_[id];
        const uint32_t gap = history_.age(id);
        if (has_entered) left(id);
        model_->leave(record.group, gap, true);
        if (ReuseClass::is_frequent(record.group)) loops_.note_return(history_.now, gap, bytes);
        const bool is_drifting_out = position_.note_use(record.place, history_.now, gap);
        if (record.group == ReuseClass::kNeverUsed)
            record.reuse_class.note_first_use(first_uses_++);
        record.group = static_cast<uint8_t>(
            record.group == ReuseClass::kNeverUsed
                ? ReuseClass::kUsedOnce
                : record.reuse_class.note_gap(gap, position_.length(), is_drifting_out));
        model_->arrive(record.group);
        if (has_entered) join(id, record.group);
    }

    void pause(uint32_t id) noexcept override {
        left(id);
        end(id);
    }
    void resume(uint32_t id) noexcept override {
        // Of the uses in between only the period is known, which stands in for their mean.
        const uint32_t period = history_.entries[id].period;
        Record& record = records_[id];
        record.reuse_class = {};
        record.group =
            static_cast<uint8_t>(record.reuse_class.note_gap(std::max(period, 1U), 0, false));
        model_->arrive(record.group, history_.age(id));
        join(id, record.group);
    }

    void tick() noexcept override {
        if (model_) model_->tick();
        first_uses_ = 0;
        loops_.tick(history_.now);
        if (loops_.are_regular()) gather_absent();
    }
    void start_frame() noexcept override { position_.start_frame(history_.now); }

    size_t candidates(std::span<uint32_t> ids) noexcept override {
        size_t count = 0;
        for (const Lists& lists : lists_) count += cheapest(lists, ids.subspan(count));
        return count;
    }

    [[nodiscard]] double value(uint32_t id) const noexcept override { return value_of(id); }

private:
    static constexpr uint8_t kNewcomers = ReuseClass::kGroups;
    static constexpr uint8_t kAbsent = kNewcomers + 1;  // See gather_absent.

    struct Record {
        uint32_t previous = kNone;
        uint32_t next = kNone;
        ReuseClass reuse_class;
        uint16_t place = 0;  // See FramePosition.
        uint8_t group = ReuseClass::kNeverUsed;
        uint8_t list = 0;
    };
    static_assert(sizeof(Record) == 16);
    using Lists = std::array<IndexList, kAbsent + 1>;

    IndexList& list_of(uint32_t id) {
        return lists_[history_.entries[id].priority_rank][records_[id].list];
    }
    void join(uint32_t id, uint8_t list) {
        records_[id].list = list;
        list_of(id).push_back(records_, id);
    }

    // What has left its pattern comes back with a change of scene. Those are too few to learn from,
    // though each brings many resources, so it is left to LRU unless the scenes come in loops.
    // No resource that has been used is worth less than this.
    static float value_in_absence(uint32_t remoteness) {
        return 0.2F / (static_cast<float>(remoteness) + 32);
    }
    [[nodiscard]] float value_at(const Record& record, uint32_t age) const {
        const float least = value_in_absence(loops_.remoteness(age));
        return record.list == kAbsent ? least : std::max(least, model_->value(record.group, age));
    }
    [[nodiscard]] float value_of(uint32_t index) const {
        const Record& record = records_[index];
        const uint32_t age = history_.age(index);
        // Much of what a level makes is never drawn.
        constexpr float kNeverUsedShare = 0.05F;
        if (record.group == ReuseClass::kNeverUsed) return kNeverUsedShare * value_in_absence(age);
        if (record.group != ReuseClass::kUsedOnce || age == 0) return value_at(record, age);
        // One submission of a load can use much of the budget, so its order counts as part of a
        // tick.
        const auto order = static_cast<float>(record.reuse_class.first_use_order());
        return (32 * value_at(record, age) + order * value_at(record, age - 1)) / (32 + order);
    }

    // In a loop the cheapest are those that have just left the scene. They are in the middle of
    // their groups' lists, so they get a list of their own.
    void gather_absent() {
        uint32_t left_to_gather = 4096;  // Bounds the work of one tick.
        for (Lists& lists : lists_) {
            for (uint32_t group = 0; group < ReuseClass::kGroups; ++group) {
                if (!ReuseClass::is_frequent(group)) continue;
                for (IndexList& list = lists[group]; !list.empty(); --left_to_gather) {
                    if (left_to_gather == 0) return;
                    const uint32_t index = list.first;
                    if (model_->value(group, history_.age(index)) > value_in_absence(0)) break;
                    list.remove(records_, index);
                    records_[index].list = kAbsent;
                    lists[kAbsent].push_back(records_, index);
                }
            }
        }
    }

    // Merges the lists from both their ends.
    [[nodiscard]] size_t cheapest(const Lists& lists, std::span<uint32_t> ids) const {
        struct End {
            uint32_t index;
            float value;
        };
        struct Rest {
            End front;
            End back;
            [[nodiscard]] float value() const { return std::min(front.value, back.value); }
        };
        const auto end_at = [this](uint32_t index) { return End{index, value_of(index)}; };
        std::array<Rest, kAbsent + 1> heap;
        auto end = heap.begin();
        for (const IndexList& list : lists) {
            if (!list.empty() && !ids.empty()) *end++ = {end_at(list.first), end_at(list.last)};
        }
        std::ranges::make_heap(heap.begin(), end, std::greater{}, &Rest::value);
        size_t count = 0;
        while (count < ids.size() && end != heap.begin()) {
            std::ranges::pop_heap(heap.begin(), end, std::greater{}, &Rest::value);
            Rest& rest = *--end;
            const bool from_front = rest.front.value <= rest.back.value;
            End& taken = from_front ? rest.front : rest.back;
            ids[count++] = taken.index;
            if (rest.front.index == rest.back.index) continue;
            const Record& record = records_[taken.index];
            taken = end_at(from_front ? record.next : record.previous);
            std::ranges::push_heap(heap.begin(), ++end, std::greater{}, &Rest::value);
        }
        return count;
    }

    HostMemory* memory_;
    const History& history_;
    ChunkedArray<Record> records_;
    Owned<ReuseModel> model_;  // Made for the first movable resource.
    FramePosition position_;
    LoopDetector loops_;
    uint32_t first_uses_ = 0;  // In this tick.
    std::array<Lists, kPriorities> lists_;
};

}  // namespace

Owned<EvictionPolicy> make_adaptive_policy(HostMemory* memory, const History& history) {
    return make_owned<AdaptivePolicy>(memory, memory, history);
}

}  // namespace vidmm::core
