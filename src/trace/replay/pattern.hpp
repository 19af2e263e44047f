// The bytes that a write puts at each address. They are computed, so nothing has to store them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "trace/replay/layout.hpp"

namespace vidmm::trace::replay {

class Pattern {
public:
    Pattern(Id id, uint64_t write_number, const TexelMask& mask);

    void fill(uint64_t address, std::span<std::byte> bytes) const;
    // `packed` holds the piece's size.
    void fill(const Piece& piece, std::span<std::byte> packed) const;

    // The index of the first byte that is not what `fill` gives.
    [[nodiscard]] std::optional<size_t> first_difference(uint64_t address,
                                                         std::span<const std::byte> bytes) const;

private:
    uint64_t seed_;
    TexelMask mask_;
};

}  // namespace vidmm::trace::replay
