// A resource has three handles. The runtime's goes into callbacks, the driver's comes back in later
// calls, and the kernel's, one for each allocation, go into commands.
#include <algorithm>

#include "wddm/driver/device.hpp"

namespace vidmm::wddm::reference {
namespace {

Placement placement_for(const D3DDDIARG_CREATERESOURCE& args) {
    if (args.Pool == D3DDDIPOOL_SYSTEMMEM) return Placement::system_memory;
    if (args.Pool == D3DDDIPOOL_NONLOCALVIDMEM || args.Pool == D3DDDIPOOL_STAGINGMEM)
        return Placement::aperture;
    // The GPU can use a locked allocation only through the aperture (LOCK-15).
    if (args.Flags.Dynamic || args.Flags.MightDrawFromLocked) return Placement::anywhere;
    return args.Pool == D3DDDIPOOL_VIDEOMEMORY && args.Flags.NotLockable ? Placement::anywhere
                                                                         : Placement::local;
}

}  // namespace

HRESULT Device::create_resource(D3DDDIARG_CREATERESOURCE* args) {
    const PixelBlock block = pixel_block(args->Format);
    if (block.bytes == 0 || args->SurfCount == 0) return E_INVALIDARG;

    // Members that do not apply to this kind of resource may hold anything (RES-11).
    const bool has_mips = args->Flags.Texture || args->Flags.CubeMap || args->Flags.Volume;
    auto resource = std::make_unique<Resource>(
        Resource{.runtime_handle = args->hResource,
                 .info = {kProtocol, args->Format, has_mips ? args->MipLevels : 1},
                 .flags = args->Flags,
                 .source = args->Flags.Primary ? args->VidPnSourceId : 0});
    const Placement placement = placement_for(*args);
    for (const D3DDDI_SURFACEINFO& asked : std::span(args->pSurfList, args->SurfCount)) {
        const UINT height = args->Flags.VertexBuffer || args->Flags.IndexBuffer ? 1 : asked.Height;
        const UINT depth = args->Flags.Volume ? asked.Depth : 1;
        const UINT alignment = adapter_.pitch_alignment;
        const uint64_t pitch = (uint64_t{block.blocks(asked.Width)} * block.bytes + alignment - 1) /
                               alignment * alignment;
        if (pitch == 0 || height == 0 || depth == 0) return E_INVALIDARG;
        if (pitch > UINT32_MAX / block.blocks(height) / depth) return E_OUTOFMEMORY;

        Surface& surface = resource->surfaces.emplace_back();
        surface.info = {asked.Width,
                        height,
                        depth,
                        static_cast<UINT>(pitch),
                        static_cast<UINT>(pitch) * block.blocks(height),
                        placement,
                        !args->Flags.NotLockable,
                        args->Flags.Overlay != 0};
        if (placement == Placement::system_memory) {  // Laid out by the runtime (ALLOC-5).
            surface.system_memory = asked.pSysMem;
            surface.info.pitch = asked.SysMemPitch;
            surface.info.slice_pitch = args->Flags.Volume
                                           ? asked.SysMemSlicePitch
                                           : asked.SysMemPitch * block.blocks(height);
        }
    }

    // System memory needs no allocation until a command has to reach it (ALLOC-5).
    if (placement != Placement::system_memory) {
        if (const HRESULT result = allocate(*resource); FAILED(result)) return result;
    }
    args->hResource = keep(std::move(resource));
    return S_OK;
}

// All surfaces in one callback that names the resource, as a shared one requires (RES-4, RES-7).
HRESULT Device::allocate(Resource& resource) {
    if (resource.is_allocated()) return S_OK;
    std::vector<D3DDDI_ALLOCATIONINFO> allocations;
    for (Surface& surface : resource.surfaces) {
        allocations.push_back({.pSystemMem = surface.system_memory,
                               .pPrivateDriverData = &surface.info,
                               .PrivateDriverDataSize = sizeof(surface.info),
                               .VidPnSourceId = resource.source});
        allocations.back().Flags.Primary = resource.flags.Primary;
    }
    D3DDDICB_ALLOCATE args{.pPrivateDriverData = &resource.info,
                           .PrivateDriverDataSize = sizeof(resource.info),
                           .hResource = resource.runtime_handle,
                           .NumAllocations = static_cast<UINT>(allocations.size()),
                           .pAllocationInfo = allocations.data()};
    const HRESULT result = runtime_.callbacks.pfnAllocateCb(runtime_.device, &args);
    if (FAILED(result)) return result;
    for (size_t i = 0; i < allocations.size(); ++i) {
        resource.surfaces[i].rendered = resource.surfaces[i].newest = allocations[i].hAllocation;
    }
    return S_OK;
}

// The creator may be another process, so all is rebuilt from the private data (RES-12).
HRESULT Device::open_resource(D3DDDIARG_OPENRESOURCE* args) {
    auto resource = std::make_unique<Resource>(Resource{.runtime_handle = args->hResource});
    resource->flags.SharedResource = true;
    if (!read_private_data(args->pPrivateDriverData, args->PrivateDriverDataSize, resource->info))
        return E_INVALIDARG;
    for (const auto& opened : std::span(args->pOpenAllocationInfo, args->NumAllocations)) {
        Surface& surface = resource->surfaces.emplace_back();
        if (!read_private_data(opened.pPrivateDriverData, opened.PrivateDriverDataSize,
                               surface.info))
            return E_INVALIDARG;
        surface.info.is_lockable = FALSE;  // Only its creator may lock it (LOCK-2).
        surface.rendered = surface.newest = opened.hAllocation;
    }
    args->hResource = keep(std::move(resource));
    return S_OK;
}

HANDLE Device::keep(std::unique_ptr<Resource> resource) {
    HANDLE handle = resource.get();
    resources_[handle] = std::move(resource);
    return handle;
}

// Goes on after a failure: a lost device must still give everything back (LOST-4).
HRESULT Device::destroy_resource(HANDLE handle) {
    Resource& resource = Resource::from(handle);
    HRESULT first_failure = S_OK;
    const auto note = [&](HRESULT result) {
        if (SUCCEEDED(first_failure)) first_failure = result;
    };
    std::ranges::replace(bound_, &resource, nullptr);
    std::erase(batched_offers_, &resource);

    for (Surface& surface : resource.surfaces) {  // RES-14
        while (!surface.locks.empty()) note(unlock_last(surface.locks));
        while (!surface.async_locks.empty()) note(unlock_last(surface.async_locks));
    }
    // The kernel keeps memory alive for commands that it has seen, and only for those (RES-13).
    if (commands_.uses(resource)) note(commands_.submit());
    if (resource.is_allocated()) {
        // Listing the allocations instead would leave the kernel's resource behind (RES-6).
        const D3DDDICB_DEALLOCATE args{.hResource = resource.runtime_handle};
        note(runtime_.callbacks.pfnDeallocateCb(runtime_.device, &args));
    }
    resources_.erase(handle);
    return first_failure;
}

Device::~Device() {
    while (!resources_.empty()) destroy_resource(resources_.begin()->first);  // RES-14
}

HRESULT Device::set_priority(const D3DDDIARG_SETPRIORITY* args) {
    const Resource& resource = Resource::from(args->hResource);
    if (!resource.is_allocated()) return S_OK;
    D3DDDICB_SETPRIORITY priority{.hResource = resource.runtime_handle,
                                  .pPriorities = &args->Priority};
    return runtime_.callbacks.pfnSetPriorityCb(runtime_.device, &priority);
}

// The least resident of them decides (RESID-3).
HRESULT Device::query_residency(const D3DDDIARG_QUERYRESOURCERESIDENCY* args) {
    D3DDDI_RESIDENCYSTATUS least = D3DDDI_RESIDENCYSTATUS_RESIDENTINGPUMEMORY;
    for (HANDLE handle : std::span(args->pHandleList, args->NumResources)) {
        const Resource& resource = Resource::from(handle);
        D3DDDI_RESIDENCYSTATUS status = D3DDDI_RESIDENCYSTATUS_RESIDENTINSHAREDMEMORY;
        if (resource.is_allocated()) {
            const D3DDDICB_QUERYRESIDENCY query{.hResource = resource.runtime_handle,
                                                .pResidencyStatus = &status};
            const HRESULT result = runtime_.callbacks.pfnQueryResidencyCb(runtime_.device, &query);
            if (FAILED(result)) return result;
        }
        least = std::max(least, status);
    }
    if (least == D3DDDI_RESIDENCYSTATUS_NOTRESIDENT) return S_NOT_RESIDENT;
    return least == D3DDDI_RESIDENCYSTATUS_RESIDENTINSHAREDMEMORY ? S_RESIDENT_IN_SHARED_MEMORY
                                                                  : S_OK;
}

}  // namespace vidmm::wddm::reference
