// The recorder, behind a real manager. Every record is replayed with verification.
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <vidmm/record.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <optional>
#include <thread>

#include "support/testing.hpp"
#include "trace/reader.hpp"
#include "trace/replay/replay.hpp"

namespace vidmm::test {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

// Without the braces, quotes and the word "op": "write id:1 size:4".
Lines read_lines(const fs::path& path) {
    Lines lines;
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        std::erase_if(line, [](char letter) { return letter == '"' || letter == '}'; });
        for (size_t at = 0; (at = line.find(',', at)) != std::string::npos; ++at) {
            if (std::isalpha(line[at + 1]) != 0) line[at] = ' ';
        }
        lines.push_back(line.substr(std::min(line.size(), std::string_view("{op:").size())));
    }
    return lines;
}

class Record : public testing::Test {
protected:
    Record() { fs::create_directory(folder); }
    ~Record() override {
        running.reset();
        vidmm_destroy_recorder(recorder);
        fs::remove_all(folder);
    }

    vidmm_result create_recorder(const fs::path& to, uint32_t flags = 0) {
        const vidmm_recorder_desc desc{
            .flags = flags,
            .path = to.c_str(),
            .user = &message,
            .on_message = [](void* user, vidmm_result, const char* text) {
                *static_cast<std::string*>(user) += text;
            }};
        return vidmm_create_recorder(&desc, &recorder);
    }

    Rig& start(RigOptions options = {.events = VIDMM_RECORD_EVENTS}, uint32_t flags = 0) {
        if (recorder == nullptr) REQUIRE(create_recorder(path, flags) == VIDMM_OK);
        running.emplace(options);
        running->on_event = [this](const vidmm_event& event) {
            vidmm_record_event(recorder, &event);
        };
        return *running;
    }

    // What the rig does when it ends is not recorded.
    vidmm_result stop() { return vidmm_destroy_recorder(std::exchange(recorder, nullptr)); }

    // The lines after the first.
    Lines finish() {
        REQUIRE(stop() == VIDMM_OK);
        replayed = trace::replay::run({.path = path, .gpu = {Driver::host}, .verify = true});
        EXPECT_TRUE(replayed.passed());
        const Lines lines = read_lines(path);
        return {lines.begin() + 1, lines.end()};
    }

    [[nodiscard]] testing::AssertionResult says(const std::string& part) const {
        return testing::AssertionResult(message.find(part) != std::string::npos) << message;
    }

    const fs::path folder = testing::TempDir() + "vidmm-record-" + std::to_string(getpid());
    const fs::path path = folder / "game.jsonl";
    const fs::path part = folder / "game.jsonl.part";
    std::string message;
    vidmm_recorder* recorder = nullptr;
    std::optional<Rig> running;
    trace::replay::Outcome replayed;
};

// Makes more lines than the recorder holds back.
void churn(Rig& rig) {
    for (int i = 0; i < 100; ++i) rig.destroy(rig.create({.name = std::string(999, 'x').c_str()}));
}

vidmm_resource allocate_movable(Rig& rig, uint64_t size, uint32_t flags = 0) {
    const vidmm_memory_desc desc{.flags = VIDMM_CREATE_MOVABLE | flags,
                                 .requirements = {size, 256, ~0U}};
    vidmm_resource memory = 0;
    OK(vidmm_allocate_memory(rig.mm, &desc, &memory));
    return memory;
}

// Opens a batch only if there are relocations, and returns their number.
uint32_t maintain_and_accept(Rig& rig) {
    rig.maintain();
    vidmm_notices notices{};
    OK(vidmm_get_notices(rig.mm, &notices));
    if (notices.relocation_count == 0) return 0;
    Work work(rig);
    for (const vidmm_relocation& move : std::span(notices.relocations, notices.relocation_count)) {
        OK(vidmm_accept(work.batch(), move.memory));
    }
    work.submit();
    rig.drain();
    return notices.relocation_count;
}

