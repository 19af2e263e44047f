// A small pinned resource without a name is made by a short way, which must end as the long one
// does. An empty name takes the long way.
#include <random>
#include <string_view>

#include "support/testing.hpp"

namespace vidmm::test {
namespace {

using Random = std::minstd_rand;

template <class T>
T any_of(Random& random, std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
}

// The next of its kind then finds something in the thread's stock.
void stock_up(Rig& rig, const Spec& spec) {
    rig.destroy(rig.create(spec));
}

Spec draw_plain(Random& random, const Rig& rig) {
    Spec spec{.size = 1 + random() % (64 * KiB) % (1U << random() % 17),
              .residence = VIDMM_PINNED,
              .priority = static_cast<vidmm_priority>(static_cast<int>(random() % 5) - 2),
              .queue = static_cast<uint32_t>(random() % rig.queue_count()),
              .name = nullptr,
              .tag = random()};
    if (random() % 3 == 0) {
        spec.format = any_of(random, {kRgba8, VK_FORMAT_R8_UNORM});
        spec.width = any_of(random, {4U, 16U, 33U});
        spec.height = any_of(random, {4U, 16U});
        spec.mips = any_of(random, {1U, 3U});
        spec.layers = any_of(random, {1U, 2U});
        spec.resting_layout = any_of(random, {VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_GENERAL});
        return spec;
    }
    spec.flags = any_of<uint32_t>(random, {0, VIDMM_CREATE_SLICE});
    spec.intent = static_cast<vidmm_intent>(random() % 4);
    spec.alignment = any_of(random, {0U, 0U, 16U, 4096U});
    spec.usage = any_of<VkFlags>(
        random, {VK_BUFFER_USAGE_VERTEX_BUFFER_BIT, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT});
    return spec;
}

// What a program can find out about a resource, but for its place.
std::vector<uint64_t> traits_of(Rig& rig, vidmm_resource resource) {
    const vidmm_resource_info info = rig.query(resource);
    std::vector<uint64_t> traits{info.kind,
                                 info.residence,
                                 static_cast<uint64_t>(info.priority),
                                 info.size,
                                 info.tag,
                                 info.memory_type,
                                 info.parent,
                                 rig.emulation().memory_info(info.memory)->is_dedicated};
    if (info.kind == VIDMM_KIND_MEMORY) return traits;
    Work work(rig, rig.spec_of(resource).queue);
    const vidmm_binding binding = work.use(resource);
    traits.insert(
        traits.end(),
        {binding.buffer.size, binding.buffer.data != nullptr, binding.buffer.address != 0,
         static_cast<uint64_t>(binding.image.layout), binding.image.view != VK_NULL_HANDLE});
    return traits;
}

TEST_ON_BOTH(Plain, BuffersAndImagesEndAsTheLongWayMakesThem) {
    Rig rig({.driver = driver, .profile = Profile::noncoherent});
    Random random(1);
    for (int round = 0; round < (driver == Driver::host ? 300 : 40); ++round) {
        SCOPED_TRACE(round);
        Spec spec = draw_plain(random, rig);
        stock_up(rig, spec);
        const vidmm_resource plain = rig.create_filled(spec);
        spec.name = "";
        const vidmm_resource named = rig.create_filled(spec);
        EXPECT_EQ(traits_of(rig, plain), traits_of(rig, named));
        EXPECT_EQ(rig.query(plain).memory_offset % std::max(spec.alignment, 1U), 0U);
        rig.verify({plain, named});
        rig.destroy(plain);
        rig.destroy(named);
    }
}

TEST(Plain, RawMemoryEndsAsTheLongWayMakesIt) {
    Rig rig({.profile = Profile::small_bar});
    Random random(1);
    for (int round = 0; round < 300; ++round) {
        SCOPED_TRACE(round);
        vidmm_memory_desc desc{
            .flags = any_of<uint32_t>(random, {0, VIDMM_CREATE_LINEAR}),
            .requirements = {1 + random() % 3000, any_of<uint64_t>(random, {0, 64, 8 * KiB}),
                             any_of(random, {~0U, ~1U, 4U})},
            .intent = static_cast<vidmm_intent>(random() % 4),
            .tag = random()};
        vidmm_resource plain = 0;
        vidmm_resource named = 0;
        for (const uint32_t flags : {desc.flags, desc.flags ^ VIDMM_CREATE_LINEAR}) {
            vidmm_memory_desc earlier = desc;
            earlier.flags = flags;
            OK(vidmm_allocate_memory(rig.mm, &earlier, &plain));
            OK(vidmm_destroy(rig.mm, plain));
        }
        OK(vidmm_allocate_memory(rig.mm, &desc, &plain));
        desc.name = "";
        OK(vidmm_allocate_memory(rig.mm, &desc, &named));
        EXPECT_EQ(traits_of(rig, plain), traits_of(rig, named));
        const uint64_t page = desc.flags == 0 ? 1024 : 1;
        EXPECT_EQ(rig.query(plain).memory_offset % std::max(desc.requirements.alignment, page), 0U);
        OK(vidmm_destroy(rig.mm, plain));
        OK(vidmm_destroy(rig.mm, named));
    }
}

TEST(Plain, AStockLetsNoMistakeThroughAndOverridesNoWish) {
    Rig rig;
    const vidmm_resource group = rig.create_group();
    const std::vector<std::function<void(Spec&)>> changes{
        [](Spec& spec) { spec.flags |= 1U << 20; },
        [](Spec& spec) { spec.flags |= VIDMM_CREATE_LINEAR; },
        [](Spec& spec) { spec.flags |= VIDMM_CREATE_DEDICATED; },
        [](Spec& spec) { spec.size = spec.width = 0; },
        [](Spec& spec) { spec.mips = 40; },
        [](Spec& spec) { spec.alignment = 48; },
        [](Spec& spec) { spec.max_versions = 2; },
        [](Spec& spec) { spec.queue = 7; },
        [](Spec& spec) { spec.priority = static_cast<vidmm_priority>(3); },
        [](Spec& spec) { spec.intent = static_cast<vidmm_intent>(4); },
        [](Spec& spec) { spec.residence = VIDMM_REQUIRED; },
        [](Spec& spec) { spec.resting_layout = VK_IMAGE_LAYOUT_PREINITIALIZED; },
        [](Spec& spec) { spec.resting_layout = VK_IMAGE_LAYOUT_GENERAL; },
        [](Spec& spec) { spec.image_flags = VK_IMAGE_CREATE_SPARSE_BINDING_BIT; },
        [](Spec& spec) { spec.parent = 12345; },
        [group](Spec& spec) { spec.parent = group; }};
    for (Spec good : {Spec{}, Spec{.flags = VIDMM_CREATE_SLICE}, Spec{.format = kRgba8}}) {
        good.residence = VIDMM_PINNED;
        good.name = nullptr;
        for (const auto& change : changes) {
            SCOPED_TRACE(&change - changes.data());
            Spec spec = good;
            change(spec);
            std::array<vidmm_result, 2> results{};
            std::array<std::vector<uint64_t>, 2> traits;
            for (const size_t way : {0U, 1U}) {
                stock_up(rig, good);
                spec.name = way == 0 ? "" : nullptr;
                vidmm_resource made = 1;
                results[way] = rig.attempt(CALL(create_resource(rig.mm, spec, &made)));
                if (results[way] != VIDMM_OK) {
                    GIVES(results[way], create_resource(rig.mm, spec, &made));
                    EXPECT_EQ(made, 0U);
                    continue;
                }
                rig.adopt(made, spec);
                traits[way] = traits_of(rig, made);
                rig.destroy(made);
            }
            EXPECT_EQ(results[0], results[1]);
            EXPECT_EQ(traits[0], traits[1]);
        }
    }
    rig.destroy(group);
}

// A Vulkan function carries no context.
PFN_vkGetDeviceProcAddr unpadded_get_proc = nullptr;
PFN_vkGetBufferMemoryRequirements2 unpadded_requirements = nullptr;
uint64_t padding = 0;

void get_padded_requirements(VkDevice device, const VkBufferMemoryRequirementsInfo2* info,
                             VkMemoryRequirements2* out) {
    unpadded_requirements(device, info, out);
    out->memoryRequirements.size += padding;
}

PFN_vkVoidFunction get_padding_proc(VkDevice device, const char* name) {
    const PFN_vkVoidFunction real = unpadded_get_proc(device, name);
    if (name != std::string_view("vkGetBufferMemoryRequirements2")) return real;
    unpadded_requirements = reinterpret_cast<PFN_vkGetBufferMemoryRequirements2>(real);
    return reinterpret_cast<PFN_vkVoidFunction>(get_padded_requirements);
}

TEST(Plain, ADriverThatAsksForMoreThanWasForeseenGetsIt) {
    padding = 0;
    Rig rig({.adjust = [](vidmm_manager_desc& desc) {
        unpadded_get_proc = std::exchange(desc.get_device_proc_addr, get_padding_proc);
    }});
    const Spec spec{.size = 4 * KiB, .residence = VIDMM_PINNED, .name = nullptr};
    const Resources first{rig.create(spec), rig.create(spec), rig.create(spec)};
    for (const vidmm_resource each : first) rig.destroy(each);

    padding = KiB;
    const uint64_t made_before = rig.emulation().objects(ObjectKind::buffer).created;
    std::array<uint64_t, 3> offsets{};
    for (uint64_t& offset : offsets) offset = rig.query(rig.create(spec)).memory_offset;
    std::ranges::sort(offsets);
    EXPECT_GE(std::min(offsets[1] - offsets[0], offsets[2] - offsets[1]), 5 * KiB);
    EXPECT_EQ(rig.emulation().objects(ObjectKind::buffer).created - made_before, 4U)
        << "one is made twice";
}

}  // namespace
}  // namespace vidmm::test
