// The part of VirtualMemory that allocates and frees.
#include "layers/memory/virtual_memory.hpp"

#include "layers/memory/sparse_choice.hpp"

namespace vidmm::layers::memory {
namespace {

constexpr auto kDedicatedType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO;
constexpr auto kFlagsType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO;
constexpr auto kPriorityType = VK_STRUCTURE_TYPE_MEMORY_PRIORITY_ALLOCATE_INFO_EXT;

// Whether SimpleChain and the flags can stand in for the chain.
bool can_rebuild(const void* chain) {
    bool is_known = true;
    vulkan::for_chain(chain, [&](VkStructureType type, const void* structure) {
        if (type == VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO) {
            is_known &= static_cast<const VkExportMemoryAllocateInfo*>(structure)->handleTypes == 0;
        } else {
            is_known &= type == kDedicatedType || type == kFlagsType || type == kPriorityType;
        }
    });
    return is_known;
}

// Whether the layer can give the memory all that the chain asks for, without the chain.
bool is_simple(const void* chain) {
    constexpr VkMemoryAllocateFlags kAlwaysGiven = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
    const auto* flags = find_in<VkMemoryAllocateFlagsInfo>(chain, kFlagsType);
    return can_rebuild(chain) && (flags == nullptr || (flags->flags & ~kAlwaysGiven) == 0);
}

bool is_imported(const void* chain) {
    return vulkan::chain_has(chain, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR) ||
           vulkan::chain_has(chain, VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT) ||
           vulkan::chain_has(chain, VK_STRUCTURE_TYPE_IMPORT_ANDROID_HARDWARE_BUFFER_INFO_ANDROID);
}

// A chain of the structures that `is_simple` allows, but for the flags.
struct SimpleChain {
    SimpleChain(std::optional<float> own_priority, const Resource* owner) {
        if (own_priority) {
            priority = {kPriorityType, first, *own_priority};
            first = &priority;
        }
        // Sparse resources can have no dedicated memory.
        if (owner == nullptr || owner->is_sparse) return;
        dedicated = {kDedicatedType, first, as<VkImage>(owner->is_image ? owner->handle : 0),
                     as<VkBuffer>(owner->is_image ? 0 : owner->handle)};
        first = &dedicated;
    }
    SimpleChain(const SimpleChain&) = delete;
    SimpleChain& operator=(const SimpleChain&) = delete;

