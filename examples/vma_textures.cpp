// A program that keeps VMA for its buffers and its own vkQueueSubmit, and moves only its textures
// to vidmm. Where the GPU has system memory to page to, the textures get a third of what they need.
#include "gpu.h"

#include <vidmm/vidmm.h>
#include <vk_mem_alloc.h>

#include <array>
#include <vector>

namespace {

constexpr uint32_t kTextures = 24;
constexpr uint32_t kSide = 512;
constexpr uint64_t kTextureBytes = sizeof(uint32_t) * kSide * kSide;
constexpr uint32_t kFrames = 3;
constexpr uint32_t kDraws = kFrames * kTextures;

uint32_t colour_of(uint32_t texture) {
    return 0xFF000000 + 0x070503 * texture;
}

// One batch for each command buffer, and a ticket around the program's own submission.
struct Recording {
    const Gpu& gpu;
    vidmm_manager* mm;
    vidmm_batch batch{};
    VkCommandBuffer commands = VK_NULL_HANDLE;

    void begin() {
        CHECK(vidmm_begin(mm, 0, &batch));
        commands = gpu_begin_commands(&gpu);
    }

    void submit() {
        gpu_end_commands(commands);
        vidmm_ticket ticket;
        CHECK(vidmm_close(mm, 0, 1, &batch, &ticket));

        // With one queue, a ticket has no semaphore to wait for.
        const VkCommandBuffer both[] = {ticket.paging, commands};
        const uint32_t first = ticket.paging != VK_NULL_HANDLE ? 0 : 1;
        const VkTimelineSemaphoreSubmitInfo timeline{
            .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
            .signalSemaphoreValueCount = 1,
            .pSignalSemaphoreValues = &ticket.signal_value};
        const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                                .pNext = &timeline,
                                .commandBufferCount = 2 - first,
                                .pCommandBuffers = both + first,
                                .signalSemaphoreCount = 1,
                                .pSignalSemaphores = &ticket.signal_semaphore};
        const VkResult result = vkQueueSubmit(gpu.queue, 1, &info, VK_NULL_HANDLE);
        CHECK(vidmm_submitted(mm, &ticket, result));
        CHECK(result);
    }

    // Repeats a call of vidmm for as long as it asks for a submission.
    template <class Call>
    void insist(Call call) {
        vidmm_result result;
        while ((result = call()) == VIDMM_SUBMIT_FIRST) {
            submit();
            begin();
        }
        CHECK(result);
    }
};

// This was vmaCreateImage, a staging buffer, a copy and two barriers.
vidmm_resource load_texture(Recording& recording, uint32_t colour) {
    const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                 .imageType = VK_IMAGE_TYPE_2D,
                                 .format = VK_FORMAT_R8G8B8A8_UNORM,
                                 .extent = {kSide, kSide, 1},
                                 .mipLevels = 1,
                                 .arrayLayers = 1,
                                 .samples = VK_SAMPLE_COUNT_1_BIT,
                                 .usage = VK_IMAGE_USAGE_SAMPLED_BIT};
    // The "draws" below are copies, so the image rests in a layout that a copy can read.
    const vidmm_image_desc desc{
        .info = &info, .residence = VIDMM_REQUIRED, .resting_layout = VK_IMAGE_LAYOUT_GENERAL};
    vidmm_resource texture = 0;
    CHECK(vidmm_create_image(recording.mm, &desc, &texture));

    const std::vector<uint32_t> texels(kTextureBytes / sizeof colour, colour);
    recording.insist(
        [&] { return vidmm_upload(recording.mm, texture, nullptr, texels.data(), kTextureBytes); });
    return texture;
}

// Stands in for a draw: copies the texture's last texel into an element of `seen`.
void draw(Recording& recording, vidmm_resource texture, VkBuffer seen, uint32_t index) {
    // The VkImage changes when the texture is paged, so each batch asks for it.
    vidmm_image_handles handles;
    recording.insist(
        [&] { return vidmm_use_image(recording.batch, texture, VIDMM_READ, &handles); });
    const VkBufferImageCopy copy{.bufferOffset = index * sizeof(uint32_t),
                                 .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                                 .imageOffset = {kSide - 1, kSide - 1, 0},
                                 .imageExtent = {1, 1, 1}};
    vkCmdCopyImageToBuffer(recording.commands, handles.image, handles.layout, seen, 1, &copy);
}

