// The calls that put work into the driver's command buffer.
#include <algorithm>

#include "wddm/runtime/device.hpp"

namespace vidmm::wddm::runtime {
namespace {

constexpr size_t kBindingSlots = 16;

bool covers(const Resource& resource, UINT surface, int64_t left, int64_t top, int64_t width,
            int64_t height) {
    return surface < resource.surfaces.size() && std::min({left, top, width, height}) >= 0 &&
           left + width <= resource.surfaces[surface].Width &&
           top + height <= resource.surfaces[surface].Height;
}

bool covers(const Resource& resource, UINT surface, const RECT& area) {
    return covers(resource, surface, area.left, area.top, int64_t{area.right} - area.left,
                  int64_t{area.bottom} - area.top);
}

// Direct3D lets the GPU use a locked resource only where the driver knows to expect it.
bool is_usable(const Resource* resource) {
    const ResourceDesc& desc = resource->desc;
    return resource->locks.empty() || desc.flags.Dynamic || desc.flags.MightDrawFromLocked ||
           desc.is_system_memory();
}

}  // namespace

HRESULT Device::copy_buffer(Resource* to, UINT offset, Resource* from, D3DDDIRANGE range) {
    if (const HRESULT result = prepare({to, from}); FAILED(result)) return result;
    if (to == from || !is_usable(to) || !is_usable(from) || !to->desc.is_buffer() ||
        !from->desc.is_buffer() || !covers(*to, 0, offset, 0, range.Size, 1) ||
        !covers(*from, 0, range.Offset, 0, range.Size, 1)) {
        return E_INVALIDARG;
    }
    if (funcs_.pfnBufBlt1 != nullptr) {
        return enqueue("BufBlt1", funcs_.pfnBufBlt1,
                       D3DDDIARG_BUFFERBLT1{to->driver_handle, from->driver_handle, offset, range},
                       {to, from});
    }
    return enqueue("BufBlt", funcs_.pfnBufBlt,
                   D3DDDIARG_BUFFERBLT{to->driver_handle, from->driver_handle, offset, range},
                   {to, from});
}

HRESULT Device::copy_surface(Resource* to, UINT to_surface, POINT point, Resource* from,
                             UINT from_surface, RECT area) {
    if (const HRESULT result = prepare({to, from}); FAILED(result)) return result;
    if (!is_usable(to) || !is_usable(from) || (to == from && to_surface == from_surface) ||
        !covers(*from, from_surface, area) ||
        !covers(*to, to_surface, point.x, point.y, area.right - area.left,
                area.bottom - area.top)) {
        return E_INVALIDARG;
    }
    const RECT to_area{point.x, point.y, point.x + area.right - area.left,
                       point.y + area.bottom - area.top};
    return enqueue("Blt", funcs_.pfnBlt,
                   D3DDDIARG_BLT{from->driver_handle, from_surface, area, to->driver_handle,
                                 to_surface, to_area},
                   {to, from});
}

HRESULT Device::copy_all(Resource* to, Resource* from) {
    HRESULT result = prepare({to, from});
    if (FAILED(result)) return result;
    const ResourceDesc& desc = to->desc;
    const ResourceDesc& other = from->desc;
    if (to == from || !is_usable(to) || !is_usable(from) || desc.format != other.format ||
        desc.width != other.width || desc.height != other.height || desc.depth != other.depth ||
        desc.chains != other.chains) {
        return E_INVALIDARG;
    }
    if (desc.is_buffer()) return copy_buffer(to, 0, from, {0, desc.width});
    HANDLE destination = to->driver_handle;
    HANDLE source = from->driver_handle;
    if (desc.flags.Volume) {
        const D3DDDIBOX box{0, 0, desc.width, desc.height, 0, desc.depth};
        return funcs_.pfnVolBlt1 != nullptr
                   ? enqueue("VolBlt1", funcs_.pfnVolBlt1,
                             D3DDDIARG_VOLUMEBLT1{destination, source, 0, 0, 0, box}, {to, from})
                   : enqueue("VolBlt", funcs_.pfnVolBlt,
                             D3DDDIARG_VOLUMEBLT{destination, source, 0, 0, 0, box}, {to, from});
    }
    const RECT area{0, 0, static_cast<LONG>(desc.width), static_cast<LONG>(desc.height)};
    for (UINT face = 0; face < desc.chains && SUCCEEDED(result); ++face) {
        result = funcs_.pfnTexBlt1 != nullptr
                     ? enqueue("TexBlt1", funcs_.pfnTexBlt1,
                               D3DDDIARG_TEXBLT1{destination, source, face, {}, area}, {to, from})
                     : enqueue("TexBlt", funcs_.pfnTexBlt,
                               D3DDDIARG_TEXBLT{destination, source, face, {}, area}, {to, from});
    }
    return result;
}

HRESULT Device::fill(Resource* to, UINT surface, RECT area, D3DCOLOR color) {
    if (const HRESULT result = prepare({to}); FAILED(result)) return result;
    if (!is_usable(to) || !covers(*to, surface, area)) return E_INVALIDARG;
    return enqueue("ColorFill", funcs_.pfnColorFill,
                   D3DDDIARG_COLORFILL{to->driver_handle, surface, area, color}, {to});
}

HRESULT Device::draw(Resources resources) {
    if (const HRESULT result = prepare(resources); FAILED(result)) return result;
    std::vector<HANDLE> buffers;
    std::vector<HANDLE> textures;
    for (const Resource* resource : resources)
        (resource->desc.is_buffer() ? buffers : textures).push_back(resource->driver_handle);
    if (buffers.size() > kBindingSlots || textures.size() > kBindingSlots ||
        !std::ranges::all_of(resources, is_usable))
        return E_INVALIDARG;

    auto command = [this, buffers = std::move(buffers), textures = std::move(textures)] {
        HRESULT result = S_OK;
        const auto note = [&](HRESULT step) { result = FAILED(result) ? result : step; };
        const auto bind = [&](bool is_binding) {
            for (UINT i = 0; i < buffers.size(); ++i) {
                D3DDDIARG_SETSTREAMSOURCE args{i, is_binding ? buffers[i] : nullptr};
                note(call({"SetStreamSource", &args}, funcs_.pfnSetStreamSource, &args));
            }
            for (UINT i = 0; i < textures.size(); ++i)
                note(call({"SetTexture"}, funcs_.pfnSetTexture, i,
                          is_binding ? textures[i] : nullptr));
        };
        bind(true);
        D3DDDIARG_DRAWPRIMITIVE args{D3DPT_TRIANGLELIST, 0, 1};
        if (SUCCEEDED(result))
            note(call({"DrawPrimitive", &args}, funcs_.pfnDrawPrimitive, &args, nullptr));
        bind(false);
        return result;
    };
    return enqueue(std::move(command), resources);
}

HRESULT Device::flush() {
    return enqueue([this] {
        return funcs_.pfnFlush1 != nullptr ? call({"Flush1"}, funcs_.pfnFlush1, 0U)
                                           : call({"Flush"}, funcs_.pfnFlush);
    });
}

HRESULT Device::trim() {
    if (funcs_.pfnFlush1 == nullptr) return flush();
    return enqueue([this] { return call({"Flush1"}, funcs_.pfnFlush1, UINT{D3DDDI_TRIM_MEMORY}); });
}

HRESULT Device::present(Resource* chain) {
    if (!owns(chain) || !chain->desc.flags.Primary || !chain->locks.empty()) return E_INVALIDARG;
    if (is_minimized_) return end_frame();
    HRESULT result = prepare({chain});
    if (FAILED(result)) return result;
    D3DDDIARG_PRESENT args{.hSrcResource = chain->driver_handle,
                           .SrcSubResourceIndex = chain->back_buffer,
                           .FlipInterval = D3DDDI_FLIPINTERVAL_ONE};
    args.Flags.Flip = true;
    if (result = enqueue("Present", funcs_.pfnPresent, args, {chain}); FAILED(result))
        return result;
    chain->back_buffer = (chain->back_buffer + 1) % chain->desc.chains;
    return end_frame();
}

HRESULT Device::end_frame() {
    ++frame_;
    if (const HRESULT result = offer_idle_resources(); FAILED(result)) return result;
    return enqueue([this] { return kernel_.maintain(); });
}

}  // namespace vidmm::wddm::runtime
