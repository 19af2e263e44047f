/* vidmm: turns the operating system's memory pressure into trims. SPDX-License-Identifier: MIT
 *
 * Opt-in, and for Linux 5.2 and later with pressure stall information (PSI). A monitor needs no
 * privilege and starts no thread: the program polls its descriptor, or dispatches once a frame. One
 * monitor belongs to one thread at a time. Errors come with a message, as the manager's own do.
 */
#ifndef VIDMM_PRESSURE_H
#define VIDMM_PRESSURE_H

#include <vidmm/vidmm.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this header is C99. */

typedef struct vidmm_pressure_monitor vidmm_pressure_monitor;

/* An event is raised, at most once a window, when tasks have waited for memory for `stall_us`
 * within `window_us`. */
typedef struct vidmm_pressure_desc {
    uint32_t struct_size;
    uint32_t stall_us;  /* At most the window. Default: a tenth of it. */
    uint32_t window_us; /* 0.5 s to 10 s. Default: 2 s. */
    /* A cgroup's memory.pressure file. Default: the whole system's, /proc/pressure/memory. */
    const char* path;
} vidmm_pressure_desc;

/* `desc` may be NULL. Gives VIDMM_ERROR_NOT_SUPPORTED on a system without PSI. */
VIDMM_API vidmm_result vidmm_create_pressure_monitor(vidmm_manager* mm,
                                                     const vidmm_pressure_desc* desc,
                                                     vidmm_pressure_monitor** monitor);

/* Closes the descriptor. Call it before vidmm_destroy_manager. NULL is ignored. */
VIDMM_API void vidmm_destroy_pressure_monitor(vidmm_pressure_monitor* monitor);

/* The descriptor to poll. It is the monitor's, and closes on exec. -1 for NULL. */
VIDMM_API int vidmm_pressure_descriptor(const vidmm_pressure_monitor* monitor);

/* The only event to ask poll or epoll for. It is POLLPRI where the kernel grants the process a
 * trigger. Elsewhere it is POLLIN, which comes once a window, stall or not. 0 for NULL. */
VIDMM_API uint32_t vidmm_pressure_events(const vidmm_pressure_monitor* monitor);

/* If there has been an event, calls vidmm_trim with VIDMM_TRIM_NO_WAIT. Never waits.
 *
 * The kernel reports an event to one poll only, so pass the `revents` that poll or epoll gave for
 * the descriptor; a program that does not poll passes 0. `trimmed`, which may be NULL, tells the
 * program that this is a good time to shrink its own caches. Once the cgroup has been removed the
 * result is VIDMM_ERROR_SYSTEM, and the descriptor should not be polled again. */
VIDMM_API vidmm_result vidmm_dispatch_pressure(vidmm_pressure_monitor* monitor, uint32_t revents,
                                               VkBool32* trimmed);

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}
#endif

#endif
