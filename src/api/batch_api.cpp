// Entry points for batches and tickets. Uses and discards first try to do without the lock.
#include <tuple>

#include "api/batch_handle.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

using core::Batch;

// Null unless the batch is open, and the call can do without the lock.
Batch* usable(vidmm_batch handle, bool to_discard = false) {
    Batch* batch = state_of(handle);
    const bool is_usable = batch != nullptr && handle.serial != 0 &&
                           batch->serial.load(std::memory_order_relaxed) == handle.serial &&
                           !(to_discard ? batch->discard_needs_lock : batch->use_needs_lock)
                                ->load(std::memory_order_relaxed);
    return is_usable ? batch : nullptr;
}

// For `first`, the number of references that a batch had before a try without the lock.
constexpr size_t kNoTry = SIZE_MAX;

bool is_access(uint32_t access) {
    return access - 1 < (VIDMM_READ | VIDMM_WRITE);
}

uint8_t flags_for(uint32_t access) {
    return static_cast<uint8_t>(access | VIDMM_READ);
}

void check_access(std::span<const vidmm_use_item> items) {
    for (const vidmm_use_item& item : items) {
        if (!is_access(item.access)) {
            fail(VIDMM_ERROR_BAD_FLAGS,
                 "the access to resource %#llx is %#x, and must be read, write or both",
                 core::ull(item.resource), item.access);
        }
    }
}

[[gnu::noinline]] VIDMM_FLATTEN vidmm_result use_locked(vidmm_batch handle, size_t first,
                                                        uint32_t count, const vidmm_use_item* items,
                                                        uint64_t kind, vidmm_binding* bindings) {
    return with_batch(handle, [&](vidmm_manager& mm, Batch& batch) {
        if (first < batch.referenced.size()) mm.core.take_back(batch, first);
        const auto all = array_of(items, count, "items");
        check_access(all);
        return mm.core.use(batch, all, kind, bindings);
    });
}

// The calls that take one resource differ in what they give: a buffer's range or an image's
// handles.
template <class Out>
constexpr uint64_t kKindOf =
    std::is_same_v<Out, vidmm_buffer_range> ? core::state::kBuffer : core::state::kImage;

template <class Out>
[[gnu::noinline]] vidmm_result use_one_locked(vidmm_batch handle, vidmm_resource resource,
                                              uint32_t access, Out* out, size_t first) {
    if (out == nullptr)
        return with_batch(handle, [](vidmm_manager&, Batch&) {
            fail(VIDMM_ERROR_NULL_ARGUMENT, "the place for the handles is NULL");
        });
    const vidmm_use_item item{resource, access};
    vidmm_binding binding{};
    const vidmm_result result = use_locked(handle, first, 1, &item, kKindOf<Out>, &binding);
    if (result == VIDMM_OK) *out = std::get<Out&>(std::tie(binding.buffer, binding.image));
    return result;
}

template <class Out>
vidmm_result use_one(vidmm_batch handle, vidmm_resource resource, uint32_t access, Out* out) {
    Batch* batch = usable(handle);
    if (batch == nullptr || out == nullptr || !is_access(access))
        return use_one_locked(handle, resource, access, out, kNoTry);
    const size_t first = batch->referenced.size();
    core::Handles handles;
    if (batch->try_use(resource, kKindOf<Out>, flags_for(access), handles) == 0)
        return use_one_locked(handle, resource, access, out, first);
    if constexpr (kKindOf<Out> == core::state::kBuffer) {
        *out = handles.buffer();
    } else {
        *out = handles.image();
    }
    return VIDMM_OK;
}

[[gnu::noinline]] vidmm_result discard_locked(vidmm_batch handle, size_t first,
                                              vidmm_resource buffer, vidmm_buffer_range* range) {
    return with_batch(handle, [&](vidmm_manager& mm, Batch& batch) {
        if (first < batch.referenced.size()) mm.core.take_back(batch, first);
        return mm.core.discard(batch, buffer, range);
    });
}

