// Entry points that make, export, open, acquire and release shared resources.
#include <list>
#include <random>

#include "api/creation.hpp"
#include "api/shared_instance.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

void require_sharing(const vidmm_manager& mm) {
    if (!os::kCanShare) fail(VIDMM_ERROR_NOT_SUPPORTED, "sharing needs Linux");
    if ((mm.core.config().features & VIDMM_FEATURE_EXTERNAL_MEMORY) == 0) {
        fail(VIDMM_ERROR_NOT_SUPPORTED, "sharing needs VIDMM_FEATURE_EXTERNAL_MEMORY");
    }
}

void check_shareable(const core::Spec& spec) {
    const auto refuse = [&](vidmm_result code, const char* what) {
        fail(code, "shared resource \"%.160s\" %s", spec.name != nullptr ? spec.name : "", what);
    };
    if (spec.residence != VIDMM_PINNED || (spec.flags & ~uint32_t{VIDMM_CREATE_DEDICATED}) != 0) {
        refuse(VIDMM_ERROR_BAD_FLAGS, "must be pinned, and can have no flag but dedicated");
    }
    if (spec.parent != 0) refuse(VIDMM_ERROR_SHARED, "cannot have a parent of its own");
    if (spec.name != nullptr && std::strlen(spec.name) > VIDMM_MAX_SHARED_NAME) {
        refuse(VIDMM_ERROR_BAD_SIZE, "has a name longer than VIDMM_MAX_SHARED_NAME");
    }
}

// The checked descriptors of a shared resource, and all that they point to.
class SharedSpecs {
public:
    explicit SharedSpecs(vidmm_manager& mm) : mm_(mm), specs_(&mm.memory), parts_(&mm.memory) {}

    void add_group(const vidmm_group_desc& desc) {
        specs_.push_back(
            {.kind = VIDMM_KIND_GROUP, .parent = desc.parent, .name = desc.name, .tag = desc.tag});
        check_shareable(specs_.back());
    }

    // Without `import`, its memory is new and can be exported.
    void add_buffer(const vidmm_buffer_desc& desc, std::optional<core::Import> import = {}) {
        const core::Spec spec = buffer_spec(mm_, desc);
        check_shareable(spec);
        add(spec, mm_.device.creation_infos().for_buffer(*desc.info), import);
    }

    void add_image(const vidmm_image_desc& desc, std::optional<core::Import> import = {}) {
        const core::Spec spec = image_spec(mm_, desc);
        check_shareable(spec);
        add(spec, mm_.device.creation_infos().for_image(*desc.info, desc.resting_layout), import);
    }

    [[nodiscard]] std::span<const core::Spec> specs() const { return specs_; }

private:
    struct Part {
        vulkan::InfoRef info;
        VkExternalMemoryImageCreateInfo external_image;
        VkImageCreateInfo image;  // For events. It lacks the transfer usage that the manager adds.
    };
    static constexpr VkExternalMemoryBufferCreateInfo kExternalBuffer{
        VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, vulkan::kSharedHandleType};
    static constexpr VkExportMemoryAllocateInfo kExported{
        VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, vulkan::kSharedHandleType};

    void add(core::Spec spec, vulkan::InfoRef info, std::optional<core::Import> import) {
        if (const char* refusal = mm_.device.sharing_refusal(*info)) {
            fail(VIDMM_ERROR_NOT_SUPPORTED, "shared %s \"%.160s\" %s",
                 info->is_image ? "image" : "buffer", spec.name != nullptr ? spec.name : "",
                 refusal);
        }
        spec.flags |= VIDMM_CREATE_DEDICATED;
        spec.info = info.get();
        spec.object_chain = &kExternalBuffer;
        spec.memory_chain = import ? nullptr : &kExported;
        spec.import = import;
        Part& part = parts_.emplace_back();
        if (info->is_image) {
            part.external_image = {VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO,
                                   info->image_info.pNext, vulkan::kSharedHandleType};
            part.image = *spec.image_info;
            part.image.pNext = info->image_info.pNext;
            spec.object_chain = &part.external_image;
            spec.image_info = &part.image;
        }
        part.info = std::move(info);
        specs_.push_back(spec);
    }

