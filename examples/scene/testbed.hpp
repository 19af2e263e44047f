// Opens a device and a manager for an example, and measures what happens on them.
#pragma once

#include <optional>

#include "content/gallery.hpp"
#include "memory.hpp"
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

// The path is the same for any number of frames.
inline Camera camera_in(const Gallery& gallery, const Settings& settings, uint32_t frame) {
    const auto ratio = [](uint32_t part, uint32_t whole) {
        return static_cast<float>(part) / static_cast<float>(whole);
    };
    return camera_at(gallery, ratio(frame, settings.frames),
                     ratio(settings.extent.width, settings.extent.height));
}

// Rows of RGBA from the top, valid during the call.
using FrameSink = std::function<void(uint32_t frame, std::span<const std::byte> pixels)>;

struct Outcome {
    std::string device;
    vidmm::devices::Profile profile = vidmm::devices::Profile::none;
    uint64_t needed_bytes = 0;
    uint64_t peak_video_bytes = 0;  // Counted at the device, not by the manager.
    vidmm_stats stats{};
    std::vector<std::string> messages;  // From the validation layer and the emulation.
};

enum class Queues { graphics, graphics_and_transfer };

// `work` returns the manager's last statistics. A budget's percentage is of `needed_bytes`.
Outcome on_testbed(const Settings& settings, uint64_t needed_bytes, Queues queues,
                   const std::function<vidmm_stats(const Device&, Memory&)>& work);

}  // namespace scene
