// The first way: the engine makes its objects and binds them to movable raw memory. Its staging,
// barriers, submits and deletion queue are what they would be with any allocator. Paging adds
// `maintain`, the touch in `use`, and the last line of `submit`.
#include <atomic>
#include <cstring>

#include "uploader.hpp"
#include "way.hpp"

namespace engine {
namespace {

class OwnObjects : public Way {
public:
    OwnObjects(const Device& vk, const Memory& memory) : vk_(vk), memory_(memory) {}

    void create(Resource& resource) override {
        if (resource.is_movable) {
            resource.image_info.usage |=
                VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
            resource.buffer_info.usage |=
                VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
        }
        make_object(resource);
        Storage& storage = resource.storage;
        const vidmm_memory_desc desc{
            .flags = resource.is_movable ? uint32_t{VIDMM_CREATE_MOVABLE} : 0,
            .intent = resource.intent,
            .name = resource.name.c_str(),
            .tag = reinterpret_cast<uintptr_t>(&resource)};
        resource.handle = memory_.check(memory_->allocate_for(desc, storage.buffer, storage.image));
        storage.data =
            static_cast<std::byte*>(memory_.check(memory_->get_memory(resource.handle)).data);
        make_view(resource);
    }

    std::vector<uint64_t> maintain(const vidmm::Batch& batch, VkCommandBuffer commands) override {
        // What was replaced kFramesInFlight frames ago has had its last use.
        std::vector<Storage>& replaced = deletion_queue_[frame_++ % kFramesInFlight];
        std::vector<uint64_t> ended;
        ended.reserve(replaced.size());
        for (const Storage& old : replaced) ended.push_back(old.key);
        replaced.clear();

        memory_.check(memory_->maintain());
        // Textures are pinned while they stream, so there is nothing to decline.
        for (const vidmm_relocation& move : memory_.check(memory_->get_notices()).relocations) {
            memory_.check(batch.accept(move.memory));
            Resource& resource = *reinterpret_cast<Resource*>(static_cast<uintptr_t>(move.tag));
            // The previous frame may not have been submitted yet. It keeps the old object.
            replaced.push_back(std::exchange(resource.storage, {}));
            make_object(resource);
            bind(resource.storage, move.to);
            make_view(resource);
            // vidmm_accept_image would bind and copy too, but also the mips that are yet to stream.
            record_copy(vk_, commands, replaced.back(), resource);
        }
        return ended;
    }

    void use(const vidmm::Batch& /*batch*/, std::span<const Use> uses) override {
        std::vector<vidmm_resource> hot;
        for (const Use& use : uses) hot.push_back(use.resource->handle);
        memory_.check(memory_->touch(hot));
    }

    void submit(vidmm::Batch batch, std::span<const VkSubmitInfo> submits, VkFence fence) override {
        const std::lock_guard lock(submitting_);
        require_success(vk_.vkQueueSubmit(vk_.graphics.queue, static_cast<uint32_t>(submits.size()),
                                          submits.data(), fence),
                        "submit a frame");
        // The batch follows the copies, and so tells the manager when the old ranges are free.
        memory_.check(batch.submit());
    }

    void declare(const vidmm::Batch& /*batch*/, const Resource& /*image*/,
                 VkImageLayout /*layout*/) override {}

    [[nodiscard]] bool is_written(const Resource& image) const override {
        return image.layout != VK_IMAGE_LAYOUT_UNDEFINED;
    }

    void load(Resource& resource, Bytes bytes) override {
        loader_.copy(stage(bytes), resource, resource.loaded());
        resource.layout = Uploader::kLayout;
    }

    void stream(const Resource& image, const scene::Texture& texture) override {
        streamer_.copy(stage(pack(texture, image.missing())), image, image.missing());
    }

    void finish_streaming(Resource& image, VkCommandBuffer commands) override {
        streamer_.acquire(commands, image, image.missing());
        image.first_mip = 0;
        make_view(image);
    }

private:
    void make_object(Resource& resource) {
        Storage& storage = resource.storage;
        storage.key = ++last_key_;
        if (resource.is_image()) {
            storage.image =
                keep(storage, vk_.make(vk_.vkCreateImage, vk_.vkDestroyImage, resource.image_info));
        } else {
            storage.buffer = keep(
                storage, vk_.make(vk_.vkCreateBuffer, vk_.vkDestroyBuffer, resource.buffer_info));
        }
    }

    void bind(const Storage& storage, const vidmm_memory_range& range) const {
        require_success(
            storage.image != VK_NULL_HANDLE
                ? vk_.vkBindImageMemory(vk_.handle, storage.image, range.memory, range.offset)
                : vk_.vkBindBufferMemory(vk_.handle, storage.buffer, range.memory, range.offset),
            "bind memory");
    }

    void make_view(Resource& resource) const {
        Storage& storage = resource.storage;
        if (resource.is_image()) {
            storage.view = keep(storage, vk_.make(vk_.vkCreateImageView, vk_.vkDestroyImageView,
                                                  resource.view_info()));
        } else if (resource.texel_format != VK_FORMAT_UNDEFINED) {
            storage.texels = keep(storage, vk_.make(vk_.vkCreateBufferView, vk_.vkDestroyBufferView,
                                                    resource.texels_info()));
        }
    }

    // Views go ahead of what they view, so that they are destroyed first.
    template <class Object>
    static Object* keep(Storage& storage, const std::shared_ptr<Object>& object) {
        storage.objects.insert(storage.objects.begin(), object);
        return object.get();
    }

    Resource stage(Bytes bytes) {
        Resource staging{
            .name = "staging",
            .buffer_info = scene::buffer_info(bytes.size(), VK_BUFFER_USAGE_TRANSFER_SRC_BIT),
            .intent = VIDMM_INTENT_UPLOAD,
            .is_movable = false};
        create(staging);
        std::memcpy(staging.storage.data, bytes.data(), bytes.size());
        memory_.check(memory_->flush_mapped(staging.handle));
        return staging;
    }

    const Device& vk_;
    const Memory& memory_;
    std::mutex submitting_;  // Guards both queues, which are the same one on some GPUs.
    Uploader loader_{vk_, vk_.graphics, submitting_};
    Uploader streamer_{vk_, vk_.transfer, submitting_};
    std::atomic<uint64_t> last_key_ = 0;
    std::array<std::vector<Storage>, kFramesInFlight> deletion_queue_;
    size_t frame_ = 0;
};

}  // namespace

std::unique_ptr<Way> own_objects(const Device& vk, const Memory& memory, Worker& /*submitter*/) {
    return std::make_unique<OwnObjects>(vk, memory);
}

}  // namespace engine
