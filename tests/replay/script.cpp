#include "replay/script.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <stdexcept>

#include "trace/writer.hpp"

namespace vidmm::trace::replay::test {

Script::Script() : path_(testing::TempDir() + "vidmm-replay-XXXXXX") {
    close(mkstemp(path_.data()));
    line(R"({"op":"trace","version":1})");
}

Script::~Script() {
    if (testing::Test::HasFailure()) {
        fmt::print("The trace is kept in {}\n", path_);
    } else {
        std::remove(path_.c_str());
    }
}

Script& Script::add(const Event& event) {
    append_line(text_, event);
    return *this;
}

Script& Script::line(const std::string& text) {
    text_ += text + "\n";
    return *this;
}

Script& Script::buffers(Id count, uint64_t size) {
    for (Id id = 1; id <= count; ++id) add(CreateBuffer{id, size});
    return *this;
}

Script& Script::use(const std::vector<Id>& read, const std::vector<Id>& write) {
    return add(Use{read, write});
}

Script& Script::cycle(Id count, int rounds) {
    for (int round = 0; round < rounds; ++round) {
        for (Id id = 1; id <= count; ++id) use({id}).frame();
    }
    return *this;
}

const std::string& Script::path() {
    std::ofstream(path_) << text_;
    return path_;
}

Outcome Script::replay(Options options) {
    options.path = path();
    return run(options);
}

Options checked(devices::Driver driver, uint64_t budget, Residence residence) {
    Options options{
        .gpu = {.driver = driver, .validate = true}, .residence = residence, .verify = true};
    options.gpu.emulate = devices::EmulationOptions{.profile = devices::Profile::discrete};
    // Work runs as late as it can, so storage that is reused too early shows.
    options.gpu.host.execution = devices::Execution::stepped;
    if (budget != 0) options.budget = BudgetChoice{static_cast<double>(budget)};
    return options;
}

testing::AssertionResult is_clean(const Outcome& outcome) {
    if (outcome.passed()) return testing::AssertionSuccess();
    testing::AssertionResult failure = testing::AssertionFailure();
    for (const std::string& wrong : outcome.verdict.first_wrong) failure << "\n" << wrong;
    for (const std::string& message : outcome.first_messages) failure << "\n" << message;
    return failure;
}

std::string failure_of(Script& script, const Options& options) {
    try {
        script.replay(options);
    } catch (const std::runtime_error& error) {
        return error.what();
    }
    return "the replay succeeded";
}

}  // namespace vidmm::trace::replay::test
