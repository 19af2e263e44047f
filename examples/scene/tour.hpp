// Opens a device, and draws the camera's whole walk through a gallery.
#pragma once

#include <vidmm/record.h>

#include <functional>
#include <optional>
#include <span>

#include "content/gallery.hpp"
#include "devices/gpu.hpp"
#include "trace/replay/budget.hpp"

namespace scene {

struct Settings {
    VkExtent2D extent{960, 540};
    uint32_t frames = 48;
    std::optional<vidmm::trace::replay::BudgetChoice> budget;
    uint32_t gpu = 0;
    // Default: a discrete card on a device with one heap, else none.
    std::optional<vidmm::devices::Profile> emulate;
    bool validate = false;
    vidmm_recorder* recorder = nullptr;
};

// Rows of RGBA from the top, valid during the call.
using FrameSink = std::function<void(uint32_t frame, std::span<const std::byte> pixels)>;

struct Report {
    std::string device;
    vidmm::devices::Profile profile = vidmm::devices::Profile::none;
    uint64_t needed_bytes = 0;
    uint64_t peak_video_bytes = 0;  // Counted at the device, not by the manager.
    vidmm_stats stats{};
    uint64_t frames = 0;
    uint64_t submissions = 0;
    uint64_t discards = 0;
    uint64_t moved_textures = 0;
    uint64_t shadows_intact = 0;
    uint64_t shadows_redrawn = 0;
    std::vector<std::string> messages;  // From the validation layer and the emulation.
};

// Throws std::runtime_error if the work cannot be done.
Report tour(const Gallery& gallery, const Settings& settings, const FrameSink& sink);

}  // namespace scene
