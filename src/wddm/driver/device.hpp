// The user-mode driver's device. Its address is the driver's handle.
//
// The runtime lets in one thread at a time, except that lock_async and unlock_async may run beside
// anything else (LOCK-22). They keep to Surface::newest and Surface::async_locks, which the worker
// thread leaves alone, so the driver needs no mutex.
//
// Every function passes on the error of a callback that fails (LOST-2).
#pragma once

#include <vidmm/wddm/d3d10_style.h>

#include <array>
#include <memory>

#include "wddm/driver/command_buffer.hpp"

namespace vidmm::wddm::reference {

class Device {
public:
    Device(const Runtime& runtime, const AdapterInfo& adapter)
        : runtime_(runtime), adapter_(adapter) {}
    ~Device();

    static Device& from(HANDLE handle) { return *static_cast<Device*>(handle); }
    HRESULT start() { return commands_.create_context(); }

    // resources.cpp
    HRESULT create_resource(D3DDDIARG_CREATERESOURCE* args);
    HRESULT open_resource(D3DDDIARG_OPENRESOURCE* args);
    HRESULT destroy_resource(HANDLE handle);
    HRESULT set_priority(const D3DDDIARG_SETPRIORITY* args);
    HRESULT query_residency(const D3DDDIARG_QUERYRESOURCERESIDENCY* args);

    // locks.cpp
    HRESULT lock(D3DDDIARG_LOCK* args);
    HRESULT unlock(const D3DDDIARG_UNLOCK* args);
    HRESULT lock_async(D3DDDIARG_LOCKASYNC* args);
    HRESULT unlock_async(const D3DDDIARG_UNLOCKASYNC* args);
    HRESULT rename(const D3DDDIARG_RENAME* args);

    // commands.cpp
    HRESULT buffer_blt(const D3DDDIARG_BUFFERBLT* args);
    HRESULT texture_blt(const D3DDDIARG_TEXBLT* args);
    HRESULT volume_blt(const D3DDDIARG_VOLUMEBLT* args);
    HRESULT blt(const D3DDDIARG_BLT* args);
    HRESULT color_fill(const D3DDDIARG_COLORFILL* args);
    HRESULT set_texture(UINT stage, HANDLE handle);
    HRESULT set_stream_source(const D3DDDIARG_SETSTREAMSOURCE* args);
    HRESULT draw_primitive(const D3DDDIARG_DRAWPRIMITIVE* args, const UINT* edge_flags);
    HRESULT present(const D3DDDIARG_PRESENT* args);
    HRESULT flush();
    HRESULT flush1(UINT flags);

    // offers.cpp
    HRESULT offer_resources(const D3DDDIARG_OFFERRESOURCES* args);
    HRESULT reclaim_resources(const D3DDDIARG_RECLAIMRESOURCES* args);

    // For functions that return nothing.
    void set_error_callback(PFNVIDMM_SETERRORCB callback) { set_error_ = callback; }
    void report(HRESULT result) const {
        if (FAILED(result)) set_error_(runtime_.device, result);
    }

private:
    struct Pixel {
        UINT x, y, z;
    };

    HRESULT allocate(Resource& resource);
    HANDLE keep(std::unique_ptr<Resource> resource);
    HRESULT lock_newest(Surface& surface, D3DDDICB_LOCKFLAGS flags, void*& data);
    HRESULT lock_and_discard(Surface& surface, void*& data);
    HRESULT unlock_last(std::vector<D3DKMT_HANDLE>& locks);
    HRESULT copy_box(Resource& to, UINT to_index, Pixel corner, Resource& from, UINT from_index,
                     D3DDDIBOX box);
    HRESULT copy_mips(Resource& to, Pixel corner, Resource& from, UINT face, D3DDDIBOX box);
    HRESULT offer_now(Resource& resource);
    HRESULT reclaim(Resource& resource, BOOL& discarded);
    HRESULT issue_batched_offers();

    static constexpr UINT kStages = 16;
    static constexpr UINT kStreams = 16;

    const Runtime runtime_;
    const AdapterInfo adapter_;
    PFNVIDMM_SETERRORCB set_error_ = nullptr;
    CommandBuffer commands_{runtime_};
    std::unordered_map<HANDLE, std::unique_ptr<Resource>> resources_;
    std::array<Resource*, kStages + kStreams> bound_{};
    std::vector<Resource*> batched_offers_;
};

}  // namespace vidmm::wddm::reference
