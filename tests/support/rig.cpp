#include "support/rig.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <exception>
#include <utility>

#include "support/work.hpp"

namespace vidmm::test {
namespace {

// No call has a reason to ask more often; one that does would ask for ever.
constexpr int kMostSubmitRequests = 64;

// What is in the way may be the ticket of a thread that has lost its core.
void let_other_threads_finish(int round) {
    constexpr int kEagerRounds = 8;
    if (round > kEagerRounds) std::this_thread::sleep_for(std::chrono::milliseconds(2 * round));
}

devices::GpuOptions gpu_options(const RigOptions& options) {
    devices::EmulationOptions emulate{.profile = options.profile,
                                      .video_heap_size = options.video_heap,
                                      .system_heap_size = options.system_heap,
                                      .granularity = options.granularity};
    if (options.emulate != nullptr) options.emulate(emulate);
    return {.driver = options.driver,
            .emulate = emulate,
            .validate = true,
            .host = {.execution = Execution::immediate,
                     .second_graphics_queue = options.second_graphics_queue,
                     .backs_memory = options.backs_memory}};
}

std::string last_error(vidmm_manager* mm) {
    std::array<char, 1024> text{};
    vidmm_last_error(mm, text.data(), text.size());
    return text.data();
}

}  // namespace

Rig::Rig(const RigOptions& options)
    : options(options),
      gpu(gpu_options(options)),
      test_commands(std::make_unique<TestCommands>(gpu)) {
    Rig& rig = *this;
    create_manager();
    // An empty ticket is how a caller learns a queue's semaphore.
    for (uint32_t queue = 0; queue < gpu.queues().size() - (has_paging_queue() ? 1 : 0); ++queue) {
        vidmm_ticket ticket{};
        OK(vidmm_close(mm, queue, 0, nullptr, &ticket));
        const VkResult result = run_ticket(ticket);
        OK(vidmm_submitted(mm, &ticket, result));
        timelines.push_back(ticket.signal_semaphore);
    }
    if (gpu.host() != nullptr) host().set_execution(options.execution);
}

bool Rig::has_paging_queue() const {
    constexpr VkQueueFlags kCopies =
        VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
    const auto last = static_cast<uint32_t>(gpu.queues().size() - 1);
    return options.paging_queue && last != 0 && (family_of(last).queueFlags & kCopies) != 0;
}

void Rig::create_manager() {
    vidmm_manager_desc desc = gpu.manager_desc();
    desc.flags = options.flags;
    if (has_paging_queue()) desc.flags |= VIDMM_MANAGER_PAGING_QUEUE;
    desc.policy = options.policy;
    desc.allocator = options.allocator != nullptr ? options.allocator : allocator.callbacks();
    desc.budget = options.budget;
    desc.staging_limit = options.staging_limit;
    desc.rename_limit = options.rename_limit;
    desc.move_limit = options.move_limit;
    desc.hang_timeout_ns = options.hang_timeout_ns;
    desc.user = this;
    desc.on_message = [](void* user, vidmm_result result, const char* text) {
        Rig& rig = *static_cast<Rig*>(user);
        const std::scoped_lock lock(rig.mutex_);
        rig.messages_.push_back({std::this_thread::get_id(), result, text});
    };
    desc.on_pressure = [](void* user, uint64_t bytes) {
        Rig& rig = *static_cast<Rig*>(user);
        if (rig.on_pressure) rig.on_pressure(bytes);
    };
    desc.events = options.events;
    desc.on_event = [](void* user, const vidmm_event* event) {
        Rig& rig = *static_cast<Rig*>(user);
        if (rig.on_event) rig.on_event(*event);
        const std::scoped_lock lock(rig.mutex_);
        rig.events_.push_back(*event);
    };
    desc.on_device_lost = [](void* user) { ++static_cast<Rig*>(user)->losses; };
    if (options.adjust != nullptr) options.adjust(desc);
    REQUIRE(vidmm_create_manager(&desc, &mm) == VIDMM_OK);
}

Rig::~Rig() {
    try {
        finish();
    } catch (const std::exception& error) {
        ADD_FAILURE() << "while ending the test: " << error.what();
    }
    vidmm_destroy_manager(mm);
    test_commands.reset();
    gpu.close();
    if (allocator.live() != 0) ADD_FAILURE() << allocator.live() << " host allocations leaked";
    for (const Message& message : messages_) ADD_FAILURE() << "unexpected: " << message.text;
    std::vector<std::string> problems = take_problems();
    problems.resize(std::min<size_t>(problems.size(), 5));
    for (const std::string& problem : problems) ADD_FAILURE() << problem;
}

void Rig::finish() {
    emulation().clear_faults();
    allocator.fail_request(0);
    on_pressure = nullptr;
    if (gpu.host() != nullptr) host().set_execution(Execution::immediate);
    if (mm == nullptr) return;
    // A manager that was only told of a loss does not wait for work that is really running.
    gpu.vk().vkDeviceWaitIdle(gpu.device());
    test_commands->collect();
    validate();
    for (vidmm_resource resource : children(0)) destroy(resource);
    validate();
    for (std::string& text : destroy_manager(VIDMM_OK)) report("unexpected: " + std::move(text));
}

std::vector<std::string> Rig::destroy_manager(vidmm_result expected) {
    REQUIRE(vidmm_destroy_manager(std::exchange(mm, nullptr)) == expected);
    std::vector<std::string> texts;
    for (Message& message : std::exchange(messages_, {})) texts.push_back(std::move(message.text));
    return texts;
}

vidmm_result Rig::attempt(const Call& call) {
    for (;;) {
        const vidmm_result result = call();
        if (result >= 0) return result;
        consume_message(result, call);
        if (!options.retries_faults || !is_injected(result)) return result;
        ++faults_retried;
    }
}

void Rig::consume_message(vidmm_result result, const Call& call) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::find_if(messages_.begin(), messages_.end(), [&](const Message& one) {
        return one.thread == std::this_thread::get_id() && one.result == result;
    });
    if (found == messages_.end() || found->text.empty()) {
        throw Failure(call.describe() + " gave " + vidmm_result_name(result) + " and no message");
    }
    messages_.erase(found);
}

