// The program's calls that make, bind and destroy buffers and images.
#include "layers/memory/device.hpp"
#include "layers/memory/sparse_choice.hpp"

namespace vidmm::layers::memory {
namespace {

template <class Info>
constexpr bool kIsImage = std::is_same_v<Info, VkImageCreateInfo>;

VkResult make_object(const Device& device, const VkBufferCreateInfo& info,
                     const VkAllocationCallbacks* allocator, uint64_t& handle) {
    VkBuffer buffer = VK_NULL_HANDLE;
    const VkResult result =
        device.next.CreateBuffer(device.context.device, &info, allocator, &buffer);
    handle = bits_of(buffer);
    return result;
}

VkResult make_object(const Device& device, const VkImageCreateInfo& info,
                     const VkAllocationCallbacks* allocator, uint64_t& handle) {
    VkImage image = VK_NULL_HANDLE;
    const VkResult result =
        device.next.CreateImage(device.context.device, &info, allocator, &image);
    handle = bits_of(image);
    return result;
}

void destroy_object(const Device& device, bool is_image, uint64_t handle,
                    const VkAllocationCallbacks* allocator) {
    is_image ? device.next.DestroyImage(device.context.device, as<VkImage>(handle), allocator)
             : device.next.DestroyBuffer(device.context.device, as<VkBuffer>(handle), allocator);
}

Resource describe(const Device&, const VkBufferCreateInfo& info) {
    return {.size = info.size};
}

Resource describe(Device& device, const VkImageCreateInfo& info) {
    constexpr VkImageUsageFlags kAttachment =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    constexpr VkImageUsageFlags kHostTransfer = 0x400000;  // Older headers lack it.
    Resource image{.is_image = true,
                   .can_alias = info.tiling != VK_IMAGE_TILING_OPTIMAL ||
                                (info.flags & VK_IMAGE_CREATE_ALIAS_BIT) != 0 ||
                                info.initialLayout != VK_IMAGE_LAYOUT_UNDEFINED,
                   // Translators of older APIs give every texture the usage of an attachment.
                   .is_attachment = (info.usage & kAttachment) != 0 && info.mipLevels == 1,
                   .is_host_copied = (info.usage & kHostTransfer) != 0};
    if (device.heat.trace() != nullptr)
        image.image_info = std::make_unique<VkImageCreateInfo>(info);
    return image;
}

template <class Info>
bool is_candidate(const Device& device, const Info& sparse, const VkMemoryRequirements& plain) {
    if (!is_worth_paging(device.context, plain)) return false;
    if constexpr (kIsImage<Info>) return is_supported(device.context, sparse);
    return true;
}

// Half of the sparse address space is left to the program's own resources, and to padding.
bool take_address_space(Device& device, uint64_t bytes) {
    const std::lock_guard lock(device.mutex);
    if (device.sparse_bytes + bytes > device.backend->topology().sparse_address_space / 2)
        return false;
    device.sparse_bytes += bytes;
    return true;
}

// A sparse object may outlive the program's call to destroy it, and so has no allocator.
template <class Info>
void make_sparse_if_better(Device& device, const Info& info, const VkAllocationCallbacks* allocator,
                           Resource& resource) {
    const std::optional<Info> form = sparse_form(device.context, info);
    if (!form) return;
    const VkMemoryRequirements plain = requirements_of(device.context, resource);
    if (!is_candidate(device, *form, plain) || !take_address_space(device, plain.size)) return;
    Resource sparse{.is_image = resource.is_image};
    if (make_object(device, *form, nullptr, sparse.handle) == VK_SUCCESS) {
        resource.is_sparse = is_as_good(device.context, device.backend->topology(), plain,
                                        requirements_of(device.context, sparse));
        if (resource.is_sparse) std::swap(resource.handle, sparse.handle);
        destroy_object(device, resource.is_image, sparse.handle,
                       resource.is_sparse ? allocator : nullptr);
    }
    const std::lock_guard lock(device.mutex);
    resource.is_sparse ? resource.sparse_size = plain.size : device.sparse_bytes -= plain.size;
}

template <class Info, class Handle>
VKAPI_ATTR VkResult VKAPI_CALL create_resource(VkDevice handle, const Info* info,
                                               const VkAllocationCallbacks* allocator,
                                               Handle* made) {
    Device& device = Device::of(handle);
    return guarded([&] {
        Resource resource = describe(device, *info);
        require(make_object(device, *info, allocator, resource.handle));
        make_sparse_if_better(device, *info, allocator, resource);
        *made = as<Handle>(resource.handle);
        const std::lock_guard lock(device.mutex);
        device.records.resources[kIsImage<Info>].insert_or_assign(bits_of(*made),
                                                                  std::move(resource));
        return VK_SUCCESS;
    });
}

template <class Handle>
VKAPI_ATTR void VKAPI_CALL destroy_resource(VkDevice handle, Handle object,
                                            const VkAllocationCallbacks* allocator) {
    constexpr bool kImage = std::is_same_v<Handle, VkImage>;
    Device& device = Device::of(handle);
    std::unique_lock lock(device.mutex);
    const auto entry = device.records.resources[kImage].extract(bits_of(object));
    Pinned own;
    if (!entry.empty()) {
        quietly([&] { device.heat.remove(entry.mapped()); });
        quietly([&] { own = device.memory.unbind(entry.mapped()); });
    }
    if (entry.empty() || !entry.mapped().is_sparse) {
        if (own.size == 0) lock.unlock();
        destroy_object(device, kImage, bits_of(object), allocator);
        return quietly([&] {
            if (own.size != 0) device.supply.give_back(own);
        });
    }
    quietly([&] {
        device.ordering->after_pending([&device, object, own, bytes = entry.mapped().sparse_size] {
            destroy_object(device, kImage, bits_of(object), nullptr);
            device.supply.give_back(own);
            device.sparse_bytes -= bytes;
        });
    });
}

// The answer is that for the object that creation would make.
template <auto kNext, class Query>
VKAPI_ATTR void VKAPI_CALL requirements_without_object(VkDevice handle, const Query* query,
                                                       VkMemoryRequirements2* answer) {
    const Device& device = Device::of(handle);
    (device.next.*kNext)(handle, query, answer);
    const auto form = sparse_form(device.context, *query->pCreateInfo);
    const VkMemoryRequirements plain = answer->memoryRequirements;
    if (!form || !is_candidate(device, *form, plain)) return;
    Query sparse = *query;
    sparse.pCreateInfo = &*form;
    (device.next.*kNext)(handle, &sparse, answer);
    if (!is_as_good(device.context, device.backend->topology(), plain, answer->memoryRequirements))
        (device.next.*kNext)(handle, query, answer);
}

Target place(Device& device, bool is_image, uint64_t object, Target asked) {
    Target target = asked;
    device.attempt([&](const Attempt& attempt) {
        Resource* resource = device.records.resource(is_image, object);
        std::shared_ptr<Allocation> allocation = device.records.allocation(asked.memory);
        if (resource == nullptr || allocation == nullptr) return;
        resource->allocation = std::move(allocation);
        resource->offset = asked.offset;
        resource->needs = requirements_of(device.context, *resource);
        if (is_image) resource->size = resource->needs.size;
        target = device.memory.bind(*resource, attempt);
        device.heat.add(*resource);
    });
    return target;
}

template <bool kImage, auto kNext, class Object>
VKAPI_ATTR VkResult VKAPI_CALL bind_one(VkDevice handle, Object object, VkDeviceMemory memory,
                                        VkDeviceSize offset) {
    Device& device = Device::of(handle);
    return guarded([&] {
        const Target target = place(device, kImage, bits_of(object), {memory, offset});
        return target.memory == VK_NULL_HANDLE
                   ? VK_SUCCESS
                   : (device.next.*kNext)(handle, object, target.memory, target.offset);
    });
}

// Each is false if the layer binds the resource itself.
bool translate(Device& device, VkBindBufferMemoryInfo& info) {
    const Target target =
        place(device, false, bits_of(info.buffer), {info.memory, info.memoryOffset});
    info.memory = target.memory;
    info.memoryOffset = target.offset;
    return target.memory != VK_NULL_HANDLE;
}

bool translate(Device& device, VkBindImageMemoryInfo& info) {
    // It is bound to a swapchain's memory.
    if (info.memory == VK_NULL_HANDLE) return true;
    if (const auto* plane = find_in<VkBindImagePlaneMemoryInfo>(
            info.pNext, VK_STRUCTURE_TYPE_BIND_IMAGE_PLANE_MEMORY_INFO)) {
        const VkImagePlaneMemoryRequirementsInfo which{
            VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO, nullptr, plane->planeAspect};
        const VkImageMemoryRequirementsInfo2 query{
            VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, &which, info.image};
        VkMemoryRequirements2 needs{VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2};
        device.next.GetImageMemoryRequirements2(device.context.device, &query, &needs);
        device.attempt([&](const Attempt& attempt) {
            info.memory = device.memory.real_memory(
                info.memory, needs.memoryRequirements.memoryTypeBits, attempt);
        });
        return true;
    }
    const Target target =
        place(device, true, bits_of(info.image), {info.memory, info.memoryOffset});
    info.memory = target.memory;
    info.memoryOffset = target.offset;
    return target.memory != VK_NULL_HANDLE;
}

template <auto kNext, class Info>
VKAPI_ATTR VkResult VKAPI_CALL bind_each(VkDevice handle, uint32_t count, const Info* infos) {
    Device& device = Device::of(handle);
    VkResult worst = VK_SUCCESS;
    std::vector<Info> for_driver;
    for (Info info : std::span(infos, count)) {
        const VkResult result = guarded([&] {
            if (translate(device, info)) for_driver.push_back(info);
            return VK_SUCCESS;
        });
        if (const auto* status = find_in<BindMemoryStatus>(info.pNext, BindMemoryStatus::kType))
            *status->pResult = result;
        worst = std::min(worst, result);
    }
    if (for_driver.empty()) return worst;
    return std::min(worst, (device.next.*kNext)(handle, static_cast<uint32_t>(for_driver.size()),
                                                for_driver.data()));
}

constexpr auto CreateBuffer = create_resource<VkBufferCreateInfo, VkBuffer>;
constexpr auto CreateImage = create_resource<VkImageCreateInfo, VkImage>;
constexpr auto DestroyBuffer = destroy_resource<VkBuffer>;
constexpr auto DestroyImage = destroy_resource<VkImage>;
constexpr auto GetDeviceBufferMemoryRequirements =
    requirements_without_object<&NextDevice::GetDeviceBufferMemoryRequirements,
                                VkDeviceBufferMemoryRequirements>;
constexpr auto GetDeviceImageMemoryRequirements =
    requirements_without_object<&NextDevice::GetDeviceImageMemoryRequirements,
                                VkDeviceImageMemoryRequirements>;
constexpr auto BindBufferMemory = bind_one<false, &NextDevice::BindBufferMemory, VkBuffer>;
constexpr auto BindImageMemory = bind_one<true, &NextDevice::BindImageMemory, VkImage>;
constexpr auto BindBufferMemory2 =
    bind_each<&NextDevice::BindBufferMemory2, VkBindBufferMemoryInfo>;
constexpr auto BindImageMemory2 = bind_each<&NextDevice::BindImageMemory2, VkBindImageMemoryInfo>;

}  // namespace

PFN_vkVoidFunction resource_hook(std::string_view name) {
    VIDMM_HOOK(CreateBuffer)
    VIDMM_HOOK(CreateImage)
    VIDMM_HOOK(DestroyBuffer)
    VIDMM_HOOK(DestroyImage)
    VIDMM_HOOK(GetDeviceBufferMemoryRequirements)
    VIDMM_HOOK(GetDeviceImageMemoryRequirements)
    VIDMM_HOOK(BindBufferMemory)
    VIDMM_HOOK(BindImageMemory)
    VIDMM_HOOK(BindBufferMemory2)
    VIDMM_HOOK(BindImageMemory2)
    return nullptr;
}

}  // namespace vidmm::layers::memory
