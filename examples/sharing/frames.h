/* What the renderer and the saver agree on. */
#ifndef EXAMPLES_SHARING_FRAMES_H
#define EXAMPLES_SHARING_FRAMES_H

#include "gpu.h"

#include <vidmm/vidmm.h>

/* Frame n is drawn into image n % IMAGES, so that one can be saved while the next is drawn. Each
 * image has a keyed mutex of its own. */
enum { FRAMES = 24, IMAGES = 2 };

#define KEY_FREE 0
#define KEY_OF_FRAME(frame) (1u + (frame))

/* Repeats a call for as long as it asks for a submit. */
#define CHECK_WITH_FLUSHES(mm, call)                                               \
    do {                                                                           \
        vidmm_result result;                                                       \
        while ((result = (call)) == VIDMM_SUBMIT_FIRST) CHECK(vidmm_flush(mm, 0)); \
        gpu_check(result, #call, __FILE__, __LINE__);                              \
    } while (0)

void render_frames(const struct Gpu* gpu, vidmm_manager* mm, int socket);
void save_frames(vidmm_manager* mm, int socket, const char* directory);

/* These end the program if the other process has gone. */
void send_instance(vidmm_manager* mm, vidmm_resource instance, int socket);
vidmm_resource receive_instance(vidmm_manager* mm, int socket);
void acquire_with_key(vidmm_manager* mm, vidmm_resource instance, uint64_t key);

#endif
