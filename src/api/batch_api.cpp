// Entry points for batches and tickets. Naming and discarding first try to do without the lock.
#include <tuple>

#include "api/entry.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

using core::Batch;

Batch* state_of(vidmm_batch batch) {
    return reinterpret_cast<Batch*>(batch.state);
}

// Null unless the batch is open, and the call can do without the lock.
Batch* usable(vidmm_batch handle, bool to_discard = false) {
    Batch* batch = state_of(handle);
    const bool is_usable = batch != nullptr && handle.serial != 0 &&
                           batch->serial.load(std::memory_order_relaxed) == handle.serial &&
                           !(to_discard ? batch->discard_needs_lock : batch->use_needs_lock)
                                .load(std::memory_order_relaxed);
    return is_usable ? batch : nullptr;
}

Batch& open_batch(vidmm_batch handle) {
    Batch* batch = state_of(handle);
    if (batch == nullptr) fail(VIDMM_ERROR_NULL_HANDLE, "the batch is null");
    if (handle.serial == 0 || batch->serial.load(std::memory_order_relaxed) != handle.serial) {
        fail(VIDMM_ERROR_STALE_HANDLE, "the batch has been closed, submitted or abandoned");
    }
    return *batch;
}

template <class Body>
vidmm_result with_batch(vidmm_batch handle, Body body) {
    if (handle.state == nullptr) return VIDMM_ERROR_NULL_HANDLE;
    vidmm_manager* mm = state_of(handle)->mm.shell;
    return guarded(mm, [&] { return body(*mm, open_batch(handle)); });
}

// Runs `step` under the lock, having taken back what a failed try without it named. `first` is
// how many names the batch had before that try.
template <class Step>
vidmm_result run_naming(vidmm_manager& mm, Batch& batch, size_t first, Step step) {
    if (first < batch.named.size()) {
        const std::lock_guard lock(mm.core.mutex);
        mm.core.batches.unname(batch, first);
    }
    first = batch.named.size();
    return mm.core.run([&] { return mm.core.batches.all_or_none(batch, first, step); });
}

constexpr size_t kNoTry = SIZE_MAX;

bool is_access(uint32_t access) {
    return access - 1 < (VIDMM_READ | VIDMM_WRITE);
}

