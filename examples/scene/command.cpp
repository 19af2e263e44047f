#include "command.hpp"

#include <stb/stb_image_write.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>

#include "content/generated.hpp"
#include "content/gltf.hpp"

namespace scene {
namespace {

namespace fs = std::filesystem;

// An earlier frame of that name is replaced only by a whole one.
void save_png(const fs::path& path, VkExtent2D extent, std::span<const std::byte> pixels) {
    const fs::path part = path.string() + ".part";
    std::ofstream file(part, std::ios::binary);
    const auto append = [](void* stream, void* bytes, int size) {
        static_cast<std::ofstream*>(stream)->write(static_cast<const char*>(bytes), size);
    };
    const int is_encoded =
        stbi_write_png_to_func(append, &file, static_cast<int>(extent.width),
                               static_cast<int>(extent.height), 4, pixels.data(), 0);
    file.close();
    if (is_encoded == 0 || !file) {
        const int cause = errno;
        std::remove(part.c_str());
        throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
    }
    fs::rename(part, path);
}

int run(const Command& command, Options options) {
    std::vector<Model> exhibits;
    exhibits.reserve(options.models.size());
    for (const std::string& path : options.models) exhibits.push_back(load_gltf(path));

    std::error_code error;
    fs::create_directories(options.out, error);
    if (error) throw BadInput("cannot make the folder " + options.out + ": " + error.message());
    Settings& settings = options.settings;
    if (options.record) {
        // The recorder words its own errors on standard error.
        const vidmm_recorder_desc desc{.path = options.record->c_str()};
        if (vidmm_create_recorder(&desc, &settings.recorder) != VIDMM_OK) return 2;
    }

    const auto save = [&](uint32_t frame, std::span<const std::byte> pixels) {
        std::array<char, 32> name{};
        std::snprintf(name.data(), name.size(), "frame-%05u.png", frame);
        save_png(fs::path(options.out) / name.data(), settings.extent, pixels);
        if (isatty(STDERR_FILENO) != 0)
            std::fprintf(stderr, "%u of %u\r", frame + 1, settings.frames);
    };
    const Outcome outcome = command.draw(
        build_gallery(exhibits.empty() ? generate_exhibits() : exhibits), options, save);
    std::printf("Frames       %s\n", options.out.c_str());
    for (const std::string& message : outcome.messages)
        std::fprintf(stderr, "%s\n", message.c_str());
    // A tour that throws leaves its trace unfinished, as a crash would, and an earlier one in
    // place.
    const bool is_recorded = vidmm_destroy_recorder(settings.recorder) == VIDMM_OK;
    return is_recorded && outcome.messages.empty() ? 0 : 1;
}

}  // namespace

void print_memory(const Outcome& outcome, const Settings& settings) {
    std::printf("Device       %s\n", outcome.device.c_str());
    if (outcome.profile != vidmm::devices::Profile::none) {
        std::printf("Emulating    %s%s\n", std::string(profile_name(outcome.profile)).c_str(),
                    settings.emulate ? "" : ", because the device has only one heap");
    }
    std::printf("Memory       the scene needs %.1f MiB; budget %.1f MiB, peak %.1f MiB\n",
                mib(outcome.needed_bytes), mib(outcome.stats.video_budget),
                mib(outcome.peak_video_bytes));
}

int run_command(const Command& command, int argc, char** argv) {
    try {
        const Options options = parse_options(argc, argv, command.choice);
        if (!options.wants_help) return run(command, options);
        std::printf("Usage: vidmm-%s [MODEL.gltf|MODEL.glb...] [OPTION...]\n\n%s%s", command.name,
                    command.help, kOptionsHelp);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "vidmm-%s: %s\n", command.name, error.what());
        return dynamic_cast<const BadInput*>(&error) != nullptr ? 2 : 1;
    }
}

}  // namespace scene
