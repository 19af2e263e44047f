#include "vulkan/creation_info.hpp"

#include <cstring>
#include <mutex>
#include <numeric>

#include "vulkan/format.hpp"
#include "vulkan/views.hpp"

namespace vidmm::vulkan {
namespace {

// The transfer bits of buffers and of images are the same.
uint32_t copy_access_of(uint64_t usage) {
    return ((usage & VK_BUFFER_USAGE_TRANSFER_SRC_BIT) != 0 ? uint32_t{VIDMM_READ} : 0) |
           ((usage & VK_BUFFER_USAGE_TRANSFER_DST_BIT) != 0 ? uint32_t{VIDMM_WRITE} : 0);
}

uint64_t family_mask(VkSharingMode mode, uint32_t count, const uint32_t* families) {
    if (mode != VK_SHARING_MODE_CONCURRENT) return 0;
    if (count < 2 || families == nullptr) {
        core::fail(VIDMM_ERROR_BAD_QUEUE, "concurrent sharing needs two or more queue families");
    }
    uint64_t mask = 0;
    for (const uint32_t family : std::span(families, count)) {
        if (family >= 64) core::fail(VIDMM_ERROR_BAD_QUEUE, "there is no queue family %u", family);
        mask |= 1ULL << family;
    }
    return mask;
}

VkImageLayout layout_for(VkImageLayout wanted, VkImageUsageFlags usage) {
    if (wanted != VK_IMAGE_LAYOUT_UNDEFINED) return wanted;
    if ((usage & VK_IMAGE_USAGE_STORAGE_BIT) != 0) return VK_IMAGE_LAYOUT_GENERAL;
    if ((usage & VK_IMAGE_USAGE_SAMPLED_BIT) != 0) return VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;
    if ((usage & VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT) != 0)
        return VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL;
    if ((usage & VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT) != 0) {
        return VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL;
    }
    return VK_IMAGE_LAYOUT_GENERAL;
}

// Of the members in which keys usually differ.
uint64_t hash_of(const CreationKey& key) {
    const auto mix = [](uint64_t high, uint64_t low, uint64_t odd) {
        return (high << 24 ^ low) * odd;
    };
    return mix(key.flags, key.usage, 0x9E3779B97F4A7C15) +
           mix(key.extent.width, key.extent.height, 0xC2B2AE3D27D4EB4F) +
           mix(key.extent.depth, key.layers, 0x165667B19E3779F9) +
           mix(key.mips, static_cast<uint32_t>(key.format), 0xD6E8FEB86659FD93);
}

}  // namespace

const char* immobility_of(uint64_t buffer_usage) {
    constexpr uint64_t kMicromapStorage = 0x01000000;
    return (buffer_usage &
            (VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR | kMicromapStorage)) != 0
               ? "holds acceleration structures or micromaps, which cannot be copied as bytes"
               : nullptr;
}

VkImageCreateInfo CreationKey::image_info() const {
    return {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
            .flags = flags,
            .imageType = type,
            .format = format,
            .extent = extent,
            .mipLevels = mips,
            .arrayLayers = layers,
            .samples = samples,
            .tiling = tiling,
            .usage = usage,
            .initialLayout = initial_layout};
}

bool is_within(const VkImageCreateInfo& info, const VkImageFormatProperties& limits) {
    return info.extent.width <= limits.maxExtent.width &&
           info.extent.height <= limits.maxExtent.height &&
           info.extent.depth <= limits.maxExtent.depth && info.mipLevels <= limits.maxMipLevels &&
           info.arrayLayers <= limits.maxArrayLayers && (limits.sampleCounts & info.samples) != 0;
}

VulkanCreationInfo::VulkanCreationInfo(const Dispatch& vk, const CreationKey& description,
                                       ViewFormats view_formats)
    : key(description), view_format_count(static_cast<uint32_t>(view_formats.size())) {
    std::ranges::copy(view_formats, view_formats_.begin());
    uint32_t family_count = 0;
    for (uint64_t rest = key.concurrent_families; rest != 0; rest &= rest - 1) {
        families_[family_count++] = static_cast<uint32_t>(std::countr_zero(rest));
    }
    is_image = key.is_image != 0;
    is_complete = key.has_foreign_chain == 0;
    concurrent_families = key.concurrent_families;
    if (!is_complete) immobility = "has a structure in its pNext chain that cannot be kept";
    const VkSharingMode sharing =
        is_exclusive() ? VK_SHARING_MODE_EXCLUSIVE : VK_SHARING_MODE_CONCURRENT;
    if (!is_image) {
        buffer_info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                       .flags = key.flags,
                       .sharingMode = sharing,
                       .queueFamilyIndexCount = family_count,
                       .pQueueFamilyIndices = families_.data()};
        describe_buffer();
        return;
    }
    image_info = key.image_info();
    image_info.sharingMode = sharing;
    image_info.queueFamilyIndexCount = family_count;
    image_info.pQueueFamilyIndices = families_.data();
    describe_image(vk);
}

