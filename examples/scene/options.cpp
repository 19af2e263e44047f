#include "options.hpp"

#include <getopt.h>

#include <charconv>

#include "content/gltf.hpp"

namespace scene {
namespace {

uint32_t parse_number(std::string_view text, uint32_t least, uint32_t most, const char* what) {
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size() || number < least ||
        number > most) {
        throw BadInput(std::string(what) + " must be from " + std::to_string(least) + " to " +
                       std::to_string(most) + ", not '" + std::string(text) + "'");
    }
    return number;
}

VkExtent2D parse_size(const std::string& text) {
    constexpr uint32_t kLargest = 4096;  // What every Vulkan device can draw.
    const size_t cross = text.find('x');
    if (cross == std::string::npos) {
        throw BadInput("--size must be such as 1280x720, not '" + text + "'");
    }
    return {parse_number(text.substr(0, cross), 1, kLargest, "--size: the width"),
            parse_number(text.substr(cross + 1), 1, kLargest, "--size: the height")};
}

size_t parse_choice(const std::string& text, const Choice& choice) {
    std::string known;
    for (size_t i = 0; i < choice.values.size(); ++i) {
        if (text == choice.values[i]) return i;
        known += (i == 0 ? "" : " or ") + choice.values[i];
    }
    throw BadInput(std::string("--") + choice.name + " must be " + known + ", not '" + text + "'");
}

void apply_option(int letter, const std::string& value, const Choice& choice, Options& options) {
    Settings& settings = options.settings;
    switch (letter) {
        case 'b':
            settings.budget = vidmm::trace::replay::parse_budget(value);
            if (settings.budget) break;
            throw BadInput("--budget must be a size such as 96MiB or a share such as 25%, not '" +
                           value + "'");
        case 'e':
            settings.emulate = vidmm::devices::parse_profile(value);
            if (settings.emulate) break;
            throw BadInput("--emulate: there is no profile '" + value + "'");
        case 'c': options.chosen = parse_choice(value, choice); break;
        case 'f': settings.frames = parse_number(value, 1, 100'000, "--frames"); break;
        case 'g': settings.gpu = parse_number(value, 0, 255, "--gpu"); break;
        case 's': settings.extent = parse_size(value); break;
        case 'o': options.out = value; break;
        case 'r': options.record = value; break;
        case 'v': settings.validate = true; break;
        default: options.wants_help = true;
    }
}

}  // namespace

const char* const kOptionsHelp =
    R"(  --budget SIZE      Video memory: a size such as 96MiB, or a share of what the scene needs such as
                     25%. Default: what the heaps allow.
  --out DIR          Where the frames go. Default: frames, or a folder in build/ under ./run.
  --record FILE      Write a trace for `vidmm replay`.
  --frames N         Default: 48.
  --size WxH         Default: 960x540.
  --gpu N            A Vulkan device, as `vidmm info` lists them. Default: 0.
  --emulate PROFILE  discrete, small-bar, rebar, integrated, noncoherent or none.
                     Default: discrete on a device with one heap, else none.
  --validate         Turn on Vulkan's validation layer, and fail if it objects.
)";

Options parse_options(int argc, char** argv, const Choice& choice) {
    // A null name ends the list, so the choice comes last.
    const option known[] = {{"budget", required_argument, nullptr, 'b'},
                            {"emulate", required_argument, nullptr, 'e'},
                            {"frames", required_argument, nullptr, 'f'},
                            {"gpu", required_argument, nullptr, 'g'},
                            {"size", required_argument, nullptr, 's'},
                            {"out", required_argument, nullptr, 'o'},
                            {"record", required_argument, nullptr, 'r'},
                            {"validate", no_argument, nullptr, 'v'},
                            {"help", no_argument, nullptr, 'h'},
                            {choice.name, required_argument, nullptr, 'c'},
                            {}};
    Options options;
    for (int letter = 0; (letter = getopt_long(argc, argv, "h", known, nullptr)) != -1;) {
        // getopt_long has said what is wrong.
        if (letter == '?') throw BadInput("--help lists the options");
        apply_option(letter, optarg != nullptr ? optarg : "", choice, options);
    }
    options.models.assign(argv + optind, argv + argc);
    return options;
}

}  // namespace scene
