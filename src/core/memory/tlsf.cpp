#include "core/memory/tlsf.hpp"

namespace vidmm::core {

uint32_t FreeBins::first_filled(uint32_t from) const {
    uint32_t octave = from / kSteps;
    uint32_t steps = steps_[octave] & (~0U << (from % kSteps));
    if (steps == 0) {
        const uint64_t above = octaves_ & (~1ULL << octave);
        if (above == 0) return kNone;
        octave = static_cast<uint32_t>(std::countr_zero(above));
        steps = steps_[octave];
    }
    return octave * kSteps + static_cast<uint32_t>(std::countr_zero(steps));
}

void Tlsf::grow() {
    const uint32_t old_size = nodes_.size();
    nodes_.grow_to(old_size + 1);
    for (uint32_t index = nodes_.size(); index-- > old_size;) give_spare(index);
}

uint32_t Tlsf::take_spare() noexcept {
    const uint32_t index = spare_;
    spare_ = nodes_[index].next_free;
    --spare_count_;
    return index;
}

void Tlsf::give_spare(uint32_t index) noexcept {
    nodes_[index].next_free = spare_;
    spare_ = index;
    ++spare_count_;
}

void Tlsf::bin(FreeBins* bins, uint32_t index) noexcept {
    Range& range = nodes_[index];
    range.link = Range::kNoLink;
    range.next_free = kNone;
    if (bins == nullptr) return;
    const uint32_t bin = FreeBins::bin_of(range.size);
    range.next_free = bins->heads_[bin];
    if (range.next_free != kNone) nodes_[range.next_free].link = index;
    bins->heads_[bin] = index;
    bins->steps_[bin / FreeBins::kSteps] |= 1U << (bin % FreeBins::kSteps);
    bins->octaves_ |= 1ULL << (bin / FreeBins::kSteps);
}

void Tlsf::unbin(FreeBins* bins, uint32_t index) noexcept {
    if (bins == nullptr) return;
    const Range& range = nodes_[index];
    if (range.next_free != kNone) nodes_[range.next_free].link = range.link;
    if (range.link != Range::kNoLink) {
        nodes_[range.link].next_free = range.next_free;
        return;
    }
    const uint32_t bin = FreeBins::bin_of(range.size);
    bins->heads_[bin] = range.next_free;
    if (range.next_free != kNone) return;
    uint32_t& steps = bins->steps_[bin / FreeBins::kSteps];
    steps &= ~(1U << (bin % FreeBins::kSteps));
    if (steps == 0) bins->octaves_ &= ~(1ULL << (bin / FreeBins::kSteps));
}

uint32_t Tlsf::add_block(FreeBins* bins, uint32_t block, uint64_t size) noexcept {
    const uint32_t index = take_spare();
    nodes_[index] = {.size = size, .block = block};
    bin(bins, index);
    return index;
}

void Tlsf::remove_block(FreeBins* bins, uint32_t only_range) noexcept {
    unbin(bins, only_range);
    give_spare(only_range);
}

uint32_t Tlsf::find(const FreeBins& bins, uint64_t size, uint64_t alignment) const {
    // Ranges in the request's own bin and just above it may or may not hold it. A few probes there
    // find the exact fits that resources of equal size leave behind.
    constexpr int kProbes = 4;
    const uint32_t sure_bin = FreeBins::bin_of(size + alignment - kRangeUnit) + 1;
    int probes = kProbes;
    uint32_t bin = bins.first_filled(FreeBins::bin_of(size));
    for (; bin < sure_bin && probes > 0; bin = bins.first_filled(bin + 1)) {
        for (uint32_t index = bins.heads_[bin]; index != kNone && probes-- > 0;) {
            if (nodes_[index].holds(size, alignment)) return index;
            index = nodes_[index].next_free;
        }
    }
    if (bin < sure_bin) bin = bins.first_filled(sure_bin);
    return bin == kNone ? kNone : bins.heads_[bin];
}

uint32_t Tlsf::split(uint32_t index, uint64_t front_size) noexcept {
    const uint32_t rest = take_spare();
    Range& front = nodes_[index];
    nodes_[rest] = {.size = front.size - front_size,
                    .offset = static_cast<uint32_t>(front.offset + front_size),
                    .block = front.block,
                    .before = index,
                    .after = front.after};
    if (front.after != kNone) nodes_[front.after].before = rest;
    front.after = rest;
    front.size = front_size;
    return rest;
}

uint32_t Tlsf::carve(FreeBins* bins, uint32_t index, uint64_t size, uint64_t alignment) noexcept {
    unbin(bins, index);
    const uint64_t offset = nodes_[index].offset;
    if (const uint64_t padding = align_up(offset, alignment) - offset; padding != 0) {
        const uint32_t front = index;
        index = split(front, padding);
        bin(bins, front);
    }
    if (nodes_[index].size > size) bin(bins, split(index, size));
    nodes_[index].set_allocation(kNone);
    return index;
}

void Tlsf::absorb_next(uint32_t index) noexcept {
    Range& range = nodes_[index];
    const uint32_t next = range.after;
    range.size += nodes_[next].size;
    range.after = nodes_[next].after;
    if (range.after != kNone) nodes_[range.after].before = index;
    give_spare(next);
}

uint32_t Tlsf::release(FreeBins* bins, uint32_t index) noexcept {
    const uint32_t after = nodes_[index].after;
    if (after != kNone && nodes_[after].is_free()) {
        unbin(bins, after);
        absorb_next(index);
    }
    const uint32_t before = nodes_[index].before;
    if (before != kNone && nodes_[before].is_free()) {
        unbin(bins, before);
        absorb_next(before);
        index = before;
    }
    bin(bins, index);
    return index;
}

}  // namespace vidmm::core
