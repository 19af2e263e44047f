// The reference driver, with the bug that VIDMM_PLANTED_BUG names.
#include <cstdlib>
#include <string_view>

#include "wddm/driver/reference.hpp"
#include "wddm/planted_bugs.hpp"

namespace vidmm::wddm::test {
namespace {

PFND3DDDI_CREATEDEVICE real_create_device;

Tables planted() {
    const char* wanted = std::getenv("VIDMM_PLANTED_BUG");
    Tables tables = real;
    for (const PlantedBug& bug : planted_bugs()) {
        if (wanted != nullptr && std::string_view(wanted) == bug.name) bug.plant(tables);
    }
    return tables;
}

HRESULT APIENTRY create_planted_device(HANDLE adapter, D3DDDIARG_CREATEDEVICE* args) {
    real.kernel = *args->pCallbacks;
    const D3DDDI_DEVICECALLBACKS callbacks = planted().kernel;  // The driver takes a copy.
    const D3DDDI_DEVICECALLBACKS* given = args->pCallbacks;
    args->pCallbacks = &callbacks;
    const HRESULT result = real_create_device(adapter, args);
    args->pCallbacks = given;
    real.driver = *args->pDeviceFuncs;
    *args->pDeviceFuncs = planted().driver;
    return result;
}

}  // namespace

extern "C" {

VIDMM_WDDM_EXPORT HRESULT APIENTRY OpenAdapter(D3DDDIARG_OPENADAPTER* args) {
    const HRESULT result = reference::open_adapter(args);
    real_create_device = args->pAdapterFuncs->pfnCreateDevice;
    args->pAdapterFuncs->pfnCreateDevice = create_planted_device;
    return result;
}

VIDMM_WDDM_EXPORT HRESULT APIENTRY VidmmOpenD3D10(VIDMM_OPEND3D10* args) {
    const HRESULT result = reference::open_d3d10(args);
    real.d3d10 = *args->pFuncs;
    *args->pFuncs = planted().d3d10;
    return result;
}

VIDMM_WDDM_EXPORT NTSTATUS APIENTRY VidmmOpenMiniport(VIDMM_OPENMINIPORT* args) {
    const NTSTATUS status = reference::open_miniport(args);
    real.miniport = *args->pFuncs;
    *args->pFuncs = planted().miniport;
    return status;
}
}

}  // namespace vidmm::wddm::test
