// Moves one resource to storage that has been found for it, and says what stands against that.
// Under the manager's lock.
#pragma once

#include "core/paging/placer.hpp"
#include "core/paging/relocations.hpp"

namespace vidmm::core {

// What has to happen before storage can move, from the least trouble to the most.
enum class BusyReason : uint8_t {
    none,
    gpu,
    submit,
    maintain,
    answer,  // To a relocation, which takes a maintain too and may be no.
    permanent,
};

struct MoverParts {
    Device& device_;
    Events& events_;
    Timelines& timelines_;
    TransferQueues& transfers_;
    const Blocks& blocks_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    CleanCopies& clean_copies_;
    Backings& backings_;
    Purge& purge_;
    Placer& placer_;
    Relocations& relocations_;
};

// A resource that is moved has been claimed, or has no storage that a batch could use. Each
// function that moves one returns its old allocation, which stays valid until
// Allocations::free_retired.
class Mover : MoverParts {
public:
    Mover(HostMemory* memory, MoverParts parts)
        : MoverParts(parts), moved_members_(memory), changes_(memory) {}

    // Of a resource that has storage. An offer that cannot move can still be purged.
    [[nodiscard]] BusyReason busy_reason(const Resource& resource,
                                         const CallContext& context) const;
    // Whether it is either end of a relocation that has been proposed.
    [[nodiscard]] bool awaits_answer(const Allocation& allocation) const {
        return allocation.users.empty() ? allocation.is_proposed()
                                        : resources_[allocation.users.first].has_proposal();
    }
    // What the transfer queue's family lacks to move the resource, or null.
    [[nodiscard]] const char* refusal(const Description& description,
                                      uint32_t transfer_queue) const;
    // Whether the CPU reads mapped memory of this type itself, rather than a copy in cached memory.
    [[nodiscard]] bool is_read_in_place(const Description& description, uint32_t type) const;

    [[nodiscard]] static Placement::Form form_of(const Resource& resource) {
        return resource.allocation->is_swapped_out ? Placement::Form::swapped_out
                                                   : Placement::Form::usable;
    }
    // For the same storage elsewhere in its memory type.
    [[nodiscard]] RangeRequest request_like(const Resource& resource) const {
        return placer_.request_for(resource.description, resource.allocation->block->type,
                                   form_of(resource));
    }
    [[nodiscard]] Placement placement_like(const Resource& resource) const;
    [[nodiscard]] Placement placement_in_system(const Resource& resource) const;

    // Copies the contents, if there are any. Null if the resource had no storage. The move of
    // relocatable memory is only proposed, so that keeps its allocation.
    [[gnu::noinline]] Allocation* move(Resource& resource, Placement& placement, uint32_t range,
                                       const CallContext& context);
    // The same, but the contents are lost.
    Allocation* replace(Resource& resource, Allocation& fresh);
    // For a resource that is not alive yet.
    void attach(Resource& resource, Allocation& first);
    // Null if it has none that can be trusted.
    Allocation* switch_to_clean_copy(Resource& resource, const CallContext& context);
    // Into a free range of its pool. Null if there is none.
    Allocation* relocate(Resource& resource, const CallContext& context);

    // The copy of all of a resource to other storage.
    [[nodiscard]] static Transfer transfer_to(const Resource& resource, Allocation& fresh);
    // Gives the allocation's own buffer or image the resource's name, for debuggers.
    void label(const Allocation& allocation, const Resource& resource) const noexcept;
    // Null `info` is the whole image.
    uint64_t view(const Description& image, Allocation& allocation,
                  const VkImageViewCreateInfo* info);

    // While this is set, every page is busy.
    void hold_pages(bool is_held) noexcept { holds_pages_ = is_held; }

    // The members of sets that have moved since the last call.
    std::span<const vidmm_change> take_changes() noexcept;

private:
    [[nodiscard]] bool fits_system(const Description& description) const {
        return placer_.system_types_for(description) != 0;
    }
    [[nodiscard]] bool is_held_up_by_sets(const Resource& member) const;
    void outdate_descriptors(const Resource& member) noexcept;
    [[nodiscard]] bool is_copied_by_cpu(const Resource& resource, const Allocation& fresh) const;
    // A hold on the resource's storage if that is to be its clean copy once it has left for
    // `fresh`.
    HeldAllocation hold_as_clean_copy(const Resource& resource, const Allocation& fresh);
    void prepare(Resource& resource, Allocation& fresh);
    Fence order_after_hazard(const Resource& resource, const Allocation& fresh) noexcept;
    Allocation* finish(Resource& resource, Allocation& fresh, Fence ready) noexcept;

    Vector<vidmm_resource> moved_members_;
    Vector<vidmm_change> changes_;
    bool holds_pages_ = false;
};

}  // namespace vidmm::core