    const void* first = nullptr;
    VkMemoryPriorityAllocateInfoEXT priority{};
    VkMemoryDedicatedAllocateInfo dedicated{};
};

const Resource* dedicated_owner(Records& records, const void* chain) {
    const auto* info = find_in<VkMemoryDedicatedAllocateInfo>(chain, kDedicatedType);
    if (info == nullptr) return nullptr;
    return info->image != VK_NULL_HANDLE ? records.resource(true, bits_of(info->image))
                                         : records.resource(false, bits_of(info->buffer));
}

std::optional<float> priority_in(const void* chain) {
    const auto* info = find_in<VkMemoryPriorityAllocateInfoEXT>(chain, kPriorityType);
    return info != nullptr ? std::optional(info->priority) : std::nullopt;
}

}  // namespace

bool VirtualMemory::can_be_virtual(const VkMemoryAllocateInfo& info) const {
    return backend_ != nullptr && is_simple(info.pNext) &&
           context_.gpu.memory.memoryTypes[info.memoryTypeIndex].propertyFlags ==
               VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
}

// A sparse resource takes whole blocks, which a program that did not ask has not allowed for.
uint64_t VirtualMemory::padded_size(uint64_t size) const {
    return ordering_ != nullptr && size > kUsualSparseBlock
               ? core::align_up(size, kUsualSparseBlock)
               : size;
}

Pinned VirtualMemory::allocate_real(const VkMemoryAllocateInfo& given, const Attempt& attempt) {
    if (backend_ == nullptr || is_imported(given.pNext)) return supply_.take_from_driver(given);
    VkMemoryAllocateInfo info = given;
    const Resource* owner = dedicated_owner(records_, info.pNext);
    const bool is_free_to_change = is_simple(info.pNext);
    SimpleChain chain(priority_in(info.pNext), owner);
    VkMemoryAllocateFlagsInfo flags{};
    if (owner != nullptr && owner->is_sparse && can_rebuild(given.pNext)) {
        info.pNext = chain.first;
        if (const auto* own = find_in<VkMemoryAllocateFlagsInfo>(given.pNext, kFlagsType)) {
            flags = *own;
            flags.pNext = std::exchange(info.pNext, &flags);
        }
        owner = nullptr;
    }
    // A flush may end at the end of the memory, or else only at the end of an atom. A placed
    // mapping of all of it would run past the addresses that the program has set aside.
    if (is_free_to_change && owner == nullptr && !context_.may_place_mappings &&
        info.allocationSize % context_.gpu.properties.limits.nonCoherentAtomSize == 0)
        info.allocationSize = padded_size(info.allocationSize);
    if (!context_.gpu.is_video_type(info.memoryTypeIndex)) return supply_.take_from_driver(info);

    // Mapped memory may spill to where any buffer or linear image can follow. What is exported
    // should be of the type that its importer is told, but many programs never hand it to one.
    const VkMemoryPropertyFlags properties =
        context_.gpu.memory.memoryTypes[info.memoryTypeIndex].propertyFlags;
    const bool may_spill =
        is_free_to_change && (properties & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) != 0;
    const uint32_t types = owner != nullptr ? requirements_of(context_, *owner).memoryTypeBits
                                            : backend_->topology().slice_types;
    return supply_.take_or_exceed(
        {.size = info.allocationSize,
         .type = info.memoryTypeIndex,
         .accepted_types = (may_spill ? types : 0) | 1U << info.memoryTypeIndex,
         .chain = info.pNext,
         .last_resort_types = types},
        attempt);
}

VkDeviceMemory VirtualMemory::allocate(const VkMemoryAllocateInfo& info, const Attempt& attempt) {
    auto allocation = std::make_shared<Allocation>(
        Allocation{.is_virtual = can_be_virtual(info),
                   .type = info.memoryTypeIndex,
                   .size = info.allocationSize,
                   .priority = priority_in(info.pNext),
                   .bound = decltype(Allocation::bound)(&records_.pool)});
    auto handle = as<VkDeviceMemory>(reinterpret_cast<uintptr_t>(allocation.get()));
    if (allocation->is_virtual) {
        // A program that allocates until it fails still comes to an end.
        const uint64_t most = context_.gpu.memory.memoryHeaps[context_.gpu.video_heap()].size +
                              context_.gpu.system_bytes();
        if (info.allocationSize > core::minus(most, virtual_bytes_))
            throw Failure{VK_ERROR_OUT_OF_DEVICE_MEMORY};
        if (const Resource* owner = dedicated_owner(records_, info.pNext))
            allocation->dedicated_to = owner->handle;
    } else {
        allocation->whole.reserve(1);
        handle = allocation->whole.emplace_back(allocate_real(info, attempt)).memory;
    }
    records_.allocations.emplace(handle, allocation);
    virtual_bytes_ += allocation->is_virtual ? allocation->size : 0;
    return handle;
}

void VirtualMemory::free(VkDeviceMemory memory) {
    const auto entry = records_.allocations.extract(memory);
    if (entry.empty()) return;
    Allocation& allocation = *entry.mapped();
    allocation.is_freed = true;
    allocation.bound.clear();
    virtual_bytes_ -= allocation.is_virtual ? allocation.size : 0;
    if (allocation.pages != 0) supply_.destroy_pages(std::exchange(allocation.pages, 0));
    const auto give_back = [&supply = supply_, all = std::exchange(allocation.whole, {})] {
        for (const Pinned& whole : all) supply.give_back(whole);
    };
    allocation.has_sparse_binds ? ordering_->after_pending(give_back) : give_back();
}

const Pinned* VirtualMemory::whole_for(Allocation& allocation, const Resource* resource,
                                       uint32_t accepted_types, bool is_optional,
                                       const Attempt& attempt) {
    for (const Pinned& whole : allocation.whole) {
        if (core::has_bit(accepted_types, whole.type)) return &whole;
    }
    const bool is_owner = resource != nullptr && resource->handle == allocation.dedicated_to;
    const SimpleChain chain(allocation.priority, is_owner ? resource : nullptr);
    // Pages that are there will come into it.
    if (allocation.pages != 0 && (accepted_types & allocation.page_types) != 0)
        accepted_types &= allocation.page_types;
    const Need need{
        .size = is_owner && !resource->is_sparse ? allocation.size : padded_size(allocation.size),
        .type = allocation.type,
        .accepted_types = accepted_types,
        .is_attachment =
            resource != nullptr && resource->is_attachment && 2 * resource->size >= allocation.size,
        .chain = chain.first};
    allocation.whole.reserve(allocation.whole.size() + 1);
    const std::optional<Pinned> whole =
        is_optional ? supply_.take(need, attempt) : supply_.take_or_exceed(need, attempt);
    return whole ? &allocation.whole.emplace_back(*whole) : nullptr;
}

VkMemoryRequirements requirements_of(const Context& context, const Resource& resource) {
    VkMemoryRequirements needs{};
    if (resource.is_image) {
        context.next.GetImageMemoryRequirements(context.device, as<VkImage>(resource.handle),
                                                &needs);
    } else {
        context.next.GetBufferMemoryRequirements(context.device, as<VkBuffer>(resource.handle),
                                                 &needs);
    }
    return needs;
}

}  // namespace vidmm::layers::memory
