/* vidmm: what the manager is doing, as it happens. SPDX-License-Identifier: MIT
 *
 * Included by vidmm.h. Set vidmm_manager_desc.on_event to receive these.
 */
#ifndef VIDMM_EVENTS_H
#define VIDMM_EVENTS_H

#include <vidmm/vidmm.h>

/* NOLINTBEGIN(modernize-*): this header is C99. */

/* Each lists the members of vidmm_event that it sets, besides those of its resource. */
typedef enum vidmm_event_kind {
    /* Copies, when they are queued; those on the paging queue when they take effect, and
     * relocations when their batch is submitted: `reason`, `cause`. A stable buffer sends one for
     * each page, with that page's `bytes`. */
    VIDMM_EVENT_PAGED_IN = 1,
    VIDMM_EVENT_PAGED_OUT = 2, /* `bytes` is 0 if it had a clean copy, so that nothing is copied. */
    VIDMM_EVENT_COMPACTED = 3, /* Moved without leaving video memory, or system memory. */
    /* An offer's storage was dropped: `reason`, `cause`. */
    VIDMM_EVENT_DISCARDED = 4,

    VIDMM_EVENT_CREATED = 5,   /* `creation` */
    VIDMM_EVENT_DESTROYED = 6, /* Children come before their parent. */
    /* A discard gave batches a new version: `batch` if it was vidmm_discard. For an asynchronous
     * lock this is its vidmm_rename. A vidmm_discard that gave no pointer has an empty `region`. */
    VIDMM_EVENT_RENAMED = 7,
    VIDMM_EVENT_OFFERED = 8,   /* `offer_priority`, never automatic. One for each child too. */
    VIDMM_EVENT_RECLAIMED = 9, /* `contents`. One for each child too. */

    /* A call has blocked on the GPU until now: `reason`, `duration_ns`. Not for vidmm_wait and
     * vidmm_trim. The resource is the one that the call was held up by, if there is one. */
    VIDMM_EVENT_WAITED = 10,
    /* A call is returning VIDMM_SUBMIT_FIRST or VIDMM_MAINTAIN_FIRST: `reason`, as above. */
    VIDMM_EVENT_PUT_OFF = 11,

    /* `memory`, `heap`, and the block's size in `bytes`. Not for imported memory. */
    VIDMM_EVENT_BLOCK_ALLOCATED = 12,
    VIDMM_EVENT_BLOCK_FREED = 13,

    /* `batch`, `queue`, `signal_value`. A ticket gives one for each of its batches, or one with
     * batch 0 if it has none. */
    VIDMM_EVENT_SUBMITTED = 14,
    VIDMM_EVENT_ABANDONED = 15,  /* `batch`, `queue` */
    VIDMM_EVENT_FRAME = 16,      /* vidmm_maintain is starting, which ends frame `frame`. */
    VIDMM_EVENT_BUDGET_SET = 17, /* vidmm_set_budget: `bytes`, or VIDMM_NO_LIMIT. */
    VIDMM_EVENT_TRIMMED = 18,    /* vidmm_trim has finished. */

    /* A pinned resource of GPU intent found no room in video memory, and stays in system memory. */
    VIDMM_EVENT_SPILLED = 21,

    /* The kinds from here on are sent only if vidmm_manager_desc.events asks for them. */
    /* A batch referenced it: `batch`, `queue`, `access`. A set is followed by each of its members.
     */
    VIDMM_EVENT_USED = 19,
    /* Each subresource of an upload or a stream, or a lock for writing: `region` with its defaults
     * filled in, its size in `bytes`, and `lock_flags`. A discard lock's VIDMM_EVENT_RENAMED comes
     * after this. */
    VIDMM_EVENT_WRITTEN = 20,
    VIDMM_EVENT_TOUCHED = 22,
    VIDMM_EVENT_PREFETCHED = 23,
    VIDMM_EVENT_PINNED = 24,   /* At its first pin. */
    VIDMM_EVENT_UNPINNED = 25, /* At its last unpin. */
    VIDMM_EVENT_MAX_ENUM = 0x7FFFFFFF
} vidmm_event_kind;

