// From the caller's handle of a batch to the batch and its manager.
#pragma once

#include "api/entry.hpp"

namespace vidmm::api {

inline core::Batch* state_of(vidmm_batch batch) {
    return reinterpret_cast<core::Batch*>(batch.state);
}

inline core::Batch& open_batch(vidmm_batch handle) {
    core::Batch* batch = state_of(handle);
    if (batch == nullptr) fail(VIDMM_ERROR_NULL_HANDLE, "the batch is null");
    if (handle.serial == 0 || batch->serial.load(std::memory_order_relaxed) != handle.serial) {
        fail(VIDMM_ERROR_STALE_HANDLE, "the batch has been closed, submitted or abandoned");
    }
    return *batch;
}

template <class Body>
vidmm_result with_batch(vidmm_batch handle, Body body) {
    if (handle.state == nullptr) return VIDMM_ERROR_NULL_HANDLE;
    auto* mm = static_cast<vidmm_manager*>(state_of(handle)->owner);
    return guarded(mm, [&] { return body(*mm, open_batch(handle)); });
}

}  // namespace vidmm::api
