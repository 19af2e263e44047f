// How a Direct3D format lays out its pixels.
#pragma once

#include <vidmm/wddm/d3dumddi.h>

namespace vidmm::wddm {

struct PixelBlock {
    UINT bytes = 0;  // 0 for a format that is not known.
    UINT side = 1;   // Compressed formats store squares of pixels.

    [[nodiscard]] constexpr UINT blocks(UINT pixels) const {
        return pixels / side + (pixels % side != 0 ? 1 : 0);
    }
};

// The width of a vertex or index buffer is its size in bytes.
constexpr PixelBlock pixel_block(D3DDDIFORMAT format) {
    switch (format) {
        case D3DDDIFMT_VERTEXDATA:
        case D3DDDIFMT_INDEX16:
        case D3DDDIFMT_INDEX32:
        case D3DDDIFMT_A8:
        case D3DDDIFMT_L8:
        case D3DDDIFMT_P8:
        case D3DDDIFMT_R8: return {1};
        case D3DDDIFMT_R5G6B5:
        case D3DDDIFMT_X1R5G5B5:
        case D3DDDIFMT_A1R5G5B5:
        case D3DDDIFMT_A4R4G4B4:
        case D3DDDIFMT_A8L8:
        case D3DDDIFMT_V8U8:
        case D3DDDIFMT_L16:
        case D3DDDIFMT_R16F:
        case D3DDDIFMT_D16: return {2};
        case D3DDDIFMT_A8R8G8B8:
        case D3DDDIFMT_X8R8G8B8:
        case D3DDDIFMT_A8B8G8R8:
        case D3DDDIFMT_X8B8G8R8:
        case D3DDDIFMT_A2B10G10R10:
        case D3DDDIFMT_A2R10G10B10:
        case D3DDDIFMT_G16R16:
        case D3DDDIFMT_G16R16F:
        case D3DDDIFMT_R32F:
        case D3DDDIFMT_D32:
        case D3DDDIFMT_D24S8:
        case D3DDDIFMT_D24X8: return {4};
        case D3DDDIFMT_A16B16G16R16:
        case D3DDDIFMT_A16B16G16R16F:
        case D3DDDIFMT_G32R32F: return {8};
        case D3DDDIFMT_A32B32G32R32F: return {16};
        case D3DDDIFMT_DXT1: return {8, 4};
        case D3DDDIFMT_DXT2:
        case D3DDDIFMT_DXT3:
        case D3DDDIFMT_DXT4:
        case D3DDDIFMT_DXT5: return {16, 4};
        default: return {};
    }
}

}  // namespace vidmm::wddm
