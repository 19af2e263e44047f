#include "core/calls/resources.hpp"

namespace vidmm::core {
namespace {

void leave_storage_as_spare(const Resource& resource) noexcept {
    Allocation* allocation = resource.allocation;
    const Description& own = resource.description;
    if (allocation == nullptr || own.is_dynamic || allocation->is_swapped_out) return;
    allocation->may_become_spare = true;
    // A shape that has ended only once may never come again.
    if (own.is_image() && std::exchange(own.info->has_ended_before, true) &&
        own.info->spare_requirements.size == 0 && !allocation->block->is_dedicated)
        own.info->spare_requirements = own.requirements;
}

template <class Visit>
void for_tree_and_pages(const ResourceTable& resources, Resource& root, Visit visit) {
    resources.for_tree(root, [&](Resource& resource) {
        visit(resource);
        for (Resource* page : resource.pages()) {
            if (page != nullptr) visit(*page);
        }
    });
}

}  // namespace

void ResourceCalls::end_relations(Resource& resource) noexcept {
    // From here on, every batch that has reached its members is found.
    References::unpublish(resource);
    resources_.remove_from_parent(resource);
    mappings_.remove_all(resource);
    readbacks_.forget(resource);
    relocations_.withdraw(resource);
    resource.extra->last_storage = resource.allocation;
    sets_.dissolve(resource);
    resource.extra->share.reset();
    destroy_pages(resource);
}

// A buffer must stay bound in full while any of it is in use, so it retires together with them all.
void ResourceCalls::destroy_pages(Resource& whole) noexcept {
    const Owned<PageTable> table = std::move(whole.extra->page_table);
    if (table == nullptr) return;
    std::erase(table->pages, nullptr);
    for (const Resource* page : table->pages)
        whole.last_use = timelines_.join(whole.last_use, references_.last_use(*page));
    const uint64_t batches =
        references_.batches_referencing(whole.index) | References::held_by(whole);
    for (Resource* page : table->pages) {
        page->last_use = whole.last_use;
        allocations_.add_open_batches(*page->allocation, batches);
        end(*page);
    }
}

void ResourceCalls::destroy_one(Resource& resource) noexcept {
    if (events_.wants(VIDMM_EVENT_DESTROYED))
        events_.emit({.kind = VIDMM_EVENT_DESTROYED}, resource.for_event());
    end(resource);
}

void ResourceCalls::end(Resource& resource) noexcept {
    offers_.forget(resource);
    if (resource.extra != nullptr) end_relations(resource);
    leave_storage_as_spare(resource);
    const uint64_t batches = backings_.detach(resource) | References::held_by(resource);
    if (resource.is(state::kPageable)) ranking_.end(resource.index);
    batches == 0 ? resources_.remove(resource) : ResourceTable::mark_destroyed(resource);
}

void ResourceCalls::destroy(Resource& root) noexcept {
    for (Resource* resource = &root; resource != nullptr;) {
        while (Resource* child = resources_.first_child_of(*resource)) resource = child;
        destroy_one(*std::exchange(resource,
                                   resource == &root ? nullptr : resources_.parent_of(*resource)));
    }
}

void ResourceCalls::query(Resource& root, vidmm_resource_info& info) {
    backings_.sync_version(root);
    const Description& own = root.description;
    const Resource* parent = resources_.parent_of(root);
    const Block* block =
        root.allocation != nullptr && !root.is(state::kStable) ? root.allocation->block : nullptr;
    std::optional<vidmm_residency> least;
    const auto count = [&](Resource& resource) {
        if (!resource.description.has_storage() || resource.is(state::kStable)) return;
        backings_.sync_version(resource);
        const vidmm_residency residency = resource.in_video()              ? VIDMM_IN_VIDEO_MEMORY
                                          : resource.allocation != nullptr ? VIDMM_IN_SYSTEM_MEMORY
                                                                           : VIDMM_NO_STORAGE;
        least = std::max(residency, least.value_or(residency));
    };
    for_tree_and_pages(resources_, root, count);
    uint64_t video_bytes = root.in_video() ? root.size() : 0;
    for (const Resource* page : root.pages()) {
        if (page != nullptr && page->in_video())
            video_bytes += std::min(page->size(), minus(root.size(), page->extra->page_offset));
    }
    info = {.struct_size = info.struct_size,
            .kind = static_cast<vidmm_kind>(own.kind),
            .residence = static_cast<vidmm_residence>(own.residence),
            .residency = least.value_or(VIDMM_NO_STORAGE),
            .priority = static_cast<vidmm_priority>(own.priority),
            .offer_state = offers_.state_of(root),
            .memory_type = block != nullptr ? block->type : UINT32_MAX,
            .lock_count = root.locks,
            .busy = references_.is_busy(root),
            .size = own.size,
            .memory_offset = block != nullptr ? root.backing().offset_in_block() : 0,
            .memory = std::bit_cast<VkDeviceMemory>(block != nullptr ? block->memory : 0),
            .parent = parent != nullptr ? parent->handle() : 0,
            .tag = root.tag(),
            .name = root.name(),
            .usage = own.info != nullptr ? own.info->usage
                     : own.is_slice()    ? topology_.slice_usage
                                         : 0,
            .video_bytes = video_bytes,
            .is_written = root.was_written ||
                          references_.batches_referencing(root.index, VIDMM_WRITE | kRenamed) != 0,
            .pin_count = root.pin_count()};
    if (root.extra == nullptr) return;
    for (const Stream& stream : root.extra->streams)
        info.streams += !stream.has_landed && !timelines_.passed(stream.fence);
}

void ResourceCalls::set_priority(Resource& root, vidmm_priority priority) {
    for_tree_and_pages(resources_, root, [&](Resource& resource) {
        if (resource.allocation != nullptr)
            blocks_.set_priority(resource.allocation->range, priority);
        resource.description.priority = static_cast<int8_t>(priority);
        backings_.refresh(resource);
    });
}

}  // namespace vidmm::core
