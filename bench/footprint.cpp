// Plays the memory calls of a game to each allocator, and watches what the device has committed.
// Nothing is uploaded, so neither has staging memory. Offers and budgets are left out: VMA has
// none.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <unordered_map>

#include "harness.hpp"
#include "rival.hpp"
#include "subject.hpp"
#include "trace/reader.hpp"

namespace vidmm::bench {
namespace {

constexpr VkBufferUsageFlags kGameBufferUsage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
                                                VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
                                                VK_BUFFER_USAGE_TRANSFER_DST_BIT;

VkImageCreateInfo game_image_info(const trace::ImageShape& shape) {
    VkImageCreateInfo info = texture_info(shape.width, shape.height);
    info.imageType = shape.depth > 1 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D;
    info.format = shape.format;
    info.extent.depth = shape.depth;
    info.mipLevels = shape.mips;
    info.arrayLayers = shape.layers;
    return info;
}

class VidmmPlayer {
public:
    explicit VidmmPlayer(const Device& device) : subject_(device) {}

    void operator()(const trace::CreateBuffer& event) {
        const uint32_t flags = event.dynamic ? VIDMM_CREATE_DYNAMIC : 0;
        live_[event.id] = {subject_.create_buffer(event.size, kGameBufferUsage,
                                                  {.flags = flags, .residence = VIDMM_PREFERRED}),
                           event.dynamic};
    }
    void operator()(const trace::CreateImage& event) {
        const VkImageCreateInfo info = game_image_info(event.shape);
        const vidmm_image_desc desc{.info = &info, .residence = VIDMM_PREFERRED};
        live_[event.id] = {};
        check(vidmm_create_image(subject_.mm, &desc, &live_[event.id].handle));
    }
    void operator()(const trace::Write& event) {
        const Live& live = live_.at(event.id);
        vidmm_buffer_range range;
        if (live.renames && event.mode == trace::WriteMode::discard) {
            check(vidmm_discard(subject_.batch(), live.handle, &range));
        } else {
            // So that nothing that the game fills can go without storage.
            subject_.use(live.handle, VIDMM_READ);
        }
    }
    void operator()(const trace::Use& event) {
        for (const trace::Id id : event.read) subject_.use(live_.at(id).handle, VIDMM_READ);
        for (const trace::Id id : event.write) subject_.use(live_.at(id).handle, VIDMM_WRITE);
    }
    void operator()(const trace::Destroy& event) {
        check(vidmm_destroy(subject_.mm, live_.extract(event.id).mapped().handle));
    }
    void operator()(const trace::Submit&) { subject_.submit(); }
    void operator()(const trace::Frame&) { subject_.end_frame(); }
    void operator()(const auto&) {}

private:
    struct Live {
        vidmm_resource handle = 0;
        bool renames = false;
    };

    Subject subject_;
    std::unordered_map<trace::Id, Live> live_;
};

// A discard is a new buffer, unless no draw has referenced the last. An object that no frame in
// flight references is freed at once.
class VmaPlayer {
public:
    VmaPlayer(const Device& device, const VmaSettings& settings)
        : vma_(device, settings), graveyard_(device, vma_) {}
    ~VmaPlayer() {
        for (const auto& [id, live] : live_) retire(live);
    }
    VmaPlayer(const VmaPlayer&) = delete;
    VmaPlayer& operator=(const VmaPlayer&) = delete;

    void operator()(const trace::CreateBuffer& event) {
        live_[event.id] = make_buffer(event.size, event.dynamic);
    }
    void operator()(const trace::CreateImage& event) {
        const VkImageCreateInfo info = game_image_info(event.shape);
        const VmaAllocationCreateInfo request = vma_.request(false);
        Live live;
        check(vmaCreateImage(vma_.allocator, &info, &request, &live.object.image,
                             &live.object.allocation, nullptr));
        live_[event.id] = live;
    }
    void operator()(const trace::Write& event) {
        Live& live = live_.at(event.id);
        if (!live.renames || event.mode != trace::WriteMode::discard || live.last_use == 0) return;
        retire(live);
        live = make_buffer(live.size, true);
    }
    void operator()(const trace::Use& event) {
        for (const trace::Id id : event.read) live_.at(id).last_use = graveyard_.frame();
        for (const trace::Id id : event.write) live_.at(id).last_use = graveyard_.frame();
    }
    void operator()(const trace::Destroy& event) { retire(live_.extract(event.id).mapped()); }
    void operator()(const trace::Frame&) { graveyard_.end_frame(); }
    void operator()(const auto&) {}

private:
    struct Live {
        VmaObject object;
        uint64_t size = 0;
        bool renames = false;
        uint64_t last_use = 0;  // A frame, or 0 for none.
    };

    Live make_buffer(uint64_t size, bool dynamic) {
        const VkBufferCreateInfo info = buffer_info(size, kGameBufferUsage);
        const VmaAllocationCreateInfo request = vma_.request(dynamic);
        Live live{.size = size, .renames = dynamic};
        check(vmaCreateBuffer(vma_.allocator, &info, &request, &live.object.buffer,
                              &live.object.allocation, nullptr));
        return live;
    }

    void retire(const Live& live) { graveyard_.bury(live.object, live.last_use); }

    Vma vma_;
    Graveyard graveyard_;
    std::unordered_map<trace::Id, Live> live_;
};

template <class Player, class... Settings>
double peak_mebibytes(const Run& run, const std::string& path, const Settings&... settings) {
    Device device(Path::discrete);
    Player player(device, settings...);
    trace::Reader reader(path);
    uint64_t peak = 0;
    while (const trace::Event* event = reader.next()) {
        std::visit(player, *event);
        peak = std::max(peak, device.committed());
        if (run.quick && reader.validator().totals().frames == 50) break;
    }
    return static_cast<double>(peak) / MiB;
}

}  // namespace

void footprint(Run& run) {
    if (run.traces.empty()) {
        fmt::print("No games were given with --trace, so this is the demo's trace alone.\n");
        run.traces.emplace_back(VIDMM_DEMO_TRACE);
    }
    constexpr auto kMinMemory = VMA_ALLOCATION_CREATE_STRATEGY_MIN_MEMORY_BIT;
    std::vector<Score> scores, small_block_scores;
    double worst = std::numeric_limits<double>::max();
    double worst_with_small_blocks = worst;
    for (const std::string& path : run.traces) {
        const std::string game = std::filesystem::path(path).stem().stem().string();
        const auto vma = [&](const VmaSettings& settings) {
            return Score{game + ": " + settings.name,
                         peak_mebibytes<VmaPlayer>(run, path, settings)};
        };
        const double ours = peak_mebibytes<VidmmPlayer>(run, path);
        const Score theirs = best(std::array{vma({"VMA"}), vma({"VMA, min memory", kMinMemory})});
        const Score small = vma({"VMA, 16 MiB blocks", kMinMemory, 0, 16 * MiB});
        scores.insert(scores.end(), {{game + ": vidmm", ours}, theirs});
        small_block_scores.push_back(small);
        worst = std::min(worst, theirs.value / ours);
        worst_with_small_blocks = std::min(worst_with_small_blocks, small.value / ours);
    }
    run.report({.key = "footprint_vs_vma", .value = worst, .at_least = 1}, scores, "MiB");
    run.report(
        {.key = "footprint_vs_vma_small_blocks", .value = worst_with_small_blocks, .at_least = 1},
        small_block_scores, "MiB");
}

}  // namespace vidmm::bench
