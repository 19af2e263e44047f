// Replays through the public C API, on the device's first queue.
#pragma once

#include <vidmm/vidmm.h>

#include <memory>

#include "devices/gpu.hpp"
#include "trace/replay/backend.hpp"

namespace vidmm::trace::replay {

// The mapped memory that verification takes.
inline constexpr uint64_t kApiScratchBytes = uint64_t{36} << 20;

std::unique_ptr<Backend> make_api_backend(devices::Gpu& gpu, const BackendOptions& options);

}  // namespace vidmm::trace::replay
