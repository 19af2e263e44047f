// Turns a manager's events into the lines of a trace. docs/recording.md gives the correspondence.
#pragma once

#include <vidmm/record.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "record/json_line.hpp"
#include "record/trace_file.hpp"

namespace vidmm::record {

class TraceRecorder {
public:
    TraceRecorder(TraceFile& file, uint32_t flags);

    void add(const vidmm_event& event);
    void finish();
    // Batches ran, and no event of the kinds that a manager sends only on request ever came.
    [[nodiscard]] bool lacks_events() const { return has_batches_ && !has_requested_events_; }

private:
    enum class Form { buffer, image, image_as_buffer };

    struct Resource {
        uint64_t id = 0;
        uint64_t bytes = 0;
        Form form = Form::buffer;
        bool is_raw = false;  // Batches need not name it, so its touches stand for its uses.
        bool is_dynamic = false;
        bool is_offered = false;
        // A replay fills a resource that is new or was dropped, so the program's own filling, up to
        // the next use, is left out.
        bool is_filling = false;
        // The trace's open batch has referenced it with `access` if `referenced_in` is
        // `submission_`.
        uint32_t access = 0;
        uint64_t referenced_in = 0;
        std::optional<vidmm_region> discarded;  // By a lock whose rename is still to come.
    };

    void create(const vidmm_event& event);
    void change(Resource& resource, const vidmm_event& event);
    void use(Resource& resource, uint32_t access);
    void reference(Resource& resource, uint32_t access);
    void touch(Resource& resource);
    void end_submission(std::string_view last_line);
    void note_write(Resource& resource, const vidmm_event& event);
    void write(Resource& resource, const std::optional<vidmm_region>& region, const char* mode);
    void submit(const vidmm_event& event);
    void end_frame();
    void write_out();
    JsonLine line(std::string_view op) { return {text_, op}; }

    TraceFile& file_;
    const uint32_t flags_;
    std::string text_;  // Whole lines that are not in the file yet.
    // Where `text_` has the frame's latest submit. The op `frame` submits too, and takes its place.
    std::optional<size_t> last_submit_;
    std::unordered_map<vidmm_resource, Resource> resources_;
    std::map<uint64_t, Resource*> pinned_;  // By id.
    std::array<uint64_t, VIDMM_MAX_QUEUES> signal_values_{};
    uint64_t next_id_ = 1;
    uint64_t submission_ = 1;
    bool has_objects_ = false;  // Buffers or images, which batches have to name.
    bool has_batches_ = false;
    bool has_requested_events_ = false;
};

}  // namespace vidmm::record
