// Stands between the example engine and one of its ways: notes what moved, and plants faults.
#pragma once

#include <chrono>
#include <set>

#include "engine/way.hpp"

namespace engine::test {

enum class Twist {
    none,
    // Correct, but unhelpful answers to relocations.
    never_answers,
    declines_at_first,
    // Faults.
    skipped_copy,
    reused_key,
    undeclared_layout,
    lost_mip,
};

struct Watch {
    bool has_transfer_family = false;
    uint32_t overlapped_frames = 0;  // Referenced all they use while the last was unsubmitted.
    uint32_t unanswered_or_declined = 0;
    // What a frame found in other storage than the last frame that used it.
    std::set<std::string> moved_kinds;
    std::set<VkImageLayout> layouts_at_moves;  // Of shadow maps, as the earlier frame left them.
};

class WatchedWay : public Way {
public:
    static constexpr uint32_t kDecliningFrames = 6;

    WatchedWay(const Device& vk, const Memory& memory, Worker& submitter, const MakeWay& make_way,
               Twist twist, uint32_t frames, Watch& watch)
        : vk_(vk), memory_(memory), twist_(twist), frames_(frames), watch_(watch) {
        watch.has_transfer_family = vk.transfer.family != vk.graphics.family;
        if (twist == Twist::skipped_copy) {
            vk_.vkCmdCopyImage = [](VkCommandBuffer, VkImage, VkImageLayout, VkImage, VkImageLayout,
                                    uint32_t, const VkImageCopy*) {};
        }
        way_ = make_way(vk_, memory, submitter);
    }

    void create(Resource& resource) override { way_->create(resource); }
    void load(Resource& resource, Bytes bytes) override { way_->load(resource, bytes); }
    void finish_streaming(Resource& image, VkCommandBuffer commands) override {
        way_->finish_streaming(image, commands);
    }
    [[nodiscard]] bool is_written(const Resource& image) const override {
        return way_->is_written(image);
    }

    std::vector<uint64_t> maintain(const vidmm::Batch& batch, VkCommandBuffer commands) override {
        const bool declines = twist_ == Twist::declines_at_first && begun_ < kDecliningFrames;
        if (!declines && twist_ != Twist::never_answers) return way_->maintain(batch, commands);
        memory_.check(memory_->maintain());
        for (const vidmm_relocation& move : memory_.check(memory_->get_notices()).relocations) {
            if (declines) memory_.check(memory_->decline(move.memory));
            ++watch_.unanswered_or_declined;
        }
        return {};
    }

    void use(const vidmm::Batch& batch, std::span<const Use> uses) override {
        way_->use(batch, uses);
        for (const Use& use : uses) note(*use.resource);
        const std::lock_guard lock(mutex_);
        watch_.overlapped_frames += submitted_ < begun_ ? 1 : 0;
        ++begun_;
        has_begun_.notify_one();
    }

    void declare(const vidmm::Batch& batch, const Resource& image, VkImageLayout layout) override {
        if (twist_ != Twist::undeclared_layout) way_->declare(batch, image, layout);
        last_[&image].layout = layout;
    }

    void stream(const Resource& image, const scene::Texture& texture) override {
        if (twist_ != Twist::lost_mip) return way_->stream(image, texture);
        scene::Texture damaged = texture;
        std::ranges::fill(damaged.mips[image.first_mip - 1].rgba, 0);
        way_->stream(image, damaged);
    }

    // Left alone, a submission is over too soon to overlap reliably. So it waits for the next
    // frame, but not for long, since that frame may be waiting for it.
    void submit(vidmm::Batch batch, std::span<const VkSubmitInfo> submits, VkFence fence) override {
        {
            std::unique_lock lock(mutex_);
            has_begun_.wait_for(lock, std::chrono::milliseconds(200),
                                [this] { return begun_ > submitted_ + 1 || begun_ == frames_; });
            ++submitted_;
        }
        way_->submit(std::move(batch), submits, fence);
    }

private:
    struct Seen {
        uint64_t key = 0;
        VkImageLayout layout = VK_IMAGE_LAYOUT_UNDEFINED;
    };

    static std::string kind_of(const Resource& resource) {
        if (!resource.is_image())
            return resource.texel_format != VK_FORMAT_UNDEFINED ? "texel buffer" : "mesh";
        const bool is_target =
            (resource.image_info.usage & VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT) != 0;
        return is_target ? "target" : "texture";
    }

    void note(Resource& resource) {
        const bool is_shadow_map = resource.name.starts_with("shadow map");
        if (twist_ == Twist::reused_key && is_shadow_map) resource.storage.key = UINT64_MAX;
        Seen& seen = last_[&resource];
        const uint64_t before = std::exchange(seen.key, resource.storage.key);
        if (before == 0 || before == seen.key) return;
        watch_.moved_kinds.insert(kind_of(resource));
        if (is_shadow_map) watch_.layouts_at_moves.insert(seen.layout);
    }

    Device vk_;
    const Memory& memory_;
    const Twist twist_;
    const uint32_t frames_;
    Watch& watch_;
    std::unique_ptr<Way> way_;
    std::map<const Resource*, Seen> last_;
    std::mutex mutex_;  // Guards these counts of frames. The recording thread alone writes begun_.
    std::condition_variable has_begun_;
    uint32_t begun_ = 0;
    uint32_t submitted_ = 0;
};

}  // namespace engine::test
