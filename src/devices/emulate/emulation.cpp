#include "devices/emulate/emulation.hpp"

#include <stdexcept>
#include <tuple>

#include "devices/emulate/layer.hpp"

namespace vidmm::devices {
namespace emulate {

Layer::Layer(const EmulationOptions& options, const Emulation::Below& device_below,
             const Functions& functions, MessageLog& message_log)
    : below(device_below),
      vk(functions),
      log(message_log),
      model(options, vk, below.physical_device),
      real_extensions(device_extensions(vk, below.physical_device)),
      extensions(offered_extensions(model, real_extensions)),
      hides_priority(offers(VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME) &&
                     !is_real(VK_EXT_MEMORY_PRIORITY_EXTENSION_NAME)),
      presented(presented_families(options)),
      counts_uncached_reads(model.is_emulated() && options.counts_uncached_reads),
      instance_registration(below.instance, *this) {
    if (presented.size() > 32) throw std::runtime_error("there are more than 32 queue families");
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
    return layer_->accounts.heaps.at(heap).usage;
}

MemoryUsage Emulation::local_usage() const {
    const std::lock_guard lock(layer_->accounts.mutex);
    return layer_->accounts.local;
}

void Emulation::reset_peaks() {
    emulate::Accounts& accounts = layer_->accounts;
    const std::lock_guard lock(accounts.mutex);
    for (emulate::HeapRecord& heap : accounts.heaps) heap.usage.peak = heap.usage.committed;
    accounts.local.peak = accounts.local.committed;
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
    layer_->accounts.heaps.at(heap).reported_budget = bytes;
}

void Emulation::set_other_processes(uint32_t heap, uint64_t bytes) {
    const std::lock_guard lock(layer_->accounts.mutex);
    layer_->accounts.heaps.at(heap).other_processes = bytes;
}

void Emulation::set_other_usage(uint32_t heap, uint64_t bytes) {
    const std::lock_guard lock(layer_->accounts.mutex);
    layer_->accounts.heaps.at(heap).other_usage = bytes;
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
