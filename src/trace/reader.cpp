#include "trace/reader.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <filesystem>
#include <new>
#include <utility>
#include <vector>

#include "trace/image.hpp"
#include "trace/json_members.hpp"
#include "trace/limits.hpp"
#include "trace/line_source.hpp"
#include "trace/names.hpp"
#include "trace/text.hpp"

namespace vidmm::trace {
namespace {

static_assert(LineSource::kPadding >= simdjson::SIMDJSON_PADDING);

bool parse_target(const JsonMembers& line) {
    const JsonValue* value = line.find("target");
    if (value == nullptr || !value->is_string()) return line.flag("target");
    const std::string_view word = line.text("target");
    const auto is_word = [word](std::string_view name) { return equal_ignoring_case(word, name); };
    constexpr std::array kAttachments{"color", "colour", "depth", "stencil", "depth_stencil"};
    // A kind of texture, as OpenGL uses the word. The extents and layers already say as much.
    constexpr std::array kKinds{"1d", "2d", "3d", "cube", "array", "2d_array", "cube_array"};
    if (std::ranges::any_of(kAttachments, is_word)) return true;
    if (std::ranges::any_of(kKinds, is_word)) return false;
    fail_type("target", fmt::format("true or false, not {}", excerpt(word)));
}

CreateImage parse_image(const JsonMembers& line) {
    const std::optional<VkFormat> format = parse_format(line.text("format"));
    if (!format) throw Fault("unknown format " + excerpt(line.text("format")));
    return {
        .id = line.id(),
        .shape = {*format, to_extent(line.required("width"), "width"),
                  to_extent(line.required("height"), "height"), line.extent("depth", 1),
                  line.extent("mips", 1), line.extent("layers", 1)},
        .target = parse_target(line),
        .dynamic = line.flag("dynamic"),
        .residence = line.choice<Residence>("residence", kResidenceNames),
        .name = line.name(),
    };
}

Box parse_box(JsonValue value) {
    if (simdjson::dom::object object; value.get(object) == simdjson::SUCCESS) {
        JsonMembers box;
        box.assign(object);
        if (object.size() != 0 && box.find("width") == nullptr && box.find("w") == nullptr) {
            fail_type("box", "an object with x, y, z, width, height and depth");
        }
        return {box.extent("x", 0),
                box.extent("y", 0),
                box.extent("z", 0),
                box.extent("width", box.extent("w", 0)),
                box.extent("height", box.extent("h", 0)),
                box.extent("depth", box.extent("d", 0))};
    }
    simdjson::dom::array list;
    if (value.get(list) != simdjson::SUCCESS || (list.size() != 4 && list.size() != 6)) {
        fail_type("box", "[x, y, width, height] or [x, y, z, width, height, depth]");
    }
    std::array<uint32_t, 6> n{};
    size_t count = 0;
    for (const JsonValue element : list) n[count++] = to_extent(element, "box");
    if (count == 4) return {n[0], n[1], 0, n[2], n[3], 0};
    return {n[0], n[1], n[2], n[3], n[4], n[5]};
}

Write parse_write(const JsonMembers& line) {
    const JsonValue* box = line.find("box");
    return {
        .id = line.id(),
        .mode = line.choice<WriteMode>("mode", kWriteModeNames).value_or(WriteMode::sync),
        .offset = line.integer("offset", 0),
        .size = line.integer("size", kRest),
        .mip = line.extent("mip", 0),
        .layer = line.extent("layer", 0),
        .box = box != nullptr ? parse_box(*box) : Box{},
    };
}

std::span<const Id> parse_ids(const JsonMembers& line, std::string_view key, std::vector<Id>& ids) {
    ids.clear();
    if (const JsonValue* value = line.find(key)) {
        simdjson::dom::array list;
        if (value->get(list) != simdjson::SUCCESS) fail_type(key, "a list of ids");
        for (const JsonValue element : list) ids.push_back(to_integer(element, "id", UINT64_MAX));
    }
    return ids;
}

std::string describe_json_error(simdjson::error_code error, std::string_view text) {
    switch (error) {
        case simdjson::DEPTH_ERROR:
            return fmt::format("JSON nested past the limit of {} levels", kMaxNesting);
        case simdjson::UTF8_ERROR: return "the text is not UTF-8";
        case simdjson::NUMBER_ERROR: return "a number is malformed or does not fit 64 bits";
        default: return "not one whole JSON object: " + excerpt(text);
    }
}

}  // namespace

struct Reader::State {
    explicit State(LineSource source) : lines(std::move(source)) {
        if (parser.allocate(4096, kMaxNesting + 1) != simdjson::SUCCESS) throw std::bad_alloc();
    }

