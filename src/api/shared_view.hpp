// What the operating system holds for one view of a shared resource.
#pragma once

#include "api/entry.hpp"
#include "os/keyed_mutex.hpp"

namespace vidmm::api {

// Every view keeps its memory's descriptors, since Vulkan need not export what it has imported.
class SharedView final : public core::Share {
public:
    SharedView(core::HostMemory* host_memory, int mutex_file, std::span<const uint8_t> bytes,
               const vulkan::Uuid& id)
        : mutex(mutex_file, bytes),
          record(bytes.begin(), bytes.end(), host_memory),
          identity(id),
          memory(host_memory) {}

    void abandon() noexcept override { mutex.abandon(); }

    os::KeyedMutex mutex;
    const core::Vector<uint8_t> record;
    const vulkan::Uuid identity;
    core::Vector<os::Descriptor> memory;  // By part.
};

inline SharedView& view_of(const Slot& shared) {
    return static_cast<SharedView&>(*shared.extra->share);
}

}  // namespace vidmm::api
