// Gives the program's allocations real memory, and says where each resource is to be bound. Under
// the device's lock.
//
// Resources that can alias share their allocation's storage, byte for byte: its pages while they
// are all sparse, and else one pinned range. An optimal image shares data with nothing, so it can
// lie apart.
#pragma once

#include "layers/memory/supply.hpp"

namespace vidmm::layers::memory {

// Where the driver is to bind a resource. It is null if the layer binds it, with the next submit.
struct Target {
    VkDeviceMemory memory = VK_NULL_HANDLE;
    uint64_t offset = 0;
};

VkMemoryRequirements requirements_of(const Context& context, const Resource& resource);

class VirtualMemory {
public:
    VirtualMemory(Context& context, Records& records, Supply& supply, Backend* backend,
                  Ordering* ordering)
        : context_(context),
          records_(records),
          supply_(supply),
          backend_(backend),
          ordering_(ordering) {}

    VkDeviceMemory allocate(const VkMemoryAllocateInfo& info, const Attempt& attempt);
    void free(VkDeviceMemory memory);
    // The resource has its allocation, offset and needs.
    Target bind(Resource& resource, const Attempt& attempt);
    // For what the layer keeps no record of: a plane, a video session, the program's sparse binds.
    VkDeviceMemory real_memory(VkDeviceMemory memory, uint32_t accepted_types,
                               const Attempt& attempt);
    // The resource is being destroyed. Its own memory is returned, to be given back afterwards.
    Pinned unbind(Resource& resource);

private:
    [[nodiscard]] bool can_be_virtual(const VkMemoryAllocateInfo& info) const;
    Pinned allocate_real(const VkMemoryAllocateInfo& given, const Attempt& attempt);
    [[nodiscard]] uint64_t padded_size(uint64_t size) const;
    // Null if it has none of these types and, with `is_optional`, there is no room for one.
    const Pinned* whole_for(Allocation& allocation, const Resource* resource,
                            uint32_t accepted_types, bool is_optional, const Attempt& attempt);
    [[nodiscard]] static std::vector<Resource*> overlapping(const Resource& resource);
    // Moves pages into the pinned storage, with all that is bound to them. False if it cannot.
    // If it `is_needed`, another thread is given time to release a queue that is held.
    bool pin_pages(Allocation& allocation, const Pinned& whole, const Attempt& attempt,
                   bool is_needed = false);
    bool pin_own_pages(Resource& resource, const Pinned& whole, const Attempt& attempt);
    [[nodiscard]] bool can_drain(const Pinned& whole, uint32_t accepted_types, uint64_t made_at,
                                 const Attempt& attempt) const;

    [[nodiscard]] bool must_stay_apart(const Resource& resource, const Attempt& attempt) const;
    Target place(Resource& resource, const Attempt& attempt);
    Target place_in_real(Resource& resource, const Attempt& attempt);
    Target place_image(Resource& image, const Attempt& attempt);
    Target place_overlapping(Resource& resource, const Attempt& attempt);
    bool bind_to_shared_pages(Resource& resource, const Attempt& attempt);
    Target bind_apart(Resource& resource, const Attempt& attempt);
    Target bind_to(Resource& resource, const Pinned& pinned, uint64_t offset);

    Context& context_;
    Records& records_;
    Supply& supply_;
    Backend* backend_;
    Ordering* ordering_;
    uint64_t virtual_bytes_ = 0;
    bool has_warned_ = false;
};

}  // namespace vidmm::layers::memory
