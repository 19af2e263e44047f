#include "core/policy/ranking.hpp"

#include <numeric>

namespace vidmm::core {

namespace {

// A value that no use reaches: twice that of what is written in every tick.
constexpr float kExpected = 4;

}  // namespace

void Ranking::make_room_for(uint32_t id) {
    if (!tables_) tables_ = make_owned<Tables>(memory_, now_);
    records_.grow_to(id + 1);
    sets_.make_room_for(records_.size() - 1);
    id_limit_ = records_.size();
}

void Ranking::tick() noexcept {
    ++now_;
    if (tables_) tables_->model.tick();
    // About so many uses in a tick are enough to learn from.
    constexpr uint32_t kWatchedUses = 32;
    if (const uint32_t uses = std::exchange(uses_in_tick_, 0); uses != 0)
        watch_mask_ = std::bit_floor(uses / kWatchedUses | 1) - 1;
    watched_bits_ = now_ * 0x9E3779B1U >> 8;
}

void Ranking::end_watch(Record& record, bool is_used) noexcept {
    tables_->model.leave(std::exchange(record.watched_group, kUnwatched),
                         record.history.last_tick(), is_used);
}

void Ranking::begin_watch(Record& record) noexcept {
    record.watched_group = static_cast<uint8_t>(record.history.group());
    tables_->model.arrive(record.watched_group);
}

float Ranking::amount_of(const Record& record, uint32_t age) const noexcept {
    if (is_expected(record)) return kExpected;
    if (is_lru_) {
        // It falls steeply, so that a difference in size seldom outweighs one in age.
        const float recency = 1 / (1 + static_cast<float>(age));
        return recency * recency * recency;
    }
    // Changes of scene are too few to prove that what has left never comes back.
    const float least = 0.125F / (static_cast<float>(age) + 32);
    // Much of what a level makes is never drawn.
    constexpr float kNeverUsedShare = 0.05F;
    if (!record.history.is_used()) return kNeverUsedShare * least;
    const float uses = std::max(least, tables_->model.value(record.history.group(), age));
    // What is written has to be copied back as well.
    return record.writes != 0 ? 2 * uses : uses;
}

float Ranking::worth_of(const Record& record) const noexcept {
    const uint32_t age = now_ - record.history.last_tick();
    const float amount = amount_of(record, age);
    if (!record.is_slow) return amount;
    // What is in sight would be wanted back before it had left. The rest has to be written back.
    const bool is_in_sight = record.history.is_used() && age <= now_ - frame_starts_[1];
    return is_in_sight ? kExpected + amount : 2 * amount;
}

Cost Ranking::bid(uint32_t id, bool is_used_now) const noexcept {
    Record record = records_[id];
    if (is_used_now && !record.history.is_used_in(now_)) record.history.note_use(now_, false);
    // An upload is no reason to write something else back.
    if (!record.history.is_used()) return {record.level(), 0};
    const uint32_t age = now_ - record.history.last_tick();
    // In a steady cycle nothing is worth less than what has just been used, nor older than the
    // cycle is long. So with a margin, nothing is swapped.
    constexpr double kMargin = 1.5;
    const float amount = is_lru_ ? amount_of(record, age + record.history.mean_gap() + 4)
                                 : std::min(amount_of(record, 0), amount_of(record, age));
    return {record.level(), amount / kMargin};
}

bool Ranking::is_idle(uint32_t id) const noexcept {
    constexpr uint32_t kGraceTicks = 8;
    const UseHistory& history = records_[id].history;
    return now_ - history.last_tick() > 2 * std::max(history.mean_gap(), 1U) + kGraceTicks;
}

Shortlist::Key Ranking::key_of(uint32_t id) const noexcept {
    const Record& record = records_[id];
    return Shortlist::key_of(record.set / 2U, worth_of(record), id);
}

void Ranking::search(size_t length, bool members) noexcept {
    // Of 64 ids each. A set with more is sampled.
    constexpr uint32_t kMostPartsInFull = 64;
    constexpr size_t kSample = 1024;
    Search& own = tables_->searches[members];
    // What earlier samples found is kept, so that few cheap ids among many are not lost again.
    own.list.begin(length, [&](uint32_t id) {
        return own.is_sampled && is_listable(id, members) ? std::optional(key_of(id))
                                                          : std::nullopt;
    });
    own.tick = now_;
    own.is_sampled = false;
    size_t seen = 0;
    for (size_t set = members; set < 2 * kPriorities && seen <= length; set += 2) {
        const uint32_t parts = sets_.part_count(set);
        if (parts == 0) continue;
        // Steps of the golden ratio spread any number of visits evenly.
        uint64_t step = uint64_t{parts} * 618 / 1000;
        while (std::gcd(step, parts) > 1) ++step;
        uint32_t visited = 0;
        for (; visited < parts && (parts <= kMostPartsInFull || seen < kSample); ++visited) {
            const auto part =
                static_cast<uint32_t>((searched_parts_ + uint64_t{visited}) * step % parts);
            sets_.for_each_in_part(set, part, [&](uint32_t id) {
                own.list.add(key_of(id));
                ++seen;
            });
        }
        searched_parts_ += visited;
        own.is_sampled = own.is_sampled || visited < parts;
    }
    own.list.finish();
}

size_t Ranking::candidates(std::span<uint32_t> ids, bool members) noexcept {
    if (!tables_) return 0;
    // The cheapest few of a sample are nearly as cheap as the cheapest of all.
    constexpr size_t kTakenFromASample = 32;
    Search& own = tables_->searches[members];
    const auto is_valid = [&](uint32_t id) { return is_listable(id, members); };
    ids = ids.first(std::min(ids.size(), Shortlist::kLongest));
    if (own.tick == now_) {
        const size_t count = own.list.read(ids, is_valid);
        const bool is_short = count < ids.size() && own.list.is_cut();
        if (!is_short && (!own.is_sampled || own.list.dropped_count() < kTakenFromASample))
            return count;
    }
    search(std::min(2 * ids.size() + 64, Shortlist::kLongest), members);
    return own.list.read(ids, is_valid);
}

}  // namespace vidmm::core
