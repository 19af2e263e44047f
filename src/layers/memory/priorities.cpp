#include "layers/memory/priorities.hpp"

namespace vidmm::layers::memory {

void Priorities::set_idle(Entry& entry, bool is_idle) const {
    if (std::exchange(entry.is_idle, is_idle) == is_idle) return;
    for (const Pinned& whole : entry.allocation->whole)
        context_.next.SetDeviceMemoryPriority(context_.device, whole.memory,
                                              is_idle ? 0.25F : 0.5F);
}

void Priorities::note_use(const std::shared_ptr<Allocation>& allocation) {
    uint32_t& id = allocation->heat_id;
    if (id == core::kNone) {
        if (unused_ids_.empty()) {
            entries_.emplace_back();
            unused_ids_.push_back(static_cast<uint32_t>(entries_.size() - 1));
        }
        ranking_.begin(unused_ids_.back(), 0);
        id = unused_ids_.back();
        unused_ids_.pop_back();
        entries_[id] = {allocation};
    }
    ranking_.note_use(id, false, true);
    set_idle(entries_[id], false);
}

void Priorities::end_submission() {
    constexpr uint32_t kSubmissionsBetweenLooks = 64;
    ranking_.end_frame();
    if (ranking_.now() % kSubmissionsBetweenLooks != 0) return;
    for (uint32_t id = 0; id < entries_.size(); ++id) {
        Entry& entry = entries_[id];
        if (entry.allocation == nullptr) continue;
        if (!entry.allocation->is_freed) {
            set_idle(entry, ranking_.is_idle(id));
            continue;
        }
        unused_ids_.push_back(id);
        ranking_.end(id);
        entry = {};
    }
}

}  // namespace vidmm::layers::memory
