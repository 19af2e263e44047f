// The second way: vidmm makes the objects, and does the staging, the copies, the transfers between
// queues and the deletion. The engine takes its handles and keys from each frame's batch.
#include "way.hpp"

namespace engine {
namespace {

class VidmmObjects : public Way {
public:
    VidmmObjects(const Device& vk, const Memory& memory, Worker& submitter)
        : vk_(vk), memory_(memory), submitter_(submitter) {}

    void create(Resource& resource) override {
        const vidmm_residence residence = resource.is_movable ? VIDMM_PREFERRED : VIDMM_PINNED;
        resource.handle = persist([&] {
            return resource.is_image() ? memory_->create_image({.info = &resource.image_info,
                                                                .residence = residence,
                                                                .name = resource.name.c_str()})
                                       : memory_->create_buffer({.info = &resource.buffer_info,
                                                                 .residence = residence,
                                                                 .intent = resource.intent,
                                                                 .name = resource.name.c_str()});
        });
    }

    std::vector<uint64_t> maintain(const vidmm::Batch& /*batch*/,
                                   VkCommandBuffer /*commands*/) override {
        memory_.check(memory_->maintain());
        const std::span ended = memory_.check(memory_->get_notices()).ended_keys;
        return {ended.begin(), ended.end()};
    }

    // One call references the whole frame, so the batch is still empty if that call is put off.
    void use(const vidmm::Batch& batch, std::span<const Use> uses) override {
        std::vector<vidmm_use_item> items;
        for (const auto& [resource, access] : uses) items.push_back({resource->handle, access});
        std::vector<vidmm_binding> bindings(items.size());
        persist([&] { return batch.use(items, bindings); });

        for (size_t i = 0; i < uses.size(); ++i) {
            Resource& resource = *uses[i].resource;
            Storage& storage = resource.storage;
            storage = {.key = memory_.check(memory_->get_key(resource.handle)),
                       .image = bindings[i].image.image,
                       .view = bindings[i].image.view,
                       .buffer = bindings[i].buffer.buffer,
                       .data = static_cast<std::byte*>(bindings[i].buffer.data)};
            if (resource.first_mip != 0) {
                storage.view = memory_.check(
                    batch.use_view(resource.handle, VIDMM_READ, resource.view_info()));
            }
            if (resource.texel_format != VK_FORMAT_UNDEFINED) {
                storage.texels = memory_.check(
                    memory_->get_buffer_view(resource.handle, resource.texels_info()));
            }
        }
    }

    void submit(vidmm::Batch batch, std::span<const VkSubmitInfo> submits, VkFence fence) override {
        const auto call = [&] {
            return memory_->queue_submit(0, {&batch, 1}, submits, fence).code;
        };
        // Earlier frames have left, so it can be waiting only for the manager's own copies.
        vidmm_result code = call();
        for (; code == VIDMM_SUBMIT_FIRST; code = call()) flush();
        memory_.check(code);
    }

    // Whatever the manager does with the image between frames, the next finds it as this left it.
    void declare(const vidmm::Batch& batch, const Resource& image, VkImageLayout layout) override {
        memory_.check(batch.declare_layout(image.handle, image.layout, layout));
    }

    [[nodiscard]] bool is_written(const Resource& image) const override {
        return memory_.check(memory_->query(image.handle)).is_written == VK_TRUE;
    }

    void load(Resource& resource, Bytes bytes) override {
        const auto upload = [&](Bytes part, const vidmm_region& region) {
            persist([&] { return memory_->upload(resource.handle, part, region); });
        };
        resource.layout = VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL;  // A texture's resting layout.
        if (resource.first_mip == 0)
            return upload(bytes, {.mip = resource.is_image() ? VIDMM_ALL : 0});
        for (uint32_t mip = resource.first_mip; mip < resource.image_info.mipLevels; ++mip) {
            const VkExtent3D extent = resource.extent_of(mip);
            const size_t size = size_t{4} * extent.width * extent.height;
            upload(bytes.first(size), {.mip = mip});
            bytes = bytes.subspan(size);
        }
    }

    void stream(const Resource& image, const scene::Texture& texture) override {
        const uint32_t queue = vk_.transfer_index;
        for (uint32_t mip = 0; mip < image.first_mip; ++mip) {
            const Bytes texels = as_bytes(std::span(texture.mips[mip].rgba));
            persist([&] { return memory_->stream(queue, image.handle, texels, {.mip = mip}); });
        }
        memory_.check(memory_->flush(queue));
        memory_.check(memory_->wait(queue));
    }

    void finish_streaming(Resource& image, VkCommandBuffer /*commands*/) override {
        image.first_mip = 0;
    }

private:
    static vidmm_result code_of(vidmm_result code) { return code; }
    static vidmm_result code_of(const vidmm::Result<vidmm::Resource>& made) { return made.code; }

    // Answers "submit first" until the call goes through. Not for the submit thread.
    template <class Call>
    auto persist(const Call& call) -> decltype(std::declval<Memory>().check(call())) {
        auto result = call();
        for (; code_of(result) == VIDMM_SUBMIT_FIRST; result = call()) {
            submitter_.drain();
            flush();
        }
        return memory_.check(std::move(result));
    }

    void flush() const { memory_.check(memory_->flush(VIDMM_ALL_QUEUES)); }

    const Device& vk_;
    const Memory& memory_;
    Worker& submitter_;
};

}  // namespace

std::unique_ptr<Way> vidmm_objects(const Device& vk, const Memory& memory, Worker& submitter) {
    return std::make_unique<VidmmObjects>(vk, memory, submitter);
}

}  // namespace engine
