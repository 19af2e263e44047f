/* What a Vulkan program has before it meets vidmm: a device, a queue and a command pool. */
#ifndef EXAMPLES_GPU_H
#define EXAMPLES_GPU_H

#include <stdio.h>
#include <stdlib.h>

#ifdef VK_NO_PROTOTYPES
#include <volk.h>
#else
#include <vulkan/vulkan.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Ends the program unless `call` gives VK_SUCCESS or VIDMM_OK, which are both 0. */
#define CHECK(call) gpu_check((int)(call), #call, __FILE__, __LINE__)

static inline void gpu_check(int result, const char* call, const char* file, int line) {
    if (result == 0) return;
    fprintf(stderr, "%s:%d: %s gave %d\n", file, line, call, result);
    exit(EXIT_FAILURE);
}

struct Gpu {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device; /* With timeline semaphores enabled. */
    VkQueue queue;
    uint32_t family;
    VkCommandPool pool;
};

/* Opens the first GPU. Validation is on if the environment has EXAMPLE_VALIDATE. */
struct Gpu gpu_open(void);
void gpu_close(const struct Gpu* gpu);

/* A new command buffer, which lasts until gpu_close. A real program would reuse them. */
VkCommandBuffer gpu_begin_commands(const struct Gpu* gpu);
/* Makes what transfers wrote visible to the CPU, and ends the command buffer. */
void gpu_end_commands(VkCommandBuffer commands);

#ifdef __cplusplus
}
#endif

#endif
