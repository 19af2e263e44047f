// The program's pins, which hold a movable resource still for a while. Under the manager's lock.
#pragma once

#include "core/calls/preconditions.hpp"

namespace vidmm::core {

struct PinsParts {
    const Events& events_;
    const ResourceTable& resources_;
    CleanCopies& clean_copies_;
    Backings& backings_;
    Pager& pager_;
    Layouts& layouts_;
    Preconditions& preconditions_;
};

class Pins : PinsParts {
public:
    explicit Pins(const PinsParts& parts) : PinsParts(parts) {}

    Outcome pin(Resource& resource, const CallContext& context);
    void unpin(Resource& resource);
};

}  // namespace vidmm::core
