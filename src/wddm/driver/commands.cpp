// Blits, fills and draws. They only add to the command buffer; the GPU hears of them at a flush.
#include <algorithm>

#include "wddm/driver/device.hpp"

namespace vidmm::wddm::reference {

HRESULT Device::buffer_blt(const D3DDDIARG_BUFFERBLT* args) {
    return copy_box(Resource::from(args->hDstResource), 0, {args->Offset, 0, 0},
                    Resource::from(args->hSrcResource), 0, box_of(args->SrcRange));
}

HRESULT Device::texture_blt(const D3DDDIARG_TEXBLT* args) {
    const Pixel corner{static_cast<UINT>(args->DstPoint.x), static_cast<UINT>(args->DstPoint.y), 0};
    return copy_mips(Resource::from(args->hDstResource), corner, Resource::from(args->hSrcResource),
                     args->CubeMapFace, box_of(args->SrcRect));
}

HRESULT Device::volume_blt(const D3DDDIARG_VOLUMEBLT* args) {
    return copy_mips(Resource::from(args->hDstResource), {args->DstX, args->DstY, args->DstZ},
                     Resource::from(args->hSrcResource), 0, args->SrcBox);
}

HRESULT Device::blt(const D3DDDIARG_BLT* args) {
    const D3DDDIBOX from = box_of(args->SrcRect);
    const D3DDDIBOX to = box_of(args->DstRect);
    const bool stretches = to.Right - to.Left != from.Right - from.Left ||
                           to.Bottom - to.Top != from.Bottom - from.Top;
    if (stretches) return E_NOTIMPL;
    return copy_box(Resource::from(args->hDstResource), args->DstSubResourceIndex,
                    {to.Left, to.Top, 0}, Resource::from(args->hSrcResource),
                    args->SrcSubResourceIndex, from);
}

// The box is given for the source's first mip. A larger source skips the mips that have no match.
HRESULT Device::copy_mips(Resource& to, Pixel corner, Resource& from, UINT face, D3DDDIBOX box) {
    const auto halve = [](UINT& begin, UINT& end) {
        begin /= 2;
        end = std::max(begin + 1, end / 2);
    };
    HRESULT result = S_OK;
    for (UINT from_mip = 0, to_mip = 0;
         from_mip < from.info.mips && to_mip < to.info.mips && SUCCEEDED(result); ++from_mip) {
        const SurfaceInfo& source = from.surfaces[from_mip].info;
        const SurfaceInfo& destination = to.surfaces[to_mip].info;
        if (source.width <= destination.width && source.height <= destination.height) {
            result = copy_box(to, face * to.info.mips + to_mip++, corner, from,
                              face * from.info.mips + from_mip, box);
            corner = {corner.x / 2, corner.y / 2, corner.z / 2};
        }
        halve(box.Left, box.Right);
        halve(box.Top, box.Bottom);
        halve(box.Front, box.Back);
    }
    return result;
}

HRESULT Device::copy_box(Resource& to, UINT to_index, Pixel corner, Resource& from, UINT from_index,
                         D3DDDIBOX box) {
    if (to.info.format != from.info.format) return E_NOTIMPL;
    HRESULT result = allocate(to);
    if (SUCCEEDED(result)) result = allocate(from);

    const PixelBlock block = pixel_block(from.info.format);
    Surface& destination = to.surfaces[to_index];
    Surface& source = from.surfaces[from_index];
    for (UINT z = 0; z < box.Back - box.Front && SUCCEEDED(result); ++z) {
        const Command copy{
            .opcode = Opcode::copy,
            .row_bytes = block.blocks(box.Right - box.Left) * block.bytes,
            .rows = block.blocks(box.Bottom - box.Top),
            .destination = {.offset = to.offset_of(destination, corner.x, corner.y, corner.z + z),
                            .pitch = destination.info.pitch},
            .source = {.offset = from.offset_of(source, box.Left, box.Top, box.Front + z),
                       .pitch = source.info.pitch},
        };
        result = commands_.add(copy, &destination, &source);
    }
    return result;
}

// The GPU fills with 32-bit patterns, and these two formats store a D3DCOLOR as it is.
HRESULT Device::color_fill(const D3DDDIARG_COLORFILL* args) {
    Resource& resource = Resource::from(args->hResource);
    if (resource.info.format != D3DDDIFMT_A8R8G8B8 && resource.info.format != D3DDDIFMT_X8R8G8B8)
        return E_NOTIMPL;
    if (const HRESULT result = allocate(resource); FAILED(result)) return result;

    Surface& surface = resource.surfaces[args->SubResourceIndex];
    const D3DDDIBOX box = box_of(args->DstRect);
    const Command fill{
        .opcode = Opcode::fill,
        .row_bytes = (box.Right - box.Left) * UINT{sizeof(D3DCOLOR)},
        .rows = box.Bottom - box.Top,
        .pattern = args->Color,
        .destination = {.offset = resource.offset_of(surface, box.Left, box.Top, 0),
                        .pitch = surface.info.pitch},
    };
    return commands_.add(fill, &surface, nullptr);
}

HRESULT Device::set_texture(UINT stage, HANDLE handle) {
    if (stage >= kStages) return E_INVALIDARG;
    bound_[stage] = static_cast<Resource*>(handle);
    return S_OK;
}

HRESULT Device::set_stream_source(const D3DDDIARG_SETSTREAMSOURCE* args) {
    if (args->Stream >= kStreams) return E_INVALIDARG;
    bound_[kStages + args->Stream] = static_cast<Resource*>(args->hVertexBuffer);
    return S_OK;
}

// Nothing is rasterised, but memory is used as if it were. Each draw references its instances anew,
// so a discard since the last one cannot leave a stale address behind (LOCK-13).
HRESULT Device::draw_primitive(const D3DDDIARG_DRAWPRIMITIVE* /*args*/,
                               const UINT* /*edge_flags*/) {
    for (Resource* resource : bound_) {
        if (resource == nullptr) continue;
        HRESULT result = allocate(*resource);
        for (Surface& surface : resource->surfaces) {
            if (SUCCEEDED(result))
                result = commands_.add({.opcode = Opcode::fetch}, nullptr, &surface);
        }
        if (FAILED(result)) return result;
    }
    return S_OK;
}

HRESULT Device::present(const D3DDDIARG_PRESENT* args) {
    if (const HRESULT result = flush(); FAILED(result)) return result;
    const Surface& shown = Resource::from(args->hSrcResource).surfaces[args->SrcSubResourceIndex];
    D3DDDICB_PRESENT present{.hSrcAllocation = shown.rendered, .hContext = commands_.context()};
    return runtime_.callbacks.pfnPresentCb(runtime_.device, &present);
}

HRESULT Device::flush() {
    const HRESULT result = commands_.submit();
    return SUCCEEDED(result) ? issue_batched_offers() : result;  // OFFER-3
}

// D3DDDI_TRIM_MEMORY asks for caches and deferred frees, and this driver has neither (OFFER-18).
HRESULT Device::flush1(UINT /*flags*/) {
    return flush();
}

}  // namespace vidmm::wddm::reference
