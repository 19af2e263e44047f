// The graphics kernel of one adapter. It translates a driver's callbacks into calls to a miniport
// and to the memory manager, which does all placing, paging, renaming and discarding.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "wddm/kernel/engine.hpp"
#include "wddm/kernel/objects.hpp"

namespace vidmm::wddm::kernel {

enum class Severity { warning, error };

// Its functions must not call the kernel.
class Observer {
public:
    virtual ~Observer() = default;
    // The driver or its miniport broke a rule of docs/conformance-rules.md.
    virtual void violation(Severity, std::string_view /*rule*/, const std::string& /*what*/) {}
    // The calling thread is about to wait for the GPU.
    virtual void stalling() {}
    // The part that is being put together references this buffer of the manager's.
    virtual void referenced(vidmm_resource /*buffer*/) {}
    // A command buffer, or one part of it, has gone to the GPU.
    virtual void submitted() {}
    // The GPU hung or was lost, and the kernel is about to drain its queue.
    virtual void resetting() {}
};

struct Options {
    Observer* observer = nullptr;
    // Work that makes no progress for this long removes the adapter. 0 is never.
    std::chrono::milliseconds timeout{2000};
};

// Legal behaviour that a driver seldom meets.
struct Stress {
    // Every submission finds its allocations at new addresses, and is patched twice.
    bool relocate = false;
    // The miniport's three handle callbacks answer NULL.
    bool hide_handles = false;
};

// What OpenResource needs. It points into the kernel, and is valid while the view is.
struct SharedAllocations {
    std::vector<D3DDDI_OPENALLOCATIONINFO> allocations;
    Bytes* private_data = nullptr;
};

struct AllocationReport {
    DXGK_ALLOCATIONINFO info;  // Without its pointers.
    HANDLE resource;           // The runtime's handle on the device asked about, or null.
    vidmm_resource buffer;
    size_t instances;
    bool is_locked;
    D3DDDI_OFFER_PRIORITY offer;
};

// Every member is thread-safe.
class Kernel {
public:
    // Runs on the first queue of `desc`. Throws OpenError.
    Kernel(vidmm_manager_desc desc, const devices::Functions& vk,
           PFNVIDMM_OPENMINIPORT open_miniport, const Options& options = {});
    // After all its devices.
    ~Kernel();
    Kernel(const Kernel&) = delete;
    Kernel& operator=(const Kernel&) = delete;

    // The adapter's handle is a Kernel*, and a device's handle is a Device*.
    static const D3DDDI_ADAPTERCALLBACKS& adapter_callbacks();
    static const D3DDDI_DEVICECALLBACKS& device_callbacks();

    // ---- For the runtime

    // Also fills in the obsolete buffers of `args`. Throws OpenError.
    Device& create_device(D3DDDIARG_CREATEDEVICE& args);
    // Reports what the driver leaked, and frees it.
    void destroy_device(Device& device);

    // Returns the runtime's handle for a resource that the driver is about to create or open.
    // `tag` goes to the manager's events.
    HANDLE add_view(Device& device, bool is_shared, uint64_t tag = 0);
    HRESULT open_shared(Device& device, HANDLE view, D3DKMT_HANDLE resource,
                        SharedAllocations& opened);
    // 0 if the view has no kernel resource.
    D3DKMT_HANDLE resource_handle(Device& device, HANDLE view);
    // The manager's handle for the view's first allocation, or 0.
    vidmm_resource first_buffer(Device& device, HANDLE view);
    // After DestroyResource, or a failed creation.
    void end_view(Device& device, HANDLE view);
    // Whether an allocation still lies in this system memory.
    bool wraps(const void* first, size_t size);

    // Waits until the timeline reaches a value of last_submission.
    HRESULT wait(uint64_t value = VIDMM_NO_LIMIT);
    // The manager's maintenance, once a frame.
    HRESULT maintain();
    HRESULT set_budget(uint64_t bytes);
    // Waits for the GPU, discards every offer and gives back spare memory.
    HRESULT trim();
    // A Plug and Play stop: removes every device.
    void stop() { is_removed_ = true; }
    bool is_removed(const Device& device);

    void set_stress(const Stress& stress);
    std::vector<AllocationReport> allocations(const Device& device);
    [[nodiscard]] vidmm_manager* manager() const { return manager_.get(); }
    [[nodiscard]] uint64_t last_submission() const { return last_submission_; }
    // Times that a lock waited for a submission. The manager counts its own waits.
    [[nodiscard]] uint64_t stalls() const { return stalls_; }

    // ---- The driver's callbacks

