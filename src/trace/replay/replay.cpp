#include "trace/replay/replay.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "trace/reader.hpp"
#include "trace/replay/api_backend.hpp"
#include "trace/replay/wddm_backend.hpp"

namespace vidmm::trace::replay {
namespace {

constexpr uint64_t kEventsBetweenReports = 1024;
constexpr size_t kMaxKeptMessages = 10;
constexpr uint64_t kLargestHeap = uint64_t{1} << 56;
// With no budget given, the heap should be no limit either.
constexpr uint64_t kRoomyHeap = uint64_t{4} << 30;
constexpr uint64_t kLeastSystemHeap = uint64_t{8} << 30;

uint64_t machine_memory() {
#ifdef _SC_PHYS_PAGES
    return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) *
           static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
#else
    return UINT64_MAX;
#endif
}

// A device that runs on the CPU would take memory until the system killed the process.
void require_machine_memory(const Options& options, const Totals& trace) {
    if (trace.peak_live_bytes <= machine_memory()) return;
    throw std::runtime_error(
        fmt::format("{}: the trace has {} MiB live at its peak. This device keeps them in the "
                    "machine's memory, which is {} MiB. --device null needs none",
                    options.path, trace.peak_live_bytes >> 20, machine_memory() >> 20));
}

// Holds the whole trace, with its padding and the storage that has not retired yet.
uint64_t whole_trace_heap(const Totals& trace) {
    return 2 * std::min(trace.peak_live_bytes, kLargestHeap);
}

uint64_t video_heap_size(const Options& options, const Totals& trace, devices::Profile profile) {
    const uint64_t first = options.budget ? options.budget->bytes(trace.peak_live_bytes) : 0;
    const uint64_t largest = std::min(std::max(first, trace.largest_budget), kLargestHeap);
    uint64_t size = largest * options.heap_factor;
    if (!options.budget) size = std::max({size, kRoomyHeap, whole_trace_heap(trace)});
    if (profile != devices::Profile::integrated) return size;
    if (options.via == Via::wddm) return size + kWddmScratchBytes;
    return options.verify ? size + kApiScratchBytes : size;
}

devices::GpuOptions choose_device(const Options& options, Outcome& outcome) {
    devices::GpuOptions gpu = options.gpu;
    const std::vector<devices::PhysicalDeviceInfo> all = devices::list_physical_devices(gpu.driver);
    if (gpu.index >= all.size()) return gpu;  // Opening it gives the message.
    const devices::PhysicalDeviceInfo& device = all[gpu.index];
    if (options.is_null_device()) {
        // Its own heap lies under all that are emulated, and should not be what runs out.
        gpu.host.heap_size = std::max(gpu.host.heap_size, 2 * whole_trace_heap(outcome.trace));
    } else if (device.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) {
        require_machine_memory(options, outcome.trace);
    }
    if (!gpu.emulate && device.memory.memoryHeapCount == 1) {
        gpu.emulate = devices::EmulationOptions{.profile = devices::Profile::discrete};
        outcome.emulated_by_default = true;
    }
    if (gpu.emulate && gpu.emulate->profile != devices::Profile::none) {
        outcome.profile = gpu.emulate->profile;
        // A real GPU keeps its own heaps.
        const bool is_real = !devices::describe_profile(outcome.profile).source.empty();
        if (gpu.emulate->video_heap_size == 0 && !is_real) {
            gpu.emulate->video_heap_size = video_heap_size(options, outcome.trace, outcome.profile);
        }
        if (gpu.emulate->system_heap_size == 0 && !is_real) {
            gpu.emulate->system_heap_size =
                std::max(kLeastSystemHeap, whole_trace_heap(outcome.trace));
        }
    }
    return gpu;
}

void collect_messages(devices::Gpu& gpu, Outcome& outcome) {
    for (std::string& message : gpu.take_messages()) {
        if (++outcome.message_count <= kMaxKeptMessages) {
            outcome.first_messages.push_back(std::move(message));
        }
    }
}

const char* advice_on_room(const devices::Gpu& gpu) {
    if (gpu.info().memory.memoryHeapCount == 1 ||
        gpu.info().properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) {
        return "The device has one kind of memory and so nowhere to page to. Give it a budget that "
               "holds the whole workload, or use --emulate discrete.";
    }
    return "What one line references must fit in the budget together, beside the pinned resources, "
           "if "
           "it is required or is a target that only video memory can hold.";
}

void play_all(const Options& options, devices::Gpu& gpu, Backend& backend, EventQueue* events,
              Outcome& outcome) {
    if (options.budget) backend.set_budget(options.budget->bytes(outcome.trace.peak_live_bytes));
    outcome.budget_bytes = backend.figures().budget_bytes;
    if (options.on_start) options.on_start(gpu);

    std::optional<EventCorrelator> correlator;
    if (events != nullptr) correlator.emplace(backend, *events, options.observers);
    Player player(backend, options.residence, !options.is_null_device(),
                  options.verify ? &outcome.verdict : nullptr, correlator ? &*correlator : nullptr);
    Reader reader(options.path);
    try {
        for (uint64_t count = 1; const Event* event = reader.next(); ++count) {
            player.play(*event, reader.line());
            if (count % kEventsBetweenReports != 0) continue;
            collect_messages(gpu, outcome);
            if (options.on_progress) {
                options.on_progress(reader.progress(), reader.validator().totals().frames);
            }
        }
        player.finish();

        outcome.player = player.figures();
        outcome.manager = backend.figures();
        const devices::MemoryUsage local = gpu.emulation().local_usage();
        outcome.peak_local_bytes = local.peak - outcome.manager.scratch_local_bytes;
        outcome.final_local_bytes = local.committed - outcome.manager.scratch_local_bytes;
        outcome.memory_allocations =
            gpu.emulation().allocation_calls() - outcome.manager.scratch_allocations;

        player.verify_survivors();
    } catch (const InputError&) {
        throw;
    } catch (const NoRoom& error) {
        throw std::runtime_error(fmt::format("{}:{}: {}\n{}", options.path, reader.line(),
                                             error.what(), advice_on_room(gpu)));
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(
            fmt::format("{}:{}: {}", options.path, reader.line(), error.what()));
    }
}

}  // namespace

Outcome run(const Options& options) {
    Outcome outcome;
    outcome.trace = scan(options.path);

    devices::Gpu gpu(choose_device(options, outcome));
    outcome.device_name = gpu.info().properties.deviceName;
    if (options.is_null_device()) outcome.device_name += ", with no memory behind it";
    if (outcome.profile != devices::Profile::none) {
        outcome.emulated_heap_bytes =
            gpu.info().memory.memoryHeaps[gpu.emulation().video_heap()].size;
    }
    const auto make_backend = options.via == Via::wddm ? make_wddm_backend : make_api_backend;
    EventQueue queue;
    EventQueue* events = options.observers.empty() ? nullptr : &queue;
    const BackendOptions backend{options.policy, options.verify, !options.is_null_device(), events};
    play_all(options, gpu, *make_backend(gpu, backend), events, outcome);
    gpu.close();
    collect_messages(gpu, outcome);
    return outcome;
}

}  // namespace vidmm::trace::replay
