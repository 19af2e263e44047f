#pragma once

#ifndef _WIN32
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <string>

namespace vidmm::trace {

// Whether an output path is "-", or the file or pipe that standard output goes to. A device such as
// /dev/null or a terminal is not, since nothing reads it back.
inline bool is_standard_output(const std::string& path) {
#ifndef _WIN32
    struct stat named {};
    struct stat output {};
    if (stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &output) == 0 &&
        named.st_dev == output.st_dev && named.st_ino == output.st_ino && !S_ISCHR(named.st_mode)) {
        return true;
    }
#endif
    return path == "-";
}

}  // namespace vidmm::trace
