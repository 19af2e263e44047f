#include "ideal.hpp"

#include <optional>
#include <set>
#include <utility>

namespace vidmm::bench {
namespace {

enum class Rule {
    pages_in,
    // What a submission has referenced stays until it ends, or until it alone fills the budget.
    keeps_submissions_whole,
    may_bypass,  // The resource that is used can be its own victim.
};

// After use number i the resource has ranks[i], and the lowest rank is evicted.
uint64_t ideal_misses(const Workload& work, const std::vector<int64_t>& ranks, Rule rule) {
    std::set<std::pair<int64_t, uint32_t>> evictable;
    std::set<std::pair<int64_t, uint32_t>> referenced;
    std::vector<std::optional<int64_t>> rank_of(work.sizes.size());
    uint64_t held = 0;
    uint64_t missed = 0;
    auto rank = ranks.begin();
    for (const auto& submission : work.submissions) {
        for (const uint32_t resource : submission.referenced) {
            if (evictable.erase({rank_of[resource].value_or(0), resource}) == 0) {
                if (rank_of[resource]) missed += work.sizes[resource];
                held += work.sizes[resource];
            }
            rank_of[resource] = *rank;
            if (rule == Rule::may_bypass) evictable.emplace(*rank, resource);
            while (held > work.budget && !(evictable.empty() && referenced.empty())) {
                if (evictable.empty()) evictable.merge(referenced);
                held -= work.sizes[evictable.extract(evictable.begin()).value().second];
            }
            if (rule == Rule::pages_in) evictable.emplace(*rank, resource);
            if (rule == Rule::keeps_submissions_whole) referenced.emplace(*rank, resource);
            ++rank;
        }
        evictable.merge(referenced);
        for (const uint32_t resource : submission.destroyed) {
            held -=
                evictable.erase({rank_of[resource].value_or(0), resource}) * work.sizes[resource];
        }
    }
    return missed;
}

std::vector<uint32_t> all_uses(const Workload& work) {
    std::vector<uint32_t> uses;
    for (const Submission& each : work.submissions)
        uses.insert(uses.end(), each.referenced.begin(), each.referenced.end());
    return uses;
}

// What is needed furthest in the future is lowest.
std::vector<int64_t> next_use_ranks(const Workload& work) {
    const std::vector<uint32_t> uses = all_uses(work);
    std::vector<int64_t> ranks(uses.size());
    std::vector<int64_t> next_use(work.sizes.size(), INT64_MAX);
    for (size_t i = uses.size(); i-- > 0;)
        ranks[i] = -std::exchange(next_use[uses[i]], static_cast<int64_t>(i));
    return ranks;
}

}  // namespace

uint64_t ideal_lru_misses(const Workload& work) {
    const std::vector<uint32_t> uses = all_uses(work);
    std::vector<int64_t> ranks(uses.size());
    for (size_t i = 0; i < uses.size(); ++i) ranks[i] = static_cast<int64_t>(i);
    return ideal_misses(work, ranks, Rule::pages_in);
}

uint64_t belady_misses(const Workload& work) {
    return ideal_misses(work, next_use_ranks(work), Rule::pages_in);
}

uint64_t batch_belady_misses(const Workload& work) {
    return ideal_misses(work, next_use_ranks(work), Rule::keeps_submissions_whole);
}

uint64_t oracle_bytes(const Workload& work) {
    return ideal_misses(work, next_use_ranks(work), Rule::may_bypass);
}

}  // namespace vidmm::bench
