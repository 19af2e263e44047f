// A threaded command stream, as in a Direct3D runtime: the application's thread locks and fills
// constants, and a worker records the draws and submits them to the real driver.
#include <atomic>
#include <cstring>
#include <future>
#include <stdexcept>
#include <thread>

#include "harness.hpp"
#include "subject.hpp"

namespace vidmm::bench {
namespace {

enum class Locking { asynchronous, drain_the_worker };

// In a cache line of its own.
struct alignas(64) Counter : std::atomic<uint32_t> {};

// Both threads spin, which is kinder to draining than sleeping would be.
class CommandStream {
public:
    CommandStream(const Device& device, Locking locking)
        : device_(device), locking_(locking), subject_(device), commands_(device) {
        for (vidmm_resource& buffer : constants_) {
            buffer = subject_.create_buffer(kBytes, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT,
                                            {.flags = VIDMM_CREATE_DYNAMIC});
        }
        results_ = subject_.create_buffer(kBytes * kTotalDraws, VK_BUFFER_USAGE_TRANSFER_DST_BIT,
                                          {.intent = VIDMM_INTENT_READBACK});
    }

    uint64_t round() {
        issued_.store(0);
        executed_.store(0);
        ++rounds_;
        std::future<void> worker =
            std::async(std::launch::async, [this] { run(&CommandStream::work); });
        run(&CommandStream::play);
        worker.get();
        verify();
        return kFrames;
    }

private:
    static constexpr uint64_t kBytes = 256;
    static constexpr uint32_t kDrawsPerFrame = 500;
    static constexpr uint32_t kFrames = 20;
    static constexpr uint32_t kTotalDraws = kFrames * kDrawsPerFrame;

    [[nodiscard]] vidmm_resource constants_of(uint32_t draw) const {
        return constants_[draw % constants_.size()];
    }
    [[nodiscard]] uint8_t value_of(uint32_t draw) const {
        return static_cast<uint8_t>((draw + rounds_) % 251);
    }

    // A thread that fails lets the other go, which would otherwise spin for ever.
    void run(void (CommandStream::*body)()) {
        try {
            (this->*body)();
        } catch (...) {
            has_failed_ = true;
            throw;
        }
    }

    void await(const std::atomic<uint32_t>& counter, uint32_t value) const {
        for (uint32_t spins = 0; counter.load(std::memory_order_acquire) < value; ++spins) {
            if (spins < 10'000) continue;
            if (has_failed_) throw std::runtime_error("the other thread failed");
            std::this_thread::yield();
        }
    }

    void play() {
        for (uint32_t draw = 0; draw < kTotalDraws; ++draw) {
            vidmm_lock_desc desc{.flags = VIDMM_LOCK_DISCARD};
            if (locking_ == Locking::asynchronous) {
                desc.flags |= VIDMM_LOCK_ASYNC;
                if (draw > kDrawsPerFrame) await(executed_, draw - kDrawsPerFrame);
            } else {
                await(executed_, draw);
            }
            vidmm_mapping mapping;
            check(vidmm_lock(subject_.mm, constants_of(draw), &desc, &mapping));
            std::memset(mapping.data, value_of(draw), kBytes);
            check(vidmm_unlock(subject_.mm, constants_of(draw), mapping.cookie));
            cookies_[draw] = mapping.cookie;
            issued_.store(draw + 1, std::memory_order_release);
        }
    }

    // A draw is a copy of its constants, so that the GPU's view of them can be checked.
    void work() {
        std::array<uint64_t, kFramesInFlight> values{};
        for (uint32_t frame = 0; frame < kFrames; ++frame) {
            uint64_t& value = values[frame % kFramesInFlight];
            check(vidmm_wait(subject_.mm, 0, value, VIDMM_NO_LIMIT));
            VkCommandBuffer commands = commands_.begin(frame);
            vidmm_buffer_range results;
            check(vidmm_use_buffer(subject_.batch(), results_, VIDMM_WRITE, &results));
            for (uint32_t i = 0; i < kDrawsPerFrame; ++i) {
                record(commands, frame * kDrawsPerFrame + i, results.buffer);
            }
            const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                          VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
            device_.vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                            VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, nullptr,
                                            0, nullptr);
            check(device_.vk.vkEndCommandBuffer(commands));
            value = subject_.submit_to_gpu(commands);
            subject_.maintain();
        }
    }

    void record(VkCommandBuffer commands, uint32_t draw, VkBuffer results) {
        await(issued_, draw + 1);
        if (locking_ == Locking::asynchronous) {
            check(vidmm_rename(subject_.mm, constants_of(draw), cookies_[draw]));
        }
        vidmm_buffer_range range;
        check(vidmm_use_buffer(subject_.batch(), constants_of(draw), VIDMM_READ, &range));
        const VkBufferCopy copy{range.offset, draw * kBytes, kBytes};
        device_.vk.vkCmdCopyBuffer(commands, range.buffer, results, 1, &copy);
        executed_.store(draw + 1, std::memory_order_release);
    }

    void verify() {
        const vidmm_lock_desc desc{.flags = VIDMM_LOCK_READ_ONLY};
        vidmm_mapping mapping;
        check(vidmm_lock(subject_.mm, results_, &desc, &mapping));
        for (uint32_t draw = 0; draw < kTotalDraws; ++draw) {
            if (static_cast<const uint8_t*>(mapping.data)[draw * kBytes] != value_of(draw)) {
                throw std::runtime_error("a draw saw another draw's constants");
            }
        }
        check(vidmm_unlock(subject_.mm, results_, mapping.cookie));
    }

    Counter issued_{};
    Counter executed_{};
    const Device& device_;
    Locking locking_;
    Subject subject_;
    Commands commands_;
    std::array<vidmm_resource, 16> constants_{};
    vidmm_resource results_ = 0;
    uint32_t rounds_ = 0;
    std::vector<uint64_t> cookies_ = std::vector<uint64_t>(kTotalDraws);
    std::atomic<bool> has_failed_{false};
};

}  // namespace

void command_stream(Run& run) {
    const Device device(Path::direct);
    CommandStream ahead(device, Locking::asynchronous);
    CommandStream drained(device, Locking::drain_the_worker);
    std::vector<Score> scores =
        run.race({{"asynchronous locks", [&] { return ahead.round(); }},
                  {"draining the worker at each lock", [&] { return drained.round(); }}},
                 Clock::wall);
    run.report_ratio("async_lock_vs_drain", std::nullopt, scores);
    run.report({"async_lock_frames_per_second", 1e9 / scores[0].value, ""});
    run.report({"drain_frames_per_second", 1e9 / scores[1].value, ""});
}

}  // namespace vidmm::bench
