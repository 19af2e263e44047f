// Finds an object by the loader's dispatch key, without a lock.
#pragma once

#include <array>
#include <atomic>

namespace vidmm::layers::memory {

template <class T>
class Registry {
public:
    // False if it is full.
    bool add(void* key, T* object) {
        for (Slot& slot : slots_) {
            if (T* none = nullptr; !slot.object.compare_exchange_strong(none, object)) continue;
            slot.key = key;
            return true;
        }
        return false;
    }
    [[nodiscard]] T* find(void* key) const {
        for (const Slot& slot : slots_) {
            if (slot.key.load(std::memory_order_acquire) == key)
                return slot.object.load(std::memory_order_relaxed);
        }
        return nullptr;
    }
    void remove(void* key) {
        for (Slot& slot : slots_) {
            if (slot.key != key) continue;
            slot.key = nullptr;
            slot.object = nullptr;
        }
    }

private:
    struct Slot {
        std::atomic<void*> key{nullptr};
        std::atomic<T*> object{nullptr};
    };
    std::array<Slot, 256> slots_;
};

}  // namespace vidmm::layers::memory
