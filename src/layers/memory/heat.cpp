#include "layers/memory/heat.hpp"

#include "layers/environment.hpp"

namespace vidmm::layers::memory {

Heat::Heat(const Context& context, const DevicePlan& plan, Records& records, Backend* backend)
    : context_(context),
      records_(records),
      backend_(backend),
      is_followed_(plan.tier >= Tier::buffers || plan.sets_priorities ||
                   !context.options().trace_path.empty()) {
    if (plan.sets_priorities) priorities_.emplace(context);
    try {
        if (!context.options().trace_path.empty())
            trace_.emplace(context.options().trace_path, plan.may_present);
    } catch (const std::system_error& error) {
        say(error.what());
    }
}

void Heat::add(Resource& resource) {
    if (!context_.gpu.is_video_type(resource.allocation->type)) return;
    if (trace_) trace_->add(resource);
    resource.bound_at = context_.statistics.submissions;
    resource.is_watched = trace_ || priorities_ || resource.is_on_pages();
    uses.watched_count += resource.is_watched ? 1 : 0;
}

void Heat::remove(Resource& resource) {
    if (!resource.is_watched) return;
    --uses.watched_count;
    reachable_.erase(&resource);
    if (trace_) trace_->remove(resource);
}

void Heat::note_reachable(const Use& use) {
    found_.clear();
    uses.resolve(use, 0, found_);
    for (const Use& one : found_) {
        Resource* resource = records_.resource(one.kind == Use::Kind::image, one.handle);
        if (resource == nullptr || !resource->is_watched || resource->is_named ||
            !reachable_.insert(resource).second)
            continue;
        // With all of these equally warm, the program's own priority is all there is to go by.
        if (const std::optional<float> priority = resource->allocation->priority;
            priority && resource->is_on_pages())
            backend_->core().set_priority(resource->pages, priority_of(*priority));
    }
}

void Heat::count(Resource& resource, const Use& use) {
    if (trace_) trace_->use(resource, use.is_write);
    if (priorities_ && !resource.allocation->is_freed) priorities_->note_use(resource.allocation);
    // Filling a new resource is no reason to write another back.
    constexpr uint64_t kSubmissionsToFill = 8;
    if (use.is_transfer && use.is_write &&
        context_.statistics.submissions - resource.bound_at <= kSubmissionsToFill)
        return;
    const uint64_t begin = use.begin * Use::kUnit;
    const uint64_t end = std::min(use.end * Use::kUnit, resource.size);
    if (resource.is_on_pages() && begin < end)
        touched_.push_back(
            {resource.pages, {resource.page_offset + begin, resource.page_offset + end}});
}

void Heat::note_submission(std::span<const VkCommandBuffer> commands) {
    const bool is_ample = !trace_ && !priorities_ && (backend_ == nullptr || !backend_->is_short());
    uses.is_memory_ample.store(is_ample, std::memory_order_relaxed);
    if (uses.is_needed() && !is_ample) {
        found_.clear();
        touched_.clear();
        for (VkCommandBuffer one : commands)
            uses.resolve(Use::of(Use::Kind::commands, bits_of(one)),
                         context_.statistics.submissions, found_);
        for (const Use& use : found_) {
            Resource* resource = records_.resource(use.kind == Use::Kind::image, use.handle);
            if (resource == nullptr || !resource->is_watched) continue;
            if (!use.is_transfer && !std::exchange(resource->is_named, true))
                reachable_.erase(resource);
            count(*resource, use);
        }
        for (Resource* resource : reachable_) count(*resource, {});
        if (!touched_.empty()) backend_->core().touch_pages(touched_);
    }
    if (priorities_) priorities_->end_submission();
    if (trace_) trace_->submit();
}

}  // namespace vidmm::layers::memory
