// Locks. The kernel can wait only for commands that it has seen, so a lock that must wait flushes
// first. A discard does neither: it asks for another instance of the allocation.
#include "wddm/driver/device.hpp"

namespace vidmm::wddm::reference {
namespace {

// Gives a lock its pointer and pitches. `Args` is D3DDDIARG_LOCK or D3DDDIARG_LOCKASYNC.
template <typename Args>
void point_at_region(Args& args, const Resource& resource, const Surface& surface, void* data) {
    D3DDDIBOX box{};
    if (args.Flags.RangeValid) box = box_of(args.Range);
    if (args.Flags.AreaValid) box = box_of(args.Area);
    if (args.Flags.BoxValid) box = args.Box;
    args.pSurfData =
        static_cast<std::byte*>(data) + resource.offset_of(surface, box.Left, box.Top, box.Front);
    args.Pitch = surface.info.pitch;
    args.SlicePitch = surface.info.slice_pitch;
}

// Microsoft's pages disagree on whether IgnoreSync needs DonotWait; both is safe (LOCK-5).
D3DDDICB_LOCKFLAGS without_waiting() {
    D3DDDICB_LOCKFLAGS flags{};
    flags.IgnoreSync = flags.DonotWait = true;
    return flags;
}

D3DDDICB_LOCKFLAGS discarding(bool has_no_references) {
    D3DDDICB_LOCKFLAGS flags{};
    flags.Discard = true;
    flags.NoExistingReference = has_no_references;
    return flags;
}

}  // namespace

HRESULT Device::lock(D3DDDIARG_LOCK* args) {
    Resource& resource = Resource::from(args->hResource);
    Surface& surface = resource.surfaces[args->SubResourceIndex];
    if (!surface.info.is_lockable) return E_INVALIDARG;
    if (!resource.is_allocated()) {  // System memory that the GPU has never been shown.
        surface.locks.push_back(0);
        return S_OK;
    }

    void* data = nullptr;
    HRESULT result = S_OK;
    if (args->Flags.Discard && resource.may_be_renamed()) {
        result = lock_and_discard(surface, data);
    } else if (args->Flags.NoOverwrite && surface.may_use_aperture()) {  // LOCK-6
        result = lock_newest(surface, without_waiting(), data);
    } else {
        if (commands_.uses(surface)) result = flush();  // LOCK-17
        D3DDDICB_LOCKFLAGS flags{};
        flags.ReadOnly = args->Flags.ReadOnly;
        flags.DonotWait = args->Flags.DoNotWait;
        if (SUCCEEDED(result)) result = lock_newest(surface, flags, data);
    }
    if (FAILED(result)) return result;

    // No command is waiting in the runtime, so later ones may reference the new instance (LOCK-13).
    surface.rendered = surface.newest;
    surface.locks.push_back(surface.newest);
    point_at_region(*args, resource, surface, data);
    return S_OK;
}

// If the kernel has no instance to spare, a flush lets it wait for one (LOCK-12).
HRESULT Device::lock_and_discard(Surface& surface, void*& data) {
    HRESULT result = lock_newest(surface, discarding(!commands_.uses(surface)), data);
    if (result != D3DDDIERR_WASSTILLDRAWING) return result;
    if (result = flush(); FAILED(result)) return result;
    return lock_newest(surface, discarding(true), data);
}

HRESULT Device::lock_newest(Surface& surface, D3DDDICB_LOCKFLAGS flags, void*& data) {
    D3DDDICB_LOCK args{.hAllocation = surface.newest, .Flags = flags};
    args.Flags.LockEntire = true;
    const HRESULT result = runtime_.callbacks.pfnLockCb(runtime_.device, &args);
    if (FAILED(result)) return result;
    surface.newest = args.hAllocation;
    data = args.pData;
    return S_OK;
}

// On the application's thread, while the worker may be adding commands. So it cannot flush, and
// when it fails the runtime falls back on Lock (LOCK-26, LOCK-29).
HRESULT Device::lock_async(D3DDDIARG_LOCKASYNC* args) {
    Resource& resource = Resource::from(args->hResource);
    Surface& surface = resource.surfaces[args->SubResourceIndex];
    if (args->Flags.NotifyOnly) {  // The runtime has the pointer, and nothing is to wait for.
        if (args->Flags.Discard) return E_NOTIMPL;
        surface.async_locks.push_back(0);
        return S_OK;
    }
    // The runtime may draw from it before the unlock (LOCK-28).
    if (!surface.info.is_lockable || !surface.may_use_aperture()) return E_NOTIMPL;
    if (args->Flags.Discard && !resource.may_be_renamed()) return E_NOTIMPL;

    // Commands can be waiting in the runtime's queue as well as in ours (LOCK-25).
    const bool has_no_references = args->Flags.NoExistingReferences && !commands_.uses(surface);
    void* data = nullptr;
    const HRESULT result = lock_newest(
        surface, args->Flags.Discard ? discarding(has_no_references) : without_waiting(), data);
    if (FAILED(result)) return result;

    surface.async_locks.push_back(surface.newest);
    args->hCookie = reinterpret_cast<HANDLE>(UINT_PTR{surface.newest});
    point_at_region(*args, resource, surface, data);
    return S_OK;
}

// The worker has caught up with a discard: commands from here on mean the new contents (LOCK-27).
HRESULT Device::rename(const D3DDDIARG_RENAME* args) {
    Surface& surface = Resource::from(args->hResource).surfaces[args->SubResourceIndex];
    surface.rendered = static_cast<D3DKMT_HANDLE>(reinterpret_cast<UINT_PTR>(args->hCookie));
    return S_OK;
}

HRESULT Device::unlock(const D3DDDIARG_UNLOCK* args) {
    return unlock_last(Resource::from(args->hResource).surfaces[args->SubResourceIndex].locks);
}

HRESULT Device::unlock_async(const D3DDDIARG_UNLOCKASYNC* args) {
    return unlock_last(
        Resource::from(args->hResource).surfaces[args->SubResourceIndex].async_locks);
}

// Locks nest (LOCK-19), and each ends on the instance that it began on (LOCK-30).
HRESULT Device::unlock_last(std::vector<D3DKMT_HANDLE>& locks) {
    if (locks.empty()) return E_INVALIDARG;
    const D3DKMT_HANDLE instance = locks.back();
    locks.pop_back();
    const D3DDDICB_UNLOCK args{1, &instance};
    return instance != 0 ? runtime_.callbacks.pfnUnlockCb(runtime_.device, &args) : S_OK;
}

}  // namespace vidmm::wddm::reference
