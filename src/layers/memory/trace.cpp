#include "layers/memory/trace.hpp"

#include <cstdio>

#include "layers/environment.hpp"
#include "layers/memory/statistics.hpp"

namespace vidmm::layers::memory {

Trace::Trace(const std::string& path, bool may_present)
    : file_(::fdopen(create_output(path).release(), "wb")),
      recorder_(file_, 0),
      may_present_(may_present) {}

Trace::~Trace() {
    write_out();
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
        recorder_.add({.kind = VIDMM_EVENT_CREATED,
                       .resource = resource->trace_id,
                       .name = resource->name.c_str(),
                       .bytes = resource->size,
                       .creation = &creation});
    }
}

void Trace::remove(Resource& resource) {
    write_new();
    recorder_.add({.kind = VIDMM_EVENT_DESTROYED, .resource = resource.trace_id});
}

void Trace::use(const Resource& resource, bool is_write) {
    write_new();
    recorder_.add({.kind = VIDMM_EVENT_USED,
                   .resource = resource.trace_id,
                   .access = static_cast<uint32_t>(is_write ? VIDMM_WRITE : VIDMM_READ)});
}

void Trace::submit() {
    write_new();
    recorder_.add({.kind = VIDMM_EVENT_SUBMITTED, .signal_value = ++submissions_});
    // A program that only computes has no frames of its own.
    constexpr uint64_t kMostInAFrame = 64;
    if (!may_present_ || ++submissions_in_frame_ == kMostInAFrame) return present();
    write_out();
}

void Trace::present() {
    submissions_in_frame_ = 0;
    recorder_.add({.kind = VIDMM_EVENT_FRAME});
    write_out();
}

void Trace::write_out() {
    try {
        write_new();
        recorder_.finish();
    } catch (const std::exception& error) {
        if (!std::exchange(has_failed_, true))
            say(std::string("the trace ends here: ") + error.what());
    }
}

}  // namespace vidmm::layers::memory
