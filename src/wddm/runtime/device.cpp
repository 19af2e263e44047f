// A device's life, and those of its resources.
#include "wddm/runtime/device.hpp"

#include <algorithm>
#include <cstring>

#include "wddm/error.hpp"
#include "wddm/names.hpp"

namespace vidmm::wddm::runtime {
namespace {

// The failure of the void function that is running on this thread.
thread_local HRESULT reported_error = S_OK;

void APIENTRY set_error(HANDLE /*device*/, HRESULT error) {
    if (SUCCEEDED(reported_error)) reported_error = error;
}

}  // namespace

Device::Device(Adapter& adapter, const DeviceOptions& options)
    : adapter_(adapter),
      kernel_(adapter.kernel_),
      options_(options),
      kernel_device_(kernel_.create_device(creation_)),
      queue_(options.threading) {
    creation_.Interface = kDirect3DInterface;
    creation_.Version = D3D_UMD_INTERFACE_VERSION;
    creation_.pCallbacks = adapter.options_.device_callbacks;
    creation_.pDeviceFuncs = &funcs_;
    HRESULT result = adapter.call({"CreateDevice", &creation_}, adapter.funcs_.pfnCreateDevice,
                                  adapter.handle_, &creation_);
    if (FAILED(result)) {
        kernel_.destroy_device(kernel_device_);
        throw OpenError("CreateDevice gave " + result_name(result), result);
    }
    handle_ = creation_.hDevice;
    // To an older driver, the later slots are not there.
    const size_t known = VIDMM_WDDM_DEVICEFUNCS_SIZE(adapter.driver_version());
    std::memset(reinterpret_cast<std::byte*>(&funcs_) + known, 0, sizeof(funcs_) - known);

    if (!options.d3d10_style) return;
    VIDMM_OPEND3D10 open{handle_, set_error, &d3d10_funcs_};
    result = adapter.call({"VidmmOpenD3D10", &open}, adapter.driver_.open_d3d10, &open);
    if (FAILED(result)) {
        call({"DestroyDevice"}, funcs_.pfnDestroyDevice);
        kernel_.destroy_device(kernel_device_);
        throw OpenError("VidmmOpenD3D10 gave " + result_name(result), result);
    }
}

Device::~Device() {
    while (!managed_.empty()) destroy(managed_.back());
    while (!resources_.empty()) destroy(resources_.begin()->second.get());
    queue_.drain();
    call({"DestroyDevice"}, funcs_.pfnDestroyDevice);
    kernel_.destroy_device(kernel_device_);
}

HRESULT Device::create(const ResourceDesc& desc, Resource*& resource) {
    resource = nullptr;
    auto made = std::make_unique<Resource>(Resource{.desc = desc});
    const bool has_bad_master =
        desc.master != nullptr &&
        (!owns(desc.master) || !desc.master->desc.is_system_memory() || desc.is_system_memory());
    if (has_bad_master || (desc.flags.SharedResource && desc.is_system_memory()) ||
        !made->lay_out())
        return E_INVALIDARG;

    made->runtime_handle = kernel_.add_view(kernel_device_, desc.flags.SharedResource, desc.tag);
    const bool has_mips = desc.flags.Texture || desc.flags.CubeMap || desc.flags.Volume;
    D3DDDIARG_CREATERESOURCE2 args{.Format = desc.format,
                                   .Pool = desc.pool,
                                   .pSurfList = made->surfaces.data(),
                                   .SurfCount = static_cast<UINT>(made->surfaces.size()),
                                   .MipLevels = has_mips ? desc.mips : 0,
                                   .VidPnSourceId = desc.source,
                                   .RefreshRate = {desc.flags.Primary ? 60U : 0U, 1},
                                   .hResource = made->runtime_handle,
                                   .Flags = desc.flags,
                                   .Rotation = D3DDDI_ROTATION_IDENTITY};
    queue_.drain();
    HRESULT result = create_in_driver(args, *made);
    made->driver_handle = args.hResource;
    result = adopt(std::move(made), result, resource);
    if (FAILED(result) || desc.master == nullptr) return result;

    managed_.push_back(resource);
    if (result = copy_all(resource, desc.master); FAILED(result))
        destroy(std::exchange(resource, nullptr));
    return result;
}

HRESULT Device::create_in_driver(D3DDDIARG_CREATERESOURCE2& args, const Resource& resource) {
    // The older structure is the start of the newer, and observers see both as the older.
    D3DDDIARG_CREATERESOURCE older;
    std::memcpy(&older, &args, sizeof(older));
    const auto create = [&](HANDLE device) {
        if (options_.d3d10_style) {
            if (d3d10_funcs_.pfnCreateResource == nullptr) return E_NOTIMPL;
            reported_error = S_OK;
            d3d10_funcs_.pfnCreateResource(device, &older);
            return reported_error;
        }
        if (funcs_.pfnCreateResource2 == nullptr) {
            return funcs_.pfnCreateResource != nullptr ? funcs_.pfnCreateResource(device, &older)
                                                       : E_NOTIMPL;
        }
        std::memcpy(&args, &older, sizeof(older));
        const HRESULT result = funcs_.pfnCreateResource2(device, &args);
        older.hResource = args.hResource;
        return result;
    };
    const HRESULT result = call({"CreateResource", &older, &resource}, create);
    args.hResource = older.hResource;
    return result;
}

SharedResource Device::share(const Resource& resource) {
    return {kernel_.resource_handle(kernel_device_, resource.runtime_handle), resource.desc};
}

HRESULT Device::open(const SharedResource& shared, Resource*& resource) {
    resource = nullptr;
    auto made = std::make_unique<Resource>(Resource{.desc = shared.desc});
    made->desc.master = nullptr;
    if (!shared.desc.flags.SharedResource || !made->lay_out()) return E_INVALIDARG;
    made->runtime_handle = kernel_.add_view(kernel_device_, true);
    queue_.drain();

    kernel::SharedAllocations opened;
    HRESULT result =
        kernel_.open_shared(kernel_device_, made->runtime_handle, shared.handle, opened);
    if (SUCCEEDED(result)) {
        D3DDDIARG_OPENRESOURCE args{};
        args.NumAllocations = static_cast<UINT>(opened.allocations.size());
        args.pOpenAllocationInfo = opened.allocations.data();
        args.hKMResource = shared.handle;
        args.pPrivateDriverData = opened.private_data->data();
        args.PrivateDriverDataSize = static_cast<UINT>(opened.private_data->size());
        args.hResource = made->runtime_handle;
        args.Rotation = D3DDDI_ROTATION_IDENTITY;
        result = call({"OpenResource", &args, made.get()}, funcs_.pfnOpenResource, &args);
        made->driver_handle = args.hResource;
        // The kernel's view was the runtime's doing, so a driver that refuses it need not free it.
        if (FAILED(result) && kernel_.resource_handle(kernel_device_, made->runtime_handle) != 0) {
            kernel_.deallocate(kernel_device_, {.hResource = made->runtime_handle});
        }
    }
    return adopt(std::move(made), result, resource);
}

HRESULT Device::adopt(std::unique_ptr<Resource> made, HRESULT result, Resource*& resource) {
    if (FAILED(result)) {
        kernel_.end_view(kernel_device_, made->runtime_handle);
        return result;
    }
    made->last_frame = frame_;
    resource = made.get();
    resources_[resource] = std::move(made);
    return S_OK;
}

HRESULT Device::destroy(Resource* resource) {
    if (!owns(resource)) return E_INVALIDARG;
    const auto is_its_twin = [&](const Resource* managed) {
        return managed->desc.master == resource;
    };
    if (std::ranges::any_of(managed_, is_its_twin)) return E_INVALIDARG;
    while (!resource->locks.empty()) unlock(resource, resource->locks.back().surface);
    std::erase(managed_, resource);

    return enqueue([this, doomed = std::move(resources_.extract(resource).mapped())] {
        const HRESULT result = call({"DestroyResource", nullptr, doomed.get()},
                                    funcs_.pfnDestroyResource, doomed->driver_handle);
        kernel_.end_view(kernel_device_, doomed->runtime_handle);
        if (doomed->system_memory != nullptr) {
            lingering_.push_back(doomed);
            std::erase_if(lingering_, [&](const std::shared_ptr<Resource>& each) {
                return !kernel_.wraps(each->system_memory.get(), each->system_bytes);
            });
        }
        return result;
    });
}

HRESULT Device::set_priority(Resource* resource, UINT priority) {
    if (!owns(resource)) return E_INVALIDARG;
    return enqueue("SetPriority", funcs_.pfnSetPriority,
                   D3DDDIARG_SETPRIORITY{resource->driver_handle, priority}, {resource});
}

HRESULT Device::query_residency(Resources resources) {
    std::vector<HANDLE> handles;
    for (const Resource* resource : resources) {
        if (!owns(resource)) return E_INVALIDARG;
        handles.push_back(resource->driver_handle);
    }
    D3DDDIARG_QUERYRESOURCERESIDENCY args{handles.data(), static_cast<UINT>(handles.size())};
    queue_.drain();
    return call({"QueryResourceResidency", &args}, funcs_.pfnQueryResourceResidency, &args);
}

HRESULT Device::enqueue(std::function<HRESULT()> command, Resources referenced) {
    if (options_.threading == Threading::single) return command();
    const uint64_t serial = post(std::move(command));
    for (Resource* resource : referenced) resource->last_command = serial;
    return S_OK;
}

uint64_t Device::post(std::function<HRESULT()> command) {
    const uint64_t serial = queue_.push([this, command = std::move(command)] {
        HRESULT none = S_OK;
        if (const HRESULT result = command(); FAILED(result))
            first_failure_.compare_exchange_strong(none, result);
    });
    if (options_.threading == Threading::single) queue_.drain();
    return serial;
}

HRESULT Device::wait(uint64_t serial) {
    queue_.wait(serial);
    return first_failure_.exchange(S_OK);
}

HRESULT Device::synchronize() {
    queue_.drain();
    return first_failure_.exchange(S_OK);
}

HRESULT Device::finish() {
    const HRESULT flushed = flush();
    const HRESULT queued = synchronize();
    if (FAILED(flushed) || FAILED(queued)) return FAILED(queued) ? queued : flushed;
    return kernel_.wait();
}

}  // namespace vidmm::wddm::runtime
