// The simulation's steps that upload whole images, stream, and upload while frames overlap.
#include <algorithm>

#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {
namespace {

// One to be put off, one for the manager to see the overlap, and two for staging or room.
constexpr int kMostOverlappingFrames = 4;

// In the order of their data.
std::vector<vidmm_region> spelt_out(const Spec& spec, const vidmm_region& region) {
    if (region.mip != VIDMM_ALL && region.layer != VIDMM_ALL) return {region};
    std::vector<vidmm_region> parts = parts_of(spec);
    std::erase_if(parts, [&](const vidmm_region& part) {
        return part.aspect != region.aspect ||
               (region.mip != VIDMM_ALL && part.mip != region.mip) ||
               (region.layer != VIDMM_ALL && part.layer != region.layer);
    });
    std::ranges::stable_sort(parts, {}, &vidmm_region::mip);
    return parts;
}

}  // namespace

Simulation::Upload Simulation::make_upload(const Entity& entity, const vidmm_region& region) {
    Upload upload{.region = region};
    for (const vidmm_region& part : spelt_out(entity.spec, region)) {
        Bytes bytes = pattern(random_(), entity.spec, part);
        upload.bytes.insert(upload.bytes.end(), bytes.begin(), bytes.end());
        upload.parts.emplace_back(part, Known::all(std::move(bytes)));
    }
    upload.demand = to_copy(entity, upload.parts.front().first);
    upload.demand.transient_bytes = upload.bytes.size();
    return upload;
}

void Simulation::upload_to(Entity& entity, const vidmm_region& region) {
    const Upload upload = make_upload(entity, region);
    if (serve(CALL(try_upload(entity, upload)), upload.demand)) model_upload(entity, upload);
}

vidmm_result Simulation::try_upload(const Entity& entity, const Upload& upload) {
    const vidmm_result result = calls_.upload(entity.handle, upload.region, upload.bytes);
    was_upload_put_off_ |= result == VIDMM_SUBMIT_FIRST;
    return result;
}

void Simulation::model_upload(Entity& entity, const Upload& upload) {
    std::vector<const Batch*> behind;
    for (const Batch& batch : batches_) {
        if (batch.references(entity.version)) behind.push_back(&batch);
    }
    if (entity.is_mapped() || entity.is_dynamic() || entity.is_stable() || behind.empty()) {
        // A mapped buffer that is replaced whole may get new storage, with no event.
        if (entity.is_mapped() && !entity.has_lasting_handles()) entity.key = 0;
        for (const auto& [part, known] : upload.parts) {
            require_free_to_write(entity, part);
            write_model(entity, *entity.version, part, known);
        }
        return;
    }
    REQUIRE(was_upload_put_off_ || open_access(entity) == 0);
    note("(behind " + std::to_string(behind.size()) + " batches)");
    late_uploads_.push_back({entity.version, upload.parts, std::move(behind)});
    entity.version->written = Written::yes;
    ++entity.revision;
    ++tally_.late_uploads;
}

bool Simulation::has_late_upload(const Entity& entity, const Batch* behind) const {
    return std::ranges::any_of(late_uploads_, [&](const LateUpload& late) {
        return late.version == entity.version &&
               (behind == nullptr || std::ranges::count(late.behind, behind) != 0);
    });
}

// For a call that has to follow them, and which the program may give up.
void Simulation::await_late_uploads(Entity& entity) {
    constexpr uint64_t kFramesToRepeat = 16;
    if (has_late_upload(entity)) entity.awaited_until = frame_ + kFramesToRepeat;
}

// The batch is about to be closed. What it has to see goes ahead of all that are open.
void Simulation::let_uploads_pass(const Batch& batch) {
    for (LateUpload& late : late_uploads_) {
        if (batch.references(late.version) && std::ranges::count(late.behind, &batch) == 0) {
            late.behind.clear();
        }
    }
    run_late_uploads();
}

void Simulation::run_late_uploads() {
    for (const LateUpload& late : late_uploads_) {
        if (!late.behind.empty()) continue;
        for (const auto& [part, known] : late.parts) late.version->write(part, known);
    }
    std::erase_if(late_uploads_, [](const LateUpload& late) { return late.behind.empty(); });
}

vidmm_region Simulation::pick_subresources(const Spec& spec, bool is_several) {
    const std::vector<vidmm_region> parts = parts_of(spec);
    const vidmm_region& part = parts[below(parts.size())];
    if (!is_several) return part;
    const uint64_t form = below(3);
    return {.mip = form == 0 ? part.mip : VIDMM_ALL,
            .layer = form == 1 ? part.layer : VIDMM_ALL,
            .aspect = part.aspect};
}

void Simulation::upload_all() {
    Entity* entity =
        pick([](const Entity& one) { return one.is_available() && one.spec.is_image(); });
    if (entity == nullptr) return skip();
    const vidmm_region region = pick_subresources(entity->spec, true);
    note(*entity, region);
    upload_to(*entity, region);
    ++tally_.whole_uploads;
}

