// Shared resources, made from the tests' descriptions and passed between rigs.
#pragma once

#include <vidmm/vidmm.hpp>

#include "support/rig.hpp"

namespace vidmm::test {

// The residence of a Spec defaults to another.
Spec pinned(Spec spec);

// One call, for the macros. With `group`, the specs are its children.
vidmm_result try_create_shared(vidmm_manager* mm, const std::vector<Spec>& specs,
                               const vidmm_group_desc* group, vidmm_resource* resource);
vidmm_result try_open(vidmm_manager* mm, const Share& share);

// These pin the specs. Several become the children of a group named "chain".
vidmm_resource create_shared(Rig& rig, std::vector<Spec> specs);
Share export_shared(Rig& rig, vidmm_resource resource);
vidmm_resource open_shared(Rig& rig, const Share& share, const std::vector<Spec>& specs,
                           uint32_t queue = kGraphics);
vidmm_shared_info query_shared(Rig& rig, vidmm_resource resource);

// The mutex must be free for that key already.
void acquire(Rig& rig, vidmm_resource resource, uint64_t key);
void release(Rig& rig, vidmm_resource resource, uint64_t key);

// The GPU writes, or checks, each buffer and image of a view, with seeds from `seed` up.
void write_on_gpu(Rig& rig, vidmm_resource view, uint64_t seed, uint32_t queue = kGraphics);
void expect_on_gpu(Rig& rig, vidmm_resource view, uint64_t seed, uint32_t queue = kGraphics);

size_t open_descriptors();

}  // namespace vidmm::test
