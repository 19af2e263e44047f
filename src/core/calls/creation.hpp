// Making resources. Every kind takes this one path. Under the manager's lock.
#pragma once

#include <functional>

#include "core/calls/dynamic.hpp"
#include "core/calls/resources.hpp"

namespace vidmm::core {

// Memory that another manager has made.
struct Import {
    int descriptor = -1;
    uint32_t type = 0;
    uint64_t size = 0;
};

// A checked descriptor.
struct Spec {
    vidmm_kind kind = VIDMM_KIND_BUFFER;
    uint32_t flags = 0;  // vidmm_create_flag_bits
    vidmm_residence residence = VIDMM_PINNED;
    vidmm_intent intent = VIDMM_INTENT_GPU;
    vidmm_priority priority = VIDMM_PRIORITY_NORMAL;
    uint32_t queue = 0;
    uint32_t max_versions = 0;
    bool is_addressable = false;
    bool gpu_can_write = false;
    // Of a slice or raw memory. For a buffer of its own, the size and the least alignment.
    MemoryRequirements requirements;
    const CreationInfo* info = nullptr;             // The caller holds a reference during the call.
    const VkImageCreateInfo* image_info = nullptr;  // For events.
    const void* object_chain = nullptr;
    const void* memory_chain = nullptr;
    const vidmm_host_memory_desc* host_memory = nullptr;
    std::optional<Import> import;
    vidmm_resource parent = 0;
    const char* name = nullptr;
    uint64_t tag = 0;
    std::optional<Restraint> restraint;
    // Of a page: its stable resource, and where it lies in that.
    const Resource* whole = nullptr;
    uint64_t page_offset = 0;
    Allocation* storage = nullptr;  // If it has been placed already.
};

// Is shown the buffers and images of a new shared resource, and returns its instance.
using MakeShare = std::function<std::shared_ptr<Share>(std::span<const Resource* const> parts)>;

struct CreationParts {
    Device& device_;
    const Events& events_;
    TransferQueues& transfers_;
    Ranking& ranking_;
    Budget& budget_;
    Blocks& blocks_;
    const Allocations& allocations_;
    ResourceTable& resources_;
    Backings& backings_;
    const Reservations& reservations_;
    Placer& placer_;
    Mover& mover_;
    RoomFinder& room_finder_;
    Pager& pager_;
    const Rings& rings_;
    ResourceCalls& resource_calls_;
};

class Creation : CreationParts {
public:
    Creation(HostMemory* memory, const CreationParts& parts)
        : CreationParts(parts), memory_(memory) {}

    // Makes the buffer or image. It needs no lock, and the result outlasts the waits of a call.
    [[nodiscard]] Placement prepare(const Spec& spec) const;
    Outcome create(const Spec& spec, Placement& placement, vidmm_resource& handle,
                   const CallContext& context);
    // One buffer or image, or a group that comes first and its children.
    Outcome create_shared(std::span<const Spec> specs, const MakeShare& make_share,
                          vidmm_resource& handle, CallContext context);

    // Gives these bytes of a stable resource the pages that they lack.
    [[gnu::noinline]] Outcome add_pages(Resource& whole, ByteRange bytes,
                                        std::optional<Restraint> restraint,
                                        const CallContext& context);
    void bind_to_pages(Resource& whole, const SparseObject& object);

private:
    [[gnu::noinline]] Outcome place_stable(Resource& whole, Placement& placement,
                                           const CallContext& context);
    Outcome await_addresses(const Resource& whole) const;
    [[gnu::noinline]] Outcome allocate_restrained(const Restraint& restraint,
                                                  const Resource& resource, Placement& placement,
                                                  const CallContext& context,
                                                  HeldAllocation& allocation);
    Outcome add_all_pages(Resource& whole, const CallContext& context);
    Outcome add_page(const Spec& spec, Placement& placement, const CallContext& context);
    [[nodiscard]] Placement prepare_page(const Spec& spec) const;
    [[gnu::noinline]] void make_page(Resource& page) noexcept;
    void check_storage(const Spec& spec, const Resource& resource) const;
    Outcome place(const Spec& spec, Resource& resource, Placement& placement,
                  const CallContext& context);
    [[nodiscard]] uint64_t first_flags(const Spec& spec, const Resource& resource) const;
    [[gnu::noinline]] void announce(const Spec& spec, const Resource& resource) const noexcept;
    [[gnu::noinline]] Outcome allocate(const Spec& spec, const Resource& resource,
                                       Placement& placement, const CallContext& context,
                                       HeldAllocation& allocation);
    HeldAllocation wrap(const Spec& spec, const Resource& resource, Placement& placement);

    HostMemory* memory_;
};

}  // namespace vidmm::core
