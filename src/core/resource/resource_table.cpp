#include "core/resource/resource_table.hpp"

#include <chrono>
#include <cstdio>

namespace vidmm::core {
namespace {

constexpr uint32_t kMarkShift = 52;

}  // namespace

Message describe(const Resource& any) {
    const Resource& resource = any.shown();
    constexpr std::array<const char*, 6> kKinds{"", "buffer", "image", "memory", "group", "set"};
    const char* kind = kKinds[resource.description.kind];
    Message text{};
    if (*resource.name() != '\0') {
        std::snprintf(text.data(), text.size(), "%s \"%.160s\"", kind, resource.name());
    } else if (resource.is(state::kAlive)) {
        std::snprintf(text.data(), text.size(), "%s %#llx", kind, ull(resource.handle()));
    } else {
        std::snprintf(text.data(), text.size(), "new %s", kind);
    }
    return text;
}

void fail_on(const Resource& resource, vidmm_result code, const char* what) {
    fail(code, "%s %s", describe(resource).data(), what);
}

ResourceTable::ResourceTable(HostMemory* memory)
    : memory_(memory), labels_(memory), table_(memory) {
    // With no global counter to draw on, the mark and the first generation are taken from the
    // address and the time. Another manager's handle matches both by a chance of 2^-39.
    const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
    uint64_t mixed = (reinterpret_cast<uintptr_t>(this) ^ static_cast<uint64_t>(now) << 20);
    for (int round = 0; round < 2; ++round) mixed = (mixed ^ mixed >> 31) * 0x9E3779B97F4A7C15ULL;
    const uint64_t mark = 1 + (mixed >> 32) % 4094;
    const uint64_t generation = mixed >> 4 & ((1ULL << (kMarkShift - kIndexBits - 1)) - 1);
    first_state_ = mark << kMarkShift | generation << kIndexBits;
}

ResourceTable::~ResourceTable() {
    for (uint32_t index = 0; index < size(); ++index) clear(table_[index]);
}

void ResourceTable::fail_to_resolve(vidmm_resource handle) const {
    if (handle == 0) fail(VIDMM_ERROR_NULL_HANDLE, "the resource handle is 0");
    const Resource* record = record_of(handle);
    const uint64_t upper = handle & ~kIndexMask;
    const bool was_ours = record != nullptr && handle >> kMarkShift == first_state_ >> kMarkShift &&
                          upper >= first_state_ && (upper <= record->bits() || record->bits() == 0);
    if (was_ours) fail(VIDMM_ERROR_STALE_HANDLE, "resource %#llx has been destroyed", ull(handle));
    fail(VIDMM_ERROR_FOREIGN_HANDLE, "%#llx is not a resource of this manager", ull(handle));
}

Resource& ResourceTable::add(const Description& description) {
    Resource* resource = table_.take(first_state_);
    if (resource == nullptr)
        fail(VIDMM_ERROR_TOO_MANY, "there are %u resources", VIDMM_MAX_RESOURCES);
    resource->description = description;
    if (description.info != nullptr) description.info->hold();
    return *resource;
}

void ResourceTable::make_alive(Resource& resource, uint64_t further_flags) noexcept {
    const Description& own = resource.description;
    const uint64_t flags = state::kAlive | (own.kind == VIDMM_KIND_BUFFER ? state::kBuffer : 0) |
                           (own.is_image() ? state::kImage : 0) |
                           (own.is_dynamic ? state::kDynamic : 0) |
                           (own.is_pageable() ? state::kPageable : 0) |
                           (own.is_addressable ? state::kAddressable : 0) |
                           (own.residence == VIDMM_STABLE ? state::kStable : 0);
    resource.state.store(resource.bits() | flags | further_flags, std::memory_order_release);
}

void ResourceTable::free_extra(Resource& resource) const noexcept {
    HostDeleter{memory_, sizeof(Extra), alignof(Extra)}(static_cast<Extra*>(resource.extra));
}

void ResourceTable::clear(Resource& resource) noexcept {
    if (const CreationInfo* info = std::exchange(resource.description.info, nullptr))
        info->let_go();
    if (Label* label = resource.extra.label()) labels_.free(label);
    if (resource.extra != nullptr) free_extra(resource);
    static_cast<ResourceData&>(resource) = {};
}

void ResourceTable::remove(Resource& resource) noexcept {
    VIDMM_ASSERT(resource.allocation == nullptr);
    clear(resource);
    resource.last_use = {};
    resource.cached = {};
    // A record that has no generation left is never used again.
    const uint64_t next = (resource.bits() | kIndexMask) + 1;
    const bool has_generation = (next ^ resource.bits()) >> kMarkShift == 0;
    resource.state.store(has_generation ? next : 0, std::memory_order_release);
    if (has_generation) table_.put_back(resource);
}

void ResourceTable::add_extra(Resource& resource) const {
    Extra* extra = make_owned<Extra>(memory_, memory_).release();
    extra->label = resource.extra.label();
    resource.extra = extra;
}

void ResourceTable::add_user(Allocation& allocation, Resource& user) const noexcept {
    const uint32_t next = std::exchange(allocation.users.first, user.index);
    if (!user.description.is_dynamic) return;
    user.current.previous_user = kNone;
    user.current.next_user = next;
    if (next != kNone) table_[next].current.previous_user = user.index;
}

void ResourceTable::remove_user(Allocation& allocation, const Resource& user) const noexcept {
    const bool is_linked = user.description.is_dynamic;
    const uint32_t previous = is_linked ? user.current.previous_user : kNone;
    const uint32_t next = is_linked ? user.current.next_user : kNone;
    (previous == kNone ? allocation.users.first : table_[previous].current.next_user) = next;
    if (next != kNone) table_[next].current.previous_user = previous;
}

void ResourceTable::add_child(Resource& parent, Resource& child) const noexcept {
    Extra& family = *parent.extra;
    child.extra->parent = parent.index;
    child.extra->previous_sibling = family.last_child;
    (family.last_child == kNone ? family.first_child
                                : table_[family.last_child].extra->next_sibling) = child.index;
    family.last_child = child.index;
}

void ResourceTable::remove_from_parent(Resource& child) const noexcept {
    const Resource* parent = parent_of(child);
    if (parent == nullptr) return;
    const uint32_t previous = child.extra->previous_sibling;
    const uint32_t next = child.extra->next_sibling;
    (previous == kNone ? parent->extra->first_child : table_[previous].extra->next_sibling) = next;
    (next == kNone ? parent->extra->last_child : table_[next].extra->previous_sibling) = previous;
}

}  // namespace vidmm::core
