// The manager's copies between a resource and packed bytes in a buffer, in order with the GPU's
// work. Under the manager's lock.
#pragma once

#include "core/calls/footprints.hpp"
#include "core/calls/preconditions.hpp"
#include "core/calls/readbacks.hpp"

namespace vidmm::core {

struct CopiesParts {
    Device& device_;
    Timelines& timelines_;
    TransferQueues& transfers_;
    Blocks& blocks_;
    Allocations& allocations_;
    References& references_;
    CleanCopies& clean_copies_;
    Layouts& layouts_;
    Staging& staging_;
    const Mappings& mappings_;
    Readbacks& readbacks_;
};

// An `access` is VIDMM_WRITE for a copy into the resource, and VIDMM_READ for one out of it.
class Copies : CopiesParts {
public:
    // The storage that a copy reads or writes.
    struct Target {
        Location storage;
        const CreationInfo* image = nullptr;
        VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;  // As in Transfer.

        static Target of(const Resource& resource) {
            return {resource.backing(), resource.description.image_info(), resource.layout()};
        }
    };

    explicit Copies(const CopiesParts& parts) : CopiesParts(parts) {}

    // Whether the resource and its queue family allow such a copy at all.
    [[nodiscard]] bool is_possible(const Resource& resource, const CopyFootprint& footprint,
                                   uint32_t access) const {
        return has_usage(resource, access) &&
               queue_refusal(resource, footprint, resource.description.transfer_queue) == nullptr;
    }
    void require_possible(const Resource& resource, const CopyFootprint& footprint,
                          uint32_t access) const;
    // The two halves of that. The second gives what the transfer queue's family lacks, or null.
    void require_usage(const Resource& resource, uint32_t access) const;
    [[nodiscard]] const char* queue_refusal(const Resource& resource,
                                            const CopyFootprint& footprint,
                                            uint32_t transfer_queue) const;
    // Whether its transfer queue can take a copy now; and whether no open batch is in the way
    // either.
    Outcome can_queue(const Resource& resource) const;
    Outcome can_copy(const Resource& resource, uint32_t access) const {
        return references_.has_open_conflict(resource, access) ? Outcome::submit_first()
                                                               : can_queue(resource);
    }
    // Waits at the staging limit. This may release the manager's lock, and the step then starts
    // again. For `asked_before`, see Readbacks::give_way.
    Outcome make_staging_room(const Resource& resource, uint64_t bytes,
                              uint64_t asked_before = UINT64_MAX);

    Fence queue(Resource& resource, uint32_t access, const CopyFootprint& footprint,
                Location packed, Fence packed_after = {});
    void queue(Resource& resource, const Upload& upload, Location staging);
    // Only the transfer, for which the queue has room. The resource's fences are left alone.
    Fence push(uint32_t transfer_queue, const Target& target, uint32_t access,
               const CopyFootprint& footprint, Location packed, Fence after) noexcept;
    // Into a version that is not current yet.
    void queue_into_version(const Description& image, Allocation& version,
                            const CopyFootprint& footprint, Location packed);
    // Records a copy that the CPU has to wait for, as it would for one into the resource.
    void record_write(Resource& resource, Fence copy) noexcept;

    // Drops the copies of a resource that a write outdates. Null `batch` is the calling thread's.
    void note_write(Resource& resource, const Batch* batch = nullptr) noexcept {
        if (batch == nullptr) {
            resource.was_written = true;
            if (resource.is_member()) references_.note_stale_descriptors(resource);
        }
        clean_copies_.drop(resource);
        readbacks_.note_write(resource, batch);
    }

    // Before a pointer to the resource is given out.
    Outcome await_copy(Resource& resource) {
        return resource.is_mapped() ? prepare_pointer(resource) : Outcome{};
    }
    // Invalidates, without losing what has been written through the resource's locks.
    void invalidate(const Resource& resource, uint64_t offset, uint64_t size) const;

private:
    [[gnu::noinline]] Outcome prepare_pointer(Resource& resource);
    [[nodiscard]] bool has_usage(const Resource& resource, uint32_t access) const;
    [[gnu::noinline]] Fence queue_by_pages(const Resource& whole, uint32_t access,
                                           const CopyFootprint& footprint, Location packed,
                                           Fence after);
};

}  // namespace vidmm::core
