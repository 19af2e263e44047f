#include <gtest/gtest.h>

#include "trace/image.hpp"
#include "trace/import/gl_formats.hpp"
#include "trace/support.hpp"

namespace vidmm::trace::test {
namespace {

const std::string kDraw = "glDrawArrays(mode = GL_TRIANGLES, first = 0, count = 3)\n";
const std::string kSwap = "glXSwapBuffers(dpy = 0x1, drawable = 2)\n";

std::string call(const std::string& name, const std::string& arguments) {
    return name + "(" + arguments + ")\n";
}

std::string bind_buffer(int name, const std::string& target = "ARRAY") {
    return call("glBindBuffer",
                "target = GL_" + target + "_BUFFER, buffer = " + std::to_string(name));
}

std::string named_data(int name, int size, const std::string& usage = "STATIC") {
    return call("glNamedBufferData", "buffer = " + std::to_string(name) +
                                         ", size = " + std::to_string(size) +
                                         ", data = NULL, usage = GL_" + usage + "_DRAW");
}

std::string sub_data(int offset, int size) {
    return call("glBufferSubData", "target = GL_ARRAY_BUFFER, offset = " + std::to_string(offset) +
                                       ", size = " + std::to_string(size) + ", data = blob(1)");
}

std::string map_range(const std::string& access) {
    return "glMapBufferRange(target = GL_ARRAY_BUFFER, offset = 16, length = 32, access = " +
           access + ") = 0x1000\n";
}

std::string bind_texture(int name, const std::string& target = "2D") {
    return call("glBindTexture",
                "target = GL_TEXTURE_" + target + ", texture = " + std::to_string(name));
}

std::string tex_image(int level, int width, int height, const std::string& target = "2D") {
    return call("glTexImage2D", "target = GL_TEXTURE_" + target +
                                    ", level = " + std::to_string(level) +
                                    ", internalformat = GL_R8, width = " + std::to_string(width) +
                                    ", height = " + std::to_string(height) + ", pixels = blob(1)");
}

std::string r8_image(int id, const std::string& rest) {
    return "image id:" + std::to_string(id) + " format:R8_UNORM " + rest;
}

TEST(OpenGl, DynamicBufferDataDiscardsAndSubDataBeforeTheNextDrawDoesNotOverwrite) {
    const Imported imported =
        import_text(bind_buffer(1) + named_data(1, 64, "STREAM") + sub_data(8, 4) + kDraw +
                    sub_data(0, 4) + named_data(1, 64, "DYNAMIC") + kDraw);
    EXPECT_EQ(
        imported.events,
        (Lines{"buffer id:1 size:64 dynamic:true", "write id:1 size:0 mode:discard",
               "write id:1 offset:8 size:4 mode:no_overwrite", "use read:[1]", "write id:1 size:4",
               "write id:1 size:0 mode:discard", "use read:[1]", "submit"}));
}

TEST(OpenGl, EachTargetHasADefaultTexture) {
    const Imported imported = import_text(tex_image(0, 4, 4) + bind_texture(0, "CUBE_MAP") +
                                          tex_image(0, 2, 2, "CUBE_MAP_NEGATIVE_Z") +
                                          call("glTextureImage1DEXT",
                                               "texture = 0, target = GL_TEXTURE_1D, level = 0, "
                                               "internalformat = GL_R8, width = 8, pixels = NULL") +
                                          kDraw);
    EXPECT_EQ(imported.events,
              (Lines{r8_image(3, "width:8 height:1"), r8_image(1, "width:4 height:4"),
                     r8_image(2, "width:2 height:2 layers:6"), "use read:[3,1,2]", "submit"}));
    EXPECT_EQ(imported.gaps(), Lines{});
}

TEST(OpenGl, TheDefaultTextureIsBoundWhereNoOtherIs) {
    const std::string draw = kDraw + kSwap;
    const Imported imported = import_text(
        tex_image(0, 4, 4) + bind_texture(7) + tex_image(0, 2, 2) + draw + bind_texture(0) + draw +
        bind_texture(7) + call("glActiveTexture", "texture = GL_TEXTURE1") + draw +
        bind_texture(7) + draw + call("glDeleteTextures", "n = 2, textures = {0, 7}") + draw);
    EXPECT_EQ(imported.only("use"), (Lines{"use read:[2]", "use read:[1]", "use read:[2,1]",
                                           "use read:[2]", "use read:[1]"}));
    EXPECT_EQ(imported.only("destroy"), Lines{"destroy id:2"});
}

TEST(OpenGl, ADefaultTextureBelongsToOneContext) {
    const Imported imported = import_text(
        "glXCreateContext(shareList = NULL) = 0x1\nglXCreateContext(shareList = 0x1) = 0x2\n" +
        call("glXMakeCurrent", "ctx = 0x1") + tex_image(0, 4, 4) +
        call("glXMakeCurrent", "ctx = 0x2") + tex_image(0, 2, 2) + kDraw + kSwap +
        call("glXDestroyContext", "ctx = 0x1"));
    EXPECT_EQ(imported.events, (Lines{r8_image(2, "width:2 height:2"), "use read:[2]",
                                      r8_image(1, "width:4 height:4"), "frame", "destroy id:1"}));
}

TEST(OpenGl, ADefaultTextureTakesNoImmutableStorage) {
    const Imported imported =
        import_text(call("glTexStorage2D",
                         "target = GL_TEXTURE_2D, levels = 1, internalformat = GL_R8, "
                         "width = 4, height = 4"));
    EXPECT_EQ(imported.events, Lines{});
    EXPECT_EQ(imported.gaps(), Lines{"1 glTexStorage2D: not allowed on texture 0"});
}

TEST(OpenGl, AChangeOfSizeRemakesTheBufferAndIsStillADiscard) {
    const Imported imported = import_text(
        named_data(1, 64, "STREAM") +
        "glNamedBufferData(buffer = 1, size = 32, data = blob(32), usage = GL_STREAM_DRAW)");
    EXPECT_EQ(
        imported.events,
        (Lines{"buffer id:1 size:64 dynamic:true", "write id:1 size:0 mode:discard", "destroy id:1",
               "buffer id:1 size:32 dynamic:true", "write id:1 size:32 mode:discard", "submit"}));
}

TEST(OpenGl, MappedRangesFollowTheirFlags) {
    const auto writes = [](const std::string& calls) {
        Lines all = import_text(bind_buffer(1) + named_data(1, 64, "STREAM") + kDraw + calls +
                                "glUnmapBuffer(target = GL_ARRAY_BUFFER)\nmemcpy(dest = 0x1000, "
                                "src = blob(1), n = 1)")
                        .only("write");
        return Lines(all.begin() + 1, all.end());
    };
    const std::string range = "write id:1 offset:16 size:32";
    const std::string flush =
        "glFlushMappedBufferRange(target = GL_ARRAY_BUFFER, offset = 4, length = 8)\n";
    EXPECT_EQ(writes(map_range("GL_MAP_READ_BIT")), Lines{});
    EXPECT_EQ(writes(map_range("GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_RANGE_BIT")), Lines{range});
    EXPECT_EQ(writes(map_range("GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_BUFFER_BIT")),
              Lines{range + " mode:discard"});
    EXPECT_EQ(writes(map_range("0x22")), Lines{range + " mode:no_overwrite"});
    EXPECT_EQ(writes(map_range("0x1a")), Lines{"write id:1 offset:16 size:0 mode:discard"});
    EXPECT_EQ(writes(map_range("0x1a") + flush + flush),
              (Lines{"write id:1 offset:20 size:8 mode:discard",
                     "write id:1 offset:20 size:8 mode:no_overwrite"}));
    EXPECT_EQ(writes(map_range("GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT") +
                     "memcpy(dest = 0x1010, src = blob(99), n = 99)\n"),
              Lines{"write id:1 offset:32 size:16 mode:no_overwrite"});
}

TEST(OpenGl, ADrawNamesItsVertexArraysEnabledBuffers) {
    const std::string dump =
        named_data(1, 8) + named_data(2, 8) + named_data(3, 8) + named_data(4, 8) +
        "glBindVertexArray(array = 5)\n" + bind_buffer(1) + "glVertexAttribPointer(index = 0)\n" +
        bind_buffer(2) +
        "glColorPointer(size = 4)\nglDisableClientState(array = GL_COLOR_ARRAY)\n" +
        bind_buffer(3, "ELEMENT_ARRAY") + "glBindVertexArray(array = 0)\n" + bind_buffer(4) +
        "glVertexPointerEXT(size = 3)\n" + kDraw +
        "glBindVertexArray(array = 5)\nglDrawRangeElements(count = 3)\n";
    EXPECT_EQ(import_text(dump).only("use"), (Lines{"use read:[4]", "use read:[1,3]"}));
}

TEST(OpenGl, ADeletedBufferLivesWhileAnUnboundVertexArrayHoldsIt) {
    const std::string dump =
        named_data(1, 8) +
        "glVertexArrayVertexBuffer(vaobj = 5, bindingindex = 0, buffer = 1)\n"
        "glDeleteBuffers(n = 1, buffers = &1)\nglBindVertexArray(array = 5)\n" +
        kDraw + kSwap + "glDeleteVertexArrays(n = 1, arrays = &5)";
    EXPECT_EQ(import_text(dump).events,
              (Lines{"buffer id:1 size:8", "use read:[1]", "frame", "destroy id:1"}));
}

TEST(OpenGl, SubmitsEverySoManyDrawsAndNamesAnIdOnceABatch) {
    const std::string dump = bind_buffer(1) + named_data(1, 8) + kDraw + kDraw + kDraw + kSwap +
                             kDraw + "glFlush()\nglFinish()";
    EXPECT_EQ(import_text(dump, 2).events,
              (Lines{"buffer id:1 size:8", "use read:[1]", "submit", "use read:[1]", "frame",
                     "use read:[1]", "submit"}));
    EXPECT_EQ(import_text(dump, 0).only("submit").size(), 1);
}

TEST(OpenGl, LevelsDefinedInEitherOrderMakeOneImage) {
    const Lines expected{r8_image(1, "width:8 height:2 mips:3")};
    EXPECT_EQ(
        import_text(bind_texture(1) + tex_image(0, 8, 2) + tex_image(1, 4, 1) + tex_image(2, 2, 1))
            .events,
        expected);
    EXPECT_EQ(
        import_text(bind_texture(1) + tex_image(2, 2, 1) + tex_image(1, 4, 1) + tex_image(0, 8, 2))
            .events,
        expected);
}

TEST(OpenGl, RespecifyingALevelWritesItAndResizingRemakesIt) {
    const std::string dump = bind_texture(1) + tex_image(0, 4, 4) + kSwap + tex_image(0, 4, 4) +
                             tex_image(0, 2, 2) + "glGenerateMipmapEXT(target = GL_TEXTURE_2D)\n" +
                             kSwap + "glGenerateMipmap(target = GL_TEXTURE_2D)";
    EXPECT_EQ(import_text(dump).events,
              (Lines{r8_image(1, "width:4 height:4"), "frame", "write id:1 box:[0,0,0,4,4,1]",
                     "destroy id:1", r8_image(1, "width:2 height:2 mips:2"), "frame",
                     "use write:[1]", "submit"}));
}

TEST(OpenGl, CubeFacesAndArrayRowsAreLayers) {
    const std::string dump = bind_texture(1, "CUBE_MAP") +
                             tex_image(0, 4, 4, "CUBE_MAP_POSITIVE_X") +
                             bind_texture(2, "1D_ARRAY") + tex_image(0, 4, 3, "1D_ARRAY") + kSwap +
                             tex_image(0, 4, 4, "CUBE_MAP_NEGATIVE_Y");
    EXPECT_EQ(import_text(dump).events, (Lines{r8_image(1, "width:4 height:4 layers:6"),
                                               r8_image(2, "width:4 height:1 layers:3"), "frame",
                                               "write id:1 layer:3 box:[0,0,0,4,4,1]"}));
}

TEST(OpenGl, ADrawNamesTheTexturesOfEveryUnit) {
    const std::string dump = bind_texture(1) + tex_image(0, 1, 1) + bind_texture(2) +
                             tex_image(0, 1, 1) + "glActiveTexture(texture = GL_TEXTURE7)\n" +
                             bind_texture(3) + tex_image(0, 1, 1) + "glEnd()\n" + kSwap +
                             bind_texture(0) + kDraw;
    EXPECT_EQ(import_text(dump).only("use"), (Lines{"use read:[2,3]", "use read:[2]"}));
}

TEST(OpenGl, AnUploadFromABufferIsDoneByTheGpu) {
    const std::string dump = bind_texture(1) + tex_image(0, 4, 4) + kSwap + named_data(1, 16) +
                             bind_buffer(1, "PIXEL_UNPACK") + tex_image(0, 4, 4);
    EXPECT_EQ(import_text(dump).only("use"), Lines{"use read:[2] write:[1]"});
}

TEST(OpenGl, ClearsDrawsAndBlitsWriteAttachments) {
    const std::string dump = bind_texture(1) + tex_image(0, 4, 4) + bind_texture(0) + R"(
glBindRenderbuffer(target = GL_RENDERBUFFER, renderbuffer = 1)
glRenderbufferStorage(target = GL_RENDERBUFFER, internalformat = GL_DEPTH_COMPONENT16, width = 4, height = 4)
glBindFramebufferEXT(target = GL_FRAMEBUFFER, framebuffer = 1)
glFramebufferTexture2DEXT(target = GL_FRAMEBUFFER, attachment = GL_COLOR_ATTACHMENT0, textarget = GL_TEXTURE_2D, texture = 1, level = 0)
glFramebufferRenderbuffer(target = GL_FRAMEBUFFER, attachment = GL_DEPTH_ATTACHMENT, renderbuffer = 1)
glClear(mask = GL_DEPTH_BUFFER_BIT)
)" + kDraw + kSwap + R"(glBindFramebuffer(target = GL_DRAW_FRAMEBUFFER, framebuffer = 0)
glBlitFramebuffer(mask = GL_COLOR_BUFFER_BIT)
)" + kDraw;
    EXPECT_EQ(import_text(dump).events,
              (Lines{"image id:2 format:D16_UNORM width:4 height:4 target:true", "use write:[2]",
                     r8_image(1, "width:4 height:4 target:true"), "use write:[1]", "frame",
                     "use read:[1]", "submit"}));
}

TEST(OpenGl, ThreadsHaveTheirOwnBindingsAndContextsShareOnlyIfAsked) {
    const std::string dump = R"(glXCreateContext(shareList = NULL) = 0xa
glXCreateContextAttribsARB(share_context = 0xa) = 0xb
glXCreateContext(shareList = NULL) = 0xc
@0 glXMakeCurrent(ctx = 0xa)
@1 glXMakeCurrent(ctx = 0xb)
@2 glXMakeCurrent(ctx = 0xc)
@0 )" + bind_texture(1) + "@1 " +
                             bind_texture(1) + "@2 " + bind_texture(1) + "@1 " +
                             tex_image(0, 2, 2) + "@2 " + tex_image(0, 4, 4) + "@1 " +
                             bind_texture(0) + "@0 " + kDraw + kSwap +
                             "@2 glXMakeCurrent(ctx = NULL)\nglXDestroyContext(ctx = 0xc)";
    EXPECT_EQ(import_text(dump).events,
              (Lines{r8_image(1, "width:2 height:2"), "use read:[1]",
                     r8_image(2, "width:4 height:4"), "frame", "destroy id:2"}));
}