    // False at the end.
    bool read_object() {
        while (const std::optional<std::string_view> raw = lines.next()) {
            const std::string_view text = trim(*raw);
            if (text.empty()) continue;
            lines.mark();
            simdjson::dom::object object;
            const auto error = parser.parse(text.data(), text.size(), false).get(object);
            if (error != simdjson::SUCCESS) throw Fault(describe_json_error(error, text));
            line.assign(object);
            return true;
        }
        return false;
    }

    void read_header() {
        const std::string hint =
            "; a trace starts with {\"op\":\"trace\",\"version\":1}, and `vidmm import` makes one "
            "from an apitrace file or dump";
        if (lines.is_binary()) throw Fault("not text" + hint);
        try {
            if (!read_object()) throw Fault("the file is empty");
            if (line.text("op") != "trace") throw Fault("the first op is not \"trace\"");
        } catch (const Fault& fault) {
            throw Fault(fault.what() + hint);
        }
        const uint64_t version = line.integer("version");
        if (version == 0) fail_type("version", "positive");
        if (version > kFormatVersion) {
            throw Fault(fmt::format("the trace has version {}, and this vidmm reads only up to {}",
                                    version, kFormatVersion));
        }
    }

    Event parse_event() {
        const std::string_view op = line.text("op");
        if (op == "write") return parse_write(line);
        if (op == "use") {
            return Use{parse_ids(line, "read", reads), parse_ids(line, "write", writes)};
        }
        if (op == "submit") return Submit{};
        if (op == "frame") return Frame{};
        if (op == "buffer") {
            return CreateBuffer{line.id(), line.integer("size"), line.flag("dynamic"),
                                line.choice<Residence>("residence", kResidenceNames), line.name()};
        }
        if (op == "image") return parse_image(line);
        if (op == "destroy") return Destroy{line.id()};
        if (op == "offer") {
            return Offer{line.id(), line.choice<OfferPriority>("priority", kOfferPriorityNames)
                                        .value_or(OfferPriority::normal)};
        }
        if (op == "reclaim") return Reclaim{line.id()};
        if (op == "budget") return Budget{line.integer("bytes")};
        if (op == "trim") return Trim{};
        if (op == "trace") throw Fault("only the first line may have the op \"trace\"");
        throw Fault("unknown op " + excerpt(op));
    }

    LineSource lines;
    simdjson::dom::parser parser;
    JsonMembers line;
    std::vector<Id> reads;
    std::vector<Id> writes;
    Event event;
    TraceValidator validator;
};

Reader::Reader(const std::string& path) : Reader(LineSource::from_file(path)) {}

Reader::Reader(LineSource lines) : state_(std::make_unique<State>(std::move(lines))) {
    try {
        state_->read_header();
    } catch (const Fault& fault) {
        state_->lines.fail(fault.what());
    }
}

Reader::~Reader() = default;

const Event* Reader::next() {
    try {
        if (!state_->read_object()) return nullptr;
        state_->event = state_->parse_event();
        state_->validator.apply(state_->event);
        return &state_->event;
    } catch (const Fault& fault) {
        state_->lines.fail(fault.what());
    }
}

const TraceValidator& Reader::validator() const {
    return state_->validator;
}
uint64_t Reader::line() const {
    return state_->lines.line();
}
double Reader::progress() const {
    return state_->lines.progress();
}

Totals scan(const std::string& path) {
    if (std::error_code error; std::filesystem::is_fifo(path, error) || path == "-") {
        throw InputError(path, 0, "a trace is read twice, so it must be a file and not a pipe");
    }
    Reader reader(path);
    while (reader.next() != nullptr) {
    }
    return reader.validator().totals();
}

}  // namespace vidmm::trace
