// The emulation's state, shared by the files that implement its entry points.
#pragma once

#include <array>
#include <atomic>
#include <forward_list>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>
#include <vector>

#include "devices/conventions.hpp"
#include "devices/emulate/binder.hpp"
#include "devices/emulate/budgets.hpp"
#include "devices/emulate/faults.hpp"
#include "devices/emulate/gates.hpp"
#include "devices/emulate/memory_model.hpp"
#include "devices/emulate/shared_queue.hpp"
#include "devices/emulate/sparse_memory.hpp"
#include "devices/emulate/timeline_mirror.hpp"
#include "devices/functions.hpp"
#include "devices/message_log.hpp"
#include "devices/os/pages.hpp"
#include "devices/os/watched_mapping.hpp"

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
    bool is_watched = false;
    uint64_t mapped_begin = 0;
    uint64_t mapped_end = 0;    // 0 while it is not mapped.
    std::byte* real = nullptr;  // While a shadow is mapped: the first byte of the memory below.
    Pages shadow;               // What the CPU sees of non-coherent memory.
    std::unique_ptr<WatchedMapping> watched;  // What it sees while its reads are counted.
    std::shared_ptr<Backing> backing;         // Where the driver imports the memory.
};

enum class SparseBinding {
    absent,
    below,     // That of the device below.
    supplied,  // See sparse_memory.hpp.
};

struct SparseRecord {
    VkMemoryRequirements needs;          // As presented.
    std::shared_ptr<SparseRange> range;  // Where sparse binding is supplied.
};

// Empty where the device's own queue families are shown.
struct Sharing {
    uint32_t concurrent = 0;         // The families that share the resource, as bits.
    std::shared_ptr<Owners> owners;  // Of an exclusive one, where all queues share one.
};

struct BufferRecord {
    Binding binding;  // Its size is 0 until it is bound.
    uint64_t size;
    VkBufferUsageFlags usage;
    Sharing sharing;
    std::optional<SparseRecord> sparse;
};

struct ImageRecord {
    Binding binding;         // Its size is 0 until it is bound.
    VkImageCreateInfo info;  // Its pointers are not valid.
    Sharing sharing;
    std::optional<SparseRecord> sparse;
};

struct PoolRecord {
    uint32_t family = 0;
    uint64_t size = 0;  // In command buffers.
};

struct CommandRecord {
    VkCommandPool pool;
    uint32_t family;
    std::vector<RecordedClaim> claims;
    std::vector<SpanningCopy> copies;  // For the meter.
};

// The heaps of the emulated GPU, which several devices may share.
struct Card {
    std::mutex mutex;  // Guards the other members, and the accounts of every device.
    HeapRecords heaps;
    uint64_t budget_queries = 0;
    MemoryUsage local;
};

struct Accounts {
    Card& card;
    std::mutex& mutex = card.mutex;
    std::unordered_map<VkDeviceMemory, MemoryRecord> memories;
    std::unordered_map<VkBuffer, BufferRecord> buffers;
    std::unordered_map<VkImage, ImageRecord> images;
    std::unordered_map<VkCommandPool, PoolRecord> pools;
    std::unordered_map<VkCommandBuffer, CommandRecord> commands;  // Of presented families.
    // The private data of presented queues, by slot and handle.
    std::unordered_map<VkPrivateDataSlot, std::unordered_map<uint64_t, uint64_t>> queue_data;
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
    // With a `shared_card` it serves any program, as a Vulkan layer. It then leaves commands
    // unchecked, and hides what only vidmm itself is known not to use.
    Layer(const EmulationOptions& emulation_options, const Emulation::Below& device_below,
          const Functions& functions, MessageLog& message_log, Card* shared_card = nullptr);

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
    VkResult counted(ObjectKind kind, VkResult result) {
        if (result == VK_SUCCESS) count_created(kind);
        return result;
    }
    [[nodiscard]] ObjectCount objects(ObjectKind kind) const;

    [[nodiscard]] bool shares_one_queue() const { return !presented.empty() && !below.is_host; }
    [[nodiscard]] bool offers(const char* extension) const {
        return has_extension(extensions, extension);
    }
    [[nodiscard]] bool is_real(const char* extension) const {
        return has_extension(real_extensions, extension);
    }
    // Brings the CPU's view of watched memory and the device's together. Vulkan promises that they
    // agree only around submits, signals and observed progress.
    void settle_mappings() const {
        if (counts_uncached_reads) WatchedMapping::settle(uncached_bytes_read);
    }
    // Empty without a meter.
    [[nodiscard]] std::unique_lock<std::mutex> pause_meter() {
        return meter ? meter->pause() : std::unique_lock<std::mutex>();
    }
    // Passes a submission down. The caller holds submit_mutex.
    VkResult submit_below(VkQueue queue, std::span<const VkSubmitInfo> submits, VkFence fence);

    // Counts a fallible call, loses the device if that is due, and tells whether the call fails.
    bool call_fails(const char* call);
    void lose();
    // Does not say yes until the device below is idle.
    bool is_lost();
    // Lets all submitted work run, and waits for it. Nothing is being submitted meanwhile.
    void drain();

