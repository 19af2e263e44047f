// The interface that a trace is replayed through. The byte model, pacing and counting sit above it,
// and so serve any face of the manager.
#pragma once

#include <vidmm/vidmm.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <stdexcept>
#include <vector>

#include "trace/event.hpp"
#include "trace/replay/layout.hpp"

namespace vidmm::trace::replay {

// The most that one `write` and one `read`, `read_back` or `gpu_write` is asked to move.
inline constexpr uint64_t kMaxWriteBytes = uint64_t{16} << 20;
inline constexpr uint64_t kMaxReadBytes = uint64_t{2} << 20;

// A call that still answers "submit first" after this many tries is an error. A trim takes a few,
// and most calls take one or two.
inline constexpr int kMaxTries = 1000;

// A call was refused for want of room.
class NoRoom : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

class EventQueue;

struct BackendOptions {
    vidmm_policy policy = VIDMM_POLICY_DEFAULT;
    bool verify = false;
    // False on a device with no memory behind it. Writes then make the same calls of the manager,
    // but copy no bytes themselves.
    bool fills = true;
    // If set, gets the manager's events, with one wait for each of `cpu_waits`, and one
    // VIDMM_EVENT_SUBMITTED for each of `own_splits`. It outlives the backend.
    EventQueue* events = nullptr;
};

struct Reference {
    Id id = 0;
    bool written = false;
};

struct ManagerFigures {
    uint64_t budget_bytes = 0;
    uint64_t paged_in_bytes = 0;
    uint64_t paged_out_bytes = 0;
    uint64_t compacted_bytes = 0;
    uint64_t peak_rename_bytes = 0;
    uint64_t cpu_waits = 0;  // Not those of `wait`, `trim` or verification.
    // Video memory that holds the backend's own buffers from start to end. It is not charged to
    // the budget.
    uint64_t scratch_local_bytes = 0;
    uint64_t scratch_allocations = 0;  // Calls of vkAllocateMemory that those buffers took.
};

// There is always an open batch. A function that returns Answer::submit_first has done nothing, and
// is called again after `submit`. Failures are std::runtime_error.
class Backend {
public:
    enum class [[nodiscard]] Answer{done, submit_first};
    // Gets a piece's packed bytes, inside some later call. It does not call the backend.
    using Receiver = std::function<void(std::span<const std::byte>)>;

    // Waits for the GPU and destroys what is left.
    virtual ~Backend() = default;

    // The image's format, or one with texels of the same size if the device lacks it.
    virtual VkFormat usable_format(const CreateImage& image) = 0;
    // `residence` is always set.
    virtual Answer create(const CreateBuffer& buffer) = 0;
    virtual Answer create(const CreateImage& image) = 0;
    virtual void destroy(Id id) = 0;

    // Discards are of dynamic resources and may have an empty piece. No-overwrites are of dynamic
    // buffers.
    virtual Answer write(Id id, WriteMode mode, const Piece& piece,
                         std::span<const std::byte> bytes) = 0;

    // Not a use.
    virtual bool in_video_memory(Id id) = 0;
    // References all or none in the open batch. No id comes twice.
    virtual Answer use(std::span<const Reference> ids) = 0;
    // The ids that batches were given in system memory since the last call. They are known after
    // `use`, or at the latest after `submit` or `destroy`. Others may be among them: dynamic ones,
    // those that only the backend's own commands reference, and those that have ended.
    virtual std::vector<Id> take_system_uses() = 0;
    // Submits the open batch, even an empty one, with all pending moves and copies. Returns a value
    // for `wait`.
    virtual uint64_t submit() = 0;
    // Returns once that submission has run and its receivers have been called.
    virtual void wait(uint64_t submission) = 0;
    virtual void end_frame() = 0;

    virtual void offer(Id id, OfferPriority priority) = 0;
    // True if the contents are intact.
    virtual bool reclaim(Id id) = 0;
    virtual void set_budget(uint64_t bytes) = 0;
    virtual Answer trim() = 0;

    virtual ManagerFigures figures() = 0;
    // Times that part of a batch left before `submit`, without an Answer::submit_first. It is exact
    // up to the last submission that was waited for.
    virtual uint64_t own_splits() = 0;

    // ---- For watching.

    // Returns once every call so far has reached the manager.
    virtual vidmm_manager* settled_manager() = 0;
    virtual vidmm_resource handle(Id id) = 0;

    // ---- Only with verification.

    // Commands of the open batch, which has used the resource since its last discard. They run in
    // the order given.
    virtual Answer gpu_write(Id id, const Piece& piece, std::span<const std::byte> bytes) = 0;
    virtual Answer read(Id id, const Piece& piece, Receiver receiver) = 0;
    // Reads the storage where it lies, ahead of the open batch. Not a use.
    virtual Answer read_back(Id id, const Piece& piece, Receiver receiver) = 0;
    // The ids whose storage the manager moved since the last call. Some may have ended since.
    virtual std::vector<Id> take_moved() = 0;
};

}  // namespace vidmm::trace::replay
