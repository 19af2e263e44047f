// How the large simulation takes a request through its rounds, and checks each answer.
#include <algorithm>

#include "api/simulation/large/large_simulation.hpp"

namespace vidmm::test::simulation {
namespace {

// Only a call with a batch can be told that the batch is the cause. Any other may rightly be put
// off for as long as an open batch crowds it out, so the program gives way after so many rounds.
constexpr int kMostCrowdedRounds = 4;
// For so long, a request that was given up keeps its claim.
constexpr uint64_t kClaimFrames = 16;

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
    return std::ranges::find(range, value) != range.end();
}

}  // namespace

bool LargeSimulation::serve(const Request& request) {
    const bool is_outermost = !is_between_rounds_;
    const Again again = is_outermost ? static_cast<Again>(dice_.below(4)) : Again::nothing;
    Items earlier;
    for (Item& item : items_) {
        if (is_referenced(item, slot_)) earlier.push_back(&item);
    }
    Referee referee({.extra_rounds = request.extra_rounds,
                     .is_behind_another = !is_outermost || frame_ < claims_end_,
                     .is_resumed = std::ranges::any_of(request.items, &Item::was_abandoned)});
    ++tally_.requests;
    const uint64_t relocations = tally_.relocations;
    for (Items meanwhile;;) {
        const Situation before = situation_of(request, meanwhile);
        const Fit fit = assess(before);
        const vidmm_result answer = call_and_judge(request, before, fit, referee);
        if (answer <= 0) {
            // A refusal does not end other requests for the same items.
            for (Item* item : request.items) item->was_abandoned &= answer != VIDMM_OK;
            count(fit, referee, answer, !meanwhile.empty());
            if (answer == VIDMM_OK && tally_.relocations != relocations)
                ++tally_.served_by_relocations;
            return answer == VIDMM_OK;
        }
        const bool gives_up = is_outermost && dice_.one_in(12);
        if (!gives_up || dice_.one_in(2)) {
            submit_all();
            if (answer == VIDMM_MAINTAIN_FIRST) {
                maintain();
                submit_all();  // What it has accepted.
            }
            OK(vidmm_flush(rig.mm, VIDMM_ALL_QUEUES));
            log_moves();
        }
        if (gives_up) {
            log("    abandoned");
            for (Item* item : request.items) item->was_abandoned = true;
            claims_end_ = frame_ + kClaimFrames + 1;
            ++tally_.abandoned;
            return false;
        }
        const bool gives_way = !before.has_batch && referee.rounds() > kMostCrowdedRounds;
        const uint64_t in_margin = tally_.in_margin;
        const uint64_t paged_in = rig.stats().paged_in_bytes;
        meanwhile = reference_again(gives_way ? Again::nothing : again, earlier, request);
        if (rig.stats().paged_in_bytes != paged_in) referee.forget_crowding();
        // A request that barely fits may take this one's room, or the staging of its read-back.
        if (tally_.in_margin != in_margin) referee.allow_another_round();
    }
}

// Returns what was asked for. These are requests too, and are judged like any other.
LargeSimulation::Items LargeSimulation::reference_again(Again again, const Items& earlier,
                                                        const Request& request) {
    if (again == Again::nothing) return {};
    Items items;
    if (again == Again::the_same) {
        items = earlier;
        // A copy has to wait for a batch that references its resource.
        std::erase_if(items, [&](const Item* item) {
            return !item->is_available() || has(request.items, item);
        });
    } else if (again == Again::others) {
        items = pick_many(dice_.spread(1, 64), dice_.percent_of(budget_, 1, 50), request.items);
    } else {
        items = pick_many(dice_.between(1, 8), budget_ / 50, request.items);
    }
    is_between_rounds_ = true;
    Item* constants = pick([&](const Item& item) {
        return item.is_dynamic() && item.is_available() && !item.rename &&
               !has(request.items, &item);
    });
    if (constants != nullptr) discard(*constants);
    if (!items.empty()) reference(items, false);
    if (constants != nullptr) items.push_back(constants);
    is_between_rounds_ = false;
    return items;
}

