#include "cli/streams.hpp"

#ifndef _WIN32
#include <fcntl.h>
#endif

#include <algorithm>
#include <stdexcept>

#include "trace/standard_output.hpp"

namespace vidmm::cli {

// The next file to be opened would take the place of a closed stream, and receive what is printed.
void prepare_streams() {
#ifndef _WIN32
    if (fcntl(STDOUT_FILENO, F_GETFD) < 0) {
        throw std::runtime_error("cannot write standard output: it is closed");
    }
    for (const int stream : {STDIN_FILENO, STDERR_FILENO}) {
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) != stream) {
            throw std::runtime_error("cannot open /dev/null in place of a closed stream");
        }
    }
#endif
}

std::FILE* summary_stream(std::initializer_list<std::string> outputs) {
    return std::ranges::any_of(outputs, trace::is_standard_output) ? stderr : stdout;
}

std::string output_name(const std::string& path) {
    return path == "-" ? "standard output" : path;
}

void finish_streams() {
    // An earlier flush that failed has dropped its bytes, and left only the error flag.
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        throw std::runtime_error("cannot write standard output");
    }
}

}  // namespace vidmm::cli
