#include "wddm/conform/process.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <thread>

#include "wddm/names.hpp"

namespace vidmm::wddm::conform {
namespace {

std::string hung_for(std::chrono::seconds limit) {
    return "hung (no end after " + std::to_string(limit.count()) + " s)";
}

#ifdef _WIN32

// As the C runtime splits a command line: backslashes are special only before a quote.
std::string quoted_argument(const std::string& argument) {
    std::string text = "\"";
    size_t backslashes = 0;
    for (const char each : argument) {
        if (each == '"') text.append(backslashes + 1, '\\');
        backslashes = each == '\\' ? backslashes + 1 : 0;
        text += each;
    }
    return text.append(backslashes, '\\') + '"';
}

LONG WINAPI end_process(EXCEPTION_POINTERS* exception) {
    TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
}

#endif

}  // namespace

#ifdef _WIN32

std::string run_self(const std::vector<std::string>& arguments, std::chrono::seconds limit) {
    char self[MAX_PATH]{};
    GetModuleFileNameA(nullptr, self, MAX_PATH);
    std::string line = quoted_argument(self);
    for (const std::string& argument : arguments) line += ' ' + quoted_argument(argument);

    STARTUPINFOA startup{.cb = sizeof(startup), .dwFlags = STARTF_USESTDHANDLES};
    startup.hStdOutput = startup.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    PROCESS_INFORMATION child{};
    if (!CreateProcessA(self, line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &startup,
                        &child)) {
        throw std::runtime_error("cannot start a process for a check: error " +
                                 std::to_string(GetLastError()));
    }
    const bool has_hung =
        WaitForSingleObject(child.hProcess,
                            static_cast<DWORD>(std::chrono::milliseconds(limit).count())) !=
        WAIT_OBJECT_0;
    if (has_hung) {
        TerminateProcess(child.hProcess, 1);
        WaitForSingleObject(child.hProcess, INFINITE);
    }
    DWORD status = 0;
    GetExitCodeProcess(child.hProcess, &status);
    CloseHandle(child.hThread);
    CloseHandle(child.hProcess);
    if (has_hung) return hung_for(limit);
    return status == 0 ? "" : "crashed (exit status " + hex(status) + ")";
}

void crash_quietly() {
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
    SetUnhandledExceptionFilter(end_process);
}

TemporaryFile::TemporaryFile() {
    char directory[MAX_PATH]{};
    char name[MAX_PATH]{};
    GetTempPathA(MAX_PATH, directory);
    if (GetTempFileNameA(directory, "vmm", 0, name) == 0)
        throw std::runtime_error(std::string("cannot create a file in ") + directory);
    path_ = name;
}

#else

std::string run_self(const std::vector<std::string>& arguments, std::chrono::seconds limit) {
    std::vector<char*> argv{const_cast<char*>("vidmm")};
    for (const std::string& argument : arguments)
        argv.push_back(const_cast<char*>(argument.c_str()));
    argv.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child = 0;
    const int error =
        posix_spawn(&child, "/proc/self/exe", &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0)
        throw std::runtime_error(std::string("cannot start a process for a check: ") +
                                 std::strerror(error));

    const auto deadline = std::chrono::steady_clock::now() + limit;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (std::chrono::steady_clock::now() > deadline) {
            kill(child, SIGKILL);
            waitpid(child, &status, 0);
            return hung_for(limit);
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (WIFSIGNALED(status)) return std::string("crashed (") + strsignal(WTERMSIG(status)) + ")";
    return status == 0 ? "" : "crashed (exit status " + std::to_string(WEXITSTATUS(status)) + ")";
}

void crash_quietly() {
    const rlimit none{};
    setrlimit(RLIMIT_CORE, &none);
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // A hung driver must not outlive an interrupted run.
}

TemporaryFile::TemporaryFile() {
    const char* directory = std::getenv("TMPDIR");
    path_ = std::string(directory != nullptr ? directory : "/tmp") + "/vidmm-XXXXXX";
    const int file = mkstemp(path_.data());
    if (file < 0) throw std::runtime_error("cannot create " + path_ + ": " + std::strerror(errno));
    close(file);
}

#endif

TemporaryFile::~TemporaryFile() {
    std::remove(path_.c_str());
}

}  // namespace vidmm::wddm::conform
