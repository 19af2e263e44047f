// Where an image's texels lie in its memory, and copies between such places.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vidmm::devices::host {

inline constexpr uint64_t kImageAlignment = 256;

// A box of rows inside a ring of bytes: position p is data[p % size].
struct Surface {
    std::byte* data;
    uint64_t size;
    uint64_t start;
    uint64_t row_pitch;
    uint64_t slice_pitch;  // Between depth slices or layers; no image has both.
};

struct BoxSize {
    uint64_t row_bytes;
    uint64_t rows;
    uint64_t slices;
    bool operator==(const BoxSize&) const = default;
};

void copy_box(const Surface& to, const Surface& from, const BoxSize& box);
void fill_bytes(const Surface& to, uint64_t count, std::byte value);

// Subresources follow one another, row by row. An optimal image then has all its bytes rotated by
// an amount of its own: a raw copy into another image gives wrong texels, while a proper one still
// runs at the speed of memcpy.
class Tiling {
public:
    // `serial` differs between images.
    Tiling(const VkImageCreateInfo& info, uint64_t serial);

    [[nodiscard]] uint64_t size() const { return size_; }
    // Before rotation.
    [[nodiscard]] VkSubresourceLayout layout(const VkImageSubresource& subresource) const;
    // Starts at the subresource's first texel. `data` is the image's first byte.
    [[nodiscard]] Surface surface(std::byte* data, const VkImageSubresource& subresource) const;

private:
    std::vector<VkSubresourceLayout> levels_;  // Layer 0 of each mip; stencil's come last.
    uint32_t mips_;
    uint64_t size_ = 0;
    uint64_t rotation_ = 0;
};

}  // namespace vidmm::devices::host