TEST_F(Record, TouchesAreTheUsesOfRawMemoryAndStayInTheirFrame) {
    Rig& rig = start();
    const Resources raw{allocate_movable(rig, MiB), allocate_movable(rig, MiB)};
    OK(vidmm_touch(rig.mm, 2, raw.data()));
    OK(vidmm_touch(rig.mm, 1, &raw[0]));
    rig.set_budget(1);
    ASSERT_EQ(maintain_and_accept(rig), 2U);
    OK(vidmm_prefetch(rig.mm, 1, &raw[1]));
    rig.maintain();
    OK(vidmm_touch(rig.mm, 1, &raw[0]));
    rig.maintain();
    EXPECT_EQ(finish(), (Lines{"buffer id:1 size:1048576", "buffer id:2 size:1048576",
                               "use write:[1]", "use write:[2]", "frame", "submit", "use write:[2]",
                               "frame", "use write:[1]", "frame"}));
}

TEST_F(Record, AProgramThatOnlyRelocatesNeedsNoUses) {
    Rig& rig = start();
    allocate_movable(rig, MiB);
    rig.set_budget(1);
    ASSERT_EQ(maintain_and_accept(rig), 1U);
    EXPECT_EQ(finish(), (Lines{"buffer id:1 size:1048576", "frame", "submit"}));
}

TEST_F(Record, RawMemoryThatStaysInVideoMemoryIsPinned) {
    allocate_movable(start(), MiB, VIDMM_CREATE_VIDEO_MEMORY_ONLY);
    EXPECT_EQ(finish(), Lines{"buffer id:1 size:1048576 residence:pinned"});
}

TEST_F(Record, AnEngineThatOwnsItsObjectsPagesInASmallerReplay) {
    constexpr uint32_t kRooms = 4;
    constexpr uint32_t kEach = 8;
    constexpr uint32_t kFramesInARoom = 10;
    Rig& rig = start();
    Resources raw(size_t{kRooms} * kEach);
    for (vidmm_resource& memory : raw) memory = allocate_movable(rig, 256 * KiB);
    for (size_t frame = 0; frame < size_t{kRooms} * kFramesInARoom; ++frame) {
        OK(vidmm_touch(rig.mm, kEach, &raw[frame / kFramesInARoom * kEach]));
        ASSERT_EQ(maintain_and_accept(rig), 0U);
    }
    finish();
    EXPECT_EQ(replayed.trace.frames, kRooms * kFramesInARoom);
    EXPECT_EQ(replayed.manager.paged_in_bytes, 0U);
    const trace::replay::Outcome tight =
        trace::replay::run({.path = path,
                            .budget = trace::replay::BudgetChoice{6 * MiB},
                            .gpu = {Driver::host},
                            .verify = true});
    EXPECT_TRUE(tight.passed());
    EXPECT_GT(tight.manager.paged_in_bytes, 0U);
}

TEST_F(Record, APinIsAUseInEachSubmissionAndHintsForObjectsAreLeftOut) {
    Rig& rig = start();
    const Resources pinned{rig.create({.name = ""}), rig.create({.name = ""})};
    for (const vidmm_resource each : {pinned[0], pinned[0], pinned[1]}) OK(vidmm_pin(rig.mm, each));
    rig.maintain();
    rig.destroy(pinned[1]);
    OK(vidmm_unpin(rig.mm, pinned[0]));
    rig.draw({});
    OK(vidmm_unpin(rig.mm, pinned[0]));
    OK(vidmm_touch(rig.mm, 1, &pinned[0]));
    OK(vidmm_prefetch(rig.mm, 1, &pinned[0]));
    rig.draw({});
    EXPECT_EQ(finish(),
              (Lines{"buffer id:1 size:4096", "buffer id:2 size:4096", "use read:[1]",
                     "use read:[2]", "frame", "destroy id:2", "use read:[1]", "submit", "submit"}));
}

TEST_F(Record, WholeImageUploadsAndStreamsWriteEachSubresource) {
    Rig& rig = start();
    const vidmm_resource image =
        rig.create({.format = kRgba8, .width = 4, .height = 4, .mips = 2, .layers = 2, .name = ""});
    rig.draw({image});
    const Bytes texels(160);
    const vidmm_region all{.mip = VIDMM_ALL, .layer = VIDMM_ALL};
    const vidmm_region mip{.mip = 1, .layer = VIDMM_ALL};
    OK(vidmm_upload(rig.mm, image, &all, texels.data(), texels.size()));
    rig.drain();
    OK(vidmm_stream(rig.mm, kTransfer, image, &mip, texels.data(), 32));
    EXPECT_EQ(
        finish(),
        (Lines{"image id:1 format:R8G8B8A8_UNORM width:4 height:4 mips:2 layers:2", "use read:[1]",
               "submit", "write id:1 box:[0,0,0,4,4,1]", "write id:1 layer:1 box:[0,0,0,4,4,1]",
               "write id:1 mip:1 box:[0,0,0,2,2,1]", "write id:1 mip:1 layer:1 box:[0,0,0,2,2,1]",
               "submit", "write id:1 mip:1 box:[0,0,0,2,2,1]",
               "write id:1 mip:1 layer:1 box:[0,0,0,2,2,1]"}));
}

