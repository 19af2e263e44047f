// The files that the layers write, one for each device.
#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>

namespace vidmm::layers {

struct FileCloser {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using OutputFile = std::unique_ptr<std::FILE, FileCloser>;

// A file that is new: `path`, or else that with a number before its extension, since every device
// of every process has the same environment. Throws std::system_error if none can be made.
inline OutputFile create_output(const std::filesystem::path& path) {
    for (int number = 1;; ++number) {
        std::filesystem::path own = path;
        if (number > 1) own.replace_extension(std::to_string(number) + path.extension().string());
        if (std::FILE* file = std::fopen(own.c_str(), "wxe")) return OutputFile(file);
        if (const int cause = errno; cause != EEXIST)
            throw std::system_error(cause, std::generic_category(), "cannot write " + own.string());
    }
}

}  // namespace vidmm::layers
