#include "core/calls/batches.hpp"

namespace vidmm::core {

Batch& Batches::begin(uint32_t queue) {
    Batch& batch = references_.begin_batch();
    batch.queue = queue;
    if (batch.use_needs_lock == nullptr) {
        batch.use_needs_lock = events_.wants(VIDMM_EVENT_USED) ? &always_ : &status_.is_lost;
        batch.discard_needs_lock = events_.wants(VIDMM_EVENT_RENAMED) ? &always_ : &status_.is_lost;
    }
    rings_.batch_began(batch);
    return batch;
}

namespace {

// Those of the bytes, unless the batch has them all already.
std::span<Resource* const> pages_to_add(const Batch& batch, const Resource& whole, uint32_t access,
                                        ByteRange bytes) {
    const PageTable& table = whole.page_table();
    const bool has_all =
        table.whole_batch == batch.id() && (access & ~uint32_t{table.whole_flags}) == 0;
    return has_all ? std::span<Resource* const>{} : table.covering(bytes);
}

}  // namespace

std::span<Resource*> Batches::with_pages(const Batch& batch, std::span<const vidmm_use_item> items,
                                         ByteRange bytes) {
    used_.resize(items.size());
    for (const vidmm_use_item& item : items) {
        const Resource& whole = resources_[index_of(item.resource)];
        if (!whole.is(state::kStable)) continue;
        for (Resource* page : pages_to_add(batch, whole, item.access, bytes)) {
            // A page has no state in which it could be deferred.
            static_cast<void>(preconditions_.check_use(*page));
            used_.push_back(page);
        }
    }
    return used_;
}

void Batches::add_pages(Batch& batch, const Resource& whole, uint8_t flags,
                        ByteRange bytes) noexcept {
    const std::span<Resource* const> pages = pages_to_add(batch, whole, flags, bytes);
    for (Resource* page : pages) References::add(batch, *page, flags);
    if (PageTable& table = whole.page_table(); pages.size() == table.pages.size()) {
        table.whole_batch = batch.id();
        table.whole_flags = flags;
    }
}

// Whether the batch began before something that this use has to follow: an upload that runs behind
// the batch, or a move after which its descriptors would lose writes or miss them.
bool Batches::is_too_early(const Batch& batch, const Resource& resource, uint32_t access) noexcept {
    Extra& extra = *resource.extra;
    if (references_.begun_before(extra.outdated_before) == 0) extra.outdated_before = 0;
    return has_bit(extra.late_batches, batch.number) ||
           (batch.begun_as < extra.stale_before && batch.access_to(resource.index) == 0) ||
           ((access & VIDMM_WRITE) != 0 && batch.begun_as < extra.outdated_before);
}

Outcome Batches::prepare_uses(Batch& batch, std::span<const vidmm_use_item> items, uint64_t kind,
                              bool gives_pointers, const CallContext& context, ByteRange bytes) {
    if (used_.size() < items.size()) grow_used(items.size());
    std::span used(used_.data(), items.size());
    uint64_t all_bits = 0;
    for (auto next = used.begin(); const vidmm_use_item& item : items) {
        Resource& resource = resources_.resolve(item.resource);
        if (resource.description.kind == VIDMM_KIND_GROUP || (resource.bits() & kind) != kind) {
            fail_on(resource, VIDMM_ERROR_WRONG_KIND,
                    "is not of a kind that this call can reference");
        }
        VIDMM_TRY(preconditions_.check_use(resource));
        if (resource.extra != nullptr && is_too_early(batch, resource, item.access))
            return Outcome::submit_first().with_reason(VIDMM_REASON_BUSY, item.resource);
        *next++ = &resource;
        all_bits |= resource.bits();
    }
    if ((all_bits & state::kStable) != 0) used = with_pages(batch, items, bytes);
    VIDMM_TRY(pager_.make_resident(used, context));
    promotion_.admit(used, context);
    if (gives_pointers) {
        for (Resource* resource : used) VIDMM_TRY(copies_.await_copy(*resource));
    }
    for (Resource* resource : used) {
        if (resource->description.has_storage()) layouts_.prepare_for_use(*resource);
    }
    references_.make_room(batch, used.size());
    return {};
}

void Batches::add_uses(Batch& batch, std::span<const vidmm_use_item> items, vidmm_binding* bindings,
                       ByteRange bytes) noexcept {
    for (const vidmm_use_item& item : items) {
        Resource& resource = resources_[index_of(item.resource)];
        const auto flags = static_cast<uint8_t>(item.access | VIDMM_READ);
        References::add(batch, resource, flags);
        if (resource.is(state::kStable)) add_pages(batch, resource, flags, bytes);
        if (bindings != nullptr) *bindings++ = resource.binding();
        if (events_.wants(VIDMM_EVENT_USED)) announce_use(batch, resource, item.access);
    }
}

void Batches::announce_use(const Batch& batch, const Resource& resource,
                           uint32_t access) const noexcept {
    const vidmm_event event{
        .kind = VIDMM_EVENT_USED, .batch = batch.id(), .queue = batch.queue, .access = access};
    events_.emit(event, resource.for_event());
    if (resource.description.kind != VIDMM_KIND_SET) return;
    for (const Membership& entry : resource.extra->members) {
        const Resource& member = resources_[entry.other];
        if (!member.is(state::kPage)) events_.emit(event, member.for_event());
    }
}

// The resource may be a candidate for eviction again, or its record may be free to go.
void Batches::after_release(Resource& resource) noexcept {
    if (resource.is(state::kAlive)) {
        backings_.refresh(resource);
    } else if (resource.is(state::kDestroyed) && !references_.is_listed(resource)) {
        resources_.remove(resource);
    }
}

void Batches::take_back(Batch& batch, size_t first) noexcept {
    for (; batch.referenced.size() > first; batch.referenced.pop_back()) {
        Resource& resource = resources_[batch.referenced.back()];
        std::atomic_ref(batch.access[resource.index]).store(0, std::memory_order_relaxed);
        if (resource.extra != nullptr) resource.extra->outdated_references &= ~batch.bit();
        after_release(resource);
    }
}

void Batches::abandon(Batch& batch) noexcept {
    // Its versions stay current, so what the CPU wrote to them has to reach later batches.
    status_.attempt([&] { rings_.flush_writes(batch); });
    events_.emit({.kind = VIDMM_EVENT_ABANDONED, .batch = batch.id(), .queue = batch.queue});
    end(batch, nullptr);
}

// Returns whether the batch's reference is to the dynamic resource's current version.
bool Batches::take_up_version(const Batch& batch, Resource& resource, uint8_t flags) noexcept {
    if ((flags & kRenamed) != 0) backings_.sync_version(resource);
    Extra* extra = resource.extra;
    if (extra == nullptr) return true;
    const bool is_current = !has_bit(extra->outdated_references, batch.number);
    extra->outdated_references &= ~batch.bit();
    if (is_current && (flags & VIDMM_WRITE) != 0) resource.count_all_as_written();
    return is_current;
}

void Batches::note_rename(Renames& renames, const Resource& resource) noexcept {
    renames.readers |= references_.batches_referencing(resource.index);
    renames.last_read = timelines_.join(renames.last_read, resource.last_use);
}

void Batches::record_use(Resource& resource, const Submission& submission, bool is_write) noexcept {
    timelines_.extend(resource.last_use, submission);
    if (is_write) timelines_.extend(resource.last_write, submission);
}

void Batches::end_reference(Batch& batch, Resource& resource, const Submission* submission,
                            Renames& renames) noexcept {
    const std::atomic_ref own(batch.access[resource.index]);
    const uint8_t flags = own.load(std::memory_order_relaxed);
    const uint64_t bits = resource.bits();
    const bool is_alive = (bits & state::kAlive) != 0;
    const bool is_current =
        (bits & state::kDynamic) == 0 || !is_alive || take_up_version(batch, resource, flags);
    if (submission != nullptr && is_current)
        record_use(resource, *submission, (flags & VIDMM_WRITE) != 0);
    own.store(0, std::memory_order_relaxed);
    if ((bits & state::kEmpty) != 0) {
        resource.set(state::kEmpty, false);
        if (resource.allocation != nullptr) resource.allocation->has_contents = true;
    }
    if ((flags & kRenamed) != 0) note_rename(renames, resource);
    const bool is_write = (flags & (VIDMM_WRITE | kRenamed)) != 0;
    if (is_write && is_alive) copies_.note_write(resource, &batch);
    if (is_write && submission != nullptr) resource.was_written = true;
    if (submission == nullptr || !is_alive) {
        after_release(resource);
    } else if ((bits & state::kPageable) != 0) {
        promotion_.note_use(resource.index, is_write);
    }
}

void Batches::end(Batch& batch, const Submission* submission) noexcept {
    batch.serial.store(0, std::memory_order_relaxed);
    declared_layouts_.batch_ended(batch, submission);
    relocations_.batch_ended(batch, submission);
    references_.release_holds(batch, [&](Resource& resource) {
        const bool is_write = resource.extra->is_held_for_writing;
        if (submission != nullptr) record_use(resource, *submission, is_write);
        if (submission != nullptr && is_write && resource.is(state::kAlive))
            copies_.note_write(resource, &batch);
        after_release(resource);
    });

    Renames renames{.last_read = batch.last_read};
    const std::span access(batch.access);
    for (const uint32_t index : batch.referenced) {
        Resource& resource = resources_[index];
        const uint64_t bits = resource.bits();
        // Most references only read what was there already.
        if (submission == nullptr || access[index] != VIDMM_READ ||
            (bits & (state::kAlive | state::kDynamic | state::kEmpty)) != state::kAlive) {
            end_reference(batch, resource, submission, renames);
            continue;
        }
        timelines_.extend(resource.last_use, *submission);
        access[index] = 0;
        if ((bits & state::kPageable) != 0) promotion_.note_use(index, false);
    }
    rings_.batch_ended(batch, renames.readers, renames.last_read);
    allocations_.batch_ended(batch.number, submission);
    references_.end_batch(batch);
    late_uploads_.batch_ended(batch);
}

}  // namespace vidmm::core
