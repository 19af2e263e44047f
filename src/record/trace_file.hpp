// The file that a trace grows in. Failures are std::system_error.
#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace vidmm::record {

class TraceFile {
public:
    explicit TraceFile(const char* path);
    // Takes over an open file, and writes to it directly. Null is the failure in errno.
    explicit TraceFile(std::FILE* file);
    // Removes what was written, unless it was committed.
    ~TraceFile();
    TraceFile(const TraceFile&) = delete;
    TraceFile& operator=(const TraceFile&) = delete;

    // Unbuffered, so that a program that crashes leaves whole lines.
    void write(std::string_view lines);
    void commit();

private:
    struct Closer {
        void operator()(std::FILE* file) const { std::fclose(file); }
    };
    using File = std::unique_ptr<std::FILE, Closer>;

    static File open(const std::filesystem::path& path, const char* mode);

    std::filesystem::path path_;
    std::filesystem::path part_;  // Empty for a pipe or a device, and once committed.
    File file_;
};

}  // namespace vidmm::record
