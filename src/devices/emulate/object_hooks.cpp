// Counts objects, and holds buffers and images to the profile's memory types.
#include "devices/emulate/layer.hpp"
#include "vulkan/format.hpp"

// The table rows of an object that the emulation only counts.
#define VIDMM_CREATE_ENTRY(name, kind)                                                \
    VIDMM_ENTRY(name, [](VkDevice device, auto... arguments) -> VkResult {            \
        Layer& layer = layer_of(device);                                              \
        VIDMM_MAY_FAIL(layer, name, VK_ERROR_OUT_OF_HOST_MEMORY);                     \
        return counted(layer, ObjectKind::kind, layer.vk.name(device, arguments...)); \
    })
#define VIDMM_DESTROY_ENTRY(name, kind)                                        \
    VIDMM_ENTRY(name, [](VkDevice device, auto object, auto allocator) {       \
        Layer& layer = layer_of(device);                                       \
        if (object != VK_NULL_HANDLE) layer.count_destroyed(ObjectKind::kind); \
        layer.vk.name(device, object, allocator);                              \
    })

namespace vidmm::devices::emulate {
namespace {

VkResult counted(Layer& layer, ObjectKind kind, VkResult result) {
    if (result == VK_SUCCESS) layer.count_created(kind);
    return result;
}

// Completes `binding`, or reports why it is not allowed. The caller holds the accounts' mutex.
bool check_binding(Layer& layer, const char* call, const VkMemoryRequirements& needs,
                   Binding& binding) {
    const auto found = layer.accounts.memories.find(binding.memory);
    if (found == layer.accounts.memories.end()) {
        layer.report(call, "the memory is null or was freed");
        return false;
    }
    const MemoryInfo& memory = found->second.info;
    if ((needs.memoryTypeBits >> memory.type & 1U) == 0) {
        layer.report(call, "memory type ", memory.type, " is not allowed for this object");
    } else if (binding.offset % needs.alignment != 0) {
        layer.report(call, "offset ", binding.offset, " is not aligned to ", needs.alignment);
    } else if (!range_fits(binding.offset, needs.size, memory.size)) {
        layer.report(call, needs.size, " bytes at ", binding.offset, " are outside memory of ",
                     memory.size);
    } else {
        binding.size = needs.size;
        binding.is_local = memory.is_local;
        return true;
    }
    return false;
}

void destroy_buffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks* allocator) {
    if (buffer == VK_NULL_HANDLE) return;
    Layer& layer = layer_of(device);
    {
        const std::lock_guard lock(layer.accounts.mutex);
        layer.accounts.buffers.erase(buffer);
    }
    layer.count_destroyed(ObjectKind::buffer);
    layer.vk.vkDestroyBuffer(device, buffer, allocator);
}

void get_buffer_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* out) {
    const Layer& layer = layer_of(device);
    layer.vk.vkGetBufferMemoryRequirements(device, buffer, out);
    out->memoryTypeBits = layer.model.types_for(out->memoryTypeBits);
}

void get_buffer_requirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                              VkMemoryRequirements2* out) {
    const Layer& layer = layer_of(device);
    layer.vk.vkGetBufferMemoryRequirements2(device, info, out);
    uint32_t& bits = out->memoryRequirements.memoryTypeBits;
    bits = layer.model.types_for(bits);
}

VkResult bind_one_buffer(Layer& layer, const char* call, const VkBindBufferMemoryInfo& info) {
    VkMemoryRequirements needs;
    get_buffer_requirements(layer.device, info.buffer, &needs);
    Binding binding{.buffer = info.buffer, .memory = info.memory, .offset = info.memoryOffset};
    const std::lock_guard lock(layer.accounts.mutex);
    if (!check_binding(layer, call, needs, binding)) return kMisuse;
    const VkResult result = layer.vk.vkBindBufferMemory2(layer.device, 1, &info);
    if (result == VK_SUCCESS) layer.accounts.buffers[info.buffer] = binding;
    return result;
}

VkResult create_image(VkDevice device, const VkImageCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkImage* out) {
    Layer& layer = layer_of(device);
    VIDMM_MAY_FAIL(layer, vkCreateImage, VK_ERROR_OUT_OF_HOST_MEMORY);
    const VkResult result = layer.vk.vkCreateImage(device, info, allocator, out);
    if (result != VK_SUCCESS) return result;
    const bool is_multisampled = info->samples != VK_SAMPLE_COUNT_1_BIT;
    const std::lock_guard lock(layer.accounts.mutex);
    layer.accounts.images[*out] = {
        .binding = {.image = *out, .is_optimal = info->tiling != VK_IMAGE_TILING_LINEAR},
        .format = info->format,
        .extent = info->extent,
        .is_multisampled = is_multisampled,
        .is_disjoint = (info->flags & VK_IMAGE_CREATE_DISJOINT_BIT) != 0,
        .needs_video_memory =
            is_multisampled || vulkan::format_aspects(info->format) != VK_IMAGE_ASPECT_COLOR_BIT,
    };
    return counted(layer, ObjectKind::image, result);
}

