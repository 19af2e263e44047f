/* vidmm: statistics by heap and by frame. Included by vidmm.h. SPDX-License-Identifier: MIT */
#ifndef VIDMM_STATS_H
#define VIDMM_STATS_H

#include <vidmm/vidmm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this header is C99. */

typedef struct vidmm_heap_stats {
    uint64_t size;
    uint64_t budget;    /* What this manager may commit. */
    uint64_t committed; /* Its blocks. */
    uint64_t used;      /* Storage inside them, spare and retiring storage included. */
    uint32_t block_count;
    VkBool32 is_video; /* On an integrated GPU every heap is. */
} vidmm_heap_stats;

/* Sizes are in bytes. Totals run from the manager's creation. */
typedef struct vidmm_stats {
    uint32_t struct_size; /* Set by the caller. */
    uint32_t heap_count;
    vidmm_heap_stats heaps[VK_MAX_MEMORY_HEAPS];
    /* Leaves out room that resources of GPU intent cannot use, as in a small mappable heap. */
    uint64_t video_budget;
    uint64_t video_committed;
    uint64_t video_available; /* The budget less what is committed, and never below 0. */
    uint64_t system_committed;
    uint64_t rename_bytes; /* Held for versions of dynamic resources, beyond one each. */
    uint64_t peak_rename_bytes;
    uint64_t staging_bytes;
    uint64_t paged_in_bytes;
    uint64_t paged_out_bytes;
    uint64_t compacted_bytes;
    uint64_t discarded_bytes; /* Offered storage that was dropped. */
    uint64_t cpu_waits;       /* Times a call other than vidmm_wait and vidmm_trim blocked. */
    uint64_t cpu_wait_ns;
} vidmm_stats;

/* Frees what has retired and rereads the driver's budget first. Never waits. */
VIDMM_API vidmm_result vidmm_get_stats(vidmm_manager* mm, vidmm_stats* stats);

/* What happened from the start of one vidmm_maintain to the start of the next. */
typedef struct vidmm_frame_stats {
    uint32_t struct_size; /* Set by the caller. */
    uint64_t frames;      /* How many have ended. If none, the rest is 0. */
    uint64_t submissions; /* Tickets that were submitted. */
    uint64_t put_offs;    /* Calls that gave VIDMM_SUBMIT_FIRST or VIDMM_MAINTAIN_FIRST. */
    uint64_t paged_in_bytes;
    uint64_t paged_out_bytes;
    uint64_t compacted_bytes;
    uint64_t discarded_bytes;
    uint64_t cpu_waits;
    uint64_t cpu_wait_ns;
} vidmm_frame_stats;

/* Of the frame that the latest vidmm_maintain ended. */
VIDMM_API vidmm_result vidmm_get_frame_stats(vidmm_manager* mm, vidmm_frame_stats* stats);

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}
#endif

#endif
