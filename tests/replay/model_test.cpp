// The byte model, with no device.
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "trace/image.hpp"
#include "trace/replay/budget.hpp"
#include "trace/replay/pattern.hpp"
#include "trace/replay/run_map.hpp"
#include "vulkan/format.hpp"

namespace vidmm::trace::replay::test {
namespace {

std::vector<std::byte> pattern_bytes(const Pattern& pattern, uint64_t address, size_t size) {
    std::vector<std::byte> bytes(size);
    pattern.fill(address, bytes);
    return bytes;
}

// How many of the pieces cover each address.
std::vector<int> coverage(const Layout& layout, const std::vector<Piece>& pieces) {
    std::vector<int> counts(layout.size());
    for (const Piece& piece : pieces) {
        piece.for_each_span([&](uint64_t address, uint64_t size, uint64_t) {
            for (uint64_t i = 0; i < size; ++i) ++counts.at(address + i);
        });
    }
    return counts;
}

TEST(ReplayModel, RunMapAgreesWithAnArray) {
    std::mt19937 random(1);
    RunMap map;
    std::vector<uint64_t> expected(64);
    for (int step = 0; step < 3000; ++step) {
        const uint64_t begin = random() % 64;
        const uint64_t end = begin + random() % std::min<uint64_t>(65 - begin, 12);
        const uint64_t value = 1 + random() % 4;
        map.assign(begin, end, value);
        for (uint64_t i = begin; i < end; ++i) expected[i] = value;

        std::vector<uint64_t> found(64);
        map.for_each(0, 64, [&](uint64_t from, uint64_t to, uint64_t run) {
            for (uint64_t i = from; i < to; ++i) found[i] += run;
        });
        ASSERT_EQ(found, expected) << "step " << step;
    }
}

TEST(ReplayModel, RunMapForgetsWhatWasOverwritten) {
    RunMap map;
    for (uint64_t write = 0; write < 10'000; ++write) {
        map.assign(write % 10 * 100, write % 10 * 100 + 100, write);
    }
    EXPECT_EQ(map.run_count(), 10U);
}

TEST(ReplayModel, BytesDependOnIdWriteAndAddressOnly) {
    const Pattern pattern(1, 1, {});
    const std::vector<std::byte> whole = pattern_bytes(pattern, 0, 64);
    for (std::ptrdiff_t start = 0; start < 20; ++start) {
        for (std::ptrdiff_t size = 0; size < 20; ++size) {
            const std::vector part(whole.begin() + start, whole.begin() + start + size);
            ASSERT_EQ(pattern_bytes(pattern, static_cast<uint64_t>(start), part.size()), part);
        }
    }
    EXPECT_NE(pattern_bytes(Pattern(2, 1, {}), 0, 4), pattern_bytes(pattern, 0, 4));
    EXPECT_NE(pattern_bytes(Pattern(1, 2, {}), 0, 4), pattern_bytes(pattern, 0, 4));
    EXPECT_NE(pattern_bytes(pattern, 1 << 20, 4), pattern_bytes(pattern, 0, 4));
}

TEST(ReplayModel, OneWrongBitIsFoundAnywhere) {
    const Pattern pattern(7, 3, {});
    std::vector<std::byte> bytes = pattern_bytes(pattern, 5, 9000);
    EXPECT_EQ(pattern.first_difference(5, bytes), std::nullopt);
    for (const size_t index : {0U, 3U, 4095U, 4096U, 8999U}) {
        bytes[index] ^= std::byte{0x10};
        EXPECT_EQ(pattern.first_difference(5, bytes), index);
        bytes[index] ^= std::byte{0x10};
    }
}

TEST(ReplayModel, PaddingOf24BitDepthIsNotCompared) {
    const Pattern pattern(1, 1, aspect_formats(VK_FORMAT_D24_UNORM_S8_UINT).at(0).mask);
    std::vector<std::byte> bytes = pattern_bytes(pattern, 4, 16);
    bytes[3] = bytes[15] = std::byte{0xAB};
    EXPECT_EQ(pattern.first_difference(4, bytes), std::nullopt);
    bytes[6] = ~bytes[6];
    EXPECT_EQ(pattern.first_difference(4, bytes), 6U);
}

TEST(ReplayModel, FloatPatternsAreValid) {
    for (const VkFormat format : {VK_FORMAT_D32_SFLOAT, VK_FORMAT_R32G32B32_SFLOAT}) {
        std::vector<float> values(4096);
        Pattern(1, 1, aspect_formats(format).at(0).mask)
            .fill(12, std::as_writable_bytes(std::span(values)));
        for (const float value : values) {
            ASSERT_TRUE(format == VK_FORMAT_D32_SFLOAT ? value >= 0 && value <= 1
                                                       : value > -2 && value < 2);
        }
    }
}

TEST(ReplayModel, TexelSizesAgreeWithTheManagersTable) {
    for (int number = 1; number <= VK_FORMAT_ASTC_12x12_SRGB_BLOCK; ++number) {
        const auto format = static_cast<VkFormat>(number);
        SCOPED_TRACE(format_name(format));
        VkImageAspectFlags aspects = 0;
        for (const AspectFormat& ours : aspect_formats(format)) {
            const vulkan::TexelBlock theirs = vulkan::texel_block(format, ours.aspect);
            EXPECT_EQ(ours.block_bytes, theirs.bytes);
            EXPECT_EQ(ours.block_width, theirs.width);
            EXPECT_EQ(ours.block_height, theirs.height);
            aspects |= ours.aspect;
        }
        EXPECT_EQ(aspects, vulkan::format_aspects(format));
    }
}

TEST(ReplayModel, PiecesCoverAnImageOnceWhateverTheirLimit) {
    for (const ImageShape& shape : {ImageShape{VK_FORMAT_BC1_RGB_UNORM_BLOCK, 37, 21, 1, 6, 3},
                                    ImageShape{VK_FORMAT_R8G8B8_UNORM, 9, 5, 7, 4, 1},
                                    ImageShape{VK_FORMAT_D32_SFLOAT_S8_UINT, 10, 6, 1, 2, 2}}) {
        const Layout layout(shape);
        ASSERT_EQ(layout.size(), image_bytes(shape));
        for (const uint64_t limit : {1U, 100U, 300U, 100'000U}) {
            std::vector<Piece> by_address;
            for (uint64_t at = 0; at < layout.size(); at += by_address.back().size()) {
                by_address.push_back(layout.piece_at(at, limit));
            }
            std::vector<Piece> by_write;
            for (uint32_t mip = 0; mip < shape.mips; ++mip) {
                for (uint32_t layer = 0; layer < shape.layers; ++layer) {
                    const Write write{.mip = mip, .layer = layer, .box = mip_box(shape, mip)};
                    layout.split(write, limit, by_write);
                }
            }
            const std::vector<int> once(layout.size(), 1);
            EXPECT_EQ(coverage(layout, by_address), once);
            EXPECT_EQ(coverage(layout, by_write), once);
        }
    }
}

TEST(ReplayModel, StripesDoNotCoverEachOtherUntilTheyWrap) {
    for (const Layout& layout : {Layout(10'001), Layout({VK_FORMAT_R8G8B8A8_UNORM, 100, 90})}) {
        std::vector<Piece> stripes;
        for (uint64_t turn = 0; turn < 8; ++turn) layout.stripe(turn, 8, 1000, stripes);
        const std::vector<int> counts = coverage(layout, stripes);
        EXPECT_EQ(*std::max_element(counts.begin(), counts.end()), 1);
        layout.stripe(8, 8, 1000, stripes);
        EXPECT_EQ(stripes.back().address, stripes.front().address);
    }
}

TEST(ReplayBudget, IsASizeOrAShare) {
    const auto bytes = [](const char* text) { return parse_budget(text).value().bytes(1000); };
    EXPECT_EQ(bytes("50%"), 500U);
    EXPECT_EQ(bytes("12.5%"), 125U);
    EXPECT_EQ(bytes("4096"), 4096U);
    EXPECT_EQ(bytes("96MiB"), 96U << 20);
    EXPECT_EQ(bytes("1.5 gib"), 3U << 29);
    EXPECT_EQ(bytes("2MB"), 2'000'000U);
    for (const char* text :
         {"", "%", "0", "0%", "-5MiB", "lots", "5 apples", "inf", "50%%", "1e3", "0.5"}) {
        EXPECT_FALSE(parse_budget(text)) << text;
    }
}

}  // namespace
}  // namespace vidmm::trace::replay::test
