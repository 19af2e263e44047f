// Draws the camera's whole walk through a gallery.
#pragma once

#include "content/gallery.hpp"
#include "testbed.hpp"

namespace scene {

struct Report : Outcome {
    uint64_t frames = 0;
    uint64_t submissions = 0;
    uint64_t discards = 0;
    uint64_t moved_textures = 0;
    uint64_t shadows_intact = 0;
    uint64_t shadows_redrawn = 0;
};

// Throws std::runtime_error if the work cannot be done.
Report tour(const Gallery& gallery, const Settings& settings, const FrameSink& sink);

}  // namespace scene
