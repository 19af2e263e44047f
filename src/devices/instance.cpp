#include "devices/instance.hpp"

#include <mutex>
#include <stdexcept>

#include "devices/conventions.hpp"
#include "devices/os/environment.hpp"
#include "devices/os/loader.hpp"

namespace vidmm::devices {
namespace {

constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";
// Layers of Vulkan 1.4 follow timeline semaphores by themselves.
constexpr uint32_t kLayerKnowsTimelines = VK_MAKE_API_VERSION(0, 1, 4, 0);

// Older loaders and layers race when instances are made and destroyed on several threads.
std::mutex instance_mutex;

// Asked once, since the loader opens every driver to answer.
const std::vector<VkExtensionProperties>& instance_extensions(PFN_vkGetInstanceProcAddr get) {
    static const auto extensions =
        ask_list<VkExtensionProperties>([get](uint32_t* count, auto* out) {
            const auto enumerate = reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
                get(nullptr, "vkEnumerateInstanceExtensionProperties"));
            if (enumerate(nullptr, count, out) < 0) *count = 0;
        });
    return extensions;
}

VkResult create_instance(PFN_vkGetInstanceProcAddr get, VkInstanceCreateInfo info,
                         VkInstance* out) {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .pApplicationName = "vidmm",
                                        .apiVersion = VK_API_VERSION_1_2};
    info.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
    info.pApplicationInfo = &application;
    // Without this the loader hides drivers that are not fully conformant, such as MoltenVK.
    std::vector<const char*> extensions(info.ppEnabledExtensionNames,
                                        info.ppEnabledExtensionNames + info.enabledExtensionCount);
    if (has_extension(instance_extensions(get), VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
        extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
        info.flags |= VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    }
    info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    const auto create = reinterpret_cast<PFN_vkCreateInstance>(get(nullptr, "vkCreateInstance"));
    return create(&info, nullptr, out);
}

// The loader unloads drivers with the last instance. That makes each later one slow to open, and
// turns the drivers' statics into leaks that no sanitizer suppression can name.
VkInstance lasting_instance(PFN_vkGetInstanceProcAddr get) {
    static VkInstance lasting = VK_NULL_HANDLE;
    if (lasting == VK_NULL_HANDLE && create_instance(get, {}, &lasting) != VK_SUCCESS) {
        lasting = VK_NULL_HANDLE;
    }
    return lasting;
}

std::vector<VkPhysicalDevice> physical_devices_of(const Functions& vk, VkInstance instance) {
    return ask_list<VkPhysicalDevice>([&](uint32_t* count, auto* out) {
        if (vk.vkEnumeratePhysicalDevices(instance, count, out) < 0) *count = 0;
    });
}

bool has_layer_blind_to_timelines(PFN_vkGetInstanceProcAddr get) {
    const auto enumerate = reinterpret_cast<PFN_vkEnumerateInstanceLayerProperties>(
        get(nullptr, "vkEnumerateInstanceLayerProperties"));
    for (const VkLayerProperties& layer : ask_list<VkLayerProperties>(enumerate)) {
        if (layer.layerName == std::string_view(kValidationLayer)) {
            return layer.specVersion < kLayerKnowsTimelines;
        }
    }
    return false;
}

// An older layer checks across submissions only when asked, and only the environment can ask, for
// the whole process. Its verdicts are then sound behind a TimelineMirror, which needs one queue.
bool enable_mirrored_submit_checks(PFN_vkGetInstanceProcAddr get, VkInstance instance) {
    if (!has_layer_blind_to_timelines(get)) return false;
    Functions vk;
    vk.load_instance(get, instance);
    for (VkPhysicalDevice device : physical_devices_of(vk, instance)) {
        uint32_t families = 0;
        vk.vkGetPhysicalDeviceQueueFamilyProperties(device, &families, nullptr);
        if (families > 1) return false;
    }
    set_default_environment("VK_LAYER_ENABLES",
                            "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT");
    return true;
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
    if (VkInstance lasting = lasting_instance(get); lasting != VK_NULL_HANDLE && validate) {
        static const bool is_mirrored = enable_mirrored_submit_checks(get, lasting);
        needs_timeline_mirror_ = is_mirrored;
    }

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
    return physical_devices_of(vk_, handle_);
}

}  // namespace vidmm::devices
