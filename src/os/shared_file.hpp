// A small file in memory that several processes map, sleep on, and mark while they live.
#pragma once

#include "os/descriptor.hpp"

namespace vidmm::os {

class SharedFile {
public:
    // Zeroed, and sealed so that no process can pull it from under another's mapping.
    static Descriptor create(size_t size);
    // Whether `create` could have made it.
    static bool is_one(int descriptor, size_t size) noexcept;

    // Borrows the descriptor.
    SharedFile(int descriptor, size_t size);
    ~SharedFile();
    SharedFile(const SharedFile&) = delete;
    SharedFile& operator=(const SharedFile&) = delete;

    [[nodiscard]] std::byte* data() const { return data_; }
    // For another process. It does not keep this object's mark alive.
    [[nodiscard]] Descriptor share() const { return Descriptor::duplicate(own_.get()); }

    // A mark is a number that stays set until this object or its process ends, however that comes.
    // An object sets at most one.
    void mark(uint32_t number);
    // Whether any object has set one in the range.
    [[nodiscard]] bool is_marked(uint32_t first, uint32_t count) const;

    // `word` lies in the file. Returns at once unless it equals `expected`, and may return early.
    static void sleep(const std::atomic<uint32_t>& word, uint32_t expected, uint64_t timeout_ns);
    static void wake_all(const std::atomic<uint32_t>& word) noexcept;

private:
    Descriptor own_;
    std::byte* data_ = nullptr;
    void* anchor_ = nullptr;  // The mapping that keeps the mark.
    size_t size_;
};

}  // namespace vidmm::os
