#include "kernel.hpp"

#include "fetch.comp.h"
#include "step.comp.h"
#include "step_at.comp.h"

namespace vidmm::test {
namespace {

constexpr VkPipelineBindPoint kCompute = VK_PIPELINE_BIND_POINT_COMPUTE;
constexpr uint64_t kBytesPerGroup = 64 * kKiB;
constexpr uint32_t kTexelsPerGroup = 64;
constexpr VkMemoryAllocateFlagsInfo kAddressable{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                                 nullptr, VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};

using Parts = std::vector<std::shared_ptr<void>>;

template <class Handle>
Handle keep(Parts& parts, const Owned<Handle>& owned) {
    parts.push_back(owned.keeper);
    return owned;
}

bool is_pushed(Route route) {
    return route == Route::push || route == Route::pushed_template;
}

bool takes_addresses(Route route) {
    return route == Route::descriptor_buffer || route == Route::address;
}

VkDeviceAddress address_of(const Device& device, VkBuffer buffer) {
    const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr,
                                         buffer};
    return vkGetBufferDeviceAddress(device.handle, &info);
}

// A compute pipeline with one binding of each type. Its objects last as long as `parts`.
struct Pipeline {
    Pipeline(const Device& device, Parts& parts, std::span<const uint32_t> code, Route route,
             std::vector<VkDescriptorType> types);

    VkDescriptorSet new_set() const;
    VkDescriptorUpdateTemplate new_template() const;
    VkWriteDescriptorSet write_of(VkDescriptorSet set, const VkDescriptorBufferInfo& range) const;
    void bind_set(VkCommandBuffer commands, VkDescriptorSet set, uint32_t offset = 0) const;
    void bind_descriptor_buffer(VkCommandBuffer commands,
                                const VkDescriptorBufferInfo& range) const;

    const Device& device;
    Parts& parts;
    Route route;
    std::vector<VkDescriptorType> types;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline handle = VK_NULL_HANDLE;
};

Pipeline::Pipeline(const Device& device, Parts& parts, std::span<const uint32_t> code, Route route,
                   std::vector<VkDescriptorType> binding_types)
    : device(device), parts(parts), route(route), types(std::move(binding_types)) {
    std::vector<VkDescriptorSetLayoutBinding> bindings(types.size());
    for (uint32_t i = 0; i < types.size(); ++i)
        bindings[i] = {i, types[i], 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo set_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                             nullptr, 0, static_cast<uint32_t>(bindings.size()),
                                             bindings.data()};
    const VkDescriptorBindingFlags late = VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT;
    const VkDescriptorSetLayoutBindingFlagsCreateInfo binding_flags{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO, nullptr, 1, &late};
    VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
    if (is_pushed(route)) {
        set_info.flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT_KHR;
    } else if (route == Route::update_after_bind) {
        set_info.flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT;
        set_info.pNext = &binding_flags;
    } else if (route == Route::descriptor_buffer) {
        set_info.flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_DESCRIPTOR_BUFFER_BIT_EXT;
        info.flags = VK_PIPELINE_CREATE_DESCRIPTOR_BUFFER_BIT_EXT;
    }
    set_layout = keep(
        parts, device.make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout, set_info));
    const VkPushConstantRange constants{VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(VkDeviceAddress)};
    layout = keep(parts, device.make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
                                     {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1,
                                      &set_layout, 1, &constants}));
    const auto shader = device.make(
        vkCreateShaderModule, vkDestroyShaderModule,
        {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code.size_bytes(), code.data()});
    info.stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  nullptr,
                  0,
                  VK_SHADER_STAGE_COMPUTE_BIT,
                  shader,
                  "main"};
    info.layout = layout;
    check(vkCreateComputePipelines(device.handle, VK_NULL_HANDLE, 1, &info, nullptr, &handle));
    keep(parts, device.own(handle, vkDestroyPipeline));
}

VkDescriptorSet Pipeline::new_set() const {
    std::vector<VkDescriptorPoolSize> sizes(types.size());
    for (size_t i = 0; i < types.size(); ++i) sizes[i] = {types[i], 1};
    VkDescriptorPoolCreateInfo pool_info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr,     0, 1,
        static_cast<uint32_t>(sizes.size()),           sizes.data()};
    if (route == Route::update_after_bind)
        pool_info.flags = VK_DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT;
    const VkDescriptorSetAllocateInfo info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
        keep(parts, device.make(vkCreateDescriptorPool, vkDestroyDescriptorPool, pool_info)), 1,
        &set_layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(vkAllocateDescriptorSets(device.handle, &info, &set));
    return set;
}

