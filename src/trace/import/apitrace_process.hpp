#pragma once

#include <sys/types.h>

#include <string>

namespace vidmm::trace::import {

// Runs `apitrace dump` on a binary trace, without a shell.
class ApitraceProcess {
public:
    // Throws std::system_error if apitrace cannot be started.
    explicit ApitraceProcess(std::string path);
    ~ApitraceProcess();
    ApitraceProcess(const ApitraceProcess&) = delete;
    ApitraceProcess& operator=(const ApitraceProcess&) = delete;

    // The descriptor that the dump is read from.
    [[nodiscard]] int output() const { return output_; }
    // Once reading has stopped. Throws InputError if apitrace could not read the file.
    void finish();

private:
    int close_and_wait();

    std::string path_;
    pid_t pid_ = 0;
    int output_ = -1;
};

}  // namespace vidmm::trace::import
