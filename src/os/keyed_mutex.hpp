// A keyed mutex between processes that survives its holder.
//
// A robust pthread mutex would belong to a thread, and this one belongs to an object. Its state is
// one word that names the holder, so no process can die half way through a change. Each object
// marks the file with its own number, and a holder whose mark is gone is dead.
#pragma once

#include <span>

#include "os/shared_file.hpp"

namespace vidmm::os {

class KeyedMutex {
public:
    // What each holder leaves for the next. It starts as zeros.
    using Note = std::array<uint64_t, 2>;
    struct Grant {
        bool was_abandoned;
        Note note;
    };

    // Free, with key 0. The file keeps a copy of the label.
    static Descriptor create(std::span<const uint8_t> label);

    // Borrows the descriptor. Fails unless `create` made it, with that label.
    KeyedMutex(int descriptor, std::span<const uint8_t> label);
    ~KeyedMutex() { abandon(); }
    KeyedMutex(const KeyedMutex&) = delete;
    KeyedMutex& operator=(const KeyedMutex&) = delete;

    [[nodiscard]] Descriptor share() const { return file_.share(); }
    [[nodiscard]] bool has_other_users() const;

    std::optional<Grant> try_acquire(uint64_t key);
    void release(uint64_t key, const Note& note) noexcept;
    // Does nothing unless this object holds it.
    void abandon() noexcept;

    // Read `changes` before a try. Nothing wakes a sleeper when the holder dies, so sleep briefly.
    [[nodiscard]] uint32_t changes() const;
    void sleep(uint32_t changes_seen, uint64_t timeout_ns) const;

private:
    struct State;
    static int checked_file(int descriptor, size_t label_size);
    [[nodiscard]] State& state() const;
    void pass_to(uint32_t holder) noexcept;

    SharedFile file_;
    uint32_t number_ = 0;
};

}  // namespace vidmm::os
