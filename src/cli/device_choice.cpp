#include "cli/device_choice.hpp"

#include <charconv>
#include <string_view>

#include "trace/text.hpp"

namespace vidmm::cli {

Argument DeviceChoice::device_argument(const char* help) {
    return {"--device", &device, help, "DEVICE"};
}

Argument DeviceChoice::emulate_argument() {
    Argument argument{"--emulate", &emulate, "Present another GPU, as `vidmm info` lists them",
                      "PROFILE"};
    for (const devices::Profile profile : devices::kAllProfiles) {
        argument.choices.emplace_back(devices::profile_name(profile));
    }
    argument.choices.emplace_back("none");
    return argument;
}

devices::GpuOptions DeviceChoice::gpu_options() const {
    devices::GpuOptions options;
    if (device == "host" || is_null()) {
        options.driver = devices::Driver::host;
        options.host.backs_memory = !is_null();
    } else if (device != "vulkan") {
        constexpr std::string_view kPrefix = "vulkan:";
        const char* end = device.data() + device.size();
        const char* digits = device.starts_with(kPrefix) ? device.data() + kPrefix.size() : end;
        const auto parsed = std::from_chars(digits, end, options.index);
        if (parsed.ec != std::errc() || parsed.ptr != end) {
            throw UsageError("--device must be vulkan, vulkan:N, host or null, not " +
                             trace::excerpt(device));
        }
    }
    if (!emulate.empty() && emulate != "none") {
        const std::optional<devices::Profile> profile = devices::parse_profile(emulate);
        if (!profile) throw UsageError("--emulate: unknown profile " + trace::excerpt(emulate));
        options.emulate = devices::EmulationOptions{.profile = *profile};
    }
    return options;
}

}  // namespace vidmm::cli
