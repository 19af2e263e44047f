// What a command buffer or a descriptor set names, as the program's own handles. They are looked up
// only at a submit, so recording takes no lock.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace vidmm::layers::memory {

struct Use {
    enum class Kind : uint8_t {
        none,
        buffer,
        image,
        buffer_view,
        image_view,
        set,
        framebuffer,
        commands
    };

    uint64_t handle = 0;
    // Of a buffer, in these units. Heat needs no more, and like uses then look the same.
    static constexpr uint64_t kUnit = uint64_t{256} << 10;
    uint32_t begin = 0;
    uint32_t end = UINT32_MAX;
    Kind kind = Kind::none;
    bool is_write = false;
    bool is_transfer = false;

    static Use of_buffer(uint64_t buffer, uint64_t offset, uint64_t size, bool is_write = false) {
        const bool is_rest = size >= kUnit * UINT32_MAX - offset;
        return {buffer, static_cast<uint32_t>(offset / kUnit),
                is_rest ? UINT32_MAX : static_cast<uint32_t>((offset + size + kUnit - 1) / kUnit),
                Kind::buffer, is_write};
    }
    static Use of(Kind kind, uint64_t handle, bool is_write = false) {
        return {.handle = handle, .kind = kind, .is_write = is_write};
    }
    bool operator==(const Use&) const = default;
};

// It drops most repeats, which is all that its size and a submit's time need.
class UseList {
public:
    void add(const Use& use) {
        if (use.handle == 0) return;
        uint32_t& seen = seen_[(use.handle + use.begin) * 0x9E3779B97F4A7C15ULL >> 56];
        if (seen < uses_.size() && uses_[seen] == use) return;
        seen = static_cast<uint32_t>(uses_.size());
        uses_.push_back(use);
    }
    void clear() { uses_.clear(); }
    [[nodiscard]] std::span<const Use> all() const { return uses_; }

    bool is_wanted = true;
    bool is_secondary = false;  // Its command buffer.

private:
    std::vector<Use> uses_;
    std::array<uint32_t, 256> seen_{};  // Positions in `uses_`, by hash.
};

}  // namespace vidmm::layers::memory
