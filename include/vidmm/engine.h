/* vidmm: what an engine with its own caches, layouts and queues needs. SPDX-License-Identifier: MIT
 *
 * Included by vidmm.h.
 */
#ifndef VIDMM_ENGINE_H
#define VIDMM_ENGINE_H

#include <vidmm/vidmm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this header is C99. */

/* ---- Notices -------------------------------------------------------------------------------- */

/* A proposal to move raw memory that was made with VIDMM_CREATE_MOVABLE. No work is using `to`, so
 * the copy needs no ticket ahead of it. */
typedef struct vidmm_relocation {
    vidmm_resource memory;
    uint64_t tag;
    vidmm_memory_range from;
    vidmm_memory_range to;
} vidmm_relocation;

typedef struct vidmm_notices {
    uint32_t struct_size; /* Its size, or 0. */
    /* Those that can still be accepted. The next vidmm_maintain declines what is left. */
    uint32_t relocation_count;
    const vidmm_relocation* relocations;
    /* Keys whose storage is gone, and which no work uses any more. From a program's first call on,
     * vidmm_maintain drops only those that a call has given. */
    uint32_t ended_key_count;
    const uint64_t* ended_keys;
} vidmm_notices;

/* What the latest vidmm_maintain has for the caller. The lists are valid until the next call of
 * either function. */
VIDMM_API vidmm_result vidmm_get_notices(vidmm_manager* mm, vidmm_notices* notices);

/* ---- Objects that the caller owns ----------------------------------------------------------- */

/* vidmm_allocate_memory for the buffer or the image, of which the other is null, and binds it. The
 * object gives the requirements, and whether the memory is linear or dedicated. Movable memory is
 * dedicated only by its flag, and is refused to an object that requires that. */
VIDMM_API vidmm_result vidmm_allocate_for(vidmm_manager* mm, const vidmm_memory_desc* desc,
                                          VkBuffer buffer, VkImage image, vidmm_resource* memory);

/* The memory lies in the new range from now on. Bind a new object there, and copy the contents in
 * the batch's commands, or in work that its queue gets before them. The old range is freed once the
 * batch has run, and with it the batches submitted so far and each that references the memory. So
 * all other work on the old object must reach that queue first, or be waited for by the batch. If
 * the batch is abandoned, the memory is back in the old range, as if declined. Never defers or
 * waits. */
VIDMM_API vidmm_result vidmm_accept(vidmm_batch batch, vidmm_resource memory);
/* vidmm_accept for memory that holds one image, `from`. It binds `to`, which was made with the same
 * `info`, and records the copy of every subresource, between barriers against all commands before
 * and after. `from` is in `layout` then, and both are left in it; with UNDEFINED nothing is
 * recorded. The images need transfer usage both ways, and one plane. */
VIDMM_API vidmm_result vidmm_accept_image(vidmm_batch batch, vidmm_resource memory,
                                          VkCommandBuffer commands, const VkImageCreateInfo* info,
                                          VkImageLayout layout, VkImage from, VkImage to);

/* The memory stays, and counts as pinned for 8 frames. That doubles with each further decline in a
 * row, up to 1,024. */
VIDMM_API vidmm_result vidmm_decline(vidmm_manager* mm, vidmm_resource memory);

/* ---- Objects that the manager owns ---------------------------------------------------------- */

/* Names the resource's present storage, for caches of what is made from its handles. Ask after the
 * batch has referenced it. A key is never reused, and is 0 only without storage. vidmm_get_notices
 * tells when it has ended. Versions of a small dynamic buffer may share a key, and then differ in
 * their offsets. */
VIDMM_API vidmm_result vidmm_get_key(vidmm_manager* mm, vidmm_resource resource, uint64_t* key);

/* A cached texel view that ends with the storage, of a buffer that has lasting handles or that an
 * open batch references. `info->buffer` is ignored, the offset and range are within the resource,
 * and there is no chain. */
VIDMM_API vidmm_result vidmm_get_buffer_view(vidmm_manager* mm, vidmm_resource buffer,
                                             const VkBufferViewCreateInfo* info,
                                             VkBufferView* view);

/* For an image that the batch references: its commands expect all subresources in `found`, or in
 * any layout with UNDEFINED, and leave them in `left`. Without this call both are the resting
 * layout. A later call in the same batch changes only `left`, so it can be made at each barrier.
 * The ticket has a transition only if the image is not in `found` by then. Batches of one ticket
 * must each find it as the one before leaves it, or closing gives VIDMM_ERROR_LAYOUT_MISMATCH. Not
 * for dynamic or shared images, or members of sets. Never defers or waits. */
VIDMM_API vidmm_result vidmm_declare_layout(vidmm_batch batch, vidmm_resource image,
                                            VkImageLayout found, VkImageLayout left);

/* Gives the resource storage, in video memory if it is required, and keeps it there until each pin
 * has had its unpin. Meanwhile vidmm_get_* give its handles, it cannot be offered, and its block
 * cannot be emptied. A batch must still name what its commands touch, unless it is raw memory. Not
 * for dynamic resources. */
VIDMM_API vidmm_result vidmm_pin(vidmm_manager* mm, vidmm_resource resource);
VIDMM_API vidmm_result vidmm_unpin(vidmm_manager* mm, vidmm_resource resource);

/* ---- Both ----------------------------------------------------------------------------------- */

/* Asks for resources ahead of their use, with their children and members. They come into video
 * memory after the next submissions or in vidmm_maintain, in place of whatever is worth least at
 * their priority or below, but not of raw memory that is being touched. Until its use, or for 64
 * submissions and frames, each is the last of its priority to leave. Never waits. */
VIDMM_API vidmm_result vidmm_prefetch(vidmm_manager* mm, uint32_t count,
                                      const vidmm_resource* resources);

/* vidmm_submit in the shape of vkQueueSubmit. It closes the batches and passes `submits` and
 * `fence` on as they are, between the ticket's commands and its signal. Either count may be 0. */
VIDMM_API vidmm_result vidmm_queue_submit(vidmm_manager* mm, uint32_t queue, uint32_t batch_count,
                                          const vidmm_batch* batches, uint32_t submit_count,
                                          const VkSubmitInfo* submits, VkFence fence,
                                          uint64_t* value);

/* An upload that runs beside the batches, on the family of `queue`: it follows none of them, and
 * none follows it. So no command may be touching the region, or touch it before the copy has run;
 * the rest of the resource stays in use, through sets too. The copy leaves with that family's next
 * ticket. Batches that are closed after vidmm_wait has seen that finish, or after vidmm_query has
 * given 0 `streams`, see the data, and the manager moves the region's ownership for them. Through a
 * set, only those that begin after that are sure to, since earlier ones may have older storage.
 *
 * For buffers of GPU intent and whole subresources of images with one aspect, neither dynamic,
 * stable nor shared. It does follow the manager's own work on the resource, such as a page-in or
 * the first transition of an image that it does not fill, and gives VIDMM_SUBMIT_FIRST until that
 * has been submitted. */
VIDMM_API vidmm_result vidmm_stream(vidmm_manager* mm, uint32_t queue, vidmm_resource resource,
                                    const vidmm_region* region, const void* data, uint64_t size);

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}
#endif

#endif
