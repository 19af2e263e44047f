// Validation sees few hazards between objects that share memory, so these check the order itself.
#include "vulkan/transfer_waves.hpp"

#include <gtest/gtest.h>

#include <random>

namespace vidmm::core {
namespace {

using Kind = Transfer::Kind;

class Texture final : public CreationInfo {
public:
    const char* measure(const vidmm_region&, CopyFootprint&) const override { return nullptr; }
    [[nodiscard]] uint32_t subresource_filled_by(const CopyFootprint&) const override { return 0; }
};

Endpoint lying_at(uint32_t block, uint64_t start, uint64_t bytes, bool is_image = false) {
    return {.object = 1 + block + (start << 8),
            .is_image = is_image,
            .block = block,
            .start = start,
            .allocation_bytes = bytes};
}

Transfer transfer_of(Kind kind, Endpoint from, Endpoint to, const CreationInfo* image = nullptr) {
    return {.kind = kind,
            .follows_previous = true,
            .image = image,
            .from = from,
            .to = to,
            .footprint = {.size = from.allocation_bytes}};
}

std::vector<size_t> waves_of(const std::vector<Transfer>& transfers) {
    const vulkan::TransferWaves waves(std::pmr::new_delete_resource(), transfers);
    std::vector<size_t> numbers(transfers.size(), SIZE_MAX);
    for (size_t wave = 0; wave < waves.count(); ++wave) {
        for (const Transfer* transfer : waves[wave])
            numbers[static_cast<size_t>(transfer - transfers.data())] = wave;
    }
    return numbers;
}

TEST(TransferWaves, EachGoesRightAfterTheLastThatTouchesItsMemory) {
    std::minstd_rand random;
    const Texture texture;
    for (int round = 0; round < 200; ++round) {
        std::vector<Transfer> transfers;
        std::vector<size_t> expected;
        // For each byte of three blocks, in half waves: a barrier is even, and a copy odd.
        std::array<std::array<size_t, 256>, 3> free_from{};
        while (transfers.size() < 40) {
            const uint64_t bytes = 1 + random() % 32;
            const bool is_image = random() % 2 == 0;
            const bool is_copy = random() % 4 != 0;
            const auto block = static_cast<uint32_t>(random() % 3);
            const Endpoint from = lying_at((block + 1) % 3, random() % 200, bytes, is_image);
            const Endpoint to = lying_at(block, random() % 200, bytes, is_image);
            transfers.push_back(transfer_of(is_copy ? Kind::move : Kind::acquire,
                                            is_copy ? from : Endpoint{}, to,
                                            is_image ? &texture : nullptr));
            const auto for_each_byte = [&](auto visit) {
                for (uint64_t at = 0; at < bytes; ++at) {
                    visit(free_from[to.block][to.start + at]);
                    if (is_copy) visit(free_from[from.block][from.start + at]);
                }
            };
            size_t first = 0;
            for_each_byte([&](size_t step) { first = std::max(first, step); });
            if ((first % 2 == 1) != (is_copy && !is_image)) ++first;
            for_each_byte([&](size_t& step) { step = first + (is_copy && is_image ? 3 : 1); });
            expected.push_back(first / 2);
        }
        ASSERT_EQ(waves_of(transfers), expected) << "round " << round;
    }
}

TEST(TransferWaves, AnImageTakesUpItsWholeRangeAndASwappedOutOneItsPackedBytes) {
    Texture texture;
    texture.packed_size = 2000;
    const Transfer out =
        transfer_of(Kind::move, lying_at(0, 0, 1024, true), lying_at(1, 0, 100), &texture);
    const auto is_ordered = [&](uint32_t block, uint64_t start) {
        const Transfer in = transfer_of(Kind::move, lying_at(2, 0, 8), lying_at(block, start, 8));
        return waves_of({out, in})[1] != 0;
    };
    EXPECT_TRUE(is_ordered(0, 1023));
    EXPECT_FALSE(is_ordered(0, 1024));
    EXPECT_TRUE(is_ordered(1, 1999));
    EXPECT_FALSE(is_ordered(1, 2000));
}

TEST(TransferWaves, OnlyDifferentSubresourcesOfAnImageShareAWave) {
    const Texture texture;
    std::vector<Transfer> uploads;
    // The fourth repeats the second, although it follows the third by mip.
    for (const auto& [mip, layer] : {std::pair{0U, 0U}, {1U, 0U}, {0U, 1U}, {1U, 0U}, {1U, 0U}}) {
        uploads.push_back(transfer_of(Kind::write, lying_at(1, 8 * uploads.size(), 8),
                                      lying_at(0, 0, 100, true), &texture));
        uploads.back().footprint.region = {.mip = mip, .layer = layer};
    }
    EXPECT_EQ(waves_of(uploads), (std::vector<size_t>{0, 0, 0, 2, 4}));
}

}  // namespace
}  // namespace vidmm::core