/* For vidmm_manager_desc.events. While on_event is set, asking for a kind makes the calls that send
 * it take the manager's lock: discards and uses. */
#define VIDMM_EVENT_BIT(kind) (1ull << (kind))
#define VIDMM_EVENTS_MOVES                                                            \
    (VIDMM_EVENT_BIT(VIDMM_EVENT_PAGED_IN) | VIDMM_EVENT_BIT(VIDMM_EVENT_PAGED_OUT) | \
     VIDMM_EVENT_BIT(VIDMM_EVENT_COMPACTED))
#define VIDMM_EVENTS_DEFAULT \
    ((VIDMM_EVENT_BIT(VIDMM_EVENT_USED) - 2) | VIDMM_EVENT_BIT(VIDMM_EVENT_SPILLED))
#define VIDMM_EVENTS_ALL UINT64_MAX

typedef enum vidmm_reason {
    VIDMM_REASON_NONE = 0,
    VIDMM_REASON_NEEDED = 1,     /* A call needs the resource in video memory. */
    VIDMM_REASON_MAKE_ROOM = 2,  /* Other storage needs the room. */
    VIDMM_REASON_BUDGET = 3,     /* More is committed than the budget allows. */
    VIDMM_REASON_HOT = 4,        /* It is in use, and could come back cheaply. */
    VIDMM_REASON_COMPACTION = 5, /* Its block is mostly empty. */
    VIDMM_REASON_TRIM = 6,
    VIDMM_REASON_TESTING = 7,       /* VIDMM_MANAGER_DISCARD_OFFERS */
    VIDMM_REASON_BUSY = 8,          /* Open or running work conflicts with the call. */
    VIDMM_REASON_READ_BACK = 9,     /* The CPU needs a copy that the GPU has yet to make. */
    VIDMM_REASON_RENAME_LIMIT = 10, /* rename_limit, or max_versions */
    VIDMM_REASON_STAGING_LIMIT = 11,
    VIDMM_REASON_MAX_ENUM = 0x7FFFFFFF
} vidmm_reason;

/* What a resource was made from. Later versions may add trailing members. */
typedef struct vidmm_creation {
    vidmm_kind kind;
    uint32_t flags; /* vidmm_create_flag_bits */
    vidmm_residence residence;
    vidmm_intent intent;
    vidmm_priority priority;
    vidmm_resource parent;
    const VkImageCreateInfo* image; /* NULL for other kinds. */
} vidmm_creation;

/* Members that its kind does not set are 0. What it points to lasts only for the callback. Later
 * versions may add kinds, reasons and trailing members. */
struct vidmm_event {
    vidmm_event_kind kind;
    vidmm_reason reason;
    uint64_t frame; /* Calls of vidmm_maintain before this event. Always set. */

    vidmm_resource resource;
    uint64_t tag;
    const char* name; /* Never NULL. */
    uint64_t bytes;   /* The resource's size, unless the kind says otherwise. */

    vidmm_resource cause; /* With VIDMM_REASON_MAKE_ROOM: for what, unless that is still new. */
    uint64_t duration_ns;
    uint64_t batch; /* Not 0, and different for each vidmm_begin. */
    uint32_t queue;
    uint32_t access;     /* vidmm_access_bits */
    uint32_t lock_flags; /* vidmm_lock_flag_bits; 0 for an upload. */
    vidmm_offer_priority offer_priority;
    vidmm_contents contents;
    uint32_t heap;
    VkDeviceMemory memory;
    const vidmm_region* region;
    const vidmm_creation* creation;
    uint64_t signal_value; /* The ticket's, so the same for batches that were submitted together. */
};

#ifdef __cplusplus
extern "C" {
#endif

/* Short lower-case words for logs, such as "paged in" and "make room". Never NULL. */
VIDMM_API const char* vidmm_event_name(vidmm_event_kind kind);
VIDMM_API const char* vidmm_reason_name(vidmm_reason reason);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */

#endif
