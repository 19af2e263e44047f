#include "trace/import/trace_builder.hpp"

#include <fmt/core.h>

#include <utility>

#include "trace/error.hpp"
#include "trace/image.hpp"
#include "trace/import/dump.hpp"
#include "trace/limits.hpp"

namespace vidmm::trace::import {

TraceBuilder::TraceBuilder(Sink sink, uint32_t draws_per_submit)
    : sink_(std::move(sink)), draws_per_submit_(draws_per_submit) {}

ResourcePtr TraceBuilder::make(std::string name) {
    if (referenced_.size() == kMaxLiveResources) {
        throw Fault(fmt::format("past the limit of {} live resources", kMaxLiveResources));
    }
    const auto entry = referenced_.insert(referenced_.end(), {++last_id_, std::move(name)});
    // Emitting can throw, so a destructor only queues the resource for end_call.
    return {&*entry,
            [this, entry](Resource*) { released_.splice(released_.end(), referenced_, entry); }};
}

void TraceBuilder::define_buffer(Resource& resource, uint64_t size, bool dynamic) {
    undefine(resource);
    emit(CreateBuffer{resource.id, size, dynamic, std::nullopt, resource.name});
    resource.state = Resource::State::created;
    resource.size = size;
    resource.dynamic = dynamic;
}

void TraceBuilder::define_image(Resource& resource, const ImageShape& shape) {
    check_shape(shape);
    undefine(resource);
    resource.state = Resource::State::deferred;
    resource.image = shape;
    deferred_.emplace(resource.id, &resource);
}

void TraceBuilder::undefine(Resource& resource) {
    if (resource.state == Resource::State::created) emit(Destroy{resource.id});
    if (resource.state == Resource::State::deferred) deferred_.erase(resource.id);
    resource.state = Resource::State::empty;
    resource.size = resource.referenced_in = resource.written_in = 0;
    resource.image.reset();
}

void TraceBuilder::create_deferred(Resource& resource) {
    if (resource.state != Resource::State::deferred) return;
    const bool target = resource.target && !is_compressed(resource.image->format);
    emit(CreateImage{resource.id, *resource.image, target, resource.dynamic, std::nullopt,
                     resource.name});
    resource.state = Resource::State::created;
    deferred_.erase(resource.id);
}

void TraceBuilder::create_all_deferred() {
    while (!deferred_.empty()) create_deferred(*deferred_.begin()->second);
}

void TraceBuilder::make_target(Resource& resource) {
    if (std::exchange(resource.target, true) || !resource.image) return;
    define_image(resource, ImageShape(*resource.image));
}

void TraceBuilder::write(Resource& resource, Write write) {
    if (resource.state == Resource::State::empty) throw Skip{"the object has no storage"};
    if (resource.state == Resource::State::deferred) return;
    write.id = resource.id;
    try {
        emit(write);
    } catch (const Fault&) {
        throw Skip{"outside the object's storage"};
    }
    // The next command to use it reads new bytes, so it has to be referenced again.
    resource.referenced_in = resource.written_in = 0;
    if (write.mode == WriteMode::discard) batch_is_empty_ = false;
}

void TraceBuilder::use(const ResourcePtr& resource, Access access) {
    if (!resource || resource->state == Resource::State::empty) return;
    create_deferred(*resource);
    if (access == Access::write) {
        if (std::exchange(resource->written_in, batch_) == batch_) return;
        std::erase(reads_, resource->id);
        writes_.push_back(resource->id);
    } else if (resource->referenced_in != batch_) {
        reads_.push_back(resource->id);
    }
    resource->referenced_in = batch_;
}

void TraceBuilder::draw() {
    ++draws_;
    batch_is_empty_ = false;
    if (++batch_draws_ == draws_per_submit_) submit();
}

void TraceBuilder::submit() {
    emit_use();
    if (!batch_is_empty_) end_batch(Submit{});
}

void TraceBuilder::frame() {
    emit_use();
    create_all_deferred();
    end_batch(Frame{});
}

void TraceBuilder::end_call() {
    emit_use();
    for (Resource& resource : released_) {
        create_deferred(resource);
        undefine(resource);
    }
    released_.clear();
}

void TraceBuilder::finish() {
    create_all_deferred();
    submit();
}

void TraceBuilder::emit(const Event& event) {
    Event completed = event;
    validator_.apply(completed);
    sink_(event);
}

void TraceBuilder::emit_use() {
    if (reads_.empty() && writes_.empty()) return;
    emit(Use{reads_, writes_});
    reads_.clear();
    writes_.clear();
    batch_is_empty_ = false;
}

void TraceBuilder::end_batch(const Event& event) {
    emit(event);
    ++batch_;
    batch_draws_ = 0;
    batch_is_empty_ = true;
}

}  // namespace vidmm::trace::import
