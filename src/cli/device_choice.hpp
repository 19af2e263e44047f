// The --device and --emulate arguments, which several subcommands share.
#pragma once

#include <string>

#include "cli/command.hpp"
#include "devices/gpu.hpp"

namespace vidmm::cli {

struct DeviceChoice {
    std::string device = "vulkan";
    std::string emulate;  // A profile's name, "none", or empty if it was not given.

    Argument device_argument(const char* help);
    Argument emulate_argument();

    // The host device with no memory behind it.
    [[nodiscard]] bool is_null() const { return device == "null"; }
    // `emulate` is set only where a profile was named. Throws UsageError.
    [[nodiscard]] devices::GpuOptions gpu_options() const;
};

}  // namespace vidmm::cli
