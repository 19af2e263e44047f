// Where the driver pages by priorities, gives allocations that the program has stopped using a low
// one. Under the device's lock.
#pragma once

#include "core/policy/ranking.hpp"
#include "layers/memory/backend.hpp"
#include "layers/memory/records.hpp"

namespace vidmm::layers::memory {

class Priorities {
public:
    explicit Priorities(const Context& context)
        : context_(context), ranking_(std::pmr::get_default_resource(), VIDMM_POLICY_DEFAULT) {}

    // What is never used is never ranked, and keeps the priority that it was given.
    void note_use(const std::shared_ptr<Allocation>& allocation);
    void end_submission();

private:
    struct Entry {
        std::shared_ptr<Allocation> allocation;  // Null while the id is unused.
        bool is_idle = false;
    };

    void set_idle(Entry& entry, bool is_idle) const;

    const Context& context_;
    core::Ranking ranking_;
    std::vector<Entry> entries_;  // By id.
    std::vector<uint32_t> unused_ids_;
};

}  // namespace vidmm::layers::memory