uint8_t mark_for(uint32_t access) {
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

[[gnu::noinline]] vidmm_result use_locked(vidmm_batch handle, size_t first, uint32_t count,
                                          const vidmm_use_item* items, uint64_t kind,
                                          vidmm_binding* bindings) {
    return with_batch(handle, [&](vidmm_manager& mm, Batch& batch) {
        return run_naming(mm, batch, first, [&] {
            const auto all = array_of(items, count, "items");
            check_access(all);
            return mm.core.batches.use(batch, all, kind, bindings);
        });
    });
}

// The calls that take one resource differ in what they give: a buffer's range or an image's
// handles.
template <class Out>
constexpr uint64_t kKindOf =
    std::is_same_v<Out, vidmm_buffer_range> ? core::state::kBuffer : core::state::kImage;

template <class Out>
Out handles_of(const Slot& storage, uint64_t skip, uint64_t size) {
    if constexpr (kKindOf<Out> == core::state::kBuffer) {
        return storage.buffer_range(skip, size);
    } else {
        return storage.image_handles();
    }
}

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

// For a dynamic resource, or the first use of a pinned one.
template <class Out>
[[gnu::noinline, gnu::flatten]] vidmm_result use_one_unready(vidmm_batch handle,
                                                             vidmm_resource resource,
                                                             uint32_t access, Out* out) {
    Batch& batch = *state_of(handle);
    const size_t first = batch.named.size();
    uint64_t skip = 0;
    uint64_t size = 0;
    const Slot* storage = batch.try_use(resource, kKindOf<Out>, mark_for(access), skip, size);
    if (storage == nullptr) return use_one_locked(handle, resource, access, out, first);
    *out = handles_of<Out>(*storage, skip, size);
    return VIDMM_OK;
}

template <class Out>
vidmm_result use_one(vidmm_batch handle, vidmm_resource resource, uint32_t access, Out* out) {
    Batch* batch = usable(handle);
    if (batch == nullptr || out == nullptr || !is_access(access))
        return use_one_locked(handle, resource, access, out, kNoTry);
    uint64_t bits = 0;
    const Slot* slot = batch->find_ready(resource, kKindOf<Out>, bits);
    if (slot == nullptr) return use_one_unready(handle, resource, access, out);
    const Batch::Naming naming = batch->name(core::index_of(resource), mark_for(access));
    if (naming == Batch::Naming::refused || slot->state.load() != bits) {
        const size_t first = naming == Batch::Naming::added ? batch->named.size() - 1 : kNoTry;
        return use_one_locked(handle, resource, access, out, first);
    }
    *out = handles_of<Out>(*slot, 0, slot->size);
    return VIDMM_OK;
}

[[gnu::noinline]] vidmm_result discard_locked(vidmm_batch handle, size_t first,
                                              vidmm_resource buffer, vidmm_buffer_range* range) {
    return with_batch(handle, [&](vidmm_manager& mm, Batch& batch) {
        return run_naming(mm, batch, first, [&] {
            return mm.core.renaming.discard(batch, mm.core.slots.resolve(buffer),
                                            required(range, "range"));
        });
    });
}

[[gnu::noinline, gnu::flatten]] vidmm_result discard_first(vidmm_batch batch, vidmm_resource buffer,
                                                           vidmm_buffer_range* range) {
    size_t first = kNoTry;
    if (Batch* open = usable(batch, true); open != nullptr && range != nullptr) {
        first = open->named.size();
        if (open->try_discard(buffer, *range)) return VIDMM_OK;
    }
    return discard_locked(batch, first, buffer, range);
}

bool try_use_all(Batch& batch, std::span<const vidmm_use_item> items, vidmm_binding* bindings) {
    for (const vidmm_use_item& item : items) {
        uint64_t skip = 0;
        uint64_t size = 0;
        const Slot* storage =
            is_access(item.access)
                ? batch.try_use(item.resource, 0, mark_for(item.access), skip, size)
                : nullptr;
        if (storage == nullptr) return false;
        if (bindings == nullptr) continue;
        vidmm_binding& binding = *bindings++ = {};
        if (storage->kind == VIDMM_KIND_BUFFER) binding.buffer = storage->buffer_range(skip, size);
        if (storage->is_image()) binding.image = storage->image_handles();
    }
    return true;
}

vidmm_result close_batches(vidmm_manager& mm, uint32_t queue, std::span<const vidmm_batch> handles,
                           vidmm_ticket& ticket) {
    std::array<Batch*, VIDMM_MAX_OPEN_BATCHES> batches{};
    size_t count = 0;
    for (const vidmm_batch handle : handles) {
        Batch& batch = open_batch(handle);
        if (&batch.mm != &mm.core)
            fail(VIDMM_ERROR_FOREIGN_HANDLE, "batch %zu belongs to another manager", count);
        if (batch.queue != queue)
            fail(VIDMM_ERROR_BAD_QUEUE, "batch %zu is for queue %u, not %u", count, batch.queue,
                 queue);
        if (std::ranges::find(batches, &batch) != batches.end())
            fail(VIDMM_ERROR_STALE_HANDLE, "batch %zu is listed twice", count);
        batches[count++] = &batch;
    }
    return mm.core.run([&] {
        return mm.core.batches.close(queue, {batches.data(), count}, ticket);
    });
}

void report_ticket(vidmm_manager& mm, const vidmm_ticket& ticket, VkResult result) {
    {
        const std::lock_guard lock(mm.core.mutex);
        mm.core.batches.report(ticket.queue, ticket.signal_value, result == VK_SUCCESS);
    }
    if (result == VK_ERROR_DEVICE_LOST) vulkan::fail_call(result, "the submission");
    mm.announce_loss();
}

vidmm_result submit_batches(vidmm_manager& mm, uint32_t queue, std::span<const vidmm_batch> batches,
                            VkCommandBuffer commands, uint64_t* value) {
    vulkan::Queue& target = mm.device.queue(queue);
    if (!target.can_submit()) fail(VIDMM_ERROR_BAD_QUEUE, "queue %u was given no VkQueue", queue);
    VkResult result = VK_SUCCESS;
    vidmm_ticket ticket;
    {
        const std::lock_guard turn(target.submit_mutex);
        if (const vidmm_result closed = close_batches(mm, queue, batches, ticket);
            closed != VIDMM_OK)
            return closed;
        result = target.submit(ticket, commands);
        const std::lock_guard lock(mm.core.mutex);
        mm.core.batches.report(queue, ticket.signal_value, result == VK_SUCCESS);
    }
    vulkan::check(result, "vkQueueSubmit");
    mm.announce_loss();
    if (value != nullptr) *value = ticket.signal_value;
    return VIDMM_OK;
}

vidmm_result flush_queue(vidmm_manager& mm, uint32_t queue) {
    if ((vidmm_pending_queues(&mm) >> queue & 1) == 0) return VIDMM_OK;
    return submit_batches(mm, queue, {}, nullptr, nullptr);
}

vidmm_result flush_all(vidmm_manager& mm) {
    vidmm_result result = VIDMM_OK;
    // The second round carries what had to follow the first, such as a hand-over's other half.
    for (int round = 0; round < 2; ++round) {
        result = VIDMM_OK;
        for (uint32_t queue = 0; queue < mm.core.config.queue_count; ++queue) {
            if (!mm.device.queue(queue).can_submit()) continue;
            const vidmm_result flushed = flush_queue(mm, queue);
            if (flushed != VIDMM_OK) result = flushed;
        }
    }
    return result;
}

}  // namespace

vidmm_result vidmm_begin(vidmm_manager* mm, uint32_t queue, vidmm_batch* batch) {
    return locked(mm, [&] {
        required(batch, "batch") = {};
        mm->core.require_device();
        Batch& opened = mm->core.batches.begin(checked_queue(*mm, queue));
        *batch = {reinterpret_cast<vidmm_batch_state*>(&opened), opened.last_serial};
    });
}

