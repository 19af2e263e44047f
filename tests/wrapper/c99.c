/* Compiled as strict C99. */
#include <vidmm/pressure.h>
#include <vidmm/vidmm.h>

/* Returns the first result that is not VIDMM_OK. */
vidmm_result draw_in_c99(const vidmm_manager_desc* desc) {
    const VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                     .size = 256,
                                     .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
    vidmm_manager* mm = NULL;
    vidmm_resource buffer = 0;
    vidmm_batch batch = {0};
    vidmm_buffer_range range = {0};

    vidmm_result result = vidmm_create_manager(desc, &mm);
    if (result == VIDMM_OK) {
        result = vidmm_create_buffer(
            mm, &(vidmm_buffer_desc){.flags = VIDMM_CREATE_DYNAMIC, .info = &info}, &buffer);
    }
    if (result == VIDMM_OK) result = vidmm_begin(mm, 0, &batch);
    if (result == VIDMM_OK) result = vidmm_discard(batch, buffer, &range);
    if (result == VIDMM_OK) result = vidmm_submit(batch, VK_NULL_HANDLE, NULL);
    if (result == VIDMM_OK) result = vidmm_destroy(mm, buffer);
    const vidmm_result ending = vidmm_destroy_manager(mm);
    return result != VIDMM_OK ? result : ending;
}
