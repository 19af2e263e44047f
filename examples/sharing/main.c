/* One process renders frames into shared images, and another saves them as PNG files. Each has a
 * Vulkan device of its own, and no pixel passes between them. */
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "frames.h"

static void print_message(void* role, vidmm_result result, const char* message) {
    fprintf(stderr, "%s: %s: %s\n", (const char*)role, vidmm_result_name(result), message);
}

int main(int argc, char** argv) {
    if (argc != 2 || argv[1][0] == '-') {
        fputs("usage: sharing DIRECTORY\n", stderr);
        return 2;
    }
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
    signal(SIGPIPE, SIG_IGN);
    /* A device does not survive a fork, so that comes first. */
    const pid_t child = fork();
    CHECK(child < 0);
    const int is_renderer = child == 0;
    close(ends[!is_renderer]);

    const struct Gpu gpu = gpu_open();
    const vidmm_manager_desc desc = {.features = VIDMM_FEATURE_EXTERNAL_MEMORY,
                                     .instance = gpu.instance,
                                     .physical_device = gpu.physical_device,
                                     .device = gpu.device,
                                     .get_instance_proc_addr = vkGetInstanceProcAddr,
                                     .queues = &(vidmm_queue_desc){gpu.queue, gpu.family},
                                     .queue_count = 1,
                                     .user = is_renderer ? "renderer" : "saver",
                                     .on_message = print_message};
    vidmm_manager* mm;
    CHECK(vidmm_create_manager(&desc, &mm));
    if (is_renderer) {
        render_frames(&gpu, mm, ends[is_renderer]);
    } else {
        save_frames(mm, ends[is_renderer], argv[1]);
    }
    CHECK(vidmm_destroy_manager(mm));
    gpu_close(&gpu);

    int status = 0;
    if (!is_renderer) CHECK(waitpid(child, &status, 0) < 0);
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
