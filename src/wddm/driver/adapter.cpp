// OpenAdapter, CreateDevice and the function tables. Both calls swap handles: the runtime's comes
// in and is kept for callbacks, and the driver's goes out in its place (RES-15).
#include <new>

#include "wddm/driver/device.hpp"
#include "wddm/driver/reference.hpp"

namespace vidmm::wddm::reference {
namespace {

// Makes a member of Device an entry of a table. No exception may reach the runtime.
template <auto kMember, typename... Args>
HRESULT APIENTRY entry(HANDLE device, Args... args) try {
    return (Device::from(device).*kMember)(args...);
} catch (const std::bad_alloc&) {
    return E_OUTOFMEMORY;
}

HRESULT APIENTRY destroy_device(HANDLE device) {
    delete &Device::from(device);
    return S_OK;
}

void fill_table(D3DDDI_DEVICEFUNCS& funcs) {
    funcs.pfnDestroyDevice = destroy_device;

    funcs.pfnCreateResource = entry<&Device::create_resource>;
    funcs.pfnOpenResource = entry<&Device::open_resource>;
    funcs.pfnDestroyResource = entry<&Device::destroy_resource>;
    funcs.pfnSetPriority = entry<&Device::set_priority>;
    funcs.pfnQueryResourceResidency = entry<&Device::query_residency>;

    funcs.pfnLock = entry<&Device::lock>;
    funcs.pfnUnlock = entry<&Device::unlock>;
    funcs.pfnLockAsync = entry<&Device::lock_async>;  // These three go together (LOCK-20).
    funcs.pfnUnlockAsync = entry<&Device::unlock_async>;
    funcs.pfnRename = entry<&Device::rename>;

    funcs.pfnBufBlt = entry<&Device::buffer_blt>;
    funcs.pfnTexBlt = entry<&Device::texture_blt>;
    funcs.pfnVolBlt = entry<&Device::volume_blt>;
    funcs.pfnBlt = entry<&Device::blt>;
    funcs.pfnColorFill = entry<&Device::color_fill>;
    funcs.pfnSetTexture = entry<&Device::set_texture>;
    funcs.pfnSetStreamSource = entry<&Device::set_stream_source>;
    funcs.pfnDrawPrimitive = entry<&Device::draw_primitive>;
    funcs.pfnPresent = entry<&Device::present>;
    funcs.pfnFlush = entry<&Device::flush>;
    funcs.pfnFlush1 = entry<&Device::flush1>;

    funcs.pfnOfferResources = entry<&Device::offer_resources>;
    funcs.pfnReclaimResources = entry<&Device::reclaim_resources>;
}

HRESULT APIENTRY create_device(HANDLE adapter, D3DDDIARG_CREATEDEVICE* args) {
    const Runtime runtime{args->hDevice, *args->pCallbacks};
    std::unique_ptr<Device> device(new (std::nothrow)
                                       Device(runtime, *static_cast<AdapterInfo*>(adapter)));
    if (device == nullptr) return E_OUTOFMEMORY;
    if (const HRESULT result = device->start(); FAILED(result)) return result;
    fill_table(*args->pDeviceFuncs);
    args->hDevice = device.release();
    return S_OK;
}

// Capabilities describe rasterising and video, and this GPU does neither.
HRESULT APIENTRY get_caps(HANDLE /*adapter*/, const D3DDDIARG_GETCAPS* /*args*/) {
    return E_NOTIMPL;
}

HRESULT APIENTRY close_adapter(HANDLE adapter) {
    delete static_cast<AdapterInfo*>(adapter);
    return S_OK;
}

// ---- The same device in the style of Direct3D 10 and DXGI

void APIENTRY create_resource_d3d10(HANDLE device, D3DDDIARG_CREATERESOURCE* args) {
    Device::from(device).report(entry<&Device::create_resource>(device, args));
}

HRESULT APIENTRY offer_resources_dxgi(DXGI_DDI_ARG_OFFERRESOURCES* args) {
    HRESULT result = S_OK;
    for (UINT i = 0; i < args->Resources && SUCCEEDED(result); ++i) {
        auto resource = reinterpret_cast<HANDLE>(args->pResources[i]);
        const D3DDDIARG_OFFERRESOURCES one{&resource, 1, args->Priority};
        result = entry<&Device::offer_resources>(reinterpret_cast<HANDLE>(args->hDevice), &one);
    }
    return result;
}

HRESULT APIENTRY reclaim_resources_dxgi(DXGI_DDI_ARG_RECLAIMRESOURCES* args) {
    HRESULT result = S_OK;
    for (UINT i = 0; i < args->Resources && SUCCEEDED(result); ++i) {
        auto resource = reinterpret_cast<HANDLE>(args->pResources[i]);
        const D3DDDIARG_RECLAIMRESOURCES one{
            &resource, args->pDiscarded != nullptr ? &args->pDiscarded[i] : nullptr, 1};
        result = entry<&Device::reclaim_resources>(reinterpret_cast<HANDLE>(args->hDevice), &one);
    }
    return result;
}

}  // namespace

HRESULT APIENTRY open_adapter(D3DDDIARG_OPENADAPTER* args) {
    AdapterInfo info{};
    const D3DDDICB_QUERYADAPTERINFO query{&info, sizeof(info)};
    const HRESULT result = args->pAdapterCallbacks->pfnQueryAdapterInfoCb(args->hAdapter, &query);
    if (FAILED(result)) return result;
    if (info.protocol != kProtocol) return E_FAIL;

    args->hAdapter = new (std::nothrow) AdapterInfo(info);
    args->DriverVersion = D3D_UMD_INTERFACE_VERSION;
    *args->pAdapterFuncs = {get_caps, create_device, close_adapter};
    return args->hAdapter != nullptr ? S_OK : E_OUTOFMEMORY;
}

HRESULT APIENTRY open_d3d10(VIDMM_OPEND3D10* args) {
    Device::from(args->hDevice).set_error_callback(args->pfnSetErrorCb);
    *args->pFuncs = {create_resource_d3d10, offer_resources_dxgi, reclaim_resources_dxgi};
    return S_OK;
}

}  // namespace vidmm::wddm::reference
