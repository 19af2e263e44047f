// The baseline: what was used longest ago goes first.
#include "core/base/index_list.hpp"
#include "core/policy/policy.hpp"

namespace vidmm::core {
namespace {

class LruPolicy final : public EvictionPolicy {
public:
    LruPolicy(HostMemory* memory, const History& history) : history_(history), links_(memory) {}

    void begin(uint32_t id) override { links_.grow_to(id + 1); }
    void end(uint32_t /*id*/) noexcept override {}
    void entered(uint32_t id) noexcept override { lists_of(id).entered.push_back(links_, id); }
    void left(uint32_t id) noexcept override {
        // Which list it is in matters only at the ends.
        auto& [entered, resumed] = lists_of(id);
        (resumed.first == id || resumed.last == id ? resumed : entered).remove(links_, id);
    }
    void used(uint32_t id, uint64_t /*bytes*/, bool has_entered) noexcept override {
        if (!has_entered) return;
        left(id);
        entered(id);
    }
    void pause(uint32_t id) noexcept override { left(id); }
    void resume(uint32_t id) noexcept override { lists_of(id).resumed.push_back(links_, id); }
    void tick() noexcept override {}
    void start_frame() noexcept override {}

    size_t candidates(std::span<uint32_t> ids) noexcept override {
        size_t count = 0;
        for (const auto& [entered, resumed] : lists_) {
            for (uint32_t a = entered.first, b = resumed.first;
                 (a != kNone || b != kNone) && count < ids.size();) {
                uint32_t& older =
                    a == kNone || (b != kNone && history_.age(b) > history_.age(a)) ? b : a;
                ids[count++] = std::exchange(older, links_[older].next);
            }
        }
        return count;
    }

    [[nodiscard]] double value(uint32_t id) const noexcept override {
        return 1.0 / (1.0 + history_.age(id));
    }

private:
    // Of one priority. Each is oldest first.
    struct Lists {
        IndexList entered;
        IndexList resumed;
    };

    Lists& lists_of(uint32_t id) { return lists_[history_.entries[id].priority_rank]; }

    const History& history_;
    ChunkedArray<IndexLinks> links_;
    std::array<Lists, kPriorities> lists_;
};

}  // namespace

Owned<EvictionPolicy> make_lru_policy(HostMemory* memory, const History& history) {
    return make_owned<LruPolicy>(memory, memory, history);
}

}  // namespace vidmm::core