Situation LargeSimulation::situation_of(const Request& request, const Items& referenced_meanwhile) {
    // Memory above a budget that has fallen is there to be used until it has been given back.
    const uint64_t committed = rig.emulation().local_usage().committed;
    // A real driver's estimate of system memory is some way below the heap.
    const uint64_t system = setting_.system_heap;
    const uint64_t driver_budget =
        setting_.is_engine ? beside_other_allocators(rig, driver_budget_) : driver_budget_;
    Situation situation{
        .video = {std::min(budget_, driver_budget), std::max(budget_, committed)},
        .system = {setting_.is_generic ? system : system - std::min(system, system / 8 + 64 * MiB),
                   system},
        .committed_bytes = committed,
        .orphaned_bytes = batches_[slot_].orphaned_bytes,
        .transient_bytes = request.transient_bytes,
        .has_batch = request.purpose == Purpose::reference || request.purpose == Purpose::discard};

    situation.held_blocks = unanswered_blocks_;
    for (const Batch& open : batches_) {
        situation.held_blocks.insert(situation.held_blocks.end(), open.left_blocks.begin(),
                                     open.left_blocks.end());
    }

    // The request's own resources come first, in its order.
    situation.holdings.reserve(items_.size() + 1);
    std::vector<Holding> outside;  // The other parts of stable buffers.
    const auto add = [&](const Item& item, Need need) {
        Holding holding = holding_of(rig, item.spec, item.handle, item.size);
        holding.need = need;
        holding.is_locked = item.lock || item.pinned_at;
        holding.is_member = item.is_member;
        holding.has_contents = item.has_contents || item.is_raw();
        holding.is_referenced = is_referenced(item, slot_);
        holding.was_referenced = has(referenced_meanwhile, &item);
        if (item.is_stable() && item.handle != 0) {
            const auto parts = split_by_memory(holding, rig.query(item.handle).video_bytes);
            holding = parts[0];
            outside.push_back(parts[1]);
        }
        situation.holdings.push_back(holding);
        if (item.lock) situation.held_blocks.push_back(item.lock->block);
        if (item.rename) situation.held_blocks.push_back(item.rename->block);
    };
    for (const Item* item : request.items) {
        const bool gets_storage_later =
            request.purpose == Purpose::create && item->spec.residence != VIDMM_PINNED &&
            !item->is_dynamic() && !item->is_stable() && !item->is_raw();
        add(*item, gets_storage_later                 ? Need::none
                   : request.purpose == Purpose::copy ? need_to_copy(item->spec)
                                                      : need_to_reference(item->spec));
    }
    Items wanted = request.items;
    std::ranges::sort(wanted);
    for (Item& item : items_) {
        if (!std::ranges::binary_search(wanted, &item)) add(item, Need::none);
    }
    situation.holdings.insert(situation.holdings.end(), outside.begin(), outside.end());
    return situation;
}

vidmm_result LargeSimulation::call_and_judge(const Request& request, const Situation& before,
                                             const Fit& fit, Referee& referee) {
    log((is_between_rounds_ ? "    meanwhile " : "  ") + request.text + ": " + fit.describe());
    const vidmm_result answer = planted_call(request, referee.rounds());
    log(std::string("      ") + vidmm_result_name(answer));
    log_moves();

    // A set has an error of its own for one way of running out of video memory.
    const bool overfills_set = answer == VIDMM_ERROR_SET_OVER_BUDGET &&
                               request.purpose == Purpose::join &&
                               required_member_bytes() + request.items[0]->size > budget_;
    if (!overfills_set) referee.judge(fit, answer);
    if (!overfills_set) check_cooperation(before, answer);
    if (answer == VIDMM_OK) check_placement(request, before, fit);
    if (fit.verdict != Verdict::cannot_fit) return answer;

    const Situation after = situation_of(request, {});
    for (size_t i = 0; i < before.holdings.size(); ++i) {
        const Holding& was = before.holdings[i];
        // A page-in that was under way on the paging queue takes effect once a call names it.
        if (rig.has_paging_queue() && was.need != Need::none && was.has_storage() &&
            !was.block.is_video && after.holdings[i].block.is_video)
            continue;
        if (was.block != after.holdings[i].block || was.offset != after.holdings[i].offset) {
            throw Failure(std::string(breach::kDisturbed) + " of " + size_text(was.size));
        }
    }
    return answer;
}

void LargeSimulation::check_placement(const Request& request, const Situation& before,
                                      const Fit& fit) {
    for (size_t i = 0; i < request.items.size(); ++i) {
        const Holding& was = before.holdings[i];
        const Item& item = *request.items[i];
        const bool is_owed_video =
            was.is_pinned && was.need == Need::anywhere && !was.has_storage() && fit.fits_video;
        if ((is_owed_video || was.need == Need::video) && !rig.in_video(item.handle)) {
            throw Failure(std::string(was.is_pinned ? breach::kSpilled : breach::kOutside) + ": " +
                          item.name());
        }
    }
}

void LargeSimulation::count(const Fit& fit, const Referee& referee, vidmm_result answer,
                            bool is_beside) {
    if (fit.verdict == Verdict::fits) {
        ++tally_.fitted_after.at(static_cast<size_t>(std::min(referee.rounds(), kPromisedRounds)));
        if (is_beside) ++tally_.fitted_beside_references;
        if (setting_.is_one_heap) {
            if (fit.video_bytes > budget_ / 100 * 85) ++tally_.fitted_in_full_heap;
        } else if (fit.system_bytes > setting_.system_heap / 4 * 3) {
            ++tally_.fitted_in_full_system;
        }
    } else if (fit.verdict == Verdict::cannot_fit) {
        ++(answer == VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY ? tally_.beyond_system : tally_.beyond_video);
    } else {
        ++(fit.verdict == Verdict::crowded ? tally_.crowded_out : tally_.in_margin);
    }
}

}  // namespace vidmm::test::simulation
