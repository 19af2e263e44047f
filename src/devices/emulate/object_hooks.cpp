// Counts objects, and holds buffers and images to the profile's memory types.
#include <utility>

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

// Notes how presented families share a resource. Empty, with a report, if the list of families is
// not valid.
template <class CreateInfo>
std::optional<Sharing> share(Layer& layer, const char* call, const CreateInfo& info) {
    Sharing sharing;
    if (layer.presented.empty()) return sharing;
    if (info.sharingMode == VK_SHARING_MODE_CONCURRENT) {
        sharing.concurrent = concurrent_families(info, layer.presented.size());
        if (sharing.concurrent == 0 && !layer.serves_programs) {
            layer.report(call, "the list of queue families is not valid");
            return {};
        }
    } else if (layer.shares_one_queue() && !layer.serves_programs) {
        sharing.owners = std::make_shared<Owners>();
    }
    return sharing;
}

// Buffers and images give this flag the same value.
template <class CreateInfo>
bool is_sparse(const CreateInfo& info) {
    return (info.flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) != 0;
}

// A buffer's or image's description, restated for the device below.
template <class CreateInfo, class External, VkStructureType kExternalType>
struct RealResource {
    RealResource(const Layer& layer, const CreateInfo& given) : info(given) {
        if (layer.shares_one_queue()) info.sharingMode = VK_SHARING_MODE_EXCLUSIVE;
        if (layer.sparse == SparseBinding::supplied)
            info.flags &= ~VkFlags{VK_BUFFER_CREATE_SPARSE_BINDING_BIT};
        bool imports = layer.imports_memory && !find_input<External>(info.pNext, kExternalType);
        if constexpr (std::is_same_v<CreateInfo, VkImageCreateInfo>) {
            if (!layer.serves_programs) info.format = stand_in_for(info.format);
            // Vulkan lets neither kind be external.
            imports = imports && info.initialLayout == VK_IMAGE_LAYOUT_UNDEFINED &&
                      !find_input<VkImageSwapchainCreateInfoKHR>(
                          info.pNext, VK_STRUCTURE_TYPE_IMAGE_SWAPCHAIN_CREATE_INFO_KHR);
        }
        if (imports) external.pNext = std::exchange(info.pNext, &external);
    }
    RealResource(const RealResource&) = delete;
    RealResource& operator=(const RealResource&) = delete;

    CreateInfo info;
    External external{kExternalType, nullptr,
                      VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT};
};

using RealBuffer = RealResource<VkBufferCreateInfo, VkExternalMemoryBufferCreateInfo,
                                VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO>;
using RealImage = RealResource<VkImageCreateInfo, VkExternalMemoryImageCreateInfo,
                               VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO>;

// These turn the real device's requirements into the profile's. `chain` extends them.
void present_pages(const Layer& layer, VkMemoryRequirements& needs, void* chain) {
    if (layer.sparse != SparseBinding::supplied) return;
    needs.size = round_up(needs.size, kSparsePage);
    needs.alignment = kSparsePage;
    if (auto* dedicated = find_output<VkMemoryDedicatedRequirements>(
            chain, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS)) {
        dedicated->prefersDedicatedAllocation = dedicated->requiresDedicatedAllocation = VK_FALSE;
    }
}

void present_buffer_needs(const Layer& layer, bool sparse, VkMemoryRequirements& needs,
                          void* chain) {
    needs.memoryTypeBits = layer.model.types_for_buffer(needs.memoryTypeBits);
    if (sparse) present_pages(layer, needs, chain);
}

void present_image_needs(const Layer& layer, const VkImageCreateInfo& info,
                         VkMemoryRequirements& needs, void* chain) {
    const MemoryModel& model = layer.model;
    needs.memoryTypeBits = model.types_for(needs.memoryTypeBits, model.types_accepting(info));
    if (is_sparse(info)) return present_pages(layer, needs, chain);

    constexpr VkImageUsageFlags kAttachment =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    const uint64_t large = model.spec.dedicated_attachment_size;
    auto* dedicated = find_output<VkMemoryDedicatedRequirements>(
        chain, VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS);
    if (dedicated != nullptr && large != 0 && needs.size >= large &&
        (info.usage & kAttachment) != 0) {
        dedicated->prefersDedicatedAllocation = VK_TRUE;
    }
}

