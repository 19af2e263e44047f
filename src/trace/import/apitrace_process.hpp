#pragma once

#include <sys/types.h>

#include <string>

namespace vidmm::trace::import {

// Runs `apitrace dump` on a binary trace, without a shell.
class ApitraceProcess {
public:
    // What becomes of apitrace's own standard error.
    enum class Messages { shown, hidden };

    // Throws std::system_error if apitrace cannot be started.
    ApitraceProcess(const std::string& path, Messages messages);
    ~ApitraceProcess();
    ApitraceProcess(const ApitraceProcess&) = delete;
    ApitraceProcess& operator=(const ApitraceProcess&) = delete;

    // The descriptor that the dump is read from.
    [[nodiscard]] int output() const { return output_; }
    // Call it once, when reading has stopped. False if there was more to read.
    [[nodiscard]] bool has_failed();

private:
    int close_and_wait();

    pid_t pid_ = 0;
    int output_ = -1;
};

}  // namespace vidmm::trace::import
