// All that the shared library exports.
#include "wddm/driver/reference.hpp"

extern "C" {

VIDMM_WDDM_EXPORT HRESULT APIENTRY OpenAdapter(D3DDDIARG_OPENADAPTER* args) {
    return vidmm::wddm::reference::open_adapter(args);
}

VIDMM_WDDM_EXPORT HRESULT APIENTRY VidmmOpenD3D10(VIDMM_OPEND3D10* args) {
    return vidmm::wddm::reference::open_d3d10(args);
}

VIDMM_WDDM_EXPORT NTSTATUS APIENTRY VidmmOpenMiniport(VIDMM_OPENMINIPORT* args) {
    return vidmm::wddm::reference::open_miniport(args);
}
}
