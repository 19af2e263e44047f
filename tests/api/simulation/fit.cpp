#include "api/simulation/fit.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <utility>

namespace vidmm::test::simulation {
namespace {

uint64_t minus(uint64_t a, uint64_t b) {
    return a - std::min(a, b);
}

// What is left of a capacity after the promise's margin of 5% and 4 MiB.
uint64_t within_margin(const Capacity& capacity) {
    return minus(capacity.least, capacity.least / 20 + 4 * MiB);
}

bool is_one_heap(const Situation& situation) {
    return situation.system.most == 0;
}

bool is_incoming(const Holding& holding) {
    if (holding.need == Need::none) return false;
    return holding.need == Need::video ? !holding.block.is_video : !holding.has_storage();
}

// ---- From above. What fits by these sums surely fits.

bool is_held(const Holding& holding) {
    return (holding.is_pinned && !holding.is_offered) || holding.is_locked ||
           (holding.is_member && holding.is_required);
}

bool keeps_its_block(const Holding& holding) {
    return is_held(holding) || holding.is_raw;
}

struct Ceiling {
    uint64_t staying = 0;   // In video memory, with whole blocks where they cannot be emptied.
    uint64_t yielding = 0;  // The part of that which the manager might also think of paging out.
    uint64_t leavable = 0;
    uint64_t largest_leavable = 0;
    uint64_t largest_sharing = 0;  // Of those in video memory that leave holes beside them.
    uint64_t raw = 0;              // In video memory. It leaves only if the program agrees.
    uint64_t largest_raw = 0;
    uint64_t in_system = 0;
    std::array<uint64_t, 4> incoming_bytes{};  // By Need.
    bool needs_video = false;
    bool may_spill = false;

