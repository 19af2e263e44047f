/* vidmm: records a program as a trace for `vidmm replay`. SPDX-License-Identifier: MIT
 *
 * These functions are in a library of their own, vidmm::record. A trace holds sizes, formats, names
 * and the order of uses; no contents and no commands. One recorder serves one manager, from its
 * creation on.
 */
#ifndef VIDMM_RECORD_H
#define VIDMM_RECORD_H

#include <vidmm/vidmm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this header is C99. */

typedef struct vidmm_recorder vidmm_recorder;

/* What vidmm_manager_desc.events must include. */
#define VIDMM_RECORD_EVENTS                                                          \
    (VIDMM_EVENTS_DEFAULT | VIDMM_EVENT_BIT(VIDMM_EVENT_USED) |                      \
     VIDMM_EVENT_BIT(VIDMM_EVENT_WRITTEN) | VIDMM_EVENT_BIT(VIDMM_EVENT_TOUCHED) |   \
     VIDMM_EVENT_BIT(VIDMM_EVENT_PREFETCHED) | VIDMM_EVENT_BIT(VIDMM_EVENT_PINNED) | \
     VIDMM_EVENT_BIT(VIDMM_EVENT_UNPINNED))

typedef enum vidmm_recorder_flag_bits {
    /* Keeps the calls of vidmm_set_budget. In a replay they override --budget. */
    VIDMM_RECORD_BUDGET_CHANGES = 1
} vidmm_recorder_flag_bits;

typedef struct vidmm_recorder_desc {
    uint32_t struct_size;
    uint32_t flags; /* vidmm_recorder_flag_bits */
    /* Where the trace goes, as plain JSON Lines. It grows in a file with ".part" added to this
     * name, and replaces an existing file only when it is complete. A pipe is written directly. */
    const char* path;
    void* user;
    /* Each error, from inside the call that returns it. Default: standard error. */
    void (*on_message)(void* user, vidmm_result result, const char* message);
} vidmm_recorder_desc;

/* Gives VIDMM_ERROR_SYSTEM if the file cannot be written. */
VIDMM_API vidmm_result vidmm_create_recorder(const vidmm_recorder_desc* desc,
                                             vidmm_recorder** recorder);

/* Make this vidmm_manager_desc.on_event, with the recorder as `user`, or pass it every event from
 * inside your own on_event. The manager's lock keeps the calls apart. A failure ends the recording
 * and not the program, and vidmm_destroy_recorder reports it. A NULL recorder is ignored. */
VIDMM_API void vidmm_record_event(void* recorder, const vidmm_event* event);

/* Completes the trace and frees the recorder, which must get no more events: destroy the manager
 * first. After an error there is no new trace. It is VIDMM_ERROR_SYSTEM if a write failed, and
 * VIDMM_ERROR_BAD_FLAGS if batches ran beside buffers or images and the manager never reported a
 * use or a write, as when it lacks VIDMM_RECORD_EVENTS. NULL is ignored. */
VIDMM_API vidmm_result vidmm_destroy_recorder(vidmm_recorder* recorder);

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}
#endif

#endif