bool VulkanCreationInfo::matches(const CreationKey& other, ViewFormats view_formats) const {
    static_assert(std::has_unique_object_representations_v<CreationKey>);
    return std::memcmp(&key, &other, sizeof key) == 0 &&
           std::ranges::equal(view_formats, listed_formats());
}

void VulkanCreationInfo::describe_buffer() {
    usage = uint64_t{key.upper_usage} << 32 | key.usage |
            (key.has_exact_usage != 0 ? 0 : kBufferTransfer);
    copy_access = copy_access_of(usage);
    buffer_info.usage = static_cast<VkBufferUsageFlags>(usage);
    // Older drivers know only `usage`, and the newest bits exist only in the structure.
    constexpr uint64_t kFirstNewBit = uint64_t{1} << 31;
    if (usage >= kFirstNewBit) {
        buffer_usage_.usage = usage;
        buffer_info.pNext = &buffer_usage_;
    }
    if ((key.flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) != 0)
        refusal = "is sparse; bind raw memory to it instead";
    if (key.is_stable != 0) buffer_info.flags |= VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
    if (key.flags != 0) immobility = "has creation flags that tie it to its memory";
    if (const char* reason = immobility_of(usage)) immobility = reason;
}

void VulkanCreationInfo::describe_image(const Dispatch& vk) {
    aspects = format_aspects(key.format);
    layout = key.resting_layout;
    const bool has_one_plane = texel_block(key.format, aspects & (0 - aspects)).bytes != 0;
    has_view = has_one_plane && (view_usage(vk, key, key.format) & kViewUsage) != 0;
    mip_count = key.mips;
    subresource_count = key.mips * key.layers;
    if ((key.flags & (VK_IMAGE_CREATE_SPARSE_BINDING_BIT | VK_IMAGE_CREATE_DISJOINT_BIT)) != 0) {
        refusal = "is sparse or disjoint; bind raw memory to it instead";
        return;
    }

    transfers = (key.usage & kImageTransfer) == kImageTransfer;
    if (key.tiling <= VK_IMAGE_TILING_LINEAR) {
        const auto fits = [&](VkImageUsageFlags wanted) {
            VkImageFormatProperties limits{};
            const VkResult result = vk.vkGetPhysicalDeviceImageFormatProperties(
                vk.physical_device, key.format, key.type, key.tiling, wanted, key.flags, &limits);
            if (result == VK_ERROR_FORMAT_NOT_SUPPORTED) return false;
            check(result, "vkGetPhysicalDeviceImageFormatProperties");
            return is_within(image_info, limits);
        };
        transfers = key.has_exact_usage == 0 &&
                    (key.usage & VK_IMAGE_USAGE_TRANSIENT_ATTACHMENT_BIT) == 0 &&
                    fits(key.usage | kImageTransfer);
        // Structures that are not known here can change what the device allows.
        if (!transfers && is_complete && (key.usage == 0 || !fits(key.usage))) {
            refusal = "has a format, usage, size or sample count that the device does not support";
            return;
        }
    }
    if (transfers) image_info.usage |= kImageTransfer;
    usage = image_info.usage;
    if (has_one_plane && key.samples == VK_SAMPLE_COUNT_1_BIT) copy_access = copy_access_of(usage);
    // A chain that is passed on as it is keeps its stencil usage.
    if (key.stencil_usage != 0 && !(is_complete && transfers))
        copy_access &= copy_access_of(key.stencil_usage);
    if (!transfers || !has_one_plane || (key.flags & VK_IMAGE_CREATE_PROTECTED_BIT) != 0 ||
        key.initial_layout != VK_IMAGE_LAYOUT_UNDEFINED) {
        immobility = "is of a kind that cannot be copied";
    }
    is_reusable = is_complete && key.initial_layout == VK_IMAGE_LAYOUT_UNDEFINED;
    if (copy_access != 0) {
        // Where a texel is no power of two, the first plane may have to start further in.
        constexpr uint64_t kLargestAlignment = 32;
        packed_size = for_planes(0, [](const Plane&) {}) + kLargestAlignment;
    }

    if (view_format_count != 0) {
        format_list_ = {VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO, nullptr, view_format_count,
                        view_formats_.data()};
        image_info.pNext = &format_list_;
    }
    if (key.stencil_usage != 0) {
        stencil_usage_ = {VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO, image_info.pNext,
                          key.stencil_usage | (transfers ? kImageTransfer : 0)};
        image_info.pNext = &stencil_usage_;
    }
}

