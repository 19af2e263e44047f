#include "vulkan/chain.hpp"

namespace vidmm::vulkan {
namespace {

// Of the members after pNext; 0 for a structure that is not known to extend VkBufferCreateInfo.
size_t buffer_structure_bytes(VkStructureType type) {
    constexpr uint32_t kVideoProfileList = 1000023013;
    constexpr uint32_t kOpaqueCaptureDescriptorData = 1000316010;
    switch (static_cast<uint32_t>(type)) {
        case VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO:
        case VK_STRUCTURE_TYPE_DEDICATED_ALLOCATION_BUFFER_CREATE_INFO_NV: return sizeof(uint32_t);
        case VK_STRUCTURE_TYPE_BUFFER_OPAQUE_CAPTURE_ADDRESS_CREATE_INFO:
        case VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_CREATE_INFO_EXT: return sizeof(uint64_t);
        case kOpaqueCaptureDescriptorData: return sizeof(void*);
        case kVideoProfileList: return 2 * sizeof(void*);
        default: return 0;
    }
}

}  // namespace

BufferUsage usage_of(const VkBufferCreateInfo& info) {
    BufferUsage usage{.flags = info.usage};
    for_chain(info.pNext, [&](VkStructureType type, const void* structure) {
        if (type != BufferUsage2::kType) {
            usage.has_other_structures = true;
            return;
        }
        BufferUsage2 given;
        std::memcpy(&given, structure, sizeof given);
        usage.flags = given.usage;
    });
    return usage;
}

bool ChainWithUsage::is_possible(const void* chain) {
    size_t known = 0;
    size_t before = 0;
    bool is_found = false;
    for_chain(chain, [&](VkStructureType type, const void*) {
        is_found = is_found || type == BufferUsage2::kType;
        before += is_found ? 0 : 1;
        known += !is_found && buffer_structure_bytes(type) != 0 ? 1 : 0;
    });
    return !is_found || (known == before && before <= std::tuple_size_v<decltype(copies_)>);
}

ChainWithUsage::ChainWithUsage(const void* chain, uint64_t usage) : first_(chain) {
    if (!chain_has(chain, BufferUsage2::kType) || !is_possible(chain)) return;
    // The order of a chain means nothing, so the copies are linked in reverse.
    usage_.usage = usage;
    first_ = &usage_;
    VkBaseInStructure base{};
    for (Copy& copy : copies_) {
        std::memcpy(&base, chain, sizeof base);
        if (base.sType == BufferUsage2::kType) break;
        std::memcpy(&copy, chain, sizeof base + buffer_structure_bytes(base.sType));
        copy.base.pNext = static_cast<const VkBaseInStructure*>(std::exchange(first_, &copy));
        chain = base.pNext;
    }
    std::memcpy(&base, chain, sizeof base);
    usage_.pNext = base.pNext;
}

}  // namespace vidmm::vulkan
