// The layouts in which batches say that they find and leave images, and the transitions between
// them. Under the manager's lock.
//
// Batches are recorded in any order, so an image's layout is that which the submitted batches and
// queued transfers leave, and each close compares it with what its batches expect.
#pragma once

#include "core/calls/streams.hpp"

namespace vidmm::core {

struct DeclaredLayoutsParts {
    Timelines& timelines_;
    TransferQueues& transfers_;
    const ResourceTable& resources_;
    const References& references_;
    Streams& streams_;
};

class DeclaredLayouts : DeclaredLayoutsParts {
public:
    DeclaredLayouts(HostMemory* memory, const DeclaredLayoutsParts& parts)
        : DeclaredLayoutsParts(parts), images_(memory), of_ticket_(memory) {}

    void declare(Batch& batch, Resource& image, Declaration declaration);

    // Before a ticket is made: queues the transitions that its batches need.
    Outcome prepare(std::span<Batch* const> batches) {
        return is_in_use_ ? prepare_images(batches) : Outcome{};
    }
    // While its references last. Null `submission` is a batch that never ran.
    void batch_ended(Batch& batch, const Submission* submission) noexcept {
        if (!batch.layouts.empty()) apply(batch, submission != nullptr);
    }
    // For what is about to join a set, whose batches declare nothing.
    Outcome return_to_rest(Resource& resource);

private:
    [[gnu::noinline]] Outcome prepare_images(std::span<Batch* const> batches);
    [[gnu::noinline]] void apply(Batch& batch, bool has_run) noexcept;
    Outcome transition(Resource& image, VkImageLayout layout);

    bool is_in_use_ = false;   // Until then, a close looks at no image.
    Vector<uint32_t> images_;  // Of one batch, those whose layout some batch has declared.
    std::pmr::unordered_map<uint32_t, Declaration> of_ticket_;  // By resource.
};

}  // namespace vidmm::core
