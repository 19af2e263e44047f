// Verification fails when the device or the manager is made to misbehave. The linker sends the
// replayer's calls of four functions through the wrappers here.
#include <cstring>
#include <optional>

#include "replay/script.hpp"

namespace {

struct PlantedFaults {
    bool stale_use = false;      // vidmm_use gives the version before the last discard.
    bool no_rename = false;      // vidmm_discard gives the storage that is still in use.
    int lost_submission = 0;     // Counts down to a submission whose commands are left out.
    bool false_reclaim = false;  // vidmm_reclaim always says intact.
    bool endless_retry = false;  // vidmm_use always says to submit first.
    std::optional<vidmm_buffer_range> first_version;
} planted;

}  // namespace

// The linker chooses these names.
extern "C" {
decltype(vidmm_use) __real_vidmm_use;
decltype(vidmm_discard) __real_vidmm_discard;
decltype(vidmm_submit) __real_vidmm_submit;
decltype(vidmm_reclaim) __real_vidmm_reclaim;

vidmm_result __wrap_vidmm_use(vidmm_batch batch, uint32_t count, const vidmm_use_item* items,
                              vidmm_binding* bindings) {
    if (planted.endless_retry) return VIDMM_SUBMIT_FIRST;
    const vidmm_result result = __real_vidmm_use(batch, count, items, bindings);
    if ((planted.stale_use || planted.no_rename) && bindings != nullptr) {
        bindings[0].buffer = planted.first_version.value();
    }
    return result;
}

vidmm_result __wrap_vidmm_discard(vidmm_batch batch, vidmm_resource buffer,
                                  vidmm_buffer_range* range) {
    const vidmm_result result = __real_vidmm_discard(batch, buffer, range);
    if (range == nullptr) return result;
    if (result == VIDMM_OK && !planted.first_version) planted.first_version = *range;
    if (planted.no_rename) *range = planted.first_version.value();
    return result;
}

vidmm_result __wrap_vidmm_submit(vidmm_batch batch, VkCommandBuffer commands, uint64_t* value) {
    const bool lost = planted.lost_submission > 0 && --planted.lost_submission == 0;
    return __real_vidmm_submit(batch, lost ? VK_NULL_HANDLE : commands, value);
}

vidmm_result __wrap_vidmm_reclaim(vidmm_manager* mm, uint32_t count,
                                  const vidmm_resource* resources, vidmm_contents* contents) {
    const vidmm_result result = __real_vidmm_reclaim(mm, count, resources, contents);
    if (planted.false_reclaim) contents[0] = VIDMM_INTACT;
    return result;
}
}