bool try_use_all(Batch& batch, std::span<const vidmm_use_item> items, vidmm_binding* bindings) {
    for (const vidmm_use_item& item : items) {
        // If a later item failed, there would be no taking back a write that is added to a read.
        if ((item.access & VIDMM_WRITE) != 0 && &item != &items.back() &&
            (batch.access_to(core::index_of(item.resource)) & (VIDMM_READ | VIDMM_WRITE)) ==
                VIDMM_READ)
            return false;
        core::Handles handles;
        const uint64_t bits = is_access(item.access)
                                  ? batch.try_use(item.resource, 0, flags_for(item.access), handles)
                                  : 0;
        if (bits == 0) return false;
        if (bindings == nullptr) continue;
        vidmm_binding& binding = *bindings++ = {};
        if ((bits & core::state::kBuffer) != 0) binding.buffer = handles.buffer();
        if ((bits & core::state::kImage) != 0) binding.image = handles.image();
    }
    return true;
}

// The caller's batches for one ticket, checked.
class TicketBatches {
public:
    TicketBatches(const vidmm_manager& mm, uint32_t queue, uint32_t count,
                  const vidmm_batch* batches) {
        for (const vidmm_batch handle : array_of(batches, count, "batches")) {
            Batch& batch = open_batch(handle);
            if (batch.owner != &mm)
                fail(VIDMM_ERROR_FOREIGN_HANDLE, "batch %zu belongs to another manager", count_);
            if (batch.queue != queue)
                fail(VIDMM_ERROR_BAD_QUEUE, "batch %zu is for queue %u, not %u", count_,
                     batch.queue, queue);
            if (std::ranges::find(open_, &batch) != open_.end())
                fail(VIDMM_ERROR_STALE_HANDLE, "batch %zu is listed twice", count_);
            open_[count_++] = &batch;
        }
    }
    [[nodiscard]] std::span<Batch* const> all() const { return {open_.data(), count_}; }

private:
    std::array<Batch*, VIDMM_MAX_OPEN_BATCHES> open_{};
    size_t count_ = 0;
};

}  // namespace

vidmm_result vidmm_begin(vidmm_manager* mm, uint32_t queue, vidmm_batch* batch) {
    return guarded(mm, [&] {
        required(batch, "batch") = {};
        Batch& opened = mm->core.begin(checked_queue(*mm, queue), mm);
        *batch = {reinterpret_cast<vidmm_batch_state*>(&opened), opened.last_serial};
    });
}

VIDMM_FLATTEN vidmm_result vidmm_use(vidmm_batch batch, uint32_t count, const vidmm_use_item* items,
                                     vidmm_binding* bindings) {
    size_t first = kNoTry;
    if (Batch* open = usable(batch); open != nullptr && items != nullptr) {
        first = open->referenced.size();
        if (try_use_all(*open, {items, count}, bindings)) return VIDMM_OK;
    }
    return use_locked(batch, first, count, items, 0, bindings);
}

VIDMM_FLATTEN vidmm_result vidmm_use_buffer(vidmm_batch batch, vidmm_resource buffer,
                                            uint32_t access, vidmm_buffer_range* range) {
    return use_one(batch, buffer, access, range);
}

VIDMM_FLATTEN vidmm_result vidmm_use_image(vidmm_batch batch, vidmm_resource image, uint32_t access,
                                           vidmm_image_handles* handles) {
    return use_one(batch, image, access, handles);
}

vidmm_result vidmm_use_range(vidmm_batch batch, vidmm_resource buffer, uint32_t access,
                             uint64_t offset, uint64_t size, vidmm_buffer_range* range) {
    return with_batch(batch, [&](vidmm_manager& mm, Batch& open) {
        required(range, "range");
        const vidmm_use_item item{buffer, access};
        check_access({&item, 1});
        return mm.core.use_range(open, item, {.offset = offset, .size = size}, *range);
    });
}

