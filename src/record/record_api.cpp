// Entry points of the recorder.
#include <vidmm/record.h>

#include <array>
#include <exception>
#include <memory>
#include <system_error>

#include "record/trace_recorder.hpp"

struct vidmm_recorder {
    explicit vidmm_recorder(const vidmm_recorder_desc& given)
        : path(given.path), desc(given), file(given.path), trace(file, given.flags) {
        desc.path = path.c_str();
    }

    std::string path;
    vidmm_recorder_desc desc;
    vidmm::record::TraceFile file;
    vidmm::record::TraceRecorder trace;
    std::exception_ptr failure;  // What ended the recording.
};

namespace {

vidmm_result report(const vidmm_recorder_desc& desc, vidmm_result code, const char* cause) {
    std::array<char, 1024> message{};
    if (desc.path != nullptr) {
        std::snprintf(message.data(), message.size(), "cannot record to \"%.700s\": %s", desc.path,
                      cause);
    } else {
        std::snprintf(message.data(), message.size(), "cannot record: %s", cause);
    }
    if (desc.on_message != nullptr) {
        desc.on_message(desc.user, code, message.data());
    } else {
        std::fprintf(stderr, "vidmm: %s\n", message.data());
    }
    return code;
}

template <class Body>
vidmm_result reporting_failures(const vidmm_recorder_desc& desc, Body body) noexcept {
    try {
        return body();
    } catch (const std::bad_alloc&) {
        return report(desc, VIDMM_ERROR_OUT_OF_HOST_MEMORY, "out of memory");
    } catch (const std::exception& error) {
        return report(desc, VIDMM_ERROR_SYSTEM, error.what());
    }
}

}  // namespace

vidmm_result vidmm_create_recorder(const vidmm_recorder_desc* desc, vidmm_recorder** recorder) {
    if (recorder != nullptr) *recorder = nullptr;
    if (desc == nullptr) return report({}, VIDMM_ERROR_NULL_ARGUMENT, "desc is NULL");
    if (desc->struct_size != 0 && desc->struct_size != sizeof *desc) {
        return report({}, VIDMM_ERROR_STRUCT_SIZE, "struct_size is not that of a known version");
    }
    if (recorder == nullptr) return report(*desc, VIDMM_ERROR_NULL_ARGUMENT, "recorder is NULL");
    if (desc->path == nullptr) return report(*desc, VIDMM_ERROR_NULL_ARGUMENT, "path is NULL");
    if ((desc->flags & ~uint32_t{VIDMM_RECORD_BUDGET_CHANGES}) != 0) {
        return report(*desc, VIDMM_ERROR_BAD_FLAGS, "flags has unknown bits");
    }
    return reporting_failures(*desc, [&] {
        *recorder = new vidmm_recorder(*desc);
        return VIDMM_OK;
    });
}

void vidmm_record_event(void* recorder, const vidmm_event* event) {
    auto* self = static_cast<vidmm_recorder*>(recorder);
    if (self == nullptr || event == nullptr || self->failure) return;
    try {
        self->trace.add(*event);
    } catch (const std::exception&) {
        self->failure = std::current_exception();
    }
}

vidmm_result vidmm_destroy_recorder(vidmm_recorder* recorder) {
    const std::unique_ptr<vidmm_recorder> self(recorder);
    if (!self) return VIDMM_OK;
    return reporting_failures(self->desc, [&] {
        if (self->failure) std::rethrow_exception(self->failure);
        if (self->trace.lacks_events()) {
            return report(self->desc, VIDMM_ERROR_BAD_FLAGS,
                          "the manager reported no use; set its `events` to VIDMM_RECORD_EVENTS");
        }
        self->trace.finish();
        self->file.commit();
        return VIDMM_OK;
    });
}
