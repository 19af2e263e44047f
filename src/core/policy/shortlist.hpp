// The cheapest ids of those that a search has seen, in order.
#pragma once

#include <optional>
#include <span>

#include "core/base/base.hpp"

namespace vidmm::core {

class Shortlist {
public:
    static constexpr size_t kLongest = 512;

    // Orders by priority, then by value, then by id.
    using Key = uint64_t;
    static Key key_of(uint32_t priority_rank, float value, uint32_t id) {
        return (uint64_t{priority_rank} << 32 | std::bit_cast<uint32_t>(value)) << kIdBits | id;
    }

    // A search is `begin`, any number of `add`, and `finish`. It keeps `length` ids, and starts
    // from those of the last search, for which `new_key` gives a key or nothing.
    template <class NewKey>
    void begin(size_t length, NewKey new_key) noexcept {
        length_ = length;
        bound_ = kUnbounded;
        const size_t old_end = std::exchange(end_, 0);
        for (size_t i = std::exchange(first_, 0); i < old_end; ++i) {
            if (const std::optional<Key> key = new_key(id_of(keys_[i]))) keys_[end_++] = *key;
        }
    }
    void add(Key key) noexcept {
        keys_[end_] = key;
        end_ += key < bound_;
        if (end_ >= 2 * length_) cut();
    }
    void finish() noexcept;

    // After a search: an id that has a new key.
    void insert(Key key) noexcept;
    // Fills in the first ids for which `is_valid` holds, and drops the others that it meets.
    template <class IsValid>
    size_t read(std::span<uint32_t> ids, IsValid is_valid) noexcept {
        size_t count = 0;
        size_t next = first_;
        for (; next < end_ && count < ids.size(); ++next) {
            if (!is_valid(id_of(keys_[next]))) continue;
            ids[count] = id_of(keys_[next]);
            keys_[first_ + count++] = keys_[next];
        }
        std::shift_right(&keys_[first_], &keys_[next],
                         static_cast<ptrdiff_t>(next - first_ - count));
        first_ = next - count;
        return count;
    }

    // Since the last search.
    [[nodiscard]] size_t dropped_count() const { return first_; }
    // Whether it has left out any id that it was given.
    [[nodiscard]] bool is_cut() const { return bound_ != kUnbounded; }

private:
    static constexpr uint32_t kIdBits = 24;
    static_assert(VIDMM_MAX_RESOURCES <= 1U << kIdBits);
    static constexpr Key kUnbounded = UINT64_MAX;

    static uint32_t id_of(Key key) { return static_cast<uint32_t>(key % (1U << kIdBits)); }
    void cut() noexcept;

    std::array<Key, 2 * kLongest + 1> keys_{};
    size_t first_ = 0;
    size_t end_ = 0;
    size_t length_ = 0;
    Key bound_ = kUnbounded;  // The least key that has been left out.
};

}  // namespace vidmm::core
