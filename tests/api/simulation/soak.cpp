// Runs both simulations on the host device, seed after seed, until they have done enough.
// Each job is a process, so that a crash or a hang still names its seed.
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <chrono>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <thread>

#include "api/simulation/large/large_simulation.hpp"
#include "api/simulation/simulation.hpp"

namespace vidmm::test::simulation {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr unsigned kMostJobs = 1024;
// A seed takes well under a second.
constexpr unsigned kHangSeconds = 300;

struct Options {
    uint64_t operations = 100'000'000;
    uint64_t first_seed = 1;
    unsigned jobs = std::clamp(std::thread::hardware_concurrency(), 1U, kMostJobs);
    bool corrupts_copies = false;
};

// In memory that the processes share. A job alone writes its entry.
struct Board {
    struct Job {
        uint64_t seed;
        Tally tally;
        LargeTally large;
    };
    std::atomic<uint64_t> next_seed;
    std::atomic<uint64_t> operations;  // Of the seeds that have passed.
    std::array<Job, kMostJobs> jobs;
};

int work(const Options& options, Board& board, Board::Job& job) {
    // Else the model's memory goes back to the system all the time, and faults in again.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 256 << 20);
    const pid_t parent = getppid();
    do {
        job.seed = board.next_seed++;
        alarm(kHangSeconds);
        Scenario scenario = scenario_of(job.seed, Driver::host, kStepsOnHost);
        scenario.corrupts_copies = options.corrupts_copies;
        const uint64_t before = job.tally.operations;
        try {
            Simulation(scenario, job.tally).run();
            LargeSimulation({.seed = job.seed}, job.large).run();
        } catch (const std::exception& failure) {
            ADD_FAILURE() << failure.what();
        }
        if (testing::Test::HasFailure()) return EXIT_FAILURE;
        board.operations += job.tally.operations - before;
    } while (board.operations < options.operations && getppid() == parent);
    return EXIT_SUCCESS;
}

class Progress {
public:
    explicit Progress(uint64_t goal) : goal_(goal) {}

    [[nodiscard]] double seconds() const {
        return std::chrono::duration<double>(Clock::now() - start_).count();
    }

    // A terminal has one line that changes, and a log gets a line a minute.
    void show(uint64_t done) {
        if (Clock::now() - shown_ < (is_terminal_ ? 1s : 60s)) return;
        shown_ = Clock::now();
        std::fprintf(stderr, "%" PRIu64 " of %" PRIu64 " operations, %.0f a second%s", done, goal_,
                     static_cast<double>(done) / seconds(), is_terminal_ ? "\033[K\r" : "\n");
    }

    void clear() const {
        if (is_terminal_) std::fputs("\033[K", stderr);
    }

private:
    const uint64_t goal_;
    const bool is_terminal_ = isatty(STDERR_FILENO) != 0;
    const Clock::time_point start_ = Clock::now();
    Clock::time_point shown_ = start_;
};

void report_failure(uint64_t seed, int status, uint64_t operations) {
    const char* how = !WIFSIGNALED(status)          ? "a check failed"
                      : WTERMSIG(status) == SIGALRM ? "it hung"
                                                    : strsignal(WTERMSIG(status));
    std::printf("Seed %" PRIu64 " failed after %" PRIu64 " good operations: %s. To run it alone:\n",
                seed, operations, how);
    std::printf("  ./run soak 1 --jobs 1 --seed %" PRIu64 "\n", seed);
}

void report_success(const Options& options, const Board& board, double seconds) {
    const auto print = [&](const char* what, uint64_t Tally::*member, uint64_t unit = 1) {
        uint64_t sum = 0;
        for (const Board::Job& job : board.jobs) sum += job.tally.*member;
        std::printf("%14" PRIu64 " %s\n", sum / unit, what);
    };
    std::printf("Seeds %" PRIu64 " to %" PRIu64 " passed in %.0f s.\n", options.first_seed,
                board.next_seed - 1, seconds);
    print("operations", &Tally::operations);
    print("MiB compared with the model", &Tally::checked_bytes, MiB);
    print("MiB paged in", &Tally::paged_in_bytes, MiB);
    print("MiB paged out", &Tally::paged_out_bytes, MiB);
    print("MiB compacted", &Tally::compacted_bytes, MiB);
    print("MiB of offers dropped", &Tally::discarded_bytes, MiB);
    print("requests to submit first", &Tally::submit_requests);
    print("injected faults that failed a call", &Tally::faults);
    print("steps taken while another thread waited", &Tally::turns_in_waits);
    print("pointers whose bytes were checked", &Tally::pointers);
    print("pages of stable buffers moved", &Tally::page_moves);
    print("relocations carried out", &Tally::relocations);
    print("storage keys ended", &Tally::ended_keys);
    print("layouts declared", &Tally::declared_layouts);
    print("uploads taken behind open batches", &Tally::late_uploads);
    print("streams beside open batches", &Tally::streams_beside_batches);
    print("devices lost", &Tally::losses);
    uint64_t requests = 0;
    for (const Board::Job& job : board.jobs) requests += job.large.requests;
    std::printf("%14" PRIu64 " requests judged at real sizes\n", requests);
}

int soak(const Options& options) {
    void* shared =
        mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    Board& board = *new (shared) Board{.next_seed = options.first_seed};

    Progress progress(options.operations);
    std::map<pid_t, const Board::Job*> running;
    for (Board::Job& job : std::span(board.jobs).first(options.jobs)) {
        const pid_t child = fork();
        if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
        if (child == 0) return work(options, board, job);
        running[child] = &job;
    }
    while (!running.empty()) {
        int status = 0;
        const auto ended = running.extract(waitpid(-1, &status, WNOHANG));
        if (ended.empty()) {
            std::this_thread::sleep_for(50ms);
            progress.show(board.operations);
        } else if (status != 0) {
            for (const auto& other : running) kill(other.first, SIGKILL);
            progress.clear();
            report_failure(ended.mapped()->seed, status, board.operations);
            return EXIT_FAILURE;
        }
    }
    progress.clear();
    report_success(options, board, progress.seconds());
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace vidmm::test::simulation

int main(int argc, char** argv) try {
    using namespace vidmm::test::simulation;
    Options options;
    CLI::App app("Runs the simulations on the host device.", "./run soak");
    app.option_defaults()->always_capture_default();
    app.add_option("operations", options.operations, "Do at least this many")
        ->check(CLI::Range(int64_t{1}, INT64_MAX));
    app.add_option("-j,--jobs", options.jobs, "Processes")->check(CLI::Range(1U, kMostJobs));
    app.add_option("--seed", options.first_seed, "The first seed")
        ->check(CLI::Range(int64_t{0}, INT64_MAX));
    app.add_flag("--corrupt", options.corrupts_copies, "Spoil some copies, to see a failure");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? EXIT_SUCCESS : 2;
    }
    return soak(options);
} catch (const std::exception& error) {
    std::fprintf(stderr, "soak: %s\n", error.what());
    return EXIT_FAILURE;
}
