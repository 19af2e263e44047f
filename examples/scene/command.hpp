// What the examples' commands share: they load the models, save the frames and report errors.
#pragma once

#include "content/gallery.hpp"
#include "options.hpp"

namespace scene {

struct Command {
    const char* name;  // After "vidmm-".
    const char* help;  // Goes ahead of that of the shared options.
    Choice choice;
    // Also prints its figures.
    Outcome (*draw)(const Gallery&, const Options&, const FrameSink&);
};

// Returns the exit status.
int run_command(const Command& command, int argc, char** argv);

void print_memory(const Outcome& outcome, const Settings& settings);

inline double mib(uint64_t bytes) {
    return static_cast<double>(bytes) / (1 << 20);
}

}  // namespace scene
