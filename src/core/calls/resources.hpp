// Calls on a resource and its descendants as a whole: destroying, querying and reprioritising.
// Under the manager's lock.
#pragma once

#include "core/calls/offers.hpp"
#include "core/calls/sets.hpp"

namespace vidmm::core {

struct ResourceCallsParts {
    const Topology& topology_;
    const Events& events_;
    Timelines& timelines_;
    Ranking& ranking_;
    Blocks& blocks_;
    Allocations& allocations_;
    ResourceTable& resources_;
    const References& references_;
    Backings& backings_;
    Relocations& relocations_;
    Mappings& mappings_;
    Readbacks& readbacks_;
    Offers& offers_;
    Sets& sets_;
};

class ResourceCalls : ResourceCallsParts {
public:
    explicit ResourceCalls(const ResourceCallsParts& parts) : ResourceCallsParts(parts) {}

    // Children go before their parent.
    void destroy(Resource& root) noexcept;
    // Those that it has, if it is stable.
    [[gnu::noinline]] void destroy_pages(Resource& whole) noexcept;
    // All but `struct_size`.
    void query(Resource& root, vidmm_resource_info& info);
    void set_priority(Resource& root, vidmm_priority priority);

private:
    [[gnu::noinline]] void end_relations(Resource& resource) noexcept;
    void destroy_one(Resource& resource) noexcept;
    void end(Resource& resource) noexcept;
};

}  // namespace vidmm::core
