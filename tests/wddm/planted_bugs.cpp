#include "wddm/planted_bugs.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

#include "wddm/driver/resource.hpp"

namespace vidmm::wddm::test {

Tables real;

namespace {

using reference::Resource;
using reference::Surface;

// What some of the bugs remember.
HANDLE runtime_device;
D3DDDICB_CREATECONTEXT first_context;
D3DKMT_HANDLE first_allocation;
UINT last_fence;
bool is_removed;

template <typename Args>
Surface& surface_of(const Args* args) {
    return Resource::from(args->hResource).surfaces[args->SubResourceIndex];
}

std::vector<PlantedBug> list_bugs() {
    std::vector<PlantedBug> all;
    const auto bug = [&](const char* name, const char* rule, void (*plant)(Tables&)) {
        all.push_back({name, rule, plant});
    };
    const auto doubt = [&](const char* name, const char* rule, void (*plant)(Tables&)) {
        all.push_back({name, rule, plant, true});
    };

    bug("GivesCallbacksItsOwnResourceHandle", "RES-2", [](Tables& t) {
        t.driver.pfnDestroyResource = [](HANDLE device, HANDLE handle) {
            Resource::from(handle).runtime_handle = handle;
            return real.driver.pfnDestroyResource(device, handle);
        };
    });
    bug("AllocatesSharedForTheDevice", "RES-4", [](Tables& t) {
        t.kernel.pfnAllocateCb = [](HANDLE device, D3DDDICB_ALLOCATE* args) {
            args->hResource = nullptr;
            return real.kernel.pfnAllocateCb(device, args);
        };
    });
    bug("FreesAllocationsAndLeaksTheResource", "RES-6", [](Tables& t) {
        t.driver.pfnDestroyResource = [](HANDLE device, HANDLE handle) {
            Surface& surface = Resource::from(handle).surfaces[0];
            const D3DKMT_HANDLE allocation = std::exchange(surface.rendered, 0);
            const D3DDDICB_DEALLOCATE args{nullptr, 1, &allocation};
            real.kernel.pfnDeallocateCb(runtime_device, &args);
            return real.driver.pfnDestroyResource(device, handle);
        };
        t.kernel.pfnAllocateCb = [](HANDLE device, D3DDDICB_ALLOCATE* args) {
            runtime_device = device;
            return real.kernel.pfnAllocateCb(device, args);
        };
    });
    bug("ListsAllocationsOfASharedResource", "RES-7", [](Tables& t) {
        t.kernel.pfnDeallocateCb = [](HANDLE device, const D3DDDICB_DEALLOCATE* args) {
            auto changed = *args;
            changed.NumAllocations = 1;
            return real.kernel.pfnDeallocateCb(device, &changed);
        };
    });
    bug("MixesUpSurfaces", "RES-9", [](Tables& t) {
        t.driver.pfnLock = [](HANDLE device, D3DDDIARG_LOCK* args) {
            if (args->SubResourceIndex == 2) args->SubResourceIndex = 1;
            return real.driver.pfnLock(device, args);
        };
        t.driver.pfnUnlock = [](HANDLE device, const D3DDDIARG_UNLOCK* args) {
            auto changed = *args;
            if (changed.SubResourceIndex == 2) changed.SubResourceIndex = 1;
            return real.driver.pfnUnlock(device, &changed);
        };
    });
    bug("CallsLackOfMemoryNotAvailable", "RES-10", [](Tables& t) {
        t.driver.pfnCreateResource = [](HANDLE device, D3DDDIARG_CREATERESOURCE* args) {
            const HRESULT result = real.driver.pfnCreateResource(device, args);
            return result == E_OUTOFMEMORY ? D3DDDIERR_NOTAVAILABLE : result;
        };
    });
    bug("ChecksMipLevelsOfABuffer", "RES-11", [](Tables& t) {
        t.driver.pfnCreateResource = [](HANDLE device, D3DDDIARG_CREATERESOURCE* args) {
            return args->MipLevels > args->SurfCount ? E_INVALIDARG
                                                     : real.driver.pfnCreateResource(device, args);
        };
    });
    bug("FreesBeforeSubmitting", "RES-13", [](Tables& t) {
        t.driver.pfnDestroyResource = [](HANDLE device, HANDLE handle) {
            Resource::from(handle).surfaces[0].last_buffer = 0;
            return real.driver.pfnDestroyResource(device, handle);
        };
    });
    bug("FreesWhatIsLocked", "RES-14", [](Tables& t) {
        t.kernel.pfnUnlockCb = [](HANDLE, const D3DDDICB_UNLOCK*) { return S_OK; };
    });
    bug("GivesCallbacksAnotherDeviceHandle", "RES-15", [](Tables& t) {
        t.kernel.pfnAllocateCb = [](HANDLE, D3DDDICB_ALLOCATE* args) {
            return real.kernel.pfnAllocateCb(&real, args);
        };
    });
    bug("RefusesToCreateADevice", "RES-15", [](Tables& t) {
        t.kernel.pfnCreateContextCb = [](HANDLE, D3DDDICB_CREATECONTEXT*) { return E_FAIL; };
    });
    bug("CrashesInTheMiniportsCreateDevice", "RES-15", [](Tables& t) {
        t.miniport.pfnCreateDevice = [](HANDLE, HANDLE*) -> NTSTATUS { std::abort(); };
    });
    bug("IgnoresTheRuntimesSystemMemory", "ALLOC-5", [](Tables& t) {
        t.kernel.pfnAllocateCb = [](HANDLE device, D3DDDICB_ALLOCATE* args) {
            args->pAllocationInfo[0].pSystemMem = nullptr;
            return real.kernel.pfnAllocateCb(device, args);
        };
        t.miniport.DxgkDdiCreateAllocation = [](HANDLE adapter, DXGKARG_CREATEALLOCATION* args) {
            const NTSTATUS status = real.miniport.DxgkDdiCreateAllocation(adapter, args);
            args->pAllocationInfo[0].Flags.ExistingSysMem = false;
            return status;
        };
    });
    bug("ForgetsTheSourceOfAPrimary", "ALLOC-9", [](Tables& t) {
        t.kernel.pfnAllocateCb = [](HANDLE device, D3DDDICB_ALLOCATE* args) {
            args->pAllocationInfo[0].VidPnSourceId = 0;
            return real.kernel.pfnAllocateCb(device, args);
        };
    });
    bug("KeepsItsOldCommandBuffer", "ALLOC-13", [](Tables& t) {
        t.kernel.pfnCreateContextCb = [](HANDLE device, D3DDDICB_CREATECONTEXT* args) {
            const HRESULT result = real.kernel.pfnCreateContextCb(device, args);
            first_context = *args;
            return result;
        };
        t.kernel.pfnRenderCb = [](HANDLE device, D3DDDICB_RENDER* args) {
            const HRESULT result = real.kernel.pfnRenderCb(device, args);
            args->pNewCommandBuffer = first_context.pCommandBuffer;
            args->pNewAllocationList = first_context.pAllocationList;
            args->pNewPatchLocationList = first_context.pPatchLocationList;
            return result;
        };
    });
    bug("LeavesAnAllocationOffTheList", "ALLOC-14", [](Tables& t) {
        t.kernel.pfnRenderCb = [](HANDLE device, D3DDDICB_RENDER* args) {
            --args->NumAllocations;
            return real.kernel.pfnRenderCb(device, args);
        };
    });
    bug("LocksReadOnlyAndWriteOnly", "LOCK-3", [](Tables& t) {
        t.kernel.pfnLockCb = [](HANDLE device, D3DDDICB_LOCK* args) {
            args->Flags.WriteOnly = true;
            return real.kernel.pfnLockCb(device, args);
        };
    });
    doubt("IgnoresSyncWithoutDonotWait", "LOCK-5", [](Tables& t) {
        t.kernel.pfnLockCb = [](HANDLE device, D3DDDICB_LOCK* args) {
            if (args->Flags.IgnoreSync) args->Flags.DonotWait = false;
            return real.kernel.pfnLockCb(device, args);
        };
    });
    bug("IgnoresSyncInLocalMemory", "LOCK-6", [](Tables& t) {
        t.kernel.pfnLockCb = [](HANDLE device, D3DDDICB_LOCK* args) {
            args->Flags.IgnoreReadSync = true;
            return real.kernel.pfnLockCb(device, args);
        };
    });
    bug("GivesUpOnAFailedDiscard", "LOCK-12", [](Tables& t) {
        t.kernel.pfnLockCb = [](HANDLE device, D3DDDICB_LOCK* args) {
            args->Flags.NoExistingReference = false;
            return real.kernel.pfnLockCb(device, args);
        };
    });
    bug("KeepsTheHandleFromBeforeADiscard", "LOCK-13", [](Tables& t) {
        t.driver.pfnLock = [](HANDLE device, D3DDDIARG_LOCK* args) {
            const D3DKMT_HANDLE before = surface_of(args).rendered;
            const HRESULT result = real.driver.pfnLock(device, args);
            surface_of(args).rendered = before;
            return result;
        };
    });
    bug("KeepsLockedBuffersOutOfTheAperture", "LOCK-15", [](Tables& t) {
        t.driver.pfnCreateResource = [](HANDLE device, D3DDDIARG_CREATERESOURCE* args) {
            args->Flags.MightDrawFromLocked = false;
            return real.driver.pfnCreateResource(device, args);
        };
    });
    bug("UnlocksTwice", "LOCK-16", [](Tables& t) {
        t.kernel.pfnUnlockCb = [](HANDLE device, const D3DDDICB_UNLOCK* args) {
            real.kernel.pfnUnlockCb(device, args);
            real.kernel.pfnUnlockCb(device, args);
            return S_OK;
        };
    });
    bug("LocksWithoutFlushing", "LOCK-17", [](Tables& t) {
        t.driver.pfnLock = [](HANDLE device, D3DDDIARG_LOCK* args) {
            surface_of(args).last_buffer = 0;
            return real.driver.pfnLock(device, args);
        };
    });
    bug("WaitsDespiteDoNotWait", "LOCK-17", [](Tables& t) {
        t.kernel.pfnLockCb = [](HANDLE device, D3DDDICB_LOCK* args) {
            args->Flags.DonotWait = args->Flags.IgnoreSync;
            return real.kernel.pfnLockCb(device, args);
        };
    });
    bug("RefusesANestedLock", "LOCK-19", [](Tables& t) {
        t.driver.pfnLock = [](HANDLE device, D3DDDIARG_LOCK* args) {
            return surface_of(args).locks.empty() ? real.driver.pfnLock(device, args)
                                                  : E_INVALIDARG;
        };
    });
    doubt("HasLockAsyncWithoutRename", "LOCK-20", [](Tables& t) { t.driver.pfnRename = nullptr; });
    bug("FailsLockAsyncWithAnyCode", "LOCK-24", [](Tables& t) {
        t.driver.pfnLockAsync = [](HANDLE device, D3DDDIARG_LOCKASYNC* args) {
            return FAILED(real.driver.pfnLockAsync(device, args)) ? E_FAIL : S_OK;
        };
    });
    bug("ClaimsNoReferencesForTheRuntime", "LOCK-25", [](Tables& t) {
        t.kernel.pfnLockCb = [](HANDLE device, D3DDDICB_LOCK* args) {
            args->Flags.NoExistingReference = args->Flags.Discard;
            return real.kernel.pfnLockCb(device, args);
        };
    });
    bug("ForgetsItsOwnReferences", "LOCK-25", [](Tables& t) {
        t.driver.pfnLockAsync = [](HANDLE device, D3DDDIARG_LOCKASYNC* args) {
            surface_of(args).last_buffer = 0;
            return real.driver.pfnLockAsync(device, args);
        };
    });
    bug("FlushesInsideLockAsync", "LOCK-26", [](Tables& t) {
        t.driver.pfnLockAsync = [](HANDLE device, D3DDDIARG_LOCKASYNC* args) {
            const HRESULT result = real.driver.pfnLockAsync(device, args);
            if (result == D3DDDIERR_WASSTILLDRAWING) real.driver.pfnFlush(device);
            return result;
        };
    });
    bug("AdoptsTheHandleBeforeRename", "LOCK-26", [](Tables& t) {
        t.driver.pfnLockAsync = [](HANDLE device, D3DDDIARG_LOCKASYNC* args) {
            const HRESULT result = real.driver.pfnLockAsync(device, args);
            surface_of(args).rendered = surface_of(args).newest;
            return result;
        };
    });
    bug("RenamesToTheNewestAndNotTheCookie", "LOCK-27", [](Tables& t) {
        t.driver.pfnRename = [](HANDLE, const D3DDDIARG_RENAME* args) {
            surface_of(args).rendered = surface_of(args).newest;
            return S_OK;
        };
    });
    bug("SynchronisesNoOverwrite", "LOCK-28", [](Tables& t) {
        t.kernel.pfnLockCb = [](HANDLE device, D3DDDICB_LOCK* args) {
            if (args->Flags.IgnoreSync) args->Flags.IgnoreSync = args->Flags.DonotWait = false;
            return real.kernel.pfnLockCb(device, args);
        };
    });
    bug("UnlocksTheRenderedInstance", "LOCK-30", [](Tables& t) {
        t.driver.pfnUnlockAsync = [](HANDLE device, const D3DDDIARG_UNLOCKASYNC* args) {
            surface_of(args).async_locks.back() = surface_of(args).rendered;
            return real.driver.pfnUnlockAsync(device, args);
        };
    });
    bug("CrashesInRename", "LOCK-27", [](Tables& t) {
        t.driver.pfnRename = [](HANDLE, const D3DDDIARG_RENAME*) -> HRESULT {
            return real.driver.pfnRename(nullptr, nullptr);
        };
    });
    bug("HangsWithDoNotWait", "LOCK-17", [](Tables& t) {
        t.driver.pfnLock = [](HANDLE device, D3DDDIARG_LOCK* args) {
            if (args->Flags.DoNotWait) std::this_thread::sleep_for(std::chrono::hours(1));
            return real.driver.pfnLock(device, args);
        };
    });
    bug("HasNoReclaim", "OFFER-1", [](Tables& t) { t.driver.pfnReclaimResources = nullptr; });
    bug("DropsOffers", "OFFER-2", [](Tables& t) {
        t.driver.pfnOfferResources = [](HANDLE, const D3DDDIARG_OFFERRESOURCES*) { return S_OK; };
    });
    bug("PresentsWithoutIssuingOffers", "OFFER-3", [](Tables& t) {
        t.driver.pfnPresent = [](HANDLE, const D3DDDIARG_PRESENT*) { return S_OK; };
    });
    bug("OffersAheadOfItsCommands", "OFFER-4", [](Tables& t) {
        t.driver.pfnOfferResources = [](HANDLE device, const D3DDDIARG_OFFERRESOURCES* args) {
            Surface& surface = Resource::from(args->pResources[0]).surfaces[0];
            const uint64_t last_buffer = std::exchange(surface.last_buffer, 0);
            const HRESULT result = real.driver.pfnOfferResources(device, args);
            surface.last_buffer = last_buffer;
            return result;
        };
    });
    bug("OffersTheFirstInstance", "OFFER-5", [](Tables& t) {
        t.kernel.pfnAllocateCb = [](HANDLE device, D3DDDICB_ALLOCATE* args) {
            const HRESULT result = real.kernel.pfnAllocateCb(device, args);
            if (first_allocation == 0) first_allocation = args->pAllocationInfo[0].hAllocation;
            return result;
        };
        t.kernel.pfnOfferAllocationsCb = [](HANDLE device, const D3DDDICB_OFFERALLOCATIONS* args) {
            auto changed = *args;
            changed.HandleList = &first_allocation;
            return real.kernel.pfnOfferAllocationsCb(device, &changed);
        };
    });
    bug("OffersAtPriorityNone", "OFFER-8", [](Tables& t) {
        t.kernel.pfnOfferAllocationsCb = [](HANDLE device, const D3DDDICB_OFFERALLOCATIONS* args) {
            auto changed = *args;
            changed.Priority = D3DDDI_OFFER_PRIORITY_NONE;
            return real.kernel.pfnOfferAllocationsCb(device, &changed);
        };
    });
    bug("OffersAllAtOnePriority", "OFFER-9", [](Tables& t) {
        t.kernel.pfnOfferAllocationsCb = [](HANDLE device, const D3DDDICB_OFFERALLOCATIONS* args) {
            auto changed = *args;
            changed.Priority = D3DDDI_OFFER_PRIORITY_NORMAL;
            return real.kernel.pfnOfferAllocationsCb(device, &changed);
        };
    });
    bug("NeverReclaims", "OFFER-10", [](Tables& t) {
        t.kernel.pfnReclaimAllocationsCb = [](HANDLE, const D3DDDICB_RECLAIMALLOCATIONS*) {
            return S_OK;
        };
    });
    bug("CallsEverythingIntact", "OFFER-11", [](Tables& t) {
        t.kernel.pfnReclaimAllocationsCb = [](HANDLE device,
                                              const D3DDDICB_RECLAIMALLOCATIONS* args) {
            auto changed = *args;
            changed.pDiscarded = nullptr;
            return real.kernel.pfnReclaimAllocationsCb(device, &changed);
        };
    });
    bug("LooksOnlyAtTheFirstMip", "OFFER-11", [](Tables& t) {
        t.kernel.pfnReclaimAllocationsCb = [](HANDLE device,
                                              const D3DDDICB_RECLAIMALLOCATIONS* args) {
            const HRESULT result = real.kernel.pfnReclaimAllocationsCb(device, args);
            std::fill_n(args->pDiscarded + 1, args->NumAllocations - 1, FALSE);
            return result;
        };
    });
    bug("SwallowsAReclaimError", "OFFER-12", [](Tables& t) {
        t.kernel.pfnReclaimAllocationsCb = [](HANDLE device,
                                              const D3DDDICB_RECLAIMALLOCATIONS* args) {
            real.kernel.pfnReclaimAllocationsCb(device, args);
            return S_OK;
        };
    });
    bug("DefersFreeingPastATrim", "OFFER-18",
        [](Tables& t) { t.driver.pfnDestroyResource = [](HANDLE, HANDLE) { return S_OK; }; });
    bug("GivesNoPriority", "KMD-1", [](Tables& t) {
        t.miniport.DxgkDdiCreateAllocation = [](HANDLE adapter, DXGKARG_CREATEALLOCATION* args) {
            const NTSTATUS status = real.miniport.DxgkDdiCreateAllocation(adapter, args);
            args->pAllocationInfo[0].AllocationPriority = 0;
            return status;
        };
    });
    bug("EvictsToLocalMemory", "KMD-3", [](Tables& t) {
        t.miniport.DxgkDdiCreateAllocation = [](HANDLE adapter, DXGKARG_CREATEALLOCATION* args) {
            const NTSTATUS status = real.miniport.DxgkDdiCreateAllocation(adapter, args);
            args->pAllocationInfo[0].EvictionSegmentSet = 1;
            return status;
        };
    });
    bug("CachesWhatTheCpuCannotSee", "KMD-4", [](Tables& t) {
        t.miniport.DxgkDdiCreateAllocation = [](HANDLE adapter, DXGKARG_CREATEALLOCATION* args) {
            const NTSTATUS status = real.miniport.DxgkDdiCreateAllocation(adapter, args);
            args->pAllocationInfo[0].Flags.Cached = true;
            return status;
        };
    });
    bug("ChangesPrivateDataOnOpen", "KMD-6", [](Tables& t) {
        t.miniport.DxgkDdiOpenAllocation = [](HANDLE device, const DXGKARG_OPENALLOCATION* args) {
            if (!args->Flags.Create)
                ++*static_cast<BYTE*>(args->pOpenAllocation[0].pPrivateDriverData);
            return real.miniport.DxgkDdiOpenAllocation(device, args);
        };
    });
    doubt("AnswersANullHandleWithAnotherStatus", "KMD-10", [](Tables& t) {
        t.miniport.DxgkDdiOpenAllocation = [](HANDLE device, const DXGKARG_OPENALLOCATION* args) {
            return NT_SUCCESS(real.miniport.DxgkDdiOpenAllocation(device, args))
                       ? STATUS_SUCCESS
                       : STATUS_INVALID_PARAMETER;
        };
    });
    bug("DoesNotPrepatch", "KMD-11", [](Tables& t) {
        t.miniport.DxgkDdiRender = [](HANDLE device, DXGKARG_RENDER* args) {
            auto* first = static_cast<reference::Command*>(args->pDmaBuffer);
            const NTSTATUS status = real.miniport.DxgkDdiRender(device, args);
            first->source.address = 0;
            return status;
        };
    });
    bug("LeavesOutAReference", "KMD-11", [](Tables& t) {
        t.miniport.DxgkDdiRender = [](HANDLE device, DXGKARG_RENDER* args) {
            const NTSTATUS status = real.miniport.DxgkDdiRender(device, args);
            --args->pPatchLocationListOut;
            return status;
        };
    });
    bug("TrustsTheSizeOfACopy", "KMD-11", [](Tables& t) {
        t.miniport.DxgkDdiRender = [](HANDLE device, DXGKARG_RENDER* args) {
            auto* asked = static_cast<reference::Command*>(const_cast<void*>(args->pCommand));
            auto* first = static_cast<reference::Command*>(args->pDmaBuffer);
            const UINT rows = std::exchange(asked->rows, 1);
            const NTSTATUS status = real.miniport.DxgkDdiRender(device, args);
            first->rows = rows;
            return status;
        };
    });
    bug("PatchesOnlyOnce", "KMD-12", [](Tables& t) {
        t.miniport.DxgkDdiPatch = [](HANDLE adapter, const DXGKARG_PATCH* args) {
            const bool is_repeat =
                std::exchange(last_fence, args->SubmissionFenceId) == args->SubmissionFenceId;
            return is_repeat ? STATUS_SUCCESS : real.miniport.DxgkDdiPatch(adapter, args);
        };
    });
    bug("SwallowsARenderError", "LOST-2", [](Tables& t) {
        t.kernel.pfnRenderCb = [](HANDLE device, D3DDDICB_RENDER* args) {
            real.kernel.pfnRenderCb(device, args);
            return S_OK;
        };
    });
    bug("NeverCallsSetError", "LOST-2", [](Tables& t) {
        t.d3d10.pfnCreateResource = [](HANDLE device, D3DDDIARG_CREATERESOURCE* args) {
            if (FAILED(real.driver.pfnCreateResource(device, args)))
                real.driver.pfnCreateResource(device, args);
        };
    });
    bug("CallsATimeoutBusy", "LOST-3", [](Tables& t) {
        t.kernel.pfnLockCb = [](HANDLE device, D3DDDICB_LOCK* args) {
            return SUCCEEDED(real.kernel.pfnLockCb(device, args)) ? S_OK
                                                                  : D3DDDIERR_WASSTILLDRAWING;
        };
    });
    bug("StopsFreeingOnceRemoved", "LOST-4", [](Tables& t) {
        t.kernel.pfnRenderCb = [](HANDLE device, D3DDDICB_RENDER* args) {
            const HRESULT result = real.kernel.pfnRenderCb(device, args);
            is_removed = result == D3DDDIERR_DEVICEREMOVED;
            return result;
        };
        t.kernel.pfnDeallocateCb = [](HANDLE device, const D3DDDICB_DEALLOCATE* args) {
            return is_removed ? S_OK : real.kernel.pfnDeallocateCb(device, args);
        };
    });
    doubt("KeepsPrioritiesToItself", "RESID-1", [](Tables& t) {
        t.kernel.pfnSetPriorityCb = [](HANDLE, D3DDDICB_SETPRIORITY*) { return S_OK; };
    });
    bug("CountsAllocationsWithAResource", "RESID-2", [](Tables& t) {
        t.kernel.pfnSetPriorityCb = [](HANDLE device, D3DDDICB_SETPRIORITY* args) {
            args->NumAllocations = 1;
            return real.kernel.pfnSetPriorityCb(device, args);
        };
    });
    bug("CallsSharedMemoryResident", "RESID-3", [](Tables& t) {
        t.driver.pfnQueryResourceResidency = [](HANDLE device,
                                                const D3DDDIARG_QUERYRESOURCERESIDENCY* args) {
            const HRESULT result = real.driver.pfnQueryResourceResidency(device, args);
            return result == S_RESIDENT_IN_SHARED_MEMORY ? S_OK : result;
        };
    });
    return all;
}

}  // namespace

std::span<const PlantedBug> planted_bugs() {
    static const std::vector<PlantedBug> kBugs = list_bugs();
    return kBugs;
}

}  // namespace vidmm::wddm::test
