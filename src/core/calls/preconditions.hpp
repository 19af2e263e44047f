// What must hold before a call touches a resource's contents. Under the manager's lock.
#pragma once

#include "core/calls/layouts.hpp"
#include "core/calls/mappings.hpp"
#include "core/calls/streams.hpp"

namespace vidmm::core {

// One opened instance of a shared resource, and its keyed mutex. It lasts until its storage has
// been freed, and gives the mutex up as abandoned if it still owns it then.
class Share {
public:
    // What one owner of the mutex leaves for the next.
    struct Handoff {
        uint64_t released =
            0;  // The buffers and images that have contents, as a mask in their order.
        vidmm_offer_priority offer = VIDMM_OFFER_AUTO;  // Automatic stands for not offered.
        bool was_abandoned = false;
    };

    Share() = default;
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    virtual ~Share() = default;

    // Empty if the mutex is owned, or waits for another key.
    virtual std::optional<Handoff> try_acquire(uint64_t key) = 0;
    virtual void release(uint64_t key, const Handoff& handoff) = 0;
    virtual void abandon() noexcept = 0;
    // Sleeps until `change_count` differs from `seen`. It needs no lock.
    virtual void sleep(uint32_t seen, uint64_t timeout_ns) const = 0;
    [[nodiscard]] virtual uint32_t change_count() const = 0;

    bool owns_mutex = false;
};

void require_kind(const Resource& resource, vidmm_kind kind);
void require_not_offered(const Resource& resource);
// `what` ends the message.
void require_private(const Resource& resource, const char* what);
// It is shared, and no child. For the second, its instance also owns the keyed mutex.
void require_shared_root(const Resource& resource);
void require_acquired_root(const Resource& resource);

struct PreconditionsParts {
    const Timelines& timelines_;
    TransferQueues& transfers_;
    Backings& backings_;
    BackgroundMoves& background_;
    Pager& pager_;
    Layouts& layouts_;
    Streams& streams_;
    const Mappings& mappings_;
};

class Preconditions : PreconditionsParts {
public:
    explicit Preconditions(const PreconditionsParts& parts) : PreconditionsParts(parts) {}

    // For any access. Afterwards its backing is its current version.
    Outcome check_access(Resource& resource);
    // Defers a copy until the late uploads have been queued, and holds further ones off for it.
    Outcome await_late_uploads(Resource& resource);
    // For a batch.
    Outcome check_use(Resource& resource);
    // For the CPU and for the manager's transfers. The second also gives the resource storage.
    Outcome check_transfer(Resource& resource);
    Outcome reach(Resource& resource, const CallContext& context);
    // Queues one half of a queue family ownership transfer on `queue`, which has room for it.
    void change_family(Resource& resource, Transfer::Kind half, uint32_t queue,
                       uint32_t from_family, uint32_t to_family) noexcept;

private:
    [[gnu::noinline]] void acquire_from_external(Resource& resource);
};

}  // namespace vidmm::core
