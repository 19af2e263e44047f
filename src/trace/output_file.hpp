#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace vidmm::trace {

// A file that appears whole or not at all. Until commit its bytes lie in a file without a name, so
// even a killed process leaves nothing behind. The path "-" is standard output.
class OutputFile {
public:
    // Throws InputError if the path cannot be written; later failures are std::system_error.
    explicit OutputFile(const std::string& path);

    void write(std::string_view bytes);
    void commit();

private:
    using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

    void copy_to(std::FILE* file);
    void copy_to(const std::filesystem::path& path, const char* mode);
    [[noreturn]] void fail() const;

    std::string name_;
    std::filesystem::path path_;       // With links followed. Empty for standard output.
    std::filesystem::path temporary_;  // Empty for a device or pipe, which is written in place.
    File spool_{nullptr, std::fclose};
};

// Also for files that do not exist yet. An empty path is like no other.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace vidmm::trace
