#include "devices/instance.hpp"

#include <mutex>
#include <stdexcept>

#include "devices/conventions.hpp"
#include "devices/os/loader.hpp"

namespace vidmm::devices {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

// Older loaders and layers race when instances are made and destroyed on several threads.
std::mutex instance_mutex;

VkResult create_instance(PFN_vkGetInstanceProcAddr get, VkInstanceCreateInfo info,
                         VkInstance* out) {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pApplicationName = "vidmm",
                                        .apiVersion = VK_API_VERSION_1_2};
    info.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
    info.pApplicationInfo = &application;
    const auto create = reinterpret_cast<PFN_vkCreateInstance>(get(nullptr, "vkCreateInstance"));
    return create(&info, nullptr, out);
}

// The loader unloads drivers with the last instance. That makes each later one slow to open, and
// turns the drivers' statics into leaks that no sanitizer suppression can name.
void keep_drivers_loaded(PFN_vkGetInstanceProcAddr get) {
    static VkInstance keeper = VK_NULL_HANDLE;
    if (keeper == VK_NULL_HANDLE && create_instance(get, {}, &keeper) != VK_SUCCESS) {
        keeper = VK_NULL_HANDLE;
    }
}

VkBool32 on_validation_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                               VkDebugUtilsMessageTypeFlagsEXT,
                               const VkDebugUtilsMessengerCallbackDataEXT* data, void* log) {
    static_cast<MessageLog*>(log)->add(data->pMessage);
    return VK_FALSE;
}

}  // namespace

Instance::Instance(const GpuOptions& options, MessageLog& log) {
    if (options.driver == Driver::vulkan) {
        open_vulkan(options.validate, log);
        return;
    }
    host_ = std::make_unique<HostDevice>(options.host, log);
    handle_ = host_->instance();
    vk_.load_instance(HostDevice::get_instance_proc_addr(), handle_);
}

void Instance::open_vulkan(bool validate, MessageLog& log) {
    const std::lock_guard lock(instance_mutex);
    const PFN_vkGetInstanceProcAddr get = load_vulkan();
    if (get == nullptr) {
        throw std::runtime_error(
            "there is no Vulkan loader (on Debian: libvulkan1); the host device needs none");
    }
    keep_drivers_loaded(get);

    const VkValidationFeatureEnableEXT synchronization =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT features{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1,
                                           &synchronization};
    const char* const extensions[] = {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                      VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const VkInstanceCreateInfo validated{.pNext = &features,
                                         .enabledLayerCount = 1,
                                         .ppEnabledLayerNames = &kValidationLayer,
                                         .enabledExtensionCount = 2,
                                         .ppEnabledExtensionNames = extensions};
    const VkResult result =
        create_instance(get, validate ? validated : VkInstanceCreateInfo{}, &handle_);
    if (result == VK_ERROR_LAYER_NOT_PRESENT) {
        throw std::runtime_error(
            "the Vulkan validation layer is not installed (on Debian: vulkan-validationlayers)");
    }
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        throw std::runtime_error(
            "there is no Vulkan driver (on Debian: mesa-vulkan-drivers); the host device needs "
            "none");
    }
    if (result != VK_SUCCESS) {
        throw std::runtime_error(concat("vkCreateInstance failed with VkResult ", result));
    }
    vk_.load_instance(get, handle_);
    if (!validate) return;

    const VkDebugUtilsMessengerCreateInfoEXT messenger{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = on_validation_message,
        .pUserData = &log,
    };
    if (vk_.vkCreateDebugUtilsMessengerEXT(handle_, &messenger, nullptr, &messenger_) !=
        VK_SUCCESS) {
        vk_.vkDestroyInstance(handle_, nullptr);
        throw std::runtime_error("the validation layer's messages cannot be received");
    }
}

Instance::~Instance() {
    const std::lock_guard lock(instance_mutex);
    if (messenger_ != VK_NULL_HANDLE) {
        vk_.vkDestroyDebugUtilsMessengerEXT(handle_, messenger_, nullptr);
    }
    vk_.vkDestroyInstance(handle_, nullptr);
}

std::vector<VkPhysicalDevice> Instance::physical_devices() const {
    const std::lock_guard lock(instance_mutex);
    return ask_list<VkPhysicalDevice>([this](uint32_t* count, auto* out) {
        if (vk_.vkEnumeratePhysicalDevices(handle_, count, out) < 0) *count = 0;
    });
}

}  // namespace vidmm::devices
