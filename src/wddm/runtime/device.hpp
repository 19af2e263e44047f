// The Direct3D runtime for one device: what an application calls, turned into calls to the driver.
#pragma once

#include <span>
#include <unordered_map>

#include "wddm/runtime/adapter.hpp"
#include "wddm/runtime/command_queue.hpp"

namespace vidmm::wddm::runtime {

struct DeviceOptions {
    Threading threading = Threading::single;
    // Creates, offers and reclaims through VIDMM_D3D10_FUNCS.
    bool d3d10_style = false;
};

// One application thread at a time. With a worker, a call that returns no data gives S_OK once it
// is queued, and `synchronize` reports how it went.
class Device {
public:
    using Resources = std::span<Resource* const>;

    // Throws OpenError.
    explicit Device(Adapter& adapter, const DeviceOptions& options = {});
    // Destroys the resources that are left.
    ~Device();
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;

    // ---- Resources

    HRESULT create(const ResourceDesc& desc, Resource*& resource);
    [[nodiscard]] SharedResource share(const Resource& resource);
    HRESULT open(const SharedResource& shared, Resource*& resource);
    HRESULT destroy(Resource* resource);

    // With a worker, a discard or no-overwrite goes to LockAsync where the driver allows.
    HRESULT lock(Resource* resource, const LockDesc& lock, Mapping& mapping);
    // Ends the surface's latest lock.
    HRESULT unlock(Resource* resource, UINT surface = 0);

    HRESULT set_priority(Resource* resource, UINT priority);
    // S_OK, S_RESIDENT_IN_SHARED_MEMORY or S_NOT_RESIDENT.
    HRESULT query_residency(Resources resources);

    // ---- Commands

    HRESULT copy_buffer(Resource* to, UINT offset, Resource* from, D3DDDIRANGE range);
    HRESULT copy_surface(Resource* to, UINT to_surface, POINT point, Resource* from,
                         UINT from_surface, RECT area);
    // Every mip of a texture or volume that both have, or all of a buffer.
    HRESULT copy_all(Resource* to, Resource* from);
    HRESULT fill(Resource* to, UINT surface, RECT area, D3DCOLOR color);
    // Binds up to 16 buffers and 16 textures, draws a triangle and unbinds them.
    HRESULT draw(Resources resources);
    HRESULT flush();
    // Flush1 with D3DDDI_TRIM_MEMORY, where the driver has it.
    HRESULT trim();
    // Shows the chain's back buffer, moves on to the next, and ends the frame.
    HRESULT present(Resource* chain);
    // The manager's maintenance. Under memory pressure, offers idle resources that have a master.
    HRESULT end_frame();

    // Runs `command` in order with the driver's calls, and returns a serial for `wait`.
    uint64_t post(std::function<HRESULT()> command);
    // These two wait for the worker, and return the first failure of a queued call since the last
    // time.
    HRESULT wait(uint64_t serial);
    HRESULT synchronize();
    // Flushes, synchronizes and waits for the GPU.
    HRESULT finish();

    // ---- Offer and reclaim

    HRESULT offer(Resources resources, D3DDDI_OFFER_PRIORITY priority);
    // `discarded` has an entry for each resource, or is null.
    HRESULT reclaim(Resources resources, BOOL* discarded);
    // Offers the flip chains. Presents do nothing until `restore`.
    HRESULT minimize();
    HRESULT restore(bool& was_discarded);

    // ---- For the conformance kit

    [[nodiscard]] const D3DDDI_DEVICEFUNCS& funcs() const { return funcs_; }
    [[nodiscard]] HANDLE driver_handle() const { return handle_; }
    [[nodiscard]] kernel::Device& kernel_device() const { return kernel_device_; }
    [[nodiscard]] bool has_lock_async() const;

    // Calls the driver at once, as its only visitor.
    template <typename Function, typename... Args>
    HRESULT call(const Call& call, Function function, Args... args) {
        const std::lock_guard lock(driver_mutex_);
        return adapter_.call(call, function, handle_, args...);
    }

private:
    template <typename Function, typename Args>
    HRESULT enqueue(std::string_view name, Function function, Args args,
                    std::initializer_list<Resource*> referenced) {
        return enqueue(
            [=, this]() mutable {
                return call({name, &args}, function, &args);
            },
            referenced);
    }
    HRESULT enqueue(std::function<HRESULT()> command, Resources referenced = {});
    HRESULT enqueue(std::function<HRESULT()> command, std::initializer_list<Resource*> referenced) {
        return enqueue(std::move(command), Resources(referenced.begin(), referenced.size()));
    }

    HRESULT adopt(std::unique_ptr<Resource> made, HRESULT result, Resource*& resource);
    HRESULT create_in_driver(D3DDDIARG_CREATERESOURCE2& args, const Resource& resource);
    [[nodiscard]] bool owns(const Resource* resource) const {
        return resources_.contains(resource);
    }
    // Refuses what is not this device's or is offered, and takes back the runtime's own offers.
    HRESULT prepare(Resources resources);
    HRESULT prepare(std::initializer_list<Resource*> resources) {
        return prepare(Resources(resources.begin(), resources.size()));
    }

    [[nodiscard]] bool may_lock_async(const Resource& resource, const LockDesc& lock) const;
    HRESULT lock_async(Resource& resource, const LockDesc& lock, Mapping& mapping);
    HRESULT lock_now(Resource& resource, const LockDesc& lock, Mapping& mapping);
    template <typename Function, typename Args>
    HRESULT call_async(const Call& call, Function function, Args* args);

    HRESULT send_offer(Resources resources, D3DDDI_OFFER_PRIORITY priority, Resource::Offer by);
    HRESULT send_reclaim(Resources resources, BOOL* discarded);
    HRESULT offer_idle_resources();

    Adapter& adapter_;
    kernel::Kernel& kernel_;
    DeviceOptions options_;
    D3DDDIARG_CREATEDEVICE creation_{};
    kernel::Device& kernel_device_;
    HANDLE handle_ = nullptr;  // The driver's.
    D3DDDI_DEVICEFUNCS funcs_{};
    VIDMM_D3D10_FUNCS d3d10_funcs_{};

    std::unordered_map<const Resource*, std::shared_ptr<Resource>> resources_;
    std::vector<Resource*> managed_;  // Those with a master.
    uint64_t frame_ = 0;
    uint64_t paged_out_bytes_ = 0;  // As of the last frame.
    bool is_minimized_ = false;

    std::mutex driver_mutex_;  // Lets one thread into the driver.
    // System memory whose deallocation the driver has deferred. The worker's.
    std::vector<std::shared_ptr<Resource>> lingering_;
    std::atomic<HRESULT> first_failure_ = S_OK;
    CommandQueue queue_;
};

}  // namespace vidmm::wddm::runtime
