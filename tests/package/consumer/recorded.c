/* Links the recorder, and writes an empty trace to the path that it is given. */
#include <vidmm/record.h>

int main(int argc, char** argv) {
    vidmm_recorder* recorder;
    return argc != 2 ||
           vidmm_create_recorder(&(vidmm_recorder_desc){.path = argv[1]}, &recorder) != VIDMM_OK ||
           vidmm_destroy_recorder(recorder) != VIDMM_OK;
}
