// Groups a ticket's transfers into waves. A wave is one barrier call, with all its layout
// transitions and ownership transfers, and then copies that touch no memory in common.
#pragma once

#include "core/gpu/device.hpp"

namespace vidmm::vulkan {

// A copy of an image has a transition in its own wave's barrier, and another in the next one's.
class TransferWaves {
public:
    TransferWaves(core::HostMemory* memory, std::span<const core::Transfer> transfers);

    // At least one.
    [[nodiscard]] size_t count() const { return starts_.size() - 1; }
    // In the order of their queue. A wave may be empty.
    [[nodiscard]] std::span<const core::Transfer* const> operator[](size_t wave) const {
        return std::span(ordered_).subspan(starts_[wave], starts_[wave + 1] - starts_[wave]);
    }

private:
    core::Vector<const core::Transfer*> ordered_;
    core::Vector<uint32_t> starts_;  // Of each wave in `ordered_`, and then its end.
};

inline bool is_copy(const core::Transfer& transfer) {
    using Kind = core::Transfer::Kind;
    return transfer.kind == Kind::move || transfer.kind == Kind::write ||
           transfer.kind == Kind::read || transfer.kind == Kind::clear;
}

}  // namespace vidmm::vulkan
