// Offers that the application asks for, and those that the runtime makes by itself.
#include <algorithm>

#include "wddm/runtime/device.hpp"

namespace vidmm::wddm::runtime {
namespace {

constexpr uint64_t kIdleFrames = 3;

template <typename Handle>
std::vector<Handle> driver_handles(Device::Resources resources) {
    std::vector<Handle> handles;
    for (const Resource* resource : resources)
        handles.push_back(reinterpret_cast<Handle>(resource->driver_handle));
    return handles;
}

bool are_distinct(Device::Resources resources) {
    std::vector<Resource*> sorted(resources.begin(), resources.end());
    std::ranges::sort(sorted);
    return !sorted.empty() && std::ranges::adjacent_find(sorted) == sorted.end();
}

bool can_be_offered(const Resource* resource) {
    return resource->offer == Resource::Offer::none && resource->locks.empty() &&
           !resource->desc.is_system_memory();
}

}  // namespace

HRESULT Device::offer(Resources resources, D3DDDI_OFFER_PRIORITY priority) {
    if (priority < D3DDDI_OFFER_PRIORITY_LOW || priority > D3DDDI_OFFER_PRIORITY_AUTO ||
        !are_distinct(resources))
        return E_INVALIDARG;
    if (const HRESULT result = prepare(resources); FAILED(result)) return result;
    if (!std::ranges::all_of(resources, can_be_offered)) return E_INVALIDARG;
    return send_offer(resources, priority, Resource::Offer::by_application);
}

HRESULT Device::reclaim(Resources resources, BOOL* discarded) {
    const auto is_offered = [&](const Resource* resource) {
        return owns(resource) && resource->offer == Resource::Offer::by_application;
    };
    if (!are_distinct(resources) || !std::ranges::all_of(resources, is_offered))
        return E_INVALIDARG;
    return send_reclaim(resources, discarded);
}

HRESULT Device::send_offer(Resources resources, D3DDDI_OFFER_PRIORITY priority,
                           Resource::Offer by) {
    if (resources.empty()) return S_OK;
    const auto count = static_cast<UINT>(resources.size());
    std::function<HRESULT()> command;
    if (options_.d3d10_style) {
        if (d3d10_funcs_.pfnOfferResources == nullptr) return E_NOTIMPL;
        command = [=, this, handles = driver_handles<DXGI_DDI_HRESOURCE>(resources)] {
            DXGI_DDI_ARG_OFFERRESOURCES args{reinterpret_cast<DXGI_DDI_HDEVICE>(handle_),
                                             handles.data(), count, priority};
            return call({"OfferResources"},
                        [&](HANDLE) { return d3d10_funcs_.pfnOfferResources(&args); });
        };
    } else {
        if (funcs_.pfnOfferResources == nullptr) return E_NOTIMPL;
        command = [=, this, handles = driver_handles<HANDLE>(resources)] {
            const D3DDDIARG_OFFERRESOURCES args{handles.data(), count, priority};
            return call({"OfferResources"}, funcs_.pfnOfferResources, &args);
        };
    }
    const HRESULT result = enqueue(std::move(command), resources);
    for (Resource* resource : resources)
        resource->offer = SUCCEEDED(result) ? by : Resource::Offer::none;
    return result;
}

HRESULT Device::send_reclaim(Resources resources, BOOL* discarded) {
    const auto count = static_cast<UINT>(resources.size());
    queue_.drain();
    HRESULT result = E_NOTIMPL;
    if (!options_.d3d10_style) {
        std::vector<HANDLE> handles = driver_handles<HANDLE>(resources);
        const D3DDDIARG_RECLAIMRESOURCES args{handles.data(), discarded, count};
        result = call({"ReclaimResources"}, funcs_.pfnReclaimResources, &args);
    } else if (d3d10_funcs_.pfnReclaimResources != nullptr) {
        const auto handles = driver_handles<DXGI_DDI_HRESOURCE>(resources);
        DXGI_DDI_ARG_RECLAIMRESOURCES args{reinterpret_cast<DXGI_DDI_HDEVICE>(handle_),
                                           handles.data(), discarded, count};
        result = call({"ReclaimResources"},
                      [&](HANDLE) { return d3d10_funcs_.pfnReclaimResources(&args); });
    }
    if (FAILED(result)) return result;
    for (Resource* resource : resources) resource->offer = Resource::Offer::none;
    return S_OK;
}

HRESULT Device::prepare(Resources resources) {
    for (const Resource* resource : resources) {
        if (!owns(resource) || resource->offer == Resource::Offer::by_application)
            return E_INVALIDARG;
    }
    for (Resource* resource : resources) {
        resource->last_frame = frame_;
        if (resource->offer != Resource::Offer::by_runtime) continue;
        BOOL discarded = TRUE;
        HRESULT result = send_reclaim({&resource, 1}, &discarded);
        if (SUCCEEDED(result) && discarded && resource->desc.master != nullptr)
            result = copy_all(resource, resource->desc.master);
        if (FAILED(result)) return result;
    }
    return S_OK;
}

// Dropping what can be filled again is cheaper than paging it out.
HRESULT Device::offer_idle_resources() {
    if (managed_.empty()) return S_OK;
    vidmm_stats stats{.struct_size = sizeof(stats)};
    vidmm_get_stats(kernel_.manager(), &stats);
    const bool has_paged =
        std::exchange(paged_out_bytes_, stats.paged_out_bytes) != stats.paged_out_bytes;
    if (!has_paged && stats.video_available > stats.video_budget / 8) return S_OK;

    std::vector<Resource*> idle;
    for (Resource* resource : managed_) {
        if (can_be_offered(resource) && frame_ - resource->last_frame > kIdleFrames)
            idle.push_back(resource);
    }
    const HRESULT result = send_offer(idle, D3DDDI_OFFER_PRIORITY_LOW, Resource::Offer::by_runtime);
    return result == E_NOTIMPL ? S_OK : result;
}

HRESULT Device::minimize() {
    is_minimized_ = true;
    std::vector<Resource*> chains;
    for (const auto& [key, resource] : resources_) {
        if (resource->desc.flags.Primary && can_be_offered(resource.get()))
            chains.push_back(resource.get());
    }
    const HRESULT result =
        send_offer(chains, D3DDDI_OFFER_PRIORITY_NORMAL, Resource::Offer::by_runtime);
    // No present will come to issue an offer that the driver has batched.
    return SUCCEEDED(result) || result == E_NOTIMPL ? flush() : result;
}

HRESULT Device::restore(bool& was_discarded) {
    is_minimized_ = false;
    was_discarded = false;
    for (const auto& [key, owned] : resources_) {
        Resource* resource = owned.get();
        if (!resource->desc.flags.Primary || resource->offer != Resource::Offer::by_runtime)
            continue;
        BOOL discarded = TRUE;
        if (const HRESULT result = send_reclaim({&resource, 1}, &discarded); FAILED(result))
            return result;
        was_discarded = was_discarded || discarded;
    }
    return S_OK;
}

}  // namespace vidmm::wddm::runtime