bool Rig::is_injected(vidmm_result result) {
    const uint64_t fired = emulation().faults_fired() + allocator.failures();
    const bool is_clean =
        result == VIDMM_ERROR_OUT_OF_HOST_MEMORY || result == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY ||
        result == VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY || result == VIDMM_ERROR_VULKAN;
    return is_clean && std::exchange(faults_seen_, fired) != fired;
}

vidmm_result Rig::serve(const Call& call) {
    for (int round = 0; round < kMostSubmitRequests; ++round) {
        const vidmm_result result = attempt(call);
        if (result != VIDMM_SUBMIT_FIRST) return result;
        let_other_threads_finish(round);
        flush();
    }
    throw Failure(call.describe() + " keeps asking to submit first");
}

void Rig::expect(vidmm_result expected, const Call& call, const char* name) {
    check(expected, attempt(call), call, name);
}

void Rig::expect_served(vidmm_result expected, const Call& call, const char* name) {
    check(expected, serve(call), call, name);
}

void Rig::check(vidmm_result expected, vidmm_result actual, const Call& call, const char* name) {
    const std::string message = actual < 0 ? last_error(mm) : "";
    if (actual != expected) {
        const std::string text = call.describe() + " gave " + vidmm_result_name(actual) + ", not " +
                                 vidmm_result_name(expected) + ". " + message;
        if (actual == VIDMM_ERROR_DEVICE_LOST && emulation().is_lost()) throw DeviceLost(text);
        throw Failure(text);
    }
    if (name != nullptr && message.find(name) == std::string::npos) {
        throw Failure(call.describe() + ": \"" + message + "\" does not name " + name);
    }
}

vidmm_resource Rig::create(const Spec& spec) {
    vidmm_resource resource = 0;
    expect_served(VIDMM_OK, CALL(create_resource(mm, spec, &resource)));
    adopt(resource, spec);
    return resource;
}

void Rig::adopt(vidmm_resource resource, const Spec& spec) {
    const std::scoped_lock lock(mutex_);
    REQUIRE(resource != 0 && specs_.emplace(resource, spec).second);
}

vidmm_resource Rig::create_filled(const Spec& spec) {
    const vidmm_resource resource = create(spec);
    fill(resource);
    return resource;
}

Resources Rig::create_filled(size_t count, const Spec& spec) {
    Resources resources(count);
    for (vidmm_resource& resource : resources) resource = create_filled(spec);
    return resources;
}

Resources Rig::create_used(size_t count, const Spec& spec) {
    Resources resources(count);
    for (vidmm_resource& resource : resources) {
        resource = create(spec);
        Work work(*this, spec.queue);
        work.use(resource, VIDMM_WRITE);
        work.submit();
    }
    drain();
    return resources;
}

vidmm_resource Rig::create_group(const char* name, vidmm_resource parent) {
    const vidmm_group_desc desc{.parent = parent, .name = name};
    vidmm_resource group = 0;
    expect(VIDMM_OK, CALL(vidmm_create_group(mm, &desc, &group)));
    return group;
}