// Each frame begins before the last is submitted, and all of them reference the resource.
void Simulation::overlap_frames() {
    Entity* entity = pick([&](const Entity& one) {
        return one.is_available() && !one.is_mapped() && !one.is_dynamic() && !one.is_stable() &&
               one.streams.empty() && family(one.spec.queue) == family(kGraphics);
    });
    if (entity == nullptr) return skip();
    const Upload upload = make_upload(*entity, pick_region(entity->spec));
    note(*entity, upload.region);
    submit_all();
    has_yielded_ = true;
    for (int frame = 0, undisturbed = 0; frame < 3 * kMostOverlappingFrames; ++frame) {
        const auto slot = static_cast<size_t>(frame % 2);
        const uint64_t requests = tally_.submit_requests;
        batches_[slot].queue = kGraphics;
        note("frame");
        if (entity->is_member()) {
            record_set(slot, entity->sets == 2 ? 1 : 0, false);
        } else {
            record_draw(slot, {entity}, {{entity->handle, VIDMM_READ}});
        }
        while (batches_[1 - slot].work) submit(batches_[1 - slot]);
        report_tickets();
        rig.flush();

        const vidmm_result result = attempt(CALL(try_upload(*entity, upload)));
        if (result == VIDMM_OK) return model_upload(*entity, upload);
        note(std::string("[") + vidmm_result_name(result) + "]");
        REQUIRE(result > 0 || is_rightly_refused(result, upload.demand));
        if (result != VIDMM_SUBMIT_FIRST) return;
        undisturbed = tally_.submit_requests == requests ? undisturbed + 1 : 0;
        // Staging may have to wait for room that the open frame holds, and another call for the
        // uploads so far.
        require(
            undisturbed <= kMostOverlappingFrames || is_cramped_ || frame_ < entity->awaited_until,
            lapse::kUploadStarves, entity->name);
    }
}

bool Simulation::is_touched(const Entity& entity, const vidmm_region& region) {
    return any_work([&](const Footprint& work) {
        return std::ranges::any_of(work.regions, [&](const Touch& touch) {
            return touch.version == entity.version && overlap(entity.spec, touch.region, region);
        });
    });
}

void Simulation::stream() {
    const auto can_stream = [](const Entity& one) { return one.is_streamed && one.is_available(); };
    Entity* entity =
        pick([&](const Entity& one) { return can_stream(one) && open_access(one) != 0; });
    if (entity == nullptr || one_in(4)) entity = pick(can_stream);
    if (entity == nullptr) return skip();
    const Spec& spec = entity->spec;
    const Upload upload = make_upload(
        *entity, spec.is_image() ? pick_subresources(spec, one_in(3)) : pick_region(spec));
    retire_work();
    for (const auto& [part, known] : upload.parts) {
        if (is_touched(*entity, part) || entity->is_streaming(part)) return skip();
    }
    const bool is_colour = (aspects_of(spec.format) & VK_IMAGE_ASPECT_COLOR_BIT) != 0;
    const uint32_t queue = is_colour ? pick_queue() : kGraphics;
    note(*entity, upload.region);
    note("on queue " + std::to_string(queue));
    await_late_uploads(*entity);
    // Other threads could draw with the region.
    has_yielded_ = true;
    if (!serve(CALL(vidmm_stream(rig.mm, queue, entity->handle, &upload.region, upload.bytes.data(),
                                 upload.bytes.size())),
               upload.demand)) {
        return;
    }
    REQUIRE(!has_late_upload(*entity));
    ++(open_access(*entity) != 0 ? tally_.streams_beside_batches : tally_.streams);
    // Nothing may look at these bytes before the copy has run, so they can change now.
    for (const auto& [part, known] : upload.parts) {
        entity->version->write(part, known);
        entity->streams.push_back(part);
    }
    entity->version->written = Written::yes;
    ++entity->revision;
    if (one_in(3)) return;
    report_tickets();
    SERVED(vidmm_flush(rig.mm, queue));
    if (entity->streams.size() > upload.parts.size() || !one_in(3)) return;
    note("(waited)");
    for (uint32_t each = 0; each < rig.queue_count(); ++each) {
        if (family(each) == family(queue))
            OK(vidmm_wait(rig.mm, each, VIDMM_NO_LIMIT, VIDMM_NO_LIMIT));
    }
    entity->end_streams();
}

// As Work::read and Work::write, with barriers that leave the other subresources alone.
const uint8_t* Simulation::copy_subresource(Work& work, const vidmm_image_handles& image,
                                            const Spec& spec, const vidmm_region& region,
                                            const Bytes* written) {
    const devices::Functions& vk = rig.gpu.vk();
    const Scratch scratch = work.scratch(packing_of(spec, region).size());
    const VkImageLayout layout = written != nullptr ? VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
                                                    : VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL;
    VkCommandBuffer commands = work.commands_for(true);
    const auto transition = [&](VkImageLayout from, VkImageLayout to) {
        rig.test_commands->transition(commands, image.image,
                                      {region.aspect, region.mip, 1, region.layer, 1}, from, to);
    };
    const VkBufferImageCopy copy{
        .bufferOffset = scratch.offset,
        .imageSubresource = {region.aspect, region.mip, region.layer, 1},
        .imageOffset = {static_cast<int32_t>(region.x), static_cast<int32_t>(region.y),
                        static_cast<int32_t>(region.z)},
        .imageExtent = {region.width, region.height, region.depth}};
    transition(image.layout, layout);
    if (written != nullptr) {
        std::ranges::copy(*written, scratch.data);
        vk.vkCmdCopyBufferToImage(commands, scratch.buffer, image.image, layout, 1, &copy);
    } else {
        vk.vkCmdCopyImageToBuffer(commands, image.image, layout, scratch.buffer, 1, &copy);
    }
    transition(layout, image.layout);
    return scratch.data;
}

}  // namespace vidmm::test::simulation
