// vidmm-scene: loads the models, saves the frames, and says what the manager did.
#include <stb/stb_image_write.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "content/generated.hpp"
#include "content/gltf.hpp"
#include "options.hpp"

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

void print(const Report& report, const Options& options) {
    const auto mib = [](uint64_t bytes) { return static_cast<double>(bytes) / (1 << 20); };
    const vidmm_stats& stats = report.stats;
    std::printf("Device       %s\n", report.device.c_str());
    if (report.profile != vidmm::devices::Profile::none) {
        std::printf("Emulating    %s%s\n", std::string(profile_name(report.profile)).c_str(),
                    options.settings.emulate ? "" : ", because the device has only one heap");
    }
    std::printf("Memory       the scene needs %.1f MiB; budget %.1f MiB, peak %.1f MiB\n",
                mib(report.needed_bytes), mib(stats.video_budget), mib(report.peak_video_bytes));
    std::printf("Paging       %.1f MiB in, %.1f MiB out; %" PRIu64 " moves of textures\n",
                mib(stats.paged_in_bytes), mib(stats.paged_out_bytes), report.moved_textures);
    std::printf("Shadow maps  %" PRIu64 " reclaimed intact, %" PRIu64 " discarded and redrawn\n",
                report.shadows_intact, report.shadows_redrawn);
    std::printf("Work         %" PRIu64 " frames, %" PRIu64 " submissions, %" PRIu64 " discards\n",
                report.frames, report.submissions, report.discards);
    std::printf("Frames       %s\n", options.out.c_str());
    for (const std::string& message : report.messages)
        std::fprintf(stderr, "%s\n", message.c_str());
}

int run(Options options) {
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
    const Report report =
        tour(build_gallery(exhibits.empty() ? generate_exhibits() : exhibits), settings, save);
    print(report, options);
    // A tour that throws leaves its trace unfinished, as a crash would, and an earlier one in
    // place.
    const bool is_recorded = vidmm_destroy_recorder(settings.recorder) == VIDMM_OK;
    return is_recorded && report.messages.empty() ? 0 : 1;
}

}  // namespace
}  // namespace scene

int main(int argc, char** argv) {
    try {
        const scene::Options options = scene::parse_options(argc, argv);
        if (!options.wants_help) return scene::run(options);
        std::fputs(scene::kUsage, stdout);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "vidmm-scene: %s\n", error.what());
        return dynamic_cast<const scene::BadInput*>(&error) != nullptr ? 2 : 1;
    }
}
