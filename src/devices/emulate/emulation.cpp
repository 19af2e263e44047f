#include "devices/emulate/emulation.hpp"

#include <stdexcept>
#include <tuple>

#include "devices/emulate/layer.hpp"

namespace vidmm::devices {
namespace emulate {

namespace {

std::vector<VkQueueFamilyProperties> families_below(const Layer& layer) {
    return ask_list<VkQueueFamilyProperties>([&](uint32_t* count, auto* out) {
        layer.vk.vkGetPhysicalDeviceQueueFamilyProperties(layer.below.physical_device, count, out);
    });
}

uint32_t graphics_family_below(const Layer& layer) {
    const std::vector<VkQueueFamilyProperties> families = families_below(layer);
    const auto found = std::find_if(families.begin(), families.end(), [](const auto& family) {
        return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
    });
    return found != families.end() ? static_cast<uint32_t>(found - families.begin()) : 0;
}

bool may_supply_sparse(const Layer& layer) {
    return layer.options.sparse_binding && layer.model.is_emulated() && !layer.below.is_host &&
           can_import_pages(layer.vk, layer.below.physical_device);
}

// Supplied binds need presented queues, so a generic profile then presents the device's own.
std::vector<VkQueueFamilyProperties> families_to_present(const Layer& layer) {
    std::vector<VkQueueFamilyProperties> families = presented_families(layer.options);
    if (layer.below.is_host || !layer.model.is_emulated()) return families;
    const VkQueueFamilyProperties real = families_below(layer).at(layer.real_family);
    if (families.empty() && may_supply_sparse(layer)) {
        families.push_back(real);
        families[0].queueFlags |= VK_QUEUE_SPARSE_BINDING_BIT;
    }
    for (VkQueueFamilyProperties& family : families) {
        if (layer.serves_programs) family.timestampValidBits = real.timestampValidBits;
    }
    return families;
}

SparseBinding sparse_binding_of(const Layer& layer) {
    if (!layer.presented.empty() &&
        std::none_of(layer.presented.begin(), layer.presented.end(), [](const auto& family) {
            return (family.queueFlags & VK_QUEUE_SPARSE_BINDING_BIT) != 0;
        })) {
        return SparseBinding::absent;
    }
    if (layer.below.is_host || !layer.model.is_emulated()) return SparseBinding::below;
    return may_supply_sparse(layer) ? SparseBinding::supplied : SparseBinding::absent;
}

}  // namespace

Layer::Layer(const EmulationOptions& emulation_options, const Emulation::Below& device_below,
             const Functions& functions, MessageLog& message_log, Card* shared_card)
    : options(emulation_options),
      below(device_below),
      serves_programs(shared_card != nullptr),
      vk(functions),
      log(message_log),
      model(options, vk, below.physical_device, serves_programs),
      real_extensions(device_extensions(vk, below.physical_device)),
      extensions(offered_extensions(model, real_extensions, serves_programs)),
      hides_priority(offers(VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME) &&
                     !is_real(VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME)),
      real_family(graphics_family_below(*this)),
      presented(families_to_present(*this)),
      counts_uncached_reads(model.is_emulated() && options.counts_uncached_reads),
      sparse(sparse_binding_of(*this)),
      accounts{serves_programs ? *shared_card : own_card} {
    if (presented.size() > 32) throw std::runtime_error("there are more than 32 queue families");
    if (options.on_traffic) {
        if (!may_supply_sparse(*this))
            throw std::runtime_error(
                "traffic is metered only where sparse binding can be supplied");
        meter.emplace(options.on_traffic);
    }
    if (counts_uncached_reads && !WatchedMapping::is_supported()) {
        throw std::runtime_error("reads of uncached memory can be counted only on x86-64 Linux");
    }
}

ObjectCount Layer::objects(ObjectKind kind) const {
    // Read in this order, the difference is never negative.
    const uint64_t gone = destroyed[static_cast<size_t>(kind)];
    const uint64_t made = created[static_cast<size_t>(kind)];
    return {made - gone, made};
}

}  // namespace emulate

namespace {

uint64_t due_at(uint64_t count, uint64_t n) {
    return n == 0 ? 0 : count + n;
}

}  // namespace

Emulation::Emulation(const EmulationOptions& options, const Below& below, MessageLog& log) {
    Functions vk;
    vk.load_instance(below.get_instance_proc_addr, below.instance);
    layer_ = std::make_unique<emulate::Layer>(options, below, vk, log);
    layer_->instance_registration.emplace(below.instance, *layer_);
}

Emulation::~Emulation() = default;

PFN_vkGetInstanceProcAddr Emulation::get_instance_proc_addr() {
    return emulate::get_instance_proc_addr;
}

Profile Emulation::profile() const {
    return layer_->model.profile;
}

const VkPhysicalDeviceMemoryProperties& Emulation::memory_properties() const {
    return layer_->model.properties;
}

uint32_t Emulation::video_heap() const {
    return layer_->model.video_heap;
}

std::optional<uint32_t> Emulation::system_heap() const {
    return layer_->model.system_heap;
}

MemoryUsage Emulation::heap_usage(uint32_t heap) const {
    const std::lock_guard lock(layer_->accounts.mutex);
    return layer_->accounts.card.heaps.at(heap).usage;
}

MemoryUsage Emulation::local_usage() const {
    const std::lock_guard lock(layer_->accounts.mutex);
    return layer_->accounts.card.local;
}

void Emulation::reset_peaks() {
    emulate::Accounts& accounts = layer_->accounts;
    const std::lock_guard lock(accounts.mutex);
    for (emulate::HeapRecord& heap : accounts.card.heaps) heap.usage.peak = heap.usage.committed;
    accounts.card.local.peak = accounts.card.local.committed;
}

ObjectCount Emulation::objects(ObjectKind kind) const {
    return layer_->objects(kind);
}

uint64_t Emulation::allocation_calls() const {
    return layer_->faults.allocations;
}

ObjectCount Emulation::all_objects() const {
    ObjectCount total;
    for (size_t kind = 0; kind < emulate::kObjectKinds; ++kind) {
        const ObjectCount count = objects(static_cast<ObjectKind>(kind));
        total.live += count.live;
        total.created += count.created;
    }
    return total;
}

std::optional<MemoryInfo> Emulation::memory_info(VkDeviceMemory memory) const {
    const std::lock_guard lock(layer_->accounts.mutex);
    const auto found = layer_->accounts.memories.find(memory);
    if (found == layer_->accounts.memories.end()) return {};
    return found->second.info;
}

std::optional<Binding> Emulation::buffer_binding(VkBuffer buffer) const {
    const std::lock_guard lock(layer_->accounts.mutex);
    const auto found = layer_->accounts.buffers.find(buffer);
    if (found == layer_->accounts.buffers.end() || found->second.binding.size == 0) return {};
    return found->second.binding;
}

std::optional<Binding> Emulation::image_binding(VkImage image) const {
    const std::lock_guard lock(layer_->accounts.mutex);
    const auto found = layer_->accounts.images.find(image);
    if (found == layer_->accounts.images.end() || found->second.binding.size == 0) return {};
    return found->second.binding;
}

std::vector<Binding> Emulation::bindings() const {
    std::vector<Binding> all;
    const std::lock_guard lock(layer_->accounts.mutex);
    for (const auto& [buffer, record] : layer_->accounts.buffers) {
        if (record.binding.size != 0) all.push_back(record.binding);
    }
    for (const auto& [image, record] : layer_->accounts.images) {
        if (record.binding.size != 0) all.push_back(record.binding);
    }
    std::sort(all.begin(), all.end(), [](const Binding& a, const Binding& b) {
        return std::tie(a.memory, a.offset) < std::tie(b.memory, b.offset);
    });
    return all;
}

size_t Emulation::check_granularity() {
    std::vector<Binding> all = bindings();
    std::erase_if(all, [this](const Binding& binding) {
        const std::optional<MemoryInfo> memory = memory_info(binding.memory);
        return !memory || (binding.buffer != VK_NULL_HANDLE && binding.size == memory->size);
    });
    const uint64_t page = layer_->model.granularity;
    size_t conflicts = 0;
    for (auto first = all.begin(); first != all.end(); ++first) {
        const uint64_t pages_end = round_up(first->offset + first->size, page);
        for (auto next = first + 1;
             next != all.end() && next->memory == first->memory && next->offset < pages_end;
             ++next) {
            if (first->is_optimal == next->is_optimal) continue;
            ++conflicts;
            layer_->report("granularity", "an optimal image and a linear resource share a page of ",
                           page, ": ", first->size, " bytes at ", first->offset, ", and ",
                           next->size, " at ", next->offset);
        }
    }
    return conflicts;
}

uint64_t Emulation::uncached_bytes_read() {
    layer_->settle_mappings();
    return layer_->uncached_bytes_read;
}

void Emulation::set_reported_budget(uint32_t heap, uint64_t bytes) {
    const std::lock_guard lock(layer_->accounts.mutex);
    layer_->accounts.card.heaps.at(heap).reported_budget = bytes;
}

void Emulation::set_other_processes(uint32_t heap, uint64_t bytes) {
    const std::lock_guard lock(layer_->accounts.mutex);
    layer_->accounts.card.heaps.at(heap).other_processes = bytes;
}

void Emulation::set_other_usage(uint32_t heap, uint64_t bytes) {
    const std::lock_guard lock(layer_->accounts.mutex);
    layer_->accounts.card.heaps.at(heap).other_usage = bytes;
}

uint64_t Emulation::fallible_calls() const {
    return layer_->faults.calls;
}

uint64_t Emulation::submits() const {
    return layer_->faults.submits;
}

uint64_t Emulation::copies() const {
    return layer_->faults.copies;
}

void Emulation::fail_call(uint64_t n) {
    layer_->faults.failing_call = due_at(fallible_calls(), n);
}

void Emulation::fail_submit(uint64_t n, VkResult result) {
    layer_->faults.submit_result = result;
    layer_->faults.failing_submit = due_at(submits(), n);
}

void Emulation::lose_device() {
    layer_->lose();
}

void Emulation::lose_device_at_call(uint64_t n) {
    layer_->faults.losing_call = due_at(fallible_calls(), n);
}

void Emulation::corrupt_copy(uint64_t n) {
    layer_->faults.corrupted_copy = due_at(copies(), n);
}

void Emulation::fail_maps(uint32_t type_bits) {
    layer_->faults.unmappable_types = type_bits;
}

void Emulation::clear_faults() {
    fail_maps(0);
    fail_call(0);
    fail_submit(0);
    lose_device_at_call(0);
    corrupt_copy(0);
}

bool Emulation::is_lost() const {
    return layer_->is_lost();
}

uint64_t Emulation::faults_fired() const {
    return layer_->faults.fired;
}

std::string_view Emulation::last_fault() const {
    return layer_->faults.last.load();
}

}  // namespace vidmm::devices
