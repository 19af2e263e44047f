// vidmm for C++20: owners for the C API's handles. SPDX-License-Identifier: MIT
//
// Each function is one call to the function of vidmm.h with the same name, whose contract it
// shares. Nothing here allocates or throws, or needs RTTI. Owners can be moved but not copied, and
// must end before their Manager does.
#ifndef VIDMM_VIDMM_HPP
#define VIDMM_VIDMM_HPP

#include <vidmm/vidmm.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace vidmm {

// A result code, and a value that is empty unless the code is VIDMM_OK.
//     auto [code, rock] = manager.create_image({.info = &info});
template <class T>
struct [[nodiscard]] Result {
    vidmm_result code = VIDMM_OK;
    T value{};

    explicit operator bool() const noexcept { return code == VIDMM_OK; }
};

[[nodiscard]] inline const char* result_name(vidmm_result code) noexcept {
    return vidmm_result_name(code);
}

namespace detail {

// Calls a C function whose last parameter receives a T.
template <class T, class Function, class... Arguments>
Result<T> fetch(Function function, Arguments... arguments) noexcept {
    T value{};
    const vidmm_result code = function(arguments..., &value);
    return {code, code == VIDMM_OK ? value : T{}};
}

template <class T>
uint32_t count(std::span<T> items) noexcept {
    return static_cast<uint32_t>(items.size());
}

// Unique ownership of a State, which is empty as State{} and has `end() const`.
template <class State>
class Owner {
public:
    Owner() = default;
    explicit Owner(const State& state) noexcept : state_(state) {}
    Owner(Owner&& other) noexcept : state_(other.take()) {}
    Owner& operator=(Owner&& other) noexcept {
        std::exchange(state_, other.take()).end();
        return *this;
    }
    ~Owner() { state_.end(); }

    const State* operator->() const noexcept { return &state_; }
    State take() noexcept { return std::exchange(state_, State{}); }

private:
    State state_{};
};

}  // namespace detail

// Destroys a buffer, image, raw memory, group or set. A parent destroys its children, so either end
// a child's Resource first or release() it.
class Resource {
public:
    Resource() = default;
    Resource(vidmm_manager* mm, vidmm_resource handle) noexcept : owner_(State{mm, handle}) {}

    [[nodiscard]] vidmm_resource get() const noexcept { return owner_->handle; }
    operator vidmm_resource() const& noexcept { return get(); }
    operator vidmm_resource() && = delete;  // The handle would be stale at once.
    explicit operator bool() const noexcept { return get() != 0; }

    [[nodiscard]] vidmm_resource release() noexcept { return owner_.take().handle; }
    vidmm_result destroy() noexcept { return owner_.take().end(); }

private:
    struct State {
        vidmm_manager* mm;
        vidmm_resource handle;

        vidmm_result end() const noexcept {
            return handle != 0 ? vidmm_destroy(mm, handle) : VIDMM_OK;
        }
    };
    detail::Owner<State> owner_;
};

// Unlocks. It must end before its resource does. The rename that follows an asynchronous discard
// usually happens on another thread, so it is a call of its own: send mapping().cookie along.
class Lock {
public:
    Lock() = default;
    Lock(vidmm_manager* mm, vidmm_resource resource, const vidmm_mapping& mapping) noexcept
        : owner_(State{mm, resource, mapping}) {}

    [[nodiscard]] const vidmm_mapping& mapping() const noexcept { return owner_->mapping; }
    [[nodiscard]] std::span<std::byte> bytes() const noexcept {
        return {static_cast<std::byte*>(mapping().data), static_cast<size_t>(mapping().size)};
    }
    explicit operator bool() const noexcept { return mapping().cookie != 0; }

    [[nodiscard]] vidmm_mapping release() noexcept { return owner_.take().mapping; }
    // The lock is kept unless the result is VIDMM_OK.
    vidmm_result unlock() noexcept {
        const vidmm_result code = owner_->end();
        if (code == VIDMM_OK) owner_.take();
        return code;
    }

private:
    struct State {
        vidmm_manager* mm;
        vidmm_resource resource;
        vidmm_mapping mapping;

        vidmm_result end() const noexcept {
            return mapping.cookie != 0 ? vidmm_unlock(mm, resource, mapping.cookie) : VIDMM_OK;
        }
    };
    detail::Owner<State> owner_;
};