TEST(OpenGl, ReportsWhatItDoesNotFollowAndGoesOn) {
    const Imported imported = import_text(sub_data(0, 4) + bind_buffer(1) + named_data(1, 8) +
                                          sub_data(6, 4) + sub_data(-1, 4) + R"(
glTexPageCommitmentARB(level = 0)
glTexPageCommitmentARB(level = 1)
glTexParameteri(target = GL_TEXTURE_2D, pname = GL_TEXTURE_MIN_FILTER, param = GL_LINEAR)
glTexImage2D(target = GL_PROXY_TEXTURE_2D)
glDrawBuffers(n = 0)
glBlendFunc(sfactor = GL_ONE)
glTextureStorage2D(texture = 1, levels = 1, internalformat = 0x1234, width = 1, height = 1))");
    EXPECT_EQ(imported.gaps(), (Lines{"1 glBufferSubData: a negative argument",
                                      "1 glBufferSubData: no buffer is bound",
                                      "1 glBufferSubData: outside the object's storage",
                                      "2 glTexPageCommitmentARB: not supported",
                                      "1 glTextureStorage2D: format \"0x1234\" taken as RGBA8"}));
    EXPECT_EQ(imported.events,
              (Lines{"buffer id:1 size:8", "image id:2 format:R8G8B8A8_UNORM width:1 height:1"}));
}

