// Which of the program's buffers and images are made sparse, so that their pages can move. That is
// settled at creation, before their memory is known. It needs no lock.
#pragma once

#include "layers/memory/backend.hpp"

namespace vidmm::layers::memory {

constexpr uint64_t kUsualSparseBlock = 64 * core::kKiB;

// The creation info with sparse binding, if the tier and the specification allow that.
std::optional<VkBufferCreateInfo> sparse_form(const Context& context,
                                              const VkBufferCreateInfo& info);
std::optional<VkImageCreateInfo> sparse_form(const Context& context, const VkImageCreateInfo& info);

// Whether a resource with these requirements is large enough for it.
bool is_worth_paging(const Context& context, const VkMemoryRequirements& plain);
// Whether the program can do all with the sparse form that it could with the plain one, and its
// pages have somewhere to go.
bool is_as_good(const Context& context, const core::Topology& topology,
                const VkMemoryRequirements& plain, const VkMemoryRequirements& sparse);
// Whether the device takes such an image at all.
bool is_supported(const Context& context, const VkImageCreateInfo& sparse);

}  // namespace vidmm::layers::memory
