// Tells the meter of the copies that may move pages.
#include "devices/emulate/layer.hpp"

namespace vidmm::devices::emulate {
namespace {

// Null unless the buffer spans its whole allocation. The caller holds the accounts' mutex.
std::shared_ptr<Backing> spanned_backing(const Accounts& accounts, VkBuffer handle) {
    const auto buffer = accounts.buffers.find(handle);
    if (buffer == accounts.buffers.end()) return {};
    const Binding& binding = buffer->second.binding;
    const auto memory = accounts.memories.find(binding.memory);
    if (memory == accounts.memories.end() || binding.size != memory->second.info.size) return {};
    return memory->second.backing;
}

template <class Region>
void note_copy(Layer& layer, VkCommandBuffer commands, VkBuffer from, VkBuffer to,
               std::span<const Region> regions) {
    Accounts& accounts = layer.accounts;
    const std::lock_guard lock(accounts.mutex);
    SpanningCopy copy{spanned_backing(accounts, from), spanned_backing(accounts, to)};
    const auto record = accounts.commands.find(commands);
    if (!copy.from || !copy.to || record == accounts.commands.end()) return;
    for (const Region& region : regions) {
        copy.region = {region.srcOffset, region.dstOffset, region.size};
        record->second.copies.push_back(copy);
    }
}

void metered_copy(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
                  const VkBufferCopy* regions) {
    Layer& layer = layer_of(commands);
    note_copy(layer, commands, from, to, std::span(regions, count));
    layer.vk.vkCmdCopyBuffer(commands, from, to, count, regions);
}

void metered_copy2(VkCommandBuffer commands, const VkCopyBufferInfo2* info) {
    Layer& layer = layer_of(commands);
    note_copy(layer, commands, info->srcBuffer, info->dstBuffer,
              std::span(info->pRegions, info->regionCount));
    layer.vk.vkCmdCopyBuffer2(commands, info);
}

}  // namespace

EntryPoints traffic_hooks() {
    static const EntryPoint table[] = {
        VIDMM_ENTRY(vkCmdCopyBuffer, metered_copy),
        VIDMM_ENTRY(vkCmdCopyBuffer2, metered_copy2),
    };
    return table;
}

}  // namespace vidmm::devices::emulate
