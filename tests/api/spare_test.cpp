// What a destroyed resource leaves serves the next of its shape, for as long as there is churn.
#include <bit>
#include <deque>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

constexpr Spec kTile{.format = kRgba8, .width = 32, .height = 32, .mips = 3};

// Each frame makes and checks resources, and destroys those of two frames before.
class Streaming {
public:
    explicit Streaming(Rig& rig) : rig_(rig) {}

    void frames(int count, const std::function<Spec()>& next_spec) {
        for (int frame = 0; frame < count; ++frame) {
            Work work(rig_);
            for (size_t i = 0; i < kEachFrame; ++i) {
                if (live_.size() == 2 * kEachFrame) destroy_oldest();
                live_.push_back(rig_.create_filled(next_spec()));
                work.expect(live_.back());
            }
            work.submit();
            rig_.frames(1);
        }
    }
    [[nodiscard]] vidmm_resource newest() const { return live_.back(); }
    void end() {
        while (!live_.empty()) destroy_oldest();
        rig_.drain();
    }

    static constexpr size_t kEachFrame = 8;

private:
    void destroy_oldest() {
        rig_.destroy(live_.front());
        live_.pop_front();
    }

    Rig& rig_;
    std::deque<vidmm_resource> live_;
};

uint64_t images_alive(Rig& rig) {
    return rig.emulation().objects(ObjectKind::image).live;
}

TEST_ON_BOTH(Spares, ImagesOfARepeatingShapeAreMadeOnceAndStillGetTheirOwnContents) {
    for (const vidmm_residence residence : {VIDMM_PINNED, VIDMM_PREFERRED}) {
        Rig rig({.driver = driver});
        Streaming streaming(rig);
        Spec tile = kTile;
        tile.residence = residence;
        streaming.frames(6, [&] { return tile; });
        const uint64_t made = rig.emulation().objects(ObjectKind::image).created;
        streaming.frames(6, [&] { return tile; });
        EXPECT_EQ(rig.emulation().objects(ObjectKind::image).created, made);
    }
}

TEST_ON_BOTH(Spares, BuffersAndImagesOfManyShapesKeepTheirContents) {
    Rig rig({.driver = driver});
    uint32_t count = 0;
    Streaming(rig).frames(12, [&]() -> Spec {
        const auto residence = static_cast<vidmm_residence>(++count % 3);
        if (count % 5 < 2)
            return {
                .format = kRgba8, .width = 16U << count % 2, .height = 16, .residence = residence};
        return {.size = 1021 + count % 4,
                .residence = residence,
                .flags = count % 5 == 2 ? uint32_t{VIDMM_CREATE_SLICE} : 0U,
                .alignment = 16U << count % 7};
    });
}

// What the manager has told the driver, by image.
std::map<uint64_t, std::string> debug_names;
PFN_vkGetInstanceProcAddr nameless_get_proc = nullptr;

VKAPI_ATTR VkResult VKAPI_CALL keep_debug_name(VkDevice,
                                               const VkDebugUtilsObjectNameInfoEXT* info) {
    debug_names[info->objectHandle] = info->pObjectName;
    return VK_SUCCESS;
}

void watch_debug_names(vidmm_manager_desc& desc) {
    debug_names.clear();
    desc.features |= VIDMM_FEATURE_DEBUG_NAMES;
    nameless_get_proc = desc.get_instance_proc_addr;
    desc.get_instance_proc_addr = [](VkInstance instance, const char* name) {
        return std::string_view(name) == "vkSetDebugUtilsObjectNameEXT"
                   ? reinterpret_cast<PFN_vkVoidFunction>(keep_debug_name)
                   : nameless_get_proc(instance, name);
    };
}

TEST(Spares, AnImageTakesTheDebugNameOfItsNextResourceOrLosesItsOld) {
    Rig rig({.adjust = watch_debug_names});
    Streaming streaming(rig);
    for (const char* name : {"grass", "rock", static_cast<const char*>(nullptr)}) {
        Spec tile = kTile;
        tile.residence = VIDMM_PINNED;
        tile.name = name;
        streaming.frames(6, [&] { return tile; });
        VkImage image = VK_NULL_HANDLE;
        OK(vidmm_get_image(rig.mm, streaming.newest(), &image));
        EXPECT_EQ(debug_names.at(std::bit_cast<uint64_t>(image)), name != nullptr ? name : "");
    }
}

TEST(Spares, ShapesThatNeverRepeatLeaveOnlyAFewFramesWorth) {
    Rig rig;
    Streaming streaming(rig);
    uint32_t count = 0;
    streaming.frames(100, [&] {
        ++count;
        return Spec{.format = kRgba8, .width = 64 + count % 32, .height = 64 + count / 32};
    });
    EXPECT_LE(images_alive(rig), 8 * Streaming::kEachFrame);
}

TEST(Spares, GoWithTimeATrimOrPressure) {
    const std::vector<std::function<void(Rig&)>> causes{
        [](Rig& rig) { rig.frames(17); }, [](Rig& rig) { rig.trim(); },
        [](Rig& rig) { rig.set_budget(1); },
        [](Rig& rig) {
            rig.create({.size = 64 * MiB,
                        .residence = VIDMM_PINNED,
                        .flags = VIDMM_CREATE_VIDEO_MEMORY_ONLY});
        }};
    for (const auto& cause : causes) {
        Rig rig({.budget = 64 * MiB});
        Streaming streaming(rig);
        streaming.frames(6, [] { return kTile; });
        streaming.end();
        rig.stats();
        ASSERT_GT(images_alive(rig), 0U);
        cause(rig);
        EXPECT_EQ(images_alive(rig), 0U);
    }
}

TEST(Spares, ALevelThatIsUnloadedLeavesNone) {
    Rig rig;
    const Resources level = rig.create_filled(50, kTile);
    rig.frames(2);
    for (const vidmm_resource tile : level) rig.destroy(tile);
    rig.drain();
    EXPECT_EQ(images_alive(rig), 0U);
}

}  // namespace
}  // namespace vidmm::test
