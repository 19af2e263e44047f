// What the next plain object of a description will need, going by the first. Vulkan promises the
// same memory types and alignment, and for an image the same size. Any thread may use it.
#pragma once

#include "vulkan/recipes.hpp"

namespace vidmm::vulkan {

class Forecast {
public:
    static constexpr uint64_t kLargestSize = (1U << 24) - 1;

    // Null while it is vacant. To be read first.
    [[nodiscard]] const VulkanRecipe* recipe() const {
        return recipe_.load(std::memory_order_acquire);
    }
    // 0 once it has proved wrong.
    [[nodiscard]] uint32_t types() const { return types_.load(std::memory_order_relaxed); }
    [[nodiscard]] uint64_t image_size() const { return image_size_; }
    [[nodiscard]] uint64_t alignment() const { return uint64_t{1} << alignment_log2_; }
    [[nodiscard]] bool image_transfers() const { return image_transfers_ != 0; }

    void publish(const VulkanRecipe& recipe, const core::Needs& needs) {
        image_size_ = needs.size & kLargestSize;
        alignment_log2_ = static_cast<uint32_t>(std::countr_zero(needs.alignment)) & 0x3F;
        image_transfers_ = recipe.transfers;
        types_.store(needs.accepted_types, std::memory_order_relaxed);
        recipe_.store(&recipe, std::memory_order_release);
    }
    void give_up() const { types_.store(0, std::memory_order_relaxed); }

private:
    std::atomic<const VulkanRecipe*> recipe_{nullptr};
    mutable std::atomic<uint32_t> types_{0};
    uint32_t image_size_ : 24 = 0;
    uint32_t alignment_log2_ : 6 = 0;
    uint32_t image_transfers_ : 1 = 0;
};

// Each forecast shares a cache line with its description, so making an object reads no recipe.
class Forecasts {
public:
    // After an object has been made from the recipe alone.
    void learn(const VulkanRecipe& recipe, const core::Needs& needs) {
        if (!recipe.is_plain || !recipe.is_permanent ||
            (recipe.is_image && needs.size > Forecast::kLargestSize) ||
            recipe.has_forecast.load(std::memory_order_relaxed)) {
            return;
        }
        const std::lock_guard guard(lock_);
        if (recipe.has_forecast.exchange(true, std::memory_order_relaxed)) return;
        if (recipe.is_image) {
            images_.add(Image::of(recipe.key.image_info(), recipe.layout), recipe, needs);
        } else {
            buffers_.add({recipe.key.usage}, recipe, needs);
        }
    }

    // For an exclusive buffer with no flags or chain. These two are null if there is no forecast.
    [[nodiscard]] const Forecast* of_buffer(VkBufferUsageFlags usage) const {
        return buffers_.find({usage});
    }
    [[nodiscard]] const Forecast* of_image(const VkImageCreateInfo& info,
                                           VkImageLayout resting_layout) const {
        if (info.pNext != nullptr || info.sharingMode != VK_SHARING_MODE_EXCLUSIVE ||
            info.initialLayout != VK_IMAGE_LAYOUT_UNDEFINED) {
            return nullptr;
        }
        return images_.find(Image::of(info, layout_for(resting_layout, info.usage)));
    }

private:
    struct Buffer {
        VkBufferUsageFlags usage;

        bool operator==(const Buffer&) const = default;
        [[nodiscard]] uint64_t hash() const { return usage * 0x9E3779B97F4A7C15; }
    };

    struct Image {
        VkExtent3D extent;
        VkFormat format;
        uint32_t mips;
        uint32_t layers;
        VkImageUsageFlags usage;
        VkImageCreateFlags flags;
        VkImageType type;
        VkSampleCountFlagBits samples;
        VkImageTiling tiling;
        VkImageLayout resting_layout;

        static Image of(const VkImageCreateInfo& info, VkImageLayout resting_layout) {
            return {info.extent, info.format,    info.mipLevels, info.arrayLayers, info.usage,
                    info.flags,  info.imageType, info.samples,   info.tiling,      resting_layout};
        }
        bool operator==(const Image&) const = default;
        [[nodiscard]] uint64_t hash() const {
            return hash_of(flags, usage, extent, layers, mips, format);
        }
    };

    // A hash table that only grows, and stays half empty. It is read without the lock.
    template <class Key, unsigned kBits>
    class Table {
    public:
        [[nodiscard]] const Forecast* find(const Key& key) const {
            for (size_t place = home_of(key);; place = (place + 1) % entries_.size()) {
                const Entry& entry = entries_[place];
                if (entry.forecast.recipe() == nullptr) return nullptr;
                if (entry.key == key) [[likely]]
                    return &entry.forecast;
            }
        }
        void add(const Key& key, const VulkanRecipe& recipe, const core::Needs& needs) {
            if (count_ == entries_.size() / 2) return;
            ++count_;
            size_t place = home_of(key);
            while (entries_[place].forecast.recipe() != nullptr)
                place = (place + 1) % entries_.size();
            entries_[place].key = key;
            entries_[place].forecast.publish(recipe, needs);
        }

    private:
        struct alignas(std::bit_ceil(sizeof(Forecast) + sizeof(Key))) Entry {
            Forecast forecast;
            Key key{};
        };
        static size_t home_of(const Key& key) { return key.hash() >> (64 - kBits); }

        std::array<Entry, size_t{1} << kBits> entries_{};
        size_t count_ = 0;
    };

    Table<Image, 11> images_;
    Table<Buffer, 8> buffers_;
    core::SpinLock lock_;  // Guards additions.
};

}  // namespace vidmm::vulkan
