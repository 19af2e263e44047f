#include "support/test_commands.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "support/call.hpp"

namespace vidmm::test {
namespace {

constexpr uint64_t kChunkSize = 256 << 10;
constexpr uint64_t kLargestAtom = 256;
constexpr uint64_t kScratchAlignment = 48;  // A multiple of the size of every texel and block.

uint64_t round_up(uint64_t value, uint64_t step) {
    return (value + step - 1) / step * step;
}

}  // namespace

TestCommands::TestCommands(devices::Gpu& gpu) : gpu_(gpu), vk_(gpu.vk()), device_(gpu.device()) {
    const VkPhysicalDeviceMemoryProperties& memory = gpu.emulation().memory_properties();
    // Outside video memory where that is possible, and then cached, since the tests read it.
    int best = -1;
    for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
        const VkMemoryPropertyFlags flags = memory.memoryTypes[type].propertyFlags;
        const bool is_local = (flags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0;
        const int score = (is_local ? 0 : 2) + ((flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT) != 0);
        if ((flags & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT) == 0 || score <= best) continue;
        best = score;
        memory_type_ = type;
        is_local_ = is_local || devices::describe_profile(gpu.emulation().profile()).is_integrated;
    }
    REQUIRE(best >= 0);
}

TestCommands::~TestCommands() {
    idle_.splice(idle_.end(), running_);
    for (const Recording& recording : idle_) {
        vk_.vkDestroyCommandPool(device_, recording.pool, nullptr);
        for (const Recording::Chunk& chunk : recording.chunks) destroy_chunk(chunk);
    }
    for (VkSemaphore semaphore : semaphores_) vk_.vkDestroySemaphore(device_, semaphore, nullptr);
}

Recording TestCommands::take(uint32_t family) {
    collect();
    Recording recording{.family = family};
    const std::scoped_lock lock(mutex_);
    const auto found = std::find_if(idle_.begin(), idle_.end(),
                                    [&](const Recording& idle) { return idle.family == family; });
    if (found != idle_.end()) {
        recording = std::move(*found);
        idle_.erase(found);
    }
    return recording;
}

VkCommandBuffer TestCommands::begin_commands(Recording& recording) {
    if (recording.pool == VK_NULL_HANDLE) {
        const VkCommandPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                           .queueFamilyIndex = recording.family};
        INSIST(vk_.vkCreateCommandPool(device_, &info, nullptr, &recording.pool));
    }
    const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = recording.pool,
                                           .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    INSIST(vk_.vkAllocateCommandBuffers(device_, &info, &commands));
    recording.commands.push_back(commands);
    const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    INSIST(vk_.vkBeginCommandBuffer(commands, &begin));
    return commands;
}

void TestCommands::end_commands(Recording& recording) {
    // Here an injected fault leaves the commands whole, and the device reports any real one.
    vk_.vkEndCommandBuffer(recording.commands.back());
    synchronize(recording, vk_.vkFlushMappedMemoryRanges);
}

Scratch TestCommands::allocate(Recording& recording, uint64_t size) {
    size = round_up(size, kScratchAlignment);
    auto& chunks = recording.chunks;
    if (chunks.empty() || chunks.back().used + size > chunks.back().size) {
        chunks.push_back(create_chunk(round_up(size, kChunkSize)));
    }
    Recording::Chunk& chunk = chunks.back();
    const uint64_t offset = std::exchange(chunk.used, chunk.used + size);
    return {chunk.buffer, offset, chunk.data + offset};
}

void TestCommands::transition(VkCommandBuffer commands, VkImage image, VkImageAspectFlags aspects,
                              VkImageLayout from, VkImageLayout to) const {
    transition(commands, image, {aspects, 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS},
               from, to);
}

void TestCommands::transition(VkCommandBuffer commands, VkImage image,
                              const VkImageSubresourceRange& range, VkImageLayout from,
                              VkImageLayout to) const {
    const VkImageMemoryBarrier barrier{
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = from,
        .newLayout = to,
        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
        .image = image,
        .subresourceRange = range};
    vk_.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                             VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 1,
                             &barrier);
}

void TestCommands::give_back(Recording recording) {
    if (!recording.commands.empty()) {
        vk_.vkFreeCommandBuffers(device_, recording.pool,
                                 static_cast<uint32_t>(recording.commands.size()),
                                 recording.commands.data());
    }
    recording.commands.clear();
    recording.checks.clear();
    auto& chunks = recording.chunks;
    while (chunks.size() > 1 || (!chunks.empty() && chunks.back().size > kChunkSize)) {
        destroy_chunk(chunks.back());
        chunks.pop_back();
    }
    if (!chunks.empty()) chunks.back().used = 0;
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(recording));
}

void TestCommands::keep_until(TimelinePoint end, Recording recording) {
    recording.end = end;
    const std::scoped_lock lock(mutex_);
    running_.push_back(std::move(recording));
}

