#include "core/calls/mappings.hpp"

namespace vidmm::core {
namespace {

bool overlap(uint64_t a, uint64_t a_length, uint64_t b, uint64_t b_length) {
    return a < b + b_length && b < a + a_length;
}

bool regions_overlap(const Resource& resource, const vidmm_region& a, const vidmm_region& b) {
    if (!resource.is_image()) return overlap(a.offset, a.size, b.offset, b.size);
    return a.mip == b.mip && a.layer == b.layer && a.aspect == b.aspect &&
           overlap(a.x, a.width, b.x, b.width) && overlap(a.y, a.height, b.y, b.height) &&
           overlap(a.z, a.depth, b.z, b.depth);
}

// Whether the packed bytes of `inner` lie in one piece among those of `outer`.
bool packs_inside(const Resource& resource, const vidmm_region& inner, const vidmm_region& outer) {
    if (resource.is_image()) return is_same_region(inner, outer);
    return inner.offset >= outer.offset && inner.offset + inner.size <= outer.offset + outer.size;
}

bool is_written_copy(const Resource& resource, const Mapping& mapping) {
    return mapping.is_locked && mapping.access() == VIDMM_WRITE &&
           mapping.storage.allocation == resource.allocation;
}

}  // namespace

template <class Condition>
const Mapping* Mappings::find_if(const Resource& resource, Condition condition) const {
    uint32_t index = resource.extra != nullptr ? resource.extra->newest_mapping : kNone;
    while (index != kNone && !condition(mappings_[index])) index = mappings_[index].older;
    return index != kNone ? &mappings_[index] : nullptr;
}

void Mappings::reserve(Resource& resource) {
    resources_.extra(resource);
    if (unused_ != kNone) return;
    mappings_.emplace_back();
    unused_ = static_cast<uint32_t>(mappings_.size() - 1);
}

uint64_t Mappings::add(Resource& resource, const Mapping& mapping) noexcept {
    const uint32_t index = unused_;
    Mapping& added = mappings_[index];
    unused_ = added.older;
    const uint32_t generation = added.generation;
    added = mapping;
    added.is_locked = true;
    added.generation = generation;
    added.resource = resource.index;
    added.older = std::exchange(resource.extra->newest_mapping, index);
    if (added.older != kNone) mappings_[added.older].newer = index;
    allocations_.pin(*added.storage.allocation);
    if (added.staging && added.staging->pins() == 1) staging_.note_locked(added.staging);
    ++resource.locks;
    unflushed_count_ += needs_flush(added);
    return uint64_t{generation} << 32 | index;
}

Mapping& Mappings::find(const Resource& resource, uint64_t cookie, bool Mapping::*condition) {
    const auto index = static_cast<uint32_t>(cookie);
    if (index >= mappings_.size() || mappings_[index].generation != cookie >> 32 ||
        mappings_[index].resource != resource.index || !(mappings_[index].*condition)) {
        fail(VIDMM_ERROR_NOT_LOCKED, "%s has no %s with cookie %#llx", describe(resource).data(),
             condition == &Mapping::is_locked ? "lock" : "outstanding rename", ull(cookie));
    }
    return mappings_[index];
}

void Mappings::unlock(Mapping& mapping) noexcept {
    mapping.is_locked = false;
    --resources_[mapping.resource].locks;
    unflushed_count_ -= needs_flush(mapping);
    if (const Location staging = std::exchange(mapping.staging, {})) {
        if (staging->pins() == 1) staging_.note_unlocked(staging);
        staging_.release(staging);
    }
    if (!mapping.awaits_rename) remove(mapping);
}

void Mappings::end_rename(Mapping& mapping) noexcept {
    mapping.awaits_rename = false;
    if (!mapping.is_locked) remove(mapping);
}

void Mappings::remove(Mapping& mapping) noexcept {
    (mapping.newer == kNone ? resources_[mapping.resource].extra->newest_mapping
                            : mappings_[mapping.newer].older) = mapping.older;
    if (mapping.older != kNone) mappings_[mapping.older].newer = mapping.newer;
    allocations_.unpin(*mapping.storage.allocation);
    const auto index = static_cast<uint32_t>(&mapping - mappings_.data());
    mapping = {.generation = std::max(mapping.generation + 1, 1U),
               .older = std::exchange(unused_, index)};
}

void Mappings::remove_all(Resource& resource) noexcept {
    while (resource.extra != nullptr && resource.extra->newest_mapping != kNone) {
        Mapping& mapping = mappings_[resource.extra->newest_mapping];
        mapping.is_locked ? unlock(mapping) : end_rename(mapping);
    }
}

const Mapping* Mappings::newest_rename(const Resource& resource) const {
    if (!resource.description.is_dynamic) return nullptr;
    return find_if(resource, [](const Mapping& mapping) { return mapping.awaits_rename; });
}

void Mappings::note_write_ahead(const Mapping& rename, ByteRange written) noexcept {
    ByteRange& all = mappings_[static_cast<size_t>(&rename - mappings_.data())].written;
    all = {std::min(all.begin, written.begin), std::max(all.end, written.end)};
}

void Mappings::require_usable(const Resource& resource) const {
    if (resource.locks == 0 || resource.is_mapped()) return;
    if (find_if(resource, [&](const Mapping& mapping) {
            return is_written_copy(resource, mapping);
        }) != nullptr) {
        fail_on(resource, VIDMM_ERROR_LOCKED, "is locked for writing through a copy");
    }
}

Location Mappings::copy_holding(const Resource& resource, const vidmm_region& region,
                                bool is_to_write) const {
    if (resource.locks == 0 || resource.is_mapped()) return {};
    bool overlaps = false;
    const Mapping* holder = find_if(resource, [&](const Mapping& held) {
        if (!is_written_copy(resource, held)) return false;
        overlaps = overlaps || regions_overlap(resource, region, held.footprint.region);
        return packs_inside(resource, region, held.footprint.region);
    });
    if (holder != nullptr)
        return holder->staging.at(region.offset - holder->footprint.region.offset);
    // Two copies of the same bytes would each go back whole, and the second would undo the first.
    if (overlaps && is_to_write) {
        fail_on(resource, VIDMM_ERROR_LOCKED,
                "is locked for writing through a copy of a region that partly overlaps this one");
    }
    return {};
}

void Mappings::flush(const Mapping& mapping) const {
    // No batch sees a version before its rename, and another thread may be writing it.
    if (mapping.is_locked && !mapping.awaits_rename && needs_flush(mapping))
        mapping.start().flush(device_, mapping.footprint.size);
}

void Mappings::flush_open_writes() const {
    if (unflushed_count_ == 0) return;
    for (const Mapping& mapping : mappings_) flush(mapping);
}

void Mappings::flush_open_writes(const Resource& resource) const {
    find_if(resource, [this](const Mapping& mapping) {
        flush(mapping);
        return false;
    });
}

}  // namespace vidmm::core
