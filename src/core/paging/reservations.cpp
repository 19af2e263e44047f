#include "core/paging/reservations.hpp"

namespace vidmm::core {
namespace {

// Each blocked thread needs one or two. The rest are of requests that were given up.
constexpr size_t kMostReservations = 256;

}  // namespace

Reservation& Reservations::get(uint32_t id) const {
    const auto found = std::ranges::find_if(all_, [id](const auto& one) { return one->id == id; });
    VIDMM_ASSERT(found != all_.end());
    return **found;
}

Reservation* Reservations::find(uint64_t key, bool is_video) const {
    const auto found = std::ranges::find_if(
        all_, [&](const auto& one) { return one->key == key && one->is_video == is_video; });
    return found != all_.end() ? found->get() : nullptr;
}

Reservation& Reservations::find_or_add(uint64_t key, bool is_video) {
    Reservation* found = find(key, is_video);
    if (found == nullptr) {
        if (all_.size() == kMostReservations) {
            const Reservation* stalest =
                std::ranges::min_element(all_, {}, &Reservation::asked_at)->get();
            remove_if([&](const Reservation& one) { return &one == stalest; });
        }
        std::array<bool, kMostReservations + 1> is_taken{true};
        for (const auto& one : all_) is_taken[one->id] = true;
        HostMemory* memory = all_.get_allocator().resource();
        reserve_more(all_);
        found = all_.emplace_back(make_owned<Reservation>(memory, memory)).get();
        found->id = static_cast<uint16_t>(std::ranges::find(is_taken, false) - is_taken.begin());
        found->key = key;
        found->is_video = is_video;
        found->age = next_age_++;
    }
    found->thread = std::this_thread::get_id();
    found->asked_at = std::chrono::steady_clock::now();
    for (const auto& one : all_) {
        // A call may need room twice for one resource. Its retry comes to the second request only
        // when the first has been served again, which is no pause.
        const bool is_of_same_call = found->cause != 0 && one->cause == found->cause &&
                                     one->thread == found->thread && !one->is_optional;
        if (one.get() != found && !is_of_same_call) continue;
        // After a pause it is a new request.
        if (timelines_.frame() > one->asked_frame + 2) one->plans = one->crowded_batches = 0;
        one->asked_frame = timelines_.frame();
    }
    return *found;
}

// Frames and submissions cannot tell a thread that has given up from one that has lost its core.
bool Reservations::is_abandoned(const Reservation& reservation) {
    return std::chrono::steady_clock::now() - reservation.asked_at > std::chrono::milliseconds(250);
}

void Reservations::keep(Reservation& reservation, Resource& resource) {
    if (resource.reservation != 0) return;
    reservation.kept.push_back(resource.handle());
    resource.reservation = reservation.id;
}

Amounts Reservations::outstanding(uint32_t except) const {
    Amounts total{};
    for (const auto& one : all_) {
        if (one->id == except || !one->holds_room) continue;
        Amounts coming{};
        blocks_.for_each([&](const Block& block) {
            if (block.reservation == one->id && block.evacuation == Evacuation::reservation) {
                budget_.add(coming, block.heap, block.size);
            }
        });
        for (uint32_t account = 0; account < kAccounts; ++account) {
            total[account] += minus(one->demand[account], coming[account]);
        }
    }
    return total;
}

bool Reservations::has_blocks(const Reservation& reservation) const {
    bool has = false;
    blocks_.for_each([&](const Block& block) { has = has || block.reservation == reservation.id; });
    return has;
}

void Reservations::reopen_blocks(const Reservation& reservation) noexcept {
    blocks_.for_each([&](Block& block) {
        if (block.reservation != reservation.id) return;
        blocks_.set_evacuation(block, Evacuation::none);
        backings_.refresh_all_in(block);
    });
}

void Reservations::release(Reservation& reservation) noexcept {
    if (!std::exchange(reservation.holds_room, false)) return;
    reopen_blocks(reservation);
    for (const vidmm_resource handle : reservation.kept) {
        if (Resource* resource = resources_.find(handle)) {
            resource->reservation = 0;
            backings_.refresh(*resource);
        }
    }
    reservation.kept.clear();
    reservation.demand = reservation.new_bytes = reservation.page_out_bytes = {};
}

void Reservations::age() noexcept {
    remove_if([this](const Reservation& one) {
        constexpr uint64_t kRetryFrames = 16;
        constexpr uint64_t kPromotionFrames = 256;
        const uint64_t frames = timelines_.frame() - one.asked_frame;
        if (one.is_optional) return frames > kPromotionFrames;
        return frames > kRetryFrames &&
               (one.thread == std::this_thread::get_id() || is_abandoned(one));
    });
}

}  // namespace vidmm::core
