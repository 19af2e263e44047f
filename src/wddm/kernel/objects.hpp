// The kernel's records. Kernel::mutex_ guards them all.
#pragma once

#include <vidmm/vidmm.h>
#include <vidmm/wddm/d3dumddi.h>
#include <vidmm/wddm/miniport.h>

#include <array>
#include <cstddef>
#include <list>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

namespace vidmm::wddm::kernel {

class Kernel;
struct Allocation;
struct Device;
struct Resource;

inline constexpr uint64_t kPageSize = 4096;

using Bytes = std::vector<std::byte>;

inline Bytes copy_bytes(const void* data, size_t size) {
    const auto* first = static_cast<const std::byte*>(data);
    return data != nullptr ? Bytes(first, first + size) : Bytes();
}

// An address as the miniport sees it. Segment 0 is nowhere yet.
struct Place {
    UINT segment = 0;
    uint64_t address = 0;

    bool operator==(const Place&) const = default;
};

// What a kernel handle names: one entry of an allocation's rename list. Storage belongs to the
// manager; an instance only stands for one of its versions.
struct Instance {
    enum class State {
        pending,  // An asynchronous discard that no submission has reached.
        current,  // The version that batches see.
        kept,     // Overtaken while marked DoNotRetireInstance, and copied to `kept_buffer`.
        retired,  // The handle waits for the next discard.
    };
    struct Hold {
        vidmm_resource buffer;
        uint64_t cookie;
    };

    D3DKMT_HANDLE handle = 0;
    Allocation* allocation = nullptr;
    State state = State::current;
    uint64_t generation = 0;  // Later discards have higher ones.
    bool do_not_retire = false;
    vidmm_resource kept_buffer = 0;

    UINT locks = 0;
    D3DDDICB_LOCKFLAGS first_lock{};
    // The manager's locks. A pending instance keeps its first, whose cookie renames it.
    std::vector<Hold> holds;
    void* data = nullptr;

    uint64_t last_use = 0;  // Timeline values.
    uint64_t last_write = 0;
    Place place;
    vidmm_buffer_range placed_range{};  // The storage that `place` was given for.
};

// The miniport's handle for an allocation, as one view or device opened it.
struct Binding {
    const Device* device;
    HANDLE view;  // The runtime's resource handle; null for a device-owned allocation.
    HANDLE miniport_handle;
};

struct Allocation {
    DXGK_ALLOCATIONINFO info{};  // The miniport's answer, with the size rounded to pages.
    Bytes private_data;
    Resource* parent = nullptr;
    const Device* creator = nullptr;  // Null once that device is gone.
    std::vector<Binding> bindings;

    vidmm_resource buffer = 0;
    bool is_mapped = false;  // Else the manager locks it through a copy.
    bool is_pinned = false;
    bool is_primary = false;
    bool is_wrapped = false;  // Lies in the caller's system memory.
    bool is_renamable = false;
    D3DDDI_OFFER_PRIORITY offer = D3DDDI_OFFER_PRIORITY_NONE;

    std::list<Instance> instances;
    Instance* current = nullptr;
    std::vector<Instance*> retired;
    std::list<Instance*> pending;  // Oldest first.

    [[nodiscard]] Instance& latest() const { return pending.empty() ? *current : *pending.back(); }
    [[nodiscard]] bool is_offered() const { return offer != D3DDDI_OFFER_PRIORITY_NONE; }
    [[nodiscard]] bool is_locked() const;
    [[nodiscard]] bool is_shared() const;
    [[nodiscard]] const Binding* binding(const Device* device) const;
};

using Allocations = std::vector<Allocation*>;

struct Resource {
    D3DKMT_HANDLE handle = 0;
    HANDLE miniport_handle = nullptr;
    bool is_shared = false;
    Bytes private_data;
    Allocations allocations;
    UINT views = 0;
};

// What one of the runtime's resource handles stands for.
struct View {
    bool is_shared = false;
    uint64_t tag = 0;
    Resource* resource = nullptr;
    bool was_deallocated = false;
    bool was_destroyed = false;  // DestroyResource has returned; deallocation may come later.
};

struct Context {
    struct Buffers {
        Bytes commands;
        std::vector<D3DDDI_ALLOCATIONLIST> allocations;
        std::vector<D3DDDI_PATCHLOCATIONLIST> patches;
    };

    Buffers lent;                   // To the driver.
    Buffers spare;                  // Swapped in by each submission.
    bool came_with_device = false;  // The driver can know `lent` only from CreateDevice.
};

// Its address is the runtime's device handle.
struct Device {
    Kernel* kernel = nullptr;
    HANDLE miniport_handle = nullptr;
    bool is_lost = false;
    std::unordered_map<HANDLE, View> views;
    std::list<Context> contexts;  // The first is the default one.
};

}  // namespace vidmm::wddm::kernel