namespace vidmm::trace::replay::test {
namespace {

using Planted = OnBothDevices;
VIDMM_ON_BOTH_DEVICES(Planted);

// The trace passes as it is. Returns the first mismatch with the faults.
std::string first_mismatch(Script& script, const Options& options, const PlantedFaults& faults) {
    EXPECT_TRUE(is_clean(script.replay(options)));
    planted = faults;
    const Outcome outcome = script.replay(options);
    planted = {};
    EXPECT_FALSE(outcome.passed());
    return outcome.verdict.first_wrong.at(0);
}

void two_versions_in_one_batch(Script& script) {
    script.add(CreateBuffer{1, 64, true, {}, "constants"});
    script.add(Write{1, WriteMode::discard}).use({1});
    script.add(Write{1, WriteMode::discard}).use({1}).frame();
}

TEST_P(Planted, ACorruptedCopyIsFoundWhicheverItIs) {
    Script script;
    script.add(CreateBuffer{1, 600 * kKiB})
        .add(CreateImage{2, {VK_FORMAT_R8G8B8A8_UNORM, 512, 300}});
    script.cycle(2, 2);
    Options options = checked(GetParam(), kMiB, Residence::required);
    options.gpu.validate = false;
    // Uploads, moves both ways, and verification's own reads.
    const uint64_t copies = GetParam() == devices::Driver::host ? 12 : 5;
    for (uint64_t copy = 1; copy <= copies; ++copy) {
        options.on_start = [&](devices::Gpu& gpu) { gpu.emulation().corrupt_copy(copy); };
        const Outcome outcome = script.replay(options);
        EXPECT_GT(outcome.manager.paged_in_bytes, 0U);
        EXPECT_GT(outcome.verdict.mismatches, 0U) << "copy " << copy;
    }
}

TEST_P(Planted, ACorruptBlitIsFoundThroughTheWddmStack) {
    Script script;
    script.buffers(1, 64 * kKiB).cycle(1, 1);
    Options options = checked(GetParam());
    options.gpu.validate = false;
    options.via = Via::wddm;
    EXPECT_EQ(script.replay(options).verdict.mismatches, 0U);
    options.on_start = [](devices::Gpu& gpu) { gpu.emulation().corrupt_copy(1); };
    EXPECT_GT(script.replay(options).verdict.mismatches, 0U);
}

TEST_P(Planted, ALostGpuWriteIsFound) {
    for (const Event& target : {Event(CreateBuffer{1, 64 * kKiB}),
                                Event(CreateImage{1, {VK_FORMAT_D32_SFLOAT, 128, 128}, true})}) {
        Script script;
        script.add(target);
        for (int frame = 0; frame < 6; ++frame) script.use({}, {1}).frame();
        const std::string wrong =
            first_mismatch(script, checked(GetParam()), {.lost_submission = 3});
        EXPECT_NE(wrong.find("id 1, read before it ended: byte 819"), std::string::npos) << wrong;
    }
}

TEST_P(Planted, AStaleVersionIsFoundAtTheUseThatSawIt) {
    Script script;
    two_versions_in_one_batch(script);
    const std::string wrong = first_mismatch(script, checked(GetParam()), {.stale_use = true});
    EXPECT_TRUE(wrong.starts_with("6: id 1 \"constants\", read by the batch")) << wrong;
}

TEST_P(Planted, ADiscardThatDoesNotRenameIsFoundAtTheEarlierUse) {
    Script script;
    two_versions_in_one_batch(script);
    const std::string wrong = first_mismatch(script, checked(GetParam()), {.no_rename = true});
    EXPECT_TRUE(wrong.starts_with("4: id 1")) << wrong;
}

TEST(PlantedOnTheHost, AFalseVerdictOfIntactIsFound) {
    Script script;
    script.buffers(1, kMiB).add(Offer{1}).add(Trim{}).add(Reclaim{1});
    const std::string wrong =
        first_mismatch(script, checked(devices::Driver::host), {.false_reclaim = true});
    EXPECT_NE(wrong.find("after it was reclaimed intact"), std::string::npos) << wrong;
}

TEST_P(Planted, AValidationMessageFailsTheReplay) {
    Script script;
    Options options = checked(GetParam());
    options.on_start = [](devices::Gpu& gpu) {
        const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO};
        VkSemaphore leaked = VK_NULL_HANDLE;
        gpu.vk().vkCreateSemaphore(gpu.device(), &info, nullptr, &leaked);
    };
    const Outcome outcome = script.replay(options);
    EXPECT_GT(outcome.message_count, 0U);
    EXPECT_FALSE(outcome.passed());
}

TEST_P(Planted, EndlessSubmitFirstEndsTheReplayWithItsLine) {
    Script script;
    script.buffers(1, kMiB).use({1});
    planted.endless_retry = true;
    const std::string failure = failure_of(script, checked(GetParam()));
    planted = {};
    EXPECT_EQ(failure,
              script.path() + ":3: the manager still answers \"submit first\" after 1000 tries");
}

TEST_P(Planted, ALostDeviceEndsTheReplayWithItsLine) {
    Script script;
    script.buffers(2, kMiB).cycle(2, 20);
    Options options = checked(GetParam());
    options.on_start = [](devices::Gpu& gpu) { gpu.emulation().lose_device_at_call(40); };
    const std::string failure = failure_of(script, options);
    EXPECT_TRUE(failure.starts_with(script.path() + ":")) << failure;
    EXPECT_NE(failure.find("VIDMM_ERROR_DEVICE_LOST"), std::string::npos) << failure;
}

}  // namespace
}  // namespace vidmm::trace::replay::test
