// Draws the camera's whole walk through a gallery.
#pragma once

#include "engine.hpp"

namespace engine {

struct Report : scene::Outcome, Figures {};

// Throws std::runtime_error if the work cannot be done.
Report tour(const scene::Gallery& gallery, const scene::Settings& settings, const MakeWay& make_way,
            const scene::FrameSink& sink);

}  // namespace engine
