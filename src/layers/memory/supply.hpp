// Gets real memory from the core, or as a last resort from the driver, and gives it back. Under the
// device's lock.
#pragma once

#include "layers/memory/ordering.hpp"
#include "layers/memory/records.hpp"

namespace vidmm::layers::memory {

// One try at a call that needs memory. See Device::attempt.
struct Attempt {
    bool is_paused = false;
    bool may_evict = false;  // Which takes a flush and a wait.
    bool may_retry = false;  // Pages could be moved on a later try.
};

// Thrown when the call is to start again, after a wait without the lock.
struct Retry {};

struct Need {
    uint64_t size = 0;
    uint64_t alignment = 0;  // 0 for a VkDeviceMemory of its own, which has `chain`.
    uint32_t type = 0;       // The one that the program chose.
    uint32_t accepted_types = 0;
    bool is_attachment = false;
    const void* chain = nullptr;
    uint32_t last_resort_types = 0;  // Only for when the driver refuses.
};

class Supply {
public:
    // Without a backend, all comes from the driver.
    Supply(Context& context, Backend* backend, Ordering* ordering, bool has_addresses)
        : context_(context),
          backend_(backend),
          ordering_(ordering),
          has_addresses_(has_addresses) {}

    // Within the budget, and in system memory if that has to be. Empty if neither has room.
    std::optional<Pinned> take(const Need& need, const Attempt& attempt);
    // The same, or else whatever the driver says to the program's own request.
    Pinned take_or_exceed(const Need& need, const Attempt& attempt);
    Pinned take_from_driver(const VkMemoryAllocateInfo& info);
    void give_back(const Pinned& pinned);

    [[nodiscard]] uint32_t page_types(uint32_t type, const VkMemoryRequirements& needs) const;
    vidmm_resource make_pages(uint64_t size, uint64_t alignment, uint32_t types);
    // False if there is no room.
    bool bind_to_pages(vidmm_resource pages, const core::SparseObject& object,
                       const Attempt& attempt);
    void destroy_pages(vidmm_resource pages);
    void drain_pages(vidmm_resource pages, const Pinned& into, uint64_t offset);
    [[nodiscard]] bool has_pages() const { return paged_count_ != 0; }

private:
    [[nodiscard]] uint32_t system_types(const Need& need) const;
    // False if there is no room. It throws Retry if there may be some later.
    template <class Call>
    bool succeeds(const Attempt& attempt, Call call);
    std::optional<Pinned> exceed(const Need& need);
    std::optional<Pinned> take_in(uint32_t types, const Need& need, const Attempt& attempt);

    Context& context_;
    Backend* backend_;
    Ordering* ordering_;
    const bool has_addresses_;
    uint64_t attachment_bytes_ = 0;  // Of those that are pinned in video memory.
    uint64_t paged_count_ = 0;
    bool has_video_only_ = false;
    bool has_exceeded_ = false;
    bool has_failed_ = false;
};

}  // namespace vidmm::layers::memory
