// VK_LAYER_VIDMM_emulate: gives each instance and device of a program an emulation of its own. They
// all draw on the heaps of one GPU.
#include <unistd.h>

#include <filesystem>
#include <map>

#include "devices/emulate/layer.hpp"
#include "layers/environment.hpp"
#include "layers/loader.hpp"
#include "layers/output_file.hpp"

namespace vidmm::layers {
namespace {

using namespace devices;
using emulate::Layer;

constexpr const char* kTrafficVariable = "VIDMM_EMULATE_TRAFFIC";

struct Process {
    MessageLog log{say};
    emulate::Card card;
    std::mutex mutex;                                // Guards what follows.
    std::map<void*, std::unique_ptr<Layer>> layers;  // By dispatch key.
};

// Never destroyed, since a program may call Vulkan from its own destructors, or exit with a device.
Process& process() {
    static Process& only = *new Process;
    return only;
}

void keep(void* key, std::unique_ptr<Layer> layer) {
    const std::lock_guard lock(process().mutex);
    process().layers[key] = std::move(layer);
}

std::unique_ptr<Layer> take(void* key) {
    const std::lock_guard lock(process().mutex);
    return std::move(process().layers.extract(key).mapped());
}

// A device's file, which is made for its first line so that an idle device leaves none.
class TrafficFile {
public:
    explicit TrafficFile(std::filesystem::path path) : path_(std::move(path)) {}

