// Routes calls to their layer. Handles are not wrapped, so functions that the emulation does not
// know go straight to the device below.
#include <cstring>
#include <stdexcept>

#include "devices/emulate/layer.hpp"

namespace vidmm::devices::emulate {
namespace {

struct RegistrySlot {
    std::atomic<Layer*> layer;
    std::atomic<const void*> key;
};

// Two slots for each emulation. The lowest free one is taken, so searches are short.
std::array<RegistrySlot, 512> registry;

// An instance shares its first word with its physical devices, and a device with its queues and
// command buffers. Vulkan's own layers rely on the same.
const void* dispatch_key(const void* dispatchable) {
    const void* key = nullptr;
    std::memcpy(&key, dispatchable, sizeof key);
    return key;
}

PFN_vkVoidFunction find_hook(const Layer& layer, std::string_view name) {
    static const EntryPoint own[] = {
        VIDMM_ENTRY(vkGetInstanceProcAddr, get_instance_proc_addr),
        VIDMM_ENTRY(vkGetDeviceProcAddr, get_device_proc_addr),
    };
    const auto only_if = [](bool applies, EntryPoints table) {
        return applies ? table : EntryPoints{};
    };
    const bool checks = !layer.serves_programs;
    const bool shares = layer.shares_one_queue();
    return find_entry_point(
        {own, instance_hooks(), memory_hooks(), object_hooks(), queue_hooks(), sparse_hooks(),
         command_buffer_hooks(), only_if(layer.meter.has_value(), traffic_hooks()),
         only_if(checks, checked_command_hooks()), only_if(checks, copy_hooks()),
         only_if(checks, format_hooks()), only_if(shares, shared_queue_hooks()),
         only_if(shares, presentation_hooks()), only_if(shares, no_residency_hooks()),
         only_if(shares && layer.presented.size() > 1, barrier_hooks()),
         only_if(layer.serves_programs, program_hooks())},
        name);
}

// `real` is null if the device below lacks the function.
PFN_vkVoidFunction hook_or(const Layer& layer, PFN_vkVoidFunction real, std::string_view name) {
    if (name == "vkSetDeviceMemoryPriorityEXT") {
        return layer.offers(VK_EXT_PAGEABLE_DEVICE_LOCAL_MEMORY_EXTENSION_NAME)
                   ? find_hook(layer, name)
                   : nullptr;
    }
    if (real == nullptr) return nullptr;
    PFN_vkVoidFunction hook = find_hook(layer, name);
    // Core functions keep the names that they had as extensions.
    if (hook == nullptr && (name.ends_with("KHR") || name.ends_with("EXT")))
        hook = find_hook(layer, name.substr(0, name.size() - 3));
    if (hook != nullptr) return hook;
    // The device below would not know a presented queue's handle.
    const bool takes_queue = name.starts_with("vkQueue") || name.starts_with("vkGetQueue");
    return takes_queue && layer.shares_one_queue() ? nullptr : real;
}

}  // namespace

PFN_vkVoidFunction get_device_proc_addr(VkDevice device, const char* name) {
    const Layer& layer = layer_of(device);
    return hook_or(layer, layer.vk.vkGetDeviceProcAddr(device, name), name);
}

Registration::Registration(const void* dispatchable, Layer& layer) {
    for (; slot_ < registry.size(); ++slot_) {
        Layer* vacant = nullptr;
        if (registry[slot_].layer.compare_exchange_strong(vacant, &layer)) {
            registry[slot_].key = dispatch_key(dispatchable);
            return;
        }
    }
    throw std::runtime_error("too many devices are open at once");
}

Registration::~Registration() {
    registry[slot_].key = nullptr;
    registry[slot_].layer = nullptr;
}

Layer& layer_of(const void* dispatchable) {
    const void* key = dispatch_key(dispatchable);
    for (const RegistrySlot& slot : registry) {
        if (slot.key == key) return *slot.layer;
    }
    throw std::logic_error("a Vulkan handle reached the emulation of another device");
}

PFN_vkVoidFunction get_instance_proc_addr(VkInstance instance, const char* name) {
    if (instance == VK_NULL_HANDLE) return nullptr;
    const Layer& layer = layer_of(instance);
    return hook_or(layer, layer.vk.vkGetInstanceProcAddr(instance, name), name);
}

Unlinked::Unlinked(const void*& chain, VkStructureType type, bool enabled) {
    if (!enabled || find_input<VkBaseInStructure>(chain, type) == nullptr) return;
    void* link = static_cast<void*>(&chain);
    for (const auto* node = static_cast<const VkBaseInStructure*>(chain); node != nullptr;
         node = node->pNext) {
        if (node->sType == type) {
            link_ = link;
            removed_ = node;
            std::memcpy(link_, &node->pNext, sizeof removed_);
            return;
        }
        void* before = copies_.emplace_front().data();
        if (copy_readable(before, node, sizeof(Copy))) {
            std::memcpy(link, static_cast<const void*>(&before), sizeof before);
        } else {
            before = const_cast<VkBaseInStructure*>(node);
        }
        link = static_cast<std::byte*>(before) + offsetof(VkBaseInStructure, pNext);
    }
}

Unlinked::~Unlinked() {
    if (link_ != nullptr) std::memcpy(link_, &removed_, sizeof removed_);
}

}  // namespace vidmm::devices::emulate
