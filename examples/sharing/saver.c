/* The process that opens the images, and writes each frame to a file. */
#include <errno.h>
#include <stb/stb_image_write.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "frames.h"

static void fail_to_write(const char* directory, const char* file) {
    fprintf(stderr, "Cannot write %s/%s: %s\n", directory, file, strerror(errno));
    exit(EXIT_FAILURE);
}

static void save(vidmm_manager* mm, vidmm_resource image, const char* directory, uint32_t frame) {
    /* The record has told the manager what the image is like. */
    vidmm_shared_info info = {0};
    CHECK(vidmm_query_shared(mm, image, &info));
    const VkExtent3D size = info.image.extent;

    /* The CPU cannot read the GPU's tiling, so the lock has the GPU lay the pixels out in rows. */
    const vidmm_lock_desc reading = {.flags = VIDMM_LOCK_READ_ONLY};
    vidmm_mapping pixels;
    CHECK_WITH_FLUSHES(mm, vidmm_lock(mm, image, &reading, &pixels));
    char file[32];
    snprintf(file, sizeof file, "frame-%02u.png", frame);
    if (!stbi_write_png(file, (int)size.width, (int)size.height, 4, pixels.data,
                        (int)pixels.row_pitch)) {
        fail_to_write(directory, file);
    }
    CHECK(vidmm_unlock(mm, image, pixels.cookie));
}

void save_frames(vidmm_manager* mm, int socket, const char* directory) {
    if ((mkdir(directory, 0777) != 0 && errno != EEXIST) || chdir(directory) != 0) {
        fail_to_write(directory, "");
    }
    vidmm_resource images[IMAGES];
    for (int i = 0; i < IMAGES; ++i) images[i] = receive_instance(mm, socket);

    for (uint32_t frame = 0; frame < FRAMES; ++frame) {
        const vidmm_resource image = images[frame % IMAGES];
        acquire_with_key(mm, image, KEY_OF_FRAME(frame));
        save(mm, image, directory, frame);
        CHECK_WITH_FLUSHES(mm, vidmm_release_shared(mm, image, KEY_FREE, VIDMM_NO_LIMIT));
    }
    for (int i = 0; i < IMAGES; ++i) CHECK(vidmm_destroy(mm, images[i]));
    printf("Saved %d frames in %s.\n", FRAMES, directory);
}
