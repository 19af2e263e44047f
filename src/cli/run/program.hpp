// Runs a program so that, to its signals, vidmm seems not to be there.
#pragma once

#include <csignal>
#include <string>
#include <vector>

namespace vidmm::cli {

// While it lives, the signals that would end this process wait, so that outputs are still written.
class ProgramRunner {
public:
    ProgramRunner();
    ~ProgramRunner();
    ProgramRunner(const ProgramRunner&) = delete;
    ProgramRunner& operator=(const ProgramRunner&) = delete;

    // Returns the status of waitpid. Meanwhile it passes on each signal that was sent to vidmm
    // alone. Throws StatusError, with a shell's status, if the program cannot be started.
    int run(const std::vector<std::string>& words);

    // Whether a signal has asked this process to end, since the program did or this was last asked.
    static bool take_interrupt();

private:
    int start(const std::vector<std::string>& words);
    void restore() const;

    sigset_t held_{};
    sigset_t inherited_mask_{};
    struct sigaction inherited_child_action_ {};
};

// Dies of the signal that the program died of, if it did. Otherwise returns its exit status.
int end_like_program(int wait_status);

}  // namespace vidmm::cli
