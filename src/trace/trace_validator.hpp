// Follows a trace's resources, and refuses events that make no sense for them.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "trace/event.hpp"

namespace vidmm::trace {

struct Totals {
    uint64_t frames = 0;
    uint64_t submissions = 0;  // Submit and Frame events.
    uint64_t discards = 0;
    uint64_t no_overwrites = 0;
    uint64_t buffers = 0;  // Ever created.
    uint64_t images = 0;
    uint64_t live_bytes = 0;  // One version of each resource, offered ones included.
    uint64_t peak_live_bytes = 0;
    uint64_t largest_budget = 0;  // Among Budget events; 0 if there is none.
};

// Throws Fault for an image that cannot exist, or is past a limit.
void check_shape(const ImageShape& shape);

class TraceValidator {
public:
    struct Resource {
        uint64_t bytes = 0;
        std::optional<ImageShape> image;
        bool dynamic = false;
        bool offered = false;
    };

    // Checks the event, fills in what a Write leaves to its defaults, and records it. Throws Fault,
    // and has then recorded nothing.
    void apply(Event& event);

    // Null unless the id is live.
    [[nodiscard]] const Resource* find(Id id) const;
    [[nodiscard]] const Totals& totals() const { return totals_; }

private:
    void create(Id id, const Resource& resource);
    void write(Write& write);
    Resource& live(Id id);
    Resource& usable(Id id);

    std::unordered_map<Id, Resource> resources_;
    Totals totals_;
};

}  // namespace vidmm::trace