vidmm_result vidmm_use_view(vidmm_batch batch, vidmm_resource image, uint32_t access,
                            const VkImageViewCreateInfo* info, VkImageView* view) {
    return with_batch(batch, [&](vidmm_manager& mm, Batch& open) {
        required(view, "view");
        const vidmm_use_item item{image, access};
        check_access({&item, 1});
        return mm.core.use_view(open, item, info, *view);
    });
}

VIDMM_FLATTEN vidmm_result vidmm_discard(vidmm_batch batch, vidmm_resource buffer,
                                         vidmm_buffer_range* range) {
    size_t first = kNoTry;
    if (Batch* open = usable(batch, true); open != nullptr && range != nullptr) {
        first = open->referenced.size();
        if (open->try_discard(buffer, *range)) return VIDMM_OK;
    }
    return discard_locked(batch, first, buffer, range);
}

vidmm_result vidmm_abandon(vidmm_batch batch) {
    return with_batch(batch, [](vidmm_manager& mm, Batch& open) { mm.core.abandon(open); });
}

vidmm_result vidmm_close(vidmm_manager* mm, uint32_t queue, uint32_t count,
                         const vidmm_batch* batches, vidmm_ticket* ticket) {
    return guarded(mm, [&] {
        checked_queue(*mm, queue);
        required(ticket, "ticket");
        return mm->core.close(queue, TicketBatches(*mm, queue, count, batches).all(), *ticket);
    });
}

vidmm_result vidmm_submitted(vidmm_manager* mm, const vidmm_ticket* ticket, VkResult result) {
    return guarded(mm, [&] {
        if (required(ticket, "ticket").signal_semaphore !=
            mm->device.semaphore(checked_queue(*mm, ticket->queue))) {
            fail(VIDMM_ERROR_FOREIGN_HANDLE, "the ticket is not one of this manager's");
        }
        mm->core.report(ticket->queue, ticket->signal_value, result == VK_SUCCESS);
        if (result == VK_ERROR_DEVICE_LOST) vulkan::fail_call(result, "the submission");
        mm->announce_loss();
    });
}

vidmm_result vidmm_submit(vidmm_batch batch, VkCommandBuffer commands, uint64_t* value) {
    return with_batch(batch, [&](vidmm_manager& mm, Batch& open) {
        const vidmm_result result =
            mm.core.submit(open.queue, std::array{&open}, {.commands = commands}, value);
        mm.announce_loss();
        return result;
    });
}

vidmm_result vidmm_queue_submit(vidmm_manager* mm, uint32_t queue, uint32_t batch_count,
                                const vidmm_batch* batches, uint32_t submit_count,
                                const VkSubmitInfo* submits, VkFence fence, uint64_t* value) {
    return guarded(mm, [&] {
        const TicketBatches open(*mm, checked_queue(*mm, queue), batch_count, batches);
        const vidmm_result result = mm->core.submit(
            queue, open.all(),
            {.submits = array_of(submits, submit_count, "submits"), .fence = fence}, value);
        mm->announce_loss();
        return result;
    });
}

vidmm_result vidmm_flush(vidmm_manager* mm, uint32_t queue) {
    return guarded(mm, [&] {
        const vidmm_result result =
            mm->core.flush(queue == VIDMM_ALL_QUEUES ? queue : checked_queue(*mm, queue));
        mm->announce_loss();
        return result;
    });
}

uint32_t vidmm_pending_queues(vidmm_manager* mm) {
    return mm != nullptr ? mm->core.pending_queues() : 0;
}

vidmm_result vidmm_wait(vidmm_manager* mm, uint32_t queue, uint64_t value, uint64_t timeout_ns) {
    return guarded(mm, [&] { return mm->core.wait(checked_queue(*mm, queue), value, timeout_ns); });
}
