// Heaps, types, limits and queue families are those of each profile's source. docs/devices.md says
// which of the other figures come from a driver's code, and which are assumed.
#include "devices/emulate/profiles.hpp"

#include <algorithm>

#include "devices/conventions.hpp"

namespace vidmm::devices {
namespace emulate {
namespace {

constexpr uint64_t kKiB = 1024;
constexpr uint64_t kMiB = kKiB * kKiB;
constexpr uint64_t kGiB = kKiB * kMiB;

constexpr VkMemoryHeapFlags kVideo = VK_MEMORY_HEAP_DEVICE_LOCAL_BIT;
constexpr VkMemoryHeapFlags kAmdVideo = kVideo | VK_MEMORY_HEAP_MULTI_INSTANCE_BIT;
constexpr VkMemoryHeapFlags kSystem = 0;

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kCombined =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached = kCombined | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags kNoncoherent =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
constexpr VkMemoryPropertyFlags kLazy = kLocal | VK_MEMORY_PROPERTY_LAZILY_ALLOCATED_BIT;
constexpr VkMemoryPropertyFlags kProtected = kLocal | VK_MEMORY_PROPERTY_PROTECTED_BIT;
constexpr VkMemoryPropertyFlags kAmdCoherent =
    VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD | VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD;

constexpr VkQueueFlags kSparse = VK_QUEUE_SPARSE_BINDING_BIT;
constexpr VkQueueFlags kTransfer = VK_QUEUE_TRANSFER_BIT;
constexpr VkQueueFlags kCompute = VK_QUEUE_COMPUTE_BIT | kTransfer;
constexpr VkQueueFlags kGraphics = VK_QUEUE_GRAPHICS_BIT | kCompute;
constexpr VkQueueFlags kOpticalFlow = 0x100;
constexpr VkQueueFlags kAdrenoUnnamed = 0x80;

constexpr VkPhysicalDeviceType kIntegrated = VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU;

template <class... Indices>
constexpr uint32_t types(Indices... indices) {
    return ((1U << indices) | ...);
}

constexpr AcceptedTypes all_accept(uint32_t bits, uint32_t transient = 0) {
    return {bits, bits, bits, bits, bits, transient};
}

constexpr VkQueueFamilyProperties queues(VkQueueFlags flags, uint32_t count,
                                         VkExtent3D granularity = {1, 1, 1}) {
    return {flags, count, 0, granularity};
}

ProfileSpec generic(Profile profile, std::string_view name, std::string_view summary,
                    std::vector<HeapSpec> heaps, std::vector<VkMemoryType> memory_types) {
    uint32_t local = 0;
    for (size_t type = 0; type < memory_types.size(); ++type) {
        if ((memory_types[type].propertyFlags & kLocal) != 0) local |= 1U << type;
    }
    return {
        .profile = profile,
        .name = name,
        .summary = summary,
        .device_type = heaps.size() == 1 ? kIntegrated : VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
        .heaps = std::move(heaps),
        .types = std::move(memory_types),
        .accepts = {~0U, ~0U, ~0U, local, local},
        .granularity = 1024,
        .atom = profile == Profile::noncoherent ? 256U : 0U,
    };
}

std::vector<ProfileSpec> generic_profiles() {
    const HeapSpec video{4 * kGiB, kVideo};
    const HeapSpec system{8 * kGiB, kSystem};
    return {
        {.profile = Profile::none, .name = "none", .summary = "The device's own memory and queues"},
        generic(Profile::discrete, "discrete", "Video memory that cannot be mapped",
                {video, system}, {{kLocal, 0}, {kCombined, 1}, {kCached, 1}}),
        generic(Profile::small_bar, "small-bar", "256 MiB of the video memory can be mapped",
                {video, system, {256 * kMiB, kVideo}},
                {{kLocal, 0}, {kCombined, 1}, {kCached, 1}, {kLocal | kCombined, 2}}),
        generic(Profile::rebar, "rebar", "All video memory can be mapped", {video, system},
                {{kLocal, 0}, {kCombined, 1}, {kCached, 1}, {kLocal | kCombined, 0}}),
        generic(Profile::integrated, "integrated", "One heap", {video},
                {{kLocal, 0}, {kLocal | kCombined, 0}, {kLocal | kCached, 0}}),
        generic(Profile::noncoherent, "noncoherent", "Every mapping needs flushes and invalidates",
                {video, system}, {{kLocal, 0}, {kNoncoherent, 1}}),
    };
}

std::vector<ProfileSpec> nvidia_profiles() {
    const VkQueueFamilyProperties graphics = queues(kGraphics | kSparse, 16);
    const VkQueueFamilyProperties transfer = queues(kTransfer | kSparse, 2);
    const VkQueueFamilyProperties compute = queues(kCompute | kSparse, 8);
    const VkQueueFamilyProperties decode = queues(kTransfer | kSparse | kQueueDecode, 1);
    const VkMemoryType unmapped{0, 1};
    return {
        {.profile = Profile::nvidia_rebar,
         .name = "nvidia-rebar",
         .summary = "GeForce RTX 3060 Ti on Windows, with resizable BAR",
         .source = "vulkaninfo in github.com/heintjepeintje/nexus",
         .heaps = {{8413773824, kVideo, 7608467456}, {8237154304, kSystem, 7556861133}},
         .types = {unmapped,
                   {kLocal, 0},
                   {kLocal, 0},
                   {kCombined, 1},
                   {kCached, 1},
                   {kLocal | kCombined, 0}},
         .accepts = {types(0, 1, 3, 4, 5), types(0, 1, 3, 4, 5), types(0, 1), types(0, 1),
                     types(0, 1)},
         .families = {graphics, transfer, compute, decode,
                      queues(kTransfer | kSparse | kQueueEncode, 1),
                      queues(kTransfer | kSparse | kOpticalFlow, 1)},
         .granularity = 1024,
         .atom = 64,
         .max_allocation_size = 4292870144,
         .max_buffer_size = 1099511627776,
         .allocation_limit = UINT32_MAX,
         .budget = BudgetRule::granted,
         .usage_rounding = 2 * kMiB,
         .budget_wobble = 8 * kMiB,
         .dedicated_attachment_size = 4 * kMiB,
         .has_pageable_memory = true},
        {.profile = Profile::nvidia_bar,
         .name = "nvidia-bar",
         .summary = "GeForce GTX 1660 on Windows, without resizable BAR",
         .source = "vulkaninfo in github.com/pettett/multires",
         .heaps = {{6271533056, kVideo, 5466226688},
                   {8565002240, kSystem, 7868318618},
                   {224395264, kVideo, 220512256}},
         .types = {unmapped, {kLocal, 0}, {kCombined, 1}, {kCached, 1}, {kLocal | kCombined, 2}},
         .accepts = {types(0, 1, 2, 3, 4), types(0, 1, 2, 3, 4), types(0, 1), types(0, 1),
                     types(0, 1)},
         .families = {graphics, transfer, compute, decode},
         .granularity = 1024,
         .atom = 64,
         .max_allocation_size = 4292870144,
         .max_buffer_size = 1099511562240,
         .budget = BudgetRule::granted,
         .usage_rounding = 64 * kKiB,
         .budget_wobble = 8 * kMiB,
         .dedicated_attachment_size = 4 * kMiB,
         .has_pageable_memory = true},
        {.profile = Profile::nvidia_maxwell,
         .name = "nvidia-maxwell",
         .summary = "GeForce GTX 960M on Windows, with a system type for each kind of image",
         .source = "vulkaninfo in github.com/mikew-lunarg/vulkaninfo_history",
         .heaps = {{2107703296, kVideo, 1791547801},
                   {8517345280, kSystem, 7665612595},
                   {257949696, kVideo, 256897024}},
         .types = {unmapped,
                   unmapped,
                   unmapped,
                   unmapped,
                   unmapped,
                   unmapped,
                   unmapped,
                   {kLocal, 0},
                   {kLocal, 0},
                   {kCombined, 1},
                   {kCached, 1},
                   {kLocal | kCombined, 2}},
         .accepts = {types(0, 7, 9, 10, 11), types(0, 7, 9, 10), types(1, 8), types(8), types(1, 8),
                     0, true},
         .families = {graphics, queues(kTransfer | kSparse, 1)},
         .granularity = 65536,
         .atom = 64,
         .max_allocation_size = 4292870144,
         .budget = BudgetRule::granted,
         .usage_rounding = 64 * kKiB,
         .budget_wobble = 4 * kMiB,
         .dedicated_attachment_size = 4 * kMiB},
        {.profile = Profile::nvidia_linux,
         .name = "nvidia-linux",
         .summary = "GeForce GTX 950 on Linux, which allocates nothing past its budget",
         .source = "vulkaninfo in github.com/mikew-lunarg/vulkaninfo_history",
         .heaps = {{2147483648, kVideo}, {12565969920, kSystem}, {257949696, kVideo}},
         .types = {unmapped,
                   unmapped,
                   unmapped,
                   unmapped,
                   unmapped,
                   unmapped,
                   unmapped,
                   {kLocal, 0},
                   {kCombined, 1},
                   {kCached, 1},
                   {kLocal | kCombined, 2}},
         .accepts = {types(0, 7, 8, 9, 10), types(0, 7, 8, 9), types(1, 7), types(7), types(1, 7),
                     0, true},
         .families = {graphics, transfer},
         .granularity = 1024,
         .atom = 64,
         .max_allocation_size = 4292870144,
         .allocation_limit = UINT32_MAX,
         .budget = BudgetRule::own_and_free,
         .wall = AllocationWall::budget,
         .usage_rounding = 64 * kKiB,
         .budget_wobble = kMiB,
         .dedicated_attachment_size = 4 * kMiB,
         .has_priority = false},
    };
}

// AMD's own driver lists four types, the same again as device-coherent, and may repeat the eight.
std::vector<VkMemoryType> amd_types(size_t count) {
    constexpr std::array<VkMemoryType, 4> kPlain{
        {{kLocal, 0}, {kCombined, 1}, {kLocal | kCombined, 2}, {kCached, 1}}};
    std::vector<VkMemoryType> list;
    for (size_t type = 0; type < count; ++type) {
        list.push_back(kPlain[type % 4]);
        if (type % 8 >= 4) list.back().propertyFlags |= kAmdCoherent;
    }
    return list;
}

std::vector<ProfileSpec> amd_profiles() {
    const VkQueueFamilyProperties graphics = queues(kGraphics | kSparse, 1);
    const VkQueueFamilyProperties compute = queues(kCompute | kSparse, 2);
    return {
        {.profile = Profile::amd_discrete,
         .name = "amd-discrete",
         .summary =
             "Radeon RX 6600 on Windows, with a coarse transfer family and a decode-only one",
         .source = "vulkaninfo in github.com/heroseh/hcc-amd-vulkan-driver-crash",
         .heaps = {{8304721920, kAmdVideo, 7495388160},
                   {16852713472, kSystem, 16316516352},
                   {268435456, kAmdVideo, 242275168}},
         .types = amd_types(8),
         .accepts = all_accept(types(0, 1, 2, 3)),
         // The source predates the decode family. RADV's has these flags.
         .families = {graphics, compute, queues(kTransfer | kSparse, 2, {16, 16, 8}),
                      queues(kQueueDecode, 1, {0, 0, 0})},
         .granularity = 1,
         .atom = 128,
         .max_allocation_size = 2 * kGiB,
         .max_buffer_size = 2 * kGiB,
         .budget = BudgetRule::granted,
         .usage_rounding = 64 * kKiB,
         .budget_wobble = 4 * kMiB,
         .has_pageable_memory = true},
        {.profile = Profile::amd_apu_windows,
         .name = "amd-apu-windows",
         .summary = "Integrated Radeon on Windows, with two local heaps of 256 MiB in the same RAM",
         .source = "vulkaninfo in github.com/heintjepeintje/nexus",
         .device_type = kIntegrated,
         .heaps = {{268435456, kAmdVideo, 255013680},
                   {7968129024, kSystem, 7569722368},
                   {268435456, kAmdVideo, 255013680}},
         .types = amd_types(16),
         .accepts = all_accept(types(0, 1, 2, 3)),
         .families = {graphics, compute, queues(kTransfer | kSparse, 1, {16, 16, 8})},
         .granularity = 1,
         .atom = 128,
         .max_allocation_size = 2 * kGiB,
         .max_buffer_size = 2 * kGiB,
         .budget = BudgetRule::granted,
         .usage_rounding = 64 * kKiB,
         .budget_wobble = kMiB,
         .has_pageable_memory = true},
        {.profile = Profile::amd_apu_radv,
         .name = "amd-apu-radv",
         .summary = "Integrated Radeon (Renoir) on RADV, with the system heap first",
         .source = "vulkaninfo in github.com/someaka/adaptive-attention-tiling-v2",
         .device_type = kIntegrated,
         .heaps = {{2777169920, kSystem}, {5554348032, kVideo}},
         .types = {{kLocal, 1},
                   {kLocal, 1},
                   {kCombined, 0},
                   {kLocal | kCombined, 1},
                   {kLocal | kCombined, 1},
                   {kCached, 0},
                   {kCached, 0},
                   {kLocal | kAmdCoherent, 1},
                   {kCombined | kAmdCoherent, 0},
                   {kLocal | kCombined | kAmdCoherent, 1},
                   {kCached | kAmdCoherent, 0}},
         .accepts = all_accept(types(0, 2, 3, 5, 7, 8, 9, 10)),
         .families = {queues(kGraphics, 1), queues(kCompute, 4), queues(kSparse, 1)},
         .granularity = 1,
         .atom = 64,
         .max_allocation_size = 4294967292,
         .max_buffer_size = 4294967292,
         .allocation_limit = UINT32_MAX,
         .budget = BudgetRule::pooled,
         .wall = AllocationWall::all_heaps,
         .usage_rounding = 4 * kKiB,
         .budget_wobble = 2 * kMiB},
        {.profile = Profile::radv_discrete,
         .name = "radv-discrete",
         .summary = "Radeon RX 470 on RADV, whose budget other processes can take to 0",
         .source = "vulkaninfo in github.com/Soepgroente/scop",
         .heaps = {{4026531840, kVideo}, {4294967296, kSystem}, {268435456, kVideo}},
         .types = {{kLocal, 0},
                   {kLocal, 0},
                   {kCombined, 1},
                   {kLocal | kCombined, 2},
                   {kLocal | kCombined, 2},
                   {kCached, 1},
                   {kCached, 1}},
         .accepts = all_accept(types(0, 2, 3, 5)),
         .families = {graphics, queues(kCompute | kSparse, 4)},
         .granularity = 1,
         .atom = 64,
         .max_allocation_size = 4294967292,
         .max_buffer_size = 4294967292,
         .allocation_limit = UINT32_MAX,
         .budget = BudgetRule::own_and_free,
         .wall = AllocationWall::all_heaps,
         .usage_rounding = 4 * kKiB,
         .budget_wobble = 2 * kMiB},
    };
}

std::vector<ProfileSpec> intel_profiles() {
    return {
        {.profile = Profile::intel_integrated,
         .name = "intel-integrated",
         .summary = "Iris Xe on Windows, with one heap and one queue",
         .source = "vulkaninfo in github.com/benjamaan476/egakeru",
         .device_type = kIntegrated,
         .heaps = {{8387096576, kVideo, 7699306292}},
         .types = {{kLocal, 0}, {kLocal | kCombined, 0}, {kLocal | kCached, 0}},
         .accepts = all_accept(types(0, 1, 2)),
         .families = {queues(kGraphics | kSparse, 1)},
         .granularity = 1,
         .atom = 1,
         .max_allocation_size = 8387096576,
         .max_buffer_size = 4 * kGiB,
         .allocation_limit = 2080399,
         .budget = BudgetRule::granted,
         .usage_rounding = 64 * kKiB,
         .budget_wobble = 4 * kMiB,
         .has_pageable_memory = true},
        {.profile = Profile::intel_arc,
         .name = "intel-arc",
         .summary = "Arc A750 on ANV, without resizable BAR",
         .source = "vulkan.gpuinfo.org, report 37583",
         .heaps = {{8254390272, kVideo}, {8276428800, kSystem}, {268435456, kVideo}},
         .types = {{kLocal, 0},
                   {kCached, 1},
                   {kLocal | kCombined, 2},
                   {kLocal, 0},
                   {kCached, 1},
                   {kLocal | kCombined, 2}},
         .accepts = all_accept(types(0, 1, 2)),
         .families = {queues(kGraphics | kSparse, 1)},
         .granularity = 1,
         .atom = 64,
         .max_allocation_size = 8276428800,
         .max_buffer_size = 4 * kGiB,
         .allocation_limit = UINT32_MAX,
         .budget = BudgetRule::most_of_free,
         .usage_rounding = 64 * kKiB,
         .budget_wobble = 2 * kMiB,
         .has_priority = false},
    };
}

std::vector<ProfileSpec> tiler_profiles() {
    const VkQueueFamilyProperties metal = queues(kGraphics, 1);
    return {
        {.profile = Profile::adreno,
         .name = "adreno",
         .summary = "Adreno 740 on Android, with no budget and a protected heap",
         .source = "vulkan.gpuinfo.org, report 38724",
         .device_type = kIntegrated,
         .heaps = {{11843272704, kVideo}, {268435456, kVideo}},
         .types = {{kLocal, 0},
                   {kLocal, 0},
                   {kLocal, 0},
                   {kLocal | kNoncoherent, 0},
                   {kLocal | kCombined, 0},
                   {kLocal | kCombined, 0},
                   {kLocal | kCached, 0},
                   {kProtected, 1},
                   {kLazy, 0}},
         .accepts = all_accept(types(0, 1, 2, 3, 4, 5, 6), types(8)),
         // It leaves the transfer bit implied, as Vulkan allows.
         .families = {queues(VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT | kSparse |
                                 VK_QUEUE_PROTECTED_BIT | kAdrenoUnnamed,
                             3),
                      queues(kSparse, 1)},
         .granularity = 1,
         .atom = 1,
         .max_allocation_size = kGiB,
         .max_buffer_size = 4294897663,
         .allocation_limit = UINT32_MAX,
         .budget = BudgetRule::unreported,
         .has_priority = false},
        {.profile = Profile::mali,
         .name = "mali",
         .summary = "Mali-G715 on Android, with no budget, and cached memory that is not coherent",
         .source = "vulkan.gpuinfo.org, report 38609",
         .device_type = kIntegrated,
         .heaps = {{7685464064, kVideo}, {104857600, kVideo}},
         .types =
             {{kLocal | kCombined, 0}, {kLocal | kNoncoherent, 0}, {kLazy, 0}, {kProtected, 1}},
         .accepts = all_accept(types(0, 1), types(2)),
         .families = {queues(kGraphics | VK_QUEUE_PROTECTED_BIT, 2)},
         .granularity = 1,
         .atom = 64,
         .max_allocation_size = 7685464064,
         .max_buffer_size = 7685464064,
         .allocation_limit = 16384,
         .budget = BudgetRule::unreported,
         .has_priority = false},
        {.profile = Profile::apple,
         .name = "apple",
         .summary = "Apple M2 on MoltenVK, with one heap and four alike queue families",
         .source = "vulkaninfo in github.com/dhkim92-dev/easy-vulkan",
         .device_type = kIntegrated,
         .heaps = {{17179869184, kVideo, 11453251584}},
         .types = {{kLocal, 0}, {kLocal | kCached, 0}, {kLazy, 0}},
         .accepts = {types(0, 1), types(0, 1), types(0, 1), types(0), types(0), types(2)},
         .families = {metal, metal, metal, metal},
         .granularity = 16,
         .atom = 16,
         .max_allocation_size = 8 * kGiB,
         .allocation_limit = 1073741824,
         .budget = BudgetRule::constant,
         .usage_rounding = 16 * kKiB,
         .has_priority = false},
    };
}

const std::vector<ProfileSpec>& all_specs() {
    static const std::vector<ProfileSpec> specs = [] {
        std::vector<ProfileSpec> all;
        for (const auto& group : {generic_profiles(), nvidia_profiles(), amd_profiles(),
                                  intel_profiles(), tiler_profiles()}) {
            all.insert(all.end(), group.begin(), group.end());
        }
        return all;
    }();
    return specs;
}

}  // namespace

const ProfileSpec& profile_spec(Profile profile) {
    const std::vector<ProfileSpec>& specs = all_specs();
    const auto found = std::find_if(specs.begin(), specs.end(), [profile](const auto& spec) {
        return spec.profile == profile;
    });
    return specs.at(static_cast<size_t>(found - specs.begin()));
}

}  // namespace emulate

std::optional<Profile> parse_profile(std::string_view name) {
    for (const emulate::ProfileSpec& spec : emulate::all_specs()) {
        if (spec.name == name) return spec.profile;
    }
    return {};
}

std::string_view profile_name(Profile profile) {
    return emulate::profile_spec(profile).name;
}

ProfileInfo describe_profile(Profile profile) {
    const emulate::ProfileSpec& spec = emulate::profile_spec(profile);
    return {spec.name, spec.summary, spec.source, spec.device_type == emulate::kIntegrated};
}

std::vector<VkQueueFamilyProperties> presented_families(const EmulationOptions& options) {
    if (options.profile == Profile::none) return {};
    if (!options.queue_families.empty()) return options.queue_families;
    return emulate::profile_spec(options.profile).families;
}

}  // namespace vidmm::devices
