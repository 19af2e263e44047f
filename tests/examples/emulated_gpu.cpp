// Gives the examples a discrete GPU, so that they really page. volk takes its functions from the
// emulation, and anything that validation or the emulation objects to fails the program.
#include "gpu.h"

#include "devices/gpu.hpp"

namespace {

std::optional<vidmm::devices::Gpu> emulated;

}  // namespace

Gpu gpu_open() {
    using namespace vidmm::devices;
    emulated.emplace(
        GpuOptions{.emulate = EmulationOptions{.profile = Profile::discrete}, .validate = true});
    const vidmm_manager_desc desc = emulated->manager_desc();
    volkInitializeCustom(desc.get_instance_proc_addr);
    volkLoadInstance(desc.instance);
    volkLoadDevice(desc.device);

    ::Gpu gpu{desc.instance, desc.physical_device, desc.device, desc.queues->queue,
              desc.queues->family};
    const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                       .queueFamilyIndex = gpu.family};
    CHECK(vkCreateCommandPool(gpu.device, &pool, nullptr, &gpu.pool));
    return gpu;
}

void gpu_close(const Gpu* gpu) {
    vkDestroyCommandPool(gpu->device, gpu->pool, nullptr);
    emulated->close();
    const std::vector<std::string> messages = emulated->take_messages();
    emulated.reset();
    for (const std::string& message : messages) puts(message.c_str());
    if (!messages.empty()) exit(EXIT_FAILURE);
}
