// The part of Manager that serves the layer, whose program makes its own objects and batches.
#include "core/manager.hpp"

namespace vidmm::core {

vidmm_result Manager::try_create(const Spec& spec, vidmm_resource& handle) {
    Placement placement = parts_.creation.prepare(spec);
    const auto step = [&](const CallContext& context) {
        return parts_.creation.create(spec, placement, handle, context);
    };
    return run(step, {.may_wait = false});
}

vidmm_result Manager::bind_to_pages(vidmm_resource memory, const SparseObject& object,
                                    Restraint restraint) {
    const auto step = [&](Resource& resource, const CallContext& context) {
        return parts_.stable_memory.bind(resource, object, restraint, context);
    };
    return run_on(memory, step, {.may_wait = false});
}

void Manager::unbind_from_pages(vidmm_resource memory, uint64_t object) {
    const Call call(parts_);
    StableMemory::unbind(parts_.resources.resolve(memory), object);
}

void Manager::bind_once(const SparseObject& object, uint64_t device_memory) {
    const Call call(parts_);
    parts_.stable_memory.bind_once(object, device_memory);
}

void Manager::drain_pages(vidmm_resource memory, vidmm_resource pinned, uint64_t offset) {
    const Call call(parts_);
    parts_.stable_memory.drain(parts_.resources.resolve(memory), parts_.resources.resolve(pinned),
                               offset);
}

void Manager::touch_pages(std::span<const TouchedRange> ranges) {
    const Call call(parts_);
    for (const auto& [handle, bytes] : ranges) {
        for (Resource* page : parts_.resources.resolve(handle).page_table().covering(bytes)) {
            if (page != nullptr) parts_.promotion.touch(*page);
        }
    }
}

void Manager::hold_pages(bool is_held) {
    const Call call(parts_);
    parts_.mover.hold_pages(is_held);
    parts_.references.note_release();
}

uint64_t Manager::live_system_bytes() {
    const Call call(parts_);
    uint64_t bytes = 0;
    parts_.blocks.for_each([&](const Block& block) { bytes += block.is_video ? 0 : block.live; });
    return bytes;
}

void Manager::shuffle_pages() {
    const Call call(parts_);
    parts_.stable_memory.shuffle({.reason = {VIDMM_REASON_TESTING}});
}

}  // namespace vidmm::core
