#include "core/calls/footprints.hpp"

#include <cstring>

namespace vidmm::core {

CopyFootprint measure(const Resource& resource, const vidmm_region& region) {
    const Description& own = resource.description;
    if (!own.has_storage()) fail_on(resource, VIDMM_ERROR_WRONG_KIND, "has no contents");
    if (own.is_image() ? own.info->copy_access == 0
                       : own.kind == VIDMM_KIND_MEMORY && !own.is_mapped()) {
        fail_on(resource, VIDMM_ERROR_NOT_LOCKABLE,
                "is neither mapped nor can be copied to a buffer");
    }
    CopyFootprint footprint{.region = region};
    if (own.is_image()) {
        if (const char* problem = own.info->measure(region, footprint)) {
            fail(VIDMM_ERROR_BAD_REGION, "%s: %s", describe(resource).data(), problem);
        }
        return footprint;
    }
    if (region.offset >= own.size || region.size > own.size - region.offset) {
        fail(VIDMM_ERROR_BAD_REGION, "%s has %llu bytes; the region is %llu bytes at offset %llu",
             describe(resource).data(), ull(own.size), ull(region.size), ull(region.offset));
    }
    footprint.size = footprint.region.size =
        region.size != 0 ? region.size : own.size - region.offset;
    return footprint;
}

void require_size(const Resource& resource, const CopyFootprint& footprint, uint64_t size) {
    if (size == footprint.size) return;
    fail(VIDMM_ERROR_BAD_SIZE, "%s: the region has %llu bytes, and the data %llu",
         describe(resource).data(), ull(footprint.size), ull(size));
}

Upload::Upload(HostMemory* memory, const Resource& resource, const vidmm_region& region)
    : several_(memory) {
    const bool all_mips = region.mip == VIDMM_ALL;
    const bool all_layers = region.layer == VIDMM_ALL;
    if (!resource.is_image() || !(all_mips || all_layers)) {
        whole = only_.footprint = measure(resource, region);
        return;
    }
    if ((region.x | region.y | region.z | region.width | region.height | region.depth) != 0)
        fail_on(resource, VIDMM_ERROR_BAD_REGION,
                "is given a box, and VIDMM_ALL takes whole subresources");
    const CreationInfo& info = *resource.description.info;
    const uint32_t mips = all_mips ? info.mip_count : 1;
    const uint32_t layers = all_layers ? info.subresource_count / info.mip_count : 1;
    several_.reserve(size_t{mips} * layers);
    whole.region = region;
    uint64_t staged_end = 0;
    for (uint32_t mip = 0; mip < mips; ++mip) {
        for (uint32_t layer = 0; layer < layers; ++layer) {
            vidmm_region one = region;
            if (all_mips) one.mip = mip;
            if (all_layers) one.layer = layer;
            const CopyFootprint part = measure(resource, one);
            several_.push_back({part, round_up(staged_end, part.alignment)});
            staged_end = several_.back().staged_at + part.size;
            whole.size += part.size;
            whole.alignment = part.alignment;
        }
    }
}

void Upload::pack(std::byte* staging, const void* data) const {
    const auto* next = static_cast<const std::byte*>(data);
    for (const Part& part : parts()) {
        std::memcpy(staging + part.staged_at, next, part.footprint.size);
        next += part.footprint.size;
    }
}

}  // namespace vidmm::core