// Unpins. It must end before its resource does.
class Pin {
public:
    Pin() = default;
    Pin(vidmm_manager* mm, vidmm_resource resource) noexcept : owner_(State{mm, resource}) {}

    explicit operator bool() const noexcept { return owner_->resource != 0; }
    vidmm_resource release() noexcept { return owner_.take().resource; }
    vidmm_result unpin() noexcept { return owner_.take().end(); }

private:
    struct State {
        vidmm_manager* mm;
        vidmm_resource resource;

        vidmm_result end() const noexcept {
            return resource != 0 ? vidmm_unpin(mm, resource) : VIDMM_OK;
        }
    };
    detail::Owner<State> owner_;
};

// Abandons a batch that has not been submitted.
class Batch {
public:
    Batch() = default;
    explicit Batch(vidmm_batch handle) noexcept : owner_(State{handle}) {}

    [[nodiscard]] vidmm_batch get() const noexcept { return owner_->handle; }
    explicit operator bool() const noexcept { return get().state != nullptr; }
    vidmm_batch release() noexcept { return owner_.take().handle; }

    // `bindings` is empty, or at least as long as `items`; else VIDMM_ERROR_BAD_SIZE.
    [[nodiscard]] vidmm_result use(std::span<const vidmm_use_item> items,
                                   std::span<vidmm_binding> bindings = {}) const noexcept {
        if (!bindings.empty() && bindings.size() < items.size()) return VIDMM_ERROR_BAD_SIZE;
        return vidmm_use(get(), detail::count(items), items.data(),
                         bindings.empty() ? nullptr : bindings.data());
    }
    Result<vidmm_buffer_range> use_buffer(vidmm_resource buffer, uint32_t access) const noexcept {
        return detail::fetch<vidmm_buffer_range>(vidmm_use_buffer, get(), buffer, access);
    }
    Result<vidmm_buffer_range> use_range(vidmm_resource buffer, uint32_t access, uint64_t offset,
                                         uint64_t size) const noexcept {
        return detail::fetch<vidmm_buffer_range>(vidmm_use_range, get(), buffer, access, offset,
                                                 size);
    }
    Result<vidmm_image_handles> use_image(vidmm_resource image, uint32_t access) const noexcept {
        return detail::fetch<vidmm_image_handles>(vidmm_use_image, get(), image, access);
    }
    Result<VkImageView> use_view(vidmm_resource image, uint32_t access,
                                 const VkImageViewCreateInfo& info) const noexcept {
        return detail::fetch<VkImageView>(vidmm_use_view, get(), image, access, &info);
    }
    Result<vidmm_buffer_range> discard(vidmm_resource buffer) const noexcept {
        return detail::fetch<vidmm_buffer_range>(vidmm_discard, get(), buffer);
    }
    [[nodiscard]] vidmm_result declare_layout(vidmm_resource image, VkImageLayout found,
                                              VkImageLayout left) const noexcept {
        return vidmm_declare_layout(get(), image, found, left);
    }
    [[nodiscard]] vidmm_result accept(vidmm_resource memory) const noexcept {
        return vidmm_accept(get(), memory);
    }
    [[nodiscard]] vidmm_result accept_image(vidmm_resource memory, VkCommandBuffer commands,
                                            const VkImageCreateInfo& info, VkImageLayout layout,
                                            VkImage from, VkImage to) const noexcept {
        return vidmm_accept_image(get(), memory, commands, &info, layout, from, to);
    }

    // Gives the timeline value to wait for. The batch stays open unless the result is VIDMM_OK.
    Result<uint64_t> submit(VkCommandBuffer commands = VK_NULL_HANDLE) noexcept {
        const auto submitted = detail::fetch<uint64_t>(vidmm_submit, get(), commands);
        if (submitted) release();
        return submitted;
    }
    vidmm_result abandon() noexcept { return owner_.take().end(); }

private:
    struct State {
        vidmm_batch handle;

        vidmm_result end() const noexcept {
            return handle.state != nullptr ? vidmm_abandon(handle) : VIDMM_OK;
        }
    };
    detail::Owner<State> owner_;
};

// Closed batches on their way to vkQueueSubmit. One that ends unreported counts as a failed submit,
// so that the queue is never left waiting for it. The Batch objects must outlive it, and not move.
class Ticket {
public:
    Ticket() = default;
    Ticket(vidmm_manager* mm, const vidmm_ticket& ticket, std::span<Batch> batches) noexcept
        : owner_(State{mm, ticket, batches}) {}

