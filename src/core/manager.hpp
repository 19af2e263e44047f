// The core as a front end sees it: one method for each call. Any thread may call any of them.
//
// Each takes the manager's lock, which is never held during a wait for the GPU, a submission, or a
// callback that may call back in. Misuse and failures are thrown as Error; a result that is
// returned is VIDMM_OK or positive. Arguments that mean nothing without a resource have been
// checked.
#pragma once

#include <chrono>

#include "core/parts.hpp"

namespace vidmm::core {

// How long a call may block on the GPU.
struct WaitOptions {
    uint64_t timeout_ns = VIDMM_NO_LIMIT;
    bool may_wait = true;
    bool is_stall = true;  // Being held up is not what the caller asked for, and is counted.
};

class Manager {
public:
    // `desc` has its defaults filled in.
    Manager(HostMemory* memory, Device& device, const vidmm_manager_desc& desc)
        : parts_(memory, device, desc) {}

    [[nodiscard]] const vidmm_manager_desc& config() const { return parts_.config; }
    [[nodiscard]] DeviceStatus& status() { return parts_.status; }
    void check_device();
    // Waits for all submitted work, as far as a lost device lets it. It then shows each resource
    // that is still alive. No other call may follow.
    void shut_down(const std::function<void(const Resource&)>& on_leak) noexcept;
    void validate();

    vidmm_result create(const Spec& spec, vidmm_resource& handle);
    void destroy(vidmm_resource handle);
    // Returns their number. With parent 0, they are the resources that have none.
    uint32_t get_children(vidmm_resource parent, std::span<vidmm_resource> children);
    vidmm_result get_buffer(vidmm_resource handle, vidmm_buffer_range& range);
    vidmm_result get_image(vidmm_resource handle, VkImage& image);
    vidmm_result get_memory(vidmm_resource handle, vidmm_memory_range& range);
    vidmm_result get_view(vidmm_resource handle, const VkImageViewCreateInfo* info,
                          VkImageView& view);
    void query(vidmm_resource handle, vidmm_resource_info& info);
    void set_priority(vidmm_resource handle, vidmm_priority priority);
    void touch(std::span<const vidmm_resource> handles);
    vidmm_result hand_over(vidmm_resource handle, uint32_t queue);

    // `owner` is kept in the batch.
    Batch& begin(uint32_t queue, void* owner);
    vidmm_result use(Batch& batch, std::span<const vidmm_use_item> items, uint64_t kind,
                     vidmm_binding* bindings);
    vidmm_result use_range(Batch& batch, vidmm_use_item item, const vidmm_region& region,
                           vidmm_buffer_range& range);
    vidmm_result use_view(Batch& batch, vidmm_use_item item, const VkImageViewCreateInfo* info,
                          VkImageView& view);
    vidmm_result discard(Batch& batch, vidmm_resource handle, vidmm_buffer_range* range);
    // Batch has forms of `use` and `discard` that need no lock. After one of them has failed, this
    // takes back the references that it added from position `first` on.
    [[gnu::noinline]] void take_back(Batch& batch, size_t first);
    void abandon(Batch& batch);
    vidmm_result close(uint32_t queue, std::span<Batch* const> batches, vidmm_ticket& ticket);
    void report(uint32_t queue, uint64_t value, bool is_submitted);
    vidmm_result submit(uint32_t queue, std::span<Batch* const> batches, const CallersWork& work,
                        uint64_t* value);
    // `queue` may be VIDMM_ALL_QUEUES.
    vidmm_result flush(uint32_t queue);
    uint32_t pending_queues();
    vidmm_result wait(uint32_t queue, uint64_t value, uint64_t timeout_ns);

    vidmm_result lock(vidmm_resource handle, const vidmm_lock_desc& desc, vidmm_mapping& mapping);
    void unlock(vidmm_resource handle, uint64_t cookie);
    void end_rename(vidmm_resource handle, uint64_t cookie, bool takes_effect);
    void sync_mapped(vidmm_resource handle, uint64_t offset, uint64_t size, bool is_flush);
    vidmm_result upload(vidmm_resource handle, const vidmm_region& region, const void* data,
                        uint64_t size);
    vidmm_result download(vidmm_resource handle, const vidmm_region& region, void* data,
                          uint64_t size);
    vidmm_result read_back(vidmm_resource source, const vidmm_region& region, vidmm_resource buffer,
                           uint64_t offset);

    void offer(std::span<const vidmm_resource> handles, vidmm_offer_priority priority);
    void reclaim(std::span<const vidmm_resource> handles, vidmm_contents* contents);
    void enter_background();
    Vector<Offers::Verdict> leave_background();
    vidmm_result set_add(vidmm_resource set, vidmm_resource member, vidmm_binding* binding);
    void set_remove(vidmm_resource set, vidmm_resource member);

    vidmm_result create_shared(std::span<const Spec> specs, const MakeShare& make_share,
                               vidmm_resource& handle);
    // Shows the resource under the lock.
    void inspect(vidmm_resource handle, const std::function<void(const Resource&)>& visit);
    vidmm_result acquire_shared(vidmm_resource handle, uint64_t key, uint64_t timeout_ns);
    vidmm_result release_shared(vidmm_resource handle, uint64_t key, uint64_t timeout_ns);

    // `changes` is set also if it throws.
    void maintain(uint32_t queue, std::span<const vidmm_change>& changes);
    vidmm_result trim(uint32_t queue, bool may_wait);
    void set_budget(uint64_t bytes);
    void get_stats(vidmm_stats& stats);
    void get_frame_stats(vidmm_frame_stats& stats);