void destroy_image(VkDevice device, VkImage image, const VkAllocationCallbacks* allocator) {
    if (image == VK_NULL_HANDLE) return;
    Layer& layer = layer_of(device);
    {
        const std::lock_guard lock(layer.accounts.mutex);
        if (layer.accounts.images.erase(image) == 0) {
            return layer.report("vkDestroyImage", "the image was destroyed");
        }
    }
    layer.count_destroyed(ObjectKind::image);
    layer.vk.vkDestroyImage(device, image, allocator);
}

void restrict_image_types(Layer& layer, VkImage image, VkMemoryRequirements& needs) {
    if (!layer.model.is_emulated()) return;
    const std::lock_guard lock(layer.accounts.mutex);
    const auto found = layer.accounts.images.find(image);
    needs.memoryTypeBits =
        layer.model.types_for(needs.memoryTypeBits, found != layer.accounts.images.end() &&
                                                        found->second.needs_video_memory);
}

void get_image_requirements(VkDevice device, VkImage image, VkMemoryRequirements* out) {
    Layer& layer = layer_of(device);
    layer.vk.vkGetImageMemoryRequirements(device, image, out);
    restrict_image_types(layer, image, *out);
}

void get_image_requirements2(VkDevice device, const VkImageMemoryRequirementsInfo2* info,
                             VkMemoryRequirements2* out) {
    Layer& layer = layer_of(device);
    layer.vk.vkGetImageMemoryRequirements2(device, info, out);
    restrict_image_types(layer, info->image, out->memoryRequirements);
}

// Synchronization validation gives each image and allocation the next free addresses of a space of
// its own, and lets a copy to a compressed image run past the image's end. A passing allocation
// leaves a gap there, so that the overrun is not reported as a hazard on a neighbour.
void leave_gap_after(Layer& layer, const ImageRecord& image) {
    const vulkan::TexelBlock block = vulkan::texel_block(image.format, VK_IMAGE_ASPECT_COLOR_BIT);
    if (!layer.below.is_validated || block.width == 1) return;
    const VkMemoryAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = uint64_t{image.extent.width + block.width} * block.bytes};
    VkDeviceMemory gap = VK_NULL_HANDLE;
    if (layer.vk.vkAllocateMemory(layer.device, &info, nullptr, &gap) == VK_SUCCESS) {
        layer.vk.vkFreeMemory(layer.device, gap, nullptr);
    }
}

VkResult bind_one_image(Layer& layer, const char* call, const VkBindImageMemoryInfo& info) {
    const std::lock_guard lock(layer.accounts.mutex);
    const auto found = layer.accounts.images.find(info.image);
    if (found == layer.accounts.images.end()) {
        layer.report(call, "the image is null or was destroyed");
        return kMisuse;
    }
    ImageRecord& image = found->second;
    // Planes that are bound one by one are not tracked.
    if (image.is_disjoint) return layer.vk.vkBindImageMemory2(layer.device, 1, &info);

    VkMemoryRequirements needs;
    layer.vk.vkGetImageMemoryRequirements(layer.device, info.image, &needs);
    needs.memoryTypeBits = layer.model.types_for(needs.memoryTypeBits, image.needs_video_memory);
    Binding binding = image.binding;
    binding.memory = info.memory;
    binding.offset = info.memoryOffset;
    if (!check_binding(layer, call, needs, binding)) return kMisuse;
    const VkResult result = layer.vk.vkBindImageMemory2(layer.device, 1, &info);
    if (result != VK_SUCCESS) return result;
    image.binding = binding;
    leave_gap_after(layer, image);
    return VK_SUCCESS;
}

template <class Info>
VkResult bind_all(VkDevice device, const char* call, const Info* infos, uint32_t count,
                  VkResult (*bind_one)(Layer&, const char*, const Info&)) {
    Layer& layer = layer_of(device);
    if (layer.call_fails(call)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; ++i) {
        result = bind_one(layer, call, infos[i]);
    }
    return result;
}

VkResult bind_buffer(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
    const VkBindBufferMemoryInfo info{VK_STRUCTURE_TYPE_BIND_BUFFER_MEMORY_INFO, nullptr, buffer,
                                      memory, offset};
    return bind_all(device, "vkBindBufferMemory", &info, 1, bind_one_buffer);
}

VkResult bind_buffers(VkDevice device, uint32_t count, const VkBindBufferMemoryInfo* infos) {
    return bind_all(device, "vkBindBufferMemory2", infos, count, bind_one_buffer);
}

VkResult bind_image(VkDevice device, VkImage image, VkDeviceMemory memory, VkDeviceSize offset) {
    const VkBindImageMemoryInfo info{VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_INFO, nullptr, image,
                                     memory, offset};
    return bind_all(device, "vkBindImageMemory", &info, 1, bind_one_image);
}

VkResult bind_images(VkDevice device, uint32_t count, const VkBindImageMemoryInfo* infos) {
    return bind_all(device, "vkBindImageMemory2", infos, count, bind_one_image);
}

