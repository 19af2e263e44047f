// Offer and reclaim. The kernel refuses commands that reference an offered allocation, so an offer
// has to wait behind the commands that were added before it.
#include <algorithm>

#include "wddm/driver/device.hpp"

namespace vidmm::wddm::reference {
namespace {

// The runtime queues an offer behind every Rename, so these are the latest instances (OFFER-5).
// Lists of allocations also suit primaries, where lists of resources do not (OFFER-8).
std::vector<D3DKMT_HANDLE> allocations_of(const Resource& resource) {
    std::vector<D3DKMT_HANDLE> handles;
    handles.reserve(resource.surfaces.size());
    for (const Surface& surface : resource.surfaces) handles.push_back(surface.rendered);
    return handles;
}

}  // namespace

HRESULT Device::offer_resources(const D3DDDIARG_OFFERRESOURCES* args) {
    for (HANDLE handle : std::span(args->pResources, args->Resources)) {
        Resource& resource = Resource::from(handle);
        resource.offer_priority = args->Priority;
        if (commands_.uses(resource)) {  // OFFER-4
            batched_offers_.push_back(&resource);
        } else if (const HRESULT result = offer_now(resource); FAILED(result)) {
            return result;
        }
    }
    return S_OK;
}

HRESULT Device::issue_batched_offers() {
    HRESULT result = S_OK;
    while (!batched_offers_.empty() && SUCCEEDED(result)) {
        result = offer_now(*batched_offers_.back());
        batched_offers_.pop_back();
    }
    return result;
}

HRESULT Device::offer_now(Resource& resource) {
    if (!resource.is_allocated()) return S_OK;
    const std::vector<D3DKMT_HANDLE> handles = allocations_of(resource);
    const D3DDDICB_OFFERALLOCATIONS args{.HandleList = handles.data(),
                                         .NumAllocations = static_cast<UINT>(handles.size()),
                                         .Priority = resource.offer_priority};
    const HRESULT result = runtime_.callbacks.pfnOfferAllocationsCb(runtime_.device, &args);
    resource.is_offered = SUCCEEDED(result);
    return result;
}

HRESULT Device::reclaim_resources(const D3DDDIARG_RECLAIMRESOURCES* args) {
    for (UINT i = 0; i < args->Resources; ++i) {
        BOOL discarded = FALSE;
        const HRESULT result = reclaim(Resource::from(args->pResources[i]), discarded);
        if (FAILED(result)) return result;
        if (args->pDiscarded != nullptr) args->pDiscarded[i] = discarded;
    }
    return S_OK;
}

HRESULT Device::reclaim(Resource& resource, BOOL& discarded) {
    if (resource.is_offered) {
        const std::vector<D3DKMT_HANDLE> handles = allocations_of(resource);
        std::vector<BOOL> lost(handles.size());
        const D3DDDICB_RECLAIMALLOCATIONS args{.HandleList = handles.data(),
                                               .pDiscarded = lost.data(),
                                               .NumAllocations = static_cast<UINT>(handles.size())};
        const HRESULT result = runtime_.callbacks.pfnReclaimAllocationsCb(runtime_.device, &args);
        if (FAILED(result)) return result;
        // One lost surface is enough to make the application fill them all again (OFFER-11).
        discarded = std::ranges::any_of(lost, [](BOOL each) { return each != FALSE; });
    }
    std::erase(batched_offers_, &resource);  // The kernel never heard of it (OFFER-12).
    resource.is_offered = false;
    return S_OK;
}

}  // namespace vidmm::wddm::reference
