// The conformance kit. Each check runs in a process of its own, and only those load the driver.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "devices/gpu.hpp"

namespace vidmm::wddm::conform {

enum class Result { pass, skip, warn, fail };

// What one check showed about one rule.
struct Verdict {
    std::string rule;
    std::string check;
    Result result = Result::pass;
    std::string detail;  // What the driver did, and what it should do.
};

struct Plan {
    std::string rule;              // Runs only the checks of this rule. Empty for all.
    std::chrono::seconds limit{};  // For each check.
    // The arguments that make this program call run_check with an index and a journal.
    std::function<std::vector<std::string>(size_t index, const std::string& journal)> arguments;
    std::function<void(const Verdict&)> on_verdict;
};

// The file is no driver, or the plan's rule is no rule.
class BadInput : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// Throws BadInput, or std::runtime_error if the device cannot be opened.
std::vector<Verdict> run_checks(const Plan& plan);

struct Subject {
    std::string driver;    // Empty for the reference driver.
    std::string miniport;  // Empty if it is in the driver's file.
    devices::GpuOptions gpu;
};

void run_check(const Subject& subject, size_t index, const std::string& journal);

}  // namespace vidmm::wddm::conform
