// Lists of indices, whose links are the `previous` and `next` of their records.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

struct IndexLinks {
    uint32_t previous = kNone;
    uint32_t next = kNone;
};

// Linked by `next` alone.
struct IndexQueue {
    uint32_t first = kNone;
    uint32_t last = kNone;

    [[nodiscard]] bool empty() const { return first == kNone; }

    template <class Records>
    void push_back(const Records& records, uint32_t index) noexcept {
        records[index].next = kNone;
        (last == kNone ? first : records[last].next) = index;
        last = index;
    }
};

struct IndexList {
    uint32_t first = kNone;
    uint32_t last = kNone;

    [[nodiscard]] bool empty() const { return first == kNone; }

    template <class Records>
    void push_back(const Records& records, uint32_t index) noexcept {
        records[index].previous = last;
        records[index].next = kNone;
        (last == kNone ? first : records[last].next) = index;
        last = index;
    }

    // `visit` may remove the index that it is given.
    template <class Records, class Visit>
    void for_each(const Records& records, Visit visit) const {
        for (uint32_t index = first; index != kNone;)
            visit(std::exchange(index, records[index].next));
    }

    template <class Records>
    void append(const Records& records, IndexList other) noexcept {
        if (other.empty()) return;
        records[other.first].previous = last;
        (last == kNone ? first : records[last].next) = other.first;
        last = other.last;
    }

    template <class Records>
    void remove(const Records& records, uint32_t index) noexcept {
        const uint32_t previous = records[index].previous;
        const uint32_t next = records[index].next;
        (previous == kNone ? first : records[previous].next) = next;
        (next == kNone ? last : records[next].previous) = previous;
    }
};

}  // namespace vidmm::core
