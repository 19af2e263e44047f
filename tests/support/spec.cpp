#include "support/spec.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "support/call.hpp"

namespace vidmm::test {
namespace {

Packing block_of(VkFormat format, VkImageAspectFlags aspect) {
    if (aspect == VK_IMAGE_ASPECT_STENCIL_BIT || format == kA8) return {1, 1};
    if (format == kA1b5g5r5) return {2, 1};
    switch (format) {
        case VK_FORMAT_R8_UNORM: return {1, 1};
        case VK_FORMAT_R8G8_UNORM:
        case VK_FORMAT_D16_UNORM: return {2, 1};
        case VK_FORMAT_R8G8B8A8_UNORM:
        case VK_FORMAT_D32_SFLOAT:
        case VK_FORMAT_D32_SFLOAT_S8_UINT: return {4, 1};
        case VK_FORMAT_R32G32B32_UINT: return {12, 1};
        case VK_FORMAT_R32G32B32A32_UINT: return {16, 1};
        case VK_FORMAT_BC1_RGBA_UNORM_BLOCK: return {8, 4};
        case VK_FORMAT_BC7_UNORM_BLOCK: return {16, 4};
        default: throw Failure("the tests do not know format " + std::to_string(format));
    }
}

uint64_t split_mix(uint64_t& state) {
    uint64_t z = state += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
    return z ^ (z >> 31);
}

template <class Info>
Info with_sharing(const Spec& spec, Info info) {
    static constexpr std::array<uint32_t, 2> kFamilies{0, 1};
    if (spec.is_concurrent) {
        info.sharingMode = VK_SHARING_MODE_CONCURRENT;
        info.queueFamilyIndexCount = kFamilies.size();
        info.pQueueFamilyIndices = kFamilies.data();
    }
    return info;
}

uint8_t* row_of(const vidmm_mapping& mapping, uint32_t slice, uint32_t row) {
    return static_cast<uint8_t*>(mapping.data) + slice * mapping.slice_pitch +
           row * mapping.row_pitch;
}

}  // namespace

VkBufferCreateInfo buffer_info(const Spec& spec) {
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = spec.next,
        .size = spec.size,
        .usage = spec.usage != 0 ? spec.usage : VkFlags{VK_BUFFER_USAGE_VERTEX_BUFFER_BIT}};
    return with_sharing(spec, info);
}

VkImageCreateInfo image_info(const Spec& spec) {
    const VkImageCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .pNext = spec.next,
        .flags = spec.image_flags,
        .imageType = spec.depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
        .format = spec.format,
        .extent = {spec.width, spec.height, spec.depth},
        .mipLevels = spec.mips,
        .arrayLayers = spec.layers,
        .samples = spec.samples,
        .tiling = VK_IMAGE_TILING_OPTIMAL,
        .usage = spec.usage != 0 ? spec.usage : VkFlags{VK_IMAGE_USAGE_SAMPLED_BIT}};
    return with_sharing(spec, info);
}

Description::Description(const Spec& spec)
    : buffer{.struct_size = sizeof buffer,
             .flags = spec.flags,
             .info = &buffer_info_,
             .residence = spec.residence,
             .intent = spec.intent,
             .priority = spec.priority,
             .queue = spec.queue,
             .max_versions = spec.max_versions,
             .alignment = spec.alignment,
             .parent = spec.parent,
             .name = spec.name,
             .tag = spec.tag},
      image{.struct_size = sizeof image,
            .flags = spec.flags,
            .info = &image_info_,
            .residence = spec.residence,
            .priority = spec.priority,
            .resting_layout = spec.resting_layout,
            .queue = spec.queue,
            .max_versions = spec.max_versions,
            .parent = spec.parent,
            .name = spec.name,
            .tag = spec.tag},
      buffer_info_(buffer_info(spec)),
      image_info_(image_info(spec)) {}

vidmm_result create_resource(vidmm_manager* mm, const Spec& spec, vidmm_resource* resource) {
    const Description described(spec);
    return spec.is_image() ? vidmm_create_image(mm, &described.image, resource)
                           : vidmm_create_buffer(mm, &described.buffer, resource);
}

VkImageAspectFlags aspects_of(VkFormat format) {
    switch (format) {
        case VK_FORMAT_D16_UNORM:
        case VK_FORMAT_D32_SFLOAT: return VK_IMAGE_ASPECT_DEPTH_BIT;
        case VK_FORMAT_D32_SFLOAT_S8_UINT:
            return VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT;
        default: return VK_IMAGE_ASPECT_COLOR_BIT;
    }
}

std::vector<vidmm_region> parts_of(const Spec& spec) {
    if (!spec.is_image()) return {vidmm_region{.size = spec.size}};
    std::vector<vidmm_region> parts;
    for (VkImageAspectFlags aspect = 1; aspect <= VK_IMAGE_ASPECT_STENCIL_BIT; aspect <<= 1) {
        if ((aspects_of(spec.format) & aspect) == 0) continue;
        for (uint32_t layer = 0; layer < spec.layers; ++layer) {
            for (uint32_t mip = 0; mip < spec.mips; ++mip) {
                parts.push_back({.mip = mip,
                                 .layer = layer,
                                 .aspect = aspect,
                                 .width = std::max(spec.width >> mip, 1U),
                                 .height = std::max(spec.height >> mip, 1U),
                                 .depth = std::max(spec.depth >> mip, 1U)});
            }
        }
    }
    return parts;
}

