// What the replayer knows of one live resource.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "trace/replay/layout.hpp"
#include "trace/replay/run_map.hpp"

namespace vidmm::trace::replay {

struct ResourceInfo;

// The verifier's part.
struct Model {
    RunMap writes;  // The number of the write that each defined byte came from.
    uint64_t gpu_writes = 0;
    uint64_t gpu_written_in = 0;  // A submission of the trace.

    // Of a dynamic resource's current version.
    struct Version {
        std::vector<Piece> unread;  // Written since the last use.
        bool all_unread = false;
        bool gpu_wrote = false;
        uint64_t read_in = 0;  // The last submission of the trace that used it.
        uint64_t reread_from = 0;
        RunMap readers;  // Buffers: the last batch that reads each byte.
    } version;
};

struct Resource {
    Id id = 0;
    std::string name;
    Layout layout;
    uint64_t bytes = 0;  // As the trace counts them.
    bool dynamic = false;
    bool target = false;
    bool offered = false;
    bool just_discarded = false;  // No use has seen this version.
    bool is_remade = false;       // Made in a batch in which another had ended just discarded.

    // Numbers start at 1, so that 0 is never.
    uint64_t referenced_in = 0;  // The last batch that used this version.
    uint64_t counted_in = 0;     // The last submission of the trace that used it.
    uint64_t missed_in = 0;      // The last one in which it cannot miss again.
    uint64_t in_system_in = 0;   // The last one that used it in system memory.
    size_t list_index = 0;       // Its place among the ids of the last use that listed it.

    Model model;
    std::shared_ptr<ResourceInfo> info;  // Null unless the replay is watched.
};

using Resources = std::unordered_map<Id, Resource>;

}  // namespace vidmm::trace::replay
