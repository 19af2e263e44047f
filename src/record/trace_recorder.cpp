#include "record/trace_recorder.hpp"

#include <algorithm>
#include <utility>

#include "vulkan/format_names.hpp"

namespace vidmm::record {
namespace {

constexpr size_t kWriteBytes = size_t{64} << 10;
constexpr size_t kMostHeldBytes = size_t{16} << 20;  // Behind a submit that may end a frame.
constexpr size_t kLongestName = 4096;
constexpr uint32_t kLargestExtent = 65536;  // These two are the trace format's.
constexpr uint64_t kLargestNumber = INT64_MAX;
constexpr uint64_t kRequestedEvents = VIDMM_RECORD_EVENTS & ~VIDMM_EVENTS_DEFAULT;
constexpr std::string_view kSubmitLine = "{\"op\":\"submit\"}\n";
constexpr std::string_view kFrameLine = "{\"op\":\"frame\"}\n";

// A trace has no samples, so they take their room as layers.
uint64_t layers_of(const VkImageCreateInfo& image) {
    return uint64_t{image.arrayLayers} * image.samples;
}

bool trace_can_describe(const VkImageCreateInfo& image) {
    const auto [width, height, depth] = image.extent;
    return !vulkan::known_format_name(image.format).empty() &&
           std::max<uint64_t>({width, height, depth, layers_of(image)}) <= kLargestExtent;
}

void describe_image(JsonLine& line, const VkImageCreateInfo& image) {
    line.text("format", vulkan::known_format_name(image.format));
    line.number("width", image.extent.width).number("height", image.extent.height);
    if (image.extent.depth != 1) line.number("depth", image.extent.depth);
    if (image.mipLevels != 1) line.number("mips", image.mipLevels);
    if (layers_of(image) != 1) line.number("layers", layers_of(image));
    constexpr VkImageUsageFlags kAttachment =
        VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    // Extended usage belongs to the views' formats, and the image's own may be compressed.
    if ((image.usage & kAttachment) != 0 &&
        (image.flags & VK_IMAGE_CREATE_EXTENDED_USAGE_BIT) == 0) {
        line.flag("target");
    }
}

bool belongs_in_trace(const vidmm_creation& creation) {
    if (creation.kind == VIDMM_KIND_GROUP || creation.kind == VIDMM_KIND_SET) return false;
    // A replay would put what lives in system memory into video memory.
    return creation.intent == VIDMM_INTENT_GPU || creation.intent == VIDMM_INTENT_STREAM ||
           (creation.flags & VIDMM_CREATE_DYNAMIC) != 0;
}

// Null for the preferred, so that a replay's --residence can change them.
const char* residence_word(const vidmm_creation& creation) {
    if ((creation.flags & VIDMM_CREATE_MOVABLE) != 0) {
        return (creation.flags & VIDMM_CREATE_VIDEO_MEMORY_ONLY) != 0 ? "pinned" : nullptr;
    }
    if (creation.residence == VIDMM_PINNED) return "pinned";
    return creation.residence == VIDMM_REQUIRED ? "required" : nullptr;
}

const char* priority_word(vidmm_offer_priority priority) {
    if (priority == VIDMM_OFFER_LOW) return "low";
    return priority == VIDMM_OFFER_HIGH ? "high" : "normal";
}

}  // namespace

TraceRecorder::TraceRecorder(TraceFile& file, uint32_t flags) : file_(file), flags_(flags) {
    line("trace").number("version", 1).end();
    finish();
}

void TraceRecorder::add(const vidmm_event& event) {
    has_requested_events_ |= (VIDMM_EVENT_BIT(event.kind) & kRequestedEvents) != 0;
    switch (event.kind) {
        case VIDMM_EVENT_CREATED: create(event); break;
        case VIDMM_EVENT_SUBMITTED: submit(event); break;
        case VIDMM_EVENT_FRAME: end_frame(); break;
        case VIDMM_EVENT_TRIMMED: line("trim").end(); break;
        case VIDMM_EVENT_BUDGET_SET:
            if ((flags_ & VIDMM_RECORD_BUDGET_CHANGES) != 0) {
                line("budget").number("bytes", std::min(event.bytes, kLargestNumber)).end();
            }
            break;
        default:
            if (const auto found = resources_.find(event.resource); found != resources_.end()) {
                change(found->second, event);
            }
    }
    write_out();
}

void TraceRecorder::finish() {
    file_.write(text_);
    text_.clear();
    last_submit_.reset();
}

void TraceRecorder::write_out() {
    if (text_.size() >= kMostHeldBytes) last_submit_.reset();
    const size_t settled = last_submit_.value_or(text_.size());
    if (settled < kWriteBytes) return;
    file_.write(std::string_view(text_).substr(0, settled));
    text_.erase(0, settled);
    if (last_submit_) last_submit_ = 0;
}

void TraceRecorder::create(const vidmm_event& event) {
    const vidmm_creation& creation = *event.creation;
    if (!belongs_in_trace(creation)) return;
    Resource resource{
        .id = next_id_++, .bytes = event.bytes, .is_raw = creation.kind == VIDMM_KIND_MEMORY};
    has_objects_ |= !resource.is_raw;
    if (creation.image != nullptr) {
        resource.form = trace_can_describe(*creation.image) ? Form::image : Form::image_as_buffer;
    }
    // In a trace, only dynamic buffers are mapped.
    resource.is_dynamic =
        (creation.flags & VIDMM_CREATE_DYNAMIC) != 0 || creation.intent == VIDMM_INTENT_STREAM;
    resource.is_filling = !resource.is_dynamic;
    resources_[event.resource] = resource;

    JsonLine out = line(resource.form == Form::image ? "image" : "buffer");
    out.number("id", resource.id);
    if (resource.form == Form::image) {
        describe_image(out, *creation.image);
    } else {
        out.number("size", resource.bytes);
    }
    if (resource.is_dynamic) out.flag("dynamic");
    if (const char* residence = residence_word(creation)) out.text("residence", residence);
    const std::string_view name = event.name;
    if (!name.empty()) out.text("name", name.substr(0, kLongestName));
    out.end();
}

void TraceRecorder::change(Resource& resource, const vidmm_event& event) {
    switch (event.kind) {
        case VIDMM_EVENT_USED: use(resource, event.access); break;
        case VIDMM_EVENT_TOUCHED:
        case VIDMM_EVENT_PREFETCHED:
            if (resource.is_raw) touch(resource);
            break;
        case VIDMM_EVENT_PINNED: pinned_[resource.id] = &resource; break;
        case VIDMM_EVENT_UNPINNED: pinned_.erase(resource.id); break;
        case VIDMM_EVENT_WRITTEN: note_write(resource, event); break;
        case VIDMM_EVENT_RENAMED:
            // A rename that is still on its way when its resource is offered has nothing to show.
            if (resource.is_offered) break;
            if (event.region != nullptr) {
                write(resource, *event.region, "discard");
            } else {
                write(resource, std::exchange(resource.discarded, std::nullopt), "discard");
            }
            if (event.batch != 0) use(resource, VIDMM_READ);
            break;
        case VIDMM_EVENT_OFFERED:
            resource.is_offered = true;
            line("offer")
                .number("id", resource.id)
                .text("priority", priority_word(event.offer_priority))
                .end();
            break;
        case VIDMM_EVENT_RECLAIMED:
            resource.is_offered = false;
            resource.referenced_in = 0;
            resource.is_filling |= event.contents == VIDMM_DISCARDED && !resource.is_dynamic;
            line("reclaim").number("id", resource.id).end();
            break;
        case VIDMM_EVENT_DESTROYED:
            line("destroy").number("id", resource.id).end();
            pinned_.erase(resource.id);
            resources_.erase(event.resource);
            break;
        default: break;
    }
}

void TraceRecorder::use(Resource& resource, uint32_t access) {
    resource.is_filling = false;
    reference(resource, access);
}

void TraceRecorder::touch(Resource& resource) {
    // Every relocation copies. A replay would keep a clean copy of what is only read.
    use(resource, VIDMM_WRITE);
    // The work that it stands for needs no ticket, so the frame has to end after this line.
    last_submit_.reset();
}

// One line for each resource: a replay can split its batch only between lines.
void TraceRecorder::reference(Resource& resource, uint32_t access) {
    if (std::exchange(resource.referenced_in, submission_) != submission_) resource.access = 0;
    access |= VIDMM_READ;
    if ((access & ~resource.access) == 0) return;
    resource.access |= access;
    line("use").list((access & VIDMM_WRITE) != 0 ? "write" : "read", {resource.id}).end();
}

void TraceRecorder::note_write(Resource& resource, const vidmm_event& event) {
    if ((event.lock_flags & VIDMM_LOCK_DISCARD) != 0) {
        resource.discarded = *event.region;
    } else if (!resource.is_filling) {
        const bool is_append = (event.lock_flags & VIDMM_LOCK_NO_OVERWRITE) != 0;
        const vidmm_region bytes{.size = std::min(event.bytes, resource.bytes)};
        write(resource, resource.form == Form::image_as_buffer ? bytes : *event.region,
              is_append ? "no_overwrite" : nullptr);
    }
}

void TraceRecorder::write(Resource& resource, const std::optional<vidmm_region>& region,
                          const char* mode) {
    resource.referenced_in = 0;
    JsonLine out = line("write");
    out.number("id", resource.id);
    if (region && resource.form == Form::image) {
        if (region->mip != 0) out.number("mip", region->mip);
        if (region->layer != 0) out.number("layer", region->layer);
        out.list("box",
                 {region->x, region->y, region->z, region->width, region->height, region->depth});
    } else if (region && (region->size != 0 || resource.form == Form::buffer)) {
        if (region->offset != 0) out.number("offset", region->offset);
        out.number("size", region->size);
    }
    if (mode != nullptr) out.text("mode", mode);
    out.end();
}

void TraceRecorder::submit(const vidmm_event& event) {
    has_batches_ |= event.batch != 0 && has_objects_;
    uint64_t& latest = signal_values_.at(event.queue);
    if (std::exchange(latest, event.signal_value) == event.signal_value) return;
    end_submission(kSubmitLine);
    last_submit_ = text_.size() - kSubmitLine.size();
}

void TraceRecorder::end_submission(std::string_view last_line) {
    // A trace has no pins, but what a batch references does not move either. These come last, so
    // that no write has to split the submission for them.
    for (const auto& [id, resource] : pinned_) reference(*resource, VIDMM_READ);
    text_ += last_line;
    ++submission_;
}

void TraceRecorder::end_frame() {
    if (last_submit_) {
        text_.replace(*last_submit_, kSubmitLine.size(), kFrameLine);
        last_submit_.reset();
    } else {
        end_submission(kFrameLine);
    }
}

}  // namespace vidmm::record
