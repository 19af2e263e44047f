// Groups the resources that a trace never destroys, and finds the groups that keep growing.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "trace/report/event_totals.hpp"

namespace vidmm::trace::report {

struct SurvivorGroup {
    ResourceInfoPtr first;  // In order of creation.
    ResourceInfoPtr last;
    bool shares_name = true;  // Otherwise only its family.
    bool shares_shape = true;
    uint64_t count = 0;
    uint64_t bytes = 0;
    uint64_t idle_bytes = 0;  // Not used in the last `Leaks::idle_frames`.
    uint64_t growth = 0;      // Bytes a frame. 0 unless it keeps growing.
    std::optional<uint64_t> last_used;
};

class Leaks {
public:
    void note(const ReplayEvent& event);

    // `survivors` are in order of creation, and `frames` is the trace's length. Groups that keep
    // growing come first, by their idle bytes, and then the others by size.
    [[nodiscard]] std::vector<SurvivorGroup> groups(std::span<const ResourceInfoPtr> survivors,
                                                    uint64_t frames) const;
    [[nodiscard]] static uint64_t idle_frames(uint64_t frames);

private:
    using Members = std::vector<ResourceInfoPtr>;

    // Of resources that were destroyed.
    struct Lives {
        uint64_t count = 0;
        uint64_t frames = 0;
    };

    [[nodiscard]] uint64_t usual_life(const Members& members) const;
    [[nodiscard]] bool keeps_growing(const Members& members, uint64_t frames) const;
    [[nodiscard]] SurvivorGroup group_of(const Members& members, uint64_t frames) const;
    [[nodiscard]] std::vector<Members> divide_family(const Members& family, uint64_t frames) const;

    // By family and size. Size 0 has all of a family.
    std::map<std::pair<std::string, uint64_t>, Lives> lives_;
};

}  // namespace vidmm::trace::report
