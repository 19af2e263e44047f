#include "os/keyed_mutex.hpp"

#include <cstring>

namespace vidmm::os {
namespace {

constexpr uint32_t kFree = 0;
constexpr uint32_t kAbandoned = UINT32_MAX;  // No object has this number, so it counts as dead.
constexpr uint32_t kNumbers = kAbandoned - 1;

constexpr uint32_t holder_of(uint64_t word) {
    return static_cast<uint32_t>(word);
}

// The upper half counts changes, so that a word never comes back while a key is being compared.
constexpr uint64_t next_word(uint64_t word, uint32_t holder) {
    return ((word >> 32) + 1) << 32 | holder;
}

[[noreturn]] void refuse_mutex(const char* why) {
    core::fail(VIDMM_ERROR_BAD_RECORD, "the share's first descriptor %s", why);
}

}  // namespace

// The start of the file; the label follows. A change here needs a new version of the record.
struct KeyedMutex::State {
    std::atomic<uint64_t> word;
    std::atomic<uint64_t> key;
    std::array<std::atomic<uint64_t>, 2> note;
    std::atomic<uint32_t> changes;
    std::atomic<uint32_t> users;  // So far.
};
static_assert(std::atomic<uint64_t>::is_always_lock_free);

Descriptor KeyedMutex::create(std::span<const uint8_t> label) {
    const size_t size = sizeof(State) + label.size();
    Descriptor descriptor = SharedFile::create(size);
    const SharedFile file(descriptor.get(), size);
    std::memcpy(file.data() + sizeof(State), label.data(), label.size());
    return descriptor;
}

int KeyedMutex::checked_file(int descriptor, size_t label_size) {
    if (!SharedFile::is_one(descriptor, sizeof(State) + label_size)) {
        refuse_mutex("is not the keyed mutex of this record");
    }
    return descriptor;
}

KeyedMutex::KeyedMutex(int descriptor, std::span<const uint8_t> label)
    : file_(checked_file(descriptor, label.size()), sizeof(State) + label.size()) {
    if (std::memcmp(file_.data() + sizeof(State), label.data(), label.size()) != 0) {
        refuse_mutex("belongs to another record, or this one was altered");
    }
    number_ = 1 + state().users++ % kNumbers;
    file_.mark(number_);
}

KeyedMutex::State& KeyedMutex::state() const {
    return *reinterpret_cast<State*>(file_.data());
}

bool KeyedMutex::has_other_users() const {
    return file_.is_marked(1, number_ - 1) || file_.is_marked(number_ + 1, kNumbers - number_);
}

std::optional<KeyedMutex::Grant> KeyedMutex::try_acquire(uint64_t key) {
    State& shared = state();
    uint64_t word = shared.word;
    do {
        const uint32_t holder = holder_of(word);
        if (holder == kFree ? shared.key != key : file_.is_marked(holder, 1)) return {};
    } while (!shared.word.compare_exchange_strong(word, next_word(word, number_)));
    return Grant{holder_of(word) != kFree, {shared.note[0], shared.note[1]}};
}

void KeyedMutex::release(uint64_t key, const Note& note) noexcept {
    state().key = key;
    std::ranges::copy(note, state().note.begin());
    pass_to(kFree);
}

void KeyedMutex::abandon() noexcept {
    if (holder_of(state().word) == number_) pass_to(kAbandoned);
}

void KeyedMutex::pass_to(uint32_t holder) noexcept {
    State& shared = state();
    shared.word = next_word(shared.word, holder);
    ++shared.changes;
    SharedFile::wake_all(shared.changes);
}

uint32_t KeyedMutex::changes() const {
    return state().changes;
}

void KeyedMutex::sleep(uint32_t changes_seen, uint64_t timeout_ns) const {
    SharedFile::sleep(state().changes, changes_seen, timeout_ns);
}

}  // namespace vidmm::os
