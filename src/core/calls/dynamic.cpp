#include "core/calls/dynamic.hpp"

namespace vidmm::core {

void Dynamic::require_discardable(const Resource& resource, bool is_async) const {
    if (!resource.description.is_dynamic)
        fail_on(resource, VIDMM_ERROR_NOT_DYNAMIC, "is not dynamic");
    require_not_offered(resource);
    if (resource.locks != 0 && !is_async &&
        (resource.extra->max_versions == 1 || resource.size() > config_.rename_limit)) {
        fail_on(resource, VIDMM_ERROR_LOCKED,
                "is locked, and max_versions or the rename limit allows it no second version");
    }
}

Versions& Dynamic::versions_of(Resource& resource) const {
    Owned<Versions>& versions = resources_.extra(resource).versions;
    if (versions == nullptr) versions = make_owned<Versions>(memory_, memory_);
    return *versions;
}

// `is_at_max_versions` has made room in the list.
void Dynamic::count_version(const Resource& resource, const Allocation& allocation) noexcept {
    if (resource.extra == nullptr || resource.extra->max_versions == 0) return;
    resource.extra->versions->counted.push_back({allocation.index, allocation.serial()});
}

bool Dynamic::is_at_max_versions(Resource& resource) const {
    if (resource.extra == nullptr || resource.extra->max_versions == 0) return false;
    Vector<Versions::Record>& versions = versions_of(resource).counted;
    const uint32_t most = resource.extra->max_versions;
    // The current version is listed unless it is the first, or has been moved.
    const auto is_current = [&](Versions::Record one) {
        return &allocations_[one.allocation] == resource.allocation &&
               resource.allocation->serial() == one.serial;
    };
    const bool is_unlisted = resource.allocation != nullptr &&
                             std::none_of(versions.rbegin(), versions.rend(), is_current);
    if (versions.size() + 2 > std::min<size_t>(most, versions.capacity())) {
        std::erase_if(versions, [this](Versions::Record one) {
            const Allocation& allocation = allocations_[one.allocation];
            return allocation.serial() != one.serial ||
                   allocation.state() == Allocation::State::spare;
        });
        reserve_more(versions, versions.size() + 2);
    }
    if (is_unlisted) count_version(resource, *resource.allocation);
    return versions.size() >= most;
}

bool Dynamic::can_overwrite(const Resource& resource) const {
    if (!references_.is_busy(resource)) return true;
    // An image is written by its transfer queue, in order with that queue's earlier copies.
    return resource.is_image() &&
           resource.last_use.timeline() == transfer_timeline(resource.description.transfer_queue) &&
           !references_.has_open_conflict(resource, VIDMM_WRITE);
}

bool Dynamic::suits(const Block& block, const Description& image) {
    return block.pool->pool_class == Placement::pool_class_of(image) &&
           (block.is_video || !image.needs_video) &&
           (block.is_dedicated || image.requirements.dedication != Dedication::required);
}

// Old versions retire in the order of their submissions, so the next to end may bring room.
Outcome Dynamic::wait_for_room(const Resource& resource, bool may_reuse) const {
    const TimelineValues& completed = timelines_.completed();
    TimelineValues own{};
    timelines_.raise(own, resource.last_use);
    timelines_.add_submissions(own);
    for (uint32_t queue = 0; queue < config_.queue_count; ++queue) {
        const bool is_elsewhere =
            may_reuse && !timelines_.passed(resource.last_use) && own[queue] <= completed[queue];
        if (completed[queue] != timelines_.submitted()[queue] && !is_elsewhere)
            return Outcome::wait_for({queue, completed[queue] + 1});
    }
    return Outcome::submit_first();
}

Outcome Dynamic::acquire(Resource& resource, bool may_reuse, const CallContext& context,
                         NewVersion& version) {
    const Description& own = resource.description;
    may_reuse = may_reuse && resource.allocation != nullptr && resource.locks == 0;
    const auto suits_own = [&](const Block& block) { return suits(block, own); };
    const auto has_spare = [&] {
        return own.is_image() && allocations_.has_spare_version(own.info, suits_own);
    };
    const auto has_room = [&] {
        return !is_at_max_versions(resource) &&
               (resource.allocation == nullptr || is_within_limit(resource) || has_spare());
    };
    const auto can_reuse = [&] { return may_reuse && can_overwrite(resource); };
    if (!can_reuse() && (!has_room() || (own.is_image() && !has_spare()))) allocations_.collect();
    if (can_reuse()) {
        resource.awaits_copy = false;
        version = {allocations_.hold(*resource.allocation), resource.backing()};
        return {};
    }
    if (!has_room()) {
        rings_.release_spares(false);
        allocations_.free_retired();
        allocations_.free_spares();
        rings_.relocate_versions(context, [&] { return !is_within_limit(resource); });
        if (!has_room())
            return wait_for_room(resource, may_reuse)
                .with_reason(VIDMM_REASON_RENAME_LIMIT, resource.handle());
    }

    if (own.is_image()) version.hold = allocations_.take_spare_version(own.info, suits_own);
    if (!version.hold) VIDMM_TRY(pager_.allocate_version(resource, context, version.hold));
    version.location = {version.hold.get()};
    count_version(resource, *version.hold);
    mover_.label(*version.hold, resource);
    if (resource.allocation != nullptr) note_peak();
    return {};
}

void Dynamic::make_current(Resource& resource, Location version, ByteRange written) {
    backings_.sync_version(resource);
    if (!resource.is_image() && resource.extra != nullptr && resource.extra->versions != nullptr) {
        resource.extra->versions->unwritten.reset(resource.size());
        note_write(resource, written);
    }
    if (version.allocation == resource.allocation && version.offset == resource.backing().offset)
        return;
    if (!resource.is_image()) {
        backings_.replace(resource, version);
        purge_.relist(resource);
        return;
    }
    Allocation* old = mover_.replace(resource, *version.allocation);
    if (old != nullptr) old->may_become_spare = !old->is_swapped_out;
    pager_.note_spill(resource);
}

void Dynamic::prepare_write(Resource& resource, ByteRange written, bool discards) {
    if (!resource.description.is_dynamic_buffer()) return;
    const bool leaves_gaps =
        discards ? written.end - written.begin != resource.size() : resource.unwritten() != nullptr;
    if (leaves_gaps) versions_of(resource).unwritten.reserve();
}

bool Dynamic::is_unwritten(const Resource& resource, ByteRange range) const {
    const Unwritten* unwritten = resource.unwritten();
    // A batch's writes are counted only when it ends, and a copy that relocates the version writes
    // its gaps too.
    return unwritten != nullptr && unwritten->holds(range) &&
           references_.batches_using(resource, VIDMM_WRITE) == 0 &&
           timelines_.passed(resource.last_write) && !References::is_being_read(resource);
}

Outcome Dynamic::discard(Batch& batch, Resource& resource, vidmm_buffer_range* range,
                         const CallContext& context) {
    if (resource.description.kind != VIDMM_KIND_BUFFER) {
        fail_on(resource, VIDMM_ERROR_WRONG_KIND, "is no buffer; an image is discarded by a lock");
    }
    require_discardable(resource);
    VIDMM_TRY(preconditions_.check_access(resource));
    references_.make_room(batch, 1);
    const ByteRange written{0, range != nullptr ? resource.size() : 0};
    prepare_write(resource, written, true);
    Location fresh;
    if (resource.is(state::kSuballocates) && resource.allocation != nullptr)
        fresh = rings_.suballocate(batch, resource.description, context);
    if (!fresh) {
        reserve_more(batch.written);
        NewVersion version;
        VIDMM_TRY(acquire(resource, true, context, version));
        fresh = version.location;
        allocations_.retain(*fresh.allocation);
        batch.written.push_back({fresh, resource.size()});
    }
    make_current(resource, fresh, written);
    References::add(batch, resource, VIDMM_READ | kRenamed);
    note_peak();
    if (range != nullptr) *range = Handles::of(resource.description, fresh).buffer();
    const vidmm_region nothing{};
    events_.emit({.kind = VIDMM_EVENT_RENAMED,
                  .batch = batch.id(),
                  .region = range != nullptr ? nullptr : &nothing},
                 resource.for_event());
    return {};
}

}  // namespace vidmm::core
