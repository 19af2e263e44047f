/* How a driver starts out: it opens, and has no function that does anything. */
#include <vidmm/wddm/d3dumddi.h>

static int record;

static HRESULT APIENTRY create_device(HANDLE adapter, D3DDDIARG_CREATEDEVICE* args) {
    args->hDevice = adapter;
    return S_OK;
}

VIDMM_WDDM_EXPORT HRESULT APIENTRY OpenAdapter(D3DDDIARG_OPENADAPTER* args) {
    args->pAdapterFuncs->pfnCreateDevice = create_device;
    args->hAdapter = &record;
    args->DriverVersion = D3D_UMD_INTERFACE_VERSION;
    return S_OK;
}
