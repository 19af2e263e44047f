// The events of a trace, format version 1. docs/trace-format.md describes their text.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>

namespace vidmm::trace {

inline constexpr uint64_t kFormatVersion = 1;

// Positive, and may be reused after a Destroy.
using Id = uint64_t;

enum class Residence : uint8_t { preferred, required, pinned };
enum class WriteMode : uint8_t { sync, discard, no_overwrite };
enum class OfferPriority : uint8_t { low, normal, high };

// In texels of one mip level.
struct Box {
    uint32_t x = 0, y = 0, z = 0;
    uint32_t width = 0, height = 0, depth = 0;

    bool operator==(const Box&) const = default;
};

struct ImageShape {
    VkFormat format = VK_FORMAT_UNDEFINED;
    uint32_t width = 1, height = 1, depth = 1;  // A depth above 1 makes it 3D, with one layer.
    uint32_t mips = 1;
    uint32_t layers = 1;

    bool operator==(const ImageShape&) const = default;
};

struct CreateBuffer {
    Id id = 0;
    uint64_t size = 0;
    bool dynamic = false;
    std::optional<Residence> residence;  // Absent: the replayer's default.
    std::string_view name;
};

struct CreateImage {
    Id id = 0;
    ImageShape shape;
    bool target = false;  // A colour or depth attachment.
    bool dynamic = false;
    std::optional<Residence> residence;
    std::string_view name;
};

inline constexpr uint64_t kRest = UINT64_MAX;

// The CPU writes part of a resource. A size of kRest or an extent of 0 is "the rest"; events that a
// Reader returns have these filled in, and their boxes widened to whole compressed blocks.
struct Write {
    Id id = 0;
    WriteMode mode = WriteMode::sync;
    uint64_t offset = 0;          // Buffers.
    uint64_t size = kRest;        // Buffers. 0 only for a discard, which then writes nothing.
    uint32_t mip = 0, layer = 0;  // Images, from here on.
    Box box;
};

// An id may appear more than once, and in both lists.
struct Use {
    std::span<const Id> read;
    std::span<const Id> write;
};

struct Submit {};
struct Frame {};

struct Offer {
    Id id = 0;
    OfferPriority priority = OfferPriority::normal;
};

struct Reclaim {
    Id id = 0;
};

struct Budget {
    uint64_t bytes = 0;  // Never 0.
};

struct Trim {};

struct Destroy {
    Id id = 0;
};

// Names and lists are views of their producer's storage.
using Event = std::variant<CreateBuffer, CreateImage, Write, Use, Submit, Frame, Offer, Reclaim,
                           Budget, Trim, Destroy>;

// For std::visit over a list of lambdas.
template <class... Cases>
struct Overloaded : Cases... {
    using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace vidmm::trace
