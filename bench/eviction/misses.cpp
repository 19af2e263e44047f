#include "misses.hpp"

#include <set>
#include <stdexcept>
#include <utility>

#include "devices/gpu.hpp"

namespace vidmm::bench {
namespace {

// After use number i the resource has ranks[i], and the lowest rank is evicted. With `whole`,
// what a submission has referenced stays until it ends, or until it alone fills the budget.
uint64_t ideal_misses(const Workload& work, const std::vector<int64_t>& ranks, bool whole) {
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
            while (held > work.budget && !(evictable.empty() && referenced.empty())) {
                if (evictable.empty()) evictable.merge(referenced);
                held -= work.sizes[evictable.extract(evictable.begin()).value().second];
            }
            rank_of[resource] = *rank;
            (whole ? referenced : evictable).emplace(*rank++, resource);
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

void require_ok(vidmm_manager* mm, vidmm_result result) {
    if (result == VIDMM_OK) return;
    std::array<char, 400> message{};
    vidmm_last_error(mm, message.data(), message.size());
    throw std::runtime_error(std::string(vidmm_result_name(result)) + ": " + message.data());
}

}  // namespace

uint64_t ideal_lru_misses(const Workload& work) {
    const std::vector<uint32_t> uses = all_uses(work);
    std::vector<int64_t> ranks(uses.size());
    for (size_t i = 0; i < uses.size(); ++i) ranks[i] = static_cast<int64_t>(i);
    return ideal_misses(work, ranks, false);
}

uint64_t belady_misses(const Workload& work, bool keeps_submissions_whole) {
    const std::vector<uint32_t> uses = all_uses(work);
    std::vector<int64_t> ranks(uses.size());
    std::vector<int64_t> next_use(work.sizes.size(), INT64_MAX);
    for (size_t i = uses.size(); i-- > 0;)
        ranks[i] = -std::exchange(next_use[uses[i]], static_cast<int64_t>(i));
    return ideal_misses(work, ranks, keeps_submissions_whole);
}

Traffic vidmm_traffic(const Workload& work, vidmm_policy policy) {
    devices::Gpu gpu({.driver = devices::Driver::host,
                      .emulate = devices::EmulationOptions{},
                      .host = {.backs_memory = false}});
    vidmm_manager_desc desc = gpu.manager_desc();
    desc.queue_count = 1;
    desc.budget = work.budget;
    desc.policy = policy;
    vidmm_manager* mm = nullptr;
    require_ok(mm, vidmm_create_manager(&desc, &mm));
    vidmm_resource all = 0;
    const vidmm_group_desc group{};
    require_ok(mm, vidmm_create_group(mm, &group, &all));

    uint64_t missed = 0;
    std::vector<vidmm_resource> handles(work.sizes.size());
    for (const Submission& submission : work.submissions) {
        vidmm_batch batch{};
        require_ok(mm, vidmm_begin(mm, 0, &batch));
        for (const uint32_t resource : submission.referenced) {
            vidmm_resource& handle = handles[resource];
            if (handle == 0) {
                const VkBufferCreateInfo info{.size = work.sizes[resource],
                                              .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
                const vidmm_buffer_desc buffer{.flags = VIDMM_CREATE_SLICE,
                                               .info = &info,
                                               .residence = VIDMM_REQUIRED,
                                               .parent = all};
                require_ok(mm, vidmm_create_buffer(mm, &buffer, &handle));
            } else {
                vidmm_resource_info info{};
                require_ok(mm, vidmm_query(mm, handle, &info));
                if (info.residency != VIDMM_IN_VIDEO_MEMORY) missed += info.size;
            }
            vidmm_buffer_range range{};
            vidmm_result result = VIDMM_OK;
            while ((result = vidmm_use_buffer(batch, handle, VIDMM_READ, &range)) ==
                   VIDMM_SUBMIT_FIRST) {
                require_ok(mm, vidmm_submit(batch, nullptr, nullptr));
                require_ok(mm, vidmm_begin(mm, 0, &batch));
            }
            require_ok(mm, result);
        }
        require_ok(mm, vidmm_submit(batch, nullptr, nullptr));
        for (const uint32_t resource : submission.destroyed)
            require_ok(mm, vidmm_destroy(mm, handles[resource]));
        if (submission.ends_frame) require_ok(mm, vidmm_maintain(mm, 0, nullptr, nullptr));
    }
    vidmm_stats stats{};
    require_ok(mm, vidmm_get_stats(mm, &stats));
    require_ok(mm, vidmm_destroy(mm, all));
    require_ok(nullptr, vidmm_destroy_manager(mm));
    return {missed, stats.compacted_bytes};
}

}  // namespace vidmm::bench
