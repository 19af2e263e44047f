#include "support/own_objects.hpp"

#include <utility>

namespace vidmm::test {

bool overlap(const vidmm_memory_range& a, const vidmm_memory_range& b) {
    return a.memory == b.memory && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

bool is_same_range(const vidmm_memory_range& a, const vidmm_memory_range& b) {
    return a.memory == b.memory && a.offset == b.offset && a.size == b.size && a.data == b.data &&
           a.memory_type == b.memory_type;
}

vidmm_memory_range range_of(Rig& rig, vidmm_resource memory) {
    vidmm_memory_range range{};
    OK(vidmm_get_memory(rig.mm, memory, &range));
    return range;
}

OwnObjects::~OwnObjects() {
    const devices::Functions& vk = rig.gpu.vk();
    // The checks of running work point here, so they must be over.
    rig.emulation().clear_faults();
    vk.vkDeviceWaitIdle(rig.gpu.device());
    try {
        rig.test_commands->collect();
    } catch (const Failure& failure) {
        rig.report(failure.what());
    }
    for (const vidmm_binding& made : made_) {
        vk.vkDestroyBuffer(rig.gpu.device(), made.buffer.buffer, nullptr);
        vk.vkDestroyImage(rig.gpu.device(), made.image.image, nullptr);
    }
}

vidmm_resource OwnObjects::create(const Spec& spec) {
    Object object{make(spec)};
    vidmm_memory_desc desc{.flags = spec.flags | VIDMM_CREATE_MOVABLE,
                           .intent = spec.intent,
                           .priority = spec.priority,
                           .name = spec.name,
                           .tag = spec.tag};
    const devices::Functions& vk = rig.gpu.vk();
    if (spec.is_image()) {
        vk.vkGetImageMemoryRequirements(rig.gpu.device(), object.binding.image.image,
                                        &desc.requirements);
    } else {
        desc.flags |= VIDMM_CREATE_LINEAR;
        vk.vkGetBufferMemoryRequirements(rig.gpu.device(), object.binding.buffer.buffer,
                                         &desc.requirements);
    }
    vidmm_resource memory = 0;
    OK(vidmm_allocate_memory(rig.mm, &desc, &memory));
    OK(vidmm_get_memory(rig.mm, memory, &object.range));
    require_free(object.range);

    Work work(rig);
    bind(work, spec, object);
    for (const vidmm_region& part : parts_of(spec)) {
        work.write(object.binding, spec, part, pattern(memory, spec, part));
    }
    work.submit();
    entries_[memory] = {spec, object, {}};
    return memory;
}

Resources OwnObjects::create(size_t count, const Spec& spec) {
    Resources memories(count);
    for (vidmm_resource& memory : memories) memory = create(spec);
    rig.drain();
    return memories;
}

void OwnObjects::destroy(vidmm_resource memory) {
    rig.destroy(memory);
    entries_.erase(memory);
}

Resources OwnObjects::keep_every(size_t step, const Resources& memories) {
    Resources rest;
    for (size_t i = 0; i < memories.size(); ++i) {
        i % step == 0 ? rest.push_back(memories[i]) : destroy(memories[i]);
    }
    return rest;
}

const vidmm_memory_range& OwnObjects::range(vidmm_resource memory) const {
    return entries_.at(memory).now.range;
}

std::vector<vidmm_relocation> OwnObjects::propose() {
    rig.maintain();
    std::vector<vidmm_relocation> moves = rig.notices().relocations;
    for (size_t i = 0; i < moves.size(); ++i) {
        const Entry& entry = entries_.at(moves[i].memory);
        REQUIRE(moves[i].tag == entry.spec.tag);
        REQUIRE(is_same_range(moves[i].from, entry.now.range));
        REQUIRE(moves[i].to.size == moves[i].from.size);
        require_free(moves[i].to);
        for (size_t k = 0; k < i; ++k) {
            REQUIRE(moves[k].memory != moves[i].memory && !overlap(moves[k].to, moves[i].to));
        }
    }
    return moves;
}

void OwnObjects::accept(Work& work, const vidmm_relocation& move) {
    OK(vidmm_accept(work.batch(), move.memory));
    Entry& entry = entries_.at(move.memory);
    entry.before = std::exchange(entry.now, {make(entry.spec)});
    OK(vidmm_get_memory(rig.mm, move.memory, &entry.now.range));
    REQUIRE(is_same_range(entry.now.range, move.to));
    bind(work, entry.spec, entry.now);
    copy(work, entry.spec, entry.before.binding, entry.now.binding);
    retiring_.push_back(move.from);
    work.check_later([this, from = move.from] { forget(from); });
}

void OwnObjects::revert(vidmm_resource memory) {
    Entry& entry = entries_.at(memory);
    entry.now = entry.before;
    forget(entry.now.range);
    REQUIRE(is_same_range(range_of(rig, memory), entry.now.range));
}

std::vector<vidmm_relocation> OwnObjects::frame(const std::function<Answer()>& answer) {
    std::vector<vidmm_relocation> moves = propose();
    Work copies(rig);
    for (const vidmm_relocation& move : moves) {
        const Answer given = answer();
        if (given == Answer::accept) accept(copies, move);
        if (given == Answer::decline) OK(vidmm_decline(rig.mm, move.memory));
        if (given == Answer::abandon) {
            Work doomed(rig);
            accept(doomed, move);
            doomed.abandon();
            revert(move.memory);
        }
    }
    copies.submit();
    return moves;
}

std::vector<vidmm_relocation> OwnObjects::frame(Answer answer) {
    return frame([answer] { return answer; });
}

void OwnObjects::settle(int frames) {
    for (int i = 0; i < frames; ++i) {
        frame();
        rig.drain();
    }
}

void OwnObjects::expect(Work& work, vidmm_resource memory) {
    const Entry& entry = entries_.at(memory);
    work.expect(entry.now.binding, entry.spec, memory);
}

void OwnObjects::verify() {
    Work work(rig);
    for (const auto& [memory, entry] : entries_) {
        REQUIRE(is_same_range(range_of(rig, memory), entry.now.range));
        expect(work, memory);
    }
    work.submit();
    rig.drain();
}

VkImageCreateInfo OwnObjects::info_of(const Spec& image) {
    VkImageCreateInfo info = image_info(image);
    info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    return info;
}

vidmm_binding OwnObjects::make(const Spec& spec) {
    const devices::Functions& vk = rig.gpu.vk();
    vidmm_binding binding{};
    if (spec.is_image()) {
        const VkImageCreateInfo info = info_of(spec);
        INSIST(vk.vkCreateImage(rig.gpu.device(), &info, nullptr, &binding.image.image));
        binding.image.layout = VK_IMAGE_LAYOUT_GENERAL;
    } else {
        VkBufferCreateInfo info = buffer_info(spec);
        info.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
        INSIST(vk.vkCreateBuffer(rig.gpu.device(), &info, nullptr, &binding.buffer.buffer));
    }
    return made_.emplace_back(binding);
}

void OwnObjects::bind(Work& work, const Spec& spec, const Object& object) {
    const devices::Functions& vk = rig.gpu.vk();
    const auto& [binding, range] = object;
    if (spec.is_image()) {
        INSIST(vk.vkBindImageMemory(rig.gpu.device(), binding.image.image, range.memory,
                                    range.offset));
        rig.test_commands->transition(work.commands_for(true), binding.image.image,
                                      aspects_of(spec.format), VK_IMAGE_LAYOUT_UNDEFINED,
                                      binding.image.layout);
    } else {
        INSIST(vk.vkBindBufferMemory(rig.gpu.device(), binding.buffer.buffer, range.memory,
                                     range.offset));
    }
}

void OwnObjects::copy(Work& work, const Spec& spec, const vidmm_binding& from,
                      const vidmm_binding& to) {
    if (!spec.is_image()) return work.copy(from.buffer, to.buffer, {.size = spec.size});
    for (const vidmm_region& part : parts_of(spec)) {
        const VkImageSubresourceLayers layers{part.aspect, part.mip, part.layer, 1};
        const VkImageCopy region{layers, {}, layers, {}, {part.width, part.height, part.depth}};
        rig.gpu.vk().vkCmdCopyImage(work.commands_for(true), from.image.image, from.image.layout,
                                    to.image.image, to.image.layout, 1, &region);
    }
}

void OwnObjects::require_free(const vidmm_memory_range& range) {
    rig.test_commands->collect();
    for (const auto& [memory, entry] : entries_) REQUIRE(!overlap(range, entry.now.range));
    for (const vidmm_memory_range& retiring : retiring_) REQUIRE(!overlap(range, retiring));
}

void OwnObjects::forget(const vidmm_memory_range& range) {
    retiring_.remove_if([&](const vidmm_memory_range& one) { return is_same_range(one, range); });
}

}  // namespace vidmm::test
