// Reads descriptor writes and templates, and keeps what a set holds.
#pragma once

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "layers/memory/next.hpp"
#include "layers/memory/use_list.hpp"

namespace vidmm::layers::memory {

// `data` is the descriptor's own structure, which need not be aligned.
inline Use use_of_descriptor(VkDescriptorType type, const void* data) {
    const auto read = [data]<class T>(T value) {
        std::memcpy(&value, data, sizeof value);  // NOLINT(bugprone-sizeof-expression): a handle.
        return value;
    };
    switch (type) {
        case VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER:
        case VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE:
        case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE:
        case VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT:
            return Use::of(Use::Kind::image_view, bits_of(read(VkDescriptorImageInfo{}).imageView),
                           type == VK_DESCRIPTOR_TYPE_STORAGE_IMAGE);
        case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
        case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER:
            return Use::of(Use::Kind::buffer_view, bits_of(read(VkBufferView{})));
        case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER:
        case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER: {
            const VkDescriptorBufferInfo info = read(VkDescriptorBufferInfo{});
            return Use::of_buffer(bits_of(info.buffer), info.offset, info.range);
        }
        case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC:
        case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC: {
            // Its offset can reach anything after it.
            const VkDescriptorBufferInfo info = read(VkDescriptorBufferInfo{});
            return Use::of_buffer(bits_of(info.buffer), info.offset, VK_WHOLE_SIZE);
        }
        default: return {};
    }
}

// Other types have no array of these structures. Those of inline blocks count bytes.
constexpr bool names_resources(VkDescriptorType type) {
    return type >= VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER &&
           type <= VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT;
}

constexpr bool is_image_descriptor(VkDescriptorType type) {
    return names_resources(type) && (type <= VK_DESCRIPTOR_TYPE_STORAGE_IMAGE ||
                                     type == VK_DESCRIPTOR_TYPE_INPUT_ATTACHMENT);
}

// Each calls `visit` with a descriptor's binding, element and use.
template <class Visit>
void for_each_descriptor(const VkWriteDescriptorSet& write, Visit visit) {
    const VkDescriptorType type = write.descriptorType;
    if (!names_resources(type)) return;
    const bool is_texels = type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER ||
                           type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
    const bool is_image = is_image_descriptor(type);
    for (uint32_t i = 0; i < write.descriptorCount; ++i) {
        const void* data = is_texels  ? static_cast<const void*>(&write.pTexelBufferView[i])
                           : is_image ? static_cast<const void*>(&write.pImageInfo[i])
                                      : &write.pBufferInfo[i];
        visit(write.dstBinding, write.dstArrayElement + i, use_of_descriptor(type, data));
    }
}

template <class Visit>
void for_each_descriptor(std::span<const VkDescriptorUpdateTemplateEntry> entries, const void* data,
                         Visit visit) {
    for (const VkDescriptorUpdateTemplateEntry& entry : entries) {
        for (uint32_t i = 0; names_resources(entry.descriptorType) && i < entry.descriptorCount;
             ++i) {
            const void* own = static_cast<const std::byte*>(data) + entry.offset + i * entry.stride;
            visit(entry.dstBinding, entry.dstArrayElement + i,
                  use_of_descriptor(entry.descriptorType, own));
        }
    }
}

// A write that runs on into the next binding is kept under its first, which can only blur the heat.
class DescriptorSet {
public:
    void write(uint32_t binding, uint32_t element, const Use& use) {
        const uint64_t key = uint64_t{binding} << 32 | element;
        if (const auto own = std::ranges::find(few_, key, &Slot::first); own != few_.end()) {
            own->second = use;
        } else if (few_.size() < kFew) {
            few_.emplace_back(key, use);
        } else {
            many_[key] = use;
        }
    }
    [[nodiscard]] Use read(uint32_t binding, uint32_t element) const {
        const uint64_t key = uint64_t{binding} << 32 | element;
        if (const auto own = std::ranges::find(few_, key, &Slot::first); own != few_.end())
            return own->second;
        const auto own = many_.find(key);
        return own != many_.end() ? own->second : Use{};
    }
    template <class Visit>
    void for_each(Visit visit) const {
        for (const Slot& slot : few_) visit(slot.second);
        for (const auto& slot : many_) visit(slot.second);
    }
    [[nodiscard]] size_t size() const { return few_.size() + many_.size(); }

    uint64_t next_read = 0;  // The first submission that looks into it again.

private:
    using Slot = std::pair<uint64_t, Use>;
    static constexpr size_t kFew = 16;

    std::vector<Slot> few_;
    std::unordered_map<uint64_t, Use> many_;
};

}  // namespace vidmm::layers::memory