    [[nodiscard]] const vidmm_ticket& get() const noexcept { return owner_->ticket; }
    const vidmm_ticket* operator->() const noexcept { return &get(); }
    explicit operator bool() const noexcept { return owner_->mm != nullptr; }

    // VK_SUCCESS empties the Batch objects. After a failure they are open again.
    vidmm_result submitted(VkResult result) noexcept {
        const State state = owner_.take();
        if (result == VK_SUCCESS) {
            for (Batch& batch : state.batches) batch.release();
        }
        return vidmm_submitted(state.mm, &state.ticket, result);
    }

private:
    struct State {
        vidmm_manager* mm;
        vidmm_ticket ticket;
        std::span<Batch> batches;

        void end() const noexcept {
            if (mm != nullptr) vidmm_submitted(mm, &ticket, VK_ERROR_UNKNOWN);
        }
    };
    detail::Owner<State> owner_;
};

// Closes the descriptors of a share: one that was exported, or one received into get().
class Share {
public:
    Share() = default;
    Share(Share&& other) noexcept { *this = std::move(other); }
    Share& operator=(Share&& other) noexcept {
        if (this == &other) return *this;
        close();
        share_ = other.share_;
        other.share_.fd_count = other.share_.record_size = 0;
        return *this;
    }
    ~Share() { close(); }

    [[nodiscard]] vidmm_share* get() noexcept { return &share_; }
    [[nodiscard]] const vidmm_share* get() const noexcept { return &share_; }
    explicit operator bool() const noexcept { return share_.fd_count != 0; }
    void close() noexcept { vidmm_close_share(&share_); }

private:
    vidmm_share share_{};
};

// The lists of vidmm_notices, which are valid until the next maintain() or get_notices().
struct Notices {
    std::span<const vidmm_relocation> relocations;
    std::span<const uint64_t> ended_keys;
};

class Manager {
public:
    Manager() = default;
    explicit Manager(vidmm_manager* mm) noexcept : owner_(State{mm}) {}

    static Result<Manager> create(const vidmm_manager_desc& desc) noexcept {
        const auto [code, mm] = detail::fetch<vidmm_manager*>(vidmm_create_manager, &desc);
        return {code, Manager(mm)};
    }

    [[nodiscard]] vidmm_manager* get() const noexcept { return owner_->mm; }
    explicit operator bool() const noexcept { return get() != nullptr; }
    [[nodiscard]] vidmm_manager* release() noexcept { return owner_.take().mm; }
    // Unlike the destructor, tells whether resources leaked.
    vidmm_result destroy() noexcept { return owner_.take().end(); }

    // Returns the buffer's text.
    const char* last_error(std::span<char> buffer) const noexcept {
        vidmm_last_error(get(), buffer.data(), buffer.size());
        return buffer.empty() ? "" : buffer.data();
    }
    [[nodiscard]] vidmm_result device_status() const noexcept { return vidmm_device_status(get()); }
    vidmm_result report_device_lost() const noexcept { return vidmm_report_device_lost(get()); }

    // ---- Resources

    Result<Resource> create_buffer(const vidmm_buffer_desc& desc) const noexcept {
        return own(vidmm_create_buffer, desc);
    }
    Result<Resource> create_image(const vidmm_image_desc& desc) const noexcept {
        return own(vidmm_create_image, desc);
    }
    Result<Resource> allocate_memory(const vidmm_memory_desc& desc) const noexcept {
        return own(vidmm_allocate_memory, desc);
    }
    Result<Resource> allocate_for(const vidmm_memory_desc& desc, VkBuffer buffer,
                                  VkImage image) const noexcept {
        return own(vidmm_allocate_for, desc, buffer, image);
    }
    Result<Resource> wrap_host_memory(const vidmm_host_memory_desc& desc) const noexcept {
        return own(vidmm_wrap_host_memory, desc);
    }
    Result<Resource> create_group(const vidmm_group_desc& desc = {}) const noexcept {
        return own(vidmm_create_group, desc);
    }