    void operator()(const Traffic& traffic) {
        if (!path_.empty()) open(std::exchange(path_, {}));
        if (!file_) return;
        const std::string line = concat("{\"video_bytes\":", traffic.video_bytes,
                                        ",\"system_bytes\":", traffic.system_bytes,
                                        ",\"paged_in_bytes\":", traffic.paged_in_bytes,
                                        ",\"paged_out_bytes\":", traffic.paged_out_bytes, "}\n");
        if (std::fputs(line.c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0)
            give_up(errno);
    }

private:
    void open(const std::filesystem::path& wanted) {
        try {
            file_ = create_output(wanted);
        } catch (const std::system_error& error) {
            give_up(error.code().value());
        }
    }

    void give_up(int cause) {
        say(concat("the file of ", kTrafficVariable,
                   " cannot be written: ", std::generic_category().message(cause)));
        file_.reset();
    }

    std::filesystem::path path_;  // Empty once it was tried.
    std::shared_ptr<std::FILE> file_;
};

EmulationOptions read_options() {
    EmulationOptions options{.video_heap_size = size_variable("VIDMM_VIDEO_MEMORY"),
                             .sparse_binding = true};
    if (const std::string_view name = variable("VIDMM_EMULATE"); !name.empty()) {
        const std::optional<Profile> profile = parse_profile(name);
        if (!profile || *profile == Profile::none)
            refuse_variable("VIDMM_EMULATE", "a GPU's profile; `vidmm info` lists them");
        options.profile = *profile;
    }
    if (options.video_heap_size != 0 &&
        emulate::profile_spec(options.profile).wall == AllocationWall::all_heaps) {
        options.wall = AllocationWall::heap;
    }
    if (!variable(kTrafficVariable).empty()) {
        const std::filesystem::path path = std::filesystem::absolute(variable(kTrafficVariable));
        if (std::filesystem::is_directory(path) ||
            access((path.parent_path() / "").c_str(), W_OK) != 0)
            refuse_variable(kTrafficVariable, "a file in a folder that can be written");
        // Each device gets a copy, and with it a file of its own.
        options.on_traffic = TrafficFile(path);
    }
    return options;
}

VkPhysicalDevice first_that_serves(const Functions& vk, VkInstance instance) {
    for (VkPhysicalDevice physical : ask_list<VkPhysicalDevice>([&](uint32_t*count, auto*out) {
             if (vk.vkEnumeratePhysicalDevices(instance, count, out) < 0) *count = 0;
         })) {
        VkPhysicalDeviceProperties properties;
        vk.vkGetPhysicalDeviceProperties(physical, &properties);
        if (properties.apiVersion >= VK_API_VERSION_1_2 && emulate::can_import_pages(vk, physical))
            return physical;
    }
    throw std::runtime_error(
        "no device can serve the emulation, which needs a software driver with Vulkan 1.2 and "
        "VK_EXT_external_memory_host, such as lavapipe (on Debian, in mesa-vulkan-drivers)");
}

// The emulation itself uses Vulkan 1.2, whatever the program asks for. The loader goes by the
// program's version, and passes extended queries on only for the extension.
VkResult create_newer_instance(PFN_vkGetInstanceProcAddr get, VkInstanceCreateInfo info,
                               const VkAllocationCallbacks* allocator, VkInstance* out) {
    VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
    if (info.pApplicationInfo != nullptr) application = *info.pApplicationInfo;
    application.apiVersion = std::max(application.apiVersion, VK_API_VERSION_1_2);
    info.pApplicationInfo = &application;
    std::vector<const char*> extensions(info.ppEnabledExtensionNames,
                                        info.ppEnabledExtensionNames + info.enabledExtensionCount);
    emulate::enable_once(extensions, VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME);
    info.enabledExtensionCount = static_cast<uint32_t>(extensions.size());
    info.ppEnabledExtensionNames = extensions.data();
    return reinterpret_cast<PFN_vkCreateInstance>(get(VK_NULL_HANDLE, "vkCreateInstance"))(
        &info, allocator, out);
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* out) {
    const PFN_vkGetInstanceProcAddr get = take_link(*info).pfnNextGetInstanceProcAddr;
    Functions vk;
    try {
        const EmulationOptions options = read_options();
        const VkResult result = create_newer_instance(get, *info, allocator, out);
        if (result != VK_SUCCESS) return result;
        vk.load_instance(get, *out);
        const Emulation::Below below{get, *out, first_that_serves(vk, *out)};
        auto layer = std::make_unique<Layer>(options, below, vk, process().log, &process().card);
        layer->instance_registration.emplace(*out, *layer);
        keep(dispatch_key(*out), std::move(layer));
        return VK_SUCCESS;
    } catch (const std::exception& error) {
        say(error.what());
        if (vk.vkDestroyInstance != nullptr) vk.vkDestroyInstance(*out, allocator);
        return VK_ERROR_INITIALIZATION_FAILED;
    }
}

void destroy_instance(VkInstance instance, const VkAllocationCallbacks* allocator) {
    if (instance == VK_NULL_HANDLE) return;
    const PFN_vkDestroyInstance destroy = take(dispatch_key(instance))->vk.vkDestroyInstance;
    destroy(instance, allocator);
}

VkResult enumerate_devices(VkInstance instance, uint32_t* count, VkPhysicalDevice* out) {
    return answer_list<VkPhysicalDevice>({&emulate::layer_of(instance).below.physical_device, 1},
                                         count, out);
}

VkResult enumerate_groups(VkInstance instance, uint32_t* count,
                          VkPhysicalDeviceGroupProperties* out) {
    if (out != nullptr && *count == 0) return VK_INCOMPLETE;
    *count = 1;
    if (out != nullptr)
        *out = {out->sType, out->pNext, 1, {emulate::layer_of(instance).below.physical_device}};
    return VK_SUCCESS;
}

VkResult create_layered_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                               const VkAllocationCallbacks* allocator, VkDevice* out) {
    const Layer& instance = emulate::layer_of(physical);
    Functions vk = instance.vk;
    vk.vkGetDeviceProcAddr = take_link(*info).pfnNextGetDeviceProcAddr;
    try {
        auto layer = std::make_unique<Layer>(instance.options, instance.below, vk, process().log,
                                             &process().card);
        const VkResult result = emulate::create_device(*layer, *info, allocator, out);
        if (result != VK_SUCCESS) return result;
        if (VkQueue real = layer->shared_queue->real()) loader_data_setter (*info)(*out, real);
        keep(dispatch_key(*out), std::move(layer));
        return VK_SUCCESS;
    } catch (const std::exception& error) {
        say(error.what());
        return VK_ERROR_INITIALIZATION_FAILED;
    }
}

void destroy_layered_device(VkDevice device, const VkAllocationCallbacks* allocator) {
    if (device != VK_NULL_HANDLE) emulate::destroy_device(*take(dispatch_key(device)), allocator);
}

PFN_vkVoidFunction device_function(VkDevice device, const char* name) {
    static const EntryPoint own[] = {
        VIDMM_ENTRY(vkGetDeviceProcAddr, device_function),
        VIDMM_ENTRY(vkDestroyDevice, destroy_layered_device),
    };
    const PFN_vkVoidFunction found = find_entry_point({own}, name);
    return found != nullptr ? found : emulate::get_device_proc_addr(device, name);
}

PFN_vkVoidFunction instance_function(VkInstance instance, const char* name) {
    static const EntryPoint own[] = {
        VIDMM_ENTRY(vkGetInstanceProcAddr, instance_function),
        VIDMM_ENTRY(vkCreateInstance, create_instance),
        VIDMM_ENTRY(vkDestroyInstance, destroy_instance),
        VIDMM_ENTRY(vkEnumeratePhysicalDevices, enumerate_devices),
        VIDMM_ENTRY(vkEnumeratePhysicalDeviceGroups, enumerate_groups),
        VIDMM_ENTRY(vkEnumeratePhysicalDeviceGroupsKHR, enumerate_groups),
        VIDMM_ENTRY(vkCreateDevice, create_layered_device),
        VIDMM_ENTRY(vkGetDeviceProcAddr, device_function),
        VIDMM_ENTRY(vkDestroyDevice, destroy_layered_device),
    };
    const PFN_vkVoidFunction found = find_entry_point({own}, name);
    return found != nullptr ? found : emulate::get_instance_proc_addr(instance, name);
}

}  // namespace
}  // namespace vidmm::layers

extern "C" __attribute__((visibility("default"))) VkResult vkNegotiateLoaderLayerInterfaceVersion(
    VkNegotiateLayerInterface* interface) {
    using namespace vidmm::layers;
    return negotiate(*interface, instance_function, device_function);
}
