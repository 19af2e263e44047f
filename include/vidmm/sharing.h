/* Resources that several managers or processes use, and the keyed mutex that they take turns by.
 * Part of vidmm.h. SPDX-License-Identifier: MIT
 *
 * Sharing needs Linux and VIDMM_FEATURE_EXTERNAL_MEMORY; without them, creating and opening give
 * VIDMM_ERROR_NOT_SUPPORTED.
 *
 * An instance is one handle to a shared resource: the creator's, or one that was opened. It is
 * pinned, counts against its manager's budget, and ends with vidmm_destroy. The memory lasts until
 * the last instance is gone and the last exported descriptor is closed.
 *
 * A batch, lock, upload, download, read-back, hand-over, offer or reclaim needs the instance to
 * hold the keyed mutex, and otherwise gives VIDMM_ERROR_NOT_ACQUIRED. Queries and lasting handles
 * do not. An instance has no parent, joins no set and takes no further children, and the children
 * of a shared group are exported, acquired, offered and destroyed only with it
 * (VIDMM_ERROR_SHARED). */
#ifndef VIDMM_SHARING_H
#define VIDMM_SHARING_H

#include <vidmm/vidmm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C99. */

#define VIDMM_MAX_SHARED_CHILDREN 64u
#define VIDMM_MAX_SHARED_NAME 255u /* Bytes, without the terminator. */
#define VIDMM_MAX_SHARE_FDS (1u + VIDMM_MAX_SHARED_CHILDREN)
#define VIDMM_MAX_SHARE_RECORD 32768u

/* Exactly one member is set. */
typedef struct vidmm_shared_child {
    const vidmm_buffer_desc* buffer;
    const vidmm_image_desc* image;
} vidmm_shared_child;

/* Exactly one of `buffer`, `image` and `group` is set. Each buffer and image is pinned, has
 * exclusive sharing mode, no parent and no flag but VIDMM_CREATE_DEDICATED, and chains only what a
 * movable one may. */
typedef struct vidmm_shared_desc {
    uint32_t struct_size;
    const vidmm_buffer_desc* buffer;
    const vidmm_image_desc* image;
    const vidmm_group_desc* group;
    const vidmm_shared_child* children; /* Of the group, in the order of vidmm_get_children. */
    uint32_t child_count;               /* 1 to VIDMM_MAX_SHARED_CHILDREN with a group, else 0. */
} vidmm_shared_desc;

/* Makes all of it or nothing, each buffer and image with external memory of its own. Like any
 * pinned resource it may take VIDMM_SUBMIT_FIRST. The keyed mutex starts free, with key 0. */
VIDMM_API vidmm_result vidmm_create_shared(vidmm_manager* mm, const vidmm_shared_desc* desc,
                                           vidmm_resource* resource);

/* What travels to another manager: the record's bytes, and the descriptors in their order. */
typedef struct vidmm_share {
    uint32_t struct_size; /* Set by the caller. */
    uint32_t fd_count;
    int fds[VIDMM_MAX_SHARE_FDS];
    uint32_t record_size;
    uint8_t record[VIDMM_MAX_SHARE_RECORD];
} vidmm_share;

/* Any instance can be exported, any number of times. The descriptors are new, close on exec, and
 * belong to the caller; any that `share` held before are not closed. A failure leaves it empty. */
VIDMM_API vidmm_result vidmm_export_shared(vidmm_manager* mm, vidmm_resource resource,
                                           vidmm_share* share);

/* Closes the descriptors, and empties the structure. NULL is ignored. */
VIDMM_API void vidmm_close_share(vidmm_share* share);

/* All but `share` apply to the new instance and its children. Names come from the record. */
typedef struct vidmm_open_desc {
    uint32_t struct_size;
    uint32_t queue; /* Its family owns them while the instance holds the mutex. */
    const vidmm_share* share;
    vidmm_priority priority;
    uint64_t tag;
} vidmm_open_desc;

/* Makes a new instance. The descriptors stay the caller's whatever the result, and may be closed at
 * once. It may take VIDMM_SUBMIT_FIRST. A record that is cut short, altered, of an unknown version
 * or not with its own descriptors gives VIDMM_ERROR_BAD_RECORD, and one of another device or driver
 * VIDMM_ERROR_OTHER_DEVICE. */
VIDMM_API vidmm_result vidmm_open_shared(vidmm_manager* mm, const vidmm_open_desc* desc,
                                         vidmm_resource* resource);

typedef struct vidmm_shared_info {
    uint32_t struct_size; /* Set by the caller. */
    uint8_t identity[16]; /* The same in every instance, and for a group and its children. */
    VkBool32 is_acquired; /* By this instance. */
    /* No other instance exists now, in any process. One that is yet to be opened does not count. */
    VkBool32 is_only_view;
    /* How it was made, with the added transfer usage and no pNext chain. What does not match the
     * resource's kind is zero. */
    vidmm_intent intent;
    VkImageLayout resting_layout;
    VkBufferCreateInfo buffer;
    VkImageCreateInfo image;
} vidmm_shared_info;

/* Takes an instance, or a child of one. */
VIDMM_API vidmm_result vidmm_query_shared(vidmm_manager* mm, vidmm_resource resource,
                                          vidmm_shared_info* info);

/* Waits until the mutex has been released with `key`, and takes it for this instance, whose threads
 * all hold it then. The last holder's GPU work has finished. A timeout of 0 polls; VIDMM_NO_LIMIT
 * waits for ever. The resource is offered if the last holder left it so.
 *
 * VIDMM_ABANDONED, whatever the key, means that the holder died, lost its device or destroyed its
 * instance. This instance then holds the mutex as after VIDMM_OK, but the contents are undefined.
 */
VIDMM_API vidmm_result vidmm_acquire_shared(vidmm_manager* mm, vidmm_resource resource,
                                            uint64_t key, uint64_t timeout_ns);

/* Waits for this instance's GPU work, and frees the mutex for one acquirer of `key`. If the turn
 * has touched the resource, the first call queues its release to VK_QUEUE_FAMILY_EXTERNAL and gives
 * VIDMM_SUBMIT_FIRST. Locks must have ended. Unless the result is VIDMM_OK the instance still holds
 * the mutex, except that VIDMM_ERROR_DEVICE_LOST abandons it. */
VIDMM_API vidmm_result vidmm_release_shared(vidmm_manager* mm, vidmm_resource resource,
                                            uint64_t key, uint64_t timeout_ns);

/* NOLINTEND(modernize-*,readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
