// Contexts, and the buffers that they lend a driver between submissions.
#include <algorithm>

#include "wddm/kernel/submission.hpp"
#include "wddm/names.hpp"

namespace vidmm::wddm::kernel {
namespace {

// Sizes in bytes and in entries. A driver may ask for up to kGrowth times as much.
constexpr size_t kCommandBytes = 65536;
constexpr size_t kListEntries = 1024;
constexpr size_t kPatchEntries = 2048;
constexpr size_t kGrowth = 64;
// Cleared when a list is taken back, to show whether the driver goes on using it.
constexpr size_t kWatchedEntries = 4;

Context* find_context(Device& device, HANDLE handle) {
    if (handle == nullptr) return &device.contexts.front();
    for (Context& context : device.contexts) {
        if (&context == handle) return &context;
    }
    return nullptr;
}

template <typename List>
void resize_as_asked(List& list, size_t present, bool is_asked, size_t wish, size_t first_size) {
    list.resize(is_asked ? std::clamp(wish, first_size, first_size * kGrowth) : present);
}

// The driver gets the other set of buffers, as it would while the GPU reads the first.
void swap_buffers(Context& context, D3DDDICB_RENDER& args) {
    std::swap(context.lent, context.spare);
    Context::Buffers& next = context.lent;
    Context::Buffers& last = context.spare;
    resize_as_asked(next.commands, last.commands.size(), args.Flags.ResizeCommandBuffer,
                    args.NewCommandBufferSize, kCommandBytes);
    resize_as_asked(next.allocations, last.allocations.size(), args.Flags.ResizeAllocationList,
                    args.NewAllocationListSize, kListEntries);
    resize_as_asked(next.patches, last.patches.size(), args.Flags.ResizePatchLocationList,
                    args.NewPatchLocationListSize, kPatchEntries);
    std::fill_n(last.allocations.begin(), kWatchedEntries, D3DDDI_ALLOCATIONLIST{});
    context.came_with_device = false;

    args.pNewCommandBuffer = next.commands.data();
    args.NewCommandBufferSize = static_cast<UINT>(next.commands.size());
    args.pNewAllocationList = next.allocations.data();
    args.NewAllocationListSize = static_cast<UINT>(next.allocations.size());
    args.pNewPatchLocationList = next.patches.data();
    args.NewPatchLocationListSize = static_cast<UINT>(next.patches.size());
}

}  // namespace

Context make_context() {
    Context context;
    context.lent.commands.resize(kCommandBytes);
    context.lent.allocations.resize(kListEntries);
    context.lent.patches.resize(kPatchEntries);
    return context;
}

HRESULT Kernel::create_context(Device& device, D3DDDICB_CREATECONTEXT& args) {
    const Entry entry(*this, &device);
    if (removed(device)) return D3DDDIERR_DEVICEREMOVED;
    Context& context = device.contexts.emplace_back(make_context());
    args.hContext = &context;
    args.pCommandBuffer = context.lent.commands.data();
    args.CommandBufferSize = kCommandBytes;
    args.pAllocationList = context.lent.allocations.data();
    args.AllocationListSize = kListEntries;
    args.pPatchLocationList = context.lent.patches.data();
    args.PatchLocationListSize = kPatchEntries;
    return S_OK;
}

HRESULT Kernel::destroy_context(Device& device, const D3DDDICB_DESTROYCONTEXT& args) {
    const Entry entry(*this, &device);
    const bool is_default = args.hContext == &device.contexts.front();
    return !is_default && device.contexts.remove_if(
                              [&](const Context& each) { return &each == args.hContext; }) != 0
               ? S_OK
               : E_INVALIDARG;
}

HRESULT Kernel::render(Device& device, D3DDDICB_RENDER& args) {
    const Entry entry(*this, &device);
    Context* context = find_context(device, args.hContext);
    if (context == nullptr) {
        return refuse(
            E_INVALIDARG, "ALLOC-12",
            "pfnRenderCb got " + hex(args.hContext) + ", which is not a context of this device");
    }
    const Context::Buffers& lent = context->lent;
    const auto& spare = context->spare.allocations;
    const std::span watched(spare.data(), std::min(spare.size(), kWatchedEntries));
    const bool is_empty = args.CommandLength == 0 && args.NumAllocations == 0;
    if (context->came_with_device && !is_empty) {
        refuse(S_OK, "ALLOC-12", "pfnRenderCb submitted the obsolete buffers of CreateDevice");
    }

    HRESULT result = S_OK;
    if (std::ranges::any_of(watched, [](const auto& each) { return each.hAllocation != 0; })) {
        result = refuse(E_INVALIDARG, "ALLOC-13",
                        "the driver filled buffers that an earlier pfnRenderCb had replaced");
    } else if (removed(device)) {
        result = D3DDDIERR_DEVICEREMOVED;
    } else if (uint64_t{args.CommandOffset} + args.CommandLength > lent.commands.size() ||
               args.NumAllocations > lent.allocations.size() ||
               args.NumPatchLocations > lent.patches.size()) {
        result = refuse(E_INVALIDARG, "ALLOC-13",
                        "pfnRenderCb got more than the context's buffers hold");
    } else if (!is_empty) {
        result = Submission(*this, device, lent, args).run();
    }
    swap_buffers(*context, args);
    return result;
}

// Nothing is shown: a present only checks its allocations.
HRESULT Kernel::present(Device& device, D3DDDICB_PRESENT& args) {
    const Entry entry(*this, &device);
    if (removed(device)) return D3DDDIERR_DEVICEREMOVED;
    if (find_context(device, args.hContext) == nullptr) return E_INVALIDARG;
    for (const D3DKMT_HANDLE handle : {args.hSrcAllocation, args.hDstAllocation}) {
        if (handle == 0) continue;
        const Instance* instance = find(device, handle);
        if (instance == nullptr)
            return refuse(D3DDDIERR_INVALIDHANDLE, "ALLOC-14",
                          "pfnPresentCb got " + hex(handle) + ", which is no allocation");
        if (instance->allocation->is_offered())
            return refuse(E_INVALIDARG, "OFFER-10",
                          "pfnPresentCb got an allocation that is offered");
    }
    return S_OK;
}

}  // namespace vidmm::wddm::kernel
