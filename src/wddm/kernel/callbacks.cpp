// The callback tables: from a driver's C calls to the kernel's members.
#include <cstring>
#include <new>

#include "wddm/kernel/kernel.hpp"

namespace vidmm::wddm::kernel {
namespace {

template <typename Call>
HRESULT guarded(const void* handle, const void* args, const Call& call) {
    if (handle == nullptr || args == nullptr) return E_INVALIDARG;
    try {
        return call();
    } catch (const std::bad_alloc&) {
        return E_OUTOFMEMORY;
    }
}

template <typename Args, HRESULT (Kernel::*kMember)(Device&, Args&)>
HRESULT APIENTRY device_callback(HANDLE handle, Args* args) {
    auto* device = static_cast<Device*>(handle);
    return guarded(handle, args, [&] { return (device->kernel->*kMember)(*device, *args); });
}

template <typename Args, HRESULT (Kernel::*kMember)(Args&)>
HRESULT APIENTRY adapter_callback(HANDLE handle, Args* args) {
    return guarded(handle, args, [&] { return (static_cast<Kernel*>(handle)->*kMember)(*args); });
}

HRESULT APIENTRY not_implemented(HANDLE /*handle*/, void* /*args*/) {
    return E_NOTIMPL;
}

// No slot is null, so a driver that calls more than the kernel has gets an error and not a crash.
template <typename Table>
Table unimplemented_table() {
    std::array<decltype(&not_implemented), sizeof(Table) / sizeof(void*)> slots{};
    slots.fill(not_implemented);
    Table table;
    std::memcpy(&table, slots.data(), sizeof(table));
    return table;
}

}  // namespace

const D3DDDI_ADAPTERCALLBACKS& Kernel::adapter_callbacks() {
    static const auto kTable = [] {
        auto table = unimplemented_table<D3DDDI_ADAPTERCALLBACKS>();
        table.pfnQueryAdapterInfoCb =
            adapter_callback<const D3DDDICB_QUERYADAPTERINFO, &Kernel::query_adapter_info>;
        return table;
    }();
    return kTable;
}

const D3DDDI_DEVICECALLBACKS& Kernel::device_callbacks() {
    static const auto kTable = [] {
        auto table = unimplemented_table<D3DDDI_DEVICECALLBACKS>();
        table.pfnAllocateCb = device_callback<D3DDDICB_ALLOCATE, &Kernel::allocate>;
        table.pfnDeallocateCb = device_callback<const D3DDDICB_DEALLOCATE, &Kernel::deallocate>;
        table.pfnSetPriorityCb = device_callback<D3DDDICB_SETPRIORITY, &Kernel::set_priority>;
        table.pfnQueryResidencyCb =
            device_callback<const D3DDDICB_QUERYRESIDENCY, &Kernel::query_residency>;
        table.pfnPresentCb = device_callback<D3DDDICB_PRESENT, &Kernel::present>;
        table.pfnRenderCb = device_callback<D3DDDICB_RENDER, &Kernel::render>;
        table.pfnLockCb = device_callback<D3DDDICB_LOCK, &Kernel::lock>;
        table.pfnUnlockCb = device_callback<const D3DDDICB_UNLOCK, &Kernel::unlock>;
        table.pfnEscapeCb = adapter_callback<const D3DDDICB_ESCAPE, &Kernel::escape>;
        table.pfnCreateContextCb = device_callback<D3DDDICB_CREATECONTEXT, &Kernel::create_context>;
        table.pfnDestroyContextCb =
            device_callback<const D3DDDICB_DESTROYCONTEXT, &Kernel::destroy_context>;
        table.pfnOfferAllocationsCb =
            device_callback<const D3DDDICB_OFFERALLOCATIONS, &Kernel::offer>;
        table.pfnReclaimAllocationsCb =
            device_callback<const D3DDDICB_RECLAIMALLOCATIONS, &Kernel::reclaim>;
        return table;
    }();
    return kTable;
}

}  // namespace vidmm::wddm::kernel
