#include "wddm/conform/call_validator.hpp"

#include "wddm/names.hpp"

namespace vidmm::wddm::conform {

CallValidator* CallValidator::instance_ = nullptr;
thread_local CallValidator::Frame CallValidator::frame_;

HRESULT Callback::fail(HRESULT error) const {
    if (name == "pfnRenderCb") {  // The commands are lost, and the buffers still change hands.
        auto& render = as<D3DDDICB_RENDER>();
        render.CommandLength = render.NumAllocations = render.NumPatchLocations = 0;
    }
    // A driver has no second chance to give something back.
    if (name == "pfnRenderCb" || name == "pfnUnlockCb" || name == "pfnDeallocateCb" ||
        name == "pfnDestroyContextCb")
        forward();
    return error;
}

CallValidator::CallValidator(Journal& journal, Gate& gate) : journal_(journal), gate_(gate) {
    instance_ = this;
}

CallValidator::~CallValidator() {
    instance_ = nullptr;
}

template <auto kSlot, const char* kName, typename Args>
HRESULT APIENTRY CallValidator::relay(HANDLE handle, Args* args) {
    constexpr bool kIsOfAdapter = std::is_invocable_v<decltype(kSlot), D3DDDI_ADAPTERCALLBACKS>;
    const auto forward = [&] {
        if constexpr (kIsOfAdapter) {
            return (kernel::Kernel::adapter_callbacks().*kSlot)(handle, args);
        } else {
            return (kernel::Kernel::device_callbacks().*kSlot)(handle, args);
        }
    };
    if (args == nullptr) return E_INVALIDARG;
    const bool takes_adapter = kIsOfAdapter || std::is_same_v<Args, const D3DDDICB_ESCAPE>;
    return instance_->pass(
        handle, takes_adapter,
        {kName, frame_.call.function, const_cast<std::remove_const_t<Args>*>(args), forward});
}

runtime::AdapterOptions CallValidator::adapter_options() {
    static D3DDDI_ADAPTERCALLBACKS adapter = kernel::Kernel::adapter_callbacks();
    static D3DDDI_DEVICECALLBACKS device = kernel::Kernel::device_callbacks();
#define VIDMM_WATCH(table, slot)             \
    static constexpr char k##slot[] = #slot; \
    (table).slot = relay<&decltype(table)::slot, k##slot>
    VIDMM_WATCH(adapter, pfnQueryAdapterInfoCb);
    VIDMM_WATCH(device, pfnAllocateCb);
    VIDMM_WATCH(device, pfnDeallocateCb);
    VIDMM_WATCH(device, pfnSetPriorityCb);
    VIDMM_WATCH(device, pfnQueryResidencyCb);
    VIDMM_WATCH(device, pfnPresentCb);
    VIDMM_WATCH(device, pfnRenderCb);
    VIDMM_WATCH(device, pfnLockCb);
    VIDMM_WATCH(device, pfnUnlockCb);
    VIDMM_WATCH(device, pfnEscapeCb);
    VIDMM_WATCH(device, pfnCreateContextCb);
    VIDMM_WATCH(device, pfnDestroyContextCb);
    VIDMM_WATCH(device, pfnOfferAllocationsCb);
    VIDMM_WATCH(device, pfnReclaimAllocationsCb);
#undef VIDMM_WATCH
    return {instance_, &adapter, &device};
}

void CallValidator::violation(kernel::Severity severity, std::string_view rule,
                              const std::string& what) {
    const std::string_view function = frame_.call.function;
    if (rule == "LOCK-16" && function == "UnlockAsync") rule = "LOCK-30";
    if (const auto other = blame.find(rule); other != blame.end()) rule = other->second;
    const std::lock_guard lock(mutex_);
    if (rule.empty() || !reported_.emplace(rule, severity).second) return;
    journal_.write(severity == kernel::Severity::error ? Note::Kind::error : Note::Kind::warning,
                   function.empty() ? what : "in " + std::string(function) + ", " + what, rule);
}

void CallValidator::stalling() {
    ++stalls_;
    if (!gpu_hangs) gate_.open();
}

// ---- Callbacks

HRESULT CallValidator::pass(HANDLE handle, bool is_adapter, const Callback& callback) {
    const std::string name(callback.name);
    std::unique_lock lock(mutex_);
    const bool is_known = is_adapter ? handle == adapter_ : devices_.contains(handle);
    lock.unlock();
    if (!is_known) {
        error("RES-15", name + " got " + hex(handle) +
                            ", which is not the runtime's handle for the " +
                            (is_adapter ? "adapter" : "device"));
        return E_INVALIDARG;
    }
    if (name == "pfnAllocateCb") check_allocate(callback.as<D3DDDICB_ALLOCATE>());
    if (callback.caller == "LockAsync") check_async_callback(callback);

    journal_.write(Note::Kind::at, "the miniport, under " + name);
    const HRESULT result = intercept ? intercept(callback) : callback.forward();
    journal_.write(Note::Kind::at, callback.caller);

    // A driver may get round a busy allocation, and do without one that it wanted only for speed.
    const bool is_short_of_memory =
        name == "pfnAllocateCb" &&
        (result == E_OUTOFMEMORY || result == D3DDDIERR_OUTOFVIDEOMEMORY);
    const bool is_busy = name == "pfnLockCb" &&
                         (result == D3DDDIERR_WASSTILLDRAWING || result == D3DDDIERR_NOTAVAILABLE);
    frame_.ran_out_of_memory = frame_.ran_out_of_memory || is_short_of_memory;
    if (FAILED(result) && result != E_NOTIMPL && !is_short_of_memory && !is_busy &&
        SUCCEEDED(frame_.failure)) {
        frame_.failure = result;
        frame_.failed_callback = callback.name;
    }
    return result;
}

void CallValidator::check_allocate(const D3DDDICB_ALLOCATE& args) {
    const runtime::Resource* created =
        frame_.call.function == "CreateResource" ? frame_.call.resource : nullptr;
    if (created != nullptr && args.hResource == nullptr) {
        if (created->desc.flags.SharedResource) {
            error("RES-4", "pfnAllocateCb got no hResource for a shared resource");
        } else {
            warning("RES-5",
                    "pfnAllocateCb got no hResource, which ties the allocations to the device");
        }
    }
    for (const D3DDDI_ALLOCATIONINFO& info : std::span(
             args.pAllocationInfo, args.pAllocationInfo != nullptr ? args.NumAllocations : 0)) {
        frame_.allocated_primary = frame_.allocated_primary || info.Flags.Primary;
        if (!info.Flags.Primary) {
            if (info.Flags.Stereo ||
                (info.VidPnSourceId != 0 && info.VidPnSourceId != D3DDDI_ID_UNINITIALIZED)) {
                error("ALLOC-9", "an allocation that is no primary has Stereo or a VidPnSourceId");
            }
        } else if (created != nullptr &&
                   (!created->desc.flags.Primary || info.VidPnSourceId != created->desc.source)) {
            error("ALLOC-9",
                  "an allocation has Primary, but the resource is no primary of its VidPnSourceId");
        }
    }
}

void CallValidator::check_async_callback(const Callback& callback) {
    const D3DDDI_LOCKASYNCFLAGS asked =
        static_cast<const D3DDDIARG_LOCKASYNC*>(frame_.call.args)->Flags;
    if (callback.name == "pfnRenderCb")
        error("LOCK-26", "the driver flushed, on the application's thread");
    if (callback.name != "pfnLockCb") return;
    const D3DDDICB_LOCKFLAGS flags = callback.as<D3DDDICB_LOCK>().Flags;
    if (flags.NoExistingReference && !asked.NoExistingReferences) {
        error("LOCK-25",
              "pfnLockCb got NoExistingReference although the runtime had commands queued for the "
              "resource");
    }
    if (asked.NoOverwrite && !flags.IgnoreSync)
        error("LOCK-28", "pfnLockCb got no IgnoreSync for a NoOverwrite lock");
}

// ---- Calls

void CallValidator::entering(const runtime::Call& call) {
    frame_ = {call};
    journal_.write(Note::Kind::at, call.function);
    if (adjust) adjust(call);
    const std::lock_guard lock(mutex_);
    if (call.function == "OpenAdapter")
        adapter_ = static_cast<D3DDDIARG_OPENADAPTER*>(call.args)->hAdapter;
    if (call.function == "CreateDevice")
        devices_.insert(static_cast<D3DDDIARG_CREATEDEVICE*>(call.args)->hDevice);
}

void CallValidator::left(const runtime::Call& call, HRESULT result) {
    check_error_passed_on(result);
    if (call.function == "CreateResource") {
        check_creation(static_cast<D3DDDIARG_CREATERESOURCE*>(call.args)->hResource, result);
    } else if (call.function == "OpenResource") {
        check_creation(static_cast<D3DDDIARG_OPENRESOURCE*>(call.args)->hResource, result);
    } else if (call.function == "LockAsync" && result != frame_.failure) {
        const bool discards = static_cast<D3DDDIARG_LOCKASYNC*>(call.args)->Flags.Discard;
        if (result != S_OK && result != E_OUTOFMEMORY && result != E_NOTIMPL &&
            (result != D3DDDIERR_WASSTILLDRAWING || !discards)) {
            error("LOCK-24",
                  "the result was " + result_name(result) + (discards ? "" : ", without Discard"));
        }
    }
    frame_ = {};
    journal_.write(Note::Kind::at);
}

void CallValidator::check_error_passed_on(HRESULT result) {
    const std::string_view function = frame_.call.function;
    // Nobody is left to hear from DestroyDevice.
    if (SUCCEEDED(frame_.failure) || result == frame_.failure || function == "DestroyDevice")
        return;
    const std::string what = std::string(frame_.failed_callback) + " gave " +
                             result_name(frame_.failure) + ", and the runtime was told " +
                             result_name(result);
    const bool misleads = SUCCEEDED(result) || frame_.failure == D3DDDIERR_DEVICEREMOVED;
    violation(misleads ? kernel::Severity::error : kernel::Severity::warning,
              function == "ReclaimResources" ? "OFFER-12" : "LOST-2", what);
}

void CallValidator::check_creation(HANDLE handle, HRESULT result) {
    const runtime::Resource& resource = *frame_.call.resource;
    const bool is_creation = frame_.call.function == "CreateResource";
    if (SUCCEEDED(result)) {
        // A swallowed error has its own finding.
        if (SUCCEEDED(frame_.failure) && (handle == nullptr || handle == resource.runtime_handle)) {
            error("RES-2", "hResource came back null or unchanged");
        }
        if (is_creation && resource.desc.flags.Primary && !frame_.allocated_primary &&
            SUCCEEDED(frame_.failure)) {
            error("ALLOC-9", "a primary got no allocation with Primary set");
        }
    } else if (is_creation && SUCCEEDED(frame_.failure) && result != E_OUTOFMEMORY &&
               result != D3DDDIERR_OUTOFVIDEOMEMORY) {
        const bool may_refuse = result == D3DDDIERR_NOTAVAILABLE && resource.desc.is_buffer() &&
                                !frame_.ran_out_of_memory;
        if (!may_refuse)
            error("RES-10", "the result was " + result_name(result) +
                                (frame_.ran_out_of_memory ? " when memory ran out" : ""));
    }
}

}  // namespace vidmm::wddm::conform