    // Fills as much of `children` as it can, and gives their full number.
    Result<uint32_t> get_children(vidmm_resource parent,
                                  std::span<vidmm_resource> children = {}) const noexcept {
        uint32_t count = detail::count(children);
        const vidmm_result code = vidmm_get_children(get(), parent, &count, children.data());
        return {code, code == VIDMM_OK ? count : 0};
    }
    Result<vidmm_buffer_range> get_buffer(vidmm_resource buffer) const noexcept {
        return detail::fetch<vidmm_buffer_range>(vidmm_get_buffer, get(), buffer);
    }
    Result<VkImage> get_image(vidmm_resource image) const noexcept {
        return detail::fetch<VkImage>(vidmm_get_image, get(), image);
    }
    Result<vidmm_memory_range> get_memory(vidmm_resource resource) const noexcept {
        return detail::fetch<vidmm_memory_range>(vidmm_get_memory, get(), resource);
    }
    Result<VkImageView> get_view(vidmm_resource image,
                                 const VkImageViewCreateInfo* info = nullptr) const noexcept {
        return detail::fetch<VkImageView>(vidmm_get_view, get(), image, info);
    }
    Result<VkBufferView> get_buffer_view(vidmm_resource buffer,
                                         const VkBufferViewCreateInfo& info) const noexcept {
        return detail::fetch<VkBufferView>(vidmm_get_buffer_view, get(), buffer, &info);
    }
    Result<uint64_t> get_key(vidmm_resource resource) const noexcept {
        return detail::fetch<uint64_t>(vidmm_get_key, get(), resource);
    }
    Result<vidmm_resource_info> query(vidmm_resource resource) const noexcept {
        vidmm_resource_info info{};
        info.struct_size = sizeof info;
        const vidmm_result code = vidmm_query(get(), resource, &info);
        return {code, info};
    }

    [[nodiscard]] vidmm_result flush_mapped(vidmm_resource resource, uint64_t offset = 0,
                                            uint64_t size = 0) const noexcept {
        return vidmm_flush_mapped(get(), resource, offset, size);
    }
    [[nodiscard]] vidmm_result invalidate_mapped(vidmm_resource resource, uint64_t offset = 0,
                                                 uint64_t size = 0) const noexcept {
        return vidmm_invalidate_mapped(get(), resource, offset, size);
    }
    [[nodiscard]] vidmm_result set_priority(vidmm_resource resource,
                                            vidmm_priority priority) const noexcept {
        return vidmm_set_priority(get(), resource, priority);
    }
    [[nodiscard]] vidmm_result hand_over(vidmm_resource resource, uint32_t queue) const noexcept {
        return vidmm_hand_over(get(), resource, queue);
    }
    Result<Pin> pin(vidmm_resource resource) const noexcept {
        const vidmm_result code = vidmm_pin(get(), resource);
        return {code, code == VIDMM_OK ? Pin(get(), resource) : Pin()};
    }

    // ---- Batches

    Result<Batch> begin(uint32_t queue = 0) const noexcept {
        const auto [code, batch] = detail::fetch<vidmm_batch>(vidmm_begin, get(), queue);
        return {code, Batch(batch)};
    }
    Result<Ticket> close(uint32_t queue, std::span<Batch> batches = {}) const noexcept {
        if (batches.size() > VIDMM_MAX_OPEN_BATCHES) return {VIDMM_ERROR_TOO_MANY};
        const auto handles = handles_of(batches);
        const auto [code, ticket] = detail::fetch<vidmm_ticket>(
            vidmm_close, get(), queue, detail::count(batches), handles.data());
        return {code, code == VIDMM_OK ? Ticket(get(), ticket, batches) : Ticket()};
    }
    // Gives the timeline value to wait for. The batches stay open unless the result is VIDMM_OK.
    Result<uint64_t> queue_submit(uint32_t queue, std::span<Batch> batches,
                                  std::span<const VkSubmitInfo> submits = {},
                                  VkFence fence = VK_NULL_HANDLE) const noexcept {
        if (batches.size() > VIDMM_MAX_OPEN_BATCHES) return {VIDMM_ERROR_TOO_MANY};
        const auto handles = handles_of(batches);
        const auto submitted =
            detail::fetch<uint64_t>(vidmm_queue_submit, get(), queue, detail::count(batches),
                                    handles.data(), detail::count(submits), submits.data(), fence);
        if (submitted) {
            for (Batch& batch : batches) batch.release();
        }
        return submitted;
    }
    [[nodiscard]] vidmm_result flush(uint32_t queue = 0) const noexcept {
        return vidmm_flush(get(), queue);
    }
    [[nodiscard]] uint32_t pending_queues() const noexcept { return vidmm_pending_queues(get()); }
    [[nodiscard]] vidmm_result wait(uint32_t queue = 0, uint64_t value = VIDMM_NO_LIMIT,
                                    uint64_t timeout_ns = VIDMM_NO_LIMIT) const noexcept {
        return vidmm_wait(get(), queue, value, timeout_ns);
    }

