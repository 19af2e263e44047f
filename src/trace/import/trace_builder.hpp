// Turns what an importer has understood into events: it gives out ids, keeps the open batch, and
// checks everything that it emits.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trace/event.hpp"
#include "trace/trace_validator.hpp"

namespace vidmm::trace::import {

// One object of the program. It keeps its id when it is given new storage.
struct Resource {
    enum class State : uint8_t { empty, deferred, created };

    Id id = 0;
    std::string name;
    State state = State::empty;
    uint64_t size = 0;  // Of a buffer.
    std::optional<ImageShape> image;
    bool dynamic = false;
    bool target = false;
    // The last batches to reference it, or 0 if the CPU has written it since.
    uint64_t referenced_in = 0;
    uint64_t written_in = 0;
};

// The storage is destroyed after the last reference, as drivers keep an object that is deleted but
// still bound. References must not outlive their TraceBuilder.
using ResourcePtr = std::shared_ptr<Resource>;

enum class Access { read, write };

class TraceBuilder {
public:
    using Sink = std::function<void(const Event&)>;

    TraceBuilder(Sink sink, uint32_t draws_per_submit);
    TraceBuilder(const TraceBuilder&) = delete;
    TraceBuilder& operator=(const TraceBuilder&) = delete;

    // Without storage.
    ResourcePtr make(std::string name);
    // These three replace any storage that the resource has.
    void define_buffer(Resource& resource, uint64_t size, bool dynamic);
    void define_image(Resource& resource, const ImageShape& shape);
    void undefine(Resource& resource);

    // An image is deferred until it is first referenced or the frame ends, as OpenGL reveals its
    // mips and its use as a target only call by call. Writes until then are part of its first
    // filling.
    void create_deferred(Resource& resource);
    void make_target(Resource& resource);

    // By the CPU. Throws Skip if the region is not within the resource.
    void write(Resource& resource, Write write);

    // Adds to the call's `use` event. Null, and a resource without storage, are passed over.
    void use(const ResourcePtr& resource, Access access);
    void draw();
    // Does nothing if the batch is empty.
    void submit();
    void frame();

    // After each of the program's calls.
    void end_call();
    void finish();

    [[nodiscard]] uint64_t draws() const { return draws_; }
    [[nodiscard]] const Totals& totals() const { return validator_.totals(); }

private:
    void emit(const Event& event);
    void emit_use();
    void end_batch(const Event& event);
    void create_all_deferred();

    Sink sink_;
    uint32_t draws_per_submit_;
    TraceValidator validator_;
    std::list<Resource> referenced_;
    std::list<Resource> released_;
    std::map<Id, Resource*> deferred_;
    std::vector<Id> reads_;
    std::vector<Id> writes_;
    Id last_id_ = 0;
    uint64_t draws_ = 0;
    uint64_t batch_ = 1;
    uint32_t batch_draws_ = 0;
    bool batch_is_empty_ = true;
};

}  // namespace vidmm::trace::import