Packing packing_of(const Spec& spec, const vidmm_region& region) {
    if (!spec.is_image()) return {.row_bytes = region.size};
    Packing packing = block_of(spec.format, region.aspect);
    const uint32_t side = packing.block_side;
    packing.row_bytes = uint64_t{(region.width + side - 1) / side} * packing.block_bytes;
    packing.rows = (region.height + side - 1) / side;
    packing.slices = region.depth;
    return packing;
}

Bytes read_mapping(const vidmm_mapping& mapping, const Packing& packing) {
    Bytes bytes(packing.size());
    uint8_t* to = bytes.data();
    for (uint32_t slice = 0; slice < packing.slices; ++slice) {
        for (uint32_t row = 0; row < packing.rows; ++row, to += packing.row_bytes) {
            std::memcpy(to, row_of(mapping, slice, row), packing.row_bytes);
        }
    }
    return bytes;
}

void write_mapping(const vidmm_mapping& mapping, const Packing& packing, const Bytes& bytes) {
    REQUIRE(bytes.size() == packing.size());
    const uint8_t* from = bytes.data();
    for (uint32_t slice = 0; slice < packing.slices; ++slice) {
        for (uint32_t row = 0; row < packing.rows; ++row, from += packing.row_bytes) {
            std::memcpy(row_of(mapping, slice, row), from, packing.row_bytes);
        }
    }
}

vidmm_mapping window_into(Bytes& part_bytes, const Spec& spec, const vidmm_region& part,
                          const vidmm_region& region) {
    const Packing whole = packing_of(spec, part);
    const uint64_t slice_pitch = whole.row_bytes * whole.rows;
    const uint64_t offset = region.offset + region.z * slice_pitch +
                            region.y / whole.block_side * whole.row_bytes +
                            uint64_t{region.x / whole.block_side} * whole.block_bytes;
    return {.data = part_bytes.data() + offset,
            .row_pitch = whole.row_bytes,
            .slice_pitch = slice_pitch};
}

Bytes pattern(uint64_t seed, uint64_t size) {
    // A prime period keeps large patterns cheap, and still shows bytes that are out of place.
    constexpr uint64_t kPeriod = 4093;
    Bytes bytes(size);
    uint64_t state = split_mix(seed);
    const uint64_t head = std::min(size, kPeriod);
    for (uint64_t at = 0; at < head; at += 8) {
        const uint64_t word = split_mix(state);
        std::memcpy(bytes.data() + at, &word, std::min<uint64_t>(8, head - at));
    }
    for (uint64_t at = head; at < size; at += kPeriod) {
        std::memcpy(bytes.data() + at, bytes.data(), std::min(kPeriod, size - at));
    }
    return bytes;
}

Bytes pattern(uint64_t seed, const Spec& spec, const vidmm_region& region) {
    const Packing packing = packing_of(spec, region);
    const uint64_t part = (uint64_t{region.layer} * 32 + region.mip) * 8 + region.aspect;
    Bytes bytes = pattern(seed + part * 0x100000001B3, packing.size());
    if (region.aspect == VK_IMAGE_ASPECT_DEPTH_BIT && packing.block_bytes == 4) {
        // Depth must lie between 0 and 1.
        for (size_t at = 3; at < bytes.size(); at += 4) bytes[at] = 0x3E;
    }
    return bytes;
}

Bytes pattern_of_all(uint64_t seed, const Spec& spec, const vidmm_region& region) {
    std::vector<vidmm_region> parts = parts_of(spec);
    std::ranges::stable_sort(parts, {}, &vidmm_region::mip);
    Bytes all;
    for (const vidmm_region& part : parts) {
        if (!covers(region, part)) continue;
        const Bytes bytes = pattern(seed, spec, part);
        all.insert(all.end(), bytes.begin(), bytes.end());
    }
    return all;
}

bool covers(const vidmm_region& region, const vidmm_region& part) {
    return (region.mip == VIDMM_ALL || region.mip == part.mip) &&
           (region.layer == VIDMM_ALL || region.layer == part.layer) &&
           (region.aspect == 0 || region.aspect == part.aspect);
}

void write_pattern(void* data, uint64_t seed, uint64_t size) {
    std::memcpy(data, pattern(seed, size).data(), size);
}

bool has_pattern(const void* data, uint64_t seed, uint64_t size) {
    return std::memcmp(data, pattern(seed, size).data(), size) == 0;
}

std::string difference(const uint8_t* actual, std::span<const uint8_t> expected,
                       std::span<const uint8_t> defined) {
    const size_t size = expected.size();
    for (size_t at = 0; at < size;) {
        size_t end = size;
        if (!defined.empty()) {
            // Whole runs at a time, so that the comparing is done by the C library.
            const void* start = std::memchr(defined.data() + at, 1, size - at);
            if (start == nullptr) break;
            at = static_cast<size_t>(static_cast<const uint8_t*>(start) - defined.data());
            if (const void* gap = std::memchr(start, 0, size - at)) {
                end = static_cast<size_t>(static_cast<const uint8_t*>(gap) - defined.data());
            }
        }
        if (std::memcmp(actual + at, expected.data() + at, end - at) != 0) {
            while (actual[at] == expected[at]) ++at;
            return "byte " + std::to_string(at) + " of " + std::to_string(size) + " is " +
                   std::to_string(actual[at]) + ", not " + std::to_string(expected[at]);
        }
        at = end;
    }
    return {};
}

}  // namespace vidmm::test
