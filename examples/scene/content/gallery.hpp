// A row of bays, each with an exhibit, a picture and a lamp, and a camera that walks along them.
// Lengths are in metres.
#pragma once

#include "content/model.hpp"

namespace scene {

struct Camera {
    glm::vec3 eye;
    glm::mat4 to_clip;
};

struct Bay {
    Model parts;  // In drawing order: the blended ones come last.
    Bounds bounds;
    Camera lamp;
};

using Gallery = std::vector<Bay>;

// There are at least eight bays. Fewer exhibits are shown several times, from different sides.
Gallery build_gallery(const std::vector<Model>& exhibits);

// As `time` goes from 0 to 1 the camera passes close by each bay, and returns further back.
Camera camera_at(const Gallery& gallery, float time, float aspect);

bool can_see(const Camera& camera, const Bounds& bounds);

}  // namespace scene