TEST_F(Record, AStableBufferIsOnePreferredBuffer) {
    Rig& rig = start();
    const vidmm_resource weights =
        rig.create({.size = 5 * MiB, .residence = VIDMM_STABLE, .name = "weights"});
    Work work(rig);
    vidmm_buffer_range range{};
    OK(vidmm_use_range(work.batch(), weights, VIDMM_READ, MiB, 2 * MiB, &range));
    work.submit();
    rig.destroy(weights);
    EXPECT_EQ(finish(), (Lines{"buffer id:1 size:5242880 name:weights", "use read:[1]", "submit",
                               "destroy id:1"}));
}

TEST_F(Record, AFrameTakesThePlaceOfItsLastSubmit) {
    Rig& rig = start();
    const vidmm_resource mesh = rig.create_filled({.size = 300, .name = "mesh"});
    const vidmm_resource constants =
        rig.create({.size = 64, .flags = VIDMM_CREATE_DYNAMIC, .name = ""});
    Work work(rig);
    work.use(mesh);
    work.use(mesh);
    work.use(mesh, VIDMM_WRITE);
    work.discard(constants, 1);
    work.discard(constants, 2);
    work.submit();
    rig.draw({mesh});
    rig.destroy(mesh);
    rig.maintain();
    rig.maintain();
    EXPECT_EQ(finish(), (Lines{"buffer id:1 size:300 name:mesh", "buffer id:2 size:64 dynamic:true",
                               "use read:[1]", "use write:[1]", "write id:2 mode:discard",
                               "use read:[2]", "write id:2 mode:discard", "use read:[2]", "submit",
                               "use read:[1]", "frame", "destroy id:1", "frame"}));
}

TEST_F(Record, ATicketIsOneSubmissionHoweverManyBatchesItHas) {
    Rig& rig = start();
    const vidmm_use_item mesh{rig.create({}), VIDMM_READ};
    std::array<vidmm_batch, 4> batches{};
    for (vidmm_batch& batch : batches) {
        OK(vidmm_begin(rig.mm, kGraphics, &batch));
        OK(vidmm_use(batch, 1, &mesh, nullptr));
    }
    for (const vidmm_batch* pair : {&batches[0], &batches[2]}) {
        vidmm_ticket ticket;
        OK(vidmm_close(rig.mm, kGraphics, 2, pair, &ticket));
        OK(vidmm_submitted(rig.mm, &ticket, rig.run_ticket(ticket)));
    }
    rig.draw({}, kSecondGraphics);
    finish();
    EXPECT_EQ(replayed.trace.submissions, 3U);
}

TEST_F(Record, ImagesKeepTheirShapeAndLaterWrites) {
    Rig& rig = start();
    const vidmm_resource array = rig.create_filled({.format = VK_FORMAT_BC1_RGBA_UNORM_BLOCK,
                                                    .height = 32,
                                                    .mips = 3,
                                                    .layers = 2,
                                                    .name = ""});
    rig.create({.format = kRgba8, .depth = 4, .residence = VIDMM_REQUIRED, .name = ""});
    rig.create({.format = VK_FORMAT_D32_SFLOAT,
                .samples = VK_SAMPLE_COUNT_4_BIT,
                .usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT,
                .residence = VIDMM_PINNED,
                .name = ""});
    const vidmm_resource video =
        rig.create({.format = kRgba8, .flags = VIDMM_CREATE_DYNAMIC, .name = ""});
    rig.draw({array});
    const vidmm_region corner{.mip = 1, .layer = 1, .x = 28, .y = 8};
    OK(vidmm_upload(rig.mm, array, &corner, Bytes(16).data(), 16));
    rig.unlock(video, rig.lock(video, VIDMM_LOCK_DISCARD, {.height = 8}));
    const std::string depth =
        "image id:3 format:D32_SFLOAT width:64 height:64 layers:4 target:true residence:pinned";
    EXPECT_EQ(
        finish(),
        (Lines{"image id:1 format:BC1_RGBA_UNORM_BLOCK width:64 height:32 mips:3 layers:2",
               "image id:2 format:R8G8B8A8_UNORM width:64 height:64 depth:4 residence:required",
               depth, "image id:4 format:R8G8B8A8_UNORM width:64 height:64 dynamic:true",
               "use read:[1]", "submit", "write id:1 mip:1 layer:1 box:[28,8,0,4,8,1]",
               "write id:4 box:[0,0,0,64,8,1] mode:discard"}));
}

