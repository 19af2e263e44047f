// Passes stand-ins to the calls that take a format, other than those for an image itself.
#include "devices/emulate/maintenance5.hpp"

#include "devices/emulate/layer.hpp"

#define VIDMM_FORMAT_QUERY_ENTRY(name)                                               \
    VIDMM_ENTRY(name, [](VkPhysicalDevice physical, VkFormat format, auto... rest) { \
        return layer_of(physical).vk.name(physical, stand_in_for(format), rest...);  \
    })
#define VIDMM_VIEW_ENTRY(name, kind)                                                   \
    VIDMM_ENTRY(name, [](VkDevice device, auto info, auto... rest) -> VkResult {       \
        Layer& layer = layer_of(device);                                               \
        VIDMM_MAY_FAIL(layer, name, VK_ERROR_OUT_OF_HOST_MEMORY);                      \
        const auto real = with_stand_in(*info);                                        \
        return layer.counted(ObjectKind::kind, layer.vk.name(device, &real, rest...)); \
    })

namespace vidmm::devices::emulate {
namespace {

template <class Info>
Info with_stand_in(Info info) {
    info.format = stand_in_for(info.format);
    return info;
}

}  // namespace

EntryPoints format_hooks() {
    static const EntryPoint table[] = {
        VIDMM_FORMAT_QUERY_ENTRY(vkGetPhysicalDeviceFormatProperties),
        VIDMM_FORMAT_QUERY_ENTRY(vkGetPhysicalDeviceFormatProperties2),
        VIDMM_VIEW_ENTRY(vkCreateBufferView, buffer_view),
        VIDMM_VIEW_ENTRY(vkCreateImageView, image_view),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