    const EmulationOptions options;
    const Emulation::Below below;
    const bool serves_programs;
    Functions vk;  // Those of the device below.
    MessageLog& log;
    const MemoryModel model;
    const std::vector<VkExtensionProperties> real_extensions;
    const std::vector<VkExtensionProperties> extensions;  // Those offered.
    const bool hides_priority;  // VK_EXT_memory_priority is offered, and the device below lacks it.
    const uint32_t real_family;  // The first graphics family of the device below.
    const std::vector<VkQueueFamilyProperties> presented;  // Empty for the device's own families.
    const bool counts_uncached_reads;
    const SparseBinding sparse;

    VkDevice device = VK_NULL_HANDLE;
    std::vector<uint32_t> families;  // Those of the device below that have queues.
    bool imports_memory = false;     // Each allocation gets a Backing.

    std::atomic<uint64_t> uncached_bytes_read = 0;
    Card own_card;
    Accounts accounts;
    std::array<std::atomic<uint64_t>, kObjectKinds> created{};
    std::array<std::atomic<uint64_t>, kObjectKinds> destroyed{};
    Faults faults;
    Poison poison;
    std::optional<TrafficMeter> meter;

    std::mutex loss_mutex;         // Held while a loss drains the device.
    std::shared_mutex idle_mutex;  // Keeps a drain off queues that others are waiting on.
    std::mutex submit_mutex;       // Guards what follows, and orders submits with a loss.
    std::atomic<bool> lost = false;
    std::unordered_map<VkQueue, uint32_t> queue_families;  // Of presented queues.
    Gates gates;
    std::optional<TimelineMirror> mirror;
    std::optional<SharedQueue> shared_queue;  // Set with the device, if shares_one_queue.

    std::optional<Binder> binder;  // From the first supplied bind on.

    std::optional<Registration> instance_registration;
    std::optional<Registration> device_registration;
};

// For the calls that Vulkan lets report a loss. A result that a drain brought about is not passed
// on, since the work would never have run on a device that was really lost.
template <class Call>
VkResult unless_lost(Layer& layer, const char* name, Call call) {
    const bool fails = layer.call_fails(name);
    if (layer.is_lost()) return VK_ERROR_DEVICE_LOST;
    if (fails) return VK_ERROR_OUT_OF_HOST_MEMORY;
    layer.settle_mappings();
    const VkResult result = call();
    layer.settle_mappings();
    return layer.is_lost() ? VK_ERROR_DEVICE_LOST : result;
}

// From any dispatchable handle of an emulated instance or device.
Layer& layer_of(const void* dispatchable);
PFN_vkVoidFunction get_instance_proc_addr(VkInstance instance, const char* name);
PFN_vkVoidFunction get_device_proc_addr(VkDevice device, const char* name);

VkResult create_device(Layer& layer, const VkDeviceCreateInfo& info,
                       const VkAllocationCallbacks* allocator, VkDevice* out);
void destroy_device(Layer& layer, const VkAllocationCallbacks* allocator);
void enable_once(std::vector<const char*>& extensions, const char* name);

// Takes a structure out of a pNext chain for the length of a call to the device below. `chain` is
// the pNext of the caller's own copy of the head. The structures before it may be constant, so they
// are copied where the system allows; elsewhere one link is written and later restored.
class Unlinked {
public:
    Unlinked(const void*& chain, VkStructureType type, bool enabled);
    ~Unlinked();
    Unlinked(const Unlinked&) = delete;
    Unlinked& operator=(const Unlinked&) = delete;

private:
    // A structure may be newer than the headers, so more is copied than any has.
    using Copy = std::array<uint64_t, 128>;

    std::forward_list<Copy> copies_;
    void* link_ = nullptr;  // The pNext member that pointed to the structure.
    const void* removed_ = nullptr;
};

std::vector<VkExtensionProperties> offered_extensions(const MemoryModel& model,
                                                      std::vector<VkExtensionProperties> real,
                                                      bool serves_programs);
// Completes `binding`, or reports why it is not allowed. The caller holds the accounts' mutex.
bool check_binding(Layer& layer, const char* call, const VkMemoryRequirements& needs,
                   Binding& binding);
// Hands a batch of supplied binds to the binder. The caller holds submit_mutex.
VkResult start_binds(Layer& layer, PresentedQueue& queue, HeldSubmission work);
// Gives a freed or leaked allocation's bytes back. The caller holds the accounts' mutex.
void uncommit(Layer& layer, const MemoryRecord& record);
void destroy_poison(Layer& layer);

EntryPoints instance_hooks();
EntryPoints memory_hooks();
EntryPoints object_hooks();
EntryPoints queue_hooks();
EntryPoints sparse_hooks();
EntryPoints command_buffer_hooks();
// Only for vidmm's own tools and tests.
EntryPoints checked_command_hooks();
EntryPoints copy_hooks();
EntryPoints format_hooks();
// Only where presented queues share one.
EntryPoints shared_queue_hooks();
EntryPoints barrier_hooks();
EntryPoints presentation_hooks();
EntryPoints no_residency_hooks();
// Only for the meter.
EntryPoints traffic_hooks();
// Only for programs.
EntryPoints program_hooks();

}  // namespace vidmm::devices::emulate
