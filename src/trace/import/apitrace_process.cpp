#include "trace/import/apitrace_process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <utility>

namespace vidmm::trace::import {

ApitraceProcess::ApitraceProcess(const std::string& path, Messages messages) {
    // An absolute path cannot be taken for an option.
    const std::string file = std::filesystem::absolute(path).string();
    const std::array<const char*, 6> arguments{"apitrace",         "dump",       "--color=never",
                                               "--thread-ids=yes", file.c_str(), nullptr};

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (messages == Messages::hidden) {
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    }
    const int error = posix_spawnp(&pid_, arguments[0], &actions, nullptr,
                                   const_cast<char* const*>(arguments.data()), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (error != 0) {
        close(ends[0]);
        throw std::system_error(error, std::generic_category(),
                                path + " is binary, and reading it needs apitrace on the PATH");
    }
    output_ = ends[0];
}

ApitraceProcess::~ApitraceProcess() {
    if (output_ < 0) return;
    kill(pid_, SIGKILL);
    close_and_wait();
}

bool ApitraceProcess::has_failed() {
    char unread = 0;
    return read(output_, &unread, 1) != 1 && close_and_wait() != 0;
}

int ApitraceProcess::close_and_wait() {
    close(std::exchange(output_, -1));
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

}  // namespace vidmm::trace::import