// No test device has such a format, so the events are made here.
TEST_F(Record, AnImageThatATraceCannotDescribeIsABuffer) {
    ASSERT_EQ(create_recorder(path), VIDMM_OK);
    const VkImageCreateInfo info = image_info({.format = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM});
    const vidmm_creation creation{.kind = VIDMM_KIND_IMAGE, .image = &info};
    const vidmm_region plane{.width = 64, .height = 64, .depth = 1};
    for (vidmm_event event :
         {vidmm_event{.kind = VIDMM_EVENT_CREATED, .bytes = 6144, .creation = &creation},
          {.kind = VIDMM_EVENT_USED, .access = VIDMM_READ},
          {.kind = VIDMM_EVENT_WRITTEN, .bytes = 4096, .region = &plane}}) {
        event.resource = 7;
        event.name = "";
        vidmm_record_event(recorder, &event);
    }
    EXPECT_EQ(finish(), (Lines{"buffer id:1 size:6144 residence:pinned", "use read:[1]",
                               "write id:1 size:4096"}));
}

TEST_F(Record, LocksKeepTheirModesAndADiscardCountsAtItsRename) {
    Rig& rig = start();
    const vidmm_resource ring = rig.create({.flags = VIDMM_CREATE_DYNAMIC, .name = ""});
    rig.unlock(ring, rig.lock(ring, 0, {.size = 8}));
    rig.unlock(ring, rig.lock(ring, VIDMM_LOCK_READ_ONLY));
    rig.unlock(ring, rig.lock(ring, VIDMM_LOCK_NO_OVERWRITE, {.offset = 96}));
    for (const auto end : {vidmm_abandon_rename, vidmm_rename}) {
        const vidmm_mapping ahead =
            rig.lock(ring, VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC, {.size = 32});
        rig.unlock(ring, ahead);
        rig.draw({ring});
        OK(end(rig.mm, ring, ahead.cookie));
    }
    EXPECT_EQ(finish(),
              (Lines{"buffer id:1 size:4096 dynamic:true", "write id:1 size:8",
                     "write id:1 offset:96 size:4000 mode:no_overwrite", "use read:[1]", "submit",
                     "use read:[1]", "submit", "write id:1 size:32 mode:discard"}));
}

TEST_F(Record, ADiscardWithNoPointerWritesNothing) {
    Rig& rig = start();
    const vidmm_resource ring = rig.create({.flags = VIDMM_CREATE_DYNAMIC, .name = ""});
    Work work(rig);
    OK(vidmm_discard(work.batch(), ring, nullptr));
    rig.unlock(ring, rig.lock(ring, 0, {.offset = 8, .size = 8}));
    work.submit();
    EXPECT_EQ(finish(),
              (Lines{"buffer id:1 size:4096 dynamic:true", "write id:1 size:0 mode:discard",
                     "use read:[1]", "write id:1 offset:8 size:8", "submit"}));
    EXPECT_EQ(replayed.player.splits, 0U);
}

