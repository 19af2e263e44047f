// Passing a shared resource's keyed mutex from one opened instance to the next. Under the manager's
// lock.
#pragma once

#include "core/calls/offers.hpp"

namespace vidmm::core {

struct SharingParts {
    Timelines& timelines_;
    TransferQueues& transfers_;
    const ResourceTable& resources_;
    const References& references_;
    Preconditions& preconditions_;
    Readbacks& readbacks_;
    Offers& offers_;
};

// Each takes the root of a shared resource.
class Sharing : SharingParts {
public:
    explicit Sharing(const SharingParts& parts) : SharingParts(parts) {}

    // VIDMM_OK or VIDMM_ABANDONED if the instance now owns the mutex, and else VIDMM_TIMEOUT.
    vidmm_result try_acquire(Resource& root, uint64_t key);
    Outcome release(Resource& root, uint64_t key);
    // After a loss of the device its storage never retires, and another process may be waiting.
    static void abandon(Resource& root) noexcept;

private:
    // Its buffers and images. `visit` is also given each one's bit in a mask.
    template <class Visit>
    void for_parts(Resource& root, Visit visit) const {
        uint32_t count = 0;
        resources_.for_tree(root, [&](Resource& part) {
            if (part.description.has_storage()) visit(part, uint64_t{1} << count++);
        });
    }
};

}  // namespace vidmm::core
