#include "trace/trace_validator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "trace/error.hpp"
#include "trace/image.hpp"
#include "trace/limits.hpp"
#include "vulkan/format.hpp"

namespace vidmm::trace {
namespace {

void check_bytes(uint64_t bytes) {
    if (bytes == 0) throw Fault("the size is 0");
    if (bytes > kMaxResourceBytes) {
        throw Fault(fmt::format("a resource of {} bytes is past the limit of {} TiB", bytes,
                                kMaxResourceBytes >> 40));
    }
}

void complete_range(Write& write, uint64_t buffer_bytes) {
    if (write.mip != 0 || write.layer != 0 || write.box != Box{}) {
        throw Fault(fmt::format("id {} is a buffer, and has no mip, layer or box", write.id));
    }
    if (write.offset >= buffer_bytes) {
        throw Fault(fmt::format("offset {} is outside id {}, which has {} bytes", write.offset,
                                write.id, buffer_bytes));
    }
    if (write.size == kRest) write.size = buffer_bytes - write.offset;
    if (write.size > buffer_bytes - write.offset) {
        throw Fault(fmt::format("{} bytes at offset {} end outside id {}, which has {} bytes",
                                write.size, write.offset, write.id, buffer_bytes));
    }
    if (write.size == 0 && write.mode != WriteMode::discard) {
        throw Fault("the size is 0, and only a discard may write nothing");
    }
}

// One axis of a box. False if it does not lie within `limit`.
bool complete_span(uint32_t& start, uint32_t& extent, uint32_t limit, uint32_t block) {
    if (start >= limit || extent > limit - start) return false;
    const uint32_t end = extent == 0 ? limit : start + extent;
    start -= start % block;
    extent = std::min((end + block - 1) / block * block, limit) - start;
    return true;
}

void complete_box(Write& write, const ImageShape& shape) {
    if (write.mip >= shape.mips) {
        throw Fault(fmt::format("mip {} is outside id {}, whose last is {}", write.mip, write.id,
                                shape.mips - 1));
    }
    if (write.layer >= shape.layers) {
        throw Fault(fmt::format("layer {} is outside id {}, whose last is {}", write.layer,
                                write.id, shape.layers - 1));
    }
    const Box level = mip_box(shape, write.mip);
    const vulkan::TexelBlock block = vulkan::texel_block(shape.format, VK_IMAGE_ASPECT_COLOR_BIT);
    Box& box = write.box;
    if (!complete_span(box.x, box.width, level.width, block.width) ||
        !complete_span(box.y, box.height, level.height, block.height) ||
        !complete_span(box.z, box.depth, level.depth, 1)) {
        throw Fault(fmt::format("the box is outside mip {} of id {}, which is {}x{}x{}", write.mip,
                                write.id, level.width, level.height, level.depth));
    }
    write.offset = 0;
    write.size = box_bytes(shape.format, box);
}

}  // namespace

void check_shape(const ImageShape& shape) {
    for (const auto& [name, extent] : {std::pair{"width", shape.width},
                                       {"height", shape.height},
                                       {"depth", shape.depth},
                                       {"layers", shape.layers}}) {
        if (extent == 0 || extent > kMaxExtent) {
            throw Fault(fmt::format("{} is {}, and must be 1 to {}", name, extent, kMaxExtent));
        }
    }
    if (shape.depth > 1 && shape.layers > 1) throw Fault("an image cannot have depth and layers");
    if (shape.mips == 0 || shape.mips > max_mips(shape)) {
        throw Fault(fmt::format("mips is {}, and must be 1 to {} for a {}x{}x{} image", shape.mips,
                                max_mips(shape), shape.width, shape.height, shape.depth));
    }
    check_bytes(image_bytes(shape));
}

void TraceValidator::apply(Event& event) {
    const Overloaded cases{
        [&](const CreateBuffer& buffer) {
            check_bytes(buffer.size);
            create(buffer.id, {.bytes = buffer.size, .dynamic = buffer.dynamic});
            ++totals_.buffers;
        },
        [&](const CreateImage& image) {
            check_shape(image.shape);
            if (image.target && is_compressed(image.shape.format)) {
                throw Fault("a compressed image cannot be a target");
            }
            create(image.id, {image_bytes(image.shape), image.shape, image.dynamic});
            ++totals_.images;
        },
        [&](Write& change) { write(change); },
        [&](const Use& use) {
            for (const Id id : use.read) usable(id);
            for (const Id id : use.write) usable(id);
        },
        [&](Submit) { ++totals_.submissions; },
        [&](Frame) {
            ++totals_.submissions;
            ++totals_.frames;
        },
        [&](const Offer& offer) {
            if (std::exchange(live(offer.id).offered, true)) {
                throw Fault(fmt::format("id {} is already offered", offer.id));
            }
        },
        [&](const Reclaim& reclaim) {
            if (!std::exchange(live(reclaim.id).offered, false)) {
                throw Fault(fmt::format("id {} is not offered", reclaim.id));
            }
        },
        [&](const Budget& budget) {
            if (budget.bytes == 0) throw Fault("the budget is 0 bytes");
            totals_.largest_budget = std::max(totals_.largest_budget, budget.bytes);
        },
        [](Trim) {},
        [&](const Destroy& destroy) {
            totals_.live_bytes -= live(destroy.id).bytes;
            resources_.erase(destroy.id);
        },
    };
    std::visit(cases, event);
}

const TraceValidator::Resource* TraceValidator::find(Id id) const {
    const auto found = resources_.find(id);
    return found != resources_.end() ? &found->second : nullptr;
}

void TraceValidator::create(Id id, const Resource& resource) {
    if (id == 0) throw Fault("id is 0, and must be positive");
    if (resources_.size() == kMaxLiveResources) {
        throw Fault(fmt::format("past the limit of {} live resources", kMaxLiveResources));
    }
    if (!resources_.emplace(id, resource).second) {
        throw Fault(fmt::format("id {} is already live", id));
    }
    static_assert(kMaxResourceBytes <= UINT64_MAX / kMaxLiveResources);
    totals_.live_bytes += resource.bytes;
    totals_.peak_live_bytes = std::max(totals_.peak_live_bytes, totals_.live_bytes);
}

void TraceValidator::write(Write& write) {
    const Resource& resource = usable(write.id);
    if (write.mode == WriteMode::discard && !resource.dynamic) {
        throw Fault(fmt::format("discard of id {}, which is not dynamic", write.id));
    }
    if (resource.image) {
        complete_box(write, *resource.image);
    } else {
        complete_range(write, resource.bytes);
    }
    if (write.mode == WriteMode::discard) ++totals_.discards;
    if (write.mode == WriteMode::no_overwrite) ++totals_.no_overwrites;
}

TraceValidator::Resource& TraceValidator::live(Id id) {
    const auto found = resources_.find(id);
    if (found == resources_.end()) {
        throw Fault(fmt::format("unknown id {}: it was never created, or was destroyed", id));
    }
    return found->second;
}

TraceValidator::Resource& TraceValidator::usable(Id id) {
    Resource& resource = live(id);
    if (resource.offered) throw Fault(fmt::format("id {} is offered; reclaim it first", id));
    return resource;
}

}  // namespace vidmm::trace
