/* A small program for `vidmm run` to start.
 *
 *   probe signals         Says "ready", then counts SIGRTMIN until SIGRTMIN+1. They queue, so one
 *                         that came twice is counted twice.
 *   probe COUNT [crash]   Fills a 4 MiB buffer in video memory, in COUNT submissions.
 */
#define _POSIX_C_SOURCE 200809L
#undef VK_NO_PROTOTYPES
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define CHECK(call) \
    if ((call) != VK_SUCCESS) return fprintf(stderr, "probe: %s failed\n", #call), 1

static int count_signals(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGRTMIN);
    sigaddset(&set, SIGRTMIN + 1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    puts("ready");
    fflush(stdout);
    int count = 0;
    while (sigwaitinfo(&set, NULL) == SIGRTMIN) ++count;
    printf("counted %d\n", count);
    return 0;
}

static int fill(VkDevice device, VkBuffer buffer, long submissions) {
    VkQueue queue = NULL;
    VkCommandPool pool = NULL;
    VkCommandBuffer commands = NULL;
    vkGetDeviceQueue(device, 0, 0, &queue);
    const VkCommandPoolCreateInfo pool_info = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    CHECK(vkCreateCommandPool(device, &pool_info, NULL, &pool));
    const VkCommandBufferAllocateInfo commands_info = {
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool,
        .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(device, &commands_info, &commands));
    const VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    CHECK(vkBeginCommandBuffer(commands, &begin));
    vkCmdFillBuffer(commands, buffer, 0, VK_WHOLE_SIZE, 1);
    CHECK(vkEndCommandBuffer(commands));
    const VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                                 .pCommandBuffers = &commands};
    for (long i = 0; i < submissions; ++i) {
        CHECK(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
        CHECK(vkQueueWaitIdle(queue));
    }
    vkDestroyCommandPool(device, pool, NULL);
    return 0;
}

static int use_buffer(VkDevice device, long submissions, int crashes) {
    VkBuffer buffer = NULL;
    VkDeviceMemory memory = NULL;
    VkMemoryRequirements needs;
    const VkBufferCreateInfo buffer_info = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 4 << 20,
                                            .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(device, &buffer_info, NULL, &buffer));
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    /* The discrete profile's first type is video memory. */
    const VkMemoryAllocateInfo memory_info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                              .allocationSize = needs.size};
    CHECK(vkAllocateMemory(device, &memory_info, NULL, &memory));
    CHECK(vkBindBufferMemory(device, buffer, memory, 0));
    const int status = fill(device, buffer, submissions);
    if (crashes) raise(SIGKILL);
    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
    return status;
}

int main(int argc, char** argv) {
    if (argc < 2) return 2;
    if (strcmp(argv[1], "signals") == 0) return count_signals();

    VkInstance instance = NULL;
    VkPhysicalDevice gpu = NULL;
    VkDevice device = NULL;
    const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = VK_API_VERSION_1_2};
    const VkInstanceCreateInfo instance_info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                                .pApplicationInfo = &application};
    CHECK(vkCreateInstance(&instance_info, NULL, &instance));
    if (vkEnumeratePhysicalDevices(instance, &(uint32_t){1}, &gpu) < 0 || gpu == NULL) return 1;
    const VkDeviceQueueCreateInfo queue_info = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                                .queueCount = 1, .pQueuePriorities = &(float){1}};
    const VkDeviceCreateInfo device_info = {VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                            .queueCreateInfoCount = 1,
                                            .pQueueCreateInfos = &queue_info};
    CHECK(vkCreateDevice(gpu, &device_info, NULL, &device));
    const long submissions = strtol(argv[1], NULL, 10);
    const int status = submissions > 0 ? use_buffer(device, submissions, argc > 2) : 0;
    vkDestroyDevice(device, NULL);
    vkDestroyInstance(instance, NULL);
    return status;
}
