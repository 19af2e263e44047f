// The part of VirtualMemory that binds.
#include "layers/environment.hpp"
#include "layers/memory/virtual_memory.hpp"

namespace vidmm::layers::memory {
namespace {

core::SparseObject sparse_object(const Resource& resource, uint64_t offset) {
    return {resource.handle, resource.is_image, {offset, offset + resource.needs.size}};
}

// A program that replays another's offsets has not allowed for a sparse resource's blocks.
bool is_aligned(const Resource& resource) {
    return !resource.is_sparse || resource.offset % resource.needs.alignment == 0;
}

bool fits(const Resource& resource, const Pinned& whole) {
    return core::has_bit(resource.needs.memoryTypeBits, whole.type) && is_aligned(resource) &&
           (!resource.is_sparse || resource.offset + resource.needs.size <= whole.size);
}

// A second handle for the very same bytes, as zink makes for another usage, is no second resource.
bool is_same_buffer(const Resource& resource, const Resource& paged) {
    return !resource.is_image && !paged.is_image && resource.is_sparse && paged.is_on_pages() &&
           !paged.owns_pages && resource.offset == paged.offset && resource.size == paged.size;
}

[[noreturn]] void refuse_bind(const Resource& resource, const char* reason) {
    say(std::string("cannot bind ") + (resource.is_image ? "an image" : "a buffer") +
        " at offset " + std::to_string(resource.offset) + ", since " + reason +
        "; paging `spill` can");
    throw Failure{VK_ERROR_OUT_OF_DEVICE_MEMORY};
}

}  // namespace

std::vector<Resource*> VirtualMemory::overlapping(const Resource& resource) {
    const auto& bound = resource.allocation->bound;
    std::vector<Resource*> found;
    auto at = bound.upper_bound(resource.offset);
    if (at != bound.begin()) --at;
    for (; at != bound.end() && at->first < resource.offset + resource.size; ++at) {
        if (at->first + at->second->size > resource.offset) found.push_back(at->second);
    }
    return found;
}

// What no submission has seen yet can be copied without a pause.
bool VirtualMemory::can_drain(const Pinned& whole, uint32_t accepted_types, uint64_t made_at,
                              const Attempt& attempt) const {
    const core::Topology& topology = backend_->topology();
    if (whole.resource == 0 || whole.size > topology.max_buffer_size ||
        whole.size % topology.block_unit != 0 ||
        !core::has_bit(accepted_types & topology.slice_types, whole.type))
        return false;
    if (made_at == context_.statistics.submissions) return true;
    backend_->has_moves |= attempt.is_paused;
    return attempt.is_paused;
}

bool VirtualMemory::pin_pages(Allocation& allocation, const Pinned& whole, const Attempt& attempt,
                              bool is_needed) {
    if (allocation.pages == 0) return true;
    // A later try would overwrite what has been bound there meanwhile.
    if (allocation.is_split ||
        !can_drain(whole, allocation.page_types, allocation.pages_made_at, attempt)) {
        if (attempt.may_retry && !attempt.is_paused && !allocation.is_split &&
            (is_needed || ordering_->will_finish()))
            throw Retry{};
        allocation.is_split = true;
        return false;
    }
    supply_.drain_pages(allocation.pages, whole, 0);
    allocation.pages = 0;
    allocation.has_sparse_binds = true;
    return true;
}

bool VirtualMemory::pin_own_pages(Resource& resource, const Pinned& whole, const Attempt& attempt) {
    // What overlaps it may have data there already.
    const auto [begin, end] = resource.allocation->overlaps;
    if (begin < resource.offset + resource.needs.size && resource.offset < end) return false;
    if (!fits(resource, whole) ||
        !can_drain(whole, resource.needs.memoryTypeBits, resource.pages_made_at, attempt))
        return false;
    supply_.drain_pages(resource.pages, whole, resource.offset);
    resource.pages = 0;
    resource.owns_pages = false;
    resource.allocation->has_sparse_binds = true;
    return true;
}

Target VirtualMemory::bind_to(Resource& resource, const Pinned& pinned, uint64_t offset) {
    if (!resource.is_sparse) return {pinned.memory, pinned.offset + offset};
    backend_->core().bind_once(sparse_object(resource, pinned.offset + offset),
                               bits_of(pinned.memory));
    resource.allocation->has_sparse_binds = true;
    return {};
}

Target VirtualMemory::bind_apart(Resource& resource, const Attempt& attempt) {
    Allocation& allocation = *resource.allocation;
    const VkMemoryRequirements& needs = resource.needs;
    if (resource.is_sparse && allocation.is_virtual) {
        // Pages from an earlier try stay.
        if (resource.pages == 0) {
            resource.pages = supply_.make_pages(needs.size, needs.alignment,
                                                supply_.page_types(allocation.type, needs));
            resource.owns_pages = allocation.has_had_pages = true;
            resource.pages_made_at = context_.statistics.submissions;
        }
        if (supply_.bind_to_pages(resource.pages, sparse_object(resource, 0), attempt)) return {};
        supply_.destroy_pages(std::exchange(resource.pages, 0));
        resource.owns_pages = false;
    }
    // Only fresh memory is sure to have no transfer pending.
    const uint64_t alignment =
        resource.is_host_copied && ordering_ != nullptr ? 0 : needs.alignment;
    resource.own = supply_.take_or_exceed(
        {needs.size, alignment, allocation.type, needs.memoryTypeBits, resource.is_attachment},
        attempt);
    return bind_to(resource, resource.own, 0);
}

bool VirtualMemory::bind_to_shared_pages(Resource& resource, const Attempt& attempt) {
    Allocation& allocation = *resource.allocation;
    const VkMemoryRequirements& needs = resource.needs;
    if (allocation.pages == 0) {
        allocation.page_types = supply_.page_types(allocation.type, needs);
        allocation.page_alignment = needs.alignment;
        allocation.pages_made_at = context_.statistics.submissions;
        if (!core::has_bit(allocation.page_types, allocation.type)) return false;
        allocation.pages =
            supply_.make_pages(allocation.size, needs.alignment, allocation.page_types);
        allocation.has_had_pages = true;
    }
    if ((allocation.page_types & ~needs.memoryTypeBits) != 0 ||
        needs.alignment != allocation.page_alignment ||
        !supply_.bind_to_pages(allocation.pages, sparse_object(resource, resource.offset), attempt))
        return false;
    resource.pages = allocation.pages;
    resource.page_offset = resource.offset;
    return true;
}

// All that overlaps ends up in the allocation's pinned storage.
Target VirtualMemory::place_overlapping(Resource& resource, const Attempt& attempt) {
    Allocation& allocation = *resource.allocation;
    const Pinned* whole = whole_for(allocation, &resource, resource.needs.memoryTypeBits,
                                    !resource.can_alias, attempt);
    const std::vector<Resource*> others = overlapping(resource);
    const bool shares_data =
        resource.can_alias && std::ranges::any_of(others, &Resource::can_alias);
    const bool has_pinned_pages =
        whole != nullptr && pin_pages(allocation, *whole, attempt, shares_data);
    for (Resource* other : others) {
        const bool is_there =
            whole != nullptr && (other->owns_pages      ? pin_own_pages(*other, *whole, attempt)
                                 : other->is_on_pages() ? has_pinned_pages
                                                        : other->own.size == 0);
        if (!resource.can_alias || !other->can_alias || (is_there && fits(resource, *whole)))
            continue;
        refuse_bind(resource, "it overlaps another that cannot be brought to the same memory");
    }
    if (whole == nullptr || !fits(resource, *whole)) return bind_apart(resource, attempt);
    allocation.overlaps = {std::min(allocation.overlaps.begin, resource.offset),
                           std::max(allocation.overlaps.end, resource.offset + resource.size)};
    return bind_to(resource, *whole, resource.offset);
}

Target VirtualMemory::place_image(Resource& image, const Attempt& attempt) {
    Allocation& allocation = *image.allocation;
    const uint32_t types = image.needs.memoryTypeBits;
    if (image.handle == allocation.dedicated_to && !image.is_sparse)
        return bind_to(image, *whole_for(allocation, &image, types, false, attempt), image.offset);
    // Where images can move, storage for all of the allocation would mostly lie unused. Elsewhere
    // the program then takes no more memory than it asked for.
    const bool wants_whole =
        !image.is_sparse && (context_.tier < Tier::all || image.is_host_copied ||
                             image.size >= std::max(allocation.size / 4, core::kPageSize));
    if (wants_whole && allocation.whole.empty())
        whole_for(allocation, &image, types, true, attempt);
    for (const Pinned& whole : allocation.whole) {
        const bool would_do_better =
            (image.is_sparse || (image.is_attachment && 2 * image.size < allocation.size)) &&
            !context_.gpu.is_video_type(whole.type);
        if (fits(image, whole) && !would_do_better && image.pages == 0) {
            pin_pages(allocation, whole, attempt);
            return bind_to(image, whole, image.offset);
        }
    }
    return bind_apart(image, attempt);
}

Target VirtualMemory::place(Resource& resource, const Attempt& attempt) {
    if (!resource.can_alias) return place_image(resource, attempt);
    Allocation& allocation = *resource.allocation;
    if (!is_aligned(resource)) return bind_apart(resource, attempt);
    if (resource.is_sparse && allocation.whole.empty() && bind_to_shared_pages(resource, attempt))
        return {};
    const Pinned& whole =
        *whole_for(allocation, &resource, resource.needs.memoryTypeBits, false, attempt);
    if (!fits(resource, whole)) return bind_apart(resource, attempt);
    // It may read what a destroyed buffer has left in the pages.
    if (!pin_pages(allocation, whole, attempt) && allocation.has_left_contents &&
        !std::exchange(has_warned_, true))
        say("a buffer will not find what a destroyed one left in its memory, since a queue is "
            "held; paging `spill` keeps it");
    return bind_to(resource, whole, resource.offset);
}

bool VirtualMemory::must_stay_apart(const Resource& resource, const Attempt& attempt) const {
    const Allocation& allocation = *resource.allocation;
    if (resource.can_alias) return false;
    // Pages that come into `whole` could land on what the host has written meanwhile.
    if (resource.is_host_copied) return allocation.has_had_pages;
    // It would split the allocation for good, and no buffer could alias those on the pages.
    return allocation.pages != 0 && !allocation.is_split && !attempt.is_paused &&
           allocation.pages_made_at != context_.statistics.submissions && !ordering_->will_finish();
}

Target VirtualMemory::place_in_real(Resource& resource, const Attempt& attempt) {
    const Pinned& whole = resource.allocation->whole[0];
    // Where the layer has changed nothing, the bind is between the program and the driver.
    const bool is_as_asked = !resource.is_sparse && whole.type == resource.allocation->type;
    if (is_as_asked || fits(resource, whole)) return bind_to(resource, whole, resource.offset);
    if (!resource.can_alias) return bind_apart(resource, attempt);
    if (resource.is_sparse)
        refuse_bind(
            resource,
            "paging has made it sparse, and that needs an offset and a size in whole blocks");
    return bind_to(resource, whole, resource.offset);
}

Target VirtualMemory::bind(Resource& resource, const Attempt& attempt) {
    Allocation& allocation = *resource.allocation;
    if (!allocation.is_virtual) return place_in_real(resource, attempt);
    if (ordering_ == nullptr) return place(resource, attempt);
    if (must_stay_apart(resource, attempt)) return bind_apart(resource, attempt);
    if (const std::vector<Resource*> others = overlapping(resource); !others.empty()) {
        const bool has_joined =
            is_same_buffer(resource, *others[0]) && bind_to_shared_pages(resource, attempt);
        return has_joined ? Target{} : place_overlapping(resource, attempt);
    }
    const Target target = place(resource, attempt);
    allocation.bound[resource.offset] = &resource;
    return target;
}

VkDeviceMemory VirtualMemory::real_memory(VkDeviceMemory memory, uint32_t accepted_types,
                                          const Attempt& attempt) {
    const std::shared_ptr<Allocation> allocation = records_.allocation(memory);
    if (allocation == nullptr || !allocation->is_virtual) return memory;
    const Pinned& whole = *whole_for(*allocation, nullptr, accepted_types, false, attempt);
    pin_pages(*allocation, whole, attempt);
    return whole.memory;
}

Pinned VirtualMemory::unbind(Resource& resource) {
    if (resource.allocation == nullptr) return {};
    auto& bound = resource.allocation->bound;
    if (const auto own = bound.find(resource.offset);
        own != bound.end() && own->second == &resource)
        bound.erase(own);
    if (resource.owns_pages) {
        supply_.destroy_pages(resource.pages);
    } else if (resource.is_on_pages()) {
        resource.allocation->has_left_contents = true;
        backend_->core().unbind_from_pages(resource.pages, resource.handle);
    }
    return resource.own;
}

}  // namespace vidmm::layers::memory
