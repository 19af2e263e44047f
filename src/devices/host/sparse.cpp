#include "devices/host/sparse.hpp"

#include <tuple>

namespace vidmm::devices::host {
namespace {

constexpr const char* kBindSparse = "vkQueueBindSparse";

const char* why_not_sparse_bindable(const Device& device, const Buffer& buffer,
                                    const VkSparseMemoryBind& bind) {
    if (!buffer.pages) return "the buffer is not sparse";
    if (bind.flags != 0) return "a buffer has no metadata to bind";
    if ((bind.resourceOffset | bind.size) % kSparsePageSize != 0) return "the range is misaligned";
    if (bind.size == 0 ||
        !range_fits(bind.resourceOffset, bind.size, round_up(buffer.size, kSparsePageSize))) {
        return "the range is empty or outside the buffer";
    }
    if (bind.memory == VK_NULL_HANDLE) return nullptr;
    const Memory* memory = device.memories.find(bind.memory);
    if (memory == nullptr) return "the memory was freed";
    if (bind.memoryOffset % kSparsePageSize != 0) return "the offset in the memory is misaligned";
    if (!range_fits(bind.memoryOffset, bind.size, memory->size)) {
        return "the range is outside the memory";
    }
    if (memory->is_dedicated()) return "the memory is dedicated to another object";
    return why_no_address(buffer, *memory);
}

}  // namespace

std::vector<SparseBind> read_binds(Device& device, const VkBindSparseInfo& info) {
    if (info.imageOpaqueBindCount != 0 || info.imageBindCount != 0) {
        device.report(kBindSparse, "the image is not sparse");
    }
    std::vector<SparseBind> binds;
    for (const auto& group : std::span(info.pBufferBinds, info.bufferBindCount)) {
        const Buffer* buffer = device.find(device.buffers, group.buffer, kBindSparse);
        if (buffer == nullptr) continue;
        if (group.bindCount == 0) device.report(kBindSparse, "a buffer has no binds");
        for (const VkSparseMemoryBind& bind : std::span(group.pBinds, group.bindCount)) {
            if (const char* problem = why_not_sparse_bindable(device, *buffer, bind)) {
                device.report(kBindSparse, problem);
            } else {
                binds.push_back({group.buffer,
                                 bind.resourceOffset,
                                 {{bind.memory, bind.memoryOffset}, bind.size}});
            }
        }
    }

    std::sort(binds.begin(), binds.end(), [](const SparseBind& a, const SparseBind& b) {
        return std::tie(a.buffer, a.offset) < std::tie(b.buffer, b.offset);
    });
    const auto twice = std::unique(binds.begin(), binds.end(), [](const auto& a, const auto& b) {
        return a.buffer == b.buffer && b.offset < a.offset + a.to.size;
    });
    if (twice != binds.end()) device.report(kBindSparse, "a range is bound twice in one batch");
    binds.erase(twice, binds.end());
    return binds;
}

void execute(Device& device, const SparseBind& bind, const Moment& now) {
    Buffer* buffer = device.find(device.buffers, bind.buffer, kBindSparse);
    if (buffer == nullptr) return;
    if (bind.to.placement.memory != VK_NULL_HANDLE) {
        device.find(device.memories, bind.to.placement.memory, kBindSparse);
    }
    if (const char* problem = buffer->pages->bind(bind.offset, bind.to, now)) {
        device.report(kBindSparse, "the bind of the range at ", bind.offset, " ", problem);
    }
}

}  // namespace vidmm::devices::host
