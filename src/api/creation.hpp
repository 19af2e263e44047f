// Turns descriptors into the core's, with every check that needs no state.
#pragma once

#include "api/entry.hpp"

namespace vidmm::api {

// For a buffer or image that is to have an object of its own, and may also have `own_flag`.
core::Spec buffer_spec(const vidmm_manager& mm, const vidmm_buffer_desc& desc,
                       uint32_t own_flag = 0);
core::Spec image_spec(const vidmm_manager& mm, const vidmm_image_desc& desc, uint32_t own_flag = 0);

}  // namespace vidmm::api
