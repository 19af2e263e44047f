// The layer's entry point, and the calls that make and destroy instances and devices.
#include "layers/memory/device.hpp"

namespace vidmm::layers::memory {
namespace {

Registry<Instance> instances;

template <class Dispatchable>
Instance& instance_of(Dispatchable object) {
    return *instances.find(dispatch_key(object));
}

VKAPI_ATTR VkResult VKAPI_CALL CreateInstance(const VkInstanceCreateInfo* given,
                                              const VkAllocationCallbacks* allocator,
                                              VkInstance* handle) {
    return guarded([&] {
        const Options options = Options::from_environment();
        const PFN_vkGetInstanceProcAddr next = take_link(*given).pfnNextGetInstanceProcAddr;
        // The core needs Vulkan 1.2, whatever the program does.
        VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
        if (given->pApplicationInfo != nullptr) application = *given->pApplicationInfo;
        application.apiVersion = std::max(application.apiVersion, VK_API_VERSION_1_2);
        VkInstanceCreateInfo info = *given;
        if (options.tier != Tier::off) info.pApplicationInfo = &application;
        require(reinterpret_cast<PFN_vkCreateInstance>(next(nullptr, "vkCreateInstance"))(
            &info, allocator, handle));
        auto instance = std::make_unique<Instance>(Instance{*handle, {next, *handle}, options});
        if (!instances.add(dispatch_key(*handle), instance.get())) {
            instance->next.DestroyInstance(*handle, allocator);
            return VK_ERROR_INITIALIZATION_FAILED;
        }
        static_cast<void>(instance.release());
        return VK_SUCCESS;
    });
}

VKAPI_ATTR void VKAPI_CALL DestroyInstance(VkInstance handle,
                                           const VkAllocationCallbacks* allocator) {
    if (handle == nullptr) return;
    const std::unique_ptr<Instance> instance(&instance_of(handle));
    instances.remove(dispatch_key(handle));
    instance->next.DestroyInstance(handle, allocator);
}

VKAPI_ATTR void VKAPI_CALL GetPhysicalDeviceMemoryProperties(
    VkPhysicalDevice handle, VkPhysicalDeviceMemoryProperties* memory) {
    const Gpu gpu(instance_of(handle), handle);
    gpu.present(*memory = gpu.memory, nullptr);
}

template <auto kNext>
VKAPI_ATTR void VKAPI_CALL get_memory_and_budget(VkPhysicalDevice handle,
                                                 VkPhysicalDeviceMemoryProperties2* memory) {
    const Gpu gpu(instance_of(handle), handle);
    (gpu.instance.next.*kNext)(handle, memory);
    const auto* budget = find_in<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
        memory->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
    gpu.present(memory->memoryProperties,
                const_cast<VkPhysicalDeviceMemoryBudgetPropertiesEXT*>(budget));
}

VKAPI_ATTR VkResult VKAPI_CALL CreateDevice(VkPhysicalDevice physical_device,
                                            const VkDeviceCreateInfo* given,
                                            const VkAllocationCallbacks* allocator,
                                            VkDevice* handle) {
    return guarded([&] {
        const Gpu gpu(instance_of(physical_device), physical_device);
        const VkLayerDeviceLink link = take_link(*given);
        const DevicePlan plan(gpu, *given);
        const auto create = reinterpret_cast<PFN_vkCreateDevice>(
            link.pfnNextGetInstanceProcAddr(gpu.instance.handle, "vkCreateDevice"));
        require(create(physical_device, &plan.info, allocator, handle));
        try {
            // It enters itself in the registry.
            new Device(gpu, *handle, plan, link.pfnNextGetDeviceProcAddr,
                       loader_data_setter(*given));
        } catch (...) {
            Device::registry.remove(dispatch_key(*handle));
            reinterpret_cast<PFN_vkDestroyDevice>(
                link.pfnNextGetDeviceProcAddr(*handle, "vkDestroyDevice"))(*handle, allocator);
            throw;
        }
        return VK_SUCCESS;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
    });
}

VKAPI_ATTR void VKAPI_CALL DestroyDevice(VkDevice handle, const VkAllocationCallbacks* allocator) {
    if (handle == nullptr) return;
    const Device* device = &Device::of(handle);
    const PFN_vkDestroyDevice destroy = device->next.DestroyDevice;
    delete device;
    Device::registry.remove(dispatch_key(handle));
    destroy(handle, allocator);
}

std::string_view without_suffix(std::string_view name) {
    return name.ends_with("KHR") || name.ends_with("EXT") ? name.substr(0, name.size() - 3) : name;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetDeviceProcAddr(VkDevice handle, const char* full_name);

// Those that suit every device.
PFN_vkVoidFunction device_hook(std::string_view name) {
    if (name == "vkGetDeviceProcAddr")
        return reinterpret_cast<PFN_vkVoidFunction>(GetDeviceProcAddr);
    VIDMM_HOOK(DestroyDevice)
    for (const auto find : {memory_hook, resource_hook, queue_hook}) {
        if (const PFN_vkVoidFunction hook = find(name)) return hook;
    }
    return nullptr;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetDeviceProcAddr(VkDevice handle, const char* full_name) {
    const Device& device = Device::of(handle);
    const PFN_vkVoidFunction next = device.next.GetProcAddr(handle, full_name);
    if (next == nullptr) return nullptr;
    const std::string_view name = without_suffix(full_name);
    PFN_vkVoidFunction hook = device_hook(name);
    if (hook == nullptr && device.heat.is_followed()) hook = use_hook(name);
    return hook != nullptr ? hook : next;
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL GetInstanceProcAddr(VkInstance handle,
                                                             const char* full_name) {
    const std::string_view name = full_name;
    const auto own = [](auto function) { return reinterpret_cast<PFN_vkVoidFunction>(function); };
    if (name == "vkGetInstanceProcAddr") return own(GetInstanceProcAddr);
    if (name == "vkCreateInstance") return own(CreateInstance);
    if (name == "vkCreateDevice") return own(CreateDevice);
    const PFN_vkVoidFunction next =
        handle != nullptr ? instance_of(handle).next.GetProcAddr(handle, full_name) : nullptr;
    if (next == nullptr) return nullptr;
    if (name == "vkDestroyInstance") return own(DestroyInstance);
    if (name == "vkGetPhysicalDeviceMemoryProperties")
        return own(GetPhysicalDeviceMemoryProperties);
    if (name == "vkGetPhysicalDeviceMemoryProperties2")
        return own(get_memory_and_budget<&NextInstance::GetPhysicalDeviceMemoryProperties2>);
    if (name == "vkGetPhysicalDeviceMemoryProperties2KHR")
        return own(get_memory_and_budget<&NextInstance::GetPhysicalDeviceMemoryProperties2KHR>);
    const PFN_vkVoidFunction hook = device_hook(without_suffix(name));
    return hook != nullptr ? hook : next;
}

}  // namespace
}  // namespace vidmm::layers::memory

extern "C" [[gnu::visibility("default")]] VKAPI_ATTR VkResult VKAPI_CALL
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* interface) {
    using namespace vidmm::layers;
    return negotiate(*interface, memory::GetInstanceProcAddr, memory::GetDeviceProcAddr);
}
