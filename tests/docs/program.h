/* The two sides of the program that runs the manual: what its pages call, and what they define. */
#ifndef TESTS_DOCS_PROGRAM_H
#define TESTS_DOCS_PROGRAM_H

#include <vidmm/vidmm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The reader's side, which program.cpp plays */

extern vidmm_manager* mm;
extern VkDevice device;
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
void replace_image(VkImage old, VkImage replacement);

/* These stand in for Vulkan's functions, and for vidmm_submit. */
struct VulkanCalls {
    PFN_vkQueueSubmit submit;
    PFN_vkCreateImage create_image;
};
extern struct VulkanCalls vulkan_calls;
vidmm_result submit_either_way(vidmm_batch batch, VkCommandBuffer commands);

/* ---- The pages' side, which manual.c gathers */

struct KeptTexture {
    vidmm_resource resource;
    VkImage image; /* Null if it can move. */
};

struct OwnTexture;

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

    /* Its "Keep your objects". Textures are allocated with malloc, and freed by the caller. */
    struct OwnTexture* (*allocate_own)(const VkImageCreateInfo* info);
    struct KeptTexture (*handles_of)(const struct OwnTexture* texture);
    vidmm_batch (*relocate)(VkCommandBuffer commands);
    void (*relocated)(vidmm_batch copies);
    void (*draw_own)(const struct OwnTexture* texture, VkCommandBuffer commands);
};

/* CMakeLists.txt plants a fault in all but the first. */
extern const struct Pages kAsPrinted, kWithoutMaintaining, kWithoutChanges, kWithoutFlushing,
    kWithoutWaits, kWithoutCopying, kWithoutTouching;

#ifdef __cplusplus
}
#endif

#endif
