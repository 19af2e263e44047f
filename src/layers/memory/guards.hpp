// Keeps exceptions from leaving a call of the program's.
#pragma once

#include <cstdio>
#include <new>

#include "core/base/error.hpp"
#include "layers/memory/next.hpp"

namespace vidmm::layers::memory {

// To be called in a catch block.
inline VkResult result_of_exception() noexcept {
    try {
        throw;
    } catch (const Failure& failure) {
        return failure.result;
    } catch (const std::bad_alloc&) {
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    } catch (const core::Error& error) {
        if (error.code == VIDMM_ERROR_DEVICE_LOST) return VK_ERROR_DEVICE_LOST;
        if (error.code == VIDMM_ERROR_OUT_OF_HOST_MEMORY) return VK_ERROR_OUT_OF_HOST_MEMORY;
        std::fprintf(stderr, "vidmm: %s\n", error.what());
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "vidmm: %s\n", error.what());
    } catch (...) {
    }
    return VK_ERROR_INITIALIZATION_FAILED;
}

template <class Body>
VkResult guarded(Body body) noexcept {
    try {
        return body();
    } catch (...) {
        return result_of_exception();
    }
}

// For a call that cannot fail. What the layer then forgets to do costs memory or speed.
template <class Body>
void quietly(Body body) noexcept {
    try {
        body();
    } catch (...) {
        result_of_exception();
    }
}

}  // namespace vidmm::layers::memory
