/* Checks every pixel of the frames that examples/sharing has saved in the working directory. */
#include <stb/stb_image.h>
#include <stdio.h>
#include <string.h>

static int is_right(const unsigned char* pixels, int width, int height, int frame) {
    static const unsigned char red[] = {255, 0, 0, 255};
    static const unsigned char blue[] = {0, 0, 255, 255};
    if (pixels == NULL || width != 320 || height != 180) return 0;
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x, pixels += 4) {
            const int in_square = x >= 12 * frame && x < 12 * frame + 40 && y >= 70 && y < 110;
            if (memcmp(pixels, in_square ? red : blue, 4) != 0) return 0;
        }
    }
    return 1;
}

int main(void) {
    int failed = 0;
    for (int frame = 0; frame < 24; ++frame) {
        char file[32];
        snprintf(file, sizeof file, "frame-%02d.png", frame);
        int width = 0;
        int height = 0;
        unsigned char* pixels = stbi_load(file, &width, &height, NULL, 4);
        if (!is_right(pixels, width, height, frame)) {
            fprintf(stderr, "%s is missing or wrong\n", file);
            failed = 1;
        }
        stbi_image_free(pixels);
    }
    return failed;
}
