// The record that describes a shared resource to another manager. docs/sharing.md has the format.
#pragma once

#include <span>
#include <string>

#include "os/descriptor.hpp"
#include "vulkan/creation_info.hpp"

namespace vidmm::vulkan {

constexpr auto kSharedHandleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;

using Uuid = std::array<uint8_t, VK_UUID_SIZE>;

struct DeviceIdentity {
    Uuid device{};
    Uuid driver{};
};

// A buffer or image, and its memory.
struct SharedPart {
    explicit SharedPart(core::HostMemory* memory) : name(memory) {}

    std::pmr::string name;
    CreationKey key;
    uint32_t view_format_count = 0;
    std::array<VkFormat, VulkanCreationInfo::kMostViewFormats> view_formats{};
    uint64_t size = 0;  // This and the intent: of a buffer.
    vidmm_intent intent = VIDMM_INTENT_GPU;
    uint32_t memory_type = 0;
    uint64_t memory_size = 0;
    os::FileId file;
};

struct ShareRecord {
    explicit ShareRecord(core::HostMemory* memory) : group_name(memory), parts(memory) {}

    Uuid identity{};
    DeviceIdentity origin;
    bool is_group = false;
    std::pmr::string group_name;
    core::Vector<SharedPart> parts;
};

core::Vector<uint8_t> encode_record(const ShareRecord& record);
// Fails with VIDMM_ERROR_BAD_RECORD.
ShareRecord decode_record(std::span<const uint8_t> bytes, core::HostMemory* memory);
// Sets the size and the checksum of bytes that have room for both.
void seal_record(std::span<uint8_t> bytes);

}  // namespace vidmm::vulkan
