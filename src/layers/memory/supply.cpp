#include "layers/memory/supply.hpp"

#include "layers/environment.hpp"
#include "vulkan/memory_types.hpp"

namespace vidmm::layers::memory {

template <class Call>
bool Supply::succeeds(const Attempt& attempt, Call call) {
    vidmm_result result = VIDMM_OK;
    try {
        result = call();
    } catch (const core::Error& error) {
        if (error.code == VIDMM_ERROR_DEVICE_LOST || error.code == VIDMM_ERROR_OUT_OF_HOST_MEMORY)
            throw;
        if (!error.lacks_room() || !attempt.may_retry || ordering_ == nullptr) return false;
        // Pages may make way later, and what the program has freed may still be on its way back.
        if ((!attempt.may_evict && has_pages()) ||
            (ordering_->has_actions() && ordering_->will_finish()))
            throw Retry{};
        return false;
    }
    if (result == VIDMM_OK) {
        backend_->count_spilled();
        return true;
    }
    ordering_->flush();
    throw Retry{};
}

// Those that the program cannot tell from the type that it chose, but for their speed.
uint32_t Supply::system_types(const Need& need) const {
    const core::Topology& topology = backend_->topology();
    const VkPhysicalDeviceMemoryProperties& memory = context_.gpu.memory;
    const VkMemoryPropertyFlags flags = memory.memoryTypes[need.type].propertyFlags &
                                        ~VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
    const uint32_t types =
        vulkan::types_with(memory, flags) & need.accepted_types & ~topology.video_types;
    // What buffers accept too serves whatever is bound there later.
    return (types & topology.slice_types) != 0 ? types & topology.slice_types : types;
}

std::optional<Pinned> Supply::take_in(uint32_t types, const Need& need, const Attempt& attempt) {
    core::Spec spec{.kind = VIDMM_KIND_MEMORY,
                    .flags = need.alignment == 0 ? uint32_t{VIDMM_CREATE_DEDICATED} : 0,
                    .requirements = {.size = need.size,
                                     .alignment = need.alignment,
                                     .is_optimal = true,
                                     .accepted_types = types},
                    .memory_chain = need.chain};
    spec.restraint = {attempt.may_evict && has_pages(), need.is_attachment, attachment_bytes_,
                      ordering_ != nullptr, has_video_only_};
    Pinned pinned{.size = need.size};
    if (!succeeds(attempt, [&] { return backend_->core().try_create(spec, pinned.resource); }))
        return {};
    backend_->core().inspect(pinned.resource, [&](const core::Resource& resource) {
        pinned.memory = as<VkDeviceMemory>(resource.allocation->block->memory);
        pinned.offset = resource.allocation->offset;
        pinned.type = resource.allocation->block->type;
    });
    pinned.is_attachment = need.is_attachment && context_.gpu.is_video_type(pinned.type);
    attachment_bytes_ += pinned.is_attachment ? pinned.size : 0;
    return pinned;
}

std::optional<Pinned> Supply::take(const Need& need, const Attempt& attempt) {
    const uint32_t own = need.accepted_types & 1U << need.type;
    const uint32_t system = system_types(need);
    has_video_only_ |= need.is_attachment && system == 0;
    // The core keeps a small window for mapping from whatever could do without it.
    if (own != 0 && (backend_->topology().types_for(VIDMM_INTENT_GPU, own | system) & own) == 0) {
        if (const std::optional<Pinned> pinned = take_in(own, need, {})) return pinned;
    }
    return take_in(own | system, need, attempt);
}

std::optional<Pinned> Supply::exceed(const Need& need) {
    VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, need.chain, need.size,
                              need.type};
    const VkMemoryAllocateFlagsInfo flags{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, need.chain,
                                          VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    if (has_addresses_ && !vulkan::chain_has(need.chain, flags.sType)) info.pNext = &flags;
    const VkPhysicalDeviceMemoryProperties& memory = context_.gpu.memory;
    if (need.size > memory.memoryHeaps[memory.memoryTypes[need.type].heapIndex].size) return {};
    try {
        return take_from_driver(info);
    } catch (const Failure& failure) {
        if (failure.result != VK_ERROR_OUT_OF_DEVICE_MEMORY) throw;
        return {};
    }
}

Pinned Supply::take_or_exceed(const Need& need, const Attempt& attempt) {
    if (const std::optional<Pinned> pinned = take(need, attempt)) return *pinned;
    const std::string bytes = std::to_string(need.size) + " bytes";
    if (const std::optional<Pinned> pinned = exceed(need)) {
        if (context_.options().budget != 0 && !std::exchange(has_exceeded_, true))
            say("the budget is exceeded, since " + bytes + " can go nowhere but to video memory");
        return *pinned;
    }
    const uint32_t types =
        system_types({.type = need.type, .accepted_types = need.last_resort_types});
    if (const std::optional<Pinned> pinned = types != 0 ? take_in(types, need, {}) : std::nullopt)
        return *pinned;
    if (!std::exchange(has_failed_, true))
        say("out of memory: no memory that the program's " + bytes +
            " can be in has room, and nothing more can move");
    throw Failure{VK_ERROR_OUT_OF_DEVICE_MEMORY};
}

Pinned Supply::take_from_driver(const VkMemoryAllocateInfo& info) {
    Pinned pinned{.size = info.allocationSize, .type = info.memoryTypeIndex};
    require(context_.next.AllocateMemory(context_.device, &info, nullptr, &pinned.memory));
    if (!context_.gpu.is_video_type(pinned.type)) return pinned;
    context_.statistics.add_local(pinned.size);
    if (backend_ != nullptr) backend_->add_outside(pinned.size);
    return pinned;
}

void Supply::give_back(const Pinned& pinned) {
    attachment_bytes_ -= pinned.is_attachment ? pinned.size : 0;
    if (pinned.resource != 0) return backend_->core().destroy(pinned.resource);
    if (pinned.memory == VK_NULL_HANDLE) return;
    context_.next.FreeMemory(context_.device, pinned.memory, nullptr);
    if (!context_.gpu.is_video_type(pinned.type)) return;
    context_.statistics.add_local(0 - pinned.size);
    if (backend_ != nullptr) backend_->add_outside(0 - pinned.size);
}

uint32_t Supply::page_types(uint32_t type, const VkMemoryRequirements& needs) const {
    const uint32_t accepted = needs.memoryTypeBits & backend_->topology().slice_types;
    return (accepted & 1U << type) | system_types({.type = type, .accepted_types = accepted});
}

vidmm_resource Supply::make_pages(uint64_t size, uint64_t alignment, uint32_t types) {
    // A page may hold an image, and lie beside a buffer's.
    alignment = std::max(alignment, backend_->topology().granularity);
    const core::Spec spec{.kind = VIDMM_KIND_MEMORY,
                          .residence = VIDMM_STABLE,
                          .requirements = {.size = core::align_up(size, alignment),
                                           .alignment = alignment,
                                           .accepted_types = types}};
    vidmm_resource pages = 0;
    backend_->core().try_create(spec, pages);
    ++paged_count_;
    return pages;
}

bool Supply::bind_to_pages(vidmm_resource pages, const core::SparseObject& object,
                           const Attempt& attempt) {
    return succeeds(attempt, [&] {
        return backend_->core().bind_to_pages(pages, object,
                                              {.may_move = attempt.may_evict, .wants_zeros = true});
    });
}

void Supply::destroy_pages(vidmm_resource pages) {
    backend_->core().destroy(pages);
    --paged_count_;
}

void Supply::drain_pages(vidmm_resource pages, const Pinned& into, uint64_t offset) {
    // Whether this needs a pause is the caller's to say.
    const bool had_moves = backend_->has_moves;
    backend_->core().drain_pages(pages, into.resource, offset);
    backend_->has_moves = had_moves;
    --paged_count_;
}

}  // namespace vidmm::layers::memory
