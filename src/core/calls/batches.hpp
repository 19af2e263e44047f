// Opening batches, referencing resources in them under the lock, and ending them. Under the
// manager's lock.
#pragma once

#include "core/calls/declared_layouts.hpp"
#include "core/calls/late_uploads.hpp"
#include "core/calls/rings.hpp"
#include "core/paging/promotion.hpp"

namespace vidmm::core {

struct BatchesParts {
    DeviceStatus& status_;
    const Events& events_;
    Timelines& timelines_;
    Allocations& allocations_;
    ResourceTable& resources_;
    References& references_;
    Backings& backings_;
    Relocations& relocations_;
    Pager& pager_;
    Promotion& promotion_;
    Layouts& layouts_;
    DeclaredLayouts& declared_layouts_;
    Preconditions& preconditions_;
    Copies& copies_;
    LateUploads& late_uploads_;
    Rings& rings_;
};

class Batches : BatchesParts {
public:
    Batches(HostMemory* memory, const BatchesParts& parts) : BatchesParts(parts), used_(memory) {}

    Batch& begin(uint32_t queue);
    // What Batch::try_use could not do, in two parts. The first changes nothing in the batch, and
    // the second cannot fail. `kind` is a state flag that each item must have, or 0. Of a stable
    // buffer they take the pages of `bytes`.
    Outcome prepare_uses(Batch& batch, std::span<const vidmm_use_item> items, uint64_t kind,
                         bool gives_pointers, const CallContext& context,
                         ByteRange bytes = kAllBytes);
    void add_uses(Batch& batch, std::span<const vidmm_use_item> items, vidmm_binding* bindings,
                  ByteRange bytes = kAllBytes) noexcept;
    // Takes back the references from position `first` on, which a try without the lock has left.
    void take_back(Batch& batch, size_t first) noexcept;

    void abandon(Batch& batch) noexcept;
    // Records the last use of all that it references. Null `submission` is a batch that never ran.
    void end(Batch& batch, const Submission* submission) noexcept;

private:
    // Who may have read the versions that a batch has made: open batches, as a mask, and work.
    struct Renames {
        uint64_t readers = 0;
        Fence last_read;
    };

    [[gnu::noinline]] bool is_too_early(const Batch& batch, const Resource& resource,
                                        uint32_t access) noexcept;
    void record_use(Resource& resource, const Submission& submission, bool is_write) noexcept;
    [[gnu::noinline]] void end_reference(Batch& batch, Resource& resource,
                                         const Submission* submission, Renames& renames) noexcept;
    bool take_up_version(const Batch& batch, Resource& resource, uint8_t flags) noexcept;
    void note_rename(Renames& renames, const Resource& resource) noexcept;
    // Appends them to `used_`, and returns all of that.
    [[gnu::noinline]] std::span<Resource*> with_pages(const Batch& batch,
                                                      std::span<const vidmm_use_item> items,
                                                      ByteRange bytes);
    [[gnu::noinline]] static void add_pages(Batch& batch, const Resource& whole, uint8_t flags,
                                            ByteRange bytes) noexcept;
    [[gnu::noinline]] void grow_used(size_t count) { used_.resize(count); }
    [[gnu::noinline]] void announce_use(const Batch& batch, const Resource& resource,
                                        uint32_t access) const noexcept;
    void after_release(Resource& resource) noexcept;

    const std::atomic<bool> always_{true};
    Vector<Resource*> used_;  // By the call that is running.
};

}  // namespace vidmm::core
