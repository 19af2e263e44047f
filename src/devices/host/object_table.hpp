// Owns the objects of one kind. Handles carry a generation, so a destroyed object is told from a
// live one at constant cost.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace vidmm::devices::host {

template <class Handle, class Object>
class ObjectTable {
public:
    explicit ObjectTable(const char* kind) : kind_(kind) {}

    [[nodiscard]] const char* kind() const { return kind_; }

    Handle add(Object object) {
        if (free_.empty()) {
            free_.push_back(static_cast<uint32_t>(slots_.size()));
            slots_.emplace_back();
        }
        const uint32_t index = free_.back();
        free_.pop_back();
        slots_[index].object = std::make_unique<Object>(std::move(object));
        return std::bit_cast<Handle>(uint64_t{slots_[index].generation} << 32 | index);
    }

    [[nodiscard]] Object* find(Handle handle) const {
        const auto bits = std::bit_cast<uint64_t>(handle);
        const auto index = static_cast<uint32_t>(bits);
        if (index >= slots_.size() || slots_[index].generation != bits >> 32) return nullptr;
        return slots_[index].object.get();
    }

    // `handle` is live.
    void remove(Handle handle) {
        const auto index = static_cast<uint32_t>(std::bit_cast<uint64_t>(handle));
        slots_[index].object.reset();
        if (++slots_[index].generation != 0) free_.push_back(index);
    }

private:
    struct Slot {
        std::unique_ptr<Object> object;
        uint32_t generation = 1;
    };

    const char* kind_;
    std::vector<Slot> slots_;
    std::vector<uint32_t> free_;
};

}  // namespace vidmm::devices::host
