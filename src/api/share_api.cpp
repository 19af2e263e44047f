// Entry points that make, export and open shared resources.
#include <random>

#include "api/creation.hpp"
#include "api/shared_view.hpp"

using namespace vidmm;
using namespace vidmm::api;

namespace {

void require_sharing(const vidmm_manager& mm) {
    if (!os::kCanShare) fail(VIDMM_ERROR_NOT_SUPPORTED, "sharing needs Linux");
    if ((mm.core.config.features & VIDMM_FEATURE_EXTERNAL_MEMORY) == 0) {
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

// The resources of a view that is being made. They are destroyed unless it is finished.
class NewView {
public:
    explicit NewView(vidmm_manager& mm) : mm_(mm) {}
    ~NewView() {
        if (root_ != 0) mm_.core.attempt([this] { mm_.core.resources.destroy(root_); });
    }
    NewView(const NewView&) = delete;
    NewView& operator=(const NewView&) = delete;

    vidmm_result add_group(const vidmm_group_desc& desc) {
        const core::Spec spec{
            .kind = VIDMM_KIND_GROUP, .parent = desc.parent, .name = desc.name, .tag = desc.tag};
        check_shareable(spec);
        return mm_.core.resources.create(spec, root_);
    }

    // Without `import`, its memory is new and can be exported.
    vidmm_result add_buffer(const vidmm_buffer_desc& desc, const core::Import* import) {
        const core::Spec spec = buffer_spec(mm_, desc);
        check_shareable(spec);
        const VkExternalMemoryBufferCreateInfo external{
            VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr,
            vulkan::kSharedHandleType};
        return add(spec, mm_.device.recipes().for_buffer(*desc.info), &external, import);
    }

    vidmm_result add_image(const vidmm_image_desc& desc, const core::Import* import) {
        const core::Spec spec = image_spec(mm_, desc);
        check_shareable(spec);
        const vulkan::VulkanRecipe& recipe =
            mm_.device.recipes().for_image(*desc.info, desc.resting_layout);
        const VkExternalMemoryImageCreateInfo external{
            VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, recipe.image_info.pNext,
            vulkan::kSharedHandleType};
        return add(spec, recipe, &external, import);
    }

    // Fills in the group and the parts, and returns each part's memory.
    core::Vector<os::Descriptor> describe(vulkan::ShareRecord& record) const {
        core::Vector<os::Descriptor> memory(&mm_.memory);
        const std::lock_guard lock(mm_.core.mutex);
        core::Resources::for_tree(mm_.core.slots, mm_.core.slots.resolve(root_), [&](Slot& slot) {
            if (slot.kind == VIDMM_KIND_GROUP) {
                record.is_group = true;
                record.group_name = slot.name();
                return;
            }
            memory.push_back(mm_.device.export_memory(*slot.block));
            vulkan::SharedPart& part = record.parts.emplace_back(&mm_.memory);
            part.name = slot.name();
            const auto& recipe = static_cast<const vulkan::VulkanRecipe&>(*slot.recipe);
            part.key = recipe.key;
            part.view_format_count = recipe.view_format_count;
            std::ranges::copy(recipe.listed_formats(), part.view_formats.begin());
            part.size = slot.size;
            part.intent = static_cast<vidmm_intent>(slot.intent);
            part.memory_type = slot.block->type;
            part.memory_size = slot.block->size;
            part.file = os::file_id(memory.back().get()).value_or(os::FileId{});
        });
        return memory;
    }

    vidmm_resource finish(const std::shared_ptr<SharedView>& view) {
        const std::lock_guard lock(mm_.core.mutex);
        mm_.core.sharing.attach(mm_.core.slots.resolve(root_), view);
        return std::exchange(root_, 0);
    }

private:
    // Takes the caller's reference to the recipe.
    vidmm_result add(core::Spec spec, const vulkan::VulkanRecipe& recipe, const void* object_chain,
                     const core::Import* import) {
        const auto drop = [](const core::Recipe* held) { held->release(); };
        std::unique_ptr<const core::Recipe, decltype(drop)> reference(&recipe, drop);
        if (const char* refusal = mm_.device.sharing_refusal(recipe)) {
            fail(VIDMM_ERROR_NOT_SUPPORTED, "shared %s \"%.160s\" %s",
                 recipe.is_image ? "image" : "buffer", spec.name != nullptr ? spec.name : "",
                 refusal);
        }
        const VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                                  nullptr, vulkan::kSharedHandleType};
        spec.flags |= VIDMM_CREATE_DEDICATED;
        spec.recipe = &recipe;
        spec.object_chain = object_chain;
        spec.memory_chain = import == nullptr ? &exported : nullptr;
        spec.import = import;
        spec.parent = root_;
        vidmm_resource handle = 0;
        const vidmm_result result = mm_.core.resources.create(spec, handle);
        if (result != VIDMM_OK && root_ != 0) {
            const std::lock_guard lock(mm_.core.mutex);
            mm_.core.sharing.keep_room_of(mm_.core.slots.resolve(root_));
        }
        if (result != VIDMM_OK) return result;
        static_cast<void>(reference.release());
        if (root_ == 0) root_ = handle;
        return VIDMM_OK;
    }

    vidmm_manager& mm_;
    vidmm_resource root_ = 0;
};

std::shared_ptr<SharedView> make_view(vidmm_manager& mm, int mutex_file,
                                      std::span<const uint8_t> record, const vulkan::Uuid& id) {
    return std::allocate_shared<SharedView>(std::pmr::polymorphic_allocator<>(&mm.memory),
                                            &mm.memory, mutex_file, record, id);
}

vulkan::Uuid new_identity() {
    std::random_device source;
    return std::bit_cast<vulkan::Uuid>(std::array{source(), source(), source(), source()});
}

vidmm_result add_described(NewView& view, const vidmm_shared_child& part) {
    if ((part.buffer != nullptr) == (part.image != nullptr)) {
        fail(part.buffer != nullptr ? VIDMM_ERROR_BAD_FLAGS : VIDMM_ERROR_NULL_ARGUMENT,
             "a shared resource or child must be described as either a buffer or an image");
    }
    return part.buffer != nullptr
               ? view.add_buffer(descriptor(part.buffer, "the buffer's descriptor"), nullptr)
               : view.add_image(descriptor(part.image, "the image's descriptor"), nullptr);
}

vidmm_result add_described(NewView& view, const vidmm_shared_desc& desc) {
    if (desc.group == nullptr) {
        if (desc.child_count != 0) fail(VIDMM_ERROR_NULL_ARGUMENT, "shared children need a group");
        return add_described(view, vidmm_shared_child{desc.buffer, desc.image});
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
    vidmm_result result = view.add_group(descriptor(desc.group, "the group's descriptor"));
    for (const vidmm_shared_child& child : children) {
        if (result == VIDMM_OK) result = add_described(view, child);
    }
    return result;
}

vidmm_result add_recorded(NewView& view, const vulkan::SharedPart& part, int memory,
                          const vidmm_open_desc& desc) {
    const vulkan::RecipeKey& key = part.key;
    const core::Import import{memory, part.memory_type, part.memory_size};
    if (key.is_image == 0) {
        const VkBufferCreateInfo info{.flags = key.flags, .size = part.size, .usage = key.usage};
        return view.add_buffer({.info = &info,
                                .intent = part.intent,
                                .priority = desc.priority,
                                .queue = desc.queue,
                                .name = part.name.c_str(),
                                .tag = desc.tag},
                               &import);
    }
    // The recipe leaves out whichever of these two is empty.
    const VkImageStencilUsageCreateInfo stencil{VK_STRUCTURE_TYPE_IMAGE_STENCIL_USAGE_CREATE_INFO,
                                                nullptr, key.stencil_usage};
    const VkImageFormatListCreateInfo formats{VK_STRUCTURE_TYPE_IMAGE_FORMAT_LIST_CREATE_INFO,
                                              &stencil, part.view_format_count,
                                              part.view_formats.data()};
    VkImageCreateInfo info = key.image_info();
    info.pNext = &formats;
    return view.add_image({.info = &info,
                           .priority = desc.priority,
                           .resting_layout = key.resting_layout,
                           .queue = desc.queue,
                           .name = part.name.c_str(),
                           .tag = desc.tag},
                          &import);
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
std::shared_ptr<SharedView> join(vidmm_manager& mm, const vidmm_share& share,
                                 const vulkan::ShareRecord& record) {
    check_origin(record.origin, mm.device.identity());
    if (share.fd_count != 1 + record.parts.size()) {
        fail(VIDMM_ERROR_BAD_RECORD, "the record needs %zu descriptors, and the share has %u",
             1 + record.parts.size(), share.fd_count);
    }
    auto view = make_view(mm, share.fds[0], {share.record, share.record_size}, record.identity);
    for (const vulkan::SharedPart& part : record.parts) {
        const size_t index = 1 + view->memory.size();
        if (os::file_id(share.fds[index]) != part.file) {
            fail(VIDMM_ERROR_BAD_RECORD,
                 "descriptor %zu of the share is closed, or not the memory of \"%.160s\"", index,
                 part.name.c_str());
        }
        view->memory.push_back(os::Descriptor::duplicate(share.fds[index]));
    }
    return view;
}

}  // namespace

vidmm_result vidmm_create_shared(vidmm_manager* mm, const vidmm_shared_desc* desc,
                                 vidmm_resource* resource) {
    return guarded(mm, [&] {
        required(resource, "resource") = 0;
        descriptor(desc, "the shared resource's descriptor");
        require_sharing(*mm);
        NewView made(*mm);
        if (const vidmm_result added = add_described(made, *desc); added != VIDMM_OK) return added;

        vulkan::ShareRecord record(&mm->memory);
        record.identity = new_identity();
        record.origin = mm->device.identity();
        core::Vector<os::Descriptor> memory = made.describe(record);
        const core::Vector<uint8_t> bytes = vulkan::encode_record(record);
        const auto view =
            make_view(*mm, os::KeyedMutex::create(bytes).get(), bytes, record.identity);
        view->memory = std::move(memory);
        *resource = made.finish(view);
        return VIDMM_OK;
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
        const auto view = join(*mm, share, record);

        NewView made(*mm);
        vidmm_result result = VIDMM_OK;
        if (record.is_group) {
            result = made.add_group({.name = record.group_name.c_str(), .tag = desc->tag});
        }
        for (size_t i = 0; i < record.parts.size() && result == VIDMM_OK; ++i) {
            result = add_recorded(made, record.parts[i], view->memory[i].get(), *desc);
        }
        if (result == VIDMM_OK) *resource = made.finish(view);
        return result;
    });
}

vidmm_result vidmm_export_shared(vidmm_manager* mm, vidmm_resource resource, vidmm_share* share) {
    return locked(mm, [&] {
        descriptor(share, "share");
        share->fd_count = share->record_size = 0;
        const Slot& root = mm->core.slots.resolve(resource);
        core::Sharing::require_root(root);
        const SharedView& view = view_of(root);
        std::array<os::Descriptor, VIDMM_MAX_SHARE_FDS> copies{view.mutex.share()};
        for (size_t i = 0; i < view.memory.size(); ++i) {
            copies[1 + i] = os::Descriptor::duplicate(view.memory[i].get());
        }
        std::ranges::transform(copies, share->fds, &os::Descriptor::release);
        share->fd_count = static_cast<uint32_t>(1 + view.memory.size());
        std::ranges::copy(view.record, share->record);
        share->record_size = static_cast<uint32_t>(view.record.size());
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
    return locked(mm, [&] {
        *info = {.struct_size = descriptor(info, "info").struct_size};
        const Slot& slot = mm->core.slots.resolve(resource);
        if (!slot.is_shared()) core::fail_on(slot, VIDMM_ERROR_NOT_SHARED, "is not shared");
        const SharedView& view = view_of(slot);
        std::ranges::copy(view.identity, info->identity);
        info->is_acquired = view.has_turn;
        info->is_only_view = !view.mutex.has_other_users();
        const auto* recipe = static_cast<const vulkan::VulkanRecipe*>(slot.recipe);
        if (slot.is_image()) {
            info->resting_layout = recipe->layout;
            info->image = recipe->image_info;
            info->image.pNext = info->image.pQueueFamilyIndices = nullptr;
        } else if (slot.kind == VIDMM_KIND_BUFFER) {
            info->intent = static_cast<vidmm_intent>(slot.intent);
            info->buffer = recipe->buffer_info;
            info->buffer.size = slot.size;
            info->buffer.pQueueFamilyIndices = nullptr;
        }
    });
}
