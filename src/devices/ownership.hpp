// Which queue family owns an exclusive resource.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace vidmm::devices {

constexpr bool is_external(uint32_t family) {
    return family == VK_QUEUE_FAMILY_EXTERNAL || family == VK_QUEUE_FAMILY_FOREIGN_EXT;
}

// Something that a queue does to a resource.
struct Claim {
    enum class Kind {
        use,
        overwrite,  // Needs no old contents, so Vulkan lets any family take the resource.
        release,
        acquire,
    };
    Kind kind;
    uint32_t family;
    uint32_t other = VK_QUEUE_FAMILY_IGNORED;  // The other end of a release or acquire.
};

// The half of an ownership transfer that a barrier makes. Both are empty if it makes none.
struct Transfer {
    std::optional<Claim> claim;
    const char* problem = nullptr;
};

// Of a barrier from `from` to `to` that runs in `family`.
Transfer transfer_half(uint32_t family, uint32_t from, uint32_t to, bool is_exclusive);

// Of an image subresource or a range of a buffer.
struct Owner {
    uint32_t family = VK_QUEUE_FAMILY_IGNORED;  // Nobody's until first use.
    uint32_t released_to = VK_QUEUE_FAMILY_IGNORED;

    // Returns what is wrong with the claim, or null. It takes effect either way, so that one fault
    // gives one message.
    const char* apply(const Claim& claim);
    bool operator==(const Owner&) const = default;
};

class BufferOwners {
public:
    const char* apply(const Claim& claim, uint64_t begin, uint64_t end);

private:
    struct Run {
        uint64_t begin;  // It ends where the next begins.
        Owner owner;
    };

    size_t split_at(uint64_t offset);

    std::vector<Run> runs_;  // Empty until first use.
};

}  // namespace vidmm::devices
