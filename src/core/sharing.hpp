// The rules for resources that other managers use too, in turns.
//
// Between turns every buffer and image belongs to the external queue family. It is acquired from
// there when a turn first touches it, so a turn that leaves it alone costs the GPU nothing.
#pragma once

#include "core/slots.hpp"

namespace vidmm::core {

class Manager;

// One view of a shared resource. Its slots keep it until their storage has retired, and a turn that
// is still going on then is abandoned.
class Share {
public:
    Share() = default;
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    virtual ~Share() = default;

    virtual void abandon() noexcept = 0;

    bool has_turn = false;
};

// What one turn leaves for the next.
struct Handoff {
    uint64_t released = 0;  // The buffers and images that have contents, as a mask in their order.
    vidmm_offer_priority offer = VIDMM_OFFER_AUTO;  // Automatic stands for not offered.
};

// Memory that another manager has made.
struct Import {
    int descriptor = -1;
    uint32_t type = 0;
    uint64_t size = 0;
};

class Sharing {
public:
    explicit Sharing(Manager& mm) : mm_(mm) {}

    // Fails if `resource` is shared; `what` ends the message.
    static void require_private(const Slot& resource, const char* what) {
        if (resource.is_shared()) fail_on(resource, VIDMM_ERROR_SHARED, what);
    }
    // Fails unless it is shared, and no child.
    static void require_root(const Slot& resource);
    // The same, and the view must have its turn.
    static void require_turn(const Slot& root);

    static void direct_to(const Import& import, const Slot& draft, Request& request);
    // For a group that is destroyed half made, until there is room for its next part. Otherwise
    // hot data would come back into the room of the first parts, and no try would get further.
    void keep_room_of(Slot& root) noexcept;
    // Makes a new resource and its children a view.
    void attach(Slot& root, const std::shared_ptr<Share>& share);

    // Comes before anything touches a resource's contents.
    void admit(Slot& resource) {
        if (resource.is_shared()) admit_shared(resource);
    }
    void begin_turn(Slot& root, const Handoff& handoff, bool was_abandoned) noexcept;
    Outcome end_turn(Slot& root, Handoff& handoff);
    static void abandon_turn(Slot& root) noexcept;
    void prepare_to_destroy(Slot& root);

private:
    template <class Visit>
    void for_parts(Slot& root, Visit visit) const;
    void admit_shared(Slot& part);
    void change_owner(Slot& part, Transfer::Kind kind) noexcept;

    Manager& mm_;
};

}  // namespace vidmm::core
