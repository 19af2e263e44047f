// The keys by which a program's caches know allocations. An allocation gets one when it is first
// asked for, so a program without caches pays nothing. Under the manager's lock.
#pragma once

#include <span>

#include "core/base/base.hpp"

namespace vidmm::core {

class StorageKeys {
public:
    explicit StorageKeys(HostMemory* memory) : keys_(memory), ended_(memory), listed_(memory) {}

    uint64_t of(uint32_t allocation) {
        keys_.grow_to(allocation + 1);
        uint64_t& key = keys_[allocation];
        if (key != 0) return key;
        // Freeing storage cannot fail, so each key has its place among the ended ones.
        reserve_more(ended_, live_count_ + 1);
        ++live_count_;
        return key = ++last_key_;
    }
    // Does nothing if it has none.
    void end(uint32_t allocation) noexcept {
        if (allocation >= keys_.size() || keys_[allocation] == 0) return;
        ended_.push_back(std::exchange(keys_[allocation], 0));
        --live_count_;
    }

    // These two are for each vidmm_maintain, the first also for one that fails. A program that
    // reads the list at all must miss no key, though it may maintain twice in a row.
    void clear_list() noexcept {
        if (std::exchange(is_read_, false) || !was_ever_read_) listed_.clear();
    }
    void list_ended() {
        listed_.insert(listed_.end(), ended_.begin(), ended_.end());
        ended_.clear();
    }
    std::span<const uint64_t> read() noexcept {
        is_read_ = was_ever_read_ = true;
        return listed_;
    }

private:
    ChunkedArray<uint64_t> keys_;  // By allocation; 0 for none.
    Vector<uint64_t> ended_;
    Vector<uint64_t> listed_;
    size_t live_count_ = 0;
    uint64_t last_key_ = 0;
    bool is_read_ = false;
    bool was_ever_read_ = false;
};

}  // namespace vidmm::core