// A GPU with one heap has nowhere to page to.
bool has_system_heap(vidmm_manager* mm) {
    vidmm_stats stats{};
    CHECK(vidmm_get_stats(mm, &stats));
    for (uint32_t heap = 0; heap < stats.heap_count; ++heap) {
        if (stats.heaps[heap].is_video == VK_FALSE) return true;
    }
    return false;
}

void draw_frames(const Gpu& gpu, VkBuffer seen) {
    const vidmm_queue_desc queue{.family = gpu.family};
    const vidmm_manager_desc desc{.instance = gpu.instance,
                                  .physical_device = gpu.physical_device,
                                  .device = gpu.device,
                                  .get_instance_proc_addr = vkGetInstanceProcAddr,
                                  .queues = &queue,
                                  .queue_count = 1};
    vidmm_manager* mm = nullptr;
    CHECK(vidmm_create_manager(&desc, &mm));
    if (has_system_heap(mm)) CHECK(vidmm_set_budget(mm, kTextures * kTextureBytes / 3));

    Recording recording{gpu, mm};
    recording.begin();
    std::array<vidmm_resource, kTextures> textures{};
    for (uint32_t i = 0; i < kTextures; ++i) textures[i] = load_texture(recording, colour_of(i));
    recording.submit();

    for (uint32_t frame = 0; frame < kFrames; ++frame) {
        CHECK(vidmm_maintain(mm, 0, nullptr, nullptr));
        recording.begin();
        for (uint32_t i = 0; i < kTextures; ++i) {
            draw(recording, textures[i], seen, frame * kTextures + i);
        }
        recording.submit();
    }

    vidmm_stats stats{};
    CHECK(vidmm_get_stats(mm, &stats));
    printf("vidmm paged in %u MiB.\n", static_cast<unsigned>(stats.paged_in_bytes >> 20));

    // The GPU may still be drawing. Destroying the manager waits for it.
    for (const vidmm_resource texture : textures) CHECK(vidmm_destroy(mm, texture));
    CHECK(vidmm_destroy_manager(mm));
}

}  // namespace

// All that is here is as it was before vidmm.
int main() {
    const Gpu gpu = gpu_open();
    const VmaVulkanFunctions functions{.vkGetInstanceProcAddr = vkGetInstanceProcAddr,
                                       .vkGetDeviceProcAddr = vkGetDeviceProcAddr};
    const VmaAllocatorCreateInfo allocator_info{.physicalDevice = gpu.physical_device,
                                                .device = gpu.device,
                                                .pVulkanFunctions = &functions,
                                                .instance = gpu.instance,
                                                .vulkanApiVersion = VK_API_VERSION_1_2};
    VmaAllocator allocator = nullptr;
    CHECK(vmaCreateAllocator(&allocator_info, &allocator));

    std::array<uint32_t, kDraws> colours{};
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = sizeof colours,
                                  .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    const VmaAllocationCreateInfo readable{.flags = VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT,
                                           .usage = VMA_MEMORY_USAGE_AUTO};
    VkBuffer seen = VK_NULL_HANDLE;
    VmaAllocation allocation = nullptr;
    CHECK(vmaCreateBuffer(allocator, &info, &readable, &seen, &allocation, nullptr));

    draw_frames(gpu, seen);

    CHECK(vmaCopyAllocationToMemory(allocator, allocation, 0, colours.data(), sizeof colours));
    uint32_t right = 0;
    for (uint32_t i = 0; i < kDraws; ++i) right += colours[i] == colour_of(i % kTextures) ? 1 : 0;
    printf("%u of %u draws saw their own texture.\n", right, kDraws);

    vmaDestroyBuffer(allocator, seen, allocation);
    vmaDestroyAllocator(allocator);
    gpu_close(&gpu);
    return right == kDraws ? EXIT_SUCCESS : EXIT_FAILURE;
}