    vidmm_manager& mm_;
    core::Vector<core::Spec> specs_;
    std::pmr::list<Part> parts_;
};

// Adds a new buffer or image to the record, and returns its memory.
os::Descriptor export_part(vidmm_manager& mm, const core::Resource& resource,
                           vulkan::ShareRecord& record) {
    const core::Block& block = *resource.allocation->block;
    const auto& info = static_cast<const vulkan::VulkanCreationInfo&>(*resource.description.info);
    os::Descriptor memory = mm.device.export_memory(block);
    vulkan::SharedPart& part = record.parts.emplace_back(&mm.memory);
    part.name = resource.name();
    part.key = info.key;
    part.view_format_count = info.view_format_count;
    std::ranges::copy(info.listed_formats(), part.view_formats.begin());
    part.size = resource.size();
    part.intent = static_cast<vidmm_intent>(resource.description.intent);
    part.memory_type = block.type;
    part.memory_size = block.size;
    part.file = os::file_id(memory.get()).value_or(os::FileId{});
    return memory;
}

std::shared_ptr<SharedInstance> make_instance(vidmm_manager& mm, int mutex_file,
                                              std::span<const uint8_t> record,
                                              const vulkan::Uuid& id) {
    return std::allocate_shared<SharedInstance>(std::pmr::polymorphic_allocator<>(&mm.memory),
                                                &mm.memory, mutex_file, record, id);
}

vulkan::Uuid new_identity() {
    std::random_device source;
    return std::bit_cast<vulkan::Uuid>(std::array{source(), source(), source(), source()});
}

void add_described(SharedSpecs& specs, const vidmm_shared_child& part) {
    if ((part.buffer != nullptr) == (part.image != nullptr)) {
        fail(part.buffer != nullptr ? VIDMM_ERROR_BAD_FLAGS : VIDMM_ERROR_NULL_ARGUMENT,
             "a shared resource or child must be described as either a buffer or an image");
    }
    return part.buffer != nullptr
               ? specs.add_buffer(descriptor(part.buffer, "the buffer's descriptor"))
               : specs.add_image(descriptor(part.image, "the image's descriptor"));
}

void add_described(SharedSpecs& specs, const vidmm_shared_desc& desc) {
    if (desc.group == nullptr) {
        if (desc.child_count != 0) fail(VIDMM_ERROR_NULL_ARGUMENT, "shared children need a group");
        return add_described(specs, vidmm_shared_child{desc.buffer, desc.image});
    }
    if (desc.buffer != nullptr || desc.image != nullptr) {
        fail(VIDMM_ERROR_BAD_FLAGS, "a shared group cannot be a buffer or an image too");
    }
    if (desc.child_count == 0 || desc.child_count > VIDMM_MAX_SHARED_CHILDREN) {
        fail(desc.child_count == 0 ? VIDMM_ERROR_BAD_SIZE : VIDMM_ERROR_TOO_MANY,
             "child_count is %u, and must be from 1 to %u", desc.child_count,
             VIDMM_MAX_SHARED_CHILDREN);
    }
    const auto children = array_of(desc.children, desc.child_count, "children");
    specs.add_group(descriptor(desc.group, "the group's descriptor"));
    for (const vidmm_shared_child& child : children) add_described(specs, child);
}

