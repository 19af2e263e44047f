// Reading pNext chains, with the structures that are newer than the oldest headers that build this.
#pragma once

#include <cstring>

#include "core/base/error.hpp"

namespace vidmm::vulkan {

// As VkBufferUsageFlags2CreateInfo, which replaces a buffer's `usage`.
struct BufferUsage2 {
    static constexpr auto kType = static_cast<VkStructureType>(1000470006);
    VkStructureType sType = kType;
    const void* pNext = nullptr;
    uint64_t usage = 0;
};

// Calls `visit` with the type and the address of each structure.
template <class Visit>
void for_chain(const void* next, Visit visit) {
    for (VkBaseInStructure base{}; next != nullptr; next = base.pNext) {
        std::memcpy(&base, next, sizeof base);
        visit(base.sType, next);
    }
}

inline bool chain_has(const void* next, VkStructureType wanted) {
    bool has = false;
    for_chain(next, [&](VkStructureType type, const void*) { has = has || type == wanted; });
    return has;
}

struct BufferUsage {
    uint64_t flags = 0;
    bool has_other_structures = false;
};
BufferUsage usage_of(const VkBufferCreateInfo& info);

// A buffer's chain with another usage in it. The caller's chain is constant, so the structures up
// to that of the usage are copied, which takes knowing their sizes.
class ChainWithUsage {
public:
    [[nodiscard]] static bool is_possible(const void* chain);
    ChainWithUsage(const void* chain, uint64_t usage);
    ChainWithUsage(const ChainWithUsage&) = delete;
    ChainWithUsage& operator=(const ChainWithUsage&) = delete;

    [[nodiscard]] const void* first() const { return first_; }

private:
    struct Copy {
        VkBaseInStructure base;
        std::array<uint64_t, 2> members;
    };
    std::array<Copy, 8> copies_{};
    BufferUsage2 usage_;
    const void* first_;
};

}  // namespace vidmm::vulkan
