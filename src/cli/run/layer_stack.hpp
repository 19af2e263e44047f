// Has the Vulkan loader put our layers into the programs that this process starts.
#pragma once

namespace vidmm::cli {

// Changes the environment. From the program down, the stack is then the memory layer, the layers
// that the environment already named, and the emulation. Throws std::runtime_error if a layer is
// not where it belongs beside this executable.
void enable_layers(bool with_emulation);

}  // namespace vidmm::cli
