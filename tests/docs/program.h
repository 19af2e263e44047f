/* The two sides of the program that runs the manual: what its pages call, and what they define. */
#ifndef TESTS_DOCS_PROGRAM_H
#define TESTS_DOCS_PROGRAM_H

#include <vidmm/vidmm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The reader's side, which program.cpp plays */

extern vidmm_manager* mm;
extern VkQueue queue;
extern vidmm_resource constants;

void fatal(vidmm_result result);
VkCommandBuffer begin_command_buffer(void);
void end_command_buffer(VkCommandBuffer commands);
void write_descriptor(uint64_t index, const vidmm_binding* binding);
void stage_and_copy(VkImage image, const void* pixels, uint64_t size);
void draw(VkCommandBuffer commands, vidmm_image_handles texture, vidmm_buffer_range mesh,
          vidmm_buffer_range uniforms);
void draw_bindless(VkCommandBuffer commands, uint64_t index, vidmm_buffer_range mesh);
void draw_image(VkCommandBuffer commands, VkImage image);

/* These stand in for vkQueueSubmit and vidmm_submit. */
VkResult queue_submit(VkQueue target, uint32_t count, const VkSubmitInfo* infos, VkFence fence);
vidmm_result submit_either_way(vidmm_batch batch, VkCommandBuffer commands);

/* ---- The pages' side, which manual.c gathers */

struct KeptTexture {
    vidmm_resource resource;
    VkImage image; /* Null if it can move. */
};

struct Pages {
    void (*begin)(void);
    void (*submit)(void);
    void (*end_frame)(void);
    vidmm_resource (*load_image)(const vidmm_image_desc* desc, const void* pixels, uint64_t size);
    vidmm_resource (*load_buffer)(const vidmm_buffer_desc* desc, const void* data);
    void (*draw_object)(vidmm_resource texture, vidmm_resource mesh, const float* transform);
    vidmm_result (*submit_with_ticket)(vidmm_batch batch, VkCommandBuffer commands);
    void (*add_texture)(vidmm_resource set, vidmm_resource texture, uint64_t index);
    void (*draw_from_set)(vidmm_resource set, vidmm_resource texture, uint64_t index,
                          vidmm_resource mesh);

    /* The VMA guide's steps, from 1. The first has no code for drawing. */
    struct KeptTexture (*load_in_step)(int step, const VkImageCreateInfo* info, const void* pixels,
                                       uint64_t size);
    void (*draw_in_step)(int step, struct KeptTexture texture);
};

/* CMakeLists.txt plants a fault in all but the first. */
extern const struct Pages kAsPrinted, kWithoutMaintaining, kWithoutChanges, kWithoutFlushing,
    kWithoutWaits;

#ifdef __cplusplus
}
#endif

#endif
