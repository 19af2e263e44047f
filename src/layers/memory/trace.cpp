#include "layers/memory/trace.hpp"

#include "layers/environment.hpp"
#include "layers/output_file.hpp"

namespace vidmm::layers::memory {

Trace::Trace(const std::string& path, bool may_present)
    : file_(create_output(path).release()),
      recorder_(std::in_place, file_, 0),
      may_present_(may_present) {}

Trace::~Trace() {
    write_out();
}

// After a failure the recorder would keep every line, and write some of them twice.
template <class Step>
void Trace::try_to(Step step) {
    try {
        if (recorder_) step();
    } catch (const std::exception& error) {
        recorder_.reset();
        say(std::string("the trace ends here: ") + error.what());
    }
}

void Trace::add_event(const vidmm_event& event) {
    try_to([&] { recorder_->add(event); });
}

void Trace::add(Resource& resource) {
    new_.push_back(&resource);
    resource.trace_id = ++last_id_;
}

void Trace::write_new() {
    for (const Resource* resource : std::exchange(new_, {})) {
        const vidmm_creation creation{
            .kind = resource->is_image ? VIDMM_KIND_IMAGE : VIDMM_KIND_BUFFER,
            .residence = VIDMM_PREFERRED,
            .image = resource->image_info.get()};
        add_event({.kind = VIDMM_EVENT_CREATED,
                   .resource = resource->trace_id,
                   .name = resource->name.c_str(),
                   .bytes = resource->size,
                   .creation = &creation});
    }
}

void Trace::remove(Resource& resource) {
    write_new();
    add_event({.kind = VIDMM_EVENT_DESTROYED, .resource = resource.trace_id});
}

void Trace::use(const Resource& resource, bool is_write) {
    write_new();
    add_event({.kind = VIDMM_EVENT_USED,
               .resource = resource.trace_id,
               .access = static_cast<uint32_t>(is_write ? VIDMM_WRITE : VIDMM_READ)});
}

void Trace::submit() {
    write_new();
    add_event({.kind = VIDMM_EVENT_SUBMITTED, .signal_value = ++submissions_});
    // A program that only computes has no frames of its own.
    constexpr uint64_t kMostInAFrame = 64;
    if (!may_present_ || ++submissions_in_frame_ == kMostInAFrame) return present();
    write_out();
}

void Trace::present() {
    submissions_in_frame_ = 0;
    add_event({.kind = VIDMM_EVENT_FRAME});
    write_out();
}

void Trace::write_out() {
    write_new();
    try_to([&] { recorder_->finish(); });
}

}  // namespace vidmm::layers::memory
