// The runtime's side of OpenAdapter.
#pragma once

#include <string_view>

#include "wddm/driver_library.hpp"
#include "wddm/kernel/kernel.hpp"
#include "wddm/runtime/resource.hpp"

namespace vidmm::wddm::runtime {

// A call into the driver.
struct Call {
    std::string_view function;  // Without "pfn".
    void* args = nullptr;
    const Resource* resource = nullptr;  // The one that it creates, locks or destroys.
};

// Called on the thread that makes the call.
class Observer {
public:
    virtual ~Observer() = default;
    virtual void entering(const Call& /*call*/) {}
    virtual void left(const Call& /*call*/, HRESULT /*result*/) {}
};

struct AdapterOptions {
    Observer* observer = nullptr;
    // What the driver calls, for a layer between it and the kernel.
    const D3DDDI_ADAPTERCALLBACKS* adapter_callbacks = &kernel::Kernel::adapter_callbacks();
    const D3DDDI_DEVICECALLBACKS* device_callbacks = &kernel::Kernel::device_callbacks();
};

class Adapter {
public:
    // Throws OpenError.
    Adapter(kernel::Kernel& kernel, const DriverEntryPoints& driver,
            const AdapterOptions& options = {});
    // After all its devices.
    ~Adapter();
    Adapter(const Adapter&) = delete;
    Adapter& operator=(const Adapter&) = delete;

    [[nodiscard]] UINT driver_version() const { return driver_version_; }

private:
    friend class Device;

    // A function that the driver lacks gives E_NOTIMPL.
    template <typename Function, typename... Args>
    HRESULT call(const Call& call, Function function, Args... args) const {
        if constexpr (std::is_pointer_v<Function>) {
            if (function == nullptr) return E_NOTIMPL;
        }
        if (options_.observer != nullptr) options_.observer->entering(call);
        const HRESULT result = function(args...);
        if (options_.observer != nullptr) options_.observer->left(call, result);
        return result;
    }

    kernel::Kernel& kernel_;
    DriverEntryPoints driver_;
    AdapterOptions options_;
    HANDLE handle_ = nullptr;  // The driver's.
    D3DDDI_ADAPTERFUNCS funcs_{};
    UINT driver_version_ = 0;
};

inline constexpr UINT kDirect3DInterface = 9;

}  // namespace vidmm::wddm::runtime