    HRESULT query_adapter_info(const D3DDDICB_QUERYADAPTERINFO& args);
    HRESULT escape(const D3DDDICB_ESCAPE& args);
    HRESULT create_context(Device& device, D3DDDICB_CREATECONTEXT& args);
    HRESULT destroy_context(Device& device, const D3DDDICB_DESTROYCONTEXT& args);
    HRESULT allocate(Device& device, D3DDDICB_ALLOCATE& args);
    HRESULT deallocate(Device& device, const D3DDDICB_DEALLOCATE& args);
    HRESULT lock(Device& device, D3DDDICB_LOCK& args);
    HRESULT unlock(Device& device, const D3DDDICB_UNLOCK& args);
    HRESULT render(Device& device, D3DDDICB_RENDER& args);
    HRESULT present(Device& device, D3DDDICB_PRESENT& args);
    HRESULT offer(Device& device, const D3DDDICB_OFFERALLOCATIONS& args);
    HRESULT reclaim(Device& device, const D3DDDICB_RECLAIMALLOCATIONS& args);
    HRESULT set_priority(Device& device, D3DDDICB_SETPRIORITY& args);
    HRESULT query_residency(Device& device, const D3DDDICB_QUERYRESIDENCY& args);

private:
    class Entry;
    class Submission;
    struct Services;

    // kernel.cpp
    void open_miniport(PFNVIDMM_OPENMINIPORT open);
    void query_segments();
    [[nodiscard]] bool removed(const Device& device) const { return is_removed_ || device.is_lost; }
    HRESULT translate(vidmm_result result);
    vidmm_result retry_after_flush(const std::function<vidmm_result()>& call);
    HRESULT refuse(HRESULT result, std::string_view rule, const std::string& what) const;
    void warn(std::string_view rule, const std::string& what) const;
    D3DKMT_HANDLE new_handle() { return last_handle_ += 4; }
    Instance* find(const Device& device, D3DKMT_HANDLE handle) const;
    View* find_view(Device& device, HANDLE view, const char* callback) const;
    [[nodiscard]] bool may_use_aperture(const Allocation& allocation) const;

    // allocate.cpp
    HRESULT check_answer(const DXGK_ALLOCATIONINFO& info,
                         const D3DDDI_ALLOCATIONINFO& request) const;
    HRESULT create_storage(Allocation& allocation, const void* system_memory, uint64_t tag);
    HRESULT bind(Device& device, HANDLE view, const Allocations& allocations, Bytes& resource_data,
                 bool is_creation);
    void unbind(const Device& device, HANDLE view, const Allocations& allocations);
    void destroy(const Allocations& allocations, Resource* parent, bool with_parent);
    void close_view(Device& device, HANDLE handle, View& view);

    // lock.cpp
    HRESULT check_lock(const Device& device, const Instance* instance,
                       const D3DDDICB_LOCK& args) const;
    HRESULT discard(Instance*& instance, bool may_reuse);
    HRESULT hold(Instance& instance, const D3DDDICB_LOCKFLAGS& flags);
    void drop_holds(Instance& instance);
    Instance& add_instance(Allocation& allocation);
    void rename_next(Allocation& allocation);
    void retire(Instance& instance);

    // offer.cpp
    HRESULT gather(Device& device, const char* callback, std::string_view rule,
                   const HANDLE* resources, const D3DKMT_HANDLE* handles, UINT count,
                   std::vector<Allocations>& items) const;
    HRESULT offer(const Allocations& allocations, D3DDDI_OFFER_PRIORITY priority);

    struct ManagerDeleter {
        void operator()(vidmm_manager* manager) const { vidmm_destroy_manager(manager); }
    };

    Observer* observer_;
    std::unique_ptr<vidmm_manager, ManagerDeleter> manager_;
    std::atomic<bool> is_removed_ = false;
    std::atomic<uint64_t> last_submission_ = 0;
    std::atomic<uint64_t> stalls_ = 0;

    std::mutex mutex_;  // Guards all below. No wait for a submission holds it.
    Engine engine_;
    VIDMM_MINIPORT_FUNCS miniport_{};
    HANDLE miniport_adapter_ = nullptr;
    UINT local_segments_ = 0;  // Masks; bit 0 is segment 1.
    UINT aperture_segments_ = 0;
    UINT cpu_visible_segments_ = 0;
    UINT coherent_segments_ = 0;
    Stress stress_;
    bool was_reset_ = false;

    std::list<Device> devices_;
    std::unordered_map<D3DKMT_HANDLE, Resource> resources_;
    std::unordered_map<const Allocation*, std::unique_ptr<Allocation>> allocations_;
    std::unordered_map<D3DKMT_HANDLE, Instance*> instances_;
    static constexpr D3DKMT_HANDLE kFirstHandle = 0x40000000;
    D3DKMT_HANDLE last_handle_ = kFirstHandle;
    uintptr_t last_view_ = 0x7E500000;
    uint64_t next_address_ = kPageSize;
    Bytes dma_buffer_;
    std::vector<D3DDDI_PATCHLOCATIONLIST> dma_patches_;
};

// Holds the kernel's mutex, and tells the miniport's handle callbacks, which have no argument for
// it, whom they serve.
class Kernel::Entry {
public:
    explicit Entry(Kernel& kernel, const Device* device = nullptr);
    ~Entry();
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    // Lets other threads in while it waits for the GPU.
    HRESULT wait(uint64_t value);

private:
    friend struct Services;
    static thread_local const Entry* current_;

    Kernel& kernel_;
    const Device* device_;
    std::unique_lock<std::mutex> lock_;
};

inline bool contains_segment(UINT set, UINT segment) {
    return segment != 0 && (set >> (segment - 1) & 1) != 0;
}

vidmm_priority nearest_priority(UINT priority);
Context make_context();

}  // namespace vidmm::wddm::kernel
