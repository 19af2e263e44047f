// What the operating system holds for one opened instance of a shared resource.
#pragma once

#include "api/entry.hpp"
#include "os/keyed_mutex.hpp"

namespace vidmm::api {

// Each keeps its memory's descriptors, since Vulkan need not export what it has imported.
class SharedInstance final : public core::Share {
public:
    SharedInstance(core::HostMemory* host_memory, int mutex_file, std::span<const uint8_t> bytes,
                   const vulkan::Uuid& id)
        : mutex(mutex_file, bytes),
          record(bytes.begin(), bytes.end(), host_memory),
          identity(id),
          memory(host_memory) {}

    std::optional<Handoff> try_acquire(uint64_t key) override {
        const auto grant = mutex.try_acquire(key);
        if (!grant) return std::nullopt;
        // The note comes from another process, and may hold anything.
        const auto offer =
            static_cast<vidmm_offer_priority>(std::min<uint64_t>(grant->note[1], VIDMM_OFFER_HIGH));
        return Handoff{grant->note[0], offer, grant->was_abandoned};
    }
    void release(uint64_t key, const Handoff& handoff) override {
        mutex.release(key, {handoff.released, static_cast<uint64_t>(handoff.offer)});
    }
    void abandon() noexcept override { mutex.abandon(); }
    void sleep(uint32_t seen, uint64_t timeout_ns) const override { mutex.sleep(seen, timeout_ns); }
    [[nodiscard]] uint32_t change_count() const override { return mutex.changes(); }

    os::KeyedMutex mutex;
    const core::Vector<uint8_t> record;
    const vulkan::Uuid identity;
    core::Vector<os::Descriptor> memory;  // By part.
};

inline const SharedInstance& instance_of(const core::Resource& shared) {
    return static_cast<const SharedInstance&>(*shared.extra->share);
}

}  // namespace vidmm::api
