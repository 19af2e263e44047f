#include "wddm/conform/rules.hpp"

namespace vidmm::wddm::conform {
namespace {

constexpr Rule kRules[] = {
    {"RES-2",
     "replace hResource with a unique handle of its own, and give callbacks the runtime's"},
    {"RES-4", "name the resource in hResource when it allocates for a shared one"},
    {"RES-5", "name the resource in hResource when the allocations belong to it"},
    {"RES-6",
     "give pfnDeallocateCb the runtime's handle for any resource that ever had an allocation tied "
     "to it"},
    {"RES-7",
     "allocate a shared resource once, and free each view once, with hResource set and "
     "NumAllocations 0"},
    {"RES-8", "never rename a shared resource, and give equal descriptions equal allocations"},
    {"RES-9", "keep each surface of a resource apart, addressed by its index in pSurfList"},
    {"RES-10", "give S_OK, E_OUTOFMEMORY or a callback's error from CreateResource"},
    {"RES-11", "ignore flag bits and members that do not apply to the resource"},
    {"RES-13", "submit the commands that use a resource before it frees the allocations"},
    {"RES-14",
     "unlock allocations before it frees them, and free all that are left in DestroyDevice"},
    {"RES-15",
     "swap handles in OpenAdapter and CreateDevice, fill in its tables and report its "
     "DriverVersion"},
    {"ALLOC-1", "give pfnAllocateCb at least one allocation"},
    {"ALLOC-5",
     "reach the runtime's system memory where it lies, by copying pSysMem to pSystemMem"},
    {"ALLOC-9", "set Primary and VidPnSourceId for a primary only, and Stereo only with Primary"},
    {"ALLOC-10", "give pfnDeallocateCb a resource or live allocations"},
    {"ALLOC-12", "take its first command buffer and lists from pfnCreateContextCb"},
    {"ALLOC-13", "adopt the buffers and sizes that every pfnRenderCb returns, failed or not"},
    {"ALLOC-14",
     "list every allocation that its commands use, with WriteOperation on those written"},
    {"LOCK-2", "lock only live, CpuVisible instances that its own device created"},
    {"LOCK-3", "leave out lock flags that are reserved or contradict each other"},
    {"LOCK-5",
     "set DonotWait with IgnoreSync, since Microsoft's pages disagree on whether it must"},
    {"LOCK-6",
     "skip synchronisation only for unswizzled, coherent allocations that support an aperture"},
    {"LOCK-8", "pass either LockEntire or a page list"},
    {"LOCK-9",
     "keep AcquireAperture and UseAlternateVA to the allocations and locks that allow them"},
    {"LOCK-12", "flush and retry with NoExistingReference when a discard fails in Lock"},
    {"LOCK-13", "forward Discard, adopt the handle that comes back, and name it in later commands"},
    {"LOCK-14", "never go back to an instance once its commands have referenced a newer one"},
    {"LOCK-15", "let what may be drawn from while locked lie in an aperture segment"},
    {"LOCK-16", "pair each pfnLockCb with one unlock, and drop cached locks before it submits"},
    {"LOCK-17",
     "flush the commands that use a resource and wait in Lock, or with DoNotWait give "
     "D3DDDIERR_WASSTILLDRAWING"},
    {"LOCK-19", "let buffer locks nest, and answer an unlock that has no lock with E_INVALIDARG"},
    {"LOCK-20", "supply all of LockAsync, UnlockAsync and Rename, or none"},
    {"LOCK-22",
     "let LockAsync and UnlockAsync overlap its other functions, and take system-memory surfaces"},
    {"LOCK-24",
     "give S_OK, E_OUTOFMEMORY, E_NOTIMPL or, for a discard only, D3DDDIERR_WASSTILLDRAWING from "
     "LockAsync"},
    {"LOCK-25",
     "pass NoExistingReference only if the runtime allows it and its own commands reference no "
     "instance"},
    {"LOCK-26",
     "never flush in LockAsync, fail if the rename fails, and render from the old instance until "
     "Rename"},
    {"LOCK-27", "render from the instance of hCookie after Rename"},
    {"LOCK-28",
     "lock with IgnoreSync for NoOverwrite, and only what can be drawn from while locked"},
    {"LOCK-29", "let LockAsync succeed unless a rename fails or no-overwrite is not supported"},
    {"LOCK-30", "unlock in UnlockAsync the instance that LockAsync locked"},
    {"OFFER-1", "supply OfferResources and ReclaimResources from WDDM 1.2 on"},
    {"OFFER-2", "forward the application's offers and reclaims to the memory manager"},
    {"OFFER-3", "issue every batched offer by the next Flush or Present"},
    {"OFFER-4", "offer a resource only after submitting the commands that use it"},
    {"OFFER-5", "offer the latest instance of a renamed allocation"},
    {"OFFER-8",
     "give the offer and reclaim callbacks exactly one list, of valid entries, and a real "
     "priority"},
    {"OFFER-9", "pass on the priority that the application gave an offer"},
    {"OFFER-10", "reclaim an offered allocation before it locks or submits it"},
    {"OFFER-11", "set pDiscarded to TRUE exactly where contents were lost, and accept NULL for it"},
    {"OFFER-12",
     "cancel an offer that is still batched, and pass on the errors of pfnReclaimAllocationsCb"},
    {"OFFER-18", "complete deferred destruction on D3DDDI_TRIM_MEMORY, and change nothing else"},
    {"OFFER-19", "keep offers and reclaims safe beside other threads' submissions and paging"},
    {"KMD-1",
     "have DxgkDdiCreateAllocation fill in size, alignment, segments, priority and handle, or fail "
     "with a documented status"},
    {"KMD-2", "keep allocation records that outlive the device that created them"},
    {"KMD-3", "name segments that exist, prefer only supported ones, and evict only to apertures"},
    {"KMD-4", "combine allocation flags as DXGK_ALLOCATIONINFOFLAGS allows"},
    {"KMD-6",
     "have DxgkDdiOpenAllocation give each allocation a handle, and change private data only at "
     "creation"},
    {"KMD-10", "fail with STATUS_INVALID_HANDLE when a handle callback answers NULL"},
    {"KMD-11",
     "have DxgkDdiRender validate commands, pre-patch known addresses and report every reference"},
    {"KMD-12",
     "have DxgkDdiPatch write the final addresses, as often as asked and without failing"},
    {"LOST-2", "return a callback's error to the runtime, or report it through pfnSetErrorCb"},
    {"LOST-3", "return D3DDDIERR_DEVICEREMOVED once the GPU has been reset"},
    {"LOST-4", "go on unlocking and freeing after the device is lost"},
    {"RESID-1", "forward the application's priority to pfnSetPriorityCb"},
    {"RESID-2", "set priority and query residency either by resource or by list"},
    {"RESID-3", "report the least resident answer of pfnQueryResidencyCb"},
};

}  // namespace

std::span<const Rule> all_rules() {
    return kRules;
}

std::string_view demand_of(std::string_view id) {
    for (const Rule& rule : kRules) {
        if (rule.id == id) return rule.demand;
    }
    return {};
}

}  // namespace vidmm::wddm::conform
