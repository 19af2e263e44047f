// What a program knows of its resources, down to each byte, with no idea of where they lie.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "support/spec.hpp"

namespace vidmm::test::simulation {

inline constexpr uint32_t kQueues = VIDMM_MAX_QUEUES;

// Packed bytes, and for each whether it has a known value.
struct Known {
    Bytes bytes;
    Bytes defined;

    static Known all(Bytes bytes);
    // Empty if `actual` agrees.
    [[nodiscard]] std::string differs_from(const uint8_t* actual) const;
    [[nodiscard]] uint64_t count() const;
};

// A range of a VkDeviceMemory.
struct Extent {
    VkDeviceMemory memory = VK_NULL_HANDLE;
    uint64_t offset = 0;
    uint64_t size = 0;

    [[nodiscard]] bool overlaps(const Extent& other) const {
        return memory == other.memory && offset < other.offset + other.size &&
               other.offset < offset + size;
    }
    bool operator==(const Extent&) const = default;
};

bool same_storage(const vidmm_binding& a, const vidmm_binding& b);
// Regions of an image do if they are of one subresource, since that has one layout.
bool overlap(const Spec& spec, const vidmm_region& a, const vidmm_region& b);

// What a query has to say. It may say either if an offer was discarded under a batch that had not
// ended.
enum class Written { no, either, yes };

// The contents of a resource from one discard to the next.
class Version {
public:
    explicit Version(const Spec& spec);

    [[nodiscard]] bool is_image() const { return spec_.is_image(); }
    Known read(const vidmm_region& region);
    void write(const vidmm_region& region, const Known& known);
    void forget();
    void copy(const Version& source) { contents_ = source.contents_; }

    // Of a buffer: which bytes anything may have written since the discard.
    static std::shared_ptr<Version> discarded(const Spec& spec);
    void mark_written(const vidmm_region& region);
    void mark_all_written() { unwritten_.clear(); }
    // How many unwritten bytes follow each other from there on.
    [[nodiscard]] uint64_t unwritten_from(uint64_t offset) const;

    Written written = Written::no;
    // Of a dynamic buffer: nothing has touched the bytes from here on.
    uint64_t append_at = 0;
    // Timeline values, for the semaphores between the program's own queues.
    std::array<uint64_t, kQueues> last_use{};
    std::array<uint64_t, kQueues> last_write{};

private:
    [[nodiscard]] size_t part_index(const vidmm_region& region) const;

    Spec spec_;
    std::vector<vidmm_region> parts_;
    std::vector<Known> contents_;
    Bytes unwritten_;  // 1 or 0 for each byte, or empty.
};

// What a member's storage held when the member moved on. Batches opened earlier still read there.
using Remains = std::optional<Version>;

struct Entity {
    struct Lock {
        vidmm_mapping mapping;
        vidmm_region region;
        bool writes;
        Known seen;
    };
    struct Rename {
        uint64_t cookie;
        std::shared_ptr<Version> version;
    };

    [[nodiscard]] bool is_dynamic() const { return (spec.flags & VIDMM_CREATE_DYNAMIC) != 0; }
    [[nodiscard]] bool is_ring() const { return is_dynamic() && !spec.is_image(); }
    [[nodiscard]] bool is_slice() const {
        return is_ring() || (spec.flags & VIDMM_CREATE_SLICE) != 0;
    }
    [[nodiscard]] bool is_mapped() const { return is_ring() || spec.intent != VIDMM_INTENT_GPU; }
    [[nodiscard]] bool is_stable() const { return spec.residence == VIDMM_STABLE; }
    [[nodiscard]] bool is_member() const { return sets != 0; }
    [[nodiscard]] bool is_available() const { return !is_offered && !lock; }
    [[nodiscard]] bool is_video_only() const {
        return (spec.flags & VIDMM_CREATE_VIDEO_MEMORY_ONLY) != 0;
    }
    [[nodiscard]] bool has_texels() const {
        return !spec.is_image() && (spec.usage & VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT) != 0;
    }
    [[nodiscard]] bool has_lasting_handles() const {
        return is_member() || is_stable() || pins != 0 ||
               (spec.residence == VIDMM_PINNED && !is_dynamic());
    }
    [[nodiscard]] bool is_streaming(const vidmm_region& region) const;
    // Through a set, only batches that begin from now on are promised the data.
    void end_streams() {
        if (!streams.empty()) ++revision;
        streams.clear();
    }

    vidmm_resource handle = 0;
    std::string name;
    Spec spec;
    bool gpu_writes = false;
    std::shared_ptr<Version> version;
    std::optional<Lock> lock;
    std::deque<Rename> renames;
    bool is_offered = false;
    bool was_dropped = false;
    uint32_t sets = 0;  // A mask.
    // What a pinned or stable resource, or a member, is known by.
    std::optional<vidmm_binding> lasting;
    // Rises when a batch opened earlier must stop trusting the descriptor that it has.
    uint64_t revision = 0;
    std::shared_ptr<Remains> remains = std::make_shared<Remains>();

    bool is_cached = false;  // The program asks for its keys.
    uint64_t key = 0;        // Of the present storage, if the program knows it.
    uint32_t pins = 0;
    Extent pinned_at;
    uint64_t awaited_until = 0;  // A frame. Until then, uploads may give way to another call.
    bool is_streamed = false;    // So commands touch one subresource at a time.
    std::vector<vidmm_region> streams;  // Until the program has seen all of them finish.
};

}  // namespace vidmm::test::simulation