void add_recorded(SharedSpecs& specs, const vulkan::SharedPart& part, int memory,
                  const vidmm_open_desc& desc) {
    const vulkan::CreationKey& key = part.key;
    const core::Import import{memory, part.memory_type, part.memory_size};
    if (key.is_image == 0) {
        const VkBufferCreateInfo info{.flags = key.flags, .size = part.size, .usage = key.usage};
        return specs.add_buffer({.info = &info,
                                 .intent = part.intent,
                                 .priority = desc.priority,
                                 .queue = desc.queue,
                                 .name = part.name.c_str(),
                                 .tag = desc.tag},
                                import);
    }
    // The creation info leaves out whichever of these two is empty.
    const VkImageStencilUsageCreateInfo stencil{VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO,
                                                nullptr, key.stencil_usage};
    const VkImageFormatListCreateInfo formats{VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO,
                                              &stencil, part.view_format_count,
                                              part.view_formats.data()};
    VkImageCreateInfo info = key.image_info();
    info.pNext = &formats;
    specs.add_image({.info = &info,
                     .priority = desc.priority,
                     .resting_layout = key.resting_layout,
                     .queue = desc.queue,
                     .name = part.name.c_str(),
                     .tag = desc.tag},
                    import);
}

void check_origin(const vulkan::DeviceIdentity& origin, const vulkan::DeviceIdentity& own) {
    if (origin.driver != own.driver) {
        fail(VIDMM_ERROR_OTHER_DEVICE, "the record is from another driver: its UUID differs");
    }
    if (origin.device != own.device) {
        fail(VIDMM_ERROR_OTHER_DEVICE, "the record is from another device: its UUID differs");
    }
}

// Nothing reaches the driver until the record and the descriptors are known to belong together.
std::shared_ptr<SharedInstance> join(vidmm_manager& mm, const vidmm_share& share,
                                     const vulkan::ShareRecord& record) {
    check_origin(record.origin, mm.device.identity());
    if (share.fd_count != 1 + record.parts.size()) {
        fail(VIDMM_ERROR_BAD_RECORD, "the record needs %zu descriptors, and the share has %u",
             1 + record.parts.size(), share.fd_count);
    }
    auto instance =
        make_instance(mm, share.fds[0], {share.record, share.record_size}, record.identity);
    for (const vulkan::SharedPart& part : record.parts) {
        const size_t index = 1 + instance->memory.size();
        if (os::file_id(share.fds[index]) != part.file) {
            fail(VIDMM_ERROR_BAD_RECORD,
                 "descriptor %zu of the share is closed, or not the memory of \"%.160s\"", index,
                 part.name.c_str());
        }
        instance->memory.push_back(os::Descriptor::duplicate(share.fds[index]));
    }
    return instance;
}

}  // namespace

vidmm_result vidmm_create_shared(vidmm_manager* mm, const vidmm_shared_desc* desc,
                                 vidmm_resource* resource) {
    return guarded(mm, [&] {
        required(resource, "resource") = 0;
        descriptor(desc, "the shared resource's descriptor");
        require_sharing(*mm);
        SharedSpecs specs(*mm);
        add_described(specs, *desc);
        const auto make_share = [&](std::span<const core::Resource* const> parts) {
            vulkan::ShareRecord record(&mm->memory);
            record.identity = new_identity();
            record.origin = mm->device.identity();
            record.is_group = desc->group != nullptr;
            if (record.is_group && desc->group->name != nullptr)
                record.group_name = desc->group->name;
            core::Vector<os::Descriptor> memory(&mm->memory);
            for (const core::Resource* part : parts)
                memory.push_back(export_part(*mm, *part, record));
            const core::Vector<uint8_t> bytes = vulkan::encode_record(record);
            auto instance =
                make_instance(*mm, os::KeyedMutex::create(bytes).get(), bytes, record.identity);
            instance->memory = std::move(memory);
            return instance;
        };
        return mm->core.create_shared(specs.specs(), std::ref(make_share), *resource);
    });
}

