// The large simulation's steps that make, end, copy and manage resources.
#include <algorithm>
#include <utility>

#include "api/simulation/large/large_simulation.hpp"
#include "api/simulation/large/mappings.hpp"

namespace vidmm::test::simulation {
namespace {

constexpr size_t kMostItems = 400;
// The CPU touches these bytes, so they have to be few.
constexpr uint64_t kMostMappedBytes = 2 * MiB;
constexpr uint64_t kMostCopiedBytes = 2 * MiB;

void shape_as_image(Spec& spec) {
    constexpr uint64_t kMostSide = 8192;
    const uint64_t texels = spec.size / 4;
    uint64_t width = 8;
    while (width < kMostSide && width * width < texels) width *= 2;
    const uint64_t rows = texels / width;
    const uint64_t layers = (rows + kMostSide - 1) / kMostSide;
    spec.format = kRgba8;
    spec.usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    spec.width = static_cast<uint32_t>(width);
    spec.height = static_cast<uint32_t>(rows / layers);
    spec.layers = static_cast<uint32_t>(layers);
}

std::string spec_text(const Spec& spec) {
    std::string text = std::array{"pinned", "preferred", "required", "stable"}.at(spec.residence);
    text += std::array{"", " upload", " readback", " stream"}.at(spec.intent);
    if ((spec.flags & VIDMM_CREATE_DYNAMIC) != 0) text += " dynamic";
    if ((spec.flags & VIDMM_CREATE_DEDICATED) != 0) text += " dedicated";
    if ((spec.flags & VIDMM_CREATE_VIDEO_MEMORY_ONLY) != 0) text += " video-only";
    if ((spec.flags & VIDMM_CREATE_MOVABLE) != 0) return text + " raw memory";
    if (spec.is_image()) return text + (spec.format == kRgba8 ? " image" : " depth image");
    return text + ((spec.flags & VIDMM_CREATE_SLICE) != 0 ? " slice" : " buffer");
}

bool can_copy(const Spec& spec) {
    return (spec.flags & VIDMM_CREATE_MOVABLE) == 0 && (!spec.is_image() || spec.format == kRgba8);
}

}  // namespace

Spec LargeSimulation::draw_spec(uint64_t size) {
    const bool is_required = dice_.below(100) < setting_.required_percent;
    Spec spec{.size = std::min(size, largest_resource_),
              .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT,
              .residence = is_required ? VIDMM_REQUIRED : VIDMM_PREFERRED,
              .tag = serial_};
    if (dice_.one_in(8)) spec.priority = dice_.one_in(2) ? VIDMM_PRIORITY_LOW : VIDMM_PRIORITY_HIGH;
    if (setting_.is_engine && dice_.below(100) < setting_.raw_percent) {
        spec.residence = VIDMM_PREFERRED;
        spec.flags = VIDMM_CREATE_MOVABLE;
        if (dice_.one_in(2)) spec.flags |= VIDMM_CREATE_LINEAR;
        if (dice_.one_in(16)) spec.flags |= VIDMM_CREATE_DEDICATED;
        if (setting_.has_pinned && dice_.one_in(12)) spec.flags |= VIDMM_CREATE_VIDEO_MEMORY_ONLY;
        return spec;
    }
    if (setting_.has_pinned && dice_.one_in(size > budget_ / 8 ? 12 : 8)) {
        spec.residence = VIDMM_PINNED;
    }
    if (setting_.has_mapped && dice_.one_in(8)) {
        spec.size = dice_.spread(256, std::min(kMostMappedBytes, budget_ / 128));
        // Some devices have no video memory that can be mapped.
        if (spec.residence == VIDMM_REQUIRED) spec.residence = VIDMM_PREFERRED;
        if (dice_.one_in(2)) {
            spec.flags = VIDMM_CREATE_DYNAMIC;
        } else {
            spec.intent = static_cast<vidmm_intent>(dice_.between(1, 3));
        }
        return spec;
    }
    const bool can_bind = (rig.family_of(kGraphics).queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0;
    if (setting_.has_stable && can_bind && dice_.one_in(4)) {
        spec.residence = VIDMM_STABLE;
        if (dice_.one_in(4)) spec.size = std::min(2 * size, largest_resource_);
        return spec;
    }
    const uint64_t kind = setting_.sizes == Sizes::tensors ? dice_.between(3, 9) : dice_.below(10);
    // The device's padding must not take an image past its limits.
    if (kind < 3 && spec.size < largest_resource_ / 10 * 9) {
        shape_as_image(spec);
        // Most devices keep depth only in video memory, so it leaves as a buffer.
        if (spec.residence == VIDMM_REQUIRED && dice_.one_in(4)) {
            spec.format = VK_FORMAT_D32_SFLOAT;
            spec.usage = VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
        }
    } else if (kind < 5) {
        spec.flags = VIDMM_CREATE_SLICE;
    }
    if (spec.flags == 0 && dice_.one_in(16)) spec.flags = VIDMM_CREATE_DEDICATED;
    if (spec.residence == VIDMM_PINNED && dice_.one_in(2)) {
        spec.flags |= VIDMM_CREATE_VIDEO_MEMORY_ONLY;
    }
    return spec;
}

uint64_t LargeSimulation::measure(const Spec& spec) {
    if (!spec.is_image()) return spec.size;
    const devices::Functions& vk = rig.gpu.vk();
    const VkImageCreateInfo info = image_info(spec);
    VkImage image = VK_NULL_HANDLE;
    REQUIRE(vk.vkCreateImage(rig.gpu.device(), &info, nullptr, &image) == VK_SUCCESS);
    VkMemoryRequirements requirements{};
    vk.vkGetImageMemoryRequirements(rig.gpu.device(), image, &requirements);
    vk.vkDestroyImage(rig.gpu.device(), image, nullptr);
    return requirements.size;
}

void LargeSimulation::make_way_for(uint64_t size) {
    // Now and then the program asks for more than it should.
    const uint64_t goal = dice_.one_in(25) ? UINT64_MAX : setting_.live_goal;
    const auto is_full = [&] {
        return !items_.empty() && (items_.size() >= kMostItems || live_bytes_ + size > goal);
    };
    if (setting_.sizes == Sizes::alternating && is_full() && dice_.one_in(4)) {
        const uint64_t parity = dice_.below(2);
        while (Item* item = pick([&](const Item& one) { return one.serial % 2 == parity; })) {
            remove(*item);
        }
    }
    while (is_full()) {
        if (setting_.sizes == Sizes::tensors) {
            remove(*std::ranges::min_element(items_, {}, &Item::dies_at));
        } else {
            destroy();
        }
    }
}

// Null if the creation was refused or abandoned.
LargeSimulation::Item* LargeSimulation::add_item(const Item& draft) {
    Item made = draft;
    const std::string text =
        "create " + made.name() + ", a " + spec_text(made.spec) + " of " + size_text(made.size);
    const auto call = [&] {
        return made.is_raw() ? allocate_raw(made)
                             : create_resource(rig.mm, planted_spec(made.spec), &made.handle);
    };
    if (!serve({text, Purpose::create, {&made}, call})) return nullptr;
    live_bytes_ += made.size;
    return &items_.emplace_back(made);
}

void LargeSimulation::create() {
    Item draft{.serial = ++serial_};
    draft.spec = draw_spec(setting_.draw_size(dice_, serial_));
    draft.size = measure(draft.spec);
    draft.dies_at = serial_ + (dice_.one_in(5) ? dice_.spread(16, 512) : dice_.between(1, 4));
    make_way_for(draft.size);
    Item* item = add_item(draft);
    if (item == nullptr || dice_.one_in(8)) return;

    // An operation of a compiler reads some tensors, and writes a new one.
    Items operands;
    if (setting_.sizes == Sizes::tensors) operands = pick_many(dice_.below(4), budget_, {item});
    operands.push_back(item);
    if (!reference(operands, true) && dice_.one_in(2)) remove(*item);
}

// Asks for a little more than is left of all memory together.
void LargeSimulation::overreach() {
    const uint64_t capacity = budget_ + setting_.system_heap;
    const uint64_t size =
        capacity - std::min(capacity, live_bytes_) + dice_.percent_of(budget_, 1, 30);
    if (size > std::min(budget_ / 10 * 9, largest_resource_)) return;
    const Spec spec{.size = size, .residence = VIDMM_REQUIRED, .tag = ++serial_};
    Item* item = add_item({.serial = serial_, .spec = spec, .size = size});
    if (item == nullptr) return;
    reference({item}, true);
    remove(*item);
}

void LargeSimulation::remove(Item& item) {
    log("  destroy " + item.name());
    for (size_t slot = 0; slot < kBatches; ++slot) {
        if (is_referenced(item, slot)) batches_[slot].orphaned_bytes += item.size;
    }
    rig.destroy(item.handle);
    live_bytes_ -= item.size;
    items_.remove_if([&](const Item& one) { return &one == &item; });
}

void LargeSimulation::destroy() {
    if (Item* item = pick([](const Item&) { return true; })) remove(*item);
}

void LargeSimulation::offer() {
    Item* item = pick([](const Item& one) {
        return one.is_available() && !one.is_member && !one.rename && !one.is_stable() &&
               !one.is_raw() && !one.pinned_at;
    });
    if (item == nullptr) return;
    log("  " + item->name());
    rig.offer({item->handle}, static_cast<vidmm_offer_priority>(dice_.below(4)));
    item->is_offered = true;
}

void LargeSimulation::reclaim() {
    Item* item = pick([](const Item& one) { return one.is_offered; });
    if (item == nullptr) return;
    const bool is_intact = rig.reclaim(item->handle) == VIDMM_INTACT;
    log("  " + item->name() + (is_intact ? " is intact" : " was discarded"));
    item->is_offered = false;
    item->has_contents = item->has_contents && is_intact;
}

void LargeSimulation::change_membership() {
    // Required members keep their blocks, and too many would leave every request in the margin.
    const bool leaves = dice_.one_in(required_member_bytes() > budget_ / 8 ? 1 : 4);
    Item* item = pick([&](const Item& one) {
        return one.is_member == leaves && one.is_available() && !one.is_dynamic() && !one.is_raw();
    });
    if (item == nullptr) return;
    if (leaves) {
        log("  " + item->name() + " leaves");
        OK(vidmm_set_remove(rig.mm, set_, item->handle));
        for (size_t slot = 0; slot < kBatches; ++slot) {
            if (batches_[slot].references_set) batches_[slot].orphaned_bytes += item->size;
        }
        item->is_member = false;
        return;
    }
    const auto call = [&] { return vidmm_set_add(rig.mm, set_, item->handle, nullptr); };
    item->is_member = serve({"add " + item->name(), Purpose::join, {item}, call});
}

vidmm_region LargeSimulation::draw_region(const Spec& spec) {
    const uint64_t bytes = dice_.spread(256, kMostCopiedBytes);
    if (!spec.is_image()) return {.size = std::min(bytes, spec.size)};
    const uint64_t rows = std::clamp<uint64_t>(bytes / 4 / spec.width, 1, spec.height);
    return {.aspect = VK_IMAGE_ASPECT_COLOR_BIT,
            .width = spec.width,
            .height = static_cast<uint32_t>(rows),
            .depth = 1};
}

// Leaves the call to be filled in.
LargeSimulation::Request LargeSimulation::copy_request(const char* verb, Item& item,
                                                       const vidmm_region& region,
                                                       bool reads) const {
    const uint64_t bytes = packing_of(item.spec, region).size();
    bool is_busy = false;
    for (size_t slot = 0; slot < kBatches; ++slot) is_busy = is_busy || is_referenced(item, slot);
    // One round may go to the batch that references it, and one to the GPU's copy for the CPU.
    return {.text = verb + (" " + size_text(bytes)) + " of " + item.name(),
            .purpose = Purpose::copy,
            .items = {&item},
            .transient_bytes = bytes,
            .extra_rounds = (is_busy ? 1 : 0) + (reads ? 1 : 0)};
}

void LargeSimulation::upload() {
    Item* item = pick([](const Item& one) { return one.is_available() && can_copy(one.spec); });
    if (item == nullptr) return;
    const vidmm_region region = draw_region(item->spec);
    Request request = copy_request("upload", *item, region, false);
    bytes_.resize(kMostCopiedBytes);
    request.call = [&] {
        return vidmm_upload(rig.mm, item->handle, &region, bytes_.data(), request.transient_bytes);
    };
    if (serve(request)) item->has_contents = true;
}

void LargeSimulation::download() {
    Item* item = pick([](const Item& one) { return one.is_available() && can_copy(one.spec); });
    if (item == nullptr) return;
    const vidmm_region region = draw_region(item->spec);
    Request request = copy_request("download", *item, region, true);
    bytes_.resize(kMostCopiedBytes);
    request.call = [&] {
        return vidmm_download(rig.mm, item->handle, &region, bytes_.data(),
                              request.transient_bytes);
    };
    serve(request);
}

void LargeSimulation::lock() {
    Item* item = pick([](const Item& one) {
        return one.is_available() && can_copy(one.spec) && !one.is_member && !one.rename;
    });
    if (item == nullptr) return;
    const vidmm_lock_desc desc{.flags = dice_.one_in(2) ? uint32_t{VIDMM_LOCK_READ_ONLY} : 0,
                               .region = draw_region(item->spec)};
    Request request = copy_request("lock", *item, desc.region, true);
    vidmm_mapping mapping{};
    request.call = [&] { return vidmm_lock(rig.mm, item->handle, &desc, &mapping); };
    if (serve(request)) item->lock = {mapping.cookie, block_of(rig, memory_at(mapping.data))};
}

void LargeSimulation::unlock() {
    Item* item = pick([](const Item& one) { return one.lock.has_value(); });
    if (item == nullptr) return;
    log("  " + item->name());
    const uint64_t cookie = std::exchange(item->lock, std::nullopt).value().cookie;
    OK(vidmm_unlock(rig.mm, item->handle, cookie));
}

// Such a lock never asks for a submit, so it is not a request. Its rename keeps a block.
void LargeSimulation::discard_ahead() {
    Item* item = pick([](const Item& one) { return one.is_dynamic() && one.is_available(); });
    if (item == nullptr) return;
    if (const std::optional<Hold> pending = std::exchange(item->rename, std::nullopt)) {
        log("  " + item->name() + " is renamed");
        OK(vidmm_rename(rig.mm, item->handle, pending->cookie));
        for (size_t slot = 0; slot < kBatches; ++slot) {
            if (is_referenced(*item, slot)) batches_[slot].orphaned_bytes += item->size;
        }
        return;
    }
    const vidmm_lock_desc desc{.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC};
    vidmm_mapping mapping{};
    const vidmm_result answer =
        rig.attempt(CALL(vidmm_lock(rig.mm, item->handle, &desc, &mapping)));
    log("  " + item->name() + " is discarded ahead: " + vidmm_result_name(answer));
    REQUIRE(answer == VIDMM_OK || answer == VIDMM_STILL_DRAWING ||
            answer == VIDMM_ERROR_OUT_OF_VIDEO_MEMORY ||
            answer == VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY);
    if (answer != VIDMM_OK) return;
    item->rename = {mapping.cookie, block_of(rig, memory_at(mapping.data))};
    rig.unlock(item->handle, mapping);
}

void LargeSimulation::change_budget() {
    const uint64_t least_percent = setting_.is_one_heap ? 85 : 40;
    const uint64_t bytes =
        dice_.one_in(2) ? setting_.budget : dice_.percent_of(setting_.budget, least_percent, 100);
    if (setting_.is_generic && dice_.one_in(3)) {
        log("  the driver reports " + size_text(bytes));
        rig.emulation().set_reported_budget(rig.emulation().video_heap(), bytes);
        // The manager may take a small rise for noise.
        driver_budget_ = bytes - std::min(bytes, 16 * MiB);
        maintain();
        return;
    }
    log("  " + size_text(bytes));
    budget_ = bytes;
    rig.set_budget(bytes);
}

}  // namespace vidmm::test::simulation
