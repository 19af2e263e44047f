// What the report concludes from a replay, and how little of a long one it keeps.
#include "trace/report/summary.hpp"

#include <set>

#include "replay/random_trace.hpp"
#include "trace/replay/shown_names.hpp"

namespace vidmm::trace::replay::test {
namespace {

using report::Row;
using report::Summary;

Outcome summarize(Script& script, Options options, Summary& summary) {
    options.observers = {&summary};
    Outcome outcome = script.replay(options);
    EXPECT_TRUE(is_clean(outcome));
    return outcome;
}

const Row& row_of(const Summary& summary, size_t frame, Kind kind) {
    for (const Row& row : summary.frames.columns().at(frame).costliest.rows) {
        if (row.total.kind == kind) return row;
    }
    throw std::runtime_error("the frame has no such row");
}

TEST(Summary, WatchingChangesNoFigure) {
    Script script;
    RandomTrace trace(script, 7, true);
    for (int step = 0; step < 800; ++step) trace.step();
    const auto figures = [](const Outcome& outcome) {
        return std::vector{outcome.manager.paged_in_bytes,  outcome.manager.paged_out_bytes,
                           outcome.manager.compacted_bytes, outcome.manager.peak_rename_bytes,
                           outcome.manager.cpu_waits,       outcome.player.miss_bytes,
                           outcome.player.splits,           outcome.final_local_bytes};
    };
    const Options options = checked(devices::Driver::host, kSmallestRandomBudget);
    Summary summary;
    EXPECT_EQ(figures(summarize(script, options, summary)), figures(script.replay(options)));
}

TEST(Summary, AMoveHasItsFrameLineAndCause) {
    Script script;
    script.add(CreateBuffer{1, 3 * kMiB, false, {}, "old"}).use({1}).frame().frame();
    script.add(CreateBuffer{2, 3 * kMiB, false, {}, "new"}).frame().use({2}).frame();
    Summary summary;
    summarize(script, checked(devices::Driver::host, 4 * kMiB, Residence::required), summary);

    const Row& out = row_of(summary, 3, Kind::paged_out);
    EXPECT_EQ(out.resource->name, "old");
    EXPECT_EQ(out.total.reason, VIDMM_REASON_MAKE_ROOM);
    EXPECT_EQ(out.total.bytes, 3 * kMiB);
    EXPECT_EQ(out.total.first.line, 8U);
    ASSERT_NE(out.cause, nullptr);
    EXPECT_EQ(out.cause->name, "new");
    EXPECT_EQ(summary.frames.columns().at(1).costliest.totals.cost(), 0U);
}

TEST(Summary, ANewResourceIsTheCauseOfWhatMakesWayForIt) {
    Script script;
    script.buffers(1, 3 * kMiB).use({1}).frame();
    script.add(CreateBuffer{2, 3 * kMiB, false, Residence::pinned, "new"}).frame();
    Summary summary;
    summarize(script, checked(devices::Driver::host, 4 * kMiB), summary);
    const Row& out = row_of(summary, 1, Kind::paged_out);
    ASSERT_NE(out.cause, nullptr);
    EXPECT_EQ(out.cause->name, "new");
}

TEST(Summary, AWaitNamesItsResourceThroughBothFaces) {
    for (const Via via : {Via::api, Via::wddm}) {
        Script script;
        script.add(CreateBuffer{1, 4096, true, {}, "vertices"}).add(Write{1}).use({1}).frame();
        script.add(Write{1}).use({1}).frame();
        Options options = checked(devices::Driver::host);
        options.via = via;
        Summary summary;
        EXPECT_EQ(summarize(script, options, summary).manager.cpu_waits, 1U);
        ASSERT_EQ(summary.longest_waits.size(), 1U);
        const ReplayEvent& wait = summary.longest_waits[0];
        EXPECT_EQ(wait.frame, 1U);
        EXPECT_EQ(wait.reason, VIDMM_REASON_BUSY);
        EXPECT_EQ(wait.resource->name, "vertices");
    }
}

TEST(Summary, MapsOffersAndLeaksFollowTheLivesOfIds) {
    Script script;
    script.add(CreateBuffer{1, kMiB, false, {}, "first life"}).add(Destroy{1});
    script.add(CreateBuffer{1, 256 * kKiB, false, {}, "second life"});
    script.add(CreateBuffer{2, 128 * kKiB, false, {}, "cache"});
    script.add(Offer{2, OfferPriority::low}).use({1}).frame().add(Trim{}).add(Reclaim{2});
    script.add(Destroy{2});
    Summary summary;
    summarize(script, checked(devices::Driver::host), summary);

    std::map<std::string, report::Activity> mapped;
    for (const report::BlockPicture& block : summary.maps.all().at(0)->blocks) {
        for (const report::Patch& patch : block.patches) {
            mapped[patch.largest->name] = patch.activity;
            EXPECT_EQ(patch.extent, patch.largest->bytes);
            EXPECT_LE(patch.offset + patch.extent, block.size);
            EXPECT_TRUE(summary.gauges.at(block.gauge).is_video);
        }
    }
    EXPECT_EQ(mapped, (decltype(mapped){{"second life", report::Activity::in_frame},
                                        {"cache", report::Activity::offered}}));
    for (const Kind kind : {Kind::offered, Kind::dropped, Kind::reclaimed_discarded}) {
        const report::Topic topic{.kind = kind, .priority = OfferPriority::low};
        EXPECT_EQ(summary.ledger.entries().at(topic).total.bytes, 128 * kKiB);
    }
    ASSERT_EQ(summary.statistics.survivors().size(), 1U);
    EXPECT_EQ(summary.statistics.survivors()[0]->name, "second life");
}

// Tells a summary of resources that are uploaded once and destroyed.
class Churn {
public:
    explicit Churn(Summary& summary) : summary_(summary) { summary_.start(gauges_); }

