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

    // Once a frame: `listed` then gives those that have ended since the last call.
    void list_ended() {
        listed_.clear();
        listed_.assign(ended_.begin(), ended_.end());
        ended_.clear();
    }
    void clear_list() noexcept { listed_.clear(); }
    [[nodiscard]] std::span<const uint64_t> listed() const { return listed_; }

private:
    ChunkedArray<uint64_t> keys_;  // By allocation; 0 for none.
    Vector<uint64_t> ended_;
    Vector<uint64_t> listed_;
    size_t live_count_ = 0;
    uint64_t last_key_ = 0;
};

}  // namespace vidmm::core
