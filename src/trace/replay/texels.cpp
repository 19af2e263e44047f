#include "trace/replay/texels.hpp"

#include <charconv>
#include <numeric>
#include <string_view>

#include "trace/image.hpp"

namespace vidmm::trace::replay {
namespace {

// "R5G6B5" gives 5, 6 and 5.
std::vector<uint32_t> numbers_in(std::string_view text) {
    std::vector<uint32_t> numbers;
    const char* const end = text.data() + text.size();
    for (const char* at = text.data(); at < end;) {
        uint32_t number = 0;
        const auto [next, error] = std::from_chars(at, end, number);
        if (error == std::errc()) numbers.push_back(number);
        at = error == std::errc() ? next : at + 1;
    }
    return numbers;
}

bool mentions(std::string_view name, std::string_view part) {
    return name.find(part) != std::string_view::npos;
}

AspectFormat compressed_format(std::string_view name) {
    if (name.starts_with("ASTC")) {
        const std::vector<uint32_t> block = numbers_in(name);
        return {.block_bytes = 16, .block_width = block.at(0), .block_height = block.at(1)};
    }
    for (const std::string_view half :
         {"BC1", "BC4", "ETC2_R8G8B8_", "ETC2_R8G8B8A1", "EAC_R11_"}) {
        if (name.starts_with(half)) return {.block_bytes = 8, .block_width = 4, .block_height = 4};
    }
    return {.block_bytes = 16, .block_width = 4, .block_height = 4};
}

// Floats lose the top bit of their exponent, and so are finite.
AspectFormat plain_format(std::string_view name) {
    const std::vector<uint32_t> bits = numbers_in(name.substr(0, name.find('_')));
    AspectFormat format{.block_bytes = std::accumulate(bits.begin(), bits.end(), 0U) / 8};
    if (mentions(name, "SFLOAT")) {
        for (uint32_t end = bits.at(0); end <= 64; end += bits[0]) {
            format.mask.keep &= ~(uint64_t{1} << (end - 2));
        }
    } else if (name.starts_with("B10G11R11")) {
        format.mask.keep = 0x7FDF'FBFF'7FDF'FBFF;
    }
    return format;
}

}  // namespace

std::vector<AspectFormat> aspect_formats(VkFormat format) {
    constexpr uint64_t kLow24 = 0x00FF'FFFF'00FF'FFFF;
    constexpr TexelMask kHalfToOne{.keep = 0x007F'FFFF'007F'FFFF, .set = 0x3F00'0000'3F00'0000};

    const std::string_view name = format_name(format);
    std::vector<AspectFormat> aspects;
    if (name.starts_with("D16")) {
        aspects.push_back({VK_IMAGE_ASPECT_DEPTH_BIT, 2});
    } else if (mentions(name, "D24")) {
        aspects.push_back({VK_IMAGE_ASPECT_DEPTH_BIT, 4, 1, 1, {.keep = kLow24, .stored = kLow24}});
    } else if (name.starts_with("D32")) {
        aspects.push_back({VK_IMAGE_ASPECT_DEPTH_BIT, 4, 1, 1, kHalfToOne});
    }
    if (mentions(name, "S8_UINT")) aspects.push_back({VK_IMAGE_ASPECT_STENCIL_BIT, 1});
    if (!aspects.empty()) return aspects;
    return {mentions(name, "_BLOCK") ? compressed_format(name) : plain_format(name)};
}

}  // namespace vidmm::trace::replay