[[gnu::flatten]] vidmm_result vidmm_use(vidmm_batch batch, uint32_t count,
                                        const vidmm_use_item* items, vidmm_binding* bindings) {
    size_t first = kNoTry;
    if (Batch* open = usable(batch); open != nullptr && items != nullptr) {
        first = open->named.size();
        if (try_use_all(*open, {items, count}, bindings)) return VIDMM_OK;
    }
    return use_locked(batch, first, count, items, 0, bindings);
}

[[gnu::flatten]] vidmm_result vidmm_use_buffer(vidmm_batch batch, vidmm_resource buffer,
                                               uint32_t access, vidmm_buffer_range* range) {
    return use_one(batch, buffer, access, range);
}

[[gnu::flatten]] vidmm_result vidmm_use_image(vidmm_batch batch, vidmm_resource image,
                                              uint32_t access, vidmm_image_handles* handles) {
    return use_one(batch, image, access, handles);
}

vidmm_result vidmm_use_view(vidmm_batch batch, vidmm_resource image, uint32_t access,
                            const VkImageViewCreateInfo* info, VkImageView* view) {
    return with_batch(batch, [&](vidmm_manager& mm, Batch& open) {
        required(view, "view");
        const std::array items{vidmm_use_item{image, access}};
        check_access(items);
        return run_naming(mm, open, kNoTry, [&] {
            Slot& resource = mm.core.slots.resolve(image);
            check_view(resource, info);
            const Outcome outcome = mm.core.batches.use(open, items, core::state::kImage, nullptr);
            if (outcome.ok()) {
                *view = vulkan::as<VkImageView>(
                    mm.core.residency.view(*mm.core.renaming.body_of(resource).slot, info));
            }
            return outcome;
        });
    });
}

[[gnu::flatten]] vidmm_result vidmm_discard(vidmm_batch batch, vidmm_resource buffer,
                                            vidmm_buffer_range* range) {
    Batch* open = usable(batch, true);
    if (open != nullptr && range != nullptr &&
        open->try_discard_again(batch.serial, buffer, *range))
        return VIDMM_OK;
    return discard_first(batch, buffer, range);
}

vidmm_result vidmm_abandon(vidmm_batch batch) {
    return with_batch(batch, [](vidmm_manager& mm, Batch& open) {
        const std::lock_guard lock(mm.core.mutex);
        mm.core.batches.abandon(open);
    });
}

vidmm_result vidmm_close(vidmm_manager* mm, uint32_t queue, uint32_t count,
                         const vidmm_batch* batches, vidmm_ticket* ticket) {
    return guarded(mm, [&] {
        return close_batches(*mm, checked_queue(*mm, queue), array_of(batches, count, "batches"),
                             required(ticket, "ticket"));
    });
}

vidmm_result vidmm_submitted(vidmm_manager* mm, const vidmm_ticket* ticket, VkResult result) {
    return guarded(mm, [&] {
        if (required(ticket, "ticket").signal_semaphore !=
            mm->device.semaphore(checked_queue(*mm, ticket->queue))) {
            fail(VIDMM_ERROR_FOREIGN_HANDLE, "the ticket is not one of this manager's");
        }
        report_ticket(*mm, *ticket, result);
    });
}

vidmm_result vidmm_submit(vidmm_batch batch, VkCommandBuffer commands, uint64_t* value) {
    return with_batch(batch, [&](vidmm_manager& mm, const Batch& open) {
        return submit_batches(mm, open.queue, {&batch, 1}, commands, value);
    });
}

vidmm_result vidmm_flush(vidmm_manager* mm, uint32_t queue) {
    return guarded(mm, [&] {
        mm->core.require_device();
        return queue == VIDMM_ALL_QUEUES ? flush_all(*mm)
                                         : flush_queue(*mm, checked_queue(*mm, queue));
    });
}

uint32_t vidmm_pending_queues(vidmm_manager* mm) {
    uint32_t mask = 0;
    locked(mm, [&] {
        mm->core.attempt([&] { mm->core.transfers.finish_hand_overs(); });
        for (uint32_t queue = 0; queue < mm->core.config.queue_count; ++queue) {
            if (mm->core.lanes.has_pending(mm->core.lanes.of_queue(queue))) mask |= 1U << queue;
        }
    });
    return mask;
}

vidmm_result vidmm_wait(vidmm_manager* mm, uint32_t queue, uint64_t value, uint64_t timeout_ns) {
    return guarded(mm, [&] {
        checked_queue(*mm, queue);
        core::Manager& core = mm->core;
        const auto step = [&] {
            const uint64_t submitted = core.timelines.submitted()[queue];
            if (value == VIDMM_NO_LIMIT) value = submitted;
            if (value > submitted) return Outcome::submit_first();
            core.lifetime.collect();
            return core.timelines.passed({queue, value}) ? Outcome{}
                                                         : Outcome::wait_for({queue, value});
        };
        return core.run(step, {.timeout_ns = timeout_ns, .is_stall = false});
    });
}
