#include "trace/report/block_maps.hpp"

#include <map>

namespace vidmm::trace::report {
namespace {

constexpr size_t kMaxRegularMaps = 16;
constexpr size_t kCostlyMaps = 8;
constexpr size_t kMaxBlocksInAMap = 256;
constexpr uint64_t kPatchesInAMap = 1000;  // About; never more than three times this.

Activity activity_of(const replay::Placement& placement, uint64_t frame) {
    const replay::ResourceInfo& resource = *placement.resource;
    if (placement.is_offered) return Activity::offered;
    if (resource.dynamic) return Activity::dynamic;
    if (resource.residence == Residence::pinned) return Activity::pinned;
    if (!resource.last_used || frame - *resource.last_used > BlockMaps::kRecentFrames) {
        return Activity::idle;
    }
    return resource.last_used == frame ? Activity::in_frame : Activity::recent;
}

// Neighbours are joined while they span less than `grain` bytes.
BlockPicture draw_block(replay::MemoryBlock& block, uint64_t frame, uint64_t grain) {
    BlockPicture picture{block.number, block.gauge, block.size, 0, block.is_replayers};
    keep_heaviest(block.placements, block.placements.size(),
                  [](const replay::Placement& placement) { return UINT64_MAX - placement.offset; });
    for (const replay::Placement& placement : block.placements) {
        picture.filled += placement.size;
        const Activity activity = activity_of(placement, frame);
        const uint64_t end = placement.offset + placement.size;
        if (picture.patches.empty() || end - picture.patches.back().offset >= grain) {
            picture.patches.push_back(
                {placement.offset, placement.size, 1, activity, placement.resource});
            continue;
        }
        Patch& run = picture.patches.back();
        run.extent = end - run.offset;
        ++run.count;
        run.activity = std::min(run.activity, activity);
        if (placement.resource->bytes > run.largest->bytes) run.largest = placement.resource;
    }
    return picture;
}

BlockMap draw_map(std::vector<replay::MemoryBlock> blocks, uint64_t frame, uint64_t cost) {
    BlockMap map{frame, cost};
    map.blocks_left_out = blocks.size() - std::min(blocks.size(), kMaxBlocksInAMap);
    keep_heaviest(blocks, kMaxBlocksInAMap, &replay::MemoryBlock::size);
    uint64_t bytes = 0;
    uint64_t placements = 0;
    for (const replay::MemoryBlock& block : blocks) {
        bytes += block.size;
        placements += block.placements.size();
    }
    const uint64_t grain = placements > kPatchesInAMap ? bytes / kPatchesInAMap : 0;
    for (replay::MemoryBlock& block : blocks) map.blocks.push_back(draw_block(block, frame, grain));
    return map;
}

}  // namespace

void BlockMaps::note(const ReplayEvent& event) {
    ++allowance_;
    if (event.kind == Kind::created) ++live_;
    if (event.kind == Kind::destroyed) --live_;
}

bool BlockMaps::ranks(uint64_t cost) const {
    return cost > (costliest_.size() < kCostlyMaps ? 0 : costliest_.back().cost);
}

void BlockMaps::end_frame(const replay::FrameEnd& frame, uint64_t cost,
                          const replay::Survey& survey) {
    if (frame.is_whole && frame.number == kMaxRegularMaps * interval_) {
        interval_ *= 2;
        std::erase_if(regular_, [this](const BlockMap& map) { return map.frame % interval_ != 0; });
    }
    const bool is_regular = !frame.is_whole || frame.number % interval_ == 0;
    const bool is_costly = ranks(cost) && allowance_ >= live_;
    if (!is_regular && !is_costly) return;

    const BlockMap map = draw_map(survey(), frame.number, cost);
    if (is_regular) regular_.push_back(map);
    if (!is_costly) return;
    allowance_ -= live_;
    costliest_.push_back(map);
    keep_heaviest(costliest_, kCostlyMaps, &BlockMap::cost);
}

std::vector<const BlockMap*> BlockMaps::all() const {
    std::map<uint64_t, const BlockMap*> by_frame;
    for (const BlockMap& map : regular_) by_frame[map.frame] = &map;
    for (const BlockMap& map : costliest_) by_frame[map.frame] = &map;
    std::vector<const BlockMap*> maps;
    maps.reserve(by_frame.size());
    for (const auto& [frame, map] : by_frame) maps.push_back(map);
    return maps;
}

}  // namespace vidmm::trace::report