    uint64_t& incoming(Need need) { return incoming_bytes.at(static_cast<size_t>(need)); }
};

Ceiling ceiling_of(const Situation& situation, bool is_beside_batch) {
    std::vector<Block> kept = situation.held_blocks;
    for (const Holding& holding : situation.holdings) {
        if (holding.has_storage() && keeps_its_block(holding)) kept.push_back(holding.block);
    }
    std::ranges::sort(kept, {}, &Block::memory);
    kept.erase(std::unique(kept.begin(), kept.end()), kept.end());

    Ceiling sum;
    for (const Block& block : kept) (block.is_video ? sum.staying : sum.in_system) += block.size;
    if (is_beside_batch) {
        sum.staying += situation.orphaned_bytes;
        sum.in_system += situation.orphaned_bytes;
    }
    sum.incoming(Need::mapped) = situation.transient_bytes;
    for (const Holding& holding : situation.holdings) {
        const uint64_t size = holding.padded_size;
        const uint64_t piece = std::min(size, holding.largest_piece);
        const bool is_referenced =
            is_beside_batch && (holding.is_referenced || holding.was_referenced);
        sum.needs_video = sum.needs_video || holding.need == Need::video;
        if (is_incoming(holding)) {
            sum.incoming(holding.need) += size;
            sum.may_spill = sum.may_spill || (holding.is_pinned && holding.need == Need::anywhere);
        } else if (is_referenced && holding.is_required && !holding.block.is_video) {
            sum.staying += size;
        }
        const bool is_kept =
            std::ranges::binary_search(kept, holding.block.memory, {}, &Block::memory);
        if (holding.block.is_video && holding.need != Need::video && !keeps_its_block(holding) &&
            (is_kept || is_referenced || holding.need != Need::none))
            sum.yielding += size;
        if (holding.is_raw && holding.block.is_video && !is_held(holding)) {
            sum.raw += size;
            sum.largest_raw = std::max(sum.largest_raw, size);
        }
        if (!holding.has_storage() || (holding.is_offered && !is_referenced) || is_kept) {
            continue;
        }
        if (holding.block.is_video && holding.block.size > size + size / 32)
            sum.largest_sharing = std::max(sum.largest_sharing, piece);
        if (!holding.block.is_video) {
            sum.in_system += size;
        } else if (is_referenced || holding.need != Need::none || is_one_heap(situation)) {
            sum.staying += size;
        } else {
            sum.leavable += size;
            sum.largest_leavable = std::max(sum.largest_leavable, piece);
        }
    }
    return sum;
}

// Gives one of the first three verdicts.
Fit assess_from_above(const Situation& situation, bool is_beside_batch) {
    Ceiling sum = ceiling_of(situation, is_beside_batch);
    const uint64_t video_room = within_margin(situation.video);
    const uint64_t video = sum.incoming(Need::video);
    const uint64_t anywhere = sum.incoming(Need::anywhere);
    const uint64_t mapped = sum.incoming(Need::mapped);

    Fit fit{.video_bytes = sum.staying + video + anywhere};
    bool fits = false;
    if (is_one_heap(situation)) {
        fit.video_bytes += mapped;
        fits = fit.fits_video = fit.video_bytes <= video_room;
        fit.may_blame_video = !fits && video + anywhere + mapped != 0;
        fit.may_blame_system = false;
    } else {
        // Resources leave whole, so the last one to go may overshoot by its size.
        const auto leaving_for = [&](uint64_t bytes) -> uint64_t {
            const uint64_t excess = minus(sum.staying + sum.leavable + bytes, video_room);
            if (bytes == 0) return 0;
            // Closing holes takes room for one resource on its way.
            if (excess == 0)
                return situation.committed_bytes + bytes > situation.video.least
                           ? sum.largest_sharing
                           : 0;
            return std::max(sum.largest_sharing,
                            std::min(sum.leavable, excess + sum.largest_leavable));
        };
        const auto system_takes = [&](uint64_t bytes) {
            return bytes == 0 || sum.in_system + bytes <= within_margin(situation.system);
        };
        const bool video_holds_all = fit.video_bytes <= video_room;
        const bool video_holds_required = !sum.needs_video || sum.staying + video <= video_room;
        const uint64_t leaving = leaving_for(video + anywhere);
        const bool fits_split =
            video_holds_required && system_takes(leaving_for(video) + anywhere + mapped);
        fit.system_bytes = sum.in_system + leaving + mapped;
        fit.fits_video = video_holds_all && system_takes(leaving + mapped);
        fits = fit.fits_video || (fits_split && !sum.may_spill);
        const bool has_a_way = fit.fits_video || fits_split;
        fit.may_blame_video = !has_a_way && !video_holds_all && video + anywhere != 0;
        const uint64_t relocated =
            std::min(sum.raw, minus(fit.video_bytes, video_room) + sum.largest_raw);
        fit.may_blame_system =
            !has_a_way && !system_takes(leaving + anywhere + mapped +
                                        (video_holds_all ? 0 : sum.yielding + relocated));
    }
    fit.verdict = fits                                          ? Verdict::fits
                  : fit.may_blame_video || fit.may_blame_system ? Verdict::margin
                                                                : Verdict::has_a_way;
    return fit;
}

// ---- From below. What does not fit by these sums surely does not.

bool cannot_move(const Holding& holding) {
    return is_held(holding) && !holding.is_dynamic;
}

struct Floor {
    uint64_t video = 0;  // What has to be there at once, with an empty batch.
    uint64_t referenced_video = 0;
    uint64_t system = 0;
    uint64_t total = 0;
    uint64_t largest_anywhere = 0;
    bool brings_video = false;
    bool brings_any = false;
};

Floor floor_of(const Situation& situation) {
    Floor sum;
    for (const Holding& holding : situation.holdings) {
        if (holding.is_dynamic) continue;
        const bool stays = holding.has_storage() && cannot_move(holding);
        if (holding.need == Need::video || (stays && holding.block.is_video)) {
            sum.video += holding.size;
        } else if (stays) {
            sum.system += holding.size;
        } else if (holding.is_referenced && holding.block.is_video && !holding.is_raw) {
            // Raw memory can be relocated while a batch references it.
            sum.referenced_video += holding.size;
        }
        const bool is_data = holding.has_storage() && holding.has_contents && !holding.is_offered;
        if (stays || is_data || holding.need != Need::none) sum.total += holding.size;
        if (!is_incoming(holding)) continue;
        sum.brings_any = true;
        sum.brings_video = sum.brings_video || holding.need == Need::video;
        if (holding.need != Need::video) {
            sum.largest_anywhere =
                std::max(sum.largest_anywhere, std::min(holding.size, holding.largest_piece));
        }
    }
    return sum;
}

bool is_mapped(const Spec& spec) {
    const bool is_dynamic_buffer = (spec.flags & VIDMM_CREATE_DYNAMIC) != 0 && !spec.is_image();
    return is_dynamic_buffer || spec.intent != VIDMM_INTENT_GPU;
}

}  // namespace

Fit assess(const Situation& situation) {
    Fit fit = assess_from_above(situation, true);
    const Fit alone = fit.verdict == Verdict::fits ? fit : assess_from_above(situation, false);
    fit.fits_alone = alone.verdict == Verdict::fits;
    fit.has_members = std::ranges::any_of(situation.holdings, [](const Holding& holding) {
        return holding.is_member && !holding.is_pinned;
    });
    fit.has_raw = std::ranges::any_of(situation.holdings, &Holding::is_raw);
    if (fit.verdict != Verdict::margin) return fit;

    const Floor sum = floor_of(situation);
    const uint64_t video = situation.video.most;
    const uint64_t system = situation.system.most;
    if (sum.brings_video && sum.video > video) {
        fit.verdict = Verdict::cannot_fit;
        fit.may_blame_system = false;
    } else if ((sum.brings_any && sum.total > video + system) ||
               sum.largest_anywhere >
                   std::max(minus(video, sum.video), minus(system, sum.system))) {
        fit.verdict = Verdict::cannot_fit;
    } else if (situation.has_batch && fit.fits_alone && sum.brings_video &&
               sum.video + sum.referenced_video > video) {
        fit.verdict = Verdict::crowded;
    }
    return fit;
}

Block block_of(Rig& rig, VkDeviceMemory memory) {
    if (memory == VK_NULL_HANDLE) return {};
    const std::optional<devices::MemoryInfo> info = rig.emulation().memory_info(memory);
    if (!info) throw Failure("a resource lies in memory that the device does not have");
    return {memory, info->size, info->is_local};
}

uint64_t beside_other_allocators(Rig& rig, uint64_t driver_budget) {
    devices::Emulation& emulation = rig.emulation();
    const uint64_t heap = emulation.memory_properties().memoryHeaps[emulation.video_heap()].size;
    return minus(std::min(driver_budget, heap), std::min(heap / 16, 256 * MiB));
}

Holding holding_of(Rig& rig, const Spec& spec, vidmm_resource resource, uint64_t size) {
    const uint64_t granularity = rig.gpu.info().properties.limits.bufferImageGranularity;
    const bool is_stable = spec.residence == VIDMM_STABLE;
    const uint64_t unit = std::max(
        {is_stable ? 64 * KiB : 256, uint64_t{spec.alignment}, spec.is_image() ? granularity : 0});
    Holding holding{.size = size,
                    .largest_piece = is_stable ? kPageBytes : UINT64_MAX,
                    .is_pinned = spec.residence == VIDMM_PINNED,
                    .is_required = spec.residence == VIDMM_REQUIRED,
                    .is_dynamic = (spec.flags & VIDMM_CREATE_DYNAMIC) != 0,
                    .is_raw = (spec.flags & VIDMM_CREATE_MOVABLE) != 0,
                    .is_video_only = (spec.flags & VIDMM_CREATE_VIDEO_MEMORY_ONLY) != 0};
    if (resource != 0) {
        const vidmm_resource_info info = rig.query(resource);
        holding.size = info.size;
        holding.block = block_of(rig, info.memory);
        holding.offset = info.memory_offset;
        holding.is_offered = info.offer_state != VIDMM_STATE_IN_USE;
    }
    holding.padded_size = (holding.size + unit - 1) / unit * unit;
    return holding;
}

std::array<Holding, 2> split_by_memory(const Holding& stable, uint64_t video_bytes) {
    // A query does not tell the blocks of pages, so each part gets one that the device has not.
    const auto part = [&](bool is_video, uint64_t size) {
        Holding holding = stable;
        holding.size = holding.offset = size;
        holding.padded_size = size + (size != 0 ? stable.padded_size - stable.size : 0);
        holding.block = {std::bit_cast<VkDeviceMemory>(UINT64_MAX), UINT64_MAX, is_video};
        // A lock pins no page, and a batch may have referenced only some.
        holding.was_referenced |= std::exchange(holding.is_referenced, false);
        holding.is_locked = false;
        return holding;
    };
    return {part(true, video_bytes), part(false, stable.size - video_bytes)};
}

Need need_to_copy(const Spec& spec) {
    if (is_mapped(spec)) return Need::mapped;
    return (spec.flags & VIDMM_CREATE_VIDEO_MEMORY_ONLY) != 0 ? Need::video : Need::anywhere;
}

Need need_to_reference(const Spec& spec) {
    return spec.residence == VIDMM_REQUIRED && !is_mapped(spec) ? Need::video : need_to_copy(spec);
}

std::string Fit::describe() const {
    constexpr std::array kNames{"fits", "has a way", "in the margin", "crowded", "cannot fit"};
    return std::string(kNames.at(static_cast<size_t>(verdict))) + " (at most " +
           size_text(video_bytes) + " of video and " + size_text(system_bytes) + " of system)";
}

std::string size_text(uint64_t bytes) {
    if (bytes < 64 * KiB) return std::to_string(bytes) + " B";
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%.2f MiB", static_cast<double>(bytes) / MiB);
    return text.data();
}

}  // namespace vidmm::test::simulation
