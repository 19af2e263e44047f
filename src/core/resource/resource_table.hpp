// The resources by handle, and the tree that they form. Under the manager's lock, but for the
// functions marked otherwise.
#pragma once

#include "core/resource/resource.hpp"

namespace vidmm::core {

// For messages: its kind, and its name or else its handle.
[[gnu::noinline]] Message describe(const Resource& any);
// Throws "<description> <what>".
[[noreturn, gnu::cold, gnu::noinline]] void fail_on(const Resource& resource, vidmm_result code,
                                                    const char* what);

class ResourceTable {
public:
    explicit ResourceTable(HostMemory* memory);
    ~ResourceTable();
    ResourceTable(const ResourceTable&) = delete;
    ResourceTable& operator=(const ResourceTable&) = delete;

    // These three need no lock. A record's address never changes.
    [[nodiscard]] uint32_t size() const { return table_.size(); }
    Resource& operator[](uint32_t index) const { return table_[index]; }
    [[nodiscard]] Resource* record_of(vidmm_resource handle) const {
        return index_of(handle) < size() ? &table_[index_of(handle)] : nullptr;
    }

    // Null unless the handle is of a live resource.
    [[nodiscard]] Resource* find(vidmm_resource handle) const {
        Resource* resource = record_of(handle);
        return resource != nullptr && state_is(resource->bits(), handle, state::kAlive) ? resource
                                                                                        : nullptr;
    }
    // Also one that has been destroyed, for as long as open batches keep its record.
    [[nodiscard]] Resource* find_record(vidmm_resource handle) const {
        Resource* record = record_of(handle);
        const bool is_kept =
            record != nullptr && state_is(record->bits(), handle, state::kDestroyed);
        return is_kept ? record : find(handle);
    }
    // A live one, or an error that says what else the handle is.
    Resource& resolve(vidmm_resource handle) const {
        Resource* resource = find(handle);
        if (resource == nullptr) fail_to_resolve(handle);
        return *resource;
    }

    // A record that is not alive yet. It holds a reference to the description's creation info.
    Resource& add(const Description& description);
    // Once, before it has an Extra.
    void set_label(Resource& resource, const char* name, uint64_t tag) {
        resource.extra = labels_.make(name, tag);
    }
    static void make_alive(Resource& resource, uint64_t further_flags) noexcept;
    static void mark_destroyed(Resource& resource) noexcept {
        resource.state.store((resource.bits() & ~kIndexMask) | state::kDestroyed,
                             std::memory_order_release);
    }
    void remove(Resource& resource) noexcept;
    Extra& extra(Resource& resource) const {
        if (resource.extra == nullptr) add_extra(resource);
        return *resource.extra;
    }

    // Both have their Extra.
    void add_child(Resource& parent, Resource& child) const noexcept;
    void remove_from_parent(Resource& child) const noexcept;
    [[nodiscard]] Resource* parent_of(const Resource& resource) const {
        return follow(resource, &Extra::parent);
    }
    [[nodiscard]] Resource* first_child_of(const Resource& resource) const {
        return follow(resource, &Extra::first_child);
    }
    [[nodiscard]] Resource* next_sibling_of(const Resource& resource) const {
        return follow(resource, &Extra::next_sibling);
    }

    // Calls `visit` on a resource and then its descendants. It must leave the tree as it is.
    template <class Visit>
    void for_tree(Resource& root, Visit visit) const {
        for (Resource* at = &root;;) {
            visit(*at);
            Resource* next = first_child_of(*at);
            for (; next == nullptr && at != &root; at = parent_of(*at)) next = next_sibling_of(*at);
            if (next == nullptr) return;
            at = next;
        }
    }

    // For an event, which names no page.
    [[nodiscard]] Reason shown(Reason reason) const {
        if (const Resource* cause = find(reason.resource))
            reason.resource = cause->shown().handle();
        return reason;
    }

    // Not the pages of stable resources.
    template <class Visit>
    void for_each_alive(Visit visit) const {
        for (uint32_t index = 0; index < size(); ++index) {
            if ((table_[index].bits() & (state::kAlive | state::kPage)) == state::kAlive)
                visit(table_[index]);
        }
    }

    // `visit` may give the resource another backing.
    template <class Visit>
    void for_each_user(const Allocation& allocation, Visit visit) const {
        for (uint32_t index = allocation.users.first; index != kNone;) {
            Resource& user = table_[index];
            index = user.description.is_dynamic ? user.current.next_user : kNone;
            visit(user);
        }
    }
    void add_user(Allocation& allocation, Resource& user) const noexcept;
    void remove_user(Allocation& allocation, const Resource& user) const noexcept;
    // The same for all that lie in a block, which must stay there.
    template <class Visit>
    void for_each_in(const Allocations& allocations, const Block& block, Visit visit) const {
        allocations.for_each_in(block, [&](const Allocation& one) { for_each_user(one, visit); });
    }

private:
    [[noreturn, gnu::cold, gnu::noinline]] void fail_to_resolve(vidmm_resource handle) const;
    [[nodiscard]] Resource* follow(const Resource& resource, uint32_t Extra::*link) const {
        return resource.extra != nullptr && resource.extra->*link != kNone
                   ? &table_[resource.extra->*link]
                   : nullptr;
    }
    [[gnu::noinline]] void add_extra(Resource& resource) const;
    [[gnu::noinline]] void free_extra(Resource& resource) const noexcept;
    void clear(Resource& resource) noexcept;

    HostMemory* memory_;
    uint64_t first_state_;
    Labels labels_;
    RecordTable<Resource> table_;
};

}  // namespace vidmm::core
