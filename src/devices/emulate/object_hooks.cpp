// Counts objects, and holds buffers and images to the profile's memory types.
#include "devices/emulate/layer.hpp"
#include "devices/emulate/maintenance5.hpp"
#include "vulkan/format.hpp"

// The table rows of an object that the emulation only counts.
#define VIDMM_CREATE_ENTRY(name, kind)                                               \
    VIDMM_ENTRY(name, [](VkDevice device, auto... arguments) -> VkResult {           \
        Layer& layer = layer_of(device);                                             \
        VIDMM_MAY_FAIL(layer, name, VK_ERROR_OUT_OF_HOST_MEMORY);                    \
        return layer.counted(ObjectKind::kind, layer.vk.name(device, arguments...)); \
    })
#define VIDMM_DESTROY_ENTRY(name, kind)                                        \
    VIDMM_ENTRY(name, [](VkDevice device, auto object, auto allocator) {       \
        Layer& layer = layer_of(device);                                       \
        if (object != VK_NULL_HANDLE) layer.count_destroyed(ObjectKind::kind); \
        layer.vk.name(device, object, allocator);                              \
    })

namespace vidmm::devices::emulate {
namespace {

// Notes how presented families share a resource, and restates that for the device below. Empty,
// with a report, if the list of families is not valid.
template <class CreateInfo>
std::optional<Sharing> share(Layer& layer, const char* call, CreateInfo& info) {
    Sharing sharing;
    if (layer.presented.empty()) return sharing;
    if (info.sharingMode == VK_SHARING_MODE_CONCURRENT) {
        sharing.concurrent = concurrent_families(info, layer.presented.size());
        if (sharing.concurrent == 0) {
            layer.report(call, "the list of queue families is not valid");
            return {};
        }
    } else if (layer.shares_one_queue()) {
        sharing.owners = std::make_shared<Owners>();
    }
    if (layer.shares_one_queue()) info.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
    return sharing;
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

VkResult create_buffer(VkDevice device, const VkBufferCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkBuffer* out) {
    Layer& layer = layer_of(device);
    VIDMM_MAY_FAIL(layer, vkCreateBuffer, VK_ERROR_OUT_OF_HOST_MEMORY);
    if (const uint64_t most = layer.model.max_buffer_size; most != 0 && info->size > most) {
        layer.report("vkCreateBuffer", info->size, " bytes are above maxBufferSize, ", most);
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    VkBufferCreateInfo real = *info;
    if (const auto* flags = find_input<BufferUsageFlags2>(info->pNext, kBufferUsageFlags2Type)) {
        real.usage = static_cast<VkBufferUsageFlags>(flags->usage);
    }
    const Unlinked usage(real.pNext, kBufferUsageFlags2Type, true);
    std::optional<Sharing> sharing = share(layer, "vkCreateBuffer", real);
    if (!sharing) return kMisuse;
    const VkResult result = layer.vk.vkCreateBuffer(device, &real, allocator, out);
    if (result != VK_SUCCESS) return result;
    const std::lock_guard lock(layer.accounts.mutex);
    layer.accounts.buffers[*out] = {{}, real.size, real.usage, std::move(*sharing)};
    return layer.counted(ObjectKind::buffer, result);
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
    out->memoryTypeBits = layer.model.types_for_buffer(out->memoryTypeBits);
}

void get_buffer_requirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                              VkMemoryRequirements2* out) {
    const Layer& layer = layer_of(device);
    layer.vk.vkGetBufferMemoryRequirements2(device, info, out);
    uint32_t& bits = out->memoryRequirements.memoryTypeBits;
    bits = layer.model.types_for_buffer(bits);
}

VkResult bind_one_buffer(Layer& layer, const char* call, const VkBindBufferMemoryInfo& info) {
    VkMemoryRequirements needs;
    get_buffer_requirements(layer.device, info.buffer, &needs);
    Binding binding{.buffer = info.buffer, .memory = info.memory, .offset = info.memoryOffset};
    const std::lock_guard lock(layer.accounts.mutex);
    if (!check_binding(layer, call, needs, binding)) return kMisuse;
    const VkResult result = layer.vk.vkBindBufferMemory2(layer.device, 1, &info);
    if (result == VK_SUCCESS) layer.accounts.buffers[info.buffer].binding = binding;
    return result;
}

VkResult create_image(VkDevice device, const VkImageCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkImage* out) {
    Layer& layer = layer_of(device);
    VIDMM_MAY_FAIL(layer, vkCreateImage, VK_ERROR_OUT_OF_HOST_MEMORY);
    VkImageCreateInfo real = *info;
    real.format = stand_in_for(info->format);
    std::optional<Sharing> sharing = share(layer, "vkCreateImage", real);
    if (!sharing) return kMisuse;
    const VkResult result = layer.vk.vkCreateImage(device, &real, allocator, out);
    if (result != VK_SUCCESS) return result;
    if (sharing->owners)
        sharing->owners->subresources.resize(size_t{info->mipLevels} * info->arrayLayers);
    const std::lock_guard lock(layer.accounts.mutex);
    layer.accounts.images[*out] = {
        {.image = *out, .is_optimal = info->tiling != VK_IMAGE_TILING_LINEAR},
        real,
        std::move(*sharing)};
    return layer.counted(ObjectKind::image, result);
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

// Turns the real device's requirements into the profile's. `dedicated` may be null.
void present_requirements(Layer& layer, VkImage image, VkMemoryRequirements& needs,
                          VkMemoryDedicatedRequirements* dedicated) {
    const MemoryModel& model = layer.model;
    if (!model.is_emulated()) return;
    const std::lock_guard lock(layer.accounts.mutex);
    const auto found = layer.accounts.images.find(image);
    if (found == layer.accounts.images.end()) return;
    const VkImageCreateInfo& info = found->second.info;
    needs.memoryTypeBits = model.types_for(needs.memoryTypeBits, model.types_accepting(info));

    constexpr VkImageUsageFlags kAttachment =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    const uint64_t large = model.spec.dedicated_attachment_size;
    if (dedicated != nullptr && large != 0 && needs.size >= large &&
        (info.usage & kAttachment) != 0) {
        dedicated->prefersDedicatedAllocation = VK_TRUE;
    }
}

void get_image_requirements(VkDevice device, VkImage image, VkMemoryRequirements* out) {
    Layer& layer = layer_of(device);
    layer.vk.vkGetImageMemoryRequirements(device, image, out);
    present_requirements(layer, image, *out, nullptr);
}

void get_image_requirements2(VkDevice device, const VkImageMemoryRequirementsInfo2* info,
                             VkMemoryRequirements2* out) {
    Layer& layer = layer_of(device);
    layer.vk.vkGetImageMemoryRequirements2(device, info, out);
    present_requirements(layer, info->image, out->memoryRequirements,
                         find_output<VkMemoryDedicatedRequirements>(
                             out->pNext, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS));
}

// Synchronization validation gives each image and allocation the next free addresses of a space of
// its own, and lets a copy to a compressed image run past the image's end. A passing allocation
// leaves a gap there, so that the overrun is not reported as a hazard on a neighbour.
void leave_gap_after(Layer& layer, const ImageRecord& image) {
    const vulkan::TexelBlock block =
        vulkan::texel_block(image.info.format, VK_IMAGE_ASPECT_COLOR_BIT);
    if (!layer.below.is_validated || block.width == 1) return;
    const VkMemoryAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = uint64_t{image.info.extent.width + block.width} * block.bytes};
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
    if ((image.info.flags & VK_IMAGE_CREATE_DISJOINT_BIT) != 0)
        return layer.vk.vkBindImageMemory2(layer.device, 1, &info);

    VkMemoryRequirements needs;
    layer.vk.vkGetImageMemoryRequirements(layer.device, info.image, &needs);
    needs.memoryTypeBits =
        layer.model.types_for(needs.memoryTypeBits, layer.model.types_accepting(image.info));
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

}  // namespace

EntryPoints object_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkCreateBuffer, create_buffer),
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
        VIDMM_DESTROY_ENTRY(vkDestroyBufferView, buffer_view),
        VIDMM_DESTROY_ENTRY(vkDestroyImageView, image_view),
        VIDMM_CREATE_ENTRY(vkCreateFence, fence),
        VIDMM_DESTROY_ENTRY(vkDestroyFence, fence),
        VIDMM_FALLIBLE_ENTRY(vkResetFences, VK_ERROR_OUT_OF_DEVICE_MEMORY),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