    // ---- CPU access

    Result<Lock> lock(vidmm_resource resource, const vidmm_lock_desc& desc = {}) const noexcept {
        const auto [code, mapping] =
            detail::fetch<vidmm_mapping>(vidmm_lock, get(), resource, &desc);
        return {code, Lock(get(), resource, mapping)};
    }
    [[nodiscard]] vidmm_result rename(vidmm_resource resource, uint64_t cookie) const noexcept {
        return vidmm_rename(get(), resource, cookie);
    }
    [[nodiscard]] vidmm_result abandon_rename(vidmm_resource resource,
                                              uint64_t cookie) const noexcept {
        return vidmm_abandon_rename(get(), resource, cookie);
    }
    [[nodiscard]] vidmm_result upload(vidmm_resource resource, std::span<const std::byte> data,
                                      const vidmm_region& region = {}) const noexcept {
        return vidmm_upload(get(), resource, &region, data.data(), data.size());
    }
    [[nodiscard]] vidmm_result stream(uint32_t queue, vidmm_resource resource,
                                      std::span<const std::byte> data,
                                      const vidmm_region& region = {}) const noexcept {
        return vidmm_stream(get(), queue, resource, &region, data.data(), data.size());
    }
    [[nodiscard]] vidmm_result download(vidmm_resource resource, std::span<std::byte> data,
                                        const vidmm_region& region = {}) const noexcept {
        return vidmm_download(get(), resource, &region, data.data(), data.size());
    }
    [[nodiscard]] vidmm_result read_back(vidmm_resource source, const vidmm_region& region,
                                         vidmm_resource buffer,
                                         uint64_t offset = 0) const noexcept {
        return vidmm_read_back(get(), source, &region, buffer, offset);
    }

    // ---- Offer and reclaim

    [[nodiscard]] vidmm_result offer(
        std::span<const vidmm_resource> resources,
        vidmm_offer_priority priority = VIDMM_OFFER_AUTO) const noexcept {
        return vidmm_offer(get(), detail::count(resources), resources.data(), priority);
    }
    [[nodiscard]] vidmm_result offer(
        vidmm_resource resource, vidmm_offer_priority priority = VIDMM_OFFER_AUTO) const noexcept {
        return vidmm_offer(get(), 1, &resource, priority);
    }
    // `contents` is empty, or at least as long as `resources`; else VIDMM_ERROR_BAD_SIZE.
    [[nodiscard]] vidmm_result reclaim(std::span<const vidmm_resource> resources,
                                       std::span<vidmm_contents> contents) const noexcept {
        if (!contents.empty() && contents.size() < resources.size()) return VIDMM_ERROR_BAD_SIZE;
        return vidmm_reclaim(get(), detail::count(resources), resources.data(),
                             contents.empty() ? nullptr : contents.data());
    }
    Result<vidmm_contents> reclaim(vidmm_resource resource) const noexcept {
        return detail::fetch<vidmm_contents>(vidmm_reclaim, get(), 1U, &resource);
    }
    [[nodiscard]] vidmm_result enter_background() const noexcept {
        return vidmm_enter_background(get());
    }
    // Calls verdict(vidmm_resource, uint64_t tag, vidmm_contents), which must not throw.
    template <class Verdict>
    [[nodiscard]] vidmm_result leave_background(Verdict verdict) const noexcept {
        const vidmm_verdict_fn call = [](void* user, vidmm_resource resource, uint64_t tag,
                                         vidmm_contents contents) noexcept {
            (*static_cast<Verdict*>(user))(resource, tag, contents);
        };
        return vidmm_leave_background(get(), call, &verdict);
    }

    // ---- Sets and maintenance