TEST_F(Record, GroupsAndSetsAreTheirMembersAndSystemMemoryIsLeftOut) {
    Rig& rig = start({.flags = VIDMM_MANAGER_DISCARD_OFFERS, .events = VIDMM_RECORD_EVENTS});
    const vidmm_resource group = rig.create_group();
    const vidmm_resource child = rig.create_filled({.parent = group, .name = ""});
    const vidmm_resource set = rig.create_set({rig.create({.name = ""})});
    const vidmm_resource staging = rig.create_filled({.intent = VIDMM_INTENT_UPLOAD});
    rig.draw({set, staging, child});
    rig.offer({group}, VIDMM_OFFER_LOW);
    ASSERT_EQ(rig.reclaim(group), VIDMM_DISCARDED);
    rig.fill(child);
    rig.destroy(group);
    EXPECT_EQ(finish(), (Lines{"buffer id:1 size:4096", "buffer id:2 size:4096", "use read:[2]",
                               "use read:[1]", "submit", "offer id:1 priority:low", "reclaim id:1",
                               "destroy id:1"}));
}

TEST_F(Record, BudgetChangesAreKeptOnlyOnRequest) {
    for (const uint32_t flags : {0U, uint32_t{VIDMM_RECORD_BUDGET_CHANGES}}) {
        Rig& rig = start({.events = VIDMM_RECORD_EVENTS}, flags);
        OK(vidmm_set_budget(rig.mm, 64 * MiB));
        OK(vidmm_set_budget(rig.mm, 0));
        OK(vidmm_trim(rig.mm, kGraphics, VIDMM_TRIM_NO_WAIT));
        const Lines kept{"budget bytes:67108864", "budget bytes:9223372036854775807", "trim"};
        EXPECT_EQ(finish(), flags != 0 ? kept : Lines{"trim"});
    }
}

TEST_F(Record, AnyNameGivesAValidTrace) {
    const std::string mark = "\uFFFD";
    const std::vector<std::pair<std::string, std::string>> names{
        {"\"},\n{\"op\":\"trim\"}\\", ""},
        {"</script>\t\x01\x1F\x7F", ""},
        {"caf\u00E9 \u5CA9 \U0001F5FF \U0010FFFF", ""},
        {"caf\xE9", "caf" + mark},
        {"\xE5\xB2!\xFF", mark + mark + "!" + mark},
        {"\xC0\x80", mark + mark},
        {"\xED\xA0\x80", mark + mark + mark},
        {"\xF4\x90\x80\x80", mark + mark + mark + mark},
        {std::string(4095, 'n') + "\u00E9 and more", std::string(4095, 'n') + mark}};
    Rig& rig = start();
    for (const auto& [name, changed] : names) rig.create({.name = name.c_str()});
    finish();
    trace::Reader reader(path);
    for (const auto& [name, changed] : names) {
        EXPECT_EQ(std::get<trace::CreateBuffer>(*reader.next()).name,
                  changed.empty() ? name : changed);
    }
    EXPECT_EQ(reader.next(), nullptr);
}

TEST_F(Record, ThreadsThatPageGiveOneConsistentTrace) {
    constexpr uint64_t kThreads = 4;
    constexpr uint64_t kRounds = 100;
    Rig& rig = start(
        {.execution = Execution::immediate, .budget = 4 * MiB, .events = VIDMM_RECORD_EVENTS});
    const Resources shared = rig.create_filled(40, {.size = 128 * KiB});
    const auto play = [&] {
        const vidmm_resource constants = rig.create({.flags = VIDMM_CREATE_DYNAMIC});
        const vidmm_resource cache = rig.create({.format = kRgba8});
        for (uint64_t round = 0; round < kRounds; ++round) {
            const vidmm_resource passing = rig.create_filled({});
            Work work(rig);
            for (const vidmm_resource each : {shared[round % shared.size()], passing, cache}) {
                work.use(each);
            }
            work.discard(constants, round + 1);
            rig.destroy(passing);
            rig.offer({cache});
            round % 7 == 0 ? work.abandon() : void(work.submit());
            rig.reclaim(cache);
        }
    };
    std::atomic<bool> has_failed{false};
    run_threads({kThreads, play}, has_failed);
    rig.draw({});
    rig.maintain();
    vidmm_frame_stats frame{};
    OK(vidmm_get_frame_stats(rig.mm, &frame));
    finish();
    EXPECT_EQ(replayed.trace.frames, 1U);
    // The rig submits once to each queue before the recording starts.
    EXPECT_EQ(replayed.trace.submissions, frame.submissions - rig.queue_count());
    EXPECT_EQ(replayed.trace.discards, kThreads * kRounds);
    EXPECT_EQ(replayed.player.reclaimed_intact, kThreads * kRounds);
    EXPECT_GT(replayed.verdict.verified_bytes, shared.size() * 128 * KiB);
}