    void upload(uint64_t bytes) {
        const auto resource = std::make_shared<ResourceInfo>(ResourceInfo{.bytes = bytes});
        made_.emplace_back(resource);
        for (const Kind kind : {Kind::created, Kind::uploaded, Kind::destroyed}) {
            summary_.note({.kind = kind, .resource = resource, .bytes = bytes});
        }
    }

    void end_frame(uint64_t committed = 0) {
        gauges_[0].peak_committed = committed;
        summary_.end_frame({.number = frames_++}, [] { return std::vector<MemoryBlock>(); });
    }

    [[nodiscard]] size_t remembered() const {
        size_t count = 0;
        for (const auto& resource : made_) count += resource.expired() ? 0U : 1U;
        return count;
    }

private:
    Summary& summary_;
    std::vector<Gauge> gauges_{1};
    std::vector<std::weak_ptr<ResourceInfo>> made_;
    uint64_t frames_ = 0;
};

TEST(Summary, ASpikeSurvivesInALongTrace) {
    Summary summary;
    Churn churn(summary);
    for (uint64_t frame = 0; frame < 10000; ++frame) {
        churn.upload(frame == 1233 ? kMiB : 100);
        churn.end_frame(frame == 1234 ? kMiB : 0);
    }
    EXPECT_EQ(summary.frames.frames_in_a_column(), 4U);
    ASSERT_EQ(summary.frames.columns().size(), 2500U);
    const report::Column& column = summary.frames.columns()[1233 / 4];
    EXPECT_EQ(column.costliest.frame.number, 1233U);
    EXPECT_EQ(column.costliest.rows.at(0).resource->bytes, kMiB);
    EXPECT_EQ(column.peaks.of(Kind::uploaded).bytes, kMiB);
    EXPECT_EQ(column.levels.at(0).committed, kMiB);
    EXPECT_EQ(summary.statistics.leaders().at(0).resource->bytes, kMiB);

    std::set<uint64_t> mapped;
    for (const report::BlockMap* map : summary.maps.all()) mapped.insert(map->frame);
    EXPECT_TRUE(mapped.contains(1233) && mapped.contains(9216));
    EXPECT_LE(mapped.size(), 24U);
}

TEST(Summary, AnEndlessFrameForgetsItsCheapResources) {
    Summary summary;
    Churn churn(summary);
    for (uint64_t count = 0; count < 25000; ++count) churn.upload(count == 5 ? kMiB : 100);
    EXPECT_LT(churn.remembered(), 12000U);
    churn.end_frame();
    EXPECT_EQ(row_of(summary, 0, Kind::uploaded).total.bytes, kMiB);
    EXPECT_EQ(summary.totals.of(Kind::uploaded).count, 25000U);
    uint64_t listed = 0;
    for (const Row& row : summary.frames.columns().at(0).costliest.rows) listed += row.total.bytes;
    EXPECT_EQ(listed, summary.totals.of(Kind::uploaded).bytes);
}

TEST(Summary, AVeryLongTraceKeepsItsNotableFrames) {
    constexpr uint64_t kFrames = report::FrameLog::kMaxOtherItems / 2;
    constexpr uint64_t kStalled = kFrames - 30000;
    Summary summary;
    Churn churn(summary);
    for (uint64_t frame = 0; frame < kFrames; ++frame) {
        if (frame == kStalled) {
            summary.note({.kind = Kind::put_off});
        } else {
            churn.upload(100);
        }
        churn.end_frame();
    }
    const std::vector<report::FrameDetails>& others = summary.frames.others();
    EXPECT_LT(others.size(), kFrames / 2);
    EXPECT_EQ(
        std::ranges::count(others, kStalled, [](const auto& one) { return one.frame.number; }), 1);
}

TEST(Names, AFamilyLeavesOutNumbersAndAddresses) {
    EXPECT_EQ(family_of("texture 12"), "texture #");
    EXPECT_EQ(family_of("Lod3/tile_10_200.dds"), "Lod#/tile_#_#.dds");
    EXPECT_EQ(family_of("mesh 0xfade, 7f3a9c10"), "mesh #, #");
    EXPECT_EQ(family_of("facade D3 \u00e9"), "facade D# \u00e9");
}

}  // namespace
}  // namespace vidmm::trace::replay::test
