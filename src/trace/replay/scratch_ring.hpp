// A mapped buffer of fixed size that verification's copies pass through, first in, first out.
#pragma once

#include <vidmm/vidmm.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>

#include "trace/replay/manager.hpp"

namespace vidmm::trace::replay {

class ScratchRing {
public:
    // Pinned, in a VkDeviceMemory of its own, so that it shares no block with the trace's data.
    ScratchRing(const Manager& manager, vidmm_intent intent, uint64_t size, const char* name);
    ~ScratchRing();
    ScratchRing(const ScratchRing&) = delete;
    ScratchRing& operator=(const ScratchRing&) = delete;

    [[nodiscard]] vidmm_resource resource() const { return resource_; }
    [[nodiscard]] VkBuffer buffer() const { return range_.buffer; }

    // An offset that suits any format. Waits for earlier submissions if it must, and is null when
    // only unsubmitted copies are in the way.
    std::optional<uint64_t> find_room(uint64_t size);
    // These two take what find_room just gave, until the next submission has run.
    void put(uint64_t offset, std::span<const std::byte> bytes);
    void expect(uint64_t offset, uint64_t size, Backend::Receiver receiver);

    void submitted(uint64_t value);
    // Calls the receivers of the submissions up to `value`, which have run.
    void finished(uint64_t value);

private:
    static constexpr uint64_t kUnsubmitted = UINT64_MAX;

    struct Copy {
        uint64_t offset;
        uint64_t size;
        Backend::Receiver receiver;  // Empty for bytes that the GPU reads.
        uint64_t value = kUnsubmitted;
    };

    [[nodiscard]] std::optional<uint64_t> free_offset(uint64_t size) const;
    [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(range_.data); }

    const Manager& manager_;
    vidmm_resource resource_ = 0;
    vidmm_buffer_range range_{};
    std::deque<Copy> copies_;
};

}  // namespace vidmm::trace::replay