TEST(OpenGl, FormatsBecomeCommonOnes) {
    for (const auto& [internal, expected] : std::vector<std::pair<std::string, std::string>>{
             {"GL_RGB8", "R8G8B8A8_UNORM"},
             {"3", "R8G8B8A8_UNORM"},
             {"GL_RGB16F_ARB", "R16G16B16A16_SFLOAT"},
             {"GL_RG32UI", "R32G32_UINT"},
             {"GL_R8_SNORM", "R8_SNORM"},
             {"GL_RGBA16", "R16G16B16A16_UNORM"},
             {"GL_LUMINANCE8_ALPHA8", "R8G8_UNORM"},
             {"GL_ALPHA", "R8_UNORM"},
             {"GL_SRGB8", "R8G8B8A8_SRGB"},
             {"GL_COMPRESSED_RGBA", "R8G8B8A8_UNORM"},
             {"GL_RGB565", "R5G6B5_UNORM_PACK16"},
             {"GL_COMPRESSED_RGB_S3TC_DXT1_EXT", "BC1_RGB_UNORM_BLOCK"},
             {"GL_COMPRESSED_SRGB_ALPHA_BPTC_UNORM", "BC7_SRGB_BLOCK"},
             {"GL_COMPRESSED_RG_RGTC2", "BC5_UNORM_BLOCK"},
             {"GL_COMPRESSED_RGBA8_ETC2_EAC", "BC3_UNORM_BLOCK"},
             {"GL_COMPRESSED_SRGB8_ALPHA8_ASTC_6x5_KHR", "ASTC_6x5_SRGB_BLOCK"},
             {"GL_DEPTH_COMPONENT24", "D32_SFLOAT"},
             {"GL_DEPTH24_STENCIL8", "D32_SFLOAT_S8_UINT"},
             {"GL_REPEAT", "UNDEFINED"}}) {
        const auto format = import::gl::vulkan_format(internal, "GL_UNSIGNED_BYTE");
        EXPECT_EQ(format_name(format.value_or(VK_FORMAT_UNDEFINED)), expected) << internal;
    }
    EXPECT_EQ(import::gl::vulkan_format("GL_RGBA", "GL_HALF_FLOAT_OES"),
              VK_FORMAT_R16G16B16A16_SFLOAT);
}

TEST(OpenGl, RealGamesImportWithTheirKnownCounts) {
    if (!exists(kGamesDir)) GTEST_SKIP() << kGamesDir << " is absent";
    struct Game {
        std::string name;
        uint64_t frames, draws, discards;
    };
    for (const Game& game : {Game{"openarena-demo", 981, 277'893, 229'408},
                             Game{"openarena-5maps", 620, 42'966, 23'632},
                             Game{"supertux-menu", 335, 32'353, 63'358}}) {
        LineSource dump = LineSource::from_file(kGamesDir / (game.name + ".dump.txt.xz"));
        const import::Summary summary = import::import_dump(dump, [](const Event&) {}, {});
        EXPECT_EQ(summary.totals.frames, game.frames) << game.name;
        EXPECT_EQ(summary.draws, game.draws) << game.name;
        EXPECT_EQ(summary.totals.discards, game.discards) << game.name;
        EXPECT_TRUE(summary.gaps.counts().empty()) << game.name;
    }
}

}  // namespace
}  // namespace vidmm::trace::test
