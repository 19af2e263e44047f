// The names and tags that a program gives its resources. Under the manager's lock.
#pragma once

#include "core/base/base.hpp"

namespace vidmm::core {

// The terminated name follows it.
struct Label {
    uint64_t tag;

    [[nodiscard]] const char* name() const { return reinterpret_cast<const char*>(this + 1); }
};

// Short labels come from free lists by size, since the host allocator would be a large part of the
// cost of a resource's life.
class Labels {
public:
    explicit Labels(HostMemory* memory) : memory_(memory), slabs_(kFirstSlab, memory) {}

    Label* make(const char* name, uint64_t tag);
    void free(Label* label) noexcept;

private:
    static constexpr size_t kStep = 16;
    static constexpr size_t kLargestListed = 256;
    static constexpr size_t kFirstSlab = 4 * kKiB;

    struct Unused {
        Unused* next;
    };

    static size_t size_for(size_t name_length) {
        return align_up(sizeof(Label) + name_length + 1, kStep);
    }
    [[gnu::noinline]] void* allocate(size_t size);

    HostMemory* memory_;
    std::pmr::monotonic_buffer_resource slabs_;
    std::array<Unused*, kLargestListed / kStep + 1> unused_{};  // By size.
};

}  // namespace vidmm::core
