// Seeded random numbers that are the same with every standard library.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace vidmm::core::test {

class Dice {
public:
    explicit Dice(uint64_t seed) : state_(seed) {}

    // Both ends are included.
    uint64_t between(uint64_t least, uint64_t most) { return least + next() % (most - least + 1); }
    bool one_in(uint64_t count) { return next() % count == 0; }

    // Removes a random item, and returns it.
    template <class T>
    T draw(std::vector<T>& items) {
        std::swap(items[next() % items.size()], items.back());
        T item = std::move(items.back());
        items.pop_back();
        return item;
    }

private:
    // SplitMix64.
    uint64_t next() {
        uint64_t value = state_ += 0x9E3779B97F4A7C15;
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9;
        value = (value ^ value >> 27) * 0x94D049BB133111EB;
        return value ^ value >> 31;
    }

    uint64_t state_;
};

}  // namespace vidmm::core::test