void destroy_command_pool(VkDevice device, VkCommandPool pool,
                          const VkAllocationCallbacks* allocator) {
    if (pool == VK_NULL_HANDLE) return;
    Layer& layer = layer_of(device);
    {
        const std::lock_guard lock(layer.accounts.mutex);
        layer.count_destroyed(ObjectKind::command_buffer, layer.accounts.pool_sizes[pool]);
        layer.accounts.pool_sizes.erase(pool);
    }
    layer.count_destroyed(ObjectKind::command_pool);
    layer.vk.vkDestroyCommandPool(device, pool, allocator);
}

VkResult allocate_command_buffers(VkDevice device, const VkCommandBufferAllocateInfo* info,
                                  VkCommandBuffer* out) {
    Layer& layer = layer_of(device);
    std::fill_n(out, info->commandBufferCount, VK_NULL_HANDLE);
    VIDMM_MAY_FAIL(layer, vkAllocateCommandBuffers, VK_ERROR_OUT_OF_HOST_MEMORY);
    const VkResult result = layer.vk.vkAllocateCommandBuffers(device, info, out);
    if (result != VK_SUCCESS) return result;
    const std::lock_guard lock(layer.accounts.mutex);
    layer.accounts.pool_sizes[info->commandPool] += info->commandBufferCount;
    layer.count_created(ObjectKind::command_buffer, info->commandBufferCount);
    return VK_SUCCESS;
}

void free_command_buffers(VkDevice device, VkCommandPool pool, uint32_t count,
                          const VkCommandBuffer* buffers) {
    Layer& layer = layer_of(device);
    const auto nulls = static_cast<uint32_t>(std::count(buffers, buffers + count, VK_NULL_HANDLE));
    layer.vk.vkFreeCommandBuffers(device, pool, count, buffers);
    const std::lock_guard lock(layer.accounts.mutex);
    layer.accounts.pool_sizes[pool] -= count - nulls;
    layer.count_destroyed(ObjectKind::command_buffer, count - nulls);
}

// A real failure also ends the recording, so that the buffer can be begun again.
VkResult end_command_buffer(VkCommandBuffer commands) {
    Layer& layer = layer_of(commands);
    const VkResult result = layer.vk.vkEndCommandBuffer(commands);
    VIDMM_MAY_FAIL(layer, vkEndCommandBuffer, VK_ERROR_OUT_OF_HOST_MEMORY);
    return result;
}

}  // namespace

EntryPoints object_hooks() {
    static const EntryPoint table[] = {
        VIDMM_CREATE_ENTRY(vkCreateBuffer, buffer),
        VIDMM_ENTRY(vkDestroyBuffer, destroy_buffer),
        VIDMM_ENTRY(vkGetBufferMemoryRequirements, get_buffer_requirements),
        VIDMM_ENTRY(vkGetBufferMemoryRequirements2, get_buffer_requirements2),
        VIDMM_ENTRY(vkBindBufferMemory, bind_buffer),
        VIDMM_ENTRY(vkBindBufferMemory2, bind_buffers),
        VIDMM_ENTRY(vkCreateImage, create_image),
        VIDMM_ENTRY(vkDestroyImage, destroy_image),
        VIDMM_ENTRY(vkGetImageMemoryRequirements, get_image_requirements),
        VIDMM_ENTRY(vkGetImageMemoryRequirements2, get_image_requirements2),
        VIDMM_ENTRY(vkBindImageMemory, bind_image),
        VIDMM_ENTRY(vkBindImageMemory2, bind_images),
        VIDMM_CREATE_ENTRY(vkCreateBufferView, buffer_view),
        VIDMM_DESTROY_ENTRY(vkDestroyBufferView, buffer_view),
        VIDMM_CREATE_ENTRY(vkCreateImageView, image_view),
        VIDMM_DESTROY_ENTRY(vkDestroyImageView, image_view),
        VIDMM_CREATE_ENTRY(vkCreateFence, fence),
        VIDMM_DESTROY_ENTRY(vkDestroyFence, fence),
        VIDMM_FALLIBLE_ENTRY(vkResetFences, VK_ERROR_OUT_OF_DEVICE_MEMORY),
        VIDMM_CREATE_ENTRY(vkCreateCommandPool, command_pool),
        VIDMM_ENTRY(vkDestroyCommandPool, destroy_command_pool),
        VIDMM_FALLIBLE_ENTRY(vkResetCommandPool, VK_ERROR_OUT_OF_DEVICE_MEMORY),
        VIDMM_ENTRY(vkAllocateCommandBuffers, allocate_command_buffers),
        VIDMM_ENTRY(vkFreeCommandBuffers, free_command_buffers),
        VIDMM_FALLIBLE_ENTRY(vkBeginCommandBuffer, VK_ERROR_OUT_OF_HOST_MEMORY),
        VIDMM_ENTRY(vkEndCommandBuffer, end_command_buffer),
        VIDMM_FALLIBLE_ENTRY(vkResetCommandBuffer, VK_ERROR_OUT_OF_DEVICE_MEMORY),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