// It reads the second element of an array of ranges.
VkDescriptorUpdateTemplate Pipeline::new_template() const {
    const VkDescriptorUpdateTemplateEntry entry{0, 0, 1, types[0], sizeof(VkDescriptorBufferInfo)};
    const auto type = is_pushed(route) ? VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_PUSH_DESCRIPTORS_KHR
                                       : VK_DESCRIPTOR_UPDATE_TEMPLATE_TYPE_DESCRIPTOR_SET;
    return keep(
        parts, device.make(vkCreateDescriptorUpdateTemplate, vkDestroyDescriptorUpdateTemplate,
                           {VK_STRUCTURE_TYPE_DESCRIPTOR_UPDATE_TEMPLATE_CREATE_INFO, nullptr, 0, 1,
                            &entry, type, set_layout, kCompute, layout}));
}

VkWriteDescriptorSet Pipeline::write_of(VkDescriptorSet set,
                                        const VkDescriptorBufferInfo& range) const {
    return {
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 0, 0, 1, types[0], nullptr, &range};
}

void Pipeline::bind_set(VkCommandBuffer commands, VkDescriptorSet set, uint32_t offset) const {
    vkCmdBindDescriptorSets(commands, kCompute, layout, 0, 1, &set,
                            route == Route::dynamic_offset ? 1 : 0, &offset);
}

void Pipeline::bind_descriptor_buffer(VkCommandBuffer commands,
                                      const VkDescriptorBufferInfo& range) const {
    const VkBufferUsageFlags usage = VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT |
                                     VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    const Buffer table = bound(device, buffer_info(4 * kKiB, usage), kMappable, &kAddressable);
    keep(parts, table.memory);
    keep(parts, table.handle);

    VkPhysicalDeviceDescriptorBufferPropertiesEXT sizes{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT};
    VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &sizes};
    vkGetPhysicalDeviceProperties2(device.parent, &properties);
    VkDeviceSize offset = 0;
    vkGetDescriptorSetLayoutBindingOffsetEXT(device.handle, set_layout, 0, &offset);
    const VkDescriptorAddressInfoEXT target{VK_STRUCTURE_TYPE_DESCRIPTOR_ADDRESS_INFO_EXT, nullptr,
                                            address_of(device, range.buffer) + range.offset,
                                            range.range};
    const VkDescriptorGetInfoEXT info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_GET_INFO_EXT, nullptr, types[0], {.pStorageBuffer = &target}};
    vkGetDescriptorEXT(device.handle, &info, sizes.storageBufferDescriptorSize,
                       static_cast<char*>(device.map(table.memory)) + offset);

    const VkDescriptorBufferBindingInfoEXT binding{
        VK_STRUCTURE_TYPE_DESCRIPTOR_BUFFER_BINDING_INFO_EXT, nullptr,
        address_of(device, table.handle), buffer_info(0, usage).usage};
    vkCmdBindDescriptorBuffersEXT(commands, 1, &binding);
    const uint32_t index = 0;
    const VkDeviceSize start = 0;
    vkCmdSetDescriptorBufferOffsetsEXT(commands, kCompute, layout, 0, 1, &index, &start);
}

// Returns the set that is bound, if there is one.
VkDescriptorSet hand_over(const Pipeline& pipeline, VkCommandBuffer commands,
                          VkDescriptorBufferInfo range) {
    VkDevice device = pipeline.device.handle;
    const VkDescriptorBufferInfo ranges[] = {{}, range};
    VkWriteDescriptorSet write = pipeline.write_of(VK_NULL_HANDLE, range);
    switch (pipeline.route) {
        case Route::push:
            vkCmdPushDescriptorSetKHR(commands, kCompute, pipeline.layout, 0, 1, &write);
            return VK_NULL_HANDLE;
        case Route::pushed_template:
            vkCmdPushDescriptorSetWithTemplateKHR(commands, pipeline.new_template(),
                                                  pipeline.layout, 0, ranges);
            return VK_NULL_HANDLE;
        case Route::descriptor_buffer:
            pipeline.bind_descriptor_buffer(commands, range);
            return VK_NULL_HANDLE;
        case Route::address: {
            const VkDeviceAddress address =
                address_of(pipeline.device, range.buffer) + range.offset;
            vkCmdPushConstants(commands, pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               sizeof address, &address);
            return VK_NULL_HANDLE;
        }
        default: break;
    }

    VkDescriptorSet set = write.dstSet = pipeline.new_set();
    const uint64_t offset =
        pipeline.route == Route::dynamic_offset ? std::exchange(range.offset, 0) : 0;
    if (pipeline.route == Route::update_template) {
        vkUpdateDescriptorSetWithTemplate(device, set, pipeline.new_template(), ranges);
    } else if (pipeline.route == Route::copied_set) {
        write.dstSet = pipeline.new_set();
        const VkCopyDescriptorSet copy{
            VK_STRUCTURE_TYPE_COPY_DESCRIPTOR_SET, nullptr, write.dstSet, 0, 0, set, 0, 0, 1};
        vkUpdateDescriptorSets(device, 1, &write, 1, &copy);
    } else if (pipeline.route != Route::update_after_bind) {
        vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    }
    pipeline.bind_set(commands, set, static_cast<uint32_t>(offset));
    return set;
}

}  // namespace

