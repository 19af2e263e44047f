/* Writes a buffer twice with no barrier, to show that the examples run under validation. */
#include "gpu.h"

#include <vidmm/vidmm.h>

int main(void) {
    const struct Gpu gpu = gpu_open();
    const vidmm_queue_desc queue = {.family = gpu.family};
    vidmm_manager_desc desc = {.queues = &queue, .queue_count = 1};
    desc.instance = gpu.instance;
    desc.physical_device = gpu.physical_device;
    desc.device = gpu.device;
    desc.get_instance_proc_addr = vkGetInstanceProcAddr;
    vidmm_manager* mm;
    CHECK(vidmm_create_manager(&desc, &mm));

    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 4};
    vidmm_resource buffer;
    vidmm_buffer_range range;
    CHECK(vidmm_create_buffer(mm, &(vidmm_buffer_desc){.info = &info}, &buffer));
    CHECK(vidmm_get_buffer(mm, buffer, &range));

    VkCommandBuffer commands = gpu_begin_commands(&gpu);
    vkCmdFillBuffer(commands, range.buffer, 0, 4, 1);
    vkCmdFillBuffer(commands, range.buffer, 0, 4, 2);
    gpu_end_commands(commands);

    CHECK(vidmm_destroy(mm, buffer));
    CHECK(vidmm_destroy_manager(mm));
    gpu_close(&gpu);
    return EXIT_SUCCESS;
}
