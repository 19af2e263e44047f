#include "devices/gpu.hpp"

#include <array>
#include <stdexcept>
#include <utility>

#include "devices/emulate/queue_rules.hpp"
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
        below.is_host = true;
        below.backs_memory = host->backs_memory();
        below.release_work = [host] { host->set_execution(Execution::immediate); };
    }
    return below;
}

bool presents_families(const GpuOptions& options) {
    return options.emulate && !presented_families(*options.emulate).empty();
}

// The family of each queue, in the order of Gpu::queues.
std::vector<uint32_t> choose_queues(const GpuOptions& options,
                                    const std::vector<VkQueueFamilyProperties>& families) {
    std::vector<uint32_t> chosen;
    const auto choose = [&](size_t most, auto suits) {
        for (uint32_t i = 0; i < families.size() && chosen.size() < most; ++i) {
            if (suits(families[i]) && std::count(chosen.begin(), chosen.end(), i) == 0)
                chosen.push_back(i);
        }
    };
    choose(1, [](const auto& family) { return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0; });
    if (chosen.empty()) return chosen;
    const bool wants_all = presents_families(options);
    const bool adds_graphics = options.driver == Driver::host &&
                               options.host.second_graphics_queue &&
                               families[chosen[0]].queueCount > 1;
    choose(2, [wants_all](const auto& family) {
        const auto [width, height, depth] = family.minImageTransferGranularity;
        return (family.queueFlags & emulate::kRunsTransfers) == VK_QUEUE_TRANSFER_BIT &&
               (wants_all || width * height * depth == 1);
    });
    choose(VIDMM_MAX_QUEUES - (adds_graphics ? 1 : 0), [wants_all](const auto& family) {
        return wants_all && (family.queueFlags & emulate::kRunsBarriers) != 0;
    });
    choose(VIDMM_MAX_QUEUES - (adds_graphics ? 1 : 0), [&](const auto& family) {
        return wants_all && options.emulate->sparse_binding &&
               family.queueFlags == VK_QUEUE_SPARSE_BINDING_BIT;
    });
    if (adds_graphics) chosen.push_back(chosen[0]);
    return chosen;
}

// The host device gets a queue of its own for each one that is presented, so that each can be
// stepped.
GpuOptions with_host_queues(GpuOptions options) {
    if (options.emulate && presents_families(options)) {
        options.host.queue_families = choose_queues(options, presented_families(*options.emulate));
    }
    return options;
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
    if (info.has_pageable_memory)
        names.push_back(VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME);
    if (info.is_portability_subset) names.push_back(kPortabilitySubset);
    return names;
}

}  // namespace

struct Gpu::State {
    explicit State(const GpuOptions& options)
        : instance(with_host_queues(options), log),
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
        open_device(choose_queues(options, info.queue_families));
    }

    // `families` has the family of each queue.
    void open_device(const std::vector<uint32_t>& families);

    MessageLog log;
    Instance instance;
    VkPhysicalDevice physical;
    Emulation emulation;
    Functions vk;
    PhysicalDeviceInfo info;
    VkDevice device = VK_NULL_HANDLE;
    std::vector<vidmm_queue_desc> queues;
};

void Gpu::State::open_device(const std::vector<uint32_t>& families) {
    const std::array priorities{1.0F, 1.0F};
    std::vector<VkDeviceQueueCreateInfo> queue_infos;
    for (const uint32_t family : families) {
        if (!queue_infos.empty() && family == families[0]) {
            ++queue_infos[0].queueCount;
        } else {
            queue_infos.push_back({VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family,
                                   1, priorities.data()});
        }
    }

    VkPhysicalDeviceFeatures present;
    vk.vkGetPhysicalDeviceFeatures(physical, &present);
    const bool binds_sparsely =
        (info.features & VIDMM_FEATURE_SPARSE_BINDING) != 0 &&
        std::ranges::any_of(families, [this](uint32_t family) {
            return (info.queue_families[family].queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0;
        });
    if (!binds_sparsely) info.features &= ~uint32_t{VIDMM_FEATURE_SPARSE_BINDING};
    const VkPhysicalDeviceFeatures features{
        .imageCubeArray = present.imageCubeArray,
        .textureCompressionETC2 = present.textureCompressionETC2,
        .textureCompressionASTC_LDR = present.textureCompressionASTC_LDR,
        .textureCompressionBC = present.textureCompressionBC,
        .sparseBinding = binds_sparsely,
    };
    VkPhysicalDevicePageableDeviceLocalMemoryFeaturesEXT pageable{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PAGEABLE_DEVICE_LOCAL_MEMORY_FEATURES_EXT, nullptr,
        VK_TRUE};
    VkPhysicalDeviceMemoryPriorityFeaturesEXT priority{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PRIORITY_FEATURES_EXT,
        info.has_pageable_memory ? &pageable : nullptr, VK_TRUE};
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

    for (const uint32_t family : families) {
        const uint32_t index = !queues.empty() && family == families[0] ? 1 : 0;
        queues.push_back({VK_NULL_HANDLE, family});
        vk.vkGetDeviceQueue(device, family, index, &queues.back().queue);
    }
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
