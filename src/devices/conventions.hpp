// Vulkan's calling conventions, as the side that implements them sees them.
#pragma once

#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

// A row of a table of entry points. The cast checks the signature.
#define VIDMM_ENTRY(name, ...)                                                               \
    ::vidmm::devices::EntryPoint {                                                           \
#name, reinterpret_cast < PFN_vkVoidFunction>(static_cast <PFN_##name>(__VA_ARGS__)) \
    }

namespace vidmm::devices {

// Older headers have these only as beta extensions.
inline constexpr VkQueueFlags kQueueDecode = 0x20;
inline constexpr VkQueueFlags kQueueEncode = 0x40;

struct EntryPoint {
    std::string_view name;
    PFN_vkVoidFunction function;
};

using EntryPoints = std::span<const EntryPoint>;

inline PFN_vkVoidFunction find_entry_point(std::initializer_list<EntryPoints> tables,
                                           std::string_view name) {
    for (const EntryPoints table : tables) {
        for (const EntryPoint& entry : table) {
            if (entry.name == name) return entry.function;
        }
    }
    return nullptr;
}

// The structure of that type in a pNext chain, or null.
template <class T>
const T* find_input(const void* chain, VkStructureType type) {
    const auto* link = static_cast<const VkBaseInStructure*>(chain);
    while (link != nullptr && link->sType != type) link = link->pNext;
    return reinterpret_cast<const T*>(link);
}

template <class T>
T* find_output(void* chain, VkStructureType type) {
    return const_cast<T*>(find_input<T>(chain, type));
}

// Answers either half of a two-call query.
template <class T>
VkResult answer_list(std::span<const T> items, uint32_t* count, T* out) {
    const auto total = static_cast<uint32_t>(items.size());
    *count = out == nullptr ? total : std::min(*count, total);
    if (out != nullptr) std::copy_n(items.begin(), *count, out);
    return *count < total ? VK_INCOMPLETE : VK_SUCCESS;
}

// Makes both halves of a two-call query. `query` takes the count and the array.
template <class T, class Query>
std::vector<T> ask_list(Query query) {
    uint32_t count = 0;
    query(&count, static_cast<T*>(nullptr));
    std::vector<T> items(count);
    query(&count, items.data());
    items.resize(count);
    return items;
}

inline bool has_extension(std::span<const VkExtensionProperties> extensions,
                          std::string_view name) {
    return std::any_of(extensions.begin(), extensions.end(),
                       [name](const auto& extension) { return name == extension.extensionName; });
}

// The families that a concurrent buffer or image lists, as bits. 0 if the list is not valid.
template <class CreateInfo>
uint32_t concurrent_families(const CreateInfo& info, size_t family_count) {
    if (info.queueFamilyIndexCount < 2) return 0;
    uint32_t bits = 0;
    for (const uint32_t family : std::span(info.pQueueFamilyIndices, info.queueFamilyIndexCount)) {
        if (family >= family_count || (bits >> family & 1U) != 0) return 0;
        bits |= 1U << family;
    }
    return bits;
}

// Whether [offset, offset + size) lies in [0, limit), whatever overflows.
constexpr bool range_fits(uint64_t offset, uint64_t size, uint64_t limit) {
    return offset <= limit && size <= limit - offset;
}

constexpr uint64_t divide_up(uint64_t value, uint64_t divisor) {
    return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr uint64_t round_up(uint64_t value, uint64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

constexpr VkExtent3D mip_extent(const VkExtent3D& extent, uint32_t mip) {
    return {std::max(extent.width >> mip, 1U), std::max(extent.height >> mip, 1U),
            std::max(extent.depth >> mip, 1U)};
}

}  // namespace vidmm::devices
