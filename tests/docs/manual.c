/* The functions of Getting started and of the VMA guide, as the table named by MANUAL. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

#define vkQueueSubmit vulkan_calls.submit
#define vkCreateImage vulkan_calls.create_image
#define vidmm_submit(batch, commands, value) submit_either_way(batch, commands)
#include "pages.inc"

static struct KeptTexture load_in_step(int step, const VkImageCreateInfo* info, const void* pixels,
                                       uint64_t size) {
    if (step == 3) return (struct KeptTexture){load_movable(info, pixels, size)};
    const Texture texture = (step == 1 ? load_staged : load_pinned)(info, pixels, size);
    return (struct KeptTexture){texture.resource, texture.image};
}

static void draw_in_step(int step, struct KeptTexture texture) {
    if (step == 2) draw_pinned((Texture){texture.resource, texture.image});
    if (step == 3) draw_movable(texture.resource);
}

static OwnTexture* new_own(const VkImageCreateInfo* info) {
    OwnTexture* texture = malloc(sizeof *texture);
    *texture = (OwnTexture){.info = *info};
    allocate_own(texture);
    return texture;
}

static struct KeptTexture handles_of(const OwnTexture* texture) {
    return (struct KeptTexture){texture->memory, texture->image};
}

const struct Pages MANUAL = {.begin = begin,
                             .submit = submit,
                             .end_frame = end_frame,
                             .load_image = load_image,
                             .load_buffer = load_buffer,
                             .draw_object = draw_object,
                             .submit_with_ticket = submit_with_ticket,
                             .add_texture = add_texture,
                             .draw_from_set = draw_from_set,
                             .load_in_step = load_in_step,
                             .draw_in_step = draw_in_step,
                             .allocate_own = new_own,
                             .handles_of = handles_of,
                             .relocate = relocate,
                             .relocated = relocated,
                             .draw_own = draw_own};