    Result<Resource> create_set(const vidmm_group_desc& desc = {}) const noexcept {
        return own(vidmm_create_set, desc);
    }
    Result<vidmm_binding> set_add(vidmm_resource set, vidmm_resource member) const noexcept {
        return detail::fetch<vidmm_binding>(vidmm_set_add, get(), set, member);
    }
    [[nodiscard]] vidmm_result set_remove(vidmm_resource set,
                                          vidmm_resource member) const noexcept {
        return vidmm_set_remove(get(), set, member);
    }
    [[nodiscard]] vidmm_result touch(std::span<const vidmm_resource> resources) const noexcept {
        return vidmm_touch(get(), detail::count(resources), resources.data());
    }
    [[nodiscard]] vidmm_result prefetch(std::span<const vidmm_resource> resources) const noexcept {
        return vidmm_prefetch(get(), detail::count(resources), resources.data());
    }
    // Alone among these functions, it gives its value with an error too.
    Result<std::span<const vidmm_change>> maintain(uint32_t queue = 0) const noexcept {
        uint32_t count = 0;
        const vidmm_change* changes = nullptr;
        const vidmm_result code = vidmm_maintain(get(), queue, &count, &changes);
        return {code, {changes, count}};
    }
    Result<Notices> get_notices() const noexcept {
        vidmm_notices notices{};
        notices.struct_size = sizeof notices;
        const vidmm_result code = vidmm_get_notices(get(), &notices);
        return {code,
                {{notices.relocations, notices.relocation_count},
                 {notices.ended_keys, notices.ended_key_count}}};
    }
    [[nodiscard]] vidmm_result decline(vidmm_resource memory) const noexcept {
        return vidmm_decline(get(), memory);
    }
    [[nodiscard]] vidmm_result trim(uint32_t queue = 0, uint32_t flags = 0) const noexcept {
        return vidmm_trim(get(), queue, flags);
    }

    // ---- Sharing

    Result<Resource> create_shared(const vidmm_shared_desc& desc) const noexcept {
        return own(vidmm_create_shared, desc);
    }
    Result<Share> export_shared(vidmm_resource resource) const noexcept {
        Result<Share> exported;
        exported.code = vidmm_export_shared(get(), resource, exported.value.get());
        return exported;
    }
    Result<Resource> open_shared(const vidmm_open_desc& desc) const noexcept {
        return own(vidmm_open_shared, desc);
    }
    Result<vidmm_shared_info> query_shared(vidmm_resource resource) const noexcept {
        return detail::fetch<vidmm_shared_info>(vidmm_query_shared, get(), resource);
    }
    // A release needs a key and may ask for a submit, so no owner does it.
    [[nodiscard]] vidmm_result acquire_shared(vidmm_resource resource, uint64_t key,
                                              uint64_t timeout_ns = VIDMM_NO_LIMIT) const noexcept {
        return vidmm_acquire_shared(get(), resource, key, timeout_ns);
    }
    [[nodiscard]] vidmm_result release_shared(vidmm_resource resource, uint64_t key,
                                              uint64_t timeout_ns = VIDMM_NO_LIMIT) const noexcept {
        return vidmm_release_shared(get(), resource, key, timeout_ns);
    }

    // ---- Budget and statistics

    [[nodiscard]] vidmm_result set_budget(uint64_t bytes) const noexcept {
        return vidmm_set_budget(get(), bytes);
    }
    Result<vidmm_stats> get_stats() const noexcept {
        vidmm_stats stats{};
        stats.struct_size = sizeof stats;
        const vidmm_result code = vidmm_get_stats(get(), &stats);
        return {code, stats};
    }
    Result<vidmm_frame_stats> get_frame_stats() const noexcept {
        vidmm_frame_stats stats{};
        stats.struct_size = sizeof stats;
        const vidmm_result code = vidmm_get_frame_stats(get(), &stats);
        return {code, stats};
    }

private:
    using BatchHandles = std::array<vidmm_batch, VIDMM_MAX_OPEN_BATCHES>;

    static BatchHandles handles_of(std::span<const Batch> batches) noexcept {
        BatchHandles handles{};
        for (size_t i = 0; i < batches.size(); ++i) handles[i] = batches[i].get();
        return handles;
    }

    template <class Function, class Desc, class... More>
    Result<Resource> own(Function function, const Desc& desc, More... more) const noexcept {
        const auto [code, handle] = detail::fetch<vidmm_resource>(function, get(), &desc, more...);
        return {code, Resource(get(), handle)};
    }

    struct State {
        vidmm_manager* mm;

        vidmm_result end() const noexcept { return vidmm_destroy_manager(mm); }
    };
    detail::Owner<State> owner_;
};

}  // namespace vidmm

#endif
