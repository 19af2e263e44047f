// The files of `vidmm replay --report` and `--timeline`.
#include <algorithm>
#include <filesystem>

#include "replay/command.hpp"
#include "replay/random_trace.hpp"

namespace vidmm::trace::replay::test {
namespace {

using FigureMap = std::map<std::string, uint64_t>;
using JsonNode = simdjson::dom::element;

uint64_t whole(simdjson::simdjson_result<JsonNode> node) {
    return node.get_uint64().value();
}

std::string words(simdjson::simdjson_result<JsonNode> node) {
    return std::string(node.get_string().value());
}

simdjson::dom::array items(simdjson::simdjson_result<JsonNode> node) {
    return node.get_array().value();
}

// Adds events to the figure of `--json` that counts them.
void add_figure(FigureMap& figures, const std::string& kind, uint64_t count, uint64_t bytes) {
    static const std::map<std::string, std::string> kByBytes{
        {"paged in", "paged_in_bytes"},
        {"paged out", "paged_out_bytes"},
        {"compacted", "compacted_bytes"},
        {"missed", "miss_bytes"},
        {"used in system memory", "system_use_bytes"}};
    static const std::map<std::string, std::string> kByCount{
        {"submitted", "submissions"},
        {"split", "splits"},
        {"waited", "cpu_waits"},
        {"reclaimed intact", "reclaimed_intact"},
        {"reclaimed discarded", "reclaimed_discarded"}};
    for (const auto& [name, key] : kByBytes) figures[key] += name == kind ? bytes : 0;
    for (const auto& [name, key] : kByCount) figures[key] += name == kind ? count : 0;
}

void raise_figure(FigureMap& figures, const std::string& key, uint64_t value) {
    figures[key] = std::max(figures[key], value);
}

// As a browser finds it: up to the first end tag.
std::string data_of_page(const std::string& page) {
    const std::string start = R"(type="application/json">)";
    const size_t first = page.find(start) + start.size();
    return page.substr(first, page.find("</", first) - first);
}

// Adds up the frames, or takes the totals.
FigureMap figures_of_page(const std::string& page, bool by_frame) {
    simdjson::dom::parser parser;
    const JsonNode data = parser.parse(data_of_page(page));
    FigureMap figures{{"frames", whole(data["frames"])}};
    const auto add = [&](simdjson::dom::array totals) {
        for (const JsonNode total : totals) {
            add_figure(figures, words(data["kinds"].at(whole(total.at(0)))), whole(total.at(2)),
                       whole(total.at(3)));
        }
    };
    if (!by_frame) {
        for (const char* whose : {"totals", "replayers"}) add(items(data[whose]));
    }
    for (const JsonNode column : items(data["columns"])) {
        raise_figure(figures, "peak_live_bytes", whole(column.at(1)));
        if (!by_frame) continue;
        for (const size_t whose : {4U, 5U}) add(items(column.at(0).at(whose)));
    }
    for (const JsonNode bytes : items(data["gauges"].at(0)["committed"])) {
        raise_figure(figures, "peak_local_bytes", bytes.get_uint64());
    }
    return figures;
}

// Also checks that the slices of a track follow each other, as viewers require, and that no counter
// repeats itself.
FigureMap figures_of_timeline(const std::string& timeline) {
    simdjson::dom::parser parser;
    FigureMap figures;
    std::map<uint64_t, double> busy_until;
    FigureMap counters;
    for (const JsonNode event : items(parser.parse(timeline)["traceEvents"])) {
        const std::string phase = words(event["ph"]);
        const std::string name = words(event["name"]);
        const auto argument = event["args"]["bytes"];
        const uint64_t bytes = argument.error() == simdjson::SUCCESS ? whole(argument) : 0;
        if (phase == "X") {
            double& until = busy_until[whole(event["tid"])];
            EXPECT_GE(event["ts"].get_double().value(), until) << event;
            until = event["ts"].get_double() + event["dur"].get_double();
        }
        if (phase == "C") {
            EXPECT_FALSE(counters.contains(name) && counters[name] == bytes) << event;
            counters[name] = bytes;
        }
        if (name.starts_with("frame ")) ++figures["frames"];
        if (name.starts_with("frames ")) {
            const uint64_t last = std::stoull(name.substr(name.rfind(' ')));
            figures["frames"] += last - whole(event["args"]["frame"]) + 1;
        }
        if (event["args"]["first_line"].error() == simdjson::SUCCESS) {
            figures["miss_bytes"] += counters["Frame: missed"];
            figures["system_use_bytes"] += counters["Frame: used in system memory"];
        }
        if (const auto empty = event["args"]["empty_submissions"];
            empty.error() == simdjson::SUCCESS) {
            figures["submissions"] += whole(empty);
        }
        if (name == "Frame: live") raise_figure(figures, "peak_live_bytes", bytes);
        if (name == "Video memory: committed") raise_figure(figures, "peak_local_bytes", bytes);
        if (phase != "C") add_figure(figures, name.substr(0, name.find(':')), 1, bytes);
    }
    return figures;
}

struct Written {
    Ran ran;
    std::string page;
    std::string timeline;
};

Written replay_to_files(Script& script, const std::string& arguments) {
    const std::string path = script.path();
    const Ran ran = run_replay_command(
        script, fmt::format("{0} --report '{1}.html' --timeline '{1}.json'", arguments, path));
    return {ran, take_file(path + ".html"), take_file(path + ".json")};
}

void write_random_trace(Script& script, uint32_t seed, bool can_page) {
    RandomTrace trace(script, seed, can_page);
    for (int step = 0; step < 800; ++step) trace.step();
}

TEST(Report, ThePageAndTheTimelineAgreeWithTheFigures) {
    const char* const asked = std::getenv("VIDMM_REPLAY_SEEDS");
    const int rounds = asked != nullptr ? std::atoi(asked) : 1;
    uint32_t seed = 0;
    FigureMap seen;
    for (int round = 0; round < rounds; ++round) {
        for (const std::string arguments : {
                 "--device host --budget 4MiB",
                 "--device host --budget 4MiB --lag --residence required",
                 "--device host --budget 4MiB --via wddm --residence required",
                 "--device host --budget 4MiB --via wddm --verify --emulate rebar",
                 "--device host --budget 256MiB --verify --emulate integrated",
                 "--budget 4MiB --verify --validate --emulate small-bar --residence required",
             }) {
            SCOPED_TRACE(arguments + ", seed " + std::to_string(++seed));
            Script script;
            write_random_trace(script, seed, !arguments.ends_with("integrated"));
            const Written written = replay_to_files(script, arguments + " --json");
            ASSERT_EQ(written.ran.status, 0) << written.ran.err;

            const FigureMap printed = json_figures(written.ran.out);
            const FigureMap shown = figures_of_page(written.page, false);
            for (const auto& [key, value] : shown) {
                EXPECT_EQ(value, printed.at(key)) << key;
                seen[key] += value;
            }
            EXPECT_EQ(figures_of_page(written.page, true), shown);
            EXPECT_EQ(figures_of_timeline(written.timeline), shown);
        }
    }
    EXPECT_EQ(seen.size(), 13U);
    for (const auto& [key, value] : seen) EXPECT_GT(value, 0U) << key;
}

TEST(Report, EmptyFramesAndSubmissionsAddNothingToTheTimeline) {
    for (const std::string via : {"api", "wddm"}) {
        const auto events_with = [&](uint64_t idle) {
            Script script;
            script.buffers(1, 64).cycle(1, 1);
            for (uint64_t count = 0; count < idle; ++count) script.frame();
            for (uint64_t count = 0; count < idle; ++count) script.submit();
            script.cycle(1, 1);
            const Written written = replay_to_files(script, "--device host --via " + via);
            EXPECT_EQ(figures_of_timeline(written.timeline), figures_of_page(written.page, false));
            EXPECT_TRUE(says(written.timeline, fmt::format("\"frame {}\"", idle + 1)));
            return std::ranges::count(written.timeline, '\n');
        };
        // When staging is released, and so how its counters go, depends on the device's thread.
        EXPECT_LE(events_with(1000), events_with(100) + 10) << via;
    }
}

TEST(Report, NamesAndPathsStayText) {
    const std::string name = "</script><!-- \"'\\ \n\x01 \u2028 {/*data*/}";
    Script script;
    script.add(CreateBuffer{UINT64_MAX, 64, false, {}, name});
    std::string long_name = "a";
    for (int count = 0; count < 1000; ++count) long_name += "\u00e9";
    long_name += "z";
    script.add(CreateBuffer{2, 32, false, {}, long_name});
    const std::string path = script.path() + "<!--\"\xFF";
    std::filesystem::copy_file(script.path(), path);
    const int status = std::system(
        fmt::format("'{0}' replay '{1}' --device host --report '{1}.html' --timeline '{1}.json' "
                    ">/dev/null",
                    VIDMM_TOOL, path)
            .c_str());
    std::filesystem::remove(path);
    ASSERT_EQ(status, 0);

    const std::string text = data_of_page(take_file(path + ".html"));
    EXPECT_EQ(text.find('<'), std::string::npos);
    simdjson::dom::parser parser;
    const JsonNode data = parser.parse(text);
    EXPECT_EQ(words(data["trace"]), script.path() + "<!--\"\uFFFD");
    EXPECT_EQ(words(data["resources"].at(0).at(0)), name);
    EXPECT_EQ(words(data["resources"].at(0).at(1)), "18446744073709551615");
    EXPECT_EQ(words(data["resources"].at(1).at(0)),
              long_name.substr(0, 59) + "..." + long_name.substr(long_name.size() - 99));

    const simdjson::dom::array events =
        items(parser.parse(take_file(path + ".json"))["traceEvents"]);
    std::vector<std::string> created;
    for (const JsonNode event : events) {
        if (words(event["name"]) == "created") created.push_back(words(event["args"]["resource"]));
    }
    EXPECT_EQ(created.at(0), name);
}

TEST(Report, ABadOutputIsRefusedBeforeTheTraceIsRead) {
    Script script;
    script.line("not a trace");
    const std::string path = script.path();
    const std::map<std::string, std::string> refusals{
        {"--report " + path + "/a.html", "a.html: cannot be written: Not a directory"},
        {"--timeline " + path + ".none/a.json", "a.json: cannot be written: No such file"},
        {"--report " + testing::TempDir(), "is a directory"},
        {"--report - --timeline /dev/stdout", "name the same file"},
        {"--timeline " + path, "--timeline would replace the trace"},
        {fmt::format("--timeline {0}.x --report /.{0}.x", path), "name the same file"},
    };
    for (const auto& [arguments, message] : refusals) {
        const Ran ran = run_replay_command(script, arguments);
        EXPECT_EQ(ran.status, 2) << arguments;
        EXPECT_TRUE(says(ran.err, message));
    }
}

TEST(Report, AFailedReplayKeepsExistingFiles) {
    Script script;
    script.buffers(1, 64).cycle(1, 2000);  // More of the timeline than is buffered.
    script.add(CreateBuffer{2, 8 * kMiB, false, Residence::required}).use({2});
    std::ofstream(script.path() + ".html") << "old page";
    std::ofstream(script.path() + ".json") << "old timeline";
    const Written written = replay_to_files(script, "--device host --budget 4MiB");
    EXPECT_EQ(written.ran.status, 1);
    EXPECT_EQ(written.page, "old page");
    EXPECT_EQ(written.timeline, "old timeline");
}

}  // namespace
}  // namespace vidmm::trace::replay::test
