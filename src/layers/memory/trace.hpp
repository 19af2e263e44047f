// Records the program's buffers and images in video memory, and their uses, with the library's
// recorder. Under the device's lock.
#pragma once

#include "layers/memory/records.hpp"
#include "record/trace_recorder.hpp"

namespace vidmm::layers::memory {

class Trace {
public:
    // Throws if the file cannot be made.
    Trace(const std::string& path, bool may_present);
    ~Trace();
    Trace(const Trace&) = delete;
    Trace& operator=(const Trace&) = delete;

    void add(Resource& resource);
    void remove(Resource& resource);
    void use(const Resource& resource, bool is_write);
    // After these two the file has all so far, for a program that crashes.
    void submit();
    void present();

private:
    template <class Step>
    void try_to(Step step);
    void add_event(const vidmm_event& event);
    // Resources are written late, since a program names them after it has bound them.
    void write_new();
    void write_out();

    record::TraceFile file_;
    std::optional<record::TraceRecorder> recorder_;  // Until the first failure.
    const bool may_present_;
    std::vector<Resource*> new_;
    uint64_t last_id_ = 0;
    uint64_t submissions_ = 0;
    uint64_t submissions_in_frame_ = 0;
};

}  // namespace vidmm::layers::memory