TEST_F(Record, AnUnfinishedTraceIsReadableAndLeavesTheOldFile) {
    std::ofstream(path) << "{op:old";
    churn(start());
    EXPECT_GT(trace::scan(part).buffers, 0U);
    EXPECT_EQ(read_lines(path), Lines{"old"});
    EXPECT_EQ(finish().size(), 200U);
    EXPECT_FALSE(exists(part));
}

TEST_F(Record, AFailedWriteIsReportedAtTheEndAndLeavesTheOldFile) {
    std::ofstream(path) << "{op:old";
    Rig& rig = start();
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit small{1000, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &small);
    churn(rig);
    setrlimit(RLIMIT_FSIZE, &usual);
    EXPECT_EQ(message, "");
    EXPECT_EQ(stop(), VIDMM_ERROR_SYSTEM);
    EXPECT_TRUE(says("game.jsonl\": File too large"));
    EXPECT_EQ(read_lines(path), Lines{"old"});
    EXPECT_FALSE(exists(part));
}

TEST_F(Record, APipeAndALinkStayWhatTheyAre) {
    const fs::path pipe = folder / "pipe";
    ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
    Lines lines;
    std::thread reader([&] { lines = read_lines(pipe); });
    EXPECT_EQ(create_recorder(pipe), VIDMM_OK);
    EXPECT_EQ(stop(), VIDMM_OK);
    reader.join();
    EXPECT_EQ(lines, Lines{"trace version:1"});

    std::ofstream(path) << "old";
    fs::create_symlink(path, folder / "link");
    EXPECT_EQ(create_recorder(folder / "link"), VIDMM_OK);
    EXPECT_EQ(stop(), VIDMM_OK);
    EXPECT_EQ(read_lines(path), lines);
}

TEST_F(Record, ARelativePathOutlastsAChangeOfDirectory) {
    const fs::path usual = fs::current_path();
    fs::current_path(folder);
    EXPECT_EQ(create_recorder(path.filename()), VIDMM_OK);
    fs::current_path(usual);
    EXPECT_EQ(stop(), VIDMM_OK) << message;
    EXPECT_EQ(read_lines(path), Lines{"trace version:1"});
}

TEST_F(Record, AManagerThatDoesNotReportUsesIsAnError) {
    Rig& rig = start({.events = VIDMM_EVENTS_DEFAULT});
    rig.draw({rig.create_filled({})});
    EXPECT_EQ(stop(), VIDMM_ERROR_BAD_FLAGS);
    EXPECT_TRUE(says("VIDMM_RECORD_EVENTS"));
    EXPECT_TRUE(is_empty(folder));
}

TEST_F(Record, BadArgumentsAreRefused) {
    EXPECT_EQ(create_recorder(folder / "missing/game.jsonl"), VIDMM_ERROR_SYSTEM);
    EXPECT_TRUE(says("missing/game.jsonl\": No such file or directory"));
    EXPECT_EQ(create_recorder(folder), VIDMM_ERROR_SYSTEM);
    EXPECT_TRUE(says("Is a directory"));
    EXPECT_EQ(create_recorder(""), VIDMM_ERROR_SYSTEM);
    EXPECT_EQ(create_recorder(path, 2), VIDMM_ERROR_BAD_FLAGS);
    vidmm_recorder_desc desc{};
    EXPECT_EQ(vidmm_create_recorder(nullptr, &recorder), VIDMM_ERROR_NULL_ARGUMENT);
    EXPECT_EQ(vidmm_create_recorder(&desc, &recorder), VIDMM_ERROR_NULL_ARGUMENT);
    desc.path = path.c_str();
    EXPECT_EQ(vidmm_create_recorder(&desc, nullptr), VIDMM_ERROR_NULL_ARGUMENT);
    desc.struct_size = 12;
    EXPECT_EQ(vidmm_create_recorder(&desc, &recorder), VIDMM_ERROR_STRUCT_SIZE);
    EXPECT_EQ(recorder, nullptr);
    EXPECT_TRUE(is_empty(folder));
    EXPECT_EQ(vidmm_destroy_recorder(nullptr), VIDMM_OK);
}

}  // namespace
}  // namespace vidmm::test
