// Brings preferred resources back to video memory once they are used outside it, and there is room
// or something colder. Under the manager's lock.
#pragma once

#include "core/paging/pager.hpp"

namespace vidmm::core {

struct PromotionParts {
    Device& device_;
    DeviceStatus& status_;
    Ranking& ranking_;
    const Blocks& blocks_;
    const ResourceTable& resources_;
    const References& references_;
    Backings& backings_;
    Reservations& reservations_;
    Mover& mover_;
    Reserver& reserver_;
    Pager& pager_;
};

class Promotion : PromotionParts {
public:
    Promotion(HostMemory* memory, const PromotionParts& parts);

    // For a pageable resource. Without memory pressure, its record is not read.
    void note_use(uint32_t index) noexcept {
        if (!ranking_.note_paused_use(index)) note_ranked_use(resources_[index]);
    }
    void promote(const CallContext& context);

private:
    void note_ranked_use(Resource& resource) noexcept;
    // False if it should be tried again.
    bool promote(Resource& resource, uint64_t& smallest_refused, const CallContext& context);
    void make_way_for(Resource& resource, const CallContext& context);
    void pursue_reservations(const CallContext& context);

    Vector<vidmm_resource> requests_;  // Used lately, and outside video memory.
    uint32_t next_plan_tick_ = 0;
    uint32_t plan_backoff_ = 0;  // In ticks.
};

}  // namespace vidmm::core
