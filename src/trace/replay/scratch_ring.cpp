#include "trace/replay/scratch_ring.hpp"

#include <cstring>

namespace vidmm::trace::replay {
namespace {

constexpr uint64_t kEveryTexelSize = 96;  // A multiple of 4, and of every size of texel or block.

}  // namespace

ScratchRing::ScratchRing(const Manager& manager, vidmm_intent intent, uint64_t size,
                         const char* name)
    : manager_(manager) {
    const VkBufferCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = size,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT,
    };
    const vidmm_buffer_desc desc{
        .flags = VIDMM_CREATE_DEDICATED, .info = &info, .intent = intent, .name = name};
    manager_.check(vidmm_create_buffer(manager_.get(), &desc, &resource_));
    manager_.check(vidmm_get_buffer(manager_.get(), resource_, &range_));
}

ScratchRing::~ScratchRing() {
    vidmm_destroy(manager_.get(), resource_);
}

std::optional<uint64_t> ScratchRing::free_offset(uint64_t size) const {
    if (copies_.empty()) return 0;
    const Copy& newest = copies_.back();
    const uint64_t oldest = copies_.front().offset;
    const uint64_t next =
        (newest.offset + newest.size + kEveryTexelSize - 1) / kEveryTexelSize * kEveryTexelSize;
    const bool wrapped = newest.offset < oldest;
    if (next + size <= (wrapped ? oldest : range_.size)) return next;
    if (!wrapped && size <= oldest) return 0;
    return std::nullopt;
}

std::optional<uint64_t> ScratchRing::find_room(uint64_t size) {
    for (;;) {
        const std::optional<uint64_t> offset = free_offset(size);
        if (offset || copies_.front().value == kUnsubmitted) return offset;
        const uint64_t value = copies_.front().value;
        manager_.check(vidmm_wait(manager_.get(), 0, value, VIDMM_NO_LIMIT));
        finished(value);
    }
}

void ScratchRing::put(uint64_t offset, std::span<const std::byte> bytes) {
    std::memcpy(data() + offset, bytes.data(), bytes.size());
    manager_.check(vidmm_flush_mapped(manager_.get(), resource_, offset, bytes.size()));
    copies_.push_back({offset, bytes.size()});
}

void ScratchRing::expect(uint64_t offset, uint64_t size, Backend::Receiver receiver) {
    copies_.push_back({offset, size, std::move(receiver)});
}

void ScratchRing::submitted(uint64_t value) {
    for (auto copy = copies_.rbegin(); copy != copies_.rend() && copy->value == kUnsubmitted;
         ++copy) {
        copy->value = value;
    }
}

void ScratchRing::finished(uint64_t value) {
    for (; !copies_.empty() && copies_.front().value <= value; copies_.pop_front()) {
        const Copy& copy = copies_.front();
        if (!copy.receiver) continue;
        manager_.check(vidmm_invalidate_mapped(manager_.get(), resource_, copy.offset, copy.size));
        copy.receiver({data() + copy.offset, copy.size});
    }
}

}  // namespace vidmm::trace::replay
