// All that differs between the two ways to use vidmm. own_objects.cpp and vidmm_objects.cpp each
// implement it, and the rest of the engine does not know which it has.
#pragma once

#include "resource.hpp"
#include "worker.hpp"

namespace engine {

// One is being recorded, one submitted, and one drawn by the GPU.
inline constexpr size_t kFramesInFlight = 3;

struct Use {
    Resource* resource;
    uint32_t access;  // vidmm_access_bits
};

class Way {
public:
    virtual ~Way() = default;

    // ---- Before the first frame. The resource must stay at its address.

    virtual void create(Resource& resource) = 0;
    // Fills a buffer, or the mips of an image from its `first_mip` on.
    virtual void load(Resource& resource, Bytes bytes) = 0;

    // ---- The recording thread. `commands` run ahead of the frame's draws.

    // After `stream` has returned, and before the frame that first draws those mips begins.
    virtual void finish_streaming(Resource& image, VkCommandBuffer commands) = 0;
    [[nodiscard]] virtual bool is_written(const Resource& image) const = 0;
    // Does the paging of a frame. Returns the keys of storage that no frame uses any more.
    virtual std::vector<uint64_t> maintain(const vidmm::Batch& batch, VkCommandBuffer commands) = 0;
    // Makes their `storage` valid for the batch's frame.
    virtual void use(const vidmm::Batch& batch, std::span<const Use> uses) = 0;
    // The frame needs the image in this layout next.
    virtual void declare(const vidmm::Batch& batch, const Resource& image,
                         VkImageLayout layout) = 0;

    // ---- The streaming thread

    // Fills the missing mips of a pinned image on the transfer queue, and waits for that.
    virtual void stream(const Resource& image, const scene::Texture& texture) = 0;

    // ---- The submit thread

    virtual void submit(vidmm::Batch batch, std::span<const VkSubmitInfo> submits,
                        VkFence fence) = 0;
};

using MakeWay =
    std::function<std::unique_ptr<Way>(const Device&, const Memory&, Worker& submitter)>;

std::unique_ptr<Way> own_objects(const Device& vk, const Memory& memory, Worker& submitter);
std::unique_ptr<Way> vidmm_objects(const Device& vk, const Memory& memory, Worker& submitter);

}  // namespace engine
