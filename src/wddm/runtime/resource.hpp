// A resource as the runtime knows it.
#pragma once

#include <vidmm/wddm/d3dumddi.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace vidmm::wddm::runtime {

struct Resource;

struct ResourceDesc {
    D3DDDIFORMAT format = D3DDDIFMT_VERTEXDATA;
    // With D3DDDIPOOL_SYSTEMMEM the runtime allocates the memory, in whole pages for each surface.
    D3DDDI_POOL pool = D3DDDIPOOL_VIDEOMEMORY;
    D3DDDI_RESOURCEFLAGS flags{};
    UINT width = 1;  // Bytes, for a buffer.
    UINT height = 1;
    UINT depth = 1;
    UINT mips = 1;
    UINT chains = 1;  // Faces of a cube, or buffers of a flip chain. Each has all the mips.
    D3DDDI_VIDEO_PRESENT_SOURCE_ID source = 0;  // Of a primary.
    // A system-memory twin that holds the true contents, as in Direct3D 9's managed pool. It lets
    // the runtime offer the resource by itself, and fill it again.
    Resource* master = nullptr;
    uint64_t tag = 0;  // For the memory manager's events.

    static ResourceDesc buffer(UINT bytes, D3DDDI_POOL pool = D3DDDIPOOL_VIDEOMEMORY);
    static ResourceDesc dynamic_buffer(UINT bytes);
    static ResourceDesc texture(D3DDDIFORMAT format, UINT width, UINT height, UINT mips = 1,
                                D3DDDI_POOL pool = D3DDDIPOOL_VIDEOMEMORY);
    static ResourceDesc render_target(UINT width, UINT height);
    static ResourceDesc flip_chain(UINT width, UINT height, UINT buffers);

    [[nodiscard]] bool is_buffer() const { return flags.VertexBuffer || flags.IndexBuffer; }
    [[nodiscard]] bool is_system_memory() const { return pool == D3DDDIPOOL_SYSTEMMEM; }
};

struct LockDesc {
    enum class Mode { plain, read_only, discard, no_overwrite };

    Mode mode = Mode::plain;
    UINT surface = 0;
    bool do_not_wait = false;
    std::optional<D3DDDIRANGE> range;  // At most one of these three.
    std::optional<RECT> area;
    std::optional<D3DDDIBOX> box;
};

struct Mapping {
    std::byte* data = nullptr;
    UINT pitch = 0;
    UINT slice_pitch = 0;
    bool is_async = false;  // It came from LockAsync.
};

// What another device needs to open a shared resource.
struct SharedResource {
    D3DKMT_HANDLE handle = 0;
    ResourceDesc desc;
};

// Belongs to the application's thread. The handles and surfaces never change after creation.
struct Resource {
    enum class Offer { none, by_application, by_runtime };
    struct Lock {
        UINT surface;
        bool is_async;
    };
    struct PageDeleter {
        void operator()(std::byte* pages) const;
    };

    // Lays out the surfaces, and allocates system memory. False if the description is not valid.
    [[nodiscard]] bool lay_out();
    [[nodiscard]] bool accepts(const LockDesc& lock) const;
    // Where a lock of system memory points.
    [[nodiscard]] Mapping system_mapping(const LockDesc& lock) const;

    ResourceDesc desc;
    HANDLE runtime_handle = nullptr;
    HANDLE driver_handle = nullptr;
    std::vector<D3DDDI_SURFACEINFO> surfaces;
    std::unique_ptr<std::byte, PageDeleter> system_memory;
    size_t system_bytes = 0;

    std::vector<Lock> locks;
    Offer offer = Offer::none;
    uint64_t last_command = 0;  // The serial of the last queued command that references it.
    uint64_t last_frame = 0;
    UINT back_buffer = 0;  // The surface that the next present shows.
};

}  // namespace vidmm::wddm::runtime
