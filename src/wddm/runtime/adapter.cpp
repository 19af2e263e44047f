#include "wddm/runtime/adapter.hpp"

#include "wddm/error.hpp"
#include "wddm/names.hpp"

namespace vidmm::wddm::runtime {

Adapter::Adapter(kernel::Kernel& kernel, const DriverEntryPoints& driver,
                 const AdapterOptions& options)
    : kernel_(kernel), driver_(driver), options_(options) {
    D3DDDIARG_OPENADAPTER args{.hAdapter = &kernel,
                               .Interface = kDirect3DInterface,
                               .Version = D3D_UMD_INTERFACE_VERSION,
                               .pAdapterCallbacks = options.adapter_callbacks,
                               .pAdapterFuncs = &funcs_};
    if (const HRESULT result = call({"OpenAdapter", &args}, driver.open_adapter, &args);
        FAILED(result)) {
        throw OpenError("OpenAdapter gave " + result_name(result), result);
    }
    handle_ = args.hAdapter;
    driver_version_ = args.DriverVersion;
}

Adapter::~Adapter() {
    call({"CloseAdapter"}, funcs_.pfnCloseAdapter, handle_);
}

}  // namespace vidmm::wddm::runtime
