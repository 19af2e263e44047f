#include "api/entry.hpp"

#include <cstdio>

namespace vidmm::api {

void* HostAllocator::do_allocate(size_t bytes, size_t alignment) {
    if (callbacks_.pfnAllocation == nullptr)
        return std::pmr::new_delete_resource()->allocate(bytes, alignment);
    void* memory = callbacks_.pfnAllocation(callbacks_.pUserData, bytes, alignment,
                                            VK_SYSTEM_ALLOCATION_SCOPE_OBJECT);
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
}

void HostAllocator::do_deallocate(void* memory, size_t bytes, size_t alignment) {
    if (callbacks_.pfnAllocation == nullptr) {
        std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
    } else {
        callbacks_.pfnFree(callbacks_.pUserData, memory);
    }
}

void LastErrors::set(const char* message) noexcept {
    const std::lock_guard guard(lock_);
    Entry* entry =
        std::to_address(std::ranges::find(entries_, std::this_thread::get_id(), &Entry::thread));
    if (entry == entries_.data() + entries_.size()) entry = &entries_[next_++ % entries_.size()];
    entry->thread = std::this_thread::get_id();
    std::snprintf(entry->message.data(), entry->message.size(), "%s", message);
}

core::Message LastErrors::get() noexcept {
    const std::lock_guard guard(lock_);
    for (const Entry& entry : entries_) {
        if (entry.thread == std::this_thread::get_id()) return entry.message;
    }
    return {};
}

vidmm_result report_exception(vidmm_manager& mm) noexcept {
    try {
        throw;
    } catch (const core::Error& error) {
        return mm.report(error.code, error.what());
    } catch (const std::bad_alloc&) {
        return mm.report(VIDMM_ERROR_OUT_OF_HOST_MEMORY, "out of host memory");
    } catch (const std::exception& error) {
        return mm.report(VIDMM_ERROR_SYSTEM, error.what());
    } catch (...) {
        return mm.report(VIDMM_ERROR_SYSTEM, "a callback threw an exception");
    }
}

void fail_struct_size(const char* name, uint32_t given, size_t known) {
    fail(VIDMM_ERROR_STRUCT_SIZE, "%s has struct_size %u, and this version knows only %zu", name,
         given, known);
}

}  // namespace vidmm::api

vidmm_result vidmm_manager::report(vidmm_result code, const char* message) noexcept {
    last_errors.set(message);
    if (core.config().on_message != nullptr)
        core.config().on_message(core.config().user, code, message);
    if (code == VIDMM_ERROR_DEVICE_LOST) core.status().is_lost = true;
    announce_loss();
    return code;
}

void vidmm_manager::announce_loss() noexcept {
    if (core.status().is_lost && !has_announced_loss.exchange(true) &&
        core.config().on_device_lost != nullptr) {
        core.config().on_device_lost(core.config().user);
    }
}
