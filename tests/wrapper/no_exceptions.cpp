// Compiled without exceptions or RTTI, and with stricter warnings than the project's own.
#include <vidmm/vidmm.hpp>

#if defined(__cpp_exceptions) || defined(__cpp_rtti)
#error "This file must be built without exceptions and RTTI"
#endif

// Returns how many verdicts there were, or -1 on a failure.
int minimise_without_exceptions(const vidmm_manager_desc& desc) {
    const auto [created, manager] = vidmm::Manager::create(desc);
    if (created != VIDMM_OK) return -1;

    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = 4096,
                                  .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT};
    const auto cache =
        manager.create_buffer({.flags = VIDMM_CREATE_OFFER_IN_BACKGROUND, .info = &info, .tag = 7});
    if (!cache || manager.enter_background() != VIDMM_OK) return -1;

    int verdicts = 0;
    const auto count = [&](vidmm_resource resource, uint64_t tag, vidmm_contents contents) {
        verdicts += resource == cache.value.get() && tag == 7 && contents == VIDMM_INTACT ? 1 : 0;
    };
    return manager.leave_background(count) == VIDMM_OK ? verdicts : -1;
}
