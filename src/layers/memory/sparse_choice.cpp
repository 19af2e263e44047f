#include "layers/memory/sparse_choice.hpp"

#include "vulkan/creation_info.hpp"

namespace vidmm::layers::memory {
namespace {

// Some programs chain the structure for external memory to every resource, with no handle type.
bool is_plain_chain(const void* chain) {
    bool is_plain = true;
    vulkan::for_chain(chain, [&](VkStructureType type, const void* structure) {
        if (type == VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO ||
            type == VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO) {
            is_plain &=
                static_cast<const VkExternalMemoryImageCreateInfo*>(structure)->handleTypes == 0;
        } else {
            is_plain &= type == vulkan::BufferUsage2::kType ||
                        type == VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO ||
                        type == VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO;
        }
    });
    return is_plain;
}

}  // namespace

std::optional<VkBufferCreateInfo> sparse_form(const Context& context,
                                              const VkBufferCreateInfo& info) {
    if (context.tier < Tier::buffers || info.size < kUsualSparseBlock || info.flags != 0 ||
        !is_plain_chain(info.pNext))
        return {};
    // Descriptor buffers and video have rules of their own for their memory.
    constexpr uint64_t kPageable =
        (2 * VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT - 1) | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
        VK_BUFFER_USAGE_CONDITIONAL_RENDERING_BIT_EXT |
        VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT |
        VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_COUNTER_BUFFER_BIT_EXT |
        VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR |
        VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR |
        VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR;
    const uint64_t usage = vulkan::usage_of(info).flags;
    const bool is_staging =
        usage == VK_BUFFER_USAGE_TRANSFER_SRC_BIT || usage == VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    if (is_staging || (usage & ~kPageable) != 0) return {};
    VkBufferCreateInfo sparse = info;
    sparse.flags = VK_BUFFER_CREATE_SPARSE_BINDING_BIT;
    return sparse;
}

std::optional<VkImageCreateInfo> sparse_form(const Context& context,
                                             const VkImageCreateInfo& info) {
    constexpr VkImageCreateFlags kFlags =
        VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT |
        VK_IMAGE_CREATE_ALIAS_BIT | VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT |
        VK_IMAGE_CREATE_EXTENDED_USAGE_BIT |
        VK_IMAGE_CREATE_SAMPLE_LOCATIONS_COMPATIBLE_DEPTH_BIT_EXT;
    // Not transient, and not for the host's copies, which could come before the first bind has run.
    constexpr VkImageUsageFlags kUsage = vulkan::kImageTransfer | vulkan::kViewUsage |
                                         VK_IMAGE_USAGE_ATTACHMENT_FEEDBACK_LOOP_BIT_EXT;
    if (context.tier < Tier::all || info.tiling != VK_IMAGE_TILING_OPTIMAL ||
        (info.flags & ~kFlags) != 0 || (info.usage & ~kUsage) != 0 || !is_plain_chain(info.pNext))
        return {};
    VkImageCreateInfo sparse = info;
    sparse.flags |= VK_IMAGE_CREATE_SPARSE_BINDING_BIT;
    return sparse;
}

bool is_worth_paging(const Context& context, const VkMemoryRequirements& plain) {
    const bool moves_all = context.tier == Tier::all || context.options().is_stressed;
    return plain.size >= (moves_all ? kUsualSparseBlock : core::kPageSize);
}

bool is_as_good(const Context& context, const core::Topology& topology,
                const VkMemoryRequirements& plain, const VkMemoryRequirements& sparse) {
    const uint32_t types = sparse.memoryTypeBits & topology.slice_types;
    // Under stress, pages that only fit video memory go out and back.
    return sparse.memoryTypeBits == plain.memoryTypeBits && sparse.alignment <= core::kPageSize &&
           (types & topology.video_types & ~topology.mappable_types) != 0 &&
           ((types & ~topology.video_types) != 0 || context.options().is_stressed);
}

bool is_supported(const Context& context, const VkImageCreateInfo& sparse) {
    VkPhysicalDeviceImageFormatInfo2 query{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
                                           nullptr,
                                           sparse.format,
                                           sparse.imageType,
                                           sparse.tiling,
                                           sparse.usage,
                                           sparse.flags};
    VkImageFormatListCreateInfo formats{};
    VkImageStencilUsageCreateInfo stencil{};
    const auto carry_over = [&]<class Structure>(Structure& copy, VkStructureType type) {
        if (const auto* given = find_in<Structure>(sparse.pNext, type)) {
            copy = *given;
            copy.pNext = std::exchange(query.pNext, &copy);
        }
    };
    carry_over(formats, VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO);
    carry_over(stencil, VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO);
    VkImageFormatProperties2 limits{.sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2};
    return context.gpu.instance.next.GetPhysicalDeviceImageFormatProperties2(
               context.gpu.handle, &query, &limits) == VK_SUCCESS &&
           vulkan::is_within(sparse, limits.imageFormatProperties);
}

}  // namespace vidmm::layers::memory
