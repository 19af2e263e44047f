// The resources of one call. None of them is evicted for another while this lasts.
#pragma once

#include <span>

#include "core/resource/backings.hpp"

namespace vidmm::core {

class WorkingSet {
public:
    WorkingSet(HostMemory* memory, Backings& backings, std::span<Resource* const> all)
        : resources(memory), backings_(backings) {
        resources.reserve(all.size());
        for (Resource* resource : all) {
            if (resource->is_in_working_set) continue;
            resource->is_in_working_set = true;
            resources.push_back(resource);
        }
    }
    ~WorkingSet() {
        for (Resource* resource : resources) {
            resource->is_in_working_set = false;
            backings_.refresh(*resource);
        }
    }
    WorkingSet(const WorkingSet&) = delete;
    WorkingSet& operator=(const WorkingSet&) = delete;

    Vector<Resource*> resources;

private:
    Backings& backings_;
};

}  // namespace vidmm::core