// Reports a sparse resource that the device cannot have.
template <class CreateInfo>
bool check_sparse_flags(Layer& layer, const char* call, const CreateInfo& info) {
    constexpr VkFlags kResidency =
        VK_BUFFER_CREATE_SPARSE_RESIDENCY_BIT | VK_BUFFER_CREATE_SPARSE_ALIASED_BIT;
    if (layer.sparse == SparseBinding::below || !is_sparse(info) ||
        (layer.sparse == SparseBinding::supplied && layer.imports_memory &&
         (info.flags & kResidency) == 0)) {
        return true;
    }
    layer.report(call, "the sparse flags need a feature that is not enabled");
    return false;
}

void free_range(Layer& layer, const std::optional<SparseRecord>& sparse) {
    if (sparse && sparse->range)
        layer.vk.vkFreeMemory(layer.device, sparse->range->memory, nullptr);
}

// Where sparse binding is supplied, gives the resource its addresses. `sparse` has the real needs.
template <class Handle, class Bind>
bool place_on_range(Layer& layer, Handle handle, Bind bind, bool has_device_address,
                    SparseRecord& sparse) {
    if (layer.sparse != SparseBinding::supplied) return true;
    sparse.range = make_sparse_range(layer.vk, layer.device, sparse.needs, has_device_address);
    if (sparse.range && layer.meter) layer.meter->watch(sparse.range);
    return sparse.range && bind(layer.device, handle, sparse.range->memory, 0) == VK_SUCCESS;
}

