#include <gtest/gtest.h>

#include "trace/support.hpp"

namespace vidmm::trace::test {
namespace {

// Arguments are taken by position, so these dumps leave out their names.
std::string on_device(const std::string& method, const std::string& arguments) {
    return "IDirect3DDevice9::" + method + "(this = 0xd, " + arguments + ") = D3D_OK\n";
}

std::string create_l8_texture(const std::string& address,
                              const std::string& pool = "D3DPOOL_MANAGED") {
    return on_device("CreateTexture",
                     "8, 8, 2, 0x0, D3DFMT_L8, " + pool + ", &" + address + ", NULL");
}

const std::string kL8Image = " format:R8_UNORM width:8 height:8 mips:2";
const std::string kDrawPrimitive = on_device("DrawPrimitive", "4, 0, 1");
const std::string kPresent = on_device("Present", "NULL, NULL, NULL, NULL");

TEST(Direct3d9, BufferLocksFollowTheirFlags) {
    const std::string dump =
        on_device("CreateVertexBuffer", "100, 0x208, 0x0, 0, &0x10, NULL") +
        on_device("CreateIndexBuffer", "50, D3DUSAGE_WRITEONLY, 101, 1, &0x20, NULL") + R"(
IDirect3DVertexBuffer9::Lock(0x10, 0, 0, &0x1, D3DLOCK_NOSYSLOCK | D3DLOCK_DISCARD) = D3D_OK
IDirect3DVertexBuffer9::Lock(0x10, 90, 20, &0x1, 0x3000) = D3D_OK
IDirect3DVertexBuffer9::Lock(0x10, 0, 4, &0x1, D3DLOCK_READONLY) = D3D_OK
IDirect3DVertexBuffer9::Lock(0x10, 0, 4, NULL, D3DLOCK_DONOTWAIT) = D3DERR_WASSTILLDRAWING
IDirect3DIndexBuffer9::Lock(0x20, 10, 0, &0x1, D3DLOCK_DISCARD) = D3D_OK)";
    EXPECT_EQ(
        import_text(dump).events,
        (Lines{"buffer id:1 size:100 dynamic:true", "buffer id:2 size:50",
               "write id:1 size:100 mode:discard", "write id:1 offset:90 size:10 mode:no_overwrite",
               "write id:2 offset:10 size:40", "submit"}));
}

TEST(Direct3d9, ImageLocksReachTheirLevelFaceAndBox) {
    const std::string dump =
        on_device("CreateCubeTexture", "8, 0, 0x0, 827611204, 1, &0x10, NULL") +
        on_device("CreateVolumeTexture", "4, 4, 4, 1, D3DUSAGE_DYNAMIC, 50, 0, &0x20, NULL") + R"(
IDirect3DCubeTexture9::LockRect(0x10, D3DCUBEMAP_FACE_NEGATIVE_Y, 1, &{Pitch = 8}, NULL, 0x0) = D3D_OK
IDirect3DCubeTexture9::GetCubeMapSurface(0x10, 5, 0, &0x11) = D3D_OK
IDirect3DSurface9::LockRect(0x11, &{Pitch = 8}, &{left = 4, top = 0, right = 8, bottom = 4}, 0x0) = D3D_OK
IDirect3DVolumeTexture9::LockBox(0x20, 0, &{RowPitch = 4}, &{Left = 0, Top = 0, Right = 4, Bottom = 4, Front = 1, Back = 3}, D3DLOCK_DISCARD) = D3D_OK)";
    EXPECT_EQ(import_text(dump).events,
              (Lines{"image id:1 format:BC1_RGBA_UNORM_BLOCK width:8 height:8 mips:4 layers:6",
                     "image id:2 format:R8_UNORM width:4 height:4 depth:4 dynamic:true",
                     "write id:1 mip:1 layer:3", "write id:1 layer:5 box:[4,0,0,4,4,1]",
                     "write id:2 box:[0,0,1,4,4,2] mode:discard", "submit"}));
}

TEST(Direct3d9, SystemMemoryAppearsOnlyAsUploads) {
    const std::string dump = create_l8_texture("0x10", "D3DPOOL_SYSTEMMEM") +
                             create_l8_texture("0x20", "D3DPOOL_DEFAULT") + R"(
IDirect3DTexture9::LockRect(0x10, 0, &{Pitch = 8}, NULL, 0x0) = D3D_OK
IDirect3DTexture9::GetSurfaceLevel(0x10, 1, &0x11) = D3D_OK
IDirect3DTexture9::GetSurfaceLevel(0x20, 0, &0x21) = D3D_OK
)" + on_device("UpdateSurface", "0x11, NULL, 0x21, &{x = 2, y = 3}") +
                             on_device("UpdateTexture", "0x10, 0x20");
    EXPECT_EQ(import_text(dump).events,
              (Lines{"image id:1" + kL8Image, "write id:1 box:[2,3,0,4,4,1]", "write id:1",
                     "write id:1 mip:1"}));
}