VkExtent3D VulkanCreationInfo::mip_extent(uint32_t mip) const {
    return {std::max(key.extent.width >> mip, 1U), std::max(key.extent.height >> mip, 1U),
            std::max(key.extent.depth >> mip, 1U)};
}

const char* VulkanCreationInfo::measure(const vidmm_region& region,
                                        core::CopyFootprint& footprint) const {
    vidmm_region& box = footprint.region = region;
    if (box.offset != 0 || box.size != 0) return "an image's region has no byte offset or size";
    if (box.mip >= key.mips || box.layer >= key.layers) return "it has no such mip or layer";
    if (box.aspect == 0) box.aspect = aspects & (0 - aspects);
    if (!std::has_single_bit(box.aspect) || (box.aspect & aspects) == 0) {
        return "the region must have one of its aspects";
    }
    const TexelBlock block = texel_block(key.format, box.aspect);
    const VkExtent3D size = mip_extent(box.mip);
    const auto check_axis = [](uint32_t start, uint32_t& length, uint32_t end,
                               uint32_t step) -> const char* {
        if (start >= end || length > end - start)
            return "the region reaches outside the subresource";
        if (length == 0) length = end - start;
        const bool is_aligned = start % step == 0 && (length % step == 0 || start + length == end);
        return is_aligned ? nullptr : "the region cuts through compressed blocks";
    };
    for (const char* problem : {check_axis(box.x, box.width, size.width, block.width),
                                check_axis(box.y, box.height, size.height, block.height),
                                check_axis(box.z, box.depth, size.depth, 1)}) {
        if (problem != nullptr) return problem;
    }
    footprint.row_pitch = uint64_t{(box.width + block.width - 1) / block.width} * block.bytes;
    footprint.slice_pitch = footprint.row_pitch * ((box.height + block.height - 1) / block.height);
    footprint.size = footprint.slice_pitch * box.depth;
    footprint.alignment = std::lcm(block.bytes, 4U);
    return nullptr;
}

uint32_t VulkanCreationInfo::subresource_filled_by(const core::CopyFootprint& footprint) const {
    const vidmm_region& box = footprint.region;
    const bool is_filled = box.aspect == aspects &&
                           VkExtent3D{box.width, box.height, box.depth} == mip_extent(box.mip);
    return is_filled ? box.layer * key.mips + box.mip : core::kNone;
}

namespace {

CreationKey buffer_key(const VkBufferCreateInfo& info, bool has_exact_usage,
                       uint64_t more_families) {
    const BufferUsage usage = usage_of(info);
    return {.has_foreign_chain = usage.has_other_structures,
            .flags = info.flags,
            .usage = static_cast<uint32_t>(usage.flags),
            .upper_usage = static_cast<uint32_t>(usage.flags >> 32),
            .has_exact_usage = has_exact_usage || !ChainWithUsage::is_possible(info.pNext),
            .concurrent_families =
                more_families | family_mask(info.sharingMode, info.queueFamilyIndexCount,
                                            info.pQueueFamilyIndices)};
}

}  // namespace

