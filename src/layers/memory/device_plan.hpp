// Chooses a device's tier, and adds what that needs to a copy of the program's creation info.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "layers/memory/gpu.hpp"

namespace vidmm::layers::memory {

struct QueueId {
    uint32_t family = 0;
    uint32_t index = 0;
    VkDeviceQueueCreateFlags flags = 0;
    bool operator==(const QueueId&) const = default;
};

class DevicePlan {
public:
    DevicePlan(const Gpu& gpu, const VkDeviceCreateInfo& given);
    DevicePlan(const DevicePlan&) = delete;
    DevicePlan& operator=(const DevicePlan&) = delete;

    VkDeviceCreateInfo info;
    Tier tier;
    uint32_t features = 0;  // vidmm_feature_bits
    bool may_present = false;
    bool may_place_mappings = false;
    // The driver pages by priorities, and the program sets none.
    bool sets_priorities = false;
    std::vector<QueueId> queues;  // The program's.
    // From the tier `buffers` on. The first is the program's only queue, or else the layer's own.
    // The second is there if the first cannot bind.
    QueueId paging_queue;
    std::optional<QueueId> sparse_queue;

private:
    void limit(Tier most, const std::string& reason);
    [[nodiscard]] bool is_enabled(std::string_view extension) const;
    [[nodiscard]] bool is_supported(std::string_view extension) const;
    void check_extensions();
    void check_chain();
    void choose_queues();
    // Of the first family with a queue to spare for which `suits` is true.
    template <class Suits>
    [[nodiscard]] std::optional<QueueId> spare_queue(Suits suits) const;
    void add_queue(QueueId queue);
    void copy_chain();
    void enable_features();
    void enable_priorities();
    // The structure in our copy of the chain; null if the program has none.
    template <class Structure>
    Structure* writable(VkStructureType type);
    template <class Structure>
    void prepend(Structure& structure);

    const Gpu& gpu_;
    std::string limit_reason_;
    std::vector<VkQueueFamilyProperties> families_;
    std::vector<VkExtensionProperties> supported_;
    std::vector<const char*> extensions_;
    std::vector<VkDeviceQueueCreateInfo> queue_infos_;
    std::deque<std::vector<float>> queue_priorities_;
    std::deque<std::vector<uint64_t>> copies_;  // Of the chain's first structures.
    VkPhysicalDeviceFeatures core_features_{};
    VkPhysicalDeviceTimelineSemaphoreFeatures timelines_{};
    VkPhysicalDeviceMemoryPriorityFeaturesEXT priorities_{};
    VkPhysicalDevicePageableDeviceLocalMemoryFeaturesEXT pageable_{};
};

}  // namespace vidmm::layers::memory
