// Checks the regions that calls name, and says how their bytes are packed.
#pragma once

#include "core/resource/resource_table.hpp"

namespace vidmm::core {

// Checks the region, and fills in its defaults.
CopyFootprint measure(const Resource& resource, const vidmm_region& region);
void require_size(const Resource& resource, const CopyFootprint& footprint, uint64_t size);

// The copies of one upload: one for its region, or one for each subresource that VIDMM_ALL covers.
class Upload {
public:
    struct Part {
        CopyFootprint footprint;
        uint64_t staged_at = 0;  // Copies need more alignment than the caller's data has.
    };

    Upload(HostMemory* memory, const Resource& resource, const vidmm_region& region);

    [[nodiscard]] std::span<const Part> parts() const {
        return several_.empty() ? std::span(&only_, 1) : several_;
    }
    // What the staging must hold.
    [[nodiscard]] CopyFootprint staged() const {
        const Part& last = parts().back();
        return {.size = last.staged_at + last.footprint.size, .alignment = whole.alignment};
    }
    void pack(std::byte* staging, const void* data) const;

    CopyFootprint whole;  // With the caller's VIDMM_ALL, and the size of its data.

private:
    Part only_;
    Vector<Part> several_;
};

}  // namespace vidmm::core
