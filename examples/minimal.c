/* The least that a program does: it makes a buffer that may be paged, has the GPU fill it, and
 * reads it back. */
#include "gpu.h"

#include <vidmm/vidmm.h>

int main(void) {
    const struct Gpu gpu = gpu_open();

    const vidmm_manager_desc desc = {.instance = gpu.instance,
                                     .physical_device = gpu.physical_device,
                                     .device = gpu.device,
                                     .get_instance_proc_addr = vkGetInstanceProcAddr,
                                     .queues = &(vidmm_queue_desc){gpu.queue, gpu.family},
                                     .queue_count = 1};
    vidmm_manager* mm;
    CHECK(vidmm_create_manager(&desc, &mm));

    uint32_t answer = 0;
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = sizeof answer,
                                     .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    vidmm_resource buffer;
    CHECK(vidmm_create_buffer(mm, &(vidmm_buffer_desc){.info = &info, .residence = VIDMM_PREFERRED},
                              &buffer));

    /* A batch references what its commands touch, and is told where that lies now. */
    vidmm_batch batch;
    vidmm_buffer_range range;
    CHECK(vidmm_begin(mm, 0, &batch));
    CHECK(vidmm_use_buffer(batch, buffer, VIDMM_WRITE, &range));
    VkCommandBuffer commands = gpu_begin_commands(&gpu);
    vkCmdFillBuffer(commands, range.buffer, range.offset, range.size, 42);
    gpu_end_commands(commands);
    CHECK(vidmm_submit(batch, commands, NULL));

    /* Reading video memory takes a copy, and the manager submits only when it is asked to. */
    vidmm_result result;
    while ((result = vidmm_download(mm, buffer, NULL, &answer, sizeof answer)) ==
           VIDMM_SUBMIT_FIRST) {
        CHECK(vidmm_flush(mm, 0));
    }
    CHECK(result);
    printf("The GPU wrote %u.\n", answer);

    CHECK(vidmm_destroy(mm, buffer));
    CHECK(vidmm_destroy_manager(mm));
    gpu_close(&gpu);
    return answer == 42 ? EXIT_SUCCESS : EXIT_FAILURE;
}
