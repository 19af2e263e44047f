// Owns a vidmm manager, and turns its results into answers and exceptions.
#pragma once

#include <vidmm/vidmm.h>

#include "trace/replay/backend.hpp"

namespace vidmm::trace::replay {

class Manager {
public:
    explicit Manager(const vidmm_manager_desc& desc);
    ~Manager() { vidmm_destroy_manager(mm_); }
    Manager(const Manager&) = delete;
    Manager& operator=(const Manager&) = delete;

    [[nodiscard]] vidmm_manager* get() const { return mm_; }

    // Both throw std::runtime_error, with the manager's message, for any other result.
    void check(vidmm_result result) const {
        if (result != VIDMM_OK) fail(result);
    }
    Backend::Answer answer(vidmm_result result) const {
        if (result == VIDMM_SUBMIT_FIRST) return Backend::Answer::submit_first;
        check(result);
        return Backend::Answer::done;
    }

private:
    [[noreturn]] void fail(vidmm_result result) const;

    vidmm_manager* mm_ = nullptr;
};

}  // namespace vidmm::trace::replay
