#include "gpu.h"

#ifndef GPU_API_VERSION
#define GPU_API_VERSION VK_API_VERSION_1_2
#endif

/* The tests define this to open an emulated GPU in place of the machine's. */
#ifndef GPU_OPENED_ELSEWHERE

static VkInstance create_instance(void) {
    const VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                           .apiVersion = GPU_API_VERSION};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};

    const char* const layer = "VK_LAYER_KHRONOS_validation";
    const char* const extension = VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME;
    const VkValidationFeatureEnableEXT hazards =
        VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT validation = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                                .enabledValidationFeatureCount = 1,
                                                .pEnabledValidationFeatures = &hazards};
    if (getenv("EXAMPLE_VALIDATE") != NULL) {
        info.pNext = &validation;
        info.enabledLayerCount = info.enabledExtensionCount = 1;
        info.ppEnabledLayerNames = &layer;
        info.ppEnabledExtensionNames = &extension;
    }

    VkInstance instance;
#ifdef VK_NO_PROTOTYPES
    CHECK(volkInitialize());
    CHECK(vkCreateInstance(&info, NULL, &instance));
    volkLoadInstance(instance);
#else
    CHECK(vkCreateInstance(&info, NULL, &instance));
#endif
    return instance;
}

static uint32_t graphics_family(VkPhysicalDevice physical_device) {
    VkQueueFamilyProperties families[16];
    uint32_t count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(physical_device, &count, families);
    for (uint32_t family = 0; family < count; ++family) {
        if (families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT) return family;
    }
    fputs("The first GPU has no graphics queue.\n", stderr);
    exit(EXIT_FAILURE);
}

struct Gpu gpu_open(void) {
    struct Gpu gpu = {.instance = create_instance()};
    uint32_t count = 1;
    if (vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.physical_device) < 0 || count == 0) {
        fputs("There is no Vulkan device.\n", stderr);
        exit(EXIT_FAILURE);
    }
    gpu.family = graphics_family(gpu.physical_device);

    const float priority = 1;
    const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                           .queueFamilyIndex = gpu.family,
                                           .queueCount = 1,
                                           .pQueuePriorities = &priority};
    const VkPhysicalDeviceVulkan12Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .timelineSemaphore = VK_TRUE};
    VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .pNext = &features,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue};
#ifdef GPU_EXTENSION
    const char* const extension = GPU_EXTENSION;
    device.enabledExtensionCount = 1;
    device.ppEnabledExtensionNames = &extension;
#endif
    CHECK(vkCreateDevice(gpu.physical_device, &device, NULL, &gpu.device));
    vkGetDeviceQueue(gpu.device, gpu.family, 0, &gpu.queue);

    const VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                          .queueFamilyIndex = gpu.family};
    CHECK(vkCreateCommandPool(gpu.device, &pool, NULL, &gpu.pool));
    return gpu;
}

void gpu_close(const struct Gpu* gpu) {
    vkDestroyCommandPool(gpu->device, gpu->pool, NULL);
    vkDestroyDevice(gpu->device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}

#endif

VkCommandBuffer gpu_begin_commands(const struct Gpu* gpu) {
    const VkCommandBufferAllocateInfo one = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
        .commandPool = gpu->pool,
        .commandBufferCount = 1};
    const VkCommandBufferBeginInfo once = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                           .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    VkCommandBuffer commands;
    CHECK(vkAllocateCommandBuffers(gpu->device, &one, &commands));
    CHECK(vkBeginCommandBuffer(commands, &once));
    return commands;
}

void gpu_end_commands(VkCommandBuffer commands) {
    const VkMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                     .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                     .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &to_host, 0, NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(commands));
}
