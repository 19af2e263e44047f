// One short description for buffers and images, their geometry, and the bytes that tests put in
// them. None of it comes from the library.
#pragma once

#include <vidmm/vidmm.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace vidmm::test {

inline constexpr uint64_t KiB = 1024;
inline constexpr uint64_t MiB = 1024 * KiB;
inline constexpr uint64_t GiB = 1024 * MiB;
inline constexpr VkFormat kRgba8 = VK_FORMAT_R8G8B8A8_UNORM;
// Formats of Vulkan 1.4, which the oldest supported headers lack.
inline constexpr auto kA1b5g5r5 = static_cast<VkFormat>(1000470000);
inline constexpr auto kA8 = static_cast<VkFormat>(1000470001);

using Bytes = std::vector<uint8_t>;

// An image if it has a format, else a buffer.
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its members are grouped by meaning.
struct Spec {
    uint64_t size = 4 * KiB;
    VkFormat format = VK_FORMAT_UNDEFINED;
    uint32_t width = 64;
    uint32_t height = 64;
    uint32_t depth = 1;
    uint32_t mips = 1;
    uint32_t layers = 1;
    VkSampleCountFlagBits samples = VK_SAMPLE_COUNT_1_BIT;
    VkImageCreateFlags image_flags = 0;
    VkFlags usage = 0;  // Default: a vertex buffer, or a sampled image.
    const void* next = nullptr;
    vidmm_residence residence = VIDMM_PREFERRED;
    vidmm_intent intent = VIDMM_INTENT_GPU;
    uint32_t flags = 0;
    vidmm_priority priority = VIDMM_PRIORITY_NORMAL;
    uint32_t queue = 0;
    uint32_t max_versions = 0;
    uint32_t alignment = 0;
    VkImageLayout resting_layout = VK_IMAGE_LAYOUT_UNDEFINED;
    vidmm_resource parent = 0;
    const char* name = "unnamed";
    uint64_t tag = 0;
    bool is_concurrent = false;  // Between families 0 and 1.

    [[nodiscard]] std::string label() const { return name != nullptr ? name : "a resource"; }
    [[nodiscard]] bool is_image() const { return format != VK_FORMAT_UNDEFINED; }
};

// A Spec as the C API takes it, read as either kind.
class Description {
public:
    explicit Description(const Spec& spec);
    Description(const Description&) = delete;
    Description& operator=(const Description&) = delete;

    const vidmm_buffer_desc buffer;
    const vidmm_image_desc image;

private:
    const VkBufferCreateInfo buffer_info_;
    const VkImageCreateInfo image_info_;
};

vidmm_result create_resource(vidmm_manager* mm, const Spec& spec, vidmm_resource* resource);
VkBufferCreateInfo buffer_info(const Spec& spec);
VkImageCreateInfo image_info(const Spec& spec);
VkImageAspectFlags aspects_of(VkFormat format);

// A whole buffer, or each aspect of each subresource of an image, with its extent spelt out.
std::vector<vidmm_region> parts_of(const Spec& spec);

// How a region's bytes lie when packed tightly. A buffer's are one row of one-byte blocks.
struct Packing {
    uint32_t block_bytes = 1;
    uint32_t block_side = 1;  // In texels.
    uint64_t row_bytes = 0;
    uint32_t rows = 1;
    uint32_t slices = 1;

    [[nodiscard]] uint64_t size() const { return row_bytes * rows * slices; }
};
Packing packing_of(const Spec& spec, const vidmm_region& region);

// Between packed bytes and a lock's pitches.
Bytes read_mapping(const vidmm_mapping& mapping, const Packing& packing);
void write_mapping(const vidmm_mapping& mapping, const Packing& packing, const Bytes& bytes);

// Where `region` lies inside the packed bytes of the part that holds it.
vidmm_mapping window_into(Bytes& part_bytes, const Spec& spec, const vidmm_region& part,
                          const vidmm_region& region);

Bytes pattern(uint64_t seed, uint64_t size);
// Valid for the format, and different for each subresource.
Bytes pattern(uint64_t seed, const Spec& spec, const vidmm_region& region);

// Of a region whose mip or layer may be VIDMM_ALL, in the order in which an upload takes them.
Bytes pattern_of_all(uint64_t seed, const Spec& spec, const vidmm_region& region);
// Whether such a region covers one of `parts_of`.
bool covers(const vidmm_region& region, const vidmm_region& part);

// Of the bytes at a pointer that the library gave.
void write_pattern(void* data, uint64_t seed, uint64_t size);
bool has_pattern(const void* data, uint64_t seed, uint64_t size);

// Empty if they are equal wherever `defined`, made of 0 and 1, is 1. An empty `defined` covers all.
std::string difference(const uint8_t* actual, std::span<const uint8_t> expected,
                       std::span<const uint8_t> defined = {});

}  // namespace vidmm::test
