#include "traffic.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <random>
#include <stdexcept>

#include "devices/gpu.hpp"
#include "trace/replay/replay.hpp"
#include "trace/writer.hpp"

namespace vidmm::bench {
namespace {

void require_ok(vidmm_manager* mm, vidmm_result result) {
    if (result == VIDMM_OK) return;
    std::array<char, 400> message{};
    vidmm_last_error(mm, message.data(), message.size());
    throw std::runtime_error(std::string(vidmm_result_name(result)) + ": " + message.data());
}

// A synthetic workload as a trace, in which each buffer is made and filled before its first use.
class TemporaryTrace {
public:
    explicit TemporaryTrace(const Workload& work) {
        trace::Writer writer(path.string());
        std::vector<bool> is_made(work.sizes.size());
        for (const Submission& submission : work.submissions) {
            for (const uint32_t resource : submission.referenced) {
                const trace::Id id = resource + 1;
                if (!is_made[resource]) writer.write(trace::CreateBuffer{id, work.sizes[resource]});
                is_made[resource] = true;
                writer.write(trace::Use{.read = {&id, 1}});
            }
            writer.write(submission.ends_frame ? trace::Event(trace::Frame{}) : trace::Submit{});
        }
        writer.commit();
    }
    ~TemporaryTrace() {
        std::error_code ignored;
        std::filesystem::remove(path, ignored);
    }
    TemporaryTrace(const TemporaryTrace&) = delete;
    TemporaryTrace& operator=(const TemporaryTrace&) = delete;

    const std::filesystem::path path =
        std::filesystem::temp_directory_path() /
        fmt::format("vidmm-eviction-{:x}.jsonl", std::random_device()());
};

}  // namespace

Traffic bus_traffic(const Workload& work, vidmm_policy policy) {
    std::optional<TemporaryTrace> written;
    const trace::replay::Outcome outcome = trace::replay::run(
        {.path = work.trace.empty() ? written.emplace(work).path.string() : work.trace,
         .budget = trace::replay::BudgetChoice{static_cast<double>(work.budget)},
         .gpu = {.driver = devices::Driver::host, .host = {.backs_memory = false}},
         .policy = policy});
    return {outcome.bus_bytes(), outcome.manager.compacted_bytes};
}

Traffic required_traffic(const Workload& work, vidmm_policy policy) {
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
