#include "vulkan/transfer_waves.hpp"

#include <map>
#include <numeric>
#include <unordered_map>

namespace vidmm::vulkan {
namespace {

using core::Endpoint;
using core::Transfer;

// Wave w has two steps: its barrier is 2w, and its copies are 2w + 1. Nothing within one step is
// ordered, not even two transitions, so transfers that touch the same memory share no step.
struct Steps {
    uint32_t first = 0;
    uint32_t end = 0;
};

Steps steps_from(uint32_t earliest, const Transfer& transfer) {
    const uint32_t barrier = earliest + earliest % 2;
    if (!is_copy(transfer)) return {barrier, barrier + 1};
    if (transfer.from.is_image || transfer.to.is_image) return {barrier, barrier + 3};
    return {earliest | 1, (earliest | 1) + 1};
}

// The last transfer to touch each byte of a block. A read counts too: that of an image changes its
// layout, and the bytes of a buffer are seldom read twice.
class LastTouches {
public:
    explicit LastTouches(core::HostMemory* memory) : runs_(memory) {}

    // Returns the step at which the earlier transfers have left these bytes.
    uint32_t touch(uint64_t begin, uint64_t end, uint32_t transfer, std::span<const Steps> steps) {
        uint32_t free_from = 0;
        auto run = first_to_end_after(begin);
        while (run != runs_.end() && run->second.begin < end) {
            Run& old = run->second;
            free_from = std::max(free_from, steps[old.transfer].end);
            if (old.begin < begin) runs_.emplace_hint(run, begin, old);
            if (run->first >= end) {
                old.begin = end;
                break;
            }
            run = runs_.erase(run);
        }
        // A run with the same end is taken over.
        latest_ = runs_.insert_or_assign(run, end, Run{begin, transfer});
        return free_from;
    }

private:
    struct Run {
        uint64_t begin;
        uint32_t transfer;
    };
    using Runs = std::pmr::map<uint64_t, Run>;  // By where each ends.

    // Most ranges were just vacated, or lie above all the others, and need no search.
    Runs::iterator first_to_end_after(uint64_t byte) {
        if (runs_.empty() || runs_.rbegin()->first <= byte) return runs_.end();
        if (latest_->second.begin <= byte && byte < latest_->first) return latest_;
        return runs_.upper_bound(byte);
    }

    Runs runs_;
    Runs::iterator latest_;
};

// Tells when copies that follow each other are of different subresources of one image, as those
// that fill a texture are. They are if they ascend, by mip first or by layer first.
class SubresourceSeries {
public:
    bool continues_with(const Transfer& next) {
        const Transfer* last = std::exchange(last_, &next);
        const uint64_t image = image_of(next);
        const uint64_t last_image = std::exchange(last_image_, image);
        if (last != nullptr && last->kind == next.kind && image != 0 && last_image == image) {
            const vidmm_region& a = last->footprint.region;
            const vidmm_region& b = next.footprint.region;
            by_mip_ = by_mip_ && std::tie(a.mip, a.layer) < std::tie(b.mip, b.layer);
            by_layer_ = by_layer_ && std::tie(a.layer, a.mip) < std::tie(b.layer, b.mip);
            if (by_mip_ || by_layer_) return true;
        }
        by_mip_ = by_layer_ = true;
        return false;
    }

private:
    // 0 unless it copies one whole subresource. Synchronization validation takes a part of a
    // compressed one to reach into the next.
    static uint64_t image_of(const Transfer& transfer) {
        const bool is_write = transfer.kind == Transfer::Kind::write;
        if (!is_write && transfer.kind != Transfer::Kind::read) return 0;
        const Endpoint& own = is_write ? transfer.to : transfer.from;
        const bool is_whole = own.is_image && transfer.image->subresource_filled_by(
                                                  transfer.footprint) != core::kNone;
        return is_whole ? own.object : 0;
    }

    const Transfer* last_ = nullptr;
    uint64_t last_image_ = 0;
    bool by_mip_ = true;
    bool by_layer_ = true;
};

uint64_t end_of(const Transfer& transfer, const Endpoint& side) {
    if (side.is_image || !is_copy(transfer)) return side.start + side.allocation_bytes;
    const bool is_packed =
        transfer.kind == (&side == &transfer.from ? Transfer::Kind::write : Transfer::Kind::read);
    const bool is_swapped_out = transfer.image != nullptr && !is_packed;
    return side.start + (is_swapped_out ? transfer.image->packed_size : transfer.footprint.size);
}

// Each transfer goes as early as the memory that it touches allows.
void order_by_memory(core::HostMemory* memory, std::span<const Transfer> transfers,
                     core::Vector<Steps>& steps) {
    std::pmr::unordered_map<uint32_t, LastTouches> blocks(memory);
    SubresourceSeries series;
    for (uint32_t index = 0; index < transfers.size(); ++index) {
        const Transfer& transfer = transfers[index];
        const bool is_in_series = series.continues_with(transfer);
        uint32_t earliest = 0;
        for (const Endpoint* side : {&transfer.from, &transfer.to}) {
            if (side->object == 0 || transfer.kind == Transfer::Kind::bind) continue;
            LastTouches& touches = blocks.try_emplace(side->block, memory).first->second;
            const uint32_t free_from =
                touches.touch(side->start, end_of(transfer, *side), index, steps);
            // No copy of a series starts before the previous one, so the last stands for them all.
            earliest = std::max(
                earliest, is_in_series && side->is_image ? steps[index - 1].first : free_from);
        }
        steps[index] = steps_from(earliest, transfer);
    }
}

}  // namespace

TransferWaves::TransferWaves(core::HostMemory* memory, std::span<const Transfer> transfers)
    : ordered_(transfers.size(), memory), starts_(memory) {
    core::Vector<Steps> steps(transfers.size(), memory);
    if (std::ranges::any_of(transfers, &Transfer::follows_previous))
        order_by_memory(memory, transfers, steps);

    uint32_t last_wave = 0;
    for (const Steps& one : steps) last_wave = std::max(last_wave, one.first / 2);
    // A counting sort. Filling each wave from its end leaves its start behind.
    starts_.resize(size_t{last_wave} + 2);
    for (const Steps& one : steps) ++starts_[one.first / 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (size_t index = transfers.size(); index-- > 0;)
        ordered_[--starts_[steps[index].first / 2]] = &transfers[index];
}

}  // namespace vidmm::vulkan