VkResult create_buffer(VkDevice device, const VkBufferCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkBuffer* out) {
    const char* const call = "vkCreateBuffer";
    Layer& layer = layer_of(device);
    VIDMM_MAY_FAIL(layer, vkCreateBuffer, VK_ERROR_OUT_OF_HOST_MEMORY);
    if (const uint64_t most = layer.model.max_buffer_size; most != 0 && info->size > most) {
        layer.report(call, info->size, " bytes are above maxBufferSize, ", most);
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    std::optional<Sharing> sharing = share(layer, call, *info);
    if (!sharing || !check_sparse_flags(layer, call, *info)) return kMisuse;
    BufferRecord record{{}, info->size, info->usage, std::move(*sharing)};
    if (const auto* flags = find_input<BufferUsageFlags2>(info->pNext, kBufferUsageFlags2Type)) {
        record.usage = static_cast<VkBufferUsageFlags>(flags->usage);
    }
    RealBuffer real(layer, *info);
    if (!layer.serves_programs) real.info.usage = record.usage;
    const Unlinked usage(real.info.pNext, kBufferUsageFlags2Type, !layer.serves_programs);
    const VkResult result = layer.vk.vkCreateBuffer(device, &real.info, allocator, out);
    if (result != VK_SUCCESS) return result;
    if (is_sparse(*info)) {
        SparseRecord& sparse = record.sparse.emplace();
        layer.vk.vkGetBufferMemoryRequirements(device, *out, &sparse.needs);
        if (!place_on_range(layer, *out, layer.vk.vkBindBufferMemory,
                            (record.usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0,
                            sparse)) {
            layer.vk.vkDestroyBuffer(device, std::exchange(*out, VK_NULL_HANDLE), allocator);
            free_range(layer, sparse);
            return VK_ERROR_OUT_OF_DEVICE_MEMORY;
        }
        present_buffer_needs(layer, true, sparse.needs, nullptr);
    }
    const std::lock_guard lock(layer.accounts.mutex);
    layer.accounts.buffers[*out] = std::move(record);
    return layer.counted(ObjectKind::buffer, result);
}

// The record is empty if there is none.
template <class Records, class Handle>
auto take_record(Layer& layer, Records& records, Handle handle) {
    const std::lock_guard lock(layer.accounts.mutex);
    return records.extract(handle);
}

void destroy_buffer(VkDevice device, VkBuffer buffer, const VkAllocationCallbacks* allocator) {
    if (buffer == VK_NULL_HANDLE) return;
    Layer& layer = layer_of(device);
    const auto record = take_record(layer, layer.accounts.buffers, buffer);
    layer.count_destroyed(ObjectKind::buffer);
    layer.vk.vkDestroyBuffer(device, buffer, allocator);
    if (record) free_range(layer, record.mapped().sparse);
}

bool is_sparse_buffer(Layer& layer, VkBuffer buffer) {
    const std::lock_guard lock(layer.accounts.mutex);
    const auto found = layer.accounts.buffers.find(buffer);
    return found != layer.accounts.buffers.end() && found->second.sparse;
}

void get_buffer_requirements(VkDevice device, VkBuffer buffer, VkMemoryRequirements* out) {
    Layer& layer = layer_of(device);
    layer.vk.vkGetBufferMemoryRequirements(device, buffer, out);
    present_buffer_needs(layer, layer.imports_memory && is_sparse_buffer(layer, buffer), *out,
                         nullptr);
}

void get_buffer_requirements2(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                              VkMemoryRequirements2* out) {
    Layer& layer = layer_of(device);
    layer.vk.vkGetBufferMemoryRequirements2(device, info, out);
    present_buffer_needs(layer, layer.imports_memory && is_sparse_buffer(layer, info->buffer),
                         out->memoryRequirements, out->pNext);
}

void foresee_buffer_requirements(VkDevice device, const VkDeviceBufferMemoryRequirements* info,
                                 VkMemoryRequirements2* out) {
    const Layer& layer = layer_of(device);
    const RealBuffer real(layer, *info->pCreateInfo);
    const VkDeviceBufferMemoryRequirements asked{info->sType, info->pNext, &real.info};
    layer.vk.vkGetDeviceBufferMemoryRequirements(device, &asked, out);
    present_buffer_needs(layer, is_sparse(*info->pCreateInfo), out->memoryRequirements, out->pNext);
}

VkResult bind_one_buffer(Layer& layer, const char* call, const VkBindBufferMemoryInfo& info) {
    if (is_sparse_buffer(layer, info.buffer)) {
        layer.report(call, "the buffer is sparse");
        return kMisuse;
    }
    VkMemoryRequirements needs;
    layer.vk.vkGetBufferMemoryRequirements(layer.device, info.buffer, &needs);
    present_buffer_needs(layer, false, needs, nullptr);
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
    std::optional<Sharing> sharing = share(layer, "vkCreateImage", *info);
    if (!sharing || !check_sparse_flags(layer, "vkCreateImage", *info)) return kMisuse;
    const RealImage real(layer, *info);
    const VkResult result = layer.vk.vkCreateImage(device, &real.info, allocator, out);
    if (result != VK_SUCCESS) return result;
    if (sharing->owners)
        sharing->owners->subresources.resize(size_t{info->mipLevels} * info->arrayLayers);
    ImageRecord record{{.image = *out, .is_optimal = info->tiling != VK_IMAGE_TILING_LINEAR},
                       *info,
                       std::move(*sharing)};
    record.info.format = real.info.format;
    if (is_sparse(*info)) {
        SparseRecord& sparse = record.sparse.emplace();
        layer.vk.vkGetImageMemoryRequirements(device, *out, &sparse.needs);
        if (!place_on_range(layer, *out, layer.vk.vkBindImageMemory, false, sparse)) {
            layer.vk.vkDestroyImage(device, std::exchange(*out, VK_NULL_HANDLE), allocator);
            free_range(layer, sparse);
            return VK_ERROR_OUT_OF_DEVICE_MEMORY;
        }
        present_image_needs(layer, record.info, sparse.needs, nullptr);
    }
    const std::lock_guard lock(layer.accounts.mutex);
    layer.accounts.images[*out] = std::move(record);
    return layer.counted(ObjectKind::image, result);
}

void destroy_image(VkDevice device, VkImage image, const VkAllocationCallbacks* allocator) {
    if (image == VK_NULL_HANDLE) return;
    Layer& layer = layer_of(device);
    const auto record = take_record(layer, layer.accounts.images, image);
    if (!record) return layer.report("vkDestroyImage", "the image was destroyed");
    layer.count_destroyed(ObjectKind::image);
    layer.vk.vkDestroyImage(device, image, allocator);
    free_range(layer, record.mapped().sparse);
}

void present_requirements(Layer& layer, VkImage image, VkMemoryRequirements& needs, void* chain) {
    if (!layer.model.is_emulated()) return;
    const std::lock_guard lock(layer.accounts.mutex);
    const auto found = layer.accounts.images.find(image);
    if (found != layer.accounts.images.end())
        present_image_needs(layer, found->second.info, needs, chain);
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
    present_requirements(layer, info->image, out->memoryRequirements, out->pNext);
}

void foresee_image_requirements(VkDevice device, const VkDeviceImageMemoryRequirements* info,
                                VkMemoryRequirements2* out) {
    const Layer& layer = layer_of(device);
    const RealImage real(layer, *info->pCreateInfo);
    VkDeviceImageMemoryRequirements asked = *info;
    asked.pCreateInfo = &real.info;
    layer.vk.vkGetDeviceImageMemoryRequirements(device, &asked, out);
    present_image_needs(layer, *info->pCreateInfo, out->memoryRequirements, out->pNext);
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
    if (image.sparse) {
        layer.report(call, "the image is sparse");
        return kMisuse;
    }
    // Planes that are bound one by one are not tracked, nor is a swapchain's memory.
    if ((image.info.flags & VK_IMAGE_CREATE_DISJOINT_BIT) != 0 ||
        find_input<VkBindImageMemorySwapchainInfoKHR>(
            info.pNext, VK_STRUCTURE_TYPE_BIND_IMAGE_MEMORY_SWAPCHAIN_INFO_KHR) != nullptr)
        return layer.vk.vkBindImageMemory2(layer.device, 1, &info);

    VkMemoryRequirements needs;
    layer.vk.vkGetImageMemoryRequirements(layer.device, info.image, &needs);
    present_image_needs(layer, image.info, needs, nullptr);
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

// VkBindMemoryStatus, which is newer than the oldest headers that build this.
struct BindStatus {
    static constexpr auto kType = static_cast<VkStructureType>(1000545002);
    VkStructureType sType;
    const void* pNext;
    VkResult* result;
};

template <class Info>
VkResult bind_all(VkDevice device, const char* call, const Info* infos, uint32_t count,
                  VkResult (*bind_one)(Layer&, const char*, const Info&)) {
    Layer& layer = layer_of(device);
    if (layer.call_fails(call)) return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    VkResult result = VK_SUCCESS;
    for (const Info& info : std::span(infos, count)) {
        const VkResult one = bind_one(layer, call, info);
        if (const auto* status = find_input<BindStatus>(info.pNext, BindStatus::kType))
            *status->result = one;
        if (result == VK_SUCCESS) result = one;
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
        // Some programs never look at the types, and drivers let them pass.
        if (!layer.serves_programs) return false;
    }
    if (binding.offset % needs.alignment != 0) {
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

EntryPoints object_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkCreateBuffer, create_buffer),
        VIDMM_ENTRY(vkDestroyBuffer, destroy_buffer),
        VIDMM_ENTRY(vkGetBufferMemoryRequirements, get_buffer_requirements),
        VIDMM_ENTRY(vkGetBufferMemoryRequirements2, get_buffer_requirements2),
        VIDMM_ENTRY(vkGetDeviceBufferMemoryRequirements, foresee_buffer_requirements),
        VIDMM_ENTRY(vkBindBufferMemory, bind_buffer),
        VIDMM_ENTRY(vkBindBufferMemory2, bind_buffers),
        VIDMM_ENTRY(vkCreateImage, create_image),
        VIDMM_ENTRY(vkDestroyImage, destroy_image),
        VIDMM_ENTRY(vkGetImageMemoryRequirements, get_image_requirements),
        VIDMM_ENTRY(vkGetImageMemoryRequirements2, get_image_requirements2),
        VIDMM_ENTRY(vkGetDeviceImageMemoryRequirements, foresee_image_requirements),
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
