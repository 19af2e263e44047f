#include "devices/gpu.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include "devices/instance.hpp"

namespace vidmm::devices {
namespace {

VkPhysicalDevice choose_physical_device(const Instance& instance, uint32_t index) {
    const std::vector<VkPhysicalDevice> devices = instance.physical_devices();
    if (devices.empty()) {
        throw std::runtime_error(
            "no Vulkan driver has a device (on Debian, mesa-vulkan-drivers has a software one)");
    }
    if (index >= devices.size()) {
        throw std::runtime_error(
            concat("there is no device ", index, "; the last one is ", devices.size() - 1));
    }
    return devices[index];
}

Emulation::Below device_below(const Instance& instance, VkPhysicalDevice physical) {
    Emulation::Below below{instance.vk().vkGetInstanceProcAddr, instance.handle(), physical};
    below.mirror_timelines = instance.needs_timeline_mirror();
    below.is_validated = instance.has_debug_utils();
    if (HostDevice* host = instance.host()) {
        below.release_work = [host] { host->set_execution(Execution::immediate); };
    }
    return below;
}

// The graphics family, then a transfer-only one if there is one that can copy any region.
std::vector<uint32_t> choose_families(const std::vector<VkQueueFamilyProperties>& families) {
    constexpr VkQueueFlags kWork =
        VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | VK_QUEUE_TRANSFER_BIT;
    std::vector<uint32_t> chosen;
    for (uint32_t i = 0; i < families.size() && chosen.empty(); ++i) {
        if ((families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0) chosen.push_back(i);
    }
    for (uint32_t i = 0; i < families.size() && chosen.size() == 1; ++i) {
        const auto [width, height, depth] = families[i].minImageTransferGranularity;
        if ((families[i].queueFlags & kWork) == VK_QUEUE_TRANSFER_BIT &&
            width * height * depth == 1) {
            chosen.push_back(i);
        }
    }
    return chosen;
}

std::vector<const char*> choose_extensions(const PhysicalDeviceInfo& info) {
    std::vector<const char*> names;
    if ((info.features & VIDMM_FEATURE_MEMORY_BUDGET) != 0) {
        names.push_back(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME);
    }
    if ((info.features & VIDMM_FEATURE_MEMORY_PRIORITY) != 0) {
        names.push_back(VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME);
    }
    if ((info.features & VIDMM_FEATURE_HOST_IMPORT) != 0) {
        names.push_back(VK_EXT_EXTERNAL_MEMORY_HOST_EXTENSION_NAME);
    }
    if ((info.features & VIDMM_FEATURE_EXTERNAL_MEMORY) != 0) {
        names.push_back(VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME);
    }
    return names;
}

}  // namespace

struct Gpu::State {
    explicit State(const GpuOptions& options)
        : instance(options, log),
          physical(choose_physical_device(instance, options.index)),
          emulation(options.emulate.value_or(EmulationOptions{.profile = Profile::none}),
                    device_below(instance, physical), log) {
        vk.load_instance(Emulation::get_instance_proc_addr(), instance.handle());
        info = describe_physical_device(vk, physical);
        info.driver = options.driver;
        info.index = options.index;
        if (!info.unusable_because.empty()) {
            throw std::runtime_error(
                concat(info.properties.deviceName, " cannot be used: ", info.unusable_because));
        }
        open_device(instance.host() != nullptr && options.host.second_graphics_queue ? 2 : 1);
    }

    void open_device(uint32_t graphics_queues);

