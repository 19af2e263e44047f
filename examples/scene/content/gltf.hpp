// Reads a .gltf or .glb file. docs/scene.md lists what is drawn, and the limits.
#pragma once

#include <stdexcept>
#include <string>

#include "content/model.hpp"

namespace scene {

// The user's mistake: a bad file or option.
struct BadInput : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The model has triangles and a finite size. Throws BadInput, which names the file and the cause.
Model load_gltf(const std::string& path);

}  // namespace scene
