#include "core/calls/streams.hpp"

namespace vidmm::core {
namespace {

bool overlap(const Resource& resource, const vidmm_region& a, const vidmm_region& b) {
    if (!resource.is_image()) return a.offset < b.offset + b.size && b.offset < a.offset + a.size;
    const auto meet = [](uint32_t x, uint32_t y) {
        return x == y || x == VIDMM_ALL || y == VIDMM_ALL;
    };
    return meet(a.mip, b.mip) && meet(a.layer, b.layer);
}

}  // namespace

Outcome Streams::dependencies(Resource& resource, const vidmm_region& region, Fence& after) {
    const auto is_in_the_way = [&](const Stream& stream) {
        return overlap(resource, stream.region, region);
    };
    after = {};
    // Each is compared with the others, so this many are waited for all at once.
    constexpr size_t kMostStreams = 1024;
    if (resource.extra != nullptr && resource.extra->streams.size() >= kMostStreams) {
        VIDMM_TRY(land(resource));
        for (const Stream& stream : resource.extra->streams)
            resource.ready = timelines_.join(resource.ready, stream.fence);
        references_.note_transfer(resource);
        resource.extra->streams.clear();
    }
    if (resource.extra != nullptr && std::ranges::any_of(resource.extra->streams, is_in_the_way)) {
        VIDMM_TRY(land(resource));
        for (const Stream& stream : resource.extra->streams) {
            if (is_in_the_way(stream)) after = timelines_.join(after, stream.fence);
        }
    }
    after = timelines_.join(after, resource.ready);
    // A background move of a buffer may be reading the region.
    if (transfers_.paging() != kNone) {
        TimelineValues uses{};
        timelines_.raise(uses, resource.last_use);
        const uint32_t paging = transfer_timeline(transfers_.paging());
        after = timelines_.join(after, {paging, uses[paging]});
    }
    return {};
}

void Streams::reserve(Resource& resource) {
    reserve_more(resources_.extra(resource).streams);
    reserve_more(streamed_);
}

Transfer Streams::half_of(const Resource& resource, const Stream& stream,
                          Transfer::Kind kind) const {
    return {.kind = kind,
            .layout = resource.layout(),
            .image = resource.description.image_info(),
            .to = Location{&resource.storage()}.endpoint(),
            .footprint = {.region = stream.region, .size = stream.size},
            .from_family = stream.family,
            .to_family = transfers_.family(resource.description.transfer_queue)};
}

void Streams::add(Resource& resource, const CopyFootprint& footprint, uint32_t transfer_queue,
                  Fence copy) noexcept {
    // Every family may use the buffer that spans a block.
    const bool is_borrowed = transfer_queue != resource.description.transfer_queue &&
                             resource.allocation->object != 0 &&
                             resource.description.info->is_exclusive();
    const Stream stream{footprint.region, footprint.size, copy,
                        is_borrowed ? transfers_.family(transfer_queue) : kNone};
    if (is_borrowed)
        transfers_.push(transfer_queue, half_of(resource, stream, Transfer::Kind::release), copy);
    resource.last_use = timelines_.join(resource.last_use, copy);
    Extra& extra = *resource.extra;
    extra.streams.push_back(stream);
    if (!std::exchange(extra.is_streamed, true)) streamed_.push_back(resource.handle());
}

void Streams::land(Resource& resource, Stream& stream) {
    if (stream.family != kNone) {
        const uint32_t owner = resource.description.transfer_queue;
        transfers_.reserve(owner, 1);
        last_acquires_[owner] = stream.fence = transfers_.push(
            owner, half_of(resource, stream, Transfer::Kind::acquire), stream.fence);
        Allocation& storage = resource.storage();
        if (!resource.is(state::kAlive))
            storage.last_use = timelines_.join(storage.last_use, stream.fence);
    }
    stream.has_landed = true;
    resource.last_use = timelines_.join(resource.last_use, stream.fence);
    resource.last_write = timelines_.join(resource.last_write, stream.fence);
}

Outcome Streams::land_early(Resource& resource) {
    for (Stream& stream : resource.extra->streams) {
        if (stream.has_landed) continue;
        if (!transfers_.can_follow(resource.description.transfer_queue, stream.fence))
            return Outcome::submit_first();
        land(resource, stream);
        resource.ready = timelines_.join(resource.ready, stream.fence);
        references_.note_transfer(resource);
    }
    return {};
}

// Open batches may still read the regions of one that has been destroyed.
void Streams::land_all_finished() {
    for (const vidmm_resource handle : streamed_) {
        Resource* resource = resources_.find_record(handle);
        if (resource == nullptr) continue;
        for (Stream& stream : resource->extra->streams) {
            if (!stream.has_landed && timelines_.passed(stream.fence)) land(*resource, stream);
        }
    }
    std::erase_if(streamed_, [this](vidmm_resource handle) {
        const Resource* resource = resources_.find_record(handle);
        if (resource == nullptr) return true;
        Extra& extra = *resource->extra;
        std::erase_if(extra.streams,
                      [this](const Stream& stream) { return timelines_.passed(stream.fence); });
        extra.is_streamed = !extra.streams.empty();
        return !extra.is_streamed;
    });
}

}  // namespace vidmm::core
