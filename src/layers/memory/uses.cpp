#include "layers/memory/uses.hpp"

namespace vidmm::layers::memory {

using Guard = std::lock_guard<core::Mutex>;

void Uses::add_commands(VkCommandPool pool, std::span<const VkCommandBuffer> all,
                        bool are_secondary) {
    const Guard guard(mutex_);
    command_pools_[pool].insert(all.begin(), all.end());
    for (VkCommandBuffer commands : all) lists_[commands].is_secondary = are_secondary;
}

void Uses::remove_commands(VkCommandPool pool, std::span<const VkCommandBuffer> all) {
    const Guard guard(mutex_);
    invalidate_caches();
    for (VkCommandBuffer commands : all) {
        command_pools_[pool].erase(commands);
        lists_.erase(commands);
    }
}

void Uses::remove_pool(VkCommandPool pool) {
    const Guard guard(mutex_);
    invalidate_caches();
    if (const auto own = command_pools_.extract(pool)) {
        for (VkCommandBuffer commands : own.mapped()) lists_.erase(commands);
    }
}

UseList& Uses::list_of(VkCommandBuffer commands) {
    struct Cache {
        VkCommandBuffer commands;
        uint64_t epoch;
        UseList* list;
    };
    thread_local Cache cache{};
    const uint64_t epoch = cache_epoch.load(std::memory_order_acquire);
    if (cache.commands != commands || cache.epoch != epoch) {
        const Guard guard(mutex_);
        cache = {commands, epoch, &lists_[commands]};
    }
    return *cache.list;
}

void Uses::add_sets(VkDescriptorPool pool, std::span<const VkDescriptorSet> sets) {
    const Guard guard(mutex_);
    std::vector<VkDescriptorSet>& listed = descriptor_pools_[pool];
    for (VkDescriptorSet set : sets) {
        sets_[set].position = listed.size();
        listed.push_back(set);
    }
}

void Uses::remove_sets(VkDescriptorPool pool, std::span<const VkDescriptorSet> sets) {
    const Guard guard(mutex_);
    std::vector<VkDescriptorSet>& listed = descriptor_pools_[pool];
    for (VkDescriptorSet set : sets) {
        const auto own = sets_.find(set);
        if (own == sets_.end() || own->second.position >= listed.size()) continue;
        const size_t position = own->second.position;
        sets_[listed[position] = listed.back()].position = position;
        listed.pop_back();
        sets_.erase(set);
    }
}

void Uses::remove_pool(VkDescriptorPool pool) {
    const Guard guard(mutex_);
    if (const auto own = descriptor_pools_.extract(pool)) {
        for (VkDescriptorSet set : own.mapped()) sets_.erase(set);
    }
}

void Uses::update(std::span<const VkWriteDescriptorSet> writes,
                  std::span<const VkCopyDescriptorSet> copies) {
    const Guard guard(mutex_);
    for (const VkWriteDescriptorSet& write : writes) {
        DescriptorSet& set = sets_[write.dstSet];
        for_each_descriptor(write, [&](uint32_t binding, uint32_t element, const Use& use) {
            set.write(binding, element, use);
        });
    }
    for (const VkCopyDescriptorSet& copy : copies) {
        const DescriptorSet& from = sets_[copy.srcSet];
        DescriptorSet& to = sets_[copy.dstSet];
        for (uint32_t i = 0; i < copy.descriptorCount; ++i) {
            const Use use = from.read(copy.srcBinding, copy.srcArrayElement + i);
            if (use.kind != Use::Kind::none)
                to.write(copy.dstBinding, copy.dstArrayElement + i, use);
        }
    }
}

void Uses::update(VkDescriptorSet set, VkDescriptorUpdateTemplate with, const void* data) {
    const Guard guard(mutex_);
    DescriptorSet& own = sets_[set];
    for_each_descriptor(templates_[with], data,
                        [&](uint32_t binding, uint32_t element, const Use& use) {
                            own.write(binding, element, use);
                        });
}

void Uses::push(UseList& list, VkDescriptorUpdateTemplate with, const void* data) {
    const Guard guard(mutex_);
    for_each_descriptor(templates_[with], data,
                        [&](uint32_t, uint32_t, const Use& use) { list.add(use); });
}

void Uses::add_template(VkDescriptorUpdateTemplate handle,
                        const VkDescriptorUpdateTemplateCreateInfo& info) {
    const Guard guard(mutex_);
    templates_[handle].assign(info.pDescriptorUpdateEntries,
                              info.pDescriptorUpdateEntries + info.descriptorUpdateEntryCount);
}

void Uses::remove_template(VkDescriptorUpdateTemplate handle) {
    const Guard guard(mutex_);
    templates_.erase(handle);
}

void Uses::set_parts(Use::Kind kind, uint64_t handle, std::span<const Use> parts) {
    const Guard guard(mutex_);
    auto& views = views_[kind == Use::Kind::image_view];
    if (parts.empty()) {
        kind == Use::Kind::framebuffer ? framebuffers_.erase(handle) : views.erase(handle);
    } else if (kind == Use::Kind::framebuffer) {
        framebuffers_[handle].assign(parts.begin(), parts.end());
    } else {
        views[handle] = parts[0];
    }
}

void Uses::expand(const Use& use, uint64_t submission, std::vector<Use>& found) {
    const auto visit = [&](const Use& part) { expand(part, submission, found); };
    const auto with = [](auto& map, auto key, auto action) {
        if (const auto own = map.find(key); own != map.end()) action(own->second);
    };
    switch (use.kind) {
        case Use::Kind::none: return;
        case Use::Kind::buffer:
        case Use::Kind::image: return found.push_back(use);
        case Use::Kind::buffer_view:
        case Use::Kind::image_view:
            return with(
                views_[use.kind == Use::Kind::image_view], use.handle,
                [&](const Use& viewed) { found.emplace_back(viewed).is_write = use.is_write; });
        case Use::Kind::framebuffer:
            return with(framebuffers_, use.handle, [&](const std::vector<Use>& views) {
                std::ranges::for_each(views, visit);
            });
        case Use::Kind::commands:
            return with(lists_, as<VkCommandBuffer>(use.handle),
                        [&](const UseList& list) { std::ranges::for_each(list.all(), visit); });
        case Use::Kind::set:
            return with(sets_, as<VkDescriptorSet>(use.handle), [&](DescriptorSet& set) {
                // Reading a bindless set at every submit would cost more than its heat is worth.
                constexpr size_t kDescriptorsForEachSubmit = 2048;
                if (submission < set.next_read) return;
                set.next_read = submission + 1 + set.size() / kDescriptorsForEachSubmit;
                set.for_each(visit);
            });
    }
}

void Uses::resolve(const Use& use, uint64_t submission, std::vector<Use>& found) {
    const Guard guard(mutex_);
    expand(use, submission, found);
}

}  // namespace vidmm::layers::memory
