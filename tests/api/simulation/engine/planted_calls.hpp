// The calls that an engine makes, with a fault between it and the manager. The model is not told of
// the fault, so a run shows whether it is noticed.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "support/rig.hpp"

namespace vidmm::test::simulation {

enum class EnginePlant {
    none,
    occupied_range,    // A proposal names the range that the memory is in.
    early_free,        // A relocation is accepted by a batch of its own, which runs at once.
    shifted_range,     // A proposal names a range a little before the real one.
    ignored_accept,    // An accept never reaches the manager.
    ignored_decline,   // A declined proposal comes again.
    reused_key,        // There are only a few keys.
    unsteady_key,      // Each call gives another.
    early_ending,      // The key that was given last is listed as ended.
    repeated_ending,   // An ended key is listed again.
    lost_ending,       // No key is listed.
    ignored_layout,    // No layout is declared.
    ignored_pin,       // Pins are only counted.
    never_written,     // So says each query.
    always_written,    // The same.
    early_stream,      // A query counts no streams.
    early_upload,      // A batch that references the resource is submitted after each upload.
    no_overlap,        // An upload to a busy resource always gives "submit first".
    rotated_mips,      // The data of an upload with VIDMM_ALL starts in the wrong place.
    dropped_commands,  // vidmm_queue_submit leaves the command buffers out.
};

// Each is the C function of that name.
class PlantedCalls {
public:
    PlantedCalls(Rig& rig, EnginePlant plant) : rig(rig), plant_(plant) {}

    struct Notices {
        std::vector<vidmm_relocation> relocations;
        std::vector<uint64_t> ended_keys;
    };
    Notices get_notices();
    vidmm_result accept(vidmm_batch batch, vidmm_resource memory);
    vidmm_result decline(const vidmm_relocation& proposal);
    uint64_t get_key(vidmm_resource resource);
    vidmm_result declare_layout(vidmm_batch batch, vidmm_resource image, VkImageLayout found,
                                VkImageLayout left) const;
    vidmm_result pin(vidmm_resource resource);
    vidmm_result unpin(vidmm_resource resource);
    vidmm_resource_info query(vidmm_resource resource);
    vidmm_result upload(vidmm_resource resource, const vidmm_region& region, const Bytes& bytes);
    vidmm_result queue_submit(uint32_t queue, std::span<const vidmm_batch> batches,
                              std::vector<VkSubmitInfo> submits, uint64_t* value);

private:
    Rig& rig;
    const EnginePlant plant_;
    std::optional<vidmm_relocation> declined_;
    std::map<vidmm_resource, uint32_t> ignored_pins_;
    uint64_t keys_given_ = 0;
    uint64_t last_key_ = 0;
};

}  // namespace vidmm::test::simulation
