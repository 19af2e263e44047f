#include "core/manager.hpp"

namespace vidmm::core {

void Manager::check_device() {
    const Call call(parts_);
    try_collect();
    parts_.status.require_usable();
}

void Manager::validate() {
    const Call call(parts_);
    parts_.validate();
}

// ---- Resources

vidmm_result Manager::create(const Spec& spec, vidmm_resource& handle) {
    parts_.status.require_usable();
    Placement placement = parts_.creation.prepare(spec);
    return run([&](const CallContext& context) {
        return parts_.creation.create(spec, placement, handle, context);
    });
}

void Manager::prepare_shared_destroy(Resource& root) {
    require_shared_root(root);
    try_collect();
    if (parts_.status.is_lost) Sharing::abandon(root);
}

void Manager::destroy(vidmm_resource handle) {
    // What is destroyed has mostly not been touched for a while.
    prefetch_all(parts_.resources.record_of(handle));
    const Call call(parts_);
    Resource& root = parts_.resources.resolve(handle);
    prefetch_all(root.allocation);
    core::prefetch(root.extra.label());
    if (root.is_shared()) prepare_shared_destroy(root);
    parts_.resource_calls.destroy(root);
}

uint32_t Manager::get_children(vidmm_resource parent, std::span<vidmm_resource> children) {
    const Call call(parts_);
    const ResourceTable& resources = parts_.resources;
    uint32_t count = 0;
    const auto list = [&](const Resource& child) {
        if (count < children.size()) children[count] = child.handle();
        ++count;
    };
    if (parent == 0) {
        resources.for_each_alive([&](const Resource& resource) {
            if (resources.parent_of(resource) == nullptr) list(resource);
        });
        return count;
    }
    for (const Resource* child = resources.first_child_of(resources.resolve(parent));
         child != nullptr; child = resources.next_sibling_of(*child)) {
        list(*child);
    }
    return count;
}

vidmm_result Manager::get_buffer(vidmm_resource handle, vidmm_buffer_range& range) {
    return run_on(handle, [&](Resource& buffer, const CallContext& context) {
        require_kind(buffer, VIDMM_KIND_BUFFER);
        VIDMM_TRY(parts_.locks.make_lasting(buffer, context));
        range = buffer.handles(buffer.bits()).buffer();
        return Outcome{};
    });
}

vidmm_result Manager::get_image(vidmm_resource handle, VkImage& image) {
    return run_on(handle, [&](Resource& resource, const CallContext& context) {
        require_kind(resource, VIDMM_KIND_IMAGE);
        VIDMM_TRY(parts_.locks.make_lasting(resource, context));
        VIDMM_TRY(parts_.layouts.expose_image(resource));
        image = resource.binding().image.image;
        return Outcome{};
    });
}

vidmm_result Manager::get_memory(vidmm_resource handle, vidmm_memory_range& range) {
    return run_on(handle, [&](Resource& resource, const CallContext& context) {
        if (!resource.description.has_storage()) require_kind(resource, VIDMM_KIND_MEMORY);
        if (resource.is(state::kStable))
            fail_on(resource, VIDMM_ERROR_NOT_PINNED, "is stable: its pages lie in no one memory");
        VIDMM_TRY(parts_.locks.make_lasting(resource, context));
        range = resource.memory_range(*resource.allocation);
        return Outcome{};
    });
}

void Manager::check_view(const Resource& image, const VkImageViewCreateInfo* info) const {
    require_kind(image, VIDMM_KIND_IMAGE);
    if (info == nullptr && !image.description.info->has_view) {
        fail_on(image, VIDMM_ERROR_NOT_SUPPORTED,
                "has a usage or format that allows no view of the whole");
    }
    if (const auto unknown =
            parts_.device.unknown_view_structure(info != nullptr ? info->pNext : nullptr)) {
        fail(VIDMM_ERROR_NOT_SUPPORTED, "%s cannot cache a view whose pNext chain has sType %d",
             describe(image).data(), static_cast<int>(*unknown));
    }
}

vidmm_result Manager::get_view(vidmm_resource handle, const VkImageViewCreateInfo* info,
                               VkImageView& view) {
    return run_on(handle, [&](Resource& image, const CallContext& context) {
        check_view(image, info);
        VIDMM_TRY(parts_.locks.make_lasting(image, context));
        view = std::bit_cast<VkImageView>(
            parts_.mover.view(image.description, *image.allocation, info));
        parts_.layouts.expose_view(image);
        return Outcome{};
    });
}

void Manager::query(vidmm_resource handle, vidmm_resource_info& info) {
    const Call call(parts_);
    Resource& resource = parts_.resources.resolve(handle);
    // Only a busy resource's answer can change by asking the GPU.
    if (parts_.references.is_busy(resource)) try_collect();
    parts_.resource_calls.query(resource, info);
}

void Manager::set_priority(vidmm_resource handle, vidmm_priority priority) {
    const Call call(parts_);
    parts_.resource_calls.set_priority(parts_.resources.resolve(handle), priority);
}

void Manager::touch(std::span<const vidmm_resource> handles) {
    const Call call(parts_);
    for (const vidmm_resource handle : handles) {
        Resource& resource = parts_.resources.resolve(handle);
        if (resource.description.is_pageable()) parts_.promotion.touch(resource);
        for (Resource* page : resource.pages()) parts_.promotion.touch(*page);
        if (parts_.events.wants(VIDMM_EVENT_TOUCHED))
            parts_.events.emit({.kind = VIDMM_EVENT_TOUCHED}, resource.for_event());
    }
}

vidmm_result Manager::hand_over(vidmm_resource handle, uint32_t queue) {
    return run_on(handle, [&](Resource& resource, const CallContext&) {
        return parts_.ownership.hand_over(resource, queue);
    });
}

// ---- Batches

Batch& Manager::begin(uint32_t queue, void* owner) {
    const Call call(parts_);
    parts_.status.require_usable();
    Batch& batch = parts_.batches.begin(queue);
    if (batch.owner == nullptr) batch.owner = owner;
    return batch;
}

void Manager::take_back(Batch& batch, size_t first) {
    const Call call(parts_);
    parts_.batches.take_back(batch, first);
}

vidmm_result Manager::use(Batch& batch, std::span<const vidmm_use_item> items, uint64_t kind,
                          vidmm_binding* bindings) {
    const auto step = [&](const CallContext& context) {
        VIDMM_TRY(parts_.batches.prepare_uses(batch, items, kind, bindings != nullptr, context));
        parts_.batches.add_uses(batch, items, bindings);
        return Outcome{};
    };
    return run(step, {}, &batch);
}

vidmm_result Manager::use_range(Batch& batch, vidmm_use_item item, const vidmm_region& region,
                                vidmm_buffer_range& range) {
    const auto step = [&](const CallContext& context) {
        const Resource& buffer = parts_.resources.resolve(item.resource);
        require_kind(buffer, VIDMM_KIND_BUFFER);
        const uint64_t size = measure(buffer, region).size;
        const ByteRange bytes{region.offset, region.offset + size};
        VIDMM_TRY(parts_.batches.prepare_uses(batch, {&item, 1}, 0, true, context, bytes));
        vidmm_binding binding{};
        parts_.batches.add_uses(batch, {&item, 1}, &binding, bytes);
        const vidmm_buffer_range& all = binding.buffer;
        range = {all.buffer, all.offset + region.offset, size,
                 all.data != nullptr ? static_cast<std::byte*>(all.data) + region.offset : nullptr,
                 all.address != 0 ? all.address + region.offset : 0};
        return Outcome{};
    };
    return run(step, {}, &batch);
}

vidmm_result Manager::use_view(Batch& batch, vidmm_use_item item, const VkImageViewCreateInfo* info,
                               VkImageView& view) {
    const auto step = [&](const CallContext& context) {
        Resource& image = parts_.resources.resolve(item.resource);
        check_view(image, info);
        VIDMM_TRY(parts_.batches.prepare_uses(batch, {&item, 1}, state::kImage, false, context));
        view = std::bit_cast<VkImageView>(
            parts_.mover.view(image.description, *image.allocation, info));
        parts_.batches.add_uses(batch, {&item, 1}, nullptr);
        return Outcome{};
    };
    return run(step, {}, &batch);
}

vidmm_result Manager::discard(Batch& batch, vidmm_resource handle, vidmm_buffer_range* range) {
    const auto step = [&](const CallContext& context) {
        return parts_.dynamic.discard(batch, parts_.resources.resolve(handle), range, context);
    };
    return run(step, {}, &batch);
}

void Manager::abandon(Batch& batch) {
    const Call call(parts_);
    parts_.batches.abandon(batch);
    parts_.maintenance.after_abandon();
}

vidmm_result Manager::close(uint32_t queue, std::span<Batch* const> batches, vidmm_ticket& ticket) {
    // The batches may have to follow a background move, which only the manager can submit.
    if (const uint32_t paging = paging_queue_of(parts_.config); paging != kNone && queue != paging)
        submit_paging(Call(parts_));
    const vidmm_result result =
        run([&](const CallContext&) { return parts_.tickets.close(queue, batches, ticket); });
    if (result != VIDMM_OK || !parts_.tickets.may_bind(ticket)) return result;
    try {
        // A bind can take long, so it is made without the lock.
        parts_.device.submit_binds(ticket);
    } catch (...) {
        report(queue, ticket.signal_value, false);
        throw;
    }
    return VIDMM_OK;
}

void Manager::report(uint32_t queue, uint64_t value, bool is_submitted) {
    const Call call(parts_);
    static_cast<void>(parts_.tickets.batches_of(queue, value));
    parts_.tickets.report(queue, is_submitted);
    if (!is_submitted || queue == paging_queue_of(parts_.config)) return;
    parts_.maintenance.after_submission();
    submit_paging(call);
}

void Manager::submit_paging(const Call& call) {
    const uint32_t queue = paging_queue_of(parts_.config);
    if (queue == kNone || !parts_.transfers.has_pending(parts_.transfers.paging())) return;
    // After a failure the copies stay queued for the next try.
    call.unlocked([&] { parts_.status.attempt([&] { submit(queue, {}, {}, nullptr); }); });
}

vidmm_result Manager::submit(uint32_t queue, std::span<Batch* const> batches,
                             const CallersWork& work, uint64_t* value) {
    if (!parts_.device.can_submit(queue))
        fail(VIDMM_ERROR_BAD_QUEUE, "queue %u was given no VkQueue", queue);
    const std::lock_guard lock(submit_mutexes_[queue]);
    vidmm_ticket ticket;
    if (const vidmm_result closed = close(queue, batches, ticket); closed != VIDMM_OK)
        return closed;
    try {
        parts_.device.submit(ticket, work);
    } catch (...) {
        report(queue, ticket.signal_value, false);
        throw;
    }
    report(queue, ticket.signal_value, true);
    if (value != nullptr) *value = ticket.signal_value;
    return VIDMM_OK;
}

vidmm_result Manager::flush(uint32_t queue) {
    parts_.status.require_usable();
    const auto flush_one = [this](uint32_t one) {
        return has_bit(queues_with_transfers(), one) ? submit(one, {}, {}, nullptr) : VIDMM_OK;
    };
    if (queue != VIDMM_ALL_QUEUES) return flush_one(queue);
    vidmm_result result = VIDMM_OK;
    // The second round carries what had to follow the first, such as a hand-over's other half.
    for (int round = 0; round < 2; ++round) {
        result = VIDMM_OK;
        for (uint32_t each = 0; each < parts_.config.queue_count; ++each) {
            const vidmm_result flushed =
                parts_.device.can_submit(each) ? flush_one(each) : VIDMM_OK;
            if (flushed != VIDMM_OK) result = flushed;
        }
    }
    return result;
}

uint32_t Manager::pending_queues() {
    const uint32_t paging = paging_queue_of(parts_.config);
    return queues_with_transfers() & (paging != kNone ? ~(1U << paging) : UINT32_MAX);
}

uint32_t Manager::queues_with_transfers() {
    const Call call(parts_);
    parts_.status.attempt([this] {
        parts_.ownership.queue_acquisitions();
        parts_.streams.land_finished();
        static_cast<void>(parts_.late_uploads.queue_due());
    });
    uint32_t mask = 0;
    for (uint32_t queue = 0; queue < parts_.config.queue_count; ++queue) {
        if (parts_.transfers.has_pending(parts_.transfers.of_queue(queue))) mask |= 1U << queue;
    }
    return mask;
}

// ---- CPU access

vidmm_result Manager::lock(vidmm_resource handle, const vidmm_lock_desc& desc,
                           vidmm_mapping& mapping) {
    const auto step = [&](Resource& resource, const CallContext& context) {
        return parts_.locks.lock(resource, desc.flags, desc.region, mapping, context);
    };
    const bool is_async = (desc.flags & VIDMM_LOCK_ASYNC) != 0;
    const WaitOptions options{.timeout_ns = desc.timeout_ns != 0 ? desc.timeout_ns : VIDMM_NO_LIMIT,
                              .may_wait = !is_async && (desc.flags & VIDMM_LOCK_DO_NOT_WAIT) == 0,
                              .is_stall = !is_async};
    // A thread that runs ahead has one answer to all that it cannot have at once.
    try {
        const vidmm_result result = run_on(handle, step, options);
        return is_async && result != VIDMM_OK ? VIDMM_STILL_DRAWING : result;
    } catch (const Error& error) {
        if (!is_async || !error.lacks_room()) throw;
        return VIDMM_STILL_DRAWING;
    }
}

void Manager::unlock(vidmm_resource handle, uint64_t cookie) {
    const Call call(parts_);
    parts_.locks.unlock(parts_.resources.resolve(handle), cookie);
}

void Manager::end_rename(vidmm_resource handle, uint64_t cookie, bool takes_effect) {
    const Call call(parts_);
    parts_.locks.end_rename(parts_.resources.resolve(handle), cookie, takes_effect);
}

void Manager::sync_mapped(vidmm_resource handle, uint64_t offset, uint64_t size, bool is_flush) {
    const Call call(parts_);
    parts_.locks.sync_mapped(parts_.resources.resolve(handle), offset, size, is_flush);
}

vidmm_result Manager::upload(vidmm_resource handle, const vidmm_region& region, const void* data,
                             uint64_t size) {
    bool has_waited = false;
    return run_on(handle, [&](Resource& resource, const CallContext& context) {
        return parts_.uploads.upload(resource, region, data, size, has_waited, context);
    });
}

vidmm_result Manager::download(vidmm_resource handle, const vidmm_region& region, void* data,
                               uint64_t size) {
    return run_on(handle, [&](Resource& resource, const CallContext& context) {
        return parts_.downloads.download(resource, region, data, size, context);
    });
}

vidmm_result Manager::read_back(vidmm_resource source, const vidmm_region& region,
                                vidmm_resource buffer, uint64_t offset) {
    return run_on(source, [&](Resource& from, const CallContext& context) {
        return parts_.downloads.read_back(from, region, parts_.resources.resolve(buffer), offset,
                                          context);
    });
}

// ---- Offers and sets

void Manager::offer(std::span<const vidmm_resource> handles, vidmm_offer_priority priority) {
    const Call call(parts_);
    parts_.status.require_usable();
    parts_.offers.offer(handles, priority);
    if (parts_.offers.is_testing()) try_collect();
}

void Manager::reclaim(std::span<const vidmm_resource> handles, vidmm_contents* contents) {
    const Call call(parts_);
    parts_.status.require_usable();
    parts_.offers.reclaim(handles, contents);
}

void Manager::enter_background() {
    const Call call(parts_);
    parts_.status.require_usable();
    parts_.offers.enter_background();
    if (parts_.offers.is_testing()) try_collect();
}

Vector<Offers::Verdict> Manager::leave_background() {
    const Call call(parts_);
    parts_.status.require_usable();
    Vector<Offers::Verdict> verdicts(parts_.memory);
    parts_.offers.leave_background(verdicts);
    return verdicts;
}

vidmm_result Manager::set_add(vidmm_resource set, vidmm_resource member, vidmm_binding* binding) {
    return run([&](const CallContext& context) {
        Resource& whole = parts_.resources.resolve(set);
        Resource& part = parts_.resources.resolve(member);
        VIDMM_TRY(parts_.sets.add(whole, part, context));
        if (binding != nullptr) *binding = part.binding();
        return Outcome{};
    });
}

void Manager::set_remove(vidmm_resource set, vidmm_resource member) {
    const Call call(parts_);
    Resource& whole = parts_.resources.resolve(set);
    parts_.sets.remove(whole, parts_.resources.resolve(member));
}

// ---- Sharing

vidmm_result Manager::create_shared(std::span<const Spec> specs, const MakeShare& make_share,
                                    vidmm_resource& handle) {
    return run([&](const CallContext& context) {
        return parts_.creation.create_shared(specs, make_share, handle, context);
    });
}

void Manager::inspect(vidmm_resource handle, const std::function<void(const Resource&)>& visit) {
    const Call call(parts_);
    visit(parts_.resources.resolve(handle));
}

vidmm_result Manager::acquire_shared(vidmm_resource handle, uint64_t key, uint64_t timeout_ns) {
    const Instant start = std::chrono::steady_clock::now();
    for (const Call call(parts_);;) {
        // The owner may be a destroyed instance of this manager, and the device may be lost.
        try_collect();
        parts_.status.require_usable();
        Resource& root = parts_.resources.resolve(handle);
        require_shared_root(root);
        // Another thread may destroy the instance during the sleep.
        const std::shared_ptr<Share> share = root.extra->share;
        const uint32_t changes = share->change_count();
        const vidmm_result result = parts_.sharing.try_acquire(root, key);
        const uint64_t left = minus(timeout_ns, nanoseconds_since(start));
        if (result != VIDMM_TIMEOUT || left == 0) return result;
        call.unlocked([&] { share->sleep(changes, std::min(left, kWaitSliceNs)); });
    }
}

vidmm_result Manager::release_shared(vidmm_resource handle, uint64_t key, uint64_t timeout_ns) {
    try {
        return run_on(
            handle,
            [&](Resource& root, const CallContext&) { return parts_.sharing.release(root, key); },
            {.timeout_ns = timeout_ns, .is_stall = false});
    } catch (const Error& error) {
        const Call call(parts_);
        Resource* root = parts_.resources.find(handle);
        if (error.code == VIDMM_ERROR_DEVICE_LOST && root != nullptr && root->is_shared())
            Sharing::abandon(*root);
        throw;
    }
}

// ---- Maintenance

void Manager::work_off_excess() {
    while (parts_.maintenance.work_off_excess()) {
        free_released(parts_);
        parts_.mutex.sleep_unlocked();
    }
}

void Manager::maintain(uint32_t queue, std::span<const vidmm_change>& changes) {
    // The result is ignored, since this wait has no timeout.
    bool has_waited = false;
    run([&](const CallContext&) {
        // Also if this call fails, no key is listed twice.
        parts_.allocations.keys().clear_list();
        return std::exchange(has_waited, true) ? Outcome{} : parts_.maintenance.wait_for_members();
    });
    const Call call(parts_);
    parts_.status.require_usable();
    static_cast<void>(parts_.late_uploads.queue_due());
    parts_.maintenance.begin_frame();
    parts_.allocations.keys().list_ended();
    if (parts_.config.move_limit == 0) work_off_excess();
    uint64_t excess = 0;
    try {
        excess = parts_.maintenance.maintain(queue);
    } catch (...) {
        changes = parts_.mover.take_changes();
        throw;
    }
    changes = parts_.mover.take_changes();
    submit_paging(call);
    const vidmm_manager_desc& config = parts_.config;
    if (excess != 0 && config.on_pressure != nullptr)
        call.unlocked([&] { config.on_pressure(config.user, excess); });
    parts_.status.require_usable();
    parts_.sets.require_within_budget();
}

vidmm_result Manager::trim(uint32_t queue, bool may_wait) {
    bool has_waited = false;
    const auto step = [&](const CallContext&) {
        if (may_wait) {
            VIDMM_TRY(parts_.maintenance.trim(queue, has_waited));
        } else {
            parts_.maintenance.trim_at_once();
        }
        parts_.events.emit({.kind = VIDMM_EVENT_TRIMMED});
        return Outcome{};
    };
    return run(step, {.is_stall = false});
}

void Manager::set_budget(uint64_t bytes) {
    const Call call(parts_);
    parts_.status.require_usable();
    parts_.maintenance.set_budget(bytes);
    work_off_excess();
    submit_paging(call);
}

void Manager::get_stats(vidmm_stats& stats) {
    const Call call(parts_);
    try_collect();
    parts_.status.attempt([this] { parts_.budget.refresh(); });
    parts_.budget.fill_stats(stats);
    parts_.blocks.for_each(
        [&](const Block& block) { stats.heaps[block.heap].block_count += !block.is_imported; });
    stats.rename_bytes = parts_.rings.extra_bytes();
    stats.peak_rename_bytes = std::max(parts_.dynamic.peak_extra_bytes(), stats.rename_bytes);
    stats.staging_bytes = parts_.staging.bytes();
    const Totals& totals = parts_.events.totals;
    stats.paged_in_bytes = totals.paged_in;
    stats.paged_out_bytes = totals.paged_out;
    stats.compacted_bytes = totals.compacted;
    stats.discarded_bytes = totals.discarded;
    stats.cpu_waits = totals.cpu_waits;
    stats.cpu_wait_ns = totals.cpu_wait_ns;
}

void Manager::get_frame_stats(vidmm_frame_stats& stats) {
    const Call call(parts_);
    parts_.events.fill_stats(stats);
}

}  // namespace vidmm::core