    MessageLog log;
    Instance instance;
    VkPhysicalDevice physical;
    Emulation emulation;
    Functions vk;
    PhysicalDeviceInfo info;
    VkDevice device = VK_NULL_HANDLE;
    std::vector<vidmm_queue_desc> queues;
};

void Gpu::State::open_device(uint32_t graphics_queues) {
    const std::vector<uint32_t> families = choose_families(info.queue_families);
    const std::array priorities{1.0F, 1.0F};
    std::vector<VkDeviceQueueCreateInfo> queue_infos;
    queue_infos.reserve(families.size());
    for (const uint32_t family : families) {
        queue_infos.push_back({VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family,
                               family == families[0] ? graphics_queues : 1, priorities.data()});
    }

    VkPhysicalDeviceFeatures present;
    vk.vkGetPhysicalDeviceFeatures(physical, &present);
    const VkPhysicalDeviceFeatures features{
        .imageCubeArray = present.imageCubeArray,
        .textureCompressionETC2 = present.textureCompressionETC2,
        .textureCompressionASTC_LDR = present.textureCompressionASTC_LDR,
        .textureCompressionBC = present.textureCompressionBC,
    };
    VkPhysicalDeviceMemoryPriorityFeaturesEXT priority{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT, nullptr, VK_TRUE};
    VkPhysicalDeviceVulkan12Features v12{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .pNext = (info.features & VIDMM_FEATURE_MEMORY_PRIORITY) != 0 ? &priority : nullptr,
        .timelineSemaphore = VK_TRUE,
        .bufferDeviceAddress = (info.features & VIDMM_FEATURE_DEVICE_ADDRESS) != 0,
    };
    const std::vector<const char*> extensions = choose_extensions(info);
    const VkDeviceCreateInfo device_info{
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .pNext = &v12,
        .queueCreateInfoCount = static_cast<uint32_t>(queue_infos.size()),
        .pQueueCreateInfos = queue_infos.data(),
        .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
        .ppEnabledExtensionNames = extensions.data(),
        .pEnabledFeatures = &features,
    };
    const VkResult result = vk.vkCreateDevice(physical, &device_info, nullptr, &device);
    if (result != VK_SUCCESS) {
        throw std::runtime_error(
            concat(info.properties.deviceName, ": vkCreateDevice failed with VkResult ", result));
    }
    vk.load_device(device);

    const auto add_queue = [this](uint32_t family, uint32_t index) {
        queues.push_back({VK_NULL_HANDLE, family});
        vk.vkGetDeviceQueue(device, family, index, &queues.back().queue);
    };
    for (const uint32_t family : families) add_queue(family, 0);
    if (graphics_queues == 2) add_queue(families[0], 1);
}

Gpu::Gpu(const GpuOptions& options) : state_(std::make_unique<State>(options)) {}

Gpu::~Gpu() {
    close();
}

vidmm_manager_desc Gpu::manager_desc() const {
    return {
        .struct_size = sizeof(vidmm_manager_desc),
        .features = state_->info.features |
                    (state_->instance.has_debug_utils() ? uint32_t{VIDMM_FEATURE_DEBUG_NAMES} : 0),
        .instance = state_->instance.handle(),
        .physical_device = state_->physical,
        .device = state_->device,
        .get_instance_proc_addr = state_->vk.vkGetInstanceProcAddr,
        .get_device_proc_addr = state_->vk.vkGetDeviceProcAddr,
        .queues = state_->queues.data(),
        .queue_count = static_cast<uint32_t>(state_->queues.size()),
    };
}

const Functions& Gpu::vk() const {
    return state_->vk;
}

VkPhysicalDevice Gpu::physical_device() const {
    return state_->physical;
}

VkDevice Gpu::device() const {
    return state_->device;
}

const std::vector<vidmm_queue_desc>& Gpu::queues() const {
    return state_->queues;
}

std::string Gpu::name() const {
    return state_->info.properties.deviceName;
}

const PhysicalDeviceInfo& Gpu::info() const {
    return state_->info;
}

Emulation& Gpu::emulation() {
    return state_->emulation;
}

HostDevice* Gpu::host() {
    return state_->instance.host();
}

std::vector<std::string> Gpu::take_messages() {
    return state_->log.take();
}

void Gpu::close() {
    state_->vk.vkDestroyDevice(std::exchange(state_->device, VK_NULL_HANDLE), nullptr);
}

}  // namespace vidmm::devices