    void get_notices(vidmm_notices& notices);
    void accept(Batch& batch, vidmm_resource memory, const Relocations::Prepare& prepare);
    void decline(vidmm_resource memory);
    uint64_t key_of(vidmm_resource handle);
    vidmm_result get_buffer_view(vidmm_resource handle, const VkBufferViewCreateInfo& info,
                                 VkBufferView& view);
    void declare_layout(Batch& batch, vidmm_resource image, Declaration declaration);
    void prefetch(std::span<const vidmm_resource> handles);
    vidmm_result pin(vidmm_resource handle);
    void unpin(vidmm_resource handle);
    vidmm_result stream(uint32_t queue, vidmm_resource handle, const vidmm_region& region,
                        const void* data, uint64_t size);

    // For the layer. See StableMemory. None waits: the answer is then VIDMM_STILL_DRAWING.
    struct TouchedRange {
        vidmm_resource resource;
        ByteRange bytes;
    };
    vidmm_result try_create(const Spec& spec, vidmm_resource& handle);
    vidmm_result bind_to_pages(vidmm_resource memory, const SparseObject& object,
                               Restraint restraint);
    void unbind_from_pages(vidmm_resource memory, uint64_t object);
    void bind_once(const SparseObject& object, uint64_t device_memory);
    void drain_pages(vidmm_resource memory, vidmm_resource pinned, uint64_t offset);
    void touch_pages(std::span<const TouchedRange> ranges);
    void hold_pages(bool is_held);
    void shuffle_pages();
    uint64_t live_system_bytes();

private:
    using Instant = std::chrono::steady_clock::time_point;

    // Frees what a call has let go of.
    static void free_released(Parts& parts) noexcept {
        parts.offers.purge_if_testing();
        parts.allocations.free_retired();
    }

    // The lock, for one call.
    class Call {
    public:
        explicit Call(Parts& parts) : parts_(parts) { parts_.mutex.lock(); }
        ~Call() {
            free_released(parts_);
            parts_.mutex.unlock();
        }
        Call(const Call&) = delete;
        Call& operator=(const Call&) = delete;

        // For work that may throw.
        template <class Work>
        void unlocked(Work work) const {
            free_released(parts_);
            parts_.mutex.unlock();
            const std::unique_ptr<Mutex, decltype([](Mutex* mutex) { mutex->lock(); })> relock(
                &parts_.mutex);
            work();
        }

    private:
        Parts& parts_;
    };

    // What a call has been through in its earlier steps.
    struct Progress {
        CallContext context;
        bool has_asked_program = false;
        std::optional<Instant> first_wait;
    };

    // Takes the lock and repeats `step` until it needs nothing more from the GPU, or until memory
    // has run out and no remedy is left. No step holds state across a wait.
    template <class Step>
    vidmm_result run(Step step, const WaitOptions& options = {}, const Batch* batch = nullptr);
    // The same for a step that takes a resource, which any stall is put down to.
    template <class Step>
    vidmm_result run_on(vidmm_resource handle, Step step, const WaitOptions& options = {});
    // True if the step is worth repeating. These may release the lock meanwhile.
    [[gnu::cold, gnu::noinline]] bool remedy(const Call& call, const Error& error,
                                             Progress& progress);
    // Success means that the step is to be repeated.
    [[gnu::cold, gnu::noinline]] vidmm_result follow_up(const Call& call, Outcome outcome,
                                                        const WaitOptions& options,
                                                        Progress& progress);
    vidmm_result block(const Call& call, Fence fence, uint64_t timeout_ns, Instant start);
    void note_stall(vidmm_event_kind kind, Reason reason, uint64_t nanoseconds = 0) noexcept;
    // Asks the GPU how far it is, unless it is lost.
    [[gnu::noinline]] void try_collect() noexcept;
    // Submits the background moves that the call has queued, without the lock.
    void submit_paging(const Call& call);
    // As a mask.
    uint32_t queues_with_transfers();
    // It releases the lock between slices of the work.
    void work_off_excess();
    [[gnu::noinline]] void prepare_shared_destroy(Resource& root);
    void check_view(const Resource& image, const VkImageViewCreateInfo* info) const;

    static uint64_t nanoseconds_since(Instant start) {
        return static_cast<uint64_t>(
            std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count());
    }
    // A wait looks up this often to see whether another thread has found the device lost.
    static constexpr uint64_t kWaitSliceNs = 20'000'000;

    Parts parts_;
    MoveBudget no_moves_;
    std::array<std::mutex, kMaxQueues> submit_mutexes_;  // Taken before the manager's lock.
};

template <class Step>
vidmm_result Manager::run(Step step, const WaitOptions& options, const Batch* batch) {
    const Call call(parts_);
    // With a move limit, only vidmm_maintain makes the moves that a call could do without.
    Progress progress{{.move_budget = parts_.config.move_limit != 0 ? &no_moves_ : nullptr,
                       .batch = batch != nullptr ? batch->number : kNone}};
    for (;;) {
        parts_.status.require_usable();
        Outcome outcome;
        try {
            outcome = step(progress.context);
        } catch (const Error& error) {
            if (remedy(call, error, progress)) continue;
            throw;
        }
        if (outcome.ok()) [[likely]]
            return VIDMM_OK;
        if (const vidmm_result result = follow_up(call, outcome, options, progress);
            result != VIDMM_OK)
            return result;
    }
}

template <class Step>
vidmm_result Manager::run_on(vidmm_resource handle, Step step, const WaitOptions& options) {
    const auto on_resource = [&](const CallContext& context) {
        return step(parts_.resources.resolve(handle), context)
            .with_reason(VIDMM_REASON_BUSY, handle);
    };
    return run(on_resource, options);
}

}  // namespace vidmm::core
