// Holds the GPU back, so that what is submitted meanwhile is certain to be busy.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "devices/gpu.hpp"

namespace vidmm::wddm::conform {

class Gate {
public:
    explicit Gate(devices::Gpu& gpu);
    ~Gate();
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;

    // While no other thread submits. It opens by itself after a few seconds, for a driver that
    // waits by polling.
    void close();
    // Thread-safe.
    void open();

private:
    void signal();

    devices::Gpu& gpu_;
    VkSemaphore semaphore_ = VK_NULL_HANDLE;
    std::thread timer_;

    std::mutex mutex_;
    std::condition_variable opened_;
    uint64_t closings_ = 0;  // Guarded by mutex_, as is the next.
    bool is_closed_ = false;
};

}  // namespace vidmm::wddm::conform
