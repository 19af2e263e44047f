// A threaded command stream, as in a Direct3D driver or a translation layer. The application's
// thread rewrites one constant buffer for each draw and runs ahead, while a worker records. Each
// draw must still see the constants that were written for it.
#include "gpu.h"

#include <vidmm/vidmm.hpp>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace {

constexpr uint32_t kFrames = 10;
constexpr uint32_t kDrawsPerFrame = 100;
constexpr uint32_t kDraws = kFrames * kDrawsPerFrame;
// Too few for a frame, so that the way back from VIDMM_STILL_DRAWING is taken too.
constexpr uint32_t kMostVersions = 64;

template <class T>
T must(vidmm::Result<T> result) {
    CHECK(result.code);
    return std::move(result.value);
}

// Runs commands in order on a thread of its own.
class Worker {
public:
    ~Worker() {
        push({});
        thread_.join();
    }

    void push(std::function<void()> command) {
        const std::lock_guard lock(mutex_);
        commands_.push_back(std::move(command));
        has_commands_.notify_one();
    }

    void drain() {
        const auto reached = std::make_shared<std::promise<void>>();
        const std::future<void> done = reached->get_future();
        push([reached] { reached->set_value(); });
        done.wait();
    }

private:
    std::function<void()> pop() {
        std::unique_lock lock(mutex_);
        has_commands_.wait(lock, [this] { return !commands_.empty(); });
        std::function<void()> command = std::move(commands_.front());
        commands_.pop_front();
        return command;
    }

    std::mutex mutex_;
    std::condition_variable has_commands_;
    std::deque<std::function<void()>> commands_;
    std::thread thread_{[this] {
        while (const std::function<void()> command = pop()) command();
    }};
};

// The worker's side. Only it has a batch.
class DrawEncoder {
public:
    DrawEncoder(const Gpu& gpu, const vidmm::Manager& manager) : gpu_(gpu), manager_(manager) {
        begin();
    }

    // Stands in for a draw: copies the constants that the GPU sees into an element of `seen`.
    void draw(vidmm_resource constants, vidmm_resource seen, uint32_t index) {
        const vidmm_use_item items[] = {{constants, VIDMM_READ}, {seen, VIDMM_WRITE}};
        vidmm_binding bindings[2];
        vidmm_result result;
        while ((result = batch_.use(items, bindings)) == VIDMM_SUBMIT_FIRST) submit();
        CHECK(result);

        const vidmm_buffer_range& from = bindings[0].buffer;
        const vidmm_buffer_range& to = bindings[1].buffer;
        const VkBufferCopy copy{from.offset, to.offset + index * from.size, from.size};
        vkCmdCopyBuffer(commands_, from.buffer, to.buffer, 1, &copy);
    }

    void submit() {
        gpu_end_commands(commands_);
        CHECK(batch_.submit(commands_).code);
        begin();
    }

private:
    void begin() {
        batch_ = must(manager_.begin());
        commands_ = gpu_begin_commands(&gpu_);
    }

    const Gpu& gpu_;
    const vidmm::Manager& manager_;
    vidmm::Batch batch_;
    VkCommandBuffer commands_ = VK_NULL_HANDLE;
};

// The application's side. Returns how often it had to wait for the worker.
uint32_t draw_frames(const Gpu& gpu, const vidmm::Manager& manager, vidmm_resource constants,
                     vidmm_resource seen) {
    DrawEncoder encoder(gpu, manager);
    Worker worker;
    uint32_t drains = 0;
    for (uint32_t draw = 0; draw < kDraws; ++draw) {
        auto lock = manager.lock(constants, {.flags = VIDMM_LOCK_DISCARD | VIDMM_LOCK_ASYNC});
        if (lock) {
            // Draws still in the queue keep the old version, until the worker gets here.
            worker.push([&, cookie = lock.value.mapping().cookie] {
                CHECK(manager.rename(constants, cookie));
            });
        } else if (lock.code == VIDMM_STILL_DRAWING) {
            // No version is free. Once the worker has submitted and is idle, a plain lock can wait.
            worker.push([&] { encoder.submit(); });
            worker.drain();
            ++drains;
            lock = manager.lock(constants, {.flags = VIDMM_LOCK_DISCARD});
        }
        CHECK(lock.code);
        std::memcpy(lock.value.mapping().data, &draw, sizeof draw);
        CHECK(lock.value.unlock());

        worker.push([&, draw] { encoder.draw(constants, seen, draw); });
        if ((draw + 1) % kDrawsPerFrame == 0) {
            worker.push([&] {
                encoder.submit();
                CHECK(manager.maintain().code);
            });
        }
    }
    return drains;
}

// Returns how many draws saw their own constants.
uint32_t run(const Gpu& gpu) {
    const vidmm_queue_desc queue{gpu.queue, gpu.family};
    const vidmm::Manager manager =
        must(vidmm::Manager::create({.instance = gpu.instance,
                                     .physical_device = gpu.physical_device,
                                     .device = gpu.device,
                                     .get_instance_proc_addr = vkGetInstanceProcAddr,
                                     .queues = &queue,
                                     .queue_count = 1}));

    VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                            .size = sizeof(uint32_t),
                            .usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT};
    const vidmm::Resource constants = must(manager.create_buffer(
        {.flags = VIDMM_CREATE_DYNAMIC, .info = &info, .max_versions = kMostVersions}));
    info.size *= kDraws;
    const vidmm::Resource seen =
        must(manager.create_buffer({.info = &info, .intent = VIDMM_INTENT_READBACK}));

    const uint32_t drains = draw_frames(gpu, manager, constants, seen);

    // This lock waits for the GPU.
    const vidmm::Lock lock = must(manager.lock(seen, {.flags = VIDMM_LOCK_READ_ONLY}));
    const auto* values = static_cast<const uint32_t*>(lock.mapping().data);
    uint32_t right = 0;
    for (uint32_t draw = 0; draw < kDraws; ++draw) right += values[draw] == draw ? 1 : 0;
    printf("%u of %u draws saw their own constants. %u locks waited for the worker.\n", right,
           kDraws, drains);
    return right;
}

}  // namespace

int main() {
    const Gpu gpu = gpu_open();
    const uint32_t right = run(gpu);
    gpu_close(&gpu);
    return right == kDraws ? EXIT_SUCCESS : EXIT_FAILURE;
}
