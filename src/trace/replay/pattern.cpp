#include "trace/replay/pattern.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace vidmm::trace::replay {
namespace {

static_assert(std::endian::native == std::endian::little, "texel masks are little-endian");

constexpr uint64_t kGoldenRatio = 0x9E37'79B9'7F4A'7C15;

uint64_t scramble(uint64_t value) {
    for (int round = 0; round < 3; ++round) value = (value ^ value >> 31) * kGoldenRatio;
    return value;
}

}  // namespace

Pattern::Pattern(Id id, uint64_t write_number, const TexelMask& mask)
    : seed_(scramble(scramble(id) + write_number)), mask_(mask) {}

void Pattern::fill(uint64_t address, std::span<std::byte> bytes) const {
    // No multiplication for each word: verification goes through gigabytes.
    auto next_word = [state = seed_ + address / 8 * kGoldenRatio, mask = mask_]() mutable {
        state += kGoldenRatio;
        return ((state ^ state >> 29) & mask.keep) | mask.set;
    };
    std::byte* out = bytes.data();
    size_t left = bytes.size();
    if (const size_t skipped = address % 8; skipped != 0 && left != 0) {
        const uint64_t word = next_word() >> 8 * skipped;
        const size_t count = std::min(left, 8 - skipped);
        std::memcpy(out, &word, count);
        out += count;
        left -= count;
    }
    for (; left >= 8; out += 8, left -= 8) {
        const uint64_t word = next_word();
        std::memcpy(out, &word, 8);
    }
    if (left != 0) {
        const uint64_t word = next_word();
        std::memcpy(out, &word, left);
    }
}

void Pattern::fill(const Piece& piece, std::span<std::byte> packed) const {
    piece.for_each_span([&](uint64_t address, uint64_t size, uint64_t offset) {
        fill(address, packed.subspan(offset, size));
    });
}

std::optional<size_t> Pattern::first_difference(uint64_t address,
                                                std::span<const std::byte> bytes) const {
    std::array<std::byte, 4096> expected;
    for (size_t done = 0; done < bytes.size(); done += expected.size()) {
        const size_t count = std::min(expected.size(), bytes.size() - done);
        fill(address + done, {expected.data(), count});
        if (std::memcmp(expected.data(), &bytes[done], count) == 0) continue;
        for (size_t i = 0; i < count; ++i) {
            const auto stored =
                static_cast<std::byte>(mask_.stored >> (address + done + i) % 8 * 8);
            if (((expected[i] ^ bytes[done + i]) & stored) != std::byte{0}) return done + i;
        }
    }
    return std::nullopt;
}

}  // namespace vidmm::trace::replay
