// Buffers, images and their views.
#include <bit>

#include "devices/host/device.hpp"

namespace vidmm::devices::host {
namespace {

VkMemoryRequirements requirements_of(const Buffer& buffer) {
    if (buffer.pages) return {round_up(buffer.size, kSparsePageSize), kSparsePageSize, 1};
    constexpr VkBufferUsageFlags kDescriptorUsage =
        VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
        VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT;
    const uint64_t alignment = (buffer.usage & kDescriptorUsage) != 0 ? kDescriptorAlignment : 16;
    return {round_up(buffer.size, 4), alignment, 1};
}

VkMemoryRequirements requirements_of(const Image& image) {
    return {image.tiling.size(), kImageAlignment, 1};
}

void prefer_no_dedication(VkMemoryRequirements2& out) {
    if (auto* dedicated = find_output<VkMemoryDedicatedRequirements>(
            out.pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS)) {
        *dedicated = {dedicated->sType, dedicated->pNext};
    }
}

// One of `buffer` and `image` is null.
const char* why_not_bindable(const Memory& memory, uint64_t offset,
                             const VkMemoryRequirements& needs, VkBuffer buffer, VkImage image) {
    if (offset % needs.alignment != 0) return "the offset is misaligned";
    if (!range_fits(offset, needs.size, memory.size)) return "the range is outside the memory";
    if (!memory.is_dedicated()) return nullptr;
    if (memory.dedicated_buffer != buffer || memory.dedicated_image != image) {
        return "the memory is dedicated to another object";
    }
    return needs.size == memory.size ? nullptr : "dedicated memory must have the object's size";
}

VkResult place(Device& device, const char* call, const char* problem, Placement& placement,
               const Placement& wanted) {
    if (placement.memory != VK_NULL_HANDLE) problem = "the object is already bound";
    if (problem != nullptr) {
        device.report(call, problem);
        return kRefused;
    }
    placement = wanted;
    return VK_SUCCESS;
}

template <class Info>
bool is_sharing_valid(const Device& device, const Info& info) {
    return info.sharingMode == VK_SHARING_MODE_EXCLUSIVE ||
           concurrent_families(info, device.families.size()) != 0;
}

VkResult create_buffer(VkDevice handle, const VkBufferCreateInfo* info,
                       const VkAllocationCallbacks*, VkBuffer* out) {
    const Locked device(handle);
    if (info->size == 0 || info->usage == 0 || !is_sharing_valid(*device, *info)) {
        device->report("vkCreateBuffer", "the size, usage or list of queue families is not valid");
        return kRefused;
    }
    if (info->size > kMaxObjectSize) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    if ((info->flags &
         (VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT | VK_BUFFER_CREATE_SPARSE_ALIASED_BIT)) != 0) {
        device->report("vkCreateBuffer", "sparse residency and aliasing are not supported");
        return kRefused;
    }
    Buffer buffer{info->size, info->usage, info->sharingMode == VK_SHARING_MODE_EXCLUSIVE};
    if ((info->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) != 0) {
        buffer.pages.emplace(round_up(info->size, kSparsePageSize));
        buffer.sparse_address = device->take_addresses(info->size);
        device->keeps_clocks = true;
    }
    *out = device->buffers.add(std::move(buffer));
    return VK_SUCCESS;
}

void destroy_buffer(VkDevice handle, VkBuffer buffer, const VkAllocationCallbacks*) {
    const Locked device(handle);
    device->destroy(device->buffers, buffer, "vkDestroyBuffer");
}

void get_buffer_requirements(VkDevice handle, VkBuffer buffer, VkMemoryRequirements* out) {
    const Locked device(handle);
    const Buffer* found = device->find(device->buffers, buffer, "vkGetBufferMemoryRequirements");
    *out = found != nullptr ? requirements_of(*found) : VkMemoryRequirements{0, 1, 0};
}

void get_buffer_requirements2(VkDevice handle, const VkBufferMemoryRequirementsInfo2* info,
                              VkMemoryRequirements2* out) {
    get_buffer_requirements(handle, info->buffer, &out->memoryRequirements);
    prefer_no_dedication(*out);
}

VkResult bind_buffer(VkDevice handle, VkBuffer buffer_handle, VkDeviceMemory memory_handle,
                     VkDeviceSize offset) {
    const char* const call = "vkBindBufferMemory";
    const Locked device(handle);
    Buffer* buffer = device->find(device->buffers, buffer_handle, call);
    const Memory* memory = device->find(device->memories, memory_handle, call);
    if (buffer == nullptr || memory == nullptr) return kRefused;
    const char* problem =
        why_not_bindable(*memory, offset, requirements_of(*buffer), buffer_handle, VK_NULL_HANDLE);
    if (problem == nullptr) problem = why_no_address(*buffer, *memory);
    if (buffer->pages) problem = "the buffer is sparse";
    return place(*device, call, problem, buffer->placement, {memory_handle, offset});
}

VkResult bind_buffers(VkDevice handle, uint32_t count, const VkBindBufferMemoryInfo* infos) {
    for (const VkBindBufferMemoryInfo& info : std::span(infos, count)) {
        const VkResult result = bind_buffer(handle, info.buffer, info.memory, info.memoryOffset);
        if (result != VK_SUCCESS) return result;
    }
    return VK_SUCCESS;
}

VkDeviceAddress get_buffer_address(VkDevice handle, const VkBufferDeviceAddressInfo* info) {
    const char* const call = "vkGetBufferDeviceAddress";
    const Locked device(handle);
    const Buffer* buffer = device->find(device->buffers, info->buffer, call);
    if (buffer == nullptr) return 0;
    if ((buffer->usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) == 0) {
        device->report(call, "the buffer lacks device address usage");
        return 0;
    }
    if (buffer->pages) return buffer->sparse_address;
    const Memory* memory = device->find(device->memories, buffer->placement.memory, call);
    return memory != nullptr ? memory->address + buffer->placement.offset : 0;
}

bool is_image_supported(const VkImageCreateInfo& info) {
    VkImageFormatProperties limits;
    if (image_format_properties(info.format, info.imageType, info.tiling, info.flags, &limits) !=
        VK_SUCCESS) {
        return false;
    }
    const auto within = [](uint32_t value, uint32_t most) { return value != 0 && value <= most; };
    const auto [width, height, depth] = info.extent;
    const auto full_mips = static_cast<uint32_t>(std::bit_width(width | height | depth));
    return within(width, limits.maxExtent.width) && within(height, limits.maxExtent.height) &&
           within(depth, limits.maxExtent.depth) &&
           within(info.arrayLayers, limits.maxArrayLayers) &&
           within(info.mipLevels, info.samples == VK_SAMPLE_COUNT_1_BIT ? full_mips : 1) &&
           (info.samples & limits.sampleCounts) != 0 && info.usage != 0 &&
           (info.initialLayout == VK_IMAGE_LAYOUT_UNDEFINED ||
            info.initialLayout == VK_IMAGE_LAYOUT_PREINITIALIZED);
}

VkResult create_image(VkDevice handle, const VkImageCreateInfo* info, const VkAllocationCallbacks*,
                      VkImage* out) {
    const Locked device(handle);
    if (!is_image_supported(*info) || !is_sharing_valid(*device, *info)) {
        device->report("vkCreateImage", "an image of format ", info->format, ", ",
                       info->extent.width, "x", info->extent.height, "x", info->extent.depth,
                       ", with ", info->mipLevels, " mips, ", info->arrayLayers, " layers and ",
                       info->samples, " samples is not valid or not supported");
        return kRefused;
    }
    std::vector<SubresourceState> states(size_t{info->mipLevels} * info->arrayLayers,
                                         {info->initialLayout});
    *out = device->images.add({*info, Tiling(*info, ++device->images_made), std::move(states)});
    return VK_SUCCESS;
}

void destroy_image(VkDevice handle, VkImage image, const VkAllocationCallbacks*) {
    const Locked device(handle);
    device->destroy(device->images, image, "vkDestroyImage");
}

void get_image_requirements(VkDevice handle, VkImage image, VkMemoryRequirements* out) {
    const Locked device(handle);
    const Image* found = device->find(device->images, image, "vkGetImageMemoryRequirements");
    *out = found != nullptr ? requirements_of(*found) : VkMemoryRequirements{0, 1, 0};
}

void get_image_requirements2(VkDevice handle, const VkImageMemoryRequirementsInfo2* info,
                             VkMemoryRequirements2* out) {
    get_image_requirements(handle, info->image, &out->memoryRequirements);
    prefer_no_dedication(*out);
}

void get_subresource_layout(VkDevice handle, VkImage image_handle, const VkImageSubresource* part,
                            VkSubresourceLayout* out) {
    const char* const call = "vkGetImageSubresourceLayout";
    const Locked device(handle);
    *out = {};
    const Image* image = device->find(device->images, image_handle, call);
    if (image == nullptr) return;
    if (image->info.tiling != VK_IMAGE_TILING_LINEAR || part->mipLevel >= image->info.mipLevels ||
        part->arrayLayer >= image->info.arrayLayers) {
        return device->report(call, "the image is not linear, or has no such subresource");
    }
    *out = image->tiling.layout(*part);
}

VkResult bind_image(VkDevice handle, VkImage image_handle, VkDeviceMemory memory_handle,
                    VkDeviceSize offset) {
    const char* const call = "vkBindImageMemory";
    const Locked device(handle);
    Image* image = device->find(device->images, image_handle, call);
    const Memory* memory = device->find(device->memories, memory_handle, call);
    if (image == nullptr || memory == nullptr) return kRefused;
    const char* problem =
        why_not_bindable(*memory, offset, requirements_of(*image), VK_NULL_HANDLE, image_handle);
    return place(*device, call, problem, image->placement, {memory_handle, offset});
}

VkResult bind_images(VkDevice handle, uint32_t count, const VkBindImageMemoryInfo* infos) {
    for (const VkBindImageMemoryInfo& info : std::span(infos, count)) {
        const VkResult result = bind_image(handle, info.image, info.memory, info.memoryOffset);
        if (result != VK_SUCCESS) return result;
    }
    return VK_SUCCESS;
}

template <class Handle, class Object>
bool has_memory(Device& device, const ObjectTable<Handle, Object>& table, Handle handle,
                const char* call) {
    const Object* object = device.find(table, handle, call);
    return object != nullptr && device.find(device.memories, object->placement.memory, call);
}

VkResult create_buffer_view(VkDevice handle, const VkBufferViewCreateInfo* info,
                            const VkAllocationCallbacks*, VkBufferView* out) {
    const Locked device(handle);
    const Buffer* buffer = device->buffers.find(info->buffer);
    const bool is_sparse = buffer != nullptr && buffer->pages;
    if (!is_sparse && !has_memory(*device, device->buffers, info->buffer, "vkCreateBufferView")) {
        return kRefused;
    }
    *out = device->buffer_views.add({});
    return VK_SUCCESS;
}

void destroy_buffer_view(VkDevice handle, VkBufferView view, const VkAllocationCallbacks*) {
    const Locked device(handle);
    device->destroy(device->buffer_views, view, "vkDestroyBufferView");
}

VkResult create_image_view(VkDevice handle, const VkImageViewCreateInfo* info,
                           const VkAllocationCallbacks*, VkImageView* out) {
    const Locked device(handle);
    if (!has_memory(*device, device->images, info->image, "vkCreateImageView")) return kRefused;
    *out = device->image_views.add({});
    return VK_SUCCESS;
}

void destroy_image_view(VkDevice handle, VkImageView view, const VkAllocationCallbacks*) {
    const Locked device(handle);
    device->destroy(device->image_views, view, "vkDestroyImageView");
}

}  // namespace

EntryPoints resource_entry_points() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkCreateBuffer, create_buffer),
        VIDMM_ENTRY(vkDestroyBuffer, destroy_buffer),
        VIDMM_ENTRY(vkGetBufferMemoryRequirements, get_buffer_requirements),
        VIDMM_ENTRY(vkGetBufferMemoryRequirements2, get_buffer_requirements2),
        VIDMM_ENTRY(vkBindBufferMemory, bind_buffer),
        VIDMM_ENTRY(vkBindBufferMemory2, bind_buffers),
        VIDMM_ENTRY(vkGetBufferDeviceAddress, get_buffer_address),
        VIDMM_ENTRY(vkCreateImage, create_image),
        VIDMM_ENTRY(vkDestroyImage, destroy_image),
        VIDMM_ENTRY(vkGetImageMemoryRequirements, get_image_requirements),
        VIDMM_ENTRY(vkGetImageMemoryRequirements2, get_image_requirements2),
        VIDMM_ENTRY(vkGetImageSubresourceLayout, get_subresource_layout),
        VIDMM_ENTRY(vkBindImageMemory, bind_image),
        VIDMM_ENTRY(vkBindImageMemory2, bind_images),
        VIDMM_ENTRY(vkCreateBufferView, create_buffer_view),
        VIDMM_ENTRY(vkDestroyBufferView, destroy_buffer_view),
        VIDMM_ENTRY(vkCreateImageView, create_image_view),
        VIDMM_ENTRY(vkDestroyImageView, destroy_image_view),
    };
    return table;
}

}  // namespace vidmm::devices::host
