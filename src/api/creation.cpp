#include "api/creation.hpp"

#include <cstdio>

using namespace vidmm;
using namespace vidmm::api;

namespace {

constexpr uint32_t kPinnedFlags = VIDMM_CREATE_VIDEO_MEMORY_ONLY | VIDMM_CREATE_EXACT_USAGE;

bool has_exact_usage(const core::Spec& spec) {
    return (spec.flags & VIDMM_CREATE_EXACT_USAGE) != 0;
}

// Sharing can cost a render target its compression, so those stay with their own family.
uint64_t paging_families(const vidmm_manager& mm, const core::Spec& spec) {
    const bool is_shared = spec.residence != VIDMM_PINNED && spec.intent == VIDMM_INTENT_GPU &&
                           (spec.flags & VIDMM_CREATE_DYNAMIC) == 0 &&
                           !(spec.kind == VIDMM_KIND_IMAGE && spec.gpu_can_write);
    return is_shared ? mm.device.paging_families(spec.queue) : 0;
}

const char* shown(const char* name) {
    return name != nullptr ? name : "";
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_spec(const core::Spec& spec, vidmm_result code,
                                                        const char* what) {
    const char* kind = spec.kind == VIDMM_KIND_BUFFER  ? "buffer"
                       : spec.kind == VIDMM_KIND_IMAGE ? "image"
                                                       : "memory";
    fail(code, "%s \"%.160s\" %s", kind, shown(spec.name), what);
}

// Adds the resource's name to what a general check has to say.
template <class Check>
auto for_spec(const core::Spec& spec, Check check) {
    try {
        return check();
    } catch (const core::Error& error) {
        core::Message what{};
        std::snprintf(what.data(), what.size(), "is refused: %.160s", error.what());
        refuse_spec(spec, error.code, what.data());
    }
}

template <class Enum>
Enum checked_in(const core::Spec& spec, const Enum& value, Enum least, Enum most,
                const char* name) {
    return for_spec(spec, [&] { return checked(value, least, most, name); });
}

template <class Desc>
core::Spec common_spec(const Desc& desc, vidmm_kind kind) {
    core::Spec spec;
    spec.kind = kind;
    spec.parent = desc.parent;
    spec.name = desc.name;
    spec.tag = desc.tag;
    return spec;
}

template <class Desc>
core::Spec flagged_spec(const Desc& desc, vidmm_kind kind, uint32_t known_flags) {
    core::Spec spec = common_spec(desc, kind);
    if ((desc.flags & ~known_flags) != 0)
        refuse_spec(spec, VIDMM_ERROR_BAD_FLAGS, "has flags that its kind does not take");
    spec.flags = desc.flags;
    spec.priority =
        checked_in(spec, desc.priority, VIDMM_PRIORITY_MINIMUM, VIDMM_PRIORITY_MAXIMUM, "priority");
    return spec;
}

template <class Desc>
core::Spec placed_spec(const vidmm_manager& mm, const Desc& desc, vidmm_kind kind,
                       uint32_t own_flag) {
    core::Spec spec = flagged_spec(desc, kind,
                                   own_flag | VIDMM_CREATE_DYNAMIC | VIDMM_CREATE_DEDICATED |
                                       VIDMM_CREATE_OFFER_IN_BACKGROUND);
    spec.residence = checked_in(spec, desc.residence, VIDMM_PINNED, VIDMM_STABLE, "residence");
    if (spec.residence == VIDMM_STABLE && (kind != VIDMM_KIND_BUFFER || desc.flags != 0))
        refuse_spec(spec, VIDMM_ERROR_BAD_FLAGS,
                    "is stable, which only a buffer without flags can be");
    spec.queue = for_spec(spec, [&] { return checked_queue(mm, desc.queue); });
    spec.max_versions = desc.max_versions;
    if (desc.max_versions != 0 && (desc.flags & VIDMM_CREATE_DYNAMIC) == 0) {
        refuse_spec(spec, VIDMM_ERROR_NOT_DYNAMIC, "has max_versions, but is not dynamic");
    }
    const bool is_dynamic = (desc.flags & VIDMM_CREATE_DYNAMIC) != 0;
    if (has_exact_usage(spec) &&
        (spec.residence != VIDMM_PINNED || is_dynamic || (desc.flags & VIDMM_CREATE_SLICE) != 0)) {
        refuse_spec(spec, VIDMM_ERROR_BAD_FLAGS,
                    "is movable, dynamic or a slice, so it cannot have an exact usage");
    }
    if ((desc.flags & VIDMM_CREATE_VIDEO_MEMORY_ONLY) != 0 &&
        (spec.residence != VIDMM_PINNED || (is_dynamic && kind == VIDMM_KIND_BUFFER))) {
        refuse_spec(spec, VIDMM_ERROR_BAD_FLAGS,
                    "is movable or a dynamic buffer, so it cannot be kept to video memory");
    }
    if (desc.info == nullptr) refuse_spec(spec, VIDMM_ERROR_NULL_ARGUMENT, "has no creation info");
    return spec;
}

void set_size(core::Spec& spec, uint64_t size, uint64_t alignment) {
    constexpr uint64_t kLargestAlignment = 1024 * core::kMiB;
    if (size == 0 || size > VIDMM_MAX_RESOURCE_SIZE) {
        refuse_spec(spec, VIDMM_ERROR_BAD_SIZE,
                    "has a size of 0, or one above VIDMM_MAX_RESOURCE_SIZE");
    }
    if ((alignment & (alignment - 1)) != 0 || alignment > kLargestAlignment) {
        refuse_spec(spec, VIDMM_ERROR_BAD_SIZE,
                    "has an alignment that is no power of two up to 1 GiB");
    }
    spec.requirements.size = size;
    spec.requirements.alignment = alignment;
}

vidmm_result create_from(vidmm_manager& mm, core::Spec& spec, const vulkan::InfoRef& info,
                         const void* chain, vidmm_resource& handle) {
    if (info->refusal != nullptr) refuse_spec(spec, VIDMM_ERROR_NOT_SUPPORTED, info->refusal);
    const bool is_remade =
        spec.residence != VIDMM_PINNED || (spec.flags & VIDMM_CREATE_DYNAMIC) != 0;
    if (is_remade && info->immobility != nullptr)
        refuse_spec(spec, VIDMM_ERROR_NOT_MOVABLE, info->immobility);
    spec.info = info.get();
    spec.object_chain = info->is_complete ? nullptr : chain;
    return mm.core.create(spec, handle);
}

[[gnu::noinline]] vidmm_result create_stable(vidmm_manager& mm, core::Spec& spec,
                                             const VkBufferCreateInfo& info,
                                             vidmm_resource& handle) {
    if ((mm.core.config().features & VIDMM_FEATURE_SPARSE_BINDING) == 0)
        refuse_spec(spec, VIDMM_ERROR_NOT_SUPPORTED,
                    "is stable, which needs VIDMM_FEATURE_SPARSE_BINDING");
    if (spec.intent != VIDMM_INTENT_GPU)
        refuse_spec(spec, VIDMM_ERROR_BAD_FLAGS, "is stable, so it cannot be mapped");
    if (!mm.device.can_bind_pages(spec.queue)) {
        refuse_spec(
            spec, VIDMM_ERROR_BAD_QUEUE,
            "is stable, and its queue has no VkQueue that can transfer and bind sparse memory");
    }
    return create_from(mm, spec,
                       mm.device.creation_infos().for_stable_buffer(info, mm.device.all_families()),
                       nullptr, handle);
}

void describe_buffer(const vidmm_manager& mm, core::Spec& spec, VkBufferUsageFlags usage) {
    if (spec.requirements.size > mm.device.max_buffer_size()) {
        fail(VIDMM_ERROR_BAD_SIZE, "buffer \"%.160s\" has %llu bytes, and maxBufferSize is %llu",
             shown(spec.name), core::ull(spec.requirements.size),
             core::ull(mm.device.max_buffer_size()));
    }
    constexpr VkBufferUsageFlags kWritable =
        VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
        VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT |
        VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_BUFFER_BIT_EXT |
        VK_BUFFER_USAGE_TRANSFORM_FEEDBACK_COUNTER_BUFFER_BIT_EXT;
    spec.is_addressable = (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0;
    spec.gpu_can_write = (usage & kWritable) != 0;
    if (spec.is_addressable && (mm.core.config().features & VIDMM_FEATURE_DEVICE_ADDRESS) == 0) {
        refuse_spec(spec, VIDMM_ERROR_NOT_SUPPORTED,
                    "has device-address usage without VIDMM_FEATURE_DEVICE_ADDRESS");
    }
}

void check_image_shape(const core::Spec& spec, const VkImageCreateInfo& info) {
    const VkExtent3D& extent = info.extent;
    const uint32_t longest = std::max({extent.width, extent.height, extent.depth});
    if (std::min({extent.width, extent.height, extent.depth, info.mipLevels, info.arrayLayers}) ==
            0 ||
        info.mipLevels > static_cast<uint32_t>(std::bit_width(longest))) {
        refuse_spec(spec, VIDMM_ERROR_BAD_SIZE,
                    "has an extent, mip count or layer count that is 0, or too many mips");
    }
    if (1.0 * extent.width * extent.height * extent.depth * info.arrayLayers >
        1.0 * VIDMM_MAX_RESOURCE_SIZE) {
        refuse_spec(spec, VIDMM_ERROR_BAD_SIZE, "is larger than VIDMM_MAX_RESOURCE_SIZE");
    }
}

vidmm_result create_empty(vidmm_manager* mm, const vidmm_group_desc* desc, vidmm_kind kind,
                          vidmm_resource* handle) {
    return guarded(mm, [&] {
        required(handle, "the new handle") = 0;
        return mm->core.create(common_spec(descriptor(desc, "the descriptor"), kind), *handle);
    });
}

}  // namespace

core::Spec api::buffer_spec(const vidmm_manager& mm, const vidmm_buffer_desc& desc,
                            uint32_t own_flag) {
    core::Spec spec = placed_spec(mm, desc, VIDMM_KIND_BUFFER, own_flag);
    spec.intent = checked_in(spec, desc.intent, VIDMM_INTENT_GPU, VIDMM_INTENT_STREAM, "intent");
    set_size(spec, desc.info->size, desc.alignment);
    describe_buffer(mm, spec, static_cast<VkBufferUsageFlags>(vulkan::usage_of(*desc.info).flags));
    return spec;
}

core::Spec api::image_spec(const vidmm_manager& mm, const vidmm_image_desc& desc,
                           uint32_t own_flag) {
    core::Spec spec = placed_spec(mm, desc, VIDMM_KIND_IMAGE, own_flag);
    check_image_shape(spec, *desc.info);
    spec.image_info = desc.info;
    if ((spec.flags & VIDMM_CREATE_CALLER_INITIALIZES) != 0 &&
        (spec.residence != VIDMM_PINNED || (spec.flags & VIDMM_CREATE_DYNAMIC) != 0)) {
        refuse_spec(spec, VIDMM_ERROR_BAD_FLAGS,
                    "is movable or dynamic, so the manager must initialize it");
    }
    if (desc.resting_layout == VK_IMAGE_LAYOUT_PREINITIALIZED) {
        refuse_spec(spec, VIDMM_ERROR_BAD_FLAGS, "cannot rest in the preinitialized layout");
    }
    constexpr VkImageUsageFlags kWritable = VK_IMAGE_USAGE_STORAGE_BIT |
                                            VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                            VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    spec.gpu_can_write = (desc.info->usage & kWritable) != 0;
    return spec;
}

VIDMM_FLATTEN vidmm_result vidmm_create_buffer(vidmm_manager* mm, const vidmm_buffer_desc* desc,
                                               vidmm_resource* buffer) {
    return guarded(mm, [&] {
        required(buffer, "buffer") = 0;
        core::Spec spec = buffer_spec(*mm, descriptor(desc, "the buffer's descriptor"),
                                      VIDMM_CREATE_SLICE | kPinnedFlags);
        const VkBufferCreateInfo& info = *desc->info;
        if (spec.residence == VIDMM_STABLE) return create_stable(*mm, spec, info, *buffer);
        if ((spec.flags & (VIDMM_CREATE_SLICE | VIDMM_CREATE_DYNAMIC)) == 0) {
            return create_from(*mm, spec,
                               mm->device.creation_infos().for_buffer(info, has_exact_usage(spec),
                                                                      paging_families(*mm, spec)),
                               info.pNext, *buffer);
        }

        if ((spec.flags & VIDMM_CREATE_DEDICATED) != 0) {
            refuse_spec(spec, VIDMM_ERROR_BAD_FLAGS,
                        "is a slice or dynamic, so it cannot be dedicated");
        }
        const vulkan::BufferUsage usage = vulkan::usage_of(info);
        const bool is_moved =
            spec.residence != VIDMM_PINNED || (spec.flags & VIDMM_CREATE_DYNAMIC) != 0;
        if (const char* immobility = is_moved ? vulkan::immobility_of(usage.flags) : nullptr) {
            refuse_spec(spec, VIDMM_ERROR_NOT_MOVABLE, immobility);
        }
        if ((usage.flags & ~uint64_t{mm->device.topology().slice_usage}) != 0 || info.flags != 0 ||
            usage.has_other_structures) {
            refuse_spec(spec, VIDMM_ERROR_NOT_SUPPORTED,
                        "is a slice or dynamic, and has flags, a pNext chain or usage outside "
                        "extra_slice_usage");
        }
        if ((spec.flags & VIDMM_CREATE_DYNAMIC) != 0 && spec.intent == VIDMM_INTENT_GPU)
            spec.intent = VIDMM_INTENT_STREAM;
        spec.requirements.alignment.raise_to(
            mm->device.slice_alignment(static_cast<VkBufferUsageFlags>(usage.flags)));
        spec.requirements.accepted_types = mm->device.topology().slice_types;
        return mm->core.create(spec, *buffer);
    });
}

VIDMM_FLATTEN vidmm_result vidmm_create_image(vidmm_manager* mm, const vidmm_image_desc* desc,
                                              vidmm_resource* image) {
    return guarded(mm, [&] {
        required(image, "image") = 0;
        core::Spec spec = image_spec(*mm, descriptor(desc, "the image's descriptor"),
                                     VIDMM_CREATE_CALLER_INITIALIZES | kPinnedFlags);
        const VkImageCreateInfo& info = *desc->info;
        return create_from(
            *mm, spec,
            mm->device.creation_infos().for_image(info, desc->resting_layout, has_exact_usage(spec),
                                                  paging_families(*mm, spec)),
            info.pNext, *image);
    });
}

VIDMM_FLATTEN vidmm_result vidmm_allocate_memory(vidmm_manager* mm, const vidmm_memory_desc* desc,
                                                 vidmm_resource* memory) {
    return guarded(mm, [&] {
        required(memory, "memory") = 0;
        core::Spec spec =
            flagged_spec(descriptor(desc, "the memory's descriptor"), VIDMM_KIND_MEMORY,
                         VIDMM_CREATE_DEDICATED | VIDMM_CREATE_LINEAR |
                             VIDMM_CREATE_VIDEO_MEMORY_ONLY | VIDMM_CREATE_MOVABLE);
        spec.intent =
            checked_in(spec, desc->intent, VIDMM_INTENT_GPU, VIDMM_INTENT_STREAM, "intent");
        set_size(spec, desc->requirements.size, desc->requirements.alignment);
        spec.requirements.accepted_types = desc->requirements.memoryTypeBits;
        if ((spec.flags & VIDMM_CREATE_MOVABLE) != 0) {
            if (desc->allocate_next != nullptr)
                refuse_spec(spec, VIDMM_ERROR_NOT_MOVABLE,
                            "has allocate_next, or an object that needs dedicated memory, so it "
                            "cannot be movable");
            spec.residence = VIDMM_PREFERRED;
            spec.requirements.is_relocatable = true;
        }
        spec.memory_chain = desc->allocate_next;
        if (desc->allocate_next != nullptr) spec.flags |= VIDMM_CREATE_DEDICATED;
        if ((spec.flags & (VIDMM_CREATE_LINEAR | VIDMM_CREATE_DEDICATED)) == 0) {
            // It may hold either kind, so it shares a granularity page with nothing.
            spec.requirements.alignment.raise_to(mm->device.topology().granularity);
            spec.requirements.fills_alignment = true;
        }
        return mm->core.create(spec, *memory);
    });
}

vidmm_result vidmm_wrap_host_memory(vidmm_manager* mm, const vidmm_host_memory_desc* desc,
                                    vidmm_resource* buffer) {
    return guarded(mm, [&] {
        required(buffer, "buffer") = 0;
        core::Spec spec =
            common_spec(descriptor(desc, "the host memory's descriptor"), VIDMM_KIND_BUFFER);
        if (desc->data == nullptr) refuse_spec(spec, VIDMM_ERROR_NULL_ARGUMENT, "has no data");
        if ((mm->core.config().features & VIDMM_FEATURE_HOST_IMPORT) == 0) {
            refuse_spec(spec, VIDMM_ERROR_NOT_SUPPORTED, "needs VIDMM_FEATURE_HOST_IMPORT");
        }
        set_size(spec, desc->size, 0);
        if (((reinterpret_cast<uintptr_t>(desc->data) | desc->size) &
             (mm->device.import_alignment() - 1)) != 0) {
            refuse_spec(
                spec, VIDMM_ERROR_BAD_SIZE,
                "has an address or size that is no multiple of minImportedHostPointerAlignment");
        }
        describe_buffer(*mm, spec, desc->usage);
        constexpr auto kHandleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT;
        const VkImportMemoryHostPointerInfoEXT pointer{
            VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, nullptr, kHandleType,
            desc->data};
        const VkExternalMemoryBufferCreateInfo external{
            VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, kHandleType};
        spec.intent = VIDMM_INTENT_READBACK;
        spec.requirements.accepted_types = mm->device.importable_types(desc->data);
        spec.memory_chain = &pointer;
        spec.host_memory = desc;
        const VkBufferCreateInfo info{.pNext = &external, .usage = desc->usage};
        return create_from(*mm, spec, mm->device.creation_infos().for_buffer(info), &external,
                           *buffer);
    });
}

vidmm_result vidmm_create_group(vidmm_manager* mm, const vidmm_group_desc* desc,
                                vidmm_resource* group) {
    return create_empty(mm, desc, VIDMM_KIND_GROUP, group);
}

vidmm_result vidmm_create_set(vidmm_manager* mm, const vidmm_group_desc* desc,
                              vidmm_resource* set) {
    return create_empty(mm, desc, VIDMM_KIND_SET, set);
}

VIDMM_FLATTEN vidmm_result vidmm_destroy(vidmm_manager* mm, vidmm_resource resource) {
    return guarded(mm, [&] { mm->core.destroy(resource); });
}
