#include "cli/run/program.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <system_error>

#include "cli/command.hpp"

namespace vidmm::cli {
namespace {

int checked(int result, const char* what) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), what);
    return result;
}

sigset_t signal_set(std::initializer_list<int> signals) {
    sigset_t set;
    sigemptyset(&set);
    for (const int signal : signals) sigaddset(&set, signal);
    return set;
}

// The signals must be blocked.
bool take_pending(const sigset_t& signals) {
    constexpr timespec kNow{};
    return sigtimedwait(&signals, nullptr, &kNow) > 0;
}

// A signal does not tell whether it was sent to a process or to its group, which the program is in.
// The witness is one more process in the group: what it has got too, the program has. Linux signals
// a group's newest member first, so the witness has it by the time that it is asked.
class GroupWitness {
public:
    GroupWitness() {
        std::array<int, 2> ends{};
        checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
        pid_ = checked(fork(), "cannot start a process");
        socket_ = ends[pid_ == 0 ? 0 : 1];
        close(ends[pid_ == 0 ? 1 : 0]);
        if (pid_ == 0) answer_until_closed();
    }
    ~GroupWitness() {
        close(socket_);
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }
    GroupWitness(const GroupWitness&) = delete;
    GroupWitness& operator=(const GroupWitness&) = delete;

    [[nodiscard]] bool also_got(int signal) const {
        bool got = false;
        return send(socket_, &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
               recv(socket_, &got, sizeof got, 0) > 0 && got;
    }

private:
    [[noreturn]] void answer_until_closed() const {
        // Whoever signals vidmm by its name must miss the witness.
        prctl(PR_SET_NAME, "signal-witness");
        std::memset(program_invocation_name, ' ', std::strlen(program_invocation_name));
        for (int signal = 0; recv(socket_, &signal, sizeof signal, 0) > 0;) {
            const bool got = take_pending(signal_set({signal}));
            send(socket_, &got, sizeof got, MSG_NOSIGNAL);
        }
        _exit(0);
    }

    pid_t pid_ = 0;
    int socket_ = -1;
};

[[noreturn]] void refuse_program(const std::string& name, int error) {
    const bool is_path = name.find('/') != std::string::npos;
    std::string cause = std::generic_category().message(error);
    if (error == ENOENT && !is_path) {
        cause = "there is no such program on the PATH";
    } else if (error == ENOENT && access(name.c_str(), F_OK) == 0) {
        cause = "its interpreter is missing";
    }
    throw StatusError("cannot run " + name + ": " + cause,
                      error == ENOENT ? Exit::not_found : Exit::not_executable);
}

}  // namespace

ProgramRunner::ProgramRunner() {
    sigfillset(&held_);
    // Job control stops and continues the whole group, and a shell must see vidmm stop.
    for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) sigdelset(&held_, signal);
    sigprocmask(SIG_BLOCK, &held_, &inherited_mask_);
    // If it were ignored, there would be no status to wait for.
    const struct sigaction by_default {};
    sigaction(SIGCHLD, &by_default, &inherited_child_action_);
}

ProgramRunner::~ProgramRunner() {
    // What came too late for the program must not replace its status.
    while (take_pending(held_)) {
    }
    restore();
}

void ProgramRunner::restore() const {
    sigaction(SIGCHLD, &inherited_child_action_, nullptr);
    sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
}

int ProgramRunner::start(const std::vector<std::string>& words) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (const std::string& word : words) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    std::array<int, 2> errors{};
    checked(pipe2(errors.data(), O_CLOEXEC), "pipe");
    const pid_t parent = getpid();
    const pid_t child = checked(fork(), "cannot start a process");
    if (child == 0) {
        // SIGKILL cannot be passed on.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent) _exit(1);
        restore();
        execvp(arguments[0], arguments.data());
        const int error = errno;
        _exit(write(errors[1], &error, sizeof error) < 0 ? 2 : 1);
    }
    close(errors[1]);
    int error = 0;
    const bool failed = read(errors[0], &error, sizeof error) > 0;
    close(errors[0]);
    if (failed) {
        waitpid(child, nullptr, 0);
        refuse_program(words[0], error);
    }
    return child;
}

int ProgramRunner::run(const std::vector<std::string>& words) {
    const GroupWitness witness;
    const pid_t program = start(words);
    int status = 0;
    while (checked(waitpid(program, &status, WNOHANG), "waitpid") == 0) {
        const int signal = sigwaitinfo(&held_, nullptr);
        if (signal < 0 || signal == SIGCHLD) continue;
        if (!witness.also_got(signal) || getpgid(program) != getpgrp()) kill(program, signal);
    }
    while (take_interrupt()) {
    }
    return status;
}

bool ProgramRunner::take_interrupt() {
    return take_pending(signal_set({SIGINT, SIGQUIT, SIGTERM}));
}

int end_like_program(int wait_status) {
    if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
    const int signal = WTERMSIG(wait_status);
    std::fflush(nullptr);
    prctl(PR_SET_DUMPABLE, 0);  // Our core file would replace the program's.
    std::signal(signal, SIG_DFL);
    const sigset_t set = signal_set({signal});
    sigprocmask(SIG_UNBLOCK, &set, nullptr);
    std::raise(signal);
    return 128 + signal;  // The first process of a container does not die so.
}

}  // namespace vidmm::cli
