#include "trace/writer.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <new>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <vector>

#include "trace/image.hpp"
#include "trace/names.hpp"
#include "trace/output_file.hpp"

namespace vidmm::trace {
namespace {

constexpr size_t kFlushBytes = size_t{128} << 10;
constexpr int kCompressionLevel = 9;

// Appends an event's object without its closing brace. Defaults are left out.
class LineBuilder {
public:
    explicit LineBuilder(std::string& text) : text_(text) {}

    void operator()(const CreateBuffer& buffer) {
        open("buffer", buffer.id);
        number("size", buffer.size);
        describe(buffer.dynamic, buffer.residence, buffer.name);
    }
    void operator()(const CreateImage& image) {
        open("image", image.id);
        word("format", format_name(image.shape.format));
        number("width", image.shape.width);
        number("height", image.shape.height);
        if (image.shape.depth != 1) number("depth", image.shape.depth);
        if (image.shape.mips != 1) number("mips", image.shape.mips);
        if (image.shape.layers != 1) number("layers", image.shape.layers);
        if (image.target) key("target") += "true";
        describe(image.dynamic, image.residence, image.name);
    }
    void operator()(const Write& write) {
        open("write", write.id);
        if (write.offset != 0) number("offset", write.offset);
        if (write.size != kRest) number("size", write.size);
        if (write.mip != 0) number("mip", write.mip);
        if (write.layer != 0) number("layer", write.layer);
        if (const Box& box = write.box; box != Box{}) {
            list("box", std::array<Id, 6>{box.x, box.y, box.z, box.width, box.height, box.depth});
        }
        if (write.mode != WriteMode::sync) {
            word("mode", kWriteModeNames[static_cast<size_t>(write.mode)]);
        }
    }
    void operator()(const Use& use) {
        open("use");
        list("read", use.read);
        list("write", use.write);
    }
    void operator()(Submit /*unused*/) { open("submit"); }
    void operator()(Frame /*unused*/) { open("frame"); }
    void operator()(const Offer& offer) {
        open("offer", offer.id);
        if (offer.priority != OfferPriority::normal) {
            word("priority", kOfferPriorityNames[static_cast<size_t>(offer.priority)]);
        }
    }
    void operator()(const Reclaim& reclaim) { open("reclaim", reclaim.id); }
    void operator()(const Budget& budget) {
        open("budget");
        number("bytes", budget.bytes);
    }
    void operator()(Trim /*unused*/) { open("trim"); }
    void operator()(const Destroy& destroy) { open("destroy", destroy.id); }

private:
    void open(std::string_view op) { text_.append(R"({"op":")").append(op) += '"'; }
    void open(std::string_view op, Id id) {
        open(op);
        number("id", id);
    }

    std::string& key(std::string_view name) { return text_.append(",\"").append(name) += "\":"; }
    void number(std::string_view name, uint64_t value) { key(name) += std::to_string(value); }
    void word(std::string_view name, std::string_view value) {
        key(name).append("\"").append(value) += '"';
    }
    void list(std::string_view name, std::span<const uint64_t> values) {
        if (values.empty()) return;
        key(name) += '[';
        for (const uint64_t value : values) text_.append(std::to_string(value)) += ',';
        text_.back() = ']';
    }

    void describe(bool dynamic, std::optional<Residence> residence, std::string_view name) {
        if (dynamic) key("dynamic") += "true";
        if (residence) word("residence", kResidenceNames[static_cast<size_t>(*residence)]);
        if (!name.empty()) key("name") += json_string(name);
    }

    std::string& text_;
};

}  // namespace

std::string json_string(std::string_view text) {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void append_line(std::string& text, const Event& event) {
    std::visit(LineBuilder(text), event);
    text += "}\n";
}

struct Writer::State {
    explicit State(const std::string& path) : file(path) {
        if (!path.ends_with(".zst")) return;
        zstd.reset(ZSTD_createCCtx());
        if (!zstd) throw std::bad_alloc();
        ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_compressionLevel, kCompressionLevel);
        ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
        compressed.resize(ZSTD_CStreamOutSize());
    }

    void flush(ZSTD_EndDirective directive) {
        if (zstd) {
            compress(directive);
        } else {
            file.write(text);
        }
        text.clear();
    }

    void compress(ZSTD_EndDirective directive) {
        ZSTD_inBuffer in{text.data(), text.size(), 0};
        size_t pending = 0;
        do {
            ZSTD_outBuffer out{compressed.data(), compressed.size(), 0};
            pending = ZSTD_compressStream2(zstd.get(), &out, &in, directive);
            if (ZSTD_isError(pending) != 0) throw std::runtime_error(ZSTD_getErrorName(pending));
            file.write({compressed.data(), out.pos});
        } while (in.pos < in.size || (directive == ZSTD_e_end && pending != 0));
    }

    OutputFile file;
    std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> zstd{nullptr, ZSTD_freeCCtx};
    std::string text = fmt::format("{{\"op\":\"trace\",\"version\":{}}}\n", kFormatVersion);
    std::vector<char> compressed;
};

Writer::Writer(const std::string& path) : state_(std::make_unique<State>(path)) {}
Writer::~Writer() = default;

void Writer::write(const Event& event) {
    append_line(state_->text, event);
    if (state_->text.size() >= kFlushBytes) state_->flush(ZSTD_e_continue);
}

void Writer::commit() {
    state_->flush(ZSTD_e_end);
    state_->file.commit();
}

}  // namespace vidmm::trace