TEST(Direct3d9, AnAddressIsReusedAfterItsLastReleaseWhileABindingKeepsTheOldTexture) {
    const std::string dump =
        create_l8_texture("0x10") + on_device("SetTexture", "D3DVERTEXTEXTURESAMPLER0, 0x10") +
        "IUnknown::Release(this = 0x10) = 0\n" + create_l8_texture("0x10") + kDrawPrimitive +
        on_device("SetTexture", "257, 0x10") + kDrawPrimitive + kPresent;
    EXPECT_EQ(import_text(dump).events,
              (Lines{"image id:1" + kL8Image, "image id:2" + kL8Image, "use read:[1]",
                     "destroy id:1", "use read:[2]", "frame"}));
}

TEST(Direct3d9, ATextureEndsWithTheLastReleaseOfItOrItsLevels) {
    const std::string start =
        create_l8_texture("0x10") + "IDirect3DTexture9::GetSurfaceLevel(0x10, 0, &0x11) = D3D_OK\n";
    const std::string release_level = "IDirect3DSurface9::Release(0x11) = 0\n";
    EXPECT_EQ(import_text(start + release_level).only("destroy"), Lines{});
    EXPECT_EQ(import_text(start + "IDirect3DTexture9::Release(0x10) = 1\n").only("destroy"),
              Lines{});
    EXPECT_EQ(import_text(start + "IDirect3DTexture9::Release(0x10) = 1\n" + release_level)
                  .only("destroy"),
              Lines{"destroy id:1"});
    EXPECT_EQ(import_text(start + "IDirect3DTexture9::Release(0x10) = 0\n").only("destroy"),
              Lines{"destroy id:1"});
}

TEST(Direct3d9, TheImplicitSwapChainIsDrawnToAndRemadeByReset) {
    const std::string dump =
        R"(
IDirect3D9::CreateDevice(0x1, 0, 1, 0x7, 0x40, &{BackBufferWidth = 8, BackBufferHeight = 4, BackBufferFormat = D3DFMT_R5G6B5, EnableAutoDepthStencil = TRUE, AutoDepthStencilFormat = D3DFMT_D16}, &0xd) = D3D_OK
)" + on_device("GetRenderTarget", "0, &0x10") +
        on_device("CreateRenderTarget",
                  "2, 2, 50, D3DMULTISAMPLE_4_SAMPLES, 0, FALSE, &0x20, NULL") +
        on_device("SetRenderTarget", "0, 0x20") +
        on_device("Clear", "0, NULL, D3DCLEAR_TARGET, 0, 1, 0") +
        on_device("SetRenderTarget", "0, 0x10") + "IDirect3DSurface9::Release(0x10) = 0\n" +
        kDrawPrimitive + kPresent + on_device("GetBackBuffer", "0, 0, 0, &0x10") +
        on_device("Reset", "&{BackBufferWidth = 2, BackBufferHeight = 1}") +
        "IDirect3DDevice9::Release(0xd) = 0";
    EXPECT_EQ(
        import_text(dump).events,
        (Lines{"image id:1 format:R5G6B5_UNORM_PACK16 width:8 height:4 target:true",
               "image id:2 format:D16_UNORM width:8 height:4 target:true",
               "image id:3 format:R8_UNORM width:2 height:2 layers:4 target:true", "use write:[3]",
               "use write:[1,2]", "frame", "destroy id:1", "destroy id:2",
               "image id:4 format:B8G8R8A8_UNORM width:2 height:1 target:true", "destroy id:4"}));
}

TEST(Direct3d9, ReportsWhatItDoesNotFollowAndGoesOn) {
    const Imported imported = import_text(on_device("SetRenderState", "D3DRS_ZENABLE, 1") + R"(
IDirect3DDevice9::CreateTexture(0xd, 8, 8, 1, 0x0, 21, 0, &NULL, NULL) = D3DERR_OUTOFVIDEOMEMORY
IDirect3DStateBlock9::Apply(0x30) = D3D_OK
IDirect3DVertexBuffer9::Lock(0x40, 0, 0, &0x1, 0x0) = D3D_OK
)" + on_device("CreateOffscreenPlainSurface", "1, 1, 999, 0, &0x10, NULL"));
    EXPECT_EQ(
        imported.gaps(),
        (Lines{"1 IDirect3DDevice9::CreateOffscreenPlainSurface: format \"999\" taken as RGBA8",
               "1 IDirect3DStateBlock9::Apply: not supported",
               "1 IDirect3DVertexBuffer9::Lock: unknown object"}));
    EXPECT_EQ(imported.events, Lines{"image id:1 format:R8G8B8A8_UNORM width:1 height:1"});
}

TEST(Direct3d9, TheSampleDumpImportsWhole) {
    if (!exists(kGamesDir)) GTEST_SKIP() << kGamesDir << " is absent";
    LineSource dump = LineSource::from_file(kGamesDir / "d3d9-sample.dump.txt");
    const import::Summary summary = import::import_dump(dump, [](const Event&) {}, {});
    EXPECT_EQ(summary.totals.frames, 2);
    EXPECT_EQ(summary.totals.discards, 1);
    EXPECT_EQ(summary.totals.no_overwrites, 1);
    EXPECT_EQ(summary.totals.peak_live_bytes - summary.totals.live_bytes, 64 * 32 * 4);
    EXPECT_TRUE(summary.gaps.counts().empty());
}

}  // namespace
}  // namespace vidmm::trace::test
