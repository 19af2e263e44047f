// Offering storage that the program can do without, and reclaiming it. Under the manager's lock.
#pragma once

#include "core/calls/preconditions.hpp"
#include "core/calls/readbacks.hpp"

namespace vidmm::core {

struct OffersParts {
    const vidmm_manager_desc& config_;
    const Events& events_;
    const ResourceTable& resources_;
    Backings& backings_;
    Purge& purge_;
    const Mappings& mappings_;
    Readbacks& readbacks_;
};

class Offers : OffersParts {
public:
    struct Verdict {
        vidmm_resource resource;
        uint64_t tag;
        vidmm_contents contents;
    };

    explicit Offers(const OffersParts& parts) : OffersParts(parts) {}

    void offer(std::span<const vidmm_resource> handles, vidmm_offer_priority priority);
    void reclaim(std::span<const vidmm_resource> handles, vidmm_contents* contents);
    // Repeats what another instance of a shared resource has done. Automatic stands for not
    // offered.
    void follow(Resource& root, vidmm_offer_priority priority) noexcept;
    void enter_background();
    void leave_background(Vector<Verdict>& verdicts);
    [[nodiscard]] vidmm_offer_state state_of(Resource& root) const;
    // For a resource that is being destroyed.
    void forget(Resource& resource) noexcept {
        if (resource.offer != 0) end(resource);
    }

    // With VIDMM_MANAGER_DISCARD_OFFERS, every offer is purged as soon as it takes effect.
    [[nodiscard]] bool is_testing() const {
        return (config_.flags & VIDMM_MANAGER_DISCARD_OFFERS) != 0;
    }
    void purge_if_testing() noexcept {
        if (is_testing()) purge_.purge_all({.reason = {VIDMM_REASON_TESTING}});
    }

private:
    [[nodiscard]] Refusal refusal(const Resource& resource) const;
    void begin(Resource& resource, vidmm_offer_priority priority) noexcept;
    [[nodiscard]] vidmm_contents verdict(const Resource& resource) const;
    void take_back(Resource& resource) noexcept;
    [[gnu::noinline]] void end(Resource& resource) noexcept;
};

}  // namespace vidmm::core