vidmm_resource Rig::create_set(const Resources& members) {
    Rig& rig = *this;
    const vidmm_group_desc desc{.name = "table"};
    vidmm_resource set = 0;
    OK(vidmm_create_set(mm, &desc, &set));
    for (vidmm_resource member : members) SERVED(vidmm_set_add(mm, set, member, nullptr));
    return set;
}

void Rig::destroy(vidmm_resource resource) {
    expect(VIDMM_OK, CALL(vidmm_destroy(mm, resource)));
}

Resources Rig::destroy_every_second(const Resources& resources) {
    Resources rest;
    for (size_t i = 0; i < resources.size(); ++i) {
        if (i % 2 == 0) {
            rest.push_back(resources[i]);
        } else {
            destroy(resources[i]);
        }
    }
    return rest;
}

Spec Rig::spec_of(vidmm_resource resource) {
    const std::scoped_lock lock(mutex_);
    return specs_.at(resource);
}

void Rig::fill(vidmm_resource resource, uint64_t seed) {
    Rig& rig = *this;
    const Spec spec = spec_of(resource);
    for (const vidmm_region& part : parts_of(spec)) {
        const Bytes bytes = pattern(seed != 0 ? seed : resource, spec, part);
        SERVED(vidmm_upload(mm, resource, &part, bytes.data(), bytes.size()));
    }
}

Bytes Rig::download(vidmm_resource resource, const vidmm_region& region) {
    Bytes bytes(packing_of(spec_of(resource), region).size());
    expect_served(VIDMM_OK,
                  CALL(vidmm_download(mm, resource, &region, bytes.data(), bytes.size())));
    return bytes;
}

void Rig::verify(vidmm_resource resource, uint64_t seed) {
    const Spec spec = spec_of(resource);
    for (const vidmm_region& part : parts_of(spec)) {
        const std::string wrong = difference(download(resource, part).data(),
                                             pattern(seed != 0 ? seed : resource, spec, part));
        if (!wrong.empty()) throw Failure(spec.label() + ", downloaded: " + wrong);
    }
}

void Rig::verify(const Resources& resources) {
    for (vidmm_resource resource : resources) verify(resource);
}

vidmm_mapping Rig::lock(vidmm_resource resource, uint32_t flags, const vidmm_region& region) {
    const vidmm_lock_desc desc{.flags = flags, .region = region};
    vidmm_mapping mapping{};
    expect_served(VIDMM_OK, CALL(vidmm_lock(mm, resource, &desc, &mapping)));
    REQUIRE(mapping.data != nullptr && mapping.cookie != 0);
    return mapping;
}

vidmm_result Rig::try_lock(vidmm_resource resource, const vidmm_lock_desc& desc) {
    vidmm_mapping mapping{};
    const vidmm_result result = vidmm_lock(mm, resource, &desc, &mapping);
    if (result == VIDMM_OK) unlock(resource, mapping);
    return result;
}

void Rig::unlock(vidmm_resource resource, const vidmm_mapping& mapping) {
    expect(VIDMM_OK, CALL(vidmm_unlock(mm, resource, mapping.cookie)));
}

void Rig::offer(const Resources& resources, vidmm_offer_priority priority) {
    const auto count = static_cast<uint32_t>(resources.size());
    expect(VIDMM_OK, CALL(vidmm_offer(mm, count, resources.data(), priority)));
}

vidmm_contents Rig::reclaim(vidmm_resource resource) {
    vidmm_contents contents = VIDMM_CONTENTS_MAX_ENUM;
    expect(VIDMM_OK, CALL(vidmm_reclaim(mm, 1, &resource, &contents)));
    return contents;
}

vidmm_resource_info Rig::query(vidmm_resource resource) {
    vidmm_resource_info info{.struct_size = sizeof info};
    expect(VIDMM_OK, CALL(vidmm_query(mm, resource, &info)));
    return info;
}

uint64_t Rig::key(vidmm_resource resource) {
    uint64_t key = 0;
    expect(VIDMM_OK, CALL(vidmm_get_key(mm, resource, &key)));
    return key;
}

bool Rig::in_video(vidmm_resource resource) {
    const vidmm_resource_info info = query(resource);
    const auto memory = emulation().memory_info(info.memory);
    const bool is_local = memory && memory->is_local;
    REQUIRE(is_local == (info.residency == VIDMM_IN_VIDEO_MEMORY));
    return is_local;
}

size_t Rig::count_in_video(const Resources& resources) {
    size_t count = 0;
    for (vidmm_resource resource : resources) count += in_video(resource) ? 1 : 0;
    return count;
}

