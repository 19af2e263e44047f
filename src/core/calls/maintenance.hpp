// The work that no call is waiting for, and the move budget that paces it. Under the manager's
// lock.
#pragma once

#include "core/calls/downloads.hpp"
#include "core/calls/ownership.hpp"
#include "core/calls/rings.hpp"
#include "core/paging/defragmenter.hpp"
#include "core/paging/promotion.hpp"

namespace vidmm::core {

struct MaintenanceParts {
    const vidmm_manager_desc& config_;
    DeviceStatus& status_;
    Events& events_;
    Timelines& timelines_;
    const TransferQueues& transfers_;
    Ranking& ranking_;
    Budget& budget_;
    Blocks& blocks_;
    Allocations& allocations_;
    const ResourceTable& resources_;
    const References& references_;
    Reservations& reservations_;
    Purge& purge_;
    Placer& placer_;
    Relocations& relocations_;
    BackgroundMoves& background_;
    Evacuator& evacuator_;
    Reserver& reserver_;
    Promotion& promotion_;
    Defragmenter& defragmenter_;
    Streams& streams_;
    Readbacks& readbacks_;
    Rings& rings_;
    Downloads& downloads_;
    Ownership& ownership_;
};

class Maintenance : MaintenanceParts {
public:
    explicit Maintenance(const MaintenanceParts& parts) : MaintenanceParts(parts) {}

    void after_submission() noexcept;
    void after_abandon() noexcept;

    // Before `begin_frame`: mapped members move only once the GPU has finished writing them. That
    // is waited for if a call needs their room, or the budget has for some frames.
    Outcome wait_for_members() const;
    // The two halves of vidmm_maintain. The second returns the bytes above the budget that only the
    // program can mend.
    void begin_frame();
    uint64_t maintain(uint32_t queue);
    void set_budget(uint64_t bytes) noexcept;
    // Moves a part of what is above the budget, unless that is left to `maintain`. True if there
    // may be more, in which case other threads should have the lock before the next part.
    bool work_off_excess() noexcept;

    // `has_waited` lasts from one step of the call to the next.
    Outcome trim(uint32_t queue, bool& has_waited);
    void trim_at_once();

private:
    [[nodiscard]] bool has_move_limit() const { return config_.move_limit != 0; }
    void next_frame(const CallContext& context);
    uint64_t meet_budget(const CallContext& context);

    uint64_t carry_over_ = 0;  // See MoveBudget.
    uint32_t submissions_in_frame_ = 0;
    uint32_t trim_rounds_ = 0;
};

}  // namespace vidmm::core