void TestCommands::collect() {
    std::list<Recording> finished;
    {
        const std::scoped_lock lock(mutex_);
        std::map<VkSemaphore, uint64_t> reached;
        for (auto next = running_.begin(); next != running_.end();) {
            const auto current = next++;
            const auto [entry, is_new] = reached.emplace(current->end.semaphore, 0);
            const auto read = [&, &value = entry->second] {
                return vk_.vkGetSemaphoreCounterValue(device_, current->end.semaphore, &value);
            };
            if (is_new && read() != VK_SUCCESS && read() != VK_SUCCESS) entry->second = 0;
            if (entry->second >= current->end.value) {
                finished.splice(finished.end(), running_, current);
            }
        }
    }
    for (Recording& recording : finished) {
        synchronize(recording, vk_.vkInvalidateMappedMemoryRanges);
        for (const auto& check : recording.checks) check();
        give_back(std::move(recording));
    }
}

VkSemaphore TestCommands::create_timeline() {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                     .pNext = &type};
    VkSemaphore semaphore = VK_NULL_HANDLE;
    INSIST(vk_.vkCreateSemaphore(device_, &info, nullptr, &semaphore));
    const std::scoped_lock lock(mutex_);
    return semaphores_.emplace_back(semaphore);
}

VkResult TestCommands::submit(uint32_t queue, std::span<const TimelinePoint> waits,
                              std::span<const VkCommandBuffer> commands, TimelinePoint signal) {
    std::vector<VkSemaphore> semaphores;
    std::vector<uint64_t> values;
    for (const TimelinePoint& wait : waits) {
        semaphores.push_back(wait.semaphore);
        values.push_back(wait.value);
    }
    const std::vector<VkPipelineStageFlags> stages(waits.size(),
                                                   VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    const auto wait_count = static_cast<uint32_t>(waits.size());
    const uint32_t signal_count = signal.semaphore != VK_NULL_HANDLE ? 1 : 0;
    const VkTimelineSemaphoreSubmitInfo timeline{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .waitSemaphoreValueCount = wait_count,
        .pWaitSemaphoreValues = values.data(),
        .signalSemaphoreValueCount = signal_count,
        .pSignalSemaphoreValues = &signal.value};
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &timeline,
                            .waitSemaphoreCount = wait_count,
                            .pWaitSemaphores = semaphores.data(),
                            .pWaitDstStageMask = stages.data(),
                            .commandBufferCount = static_cast<uint32_t>(commands.size()),
                            .pCommandBuffers = commands.data(),
                            .signalSemaphoreCount = signal_count,
                            .pSignalSemaphores = &signal.semaphore};
    return vk_.vkQueueSubmit(gpu_.queues()[queue].queue, 1, &info, VK_NULL_HANDLE);
}

uint64_t TestCommands::local_bytes() const {
    const std::scoped_lock lock(mutex_);
    return is_local_ ? chunk_bytes_ : 0;
}

Recording::Chunk TestCommands::create_chunk(uint64_t size) {
    Recording::Chunk chunk{.size = size};
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    INSIST(vk_.vkCreateBuffer(device_, &info, nullptr, &chunk.buffer));
    VkMemoryRequirements needs{};
    vk_.vkGetBufferMemoryRequirements(device_, chunk.buffer, &needs);
    const VkMemoryAllocateInfo allocation{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                          .allocationSize = needs.size,
                                          .memoryTypeIndex = memory_type_};
    INSIST(vk_.vkAllocateMemory(device_, &allocation, nullptr, &chunk.memory));
    INSIST(vk_.vkBindBufferMemory(device_, chunk.buffer, chunk.memory, 0));
    void* data = nullptr;
    INSIST(vk_.vkMapMemory(device_, chunk.memory, 0, VK_WHOLE_SIZE, 0, &data));
    chunk.data = static_cast<uint8_t*>(data);
    const std::scoped_lock lock(mutex_);
    chunk_bytes_ += size;
    return chunk;
}

void TestCommands::destroy_chunk(const Recording::Chunk& chunk) {
    vk_.vkDestroyBuffer(device_, chunk.buffer, nullptr);
    vk_.vkFreeMemory(device_, chunk.memory, nullptr);
    const std::scoped_lock lock(mutex_);
    chunk_bytes_ -= chunk.size;
}

void TestCommands::synchronize(const Recording& recording, PFN_vkFlushMappedMemoryRanges function) {
    for (const Recording::Chunk& chunk : recording.chunks) {
        if (chunk.used == 0) continue;
        const VkMappedMemoryRange range{.sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE,
                                        .memory = chunk.memory,
                                        .size = round_up(chunk.used, kLargestAtom)};
        INSIST(function(device_, 1, &range));
    }
}

}  // namespace vidmm::test
