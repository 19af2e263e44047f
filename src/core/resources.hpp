// Creating, describing and destroying resources, and the tree that they form.
#pragma once

#include "core/thread_caches.hpp"

namespace vidmm::core {

struct Import;

// A checked descriptor.
struct Spec {
    vidmm_kind kind = VIDMM_KIND_BUFFER;
    uint32_t flags = 0;  // vidmm_create_flag_bits
    vidmm_residence residence = VIDMM_PINNED;
    vidmm_intent intent = VIDMM_INTENT_GPU;
    vidmm_priority priority = VIDMM_PRIORITY_NORMAL;
    uint32_t queue = 0;
    uint32_t max_versions = 0;
    bool addressable = false;
    bool gpu_writable = false;
    // Of a slice or raw memory. For a buffer of its own, the size and the least alignment.
    Needs needs;
    const Recipe* recipe = nullptr;  // The caller holds a reference until `create` succeeds.
    const VkImageCreateInfo* image_info = nullptr;  // For events.
    const void* object_chain = nullptr;
    const void* memory_chain = nullptr;
    const vidmm_host_memory_desc* host_memory = nullptr;
    const Import* import = nullptr;
    vidmm_resource parent = 0;
    const char* name = nullptr;
    uint64_t tag = 0;
};

class Resources {
public:
    explicit Resources(Manager& mm) : mm_(mm) {}

    // These four take the lock when they need it.
    vidmm_result create(const Spec& spec, vidmm_resource& handle);
    void destroy(vidmm_resource handle);
    // For a slot that was taken from stock or seized, and that nothing else knows of.
    void restock(Slot& slot) noexcept;
    [[gnu::noinline]] void release(Slot& slot) noexcept;

    // Calls `visit` on a resource and then its descendants. It must leave the tree as it is.
    template <class Visit>
    static void for_tree(const SlotTable& slots, Slot& root, Visit visit);
    // Every live resource.
    template <class Visit>
    static void for_all(const SlotTable& slots, Visit visit);

    void query(Slot& resource, vidmm_resource_info& info);
    void set_priority(Slot& root, vidmm_priority priority);
    // Gives it storage if it has none, or fails unless that storage lasts.
    Outcome make_lasting(Slot& resource);
    // For an image whose storage lasts, before the caller gets its handle or a view.
    Outcome await_transition(Slot& image);
    void expose_view(Slot& image);

private:
    class NewObject;
    Slot* create_from_stock(const Spec& spec, NewObject& object);
    Outcome create_locked(const Spec& spec, NewObject& object, vidmm_resource& handle);
    Outcome place_pinned(const Spec& spec, Needs needs, Slot& slot);
    void place_wrapped(const Spec& spec, const Needs& needs, Slot& slot);
    void check_types(const Spec& spec, const Needs& needs, Slot& slot) const;
    [[nodiscard]] StockOrder stock_order(const Spec& spec, const Needs& needs) const;
    void fill(const Spec& spec, const Needs& needs, Slot& slot) const;
    void link_child(Slot& parent, Slot& child) noexcept;
    void unlink_child(Slot& child) noexcept;
    void end(Slot& resource) noexcept;

    Manager& mm_;
};

template <class Visit>
void Resources::for_tree(const SlotTable& slots, Slot& root, Visit visit) {
    for (Slot* slot = &root;;) {
        visit(*slot);
        if (slot->extra != nullptr && slot->extra->first_child != kNone) {
            slot = &slots[slot->extra->first_child];
            continue;
        }
        while (slot != &root && slot->extra->next_sibling == kNone)
            slot = &slots[slot->extra->parent];
        if (slot == &root) return;
        slot = &slots[slot->extra->next_sibling];
    }
}

template <class Visit>
void Resources::for_all(const SlotTable& slots, Visit visit) {
    for (uint32_t index = 0; index < slots.size(); ++index) {
        const vidmm_resource handle = (slots[index].bits() & ~kIndexMask) | index;
        if (Slot* resource = SlotTable::adopt(slots[index], handle)) visit(*resource);
    }
}

}  // namespace vidmm::core
