// How a check's process tells the kit what happened: a file written line by line, so that a crash
// loses nothing.
#pragma once

#include <fstream>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace vidmm::wddm::conform {

struct Note {
    enum class Kind : char {
        at = '@',     // Where the driver is; empty outside it.
        error = 'E',  // A finding, under `rule`.
        warning = 'W',
        stopped = 'X',    // The check's own expectation failed.
        skipped = 'S',    // The driver lacks something optional that the check needs.
        no_driver = 'D',  // The files cannot be loaded.
        no_device = 'V',  // Nor is this the driver's fault.
        done = '.',
    };

    Kind kind;
    std::string rule;
    std::string text;
};

// A place, for the miniport's functions that run before the user-mode driver's.
inline constexpr std::string_view kOpeningMiniport = "the miniport, while it was being opened";

class Journal {
public:
    explicit Journal(const std::string& path);

    // Thread-safe.
    void write(Note::Kind kind, std::string_view text = {}, std::string_view rule = {});

    static std::vector<Note> read(const std::string& path);

private:
    std::mutex mutex_;
    std::ofstream file_;
};

}  // namespace vidmm::wddm::conform
