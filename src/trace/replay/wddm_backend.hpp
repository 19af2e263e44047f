// Replays as a Direct3D application would: through the runtime with its worker
// thread, the reference driver and the kernel.
#pragma once

#include <vidmm/vidmm.h>

#include <memory>

#include "devices/gpu.hpp"
#include "trace/replay/backend.hpp"

namespace vidmm::trace::replay {

// The mapped memory that uploads and verification take.
inline constexpr uint64_t kWddmScratchBytes = uint64_t{64} << 20;

std::unique_ptr<Backend> make_wddm_backend(devices::Gpu& gpu, const BackendOptions& options);

}  // namespace vidmm::trace::replay
