// The driver's record of a resource. Its address is the driver's handle.
#pragma once

#include <cstdint>
#include <vector>

#include "wddm/driver/protocol.hpp"
#include "wddm/formats.hpp"

namespace vidmm::wddm::reference {

struct Surface {
    SurfaceInfo info{};
    const void* system_memory = nullptr;

    // A discard gives the allocation a new handle. With LockAsync the application runs ahead of
    // the commands, so each needs its own idea of the handle (LOCK-26).
    D3DKMT_HANDLE rendered = 0;  // What commands reference. Rename changes it. 0 before allocation.
    D3DKMT_HANDLE newest = 0;    // What locks reference. LockAsync changes it.

    // The handle that each open lock got, or 0 if it needed none from the kernel.
    std::vector<D3DKMT_HANDLE> locks;
    std::vector<D3DKMT_HANDLE> async_locks;

    uint64_t last_buffer = 0;  // The number of the last command buffer that referenced it.

    [[nodiscard]] bool may_use_aperture() const { return info.placement != Placement::local; }
};

struct Resource {
    HANDLE runtime_handle = nullptr;  // For callbacks (RES-2).
    ResourceInfo info{};
    std::vector<Surface> surfaces;
    D3DDDI_RESOURCEFLAGS flags{};
    D3DDDI_VIDEO_PRESENT_SOURCE_ID source = 0;
    bool is_offered = false;  // As far as the kernel knows.
    D3DDDI_OFFER_PRIORITY offer_priority = D3DDDI_OFFER_PRIORITY_NONE;

    static Resource& from(HANDLE handle) { return *static_cast<Resource*>(handle); }

    [[nodiscard]] bool is_allocated() const { return surfaces.front().rendered != 0; }

    // Other processes and the display know these by their first handle (RES-8, LOCK-10).
    [[nodiscard]] bool may_be_renamed() const {
        return !flags.SharedResource && !flags.Primary && !flags.Overlay;
    }

    // Bytes from the start of a surface to one of its pixels.
    [[nodiscard]] UINT offset_of(const Surface& surface, UINT x, UINT y, UINT z) const {
        const PixelBlock block = pixel_block(info.format);
        return z * surface.info.slice_pitch + y / block.side * surface.info.pitch +
               x / block.side * block.bytes;
    }
};

inline D3DDDIBOX box_of(const RECT& area) {
    return {static_cast<UINT>(area.left),
            static_cast<UINT>(area.top),
            static_cast<UINT>(area.right),
            static_cast<UINT>(area.bottom),
            0,
            1};
}

inline D3DDDIBOX box_of(const D3DDDIRANGE& range) {
    return {range.Offset, 0, range.Offset + range.Size, 1, 0, 1};
}

}  // namespace vidmm::wddm::reference