vidmm_stats Rig::stats() {
    vidmm_stats stats{.struct_size = sizeof stats};
    expect(VIDMM_OK, CALL(vidmm_get_stats(mm, &stats)));
    return stats;
}

uint64_t Rig::moved_bytes() {
    const vidmm_stats now = stats();
    return now.paged_in_bytes + now.paged_out_bytes + now.compacted_bytes;
}

uint64_t Rig::video_committed() {
    return emulation().local_usage().committed - test_commands->local_bytes();
}

Resources Rig::children(vidmm_resource parent) {
    Rig& rig = *this;
    uint32_t count = 0;
    OK(vidmm_get_children(mm, parent, &count, nullptr));
    Resources resources(count);
    OK(vidmm_get_children(mm, parent, &count, resources.data()));
    return resources;
}

void Rig::draw(const Resources& resources, uint32_t queue) {
    Work work(*this, queue);
    for (vidmm_resource resource : resources) work.use(resource);
    work.submit();
}

void Rig::flush() {
    // One queue's moves may have to follow another's.
    for (int round = 0; round < kMostSubmitRequests; ++round) {
        bool is_done = true;
        const uint32_t pending = vidmm_pending_queues(mm);
        for (uint32_t queue = 0; queue < queue_count(); ++queue) {
            if ((pending >> queue & 1) == 0) continue;
            const auto flush_queue = [&] { return vidmm_flush(mm, queue); };
            const Call call(flush_queue, "vidmm_flush", __FILE__, __LINE__);
            const vidmm_result result = attempt(call);
            is_done = is_done && result == VIDMM_OK;
            if (result != VIDMM_SUBMIT_FIRST) check(VIDMM_OK, result, call, nullptr);
        }
        if (is_done) return;
        let_other_threads_finish(round);
    }
    throw Failure("the queues keep waiting for each other");
}

void Rig::drain() {
    flush();
    for (uint32_t queue = 0; queue < queue_count(); ++queue) {
        expect(VIDMM_OK, CALL(vidmm_wait(mm, queue, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT)));
    }
    test_commands->collect();
}

std::vector<vidmm_change> Rig::maintain() {
    uint32_t count = 0;
    const vidmm_change* changes = nullptr;
    expect(VIDMM_OK, CALL(vidmm_maintain(mm, kGraphics, &count, &changes)));
    return {changes, changes + count};
}

Notices Rig::notices() {
    vidmm_notices given{.struct_size = sizeof given};
    expect(VIDMM_OK, CALL(vidmm_get_notices(mm, &given)));
    return {{given.relocations, given.relocations + given.relocation_count},
            {given.ended_keys, given.ended_keys + given.ended_key_count}};
}

void Rig::frames(int count) {
    for (int frame = 0; frame < count; ++frame) {
        maintain();
        drain();
    }
}

void Rig::trim() {
    expect_served(VIDMM_OK, CALL(vidmm_trim(mm, kGraphics, 0)));
}

void Rig::set_budget(uint64_t bytes) {
    expect(VIDMM_OK, CALL(vidmm_set_budget(mm, bytes)));
}

VkResult Rig::run_ticket(const vidmm_ticket& ticket, std::vector<VkCommandBuffer> commands,
                         std::vector<TimelinePoint> waits) {
    for (uint32_t i = 0; i < ticket.wait_count; ++i) {
        waits.push_back({ticket.wait_semaphores[i], ticket.wait_values[i]});
    }
    if (ticket.paging != VK_NULL_HANDLE) commands.insert(commands.begin(), ticket.paging);
    return test_commands->submit(ticket.queue, waits, commands,
                                 {ticket.signal_semaphore, ticket.signal_value});
}

void Rig::report(std::string problem) {
    const std::scoped_lock lock(mutex_);
    problems_.push_back(std::move(problem));
}

std::vector<std::string> Rig::take_problems() {
    std::vector<std::string> problems = gpu.take_messages();
    const std::scoped_lock lock(mutex_);
    problems.insert(problems.end(), problems_.begin(), problems_.end());
    problems_.clear();
    return problems;
}

std::vector<vidmm_event> Rig::take_events() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(events_, {});
}

void run_threads(const std::vector<std::function<void()>>& bodies, std::atomic<bool>& stop) {
    std::exception_ptr first;
    std::once_flag once;
    std::vector<std::thread> threads;
    threads.reserve(bodies.size());
    for (const auto& body : bodies) {
        threads.emplace_back([&] {
            try {
                body();
            } catch (...) {
                std::call_once(once, [&] { first = std::current_exception(); });
                stop = true;
            }
        });
    }
    for (std::thread& thread : threads) thread.join();
    if (first) std::rethrow_exception(first);
}

}  // namespace vidmm::test
