// A hash table of spare allocations, chained through their `next`. The newest comes first, since it
// is the likeliest to be in the CPU's cache.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

class SpareTable {
public:
    static constexpr uint32_t kParts = 8;

    SpareTable() { first_.fill(kNone); }

    [[nodiscard]] bool empty() const { return count_ == 0; }

    template <class Records>
    void add(const Records& records, uint64_t key, uint32_t index) noexcept {
        const uint32_t bucket = bucket_of(key);
        records[index].next = std::exchange(first_[bucket], index);
        filled_[bucket / 64] |= uint64_t{1} << bucket % 64;
        ++count_;
    }

    // The link that leads to one of the first few of that key for which `suits` is true, or null.
    // `suits` also meets those of other keys.
    template <class Records, class Suits>
    uint32_t* find(const Records& records, uint64_t key, Suits suits) {
        constexpr uint32_t kMostTried = 32;
        uint32_t* link = &first_[bucket_of(key)];
        for (uint32_t tried = 0; *link != kNone && tried < kMostTried; ++tried) {
            if (suits(records[*link])) return link;
            link = &records[*link].next;
        }
        return nullptr;
    }

    template <class Records>
    auto& remove(const Records& records, uint32_t& link) noexcept {
        auto& record = records[link];
        link = record.next;
        --count_;
        return record;
    }

    // Calls `visit` with the link to each. It may remove that one, and then returns true.
    template <class Records, class Visit>
    void for_each(const Records& records, Visit visit) {
        for (uint32_t part = 0; part < kParts; ++part) for_each_in_part(records, part, visit);
    }
    template <class Records, class Visit>
    void for_each_in_part(const Records& records, uint32_t part, Visit visit) {
        for (uint32_t word = part; word < filled_.size(); word += kParts) {
            for_each_bit(filled_[word], [&](uint32_t bit) {
                uint32_t& first = first_[word * 64 + bit];
                for (uint32_t* link = &first; *link != kNone;) {
                    if (!visit(*link)) link = &records[*link].next;
                }
                if (first == kNone) filled_[word] &= ~(uint64_t{1} << bit);
            });
        }
    }

private:
    static constexpr uint32_t kBucketBits = 12;

    static uint32_t bucket_of(uint64_t key) {
        return static_cast<uint32_t>(key * 0x9E3779B97F4A7C15 >> (64 - kBucketBits));
    }

    uint32_t count_ = 0;
    std::array<uint64_t, (1U << kBucketBits) / 64> filled_{};  // Buckets that may hold any.
    std::array<uint32_t, 1U << kBucketBits> first_{};
};

}  // namespace vidmm::core
