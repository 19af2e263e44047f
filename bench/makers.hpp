// How each contender makes and destroys one object.
#pragma once

#include <memory>
#include <vector>

#include "rival.hpp"
#include "subject.hpp"

namespace vidmm::bench {

enum class Kind { buffer, image };

inline constexpr VkBufferUsageFlags kBufferUsage =
    VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;

struct Step {
    uint32_t slot;
    uint32_t size;    // Of an image, its width.
    uint32_t second;  // The alignment of memory, or the height of an image.
    VkFormat format = kTextureFormat;
};

[[nodiscard]] inline VkImageCreateInfo texture_info(const Step& step) {
    VkImageCreateInfo info = texture_info(step.size, step.second);
    info.format = step.format;
    return info;
}

// These two end with all that a program needs to use raw memory: where it is.
struct VidmmMemoryMaker {
    using Object = vidmm_resource;
    std::shared_ptr<Subject> subject;
    bool maintains = true;

    void make(const Step& step, Object& object) const {
        const vidmm_memory_desc desc{.flags = VIDMM_CREATE_LINEAR,
                                     .requirements = {step.size, step.second, UINT32_MAX}};
        vidmm_memory_range range;
        check(vidmm_allocate_memory(subject->mm, &desc, &object));
        check(vidmm_get_memory(subject->mm, object, &range));
    }
    void destroy(Object object) const { check(vidmm_destroy(subject->mm, object)); }
    void end_frame() const {
        if (maintains) subject->maintain();
    }
};

struct VmaMemoryMaker {
    using Object = VmaAllocation;
    std::shared_ptr<Vma> vma;
    VmaAllocationCreateInfo request = vma->request(false);

    void make(const Step& step, Object& object) const {
        const VkMemoryRequirements requirements{step.size, step.second, UINT32_MAX};
        VmaAllocationInfo info;
        check(vmaAllocateMemory(vma->allocator, &requirements, &request, &object, &info));
    }
    void destroy(Object object) const { vmaFreeMemory(vma->allocator, object); }
    void end_frame() const {}
};

inline constexpr const char* kLifeName = "terrain tile 12, 34";

// These two give a buffer or image a whole life: it has a name, and the frame that makes it uses
// it.
template <Kind kind>
struct VidmmLifeMaker {
    using Object = vidmm_resource;
    std::shared_ptr<Subject> subject;
    vidmm_residence residence;

    void make(const Step& step, Object& object) const {
        constexpr uint32_t kAccess = VIDMM_READ | VIDMM_WRITE;
        if constexpr (kind == Kind::image) {
            const VkImageCreateInfo info = texture_info(step);
            const vidmm_image_desc desc{.info = &info, .residence = residence, .name = kLifeName};
            vidmm_image_handles handles;
            check(vidmm_create_image(subject->mm, &desc, &object));
            check(vidmm_use_image(subject->batch(), object, kAccess, &handles));
        } else {
            const VkBufferCreateInfo info = buffer_info(step.size, kBufferUsage);
            const vidmm_buffer_desc desc{.info = &info, .residence = residence, .name = kLifeName};
            vidmm_buffer_range range;
            check(vidmm_create_buffer(subject->mm, &desc, &object));
            check(vidmm_use_buffer(subject->batch(), object, kAccess, &range));
        }
    }
    void destroy(Object object) const { check(vidmm_destroy(subject->mm, object)); }
    void end_frame() const { subject->end_frame(); }
};

template <Kind kind>
class VmaLifeMaker {
public:
    struct Object {
        VmaObject parts;
        uint64_t last_use = 0;
    };

    VmaLifeMaker(const Device& device, const VmaSettings& settings)
        : device_(device),
          vma_(std::make_unique<Vma>(device, settings)),
          request_(vma_->request(false)),
          graveyard_(std::make_unique<Graveyard>(device, *vma_)),
          commands_(std::make_unique<Commands>(device)) {}

    void make(const Step& step, Object& object) {
        VmaObject& parts = object.parts;
        if constexpr (kind == Kind::image) {
            const VkImageCreateInfo info = texture_info(step);
            check(vmaCreateImage(vma_->allocator, &info, &request_, &parts.image, &parts.allocation,
                                 nullptr));
            make_usable(parts, step.format);
        } else {
            const VkBufferCreateInfo info = buffer_info(step.size, kBufferUsage);
            check(vmaCreateBuffer(vma_->allocator, &info, &request_, &parts.buffer,
                                  &parts.allocation, nullptr));
        }
        vmaSetAllocationName(vma_->allocator, parts.allocation, kLifeName);
        object.last_use = graveyard_->frame();
    }
    void destroy(const Object& object) { graveyard_->bury(object.parts, object.last_use); }

    // One barrier command for all of a frame's new images is the cheapest way.
    void end_frame() {
        if (!transitions_.empty()) {
            VkCommandBuffer commands = commands_->begin(graveyard_->frame());
            device_.vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                                            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0,
                                            nullptr, static_cast<uint32_t>(transitions_.size()),
                                            transitions_.data());
            check(device_.vk.vkEndCommandBuffer(commands));
            transitions_.clear();
        }
        graveyard_->end_frame();
    }

private:
    void make_usable(VmaObject& object, VkFormat format) {
        constexpr VkImageSubresourceRange kWhole{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
        const VkImageViewCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                         .image = object.image,
                                         .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                         .format = format,
                                         .subresourceRange = kWhole};
        check(device_.vk.vkCreateImageView(device_.desc.device, &info, nullptr, &object.view));
        transitions_.push_back({.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                .dstAccessMask = VK_ACCESS_SHADER_READ_BIT,
                                .newLayout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
                                .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                .image = object.image,
                                .subresourceRange = kWhole});
    }

    const Device& device_;
    std::unique_ptr<Vma> vma_;  // It cannot be moved, nor the two further on, and a maker is.
    VmaAllocationCreateInfo request_;
    std::unique_ptr<Graveyard> graveyard_;
    std::unique_ptr<Commands> commands_;
    std::vector<VkImageMemoryBarrier> transitions_;
};

}  // namespace vidmm::bench
