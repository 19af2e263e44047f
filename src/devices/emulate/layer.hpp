// The emulation's state, shared by the files that implement its entry points.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <vector>

#include "devices/conventions.hpp"
#include "devices/emulate/faults.hpp"
#include "devices/emulate/gates.hpp"
#include "devices/emulate/memory_model.hpp"
#include "devices/emulate/timeline_mirror.hpp"
#include "devices/functions.hpp"
#include "devices/message_log.hpp"
#include "devices/os/pages.hpp"

// Returns `error` from the enclosing entry point if a fault is due at this call.
#define VIDMM_MAY_FAIL(layer, name, error) \
    if ((layer).call_fails(#name)) return error

// The table row of a function that the emulation only counts and fails.
#define VIDMM_FALLIBLE_ENTRY(name, error)                              \
    VIDMM_ENTRY(name, [](auto handle, auto... arguments) -> VkResult { \
        Layer& layer = layer_of(handle);                               \
        VIDMM_MAY_FAIL(layer, name, error);                            \
        return layer.vk.name(handle, arguments...);                    \
    })

namespace vidmm::devices::emulate {

inline constexpr size_t kObjectKinds = static_cast<size_t>(ObjectKind::command_buffer) + 1;
// What a call returns once it has logged a misuse.
inline constexpr VkResult kMisuse = VK_ERROR_VALIDATION_FAILED_EXT;

struct MemoryRecord {
    MemoryInfo info;
    bool has_shadow = false;
    uint64_t mapped_begin = 0;
    uint64_t mapped_end = 0;    // 0 while it is not mapped.
    std::byte* real = nullptr;  // While a shadow is mapped: the first byte of the memory below.
    Pages shadow;               // What the CPU sees of non-coherent memory.
};

struct ImageRecord {
    Binding binding;
    VkFormat format;
    VkExtent3D extent;
    bool is_multisampled;
    bool is_disjoint;
    bool needs_video_memory;
};

struct HeapRecord {
    MemoryUsage usage;
    uint64_t reported_budget = 0;
    uint64_t other_usage = 0;
};

struct Accounts {
    std::mutex mutex;  // Guards all the other members.
    std::array<HeapRecord, VK_MAX_MEMORY_HEAPS> heaps;
    MemoryUsage local;
    std::unordered_map<VkDeviceMemory, MemoryRecord> memories;
    std::unordered_map<VkBuffer, Binding> buffers;  // Those that are bound.
    std::unordered_map<VkImage, ImageRecord> images;
    std::unordered_map<VkCommandPool, uint64_t> pool_sizes;
};

// A buffer full of Emulation::kCorruptByte, made when it is first needed and kept off the accounts.
struct Poison {
    std::once_flag made;
    VkBuffer buffer = VK_NULL_HANDLE;
    VkDeviceMemory memory = VK_NULL_HANDLE;
};

// While it lives, layer_of finds the layer from this handle and those that belong to it.
class Registration {
public:
    Registration(const void* dispatchable, Layer& layer);
    ~Registration();
    Registration(const Registration&) = delete;
    Registration& operator=(const Registration&) = delete;

private:
    size_t slot_ = 0;
};

struct Layer {
    Layer(const EmulationOptions& options, const Emulation::Below& device_below,
          const Functions& functions, MessageLog& message_log);

    template <class... Parts>
    void report(const char* call, const Parts&... parts) {
        log.add(concat("emulation: ", call, ": ", parts...));
    }

    void count_created(ObjectKind kind, uint64_t count = 1) {
        created[static_cast<size_t>(kind)] += count;
    }
    void count_destroyed(ObjectKind kind, uint64_t count = 1) {
        destroyed[static_cast<size_t>(kind)] += count;
    }
    [[nodiscard]] ObjectCount objects(ObjectKind kind) const;

    // Counts a fallible call, loses the device if that is due, and tells whether the call fails.
    bool call_fails(const char* call);
    void lose();
    // Does not say yes until the device below is idle.
    bool is_lost();
    // Lets all submitted work run, and waits for it. Nothing is being submitted meanwhile.
    void drain();

    const Emulation::Below below;
    Functions vk;  // Those of the device below.
    MessageLog& log;
    const MemoryModel model;
    const std::vector<VkExtensionProperties> real_extensions;
    const bool hides_priority;  // VK_EXT_memory_priority is offered, and the device below lacks it.

    VkDevice device = VK_NULL_HANDLE;
    std::vector<uint32_t> families;

    Accounts accounts;
    std::array<std::atomic<uint64_t>, kObjectKinds> created{};
    std::array<std::atomic<uint64_t>, kObjectKinds> destroyed{};
    Faults faults;
    Poison poison;

    std::mutex loss_mutex;         // Held while a loss drains the device.
    std::shared_mutex idle_mutex;  // Keeps a drain off queues that others are waiting on.
    std::mutex submit_mutex;       // Guards what follows, and orders submits with a loss.
    std::atomic<bool> lost = false;
    Gates gates;
    std::optional<TimelineMirror> mirror;

    Registration instance_registration;
    std::optional<Registration> device_registration;
};

// From any dispatchable handle of an emulated instance or device.
Layer& layer_of(const void* dispatchable);
PFN_vkVoidFunction get_instance_proc_addr(VkInstance instance, const char* name);

// Takes a structure out of a pNext chain for the length of a call to the device below. Only the
// link before it is written, so `chain` is the pNext of the caller's own copy of the head.
class Unlinked {
public:
    Unlinked(const void*& chain, VkStructureType type, bool enabled);
    ~Unlinked();
    Unlinked(const Unlinked&) = delete;
    Unlinked& operator=(const Unlinked&) = delete;

private:
    void* link_ = nullptr;  // The pNext member that pointed to the structure.
    const void* removed_ = nullptr;
};

void destroy_poison(Layer& layer);

EntryPoints instance_hooks();
EntryPoints memory_hooks();
EntryPoints object_hooks();
EntryPoints queue_hooks();
EntryPoints copy_hooks();

}  // namespace vidmm::devices::emulate