Needs needs_of(Route route) {
    static VkPhysicalDeviceDescriptorBufferFeaturesEXT descriptor_buffers{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_FEATURES_EXT, nullptr, VK_TRUE};
    Needs needs;
    needs.features12.bufferDeviceAddress = takes_addresses(route);
    needs.features12.descriptorBindingStorageBufferUpdateAfterBind =
        route == Route::update_after_bind;
    if (is_pushed(route)) needs.extensions = {VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME};
    if (route == Route::descriptor_buffer) {
        needs.extensions = {VK_EXT_DESCRIPTOR_BUFFER_EXTENSION_NAME};
        needs.chain = &descriptor_buffers;
    }
    return needs;
}

Buffer buffer_for(const Device& device, Route route, uint64_t size) {
    if (!takes_addresses(route)) return bound(device, buffer_info(size));
    return bound(device, buffer_info(size, VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT), kVideo,
                 &kAddressable);
}

Stepper::Stepper(const Device& device, Buffer& buffer, Route route, size_t queue, uint64_t offset)
    : device_(device), buffer_(buffer), queue_(queue) {
    using Code = std::span<const uint32_t>;
    const Pipeline pipeline(
        device, parts_, route == Route::address ? Code(step_at_comp) : Code(step_comp), route,
        {route == Route::dynamic_offset ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC
                                        : VK_DESCRIPTOR_TYPE_STORAGE_BUFFER});
    const VkDescriptorBufferInfo range{buffer.handle, offset, buffer.size - offset};
    VkDescriptorSet set = VK_NULL_HANDLE;
    const Recorder dispatch = [&](VkCommandBuffer commands) {
        vkCmdBindPipeline(commands, kCompute, pipeline.handle);
        set = hand_over(pipeline, commands, range);
        vkCmdDispatch(commands, static_cast<uint32_t>(range.range / kBytesPerGroup), 1, 1);
    };
    const Recorder execute = [&](VkCommandBuffer commands) {
        VkCommandBuffer inner =
            keep(parts_, device.record(dispatch, queue, VK_COMMAND_BUFFER_LEVEL_SECONDARY));
        vkCmdExecuteCommands(commands, 1, &inner);
    };
    commands_ = device.record(route == Route::secondary ? execute : dispatch, queue);
    if (route == Route::update_after_bind) {
        const VkWriteDescriptorSet write = pipeline.write_of(set, range);
        vkUpdateDescriptorSets(device.handle, 1, &write, 0, nullptr);
    }
}

void Stepper::submit(Order order) {
    order.queue = queue_;
    device_.submit(commands_, order);
    ++buffer_.pattern.steps;
}

void Stepper::run(int times) {
    for (int i = 0; i < times; ++i) {
        device_.run(commands_, queue_);
        ++buffer_.pattern.steps;
    }
}

Fetcher::Fetcher(const Device& device, const Image& image)
    : device_(device),
      image_(image),
      target_(bound(device, buffer_info(image.size), kMappable)),
      texels_(device.map(target_.memory)) {
    const Pipeline pipeline(
        device, parts_, fetch_comp, Route::set,
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER});
    VkDescriptorSet set = pipeline.new_set();
    const VkDescriptorBufferInfo range{target_.handle, 0, VK_WHOLE_SIZE};
    const VkDescriptorImageInfo source{
        keep(parts_, device.make(vkCreateSampler, vkDestroySampler,
                                 {VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO})),
        keep(parts_, view_of(device, image)), image.layout};
    const VkWriteDescriptorSet writes[] = {pipeline.write_of(set, range),
                                           {VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 1,
                                            0, 1, pipeline.types[1], &source}};
    vkUpdateDescriptorSets(device.handle, 2, writes, 0, nullptr);
    const auto record = [&](uint32_t width, uint32_t height) {
        return device.record([&](VkCommandBuffer commands) {
            vkCmdBindPipeline(commands, kCompute, pipeline.handle);
            pipeline.bind_set(commands, set);
            vkCmdDispatch(commands, width / kTexelsPerGroup, height, 1);
        });
    };
    few_ = record(kTexelsPerGroup, 1);
    all_ = record(image.info.extent.width, image.info.extent.height);
}

void Fetcher::glance() const {
    device_.run(few_);
}

testing::AssertionResult Fetcher::reads_pattern() const {
    device_.run(all_);
    return image_.pattern.matches(texels_, image_.size);
}

}  // namespace vidmm::test
