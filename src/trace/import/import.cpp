#include "trace/import/import.hpp"

#include <unistd.h>

#include <filesystem>
#include <optional>
#include <system_error>

#include "trace/error.hpp"
#include "trace/import/apitrace_process.hpp"
#include "trace/import/d3d9.hpp"
#include "trace/import/dump.hpp"
#include "trace/import/gl.hpp"
#include "trace/output_file.hpp"
#include "trace/text.hpp"
#include "trace/writer.hpp"

namespace vidmm::trace::import {
namespace {

constexpr uint64_t kCallsPerProgress = 4096;

// For a call of any other API, such as Direct3D 11.
bool may_concern_memory(std::string_view name) {
    return contains(name, "Buffer") || contains(name, "Texture") || contains(name, "Surface") ||
           name.ends_with("::Map") || name.ends_with("::Present");
}

// Nothing if apitrace cannot read the file.
std::optional<Summary> import_binary(ApitraceProcess& apitrace, const std::string& input,
                                     const TraceBuilder::Sink& sink, const Options& options) {
    LineSource dump = LineSource::from_descriptor(apitrace.output(), input + " (dumped)");
    try {
        Summary summary = import_dump(dump, sink, options);
        if (!apitrace.has_failed()) return summary;
    } catch (const InputError&) {
        // For some files that it cannot read, apitrace prints nothing and succeeds.
        if (dump.line() != 0 && !apitrace.has_failed()) throw;
    }
    return std::nullopt;
}

// A killed program leaves its recording's compression unfinished, which apitrace forgives. The file
// may as well be a damaged text dump, of which apitrace has nothing useful to say.
std::optional<Summary> import_unfinished(const std::string& input, const TraceBuilder::Sink& sink,
                                         const Options& options) {
    std::optional<ApitraceProcess> apitrace;
    try {
        apitrace.emplace(input, ApitraceProcess::Messages::hidden);
    } catch (const std::system_error&) {
        return std::nullopt;
    }
    return import_binary(*apitrace, input, sink, options);
}

bool is_file(const std::string& input) {
    std::error_code ignored;
    return input != "-" && std::filesystem::is_regular_file(input, ignored);
}

Summary import_any(const std::string& input, const TraceBuilder::Sink& sink,
                   const Options& options) {
    std::optional<LineSource> source;
    try {
        source = input == "-" ? LineSource::from_descriptor(STDIN_FILENO, "<stdin>")
                              : LineSource::from_file(input);
    } catch (const CompressionError&) {
        if (!is_file(input)) throw;
        if (std::optional<Summary> summary = import_unfinished(input, sink, options))
            return *summary;
        throw;
    }
    if (!source->is_binary()) return import_dump(*source, sink, options);

    if (!is_file(input)) {
        source->fail("not text; a binary apitrace file must be given by its path, not piped");
    }
    ApitraceProcess apitrace(input, ApitraceProcess::Messages::shown);
    if (std::optional<Summary> summary = import_binary(apitrace, input, sink, options))
        return *summary;
    throw InputError(input, 0, "not a text dump, and `apitrace dump` could not read it");
}

}  // namespace

Summary import_dump(LineSource& dump, const TraceBuilder::Sink& sink, const Options& options) {
    Summary summary;
    TraceBuilder builder(sink, options.draws_per_submit);
    gl::Importer opengl(builder, summary.gaps);
    d3d9::Importer direct3d(builder, summary.gaps);
    bool knows_api = false;

    const auto follow = [&](const Call& call) {
        try {
            if (opengl.follow(call) || direct3d.follow(call)) {
                knows_api = true;
            } else if (may_concern_memory(call.name)) {
                summary.gaps.add(call.name, kNotSupported);
            }
        } catch (const Skip& skip) {
            knows_api = true;
            summary.gaps.add(call.name, skip.reason);
        }
        builder.end_call();
    };

    try {
        DumpReader reader(dump);
        while (const Call* call = reader.next()) {
            follow(*call);
            if (++summary.calls % kCallsPerProgress == 0 && options.on_progress) {
                options.on_progress(dump.progress(), builder.totals().frames);
            }
        }
        builder.finish();
    } catch (const Fault& fault) {
        dump.fail(fault.what());
    }
    if (!knows_api) throw InputError(dump.name(), 0, "holds no OpenGL or Direct3D 9 calls");

    summary.draws = builder.draws();
    summary.totals = builder.totals();
    return summary;
}

Summary import_file(const std::string& input, const std::string& output, const Options& options) {
    if (is_file(input) && is_same_file(input, output)) {
        throw InputError(output, 0, "is also the input");
    }
    Writer writer(output);
    Summary summary = import_any(
        input, [&writer](const Event& event) { writer.write(event); }, options);
    writer.commit();
    return summary;
}

}  // namespace vidmm::trace::import