InfoRef CreationInfoCache::for_buffer(const VkBufferCreateInfo& info, bool has_exact_usage,
                                      uint64_t more_families) {
    return intern(buffer_key(info, has_exact_usage, more_families));
}

InfoRef CreationInfoCache::for_stable_buffer(const VkBufferCreateInfo& info, uint64_t families) {
    CreationKey key = buffer_key(info, false, families);
    key.is_stable = 1;
    return intern(key);
}

InfoRef CreationInfoCache::for_image(const VkImageCreateInfo& info, VkImageLayout resting_layout,
                                     bool has_exact_usage, uint64_t more_families) {
    CreationKey key{.is_image = 1,
                    .flags = info.flags,
                    .usage = info.usage,
                    .has_exact_usage = has_exact_usage,
                    .concurrent_families =
                        more_families | family_mask(info.sharingMode, info.queueFamilyIndexCount,
                                                    info.pQueueFamilyIndices),
                    .type = info.imageType,
                    .format = info.format,
                    .extent = info.extent,
                    .mips = info.mipLevels,
                    .layers = info.arrayLayers,
                    .samples = info.samples,
                    .tiling = info.tiling,
                    .initial_layout = info.initialLayout,
                    .resting_layout = layout_for(resting_layout, info.usage)};
    ViewFormats view_formats;
    for_chain(info.pNext, [&](VkStructureType type, const void* structure) {
        const auto* formats = static_cast<const VkImageFormatListCreateInfo*>(structure);
        if (type == VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO) {
            key.stencil_usage =
                static_cast<const VkImageStencilUsageCreateInfo*>(structure)->stencilUsage;
        } else if (type != VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO) {
            key.has_foreign_chain = 1;
        } else if (formats->viewFormatCount <= VulkanCreationInfo::kMostViewFormats) {
            // A longer list is left out, which allows every compatible format.
            view_formats = {formats->pViewFormats, formats->viewFormatCount};
        }
    });
    return intern(key, view_formats);
}

CreationInfoCache::Chain& CreationInfoCache::bucket_of(const CreationKey& key) {
    return buckets_[hash_of(key) >> 32 & (buckets_.size() - 1)];
}

void CreationInfoCache::sweep() {
    size_t in_use = 0;
    for (const Chain& chain : buckets_) {
        for (const auto* one = chain.get(); one != nullptr; one = one->next.get())
            in_use += one->references != 0;
    }
    const size_t size = std::max(kFirstBuckets, std::bit_ceil(2 * in_use));
    count_ = 0;
    for (Chain& chain : std::exchange(buckets_, core::Vector<Chain>(size, memory_))) {
        while (chain) {
            Chain one = std::move(chain);
            chain = std::move(one->next);
            if (one->references == 0) continue;
            Chain& bucket = bucket_of(one->key);
            one->next = std::move(bucket);
            bucket = std::move(one);
            ++count_;
        }
    }
}

const VulkanCreationInfo* CreationInfoCache::add(const CreationKey& key, ViewFormats view_formats) {
    if (count_ == buckets_.size()) sweep();
    Chain added = core::make_owned<VulkanCreationInfo>(memory_, vk_, key, view_formats);
    Chain& bucket = bucket_of(key);
    added->next = std::move(bucket);
    bucket = std::move(added);
    ++count_;
    return bucket.get();
}

InfoRef CreationInfoCache::intern(const CreationKey& key, ViewFormats view_formats) {
    const std::lock_guard guard(lock_);
    const VulkanCreationInfo* found = bucket_of(key).get();
    while (found != nullptr && !found->matches(key, view_formats)) found = found->next.get();
    if (found == nullptr) found = add(key, view_formats);
    found->retain();
    return InfoRef(found);
}

}  // namespace vidmm::vulkan
