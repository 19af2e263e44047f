// Runs this program again, so that a driver's crash or hang ends only that process.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace vidmm::wddm::conform {

// How it ended, such as "crashed (Segmentation fault)", or empty for exit status 0. Its standard
// output goes to standard error. Throws std::runtime_error if it cannot be started.
std::string run_self(const std::vector<std::string>& arguments, std::chrono::seconds limit);

// In that process: makes a crash end it at once, with no dialog, debugger or core file.
void crash_quietly();

// An empty file of a new name, which the destructor removes.
class TemporaryFile {
public:
    TemporaryFile();
    ~TemporaryFile();
    TemporaryFile(const TemporaryFile&) = delete;
    TemporaryFile& operator=(const TemporaryFile&) = delete;

    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
};

}  // namespace vidmm::wddm::conform
