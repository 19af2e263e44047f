// Swapchains, labels and names, where presented queues share one that the driver knows.
#include "devices/emulate/layer.hpp"

namespace vidmm::devices::emulate {
namespace {

// The family that the driver is asked about, or none where no real GPU's would present.
std::optional<uint32_t> presenting_family(const Layer& layer, uint32_t family) {
    if (family >= layer.presented.size() || (layer.presented[family].queueFlags &
                                             (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)) == 0) {
        return {};
    }
    return layer.real_family;
}

VkResult get_surface_support(VkPhysicalDevice physical, uint32_t family, VkSurfaceKHR surface,
                             VkBool32* out) {
    const Layer& layer = layer_of(physical);
    const std::optional<uint32_t> real = presenting_family(layer, family);
    *out = VK_FALSE;
    return real ? layer.vk.vkGetPhysicalDeviceSurfaceSupportKHR(physical, *real, surface, out)
                : VK_SUCCESS;
}

constexpr char kXcbSupport[] = "vkGetPhysicalDeviceXcbPresentationSupportKHR";
constexpr char kXlibSupport[] = "vkGetPhysicalDeviceXlibPresentationSupportKHR";
constexpr char kWaylandSupport[] = "vkGetPhysicalDeviceWaylandPresentationSupportKHR";

// `Rest` stands for the window system's types, whose headers are not needed for this.
template <const char* kName, class... Rest>
VkBool32 get_presentation_support(VkPhysicalDevice physical, uint32_t family, Rest... rest) {
    const Layer& layer = layer_of(physical);
    const auto below = reinterpret_cast<VkBool32 (*)(VkPhysicalDevice, uint32_t, Rest...)>(
        layer.vk.vkGetInstanceProcAddr(layer.below.instance, kName));
    const std::optional<uint32_t> real = presenting_family(layer, family);
    return real ? below(physical, *real, rest...) : VK_FALSE;
}

template <const char* kName, class... Rest>
EntryPoint presentation_support_entry() {
    return {kName, reinterpret_cast<PFN_vkVoidFunction>(&get_presentation_support<kName, Rest...>)};
}

VkResult create_swapchain(VkDevice device, const VkSwapchainCreateInfoKHR* info,
                          const VkAllocationCallbacks* allocator, VkSwapchainKHR* out) {
    VkSwapchainCreateInfoKHR real = *info;
    real.imageSharingMode = VK_SHARING_MODE_EXCLUSIVE;
    return layer_of(device).vk.vkCreateSwapchainKHR(device, &real, allocator, out);
}

VkResult note_acquired(Layer& layer, VkSemaphore semaphore, VkResult result) {
    if (result != VK_SUCCESS && result != VK_SUBOPTIMAL_KHR) return result;
    const std::lock_guard lock(layer.submit_mutex);
    layer.shared_queue->note_signal(semaphore, 1);
    return result;
}

VkResult acquire_image(VkDevice device, VkSwapchainKHR swapchain, uint64_t timeout_ns,
                       VkSemaphore semaphore, VkFence fence, uint32_t* index) {
    Layer& layer = layer_of(device);
    return note_acquired(
        layer, semaphore,
        layer.vk.vkAcquireNextImageKHR(device, swapchain, timeout_ns, semaphore, fence, index));
}

VkResult acquire_image2(VkDevice device, const VkAcquireNextImageInfoKHR* info, uint32_t* index) {
    Layer& layer = layer_of(device);
    return note_acquired(layer, info->semaphore,
                         layer.vk.vkAcquireNextImage2KHR(device, info, index));
}

// It returns the driver's result, so it cannot be held, and blocks until it need not be.
VkResult queue_present(VkQueue queue, const VkPresentInfoKHR* info) {
    Layer& layer = layer_of(queue);
    SharedQueue& shared = *layer.shared_queue;
    const HeldSubmission work{
        .waits = {info->pWaitSemaphores, info->pWaitSemaphores + info->waitSemaphoreCount}};
    std::unique_lock lock(layer.submit_mutex);
    while (!presented_queue(queue).held.empty() || !shared.is_ready(work)) {
        if (layer.lost) return VK_ERROR_DEVICE_LOST;
        shared.await_progress(lock);
    }
    shared.note_waits(work);
    return layer.vk.vkQueuePresentKHR(shared.real(), info);
}

// Presented queues' labels would not nest on the one real queue.
constexpr auto kIgnoreLabel = [](VkQueue, auto...) {};

template <class Info>
bool names_queue(const Info& info) {
    // Both enumerations give a queue this value.
    return static_cast<int>(info.objectType) == VK_OBJECT_TYPE_QUEUE;
}

#define VIDMM_NAMING_ENTRY(name)                                                         \
    VIDMM_ENTRY(name, [](VkDevice device, auto info) {                                   \
        return names_queue(*info) ? VK_SUCCESS : layer_of(device).vk.name(device, info); \
    })

VkResult set_private_data(VkDevice device, VkObjectType type, uint64_t object,
                          VkPrivateDataSlot slot, uint64_t data) {
    Layer& layer = layer_of(device);
    if (type != VK_OBJECT_TYPE_QUEUE)
        return layer.vk.vkSetPrivateData(device, type, object, slot, data);
    const std::lock_guard lock(layer.accounts.mutex);
    layer.accounts.queue_data[slot][object] = data;
    return VK_SUCCESS;
}

void get_private_data(VkDevice device, VkObjectType type, uint64_t object, VkPrivateDataSlot slot,
                      uint64_t* data) {
    Layer& layer = layer_of(device);
    if (type != VK_OBJECT_TYPE_QUEUE)
        return layer.vk.vkGetPrivateData(device, type, object, slot, data);
    const std::lock_guard lock(layer.accounts.mutex);
    *data = layer.accounts.queue_data[slot][object];
}

void destroy_private_data_slot(VkDevice device, VkPrivateDataSlot slot,
                               const VkAllocationCallbacks* allocator) {
    Layer& layer = layer_of(device);
    {
        const std::lock_guard lock(layer.accounts.mutex);
        layer.accounts.queue_data.erase(slot);
    }
    layer.vk.vkDestroyPrivateDataSlot(device, slot, allocator);
}

}  // namespace

EntryPoints presentation_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkGetPhysicalDeviceSurfaceSupportKHR, get_surface_support),
        presentation_support_entry<kXcbSupport, void*, uint32_t>(),
        presentation_support_entry<kXlibSupport, void*, uintptr_t>(),
        presentation_support_entry<kWaylandSupport, void*>(),
        VIDMM_ENTRY(vkCreateSwapchainKHR, create_swapchain),
        VIDMM_ENTRY(vkAcquireNextImageKHR, acquire_image),
        VIDMM_ENTRY(vkAcquireNextImage2KHR, acquire_image2),
        VIDMM_ENTRY(vkQueuePresentKHR, queue_present),
        VIDMM_ENTRY(vkQueueBeginDebugUtilsLabelEXT, kIgnoreLabel),
        VIDMM_ENTRY(vkQueueEndDebugUtilsLabelEXT, kIgnoreLabel),
        VIDMM_ENTRY(vkQueueInsertDebugUtilsLabelEXT, kIgnoreLabel),
        VIDMM_NAMING_ENTRY(vkSetDebugUtilsObjectNameEXT),
        VIDMM_NAMING_ENTRY(vkSetDebugUtilsObjectTagEXT),
        VIDMM_NAMING_ENTRY(vkDebugMarkerSetObjectNameEXT),
        VIDMM_NAMING_ENTRY(vkDebugMarkerSetObjectTagEXT),
        VIDMM_ENTRY(vkSetPrivateData, set_private_data),
        VIDMM_ENTRY(vkGetPrivateData, get_private_data),
        VIDMM_ENTRY(vkDestroyPrivateDataSlot, destroy_private_data_slot),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