vidmm_result vidmm_open_shared(vidmm_manager* mm, const vidmm_open_desc* desc,
                               vidmm_resource* resource) {
    return guarded(mm, [&] {
        required(resource, "resource") = 0;
        const vidmm_share& share = descriptor(descriptor(desc, "the descriptor").share, "share");
        checked(desc->priority, VIDMM_PRIORITY_MINIMUM, VIDMM_PRIORITY_MAXIMUM, "priority");
        require_sharing(*mm);
        if (share.record_size > VIDMM_MAX_SHARE_RECORD) {
            fail(VIDMM_ERROR_BAD_RECORD, "record_size is %u, which is above the limit of %u",
                 share.record_size, VIDMM_MAX_SHARE_RECORD);
        }
        const vulkan::ShareRecord record =
            vulkan::decode_record({share.record, share.record_size}, &mm->memory);
        const std::shared_ptr<SharedInstance> instance = join(*mm, share, record);

        SharedSpecs specs(*mm);
        if (record.is_group) specs.add_group({.name = record.group_name.c_str(), .tag = desc->tag});
        for (size_t i = 0; i < record.parts.size(); ++i)
            add_recorded(specs, record.parts[i], instance->memory[i].get(), *desc);
        return mm->core.create_shared(
            specs.specs(), [&](auto) { return std::shared_ptr<core::Share>(instance); }, *resource);
    });
}

vidmm_result vidmm_export_shared(vidmm_manager* mm, vidmm_resource resource, vidmm_share* share) {
    const auto export_root = [share](const core::Resource& root) {
        core::require_shared_root(root);
        const SharedInstance& instance = instance_of(root);
        std::array<os::Descriptor, VIDMM_MAX_SHARE_FDS> copies{instance.mutex.share()};
        for (size_t i = 0; i < instance.memory.size(); ++i) {
            copies[1 + i] = os::Descriptor::duplicate(instance.memory[i].get());
        }
        std::ranges::transform(copies, share->fds, &os::Descriptor::release);
        share->fd_count = static_cast<uint32_t>(1 + instance.memory.size());
        std::ranges::copy(instance.record, share->record);
        share->record_size = static_cast<uint32_t>(instance.record.size());
    };
    return guarded(mm, [&] {
        descriptor(share, "share");
        share->fd_count = share->record_size = 0;
        mm->core.inspect(resource, export_root);
    });
}

void vidmm_close_share(vidmm_share* share) {
    if (share == nullptr) return;
    for (int& number : std::span(share->fds, std::min(share->fd_count, VIDMM_MAX_SHARE_FDS))) {
        os::close_descriptor(std::exchange(number, -1));
    }
    share->fd_count = share->record_size = 0;
}

vidmm_result vidmm_query_shared(vidmm_manager* mm, vidmm_resource resource,
                                vidmm_shared_info* info) {
    const auto describe = [info](const core::Resource& shared) {
        if (!shared.is_shared()) core::fail_on(shared, VIDMM_ERROR_NOT_SHARED, "is not shared");
        const SharedInstance& instance = instance_of(shared);
        std::ranges::copy(instance.identity, info->identity);
        info->is_acquired = instance.owns_mutex;
        info->is_only_view = !instance.mutex.has_other_users();
        const auto* creation =
            static_cast<const vulkan::VulkanCreationInfo*>(shared.description.info);
        if (shared.is_image()) {
            info->resting_layout = creation->layout;
            info->image = creation->image_info;
            info->image.pNext = info->image.pQueueFamilyIndices = nullptr;
        } else if (shared.description.kind == VIDMM_KIND_BUFFER) {
            info->intent = static_cast<vidmm_intent>(shared.description.intent);
            info->buffer = creation->buffer_info;
            info->buffer.size = shared.size();
            info->buffer.pQueueFamilyIndices = nullptr;
        }
    };
    return guarded(mm, [&] {
        *info = {.struct_size = descriptor(info, "info").struct_size};
        mm->core.inspect(resource, describe);
    });
}

vidmm_result vidmm_acquire_shared(vidmm_manager* mm, vidmm_resource resource, uint64_t key,
                                  uint64_t timeout_ns) {
    return guarded(mm, [&] { return mm->core.acquire_shared(resource, key, timeout_ns); });
}

vidmm_result vidmm_release_shared(vidmm_manager* mm, vidmm_resource resource, uint64_t key,
                                  uint64_t timeout_ns) {
    return guarded(mm, [&] { return mm->core.release_shared(resource, key, timeout_ns); });
}
