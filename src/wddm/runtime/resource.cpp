#include "wddm/runtime/resource.hpp"

#include <algorithm>
#include <bit>
#include <new>

#include "wddm/formats.hpp"

namespace vidmm::wddm::runtime {
namespace {

constexpr size_t kSystemPage = 4096;
constexpr UINT kMaxChains = 64;

// A buffer's range and a surface's area are boxes too.
D3DDDIBOX locked_box(const LockDesc& lock, const D3DDDI_SURFACEINFO& surface) {
    if (lock.range) return {lock.range->Offset, 0, lock.range->Offset + lock.range->Size, 1, 0, 1};
    if (lock.area) {
        return {static_cast<UINT>(lock.area->left),
                static_cast<UINT>(lock.area->top),
                static_cast<UINT>(lock.area->right),
                static_cast<UINT>(lock.area->bottom),
                0,
                1};
    }
    return lock.box.value_or(D3DDDIBOX{0, 0, surface.Width, surface.Height, 0, surface.Depth});
}

}  // namespace

ResourceDesc ResourceDesc::buffer(UINT bytes, D3DDDI_POOL pool) {
    ResourceDesc desc{.pool = pool, .width = bytes};
    desc.flags.VertexBuffer = true;
    return desc;
}

ResourceDesc ResourceDesc::dynamic_buffer(UINT bytes) {
    ResourceDesc desc = buffer(bytes);
    desc.flags.Dynamic = true;
    return desc;
}

ResourceDesc ResourceDesc::texture(D3DDDIFORMAT format, UINT width, UINT height, UINT mips,
                                   D3DDDI_POOL pool) {
    ResourceDesc desc{
        .format = format, .pool = pool, .width = width, .height = height, .mips = mips};
    desc.flags.Texture = true;
    return desc;
}

ResourceDesc ResourceDesc::render_target(UINT width, UINT height) {
    ResourceDesc desc{.format = D3DDDIFMT_A8R8G8B8, .width = width, .height = height};
    desc.flags.RenderTarget = true;
    return desc;
}

ResourceDesc ResourceDesc::flip_chain(UINT width, UINT height, UINT buffers) {
    ResourceDesc desc = render_target(width, height);
    desc.pool = D3DDDIPOOL_LOCALVIDMEM;
    desc.flags.Primary = true;
    desc.chains = buffers;
    return desc;
}

void Resource::PageDeleter::operator()(std::byte* pages) const {
    ::operator delete (pages, std::align_val_t{kSystemPage});
}

bool Resource::lay_out() {
    const auto most_mips =
        static_cast<UINT>(std::bit_width(std::max({desc.width, desc.height, desc.depth})));
    if (std::min({desc.width, desc.height, desc.depth, desc.mips, desc.chains}) == 0 ||
        desc.mips > most_mips || desc.chains > kMaxChains) {
        return false;
    }
    for (UINT chain = 0; chain < desc.chains; ++chain) {
        for (UINT mip = 0; mip < desc.mips; ++mip) {
            surfaces.push_back({std::max(desc.width >> mip, 1U), std::max(desc.height >> mip, 1U),
                                std::max(desc.depth >> mip, 1U)});
        }
    }
    if (!desc.is_system_memory()) return true;

    const PixelBlock block = pixel_block(desc.format);
    std::vector<size_t> offsets;
    for (D3DDDI_SURFACEINFO& surface : surfaces) {
        const uint64_t pitch = (uint64_t{block.blocks(surface.Width)} * block.bytes + 3) / 4 * 4;
        if (pitch == 0 || pitch > UINT32_MAX / block.blocks(surface.Height) / surface.Depth)
            return false;
        surface.SysMemPitch = static_cast<UINT>(pitch);
        surface.SysMemSlicePitch = surface.SysMemPitch * block.blocks(surface.Height);
        offsets.push_back(system_bytes);
        system_bytes += (size_t{surface.SysMemSlicePitch} * surface.Depth + kSystemPage - 1) /
                        kSystemPage * kSystemPage;
    }
    system_memory.reset(
        static_cast<std::byte*>(::operator new (system_bytes, std::align_val_t{kSystemPage})));
    for (size_t i = 0; i < surfaces.size(); ++i)
        surfaces[i].pSysMem = system_memory.get() + offsets[i];
    return true;
}

bool Resource::accepts(const LockDesc& lock) const {
    if (lock.surface >= surfaces.size() || desc.flags.NotLockable || desc.master != nullptr ||
        lock.range.has_value() + lock.area.has_value() + lock.box.has_value() > 1) {
        return false;
    }
    const D3DDDI_SURFACEINFO& surface = surfaces[lock.surface];
    const D3DDDIBOX box = locked_box(lock, surface);
    return box.Left <= box.Right && box.Right <= surface.Width && box.Top <= box.Bottom &&
           box.Bottom <= surface.Height && box.Front <= box.Back && box.Back <= surface.Depth;
}

Mapping Resource::system_mapping(const LockDesc& lock) const {
    const D3DDDI_SURFACEINFO& surface = surfaces[lock.surface];
    const D3DDDIBOX box = locked_box(lock, surface);
    const PixelBlock block = pixel_block(desc.format);
    const size_t offset = size_t{box.Front} * surface.SysMemSlicePitch +
                          size_t{box.Top / block.side} * surface.SysMemPitch +
                          size_t{box.Left / block.side} * block.bytes;
    return {static_cast<std::byte*>(const_cast<void*>(surface.pSysMem)) + offset,
            surface.SysMemPitch, surface.SysMemSlicePitch};
}

}  // namespace vidmm::wddm::runtime
