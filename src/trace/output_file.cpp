#include "trace/output_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>
#include <vector>

#include "trace/error.hpp"
#include "trace/standard_output.hpp"

namespace vidmm::trace {

OutputFile::OutputFile(const std::string& path) : name_(path), path_(path) {
    // Opening it again, or replacing its file, would lose what it already holds.
    if (is_standard_output(path)) {
        name_ = "standard output";
        path_.clear();
        spool_.reset(std::tmpfile());
        if (!spool_) fail();
        return;
    }

    std::error_code error;
    const auto status = std::filesystem::status(path_, error);
    if (is_directory(status) || !path_.has_filename()) throw InputError(path, 0, "is a directory");
    if (!status_known(status)) throw InputError(path, 0, "cannot be written: " + error.message());

    const auto refuse = [&] {
        throw InputError(path, 0, "cannot be written: " + std::generic_category().message(errno));
    };
    // Renaming would replace even a file that is protected.
    if (exists(status) && access(path.c_str(), W_OK) != 0) refuse();
    if (is_other(status)) {
        spool_.reset(std::tmpfile());
    } else {
        if (exists(status)) path_ = std::filesystem::canonical(path_);
        temporary_ = path_.parent_path() / fmt::format(".vidmm-{:08x}", std::random_device()());
        spool_.reset(std::fopen(temporary_.c_str(), "w+bx"));
        if (spool_) std::filesystem::remove(temporary_);
    }
    if (!spool_) refuse();
}

void OutputFile::write(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), spool_.get()) != bytes.size()) fail();
}

void OutputFile::commit() {
    if (path_.empty()) return copy_to(stdout);
    if (temporary_.empty()) return copy_to(path_, "wb");
    try {
        copy_to(temporary_, "wbx");
        if (exists(path_)) permissions(temporary_, std::filesystem::status(path_).permissions());
        std::filesystem::rename(temporary_, path_);
    } catch (...) {
        std::error_code ignored;
        std::filesystem::remove(temporary_, ignored);
        throw;
    }
}

void OutputFile::copy_to(std::FILE* file) {
    if (std::fseek(spool_.get(), 0, SEEK_SET) != 0) fail();
    std::vector<char> chunk(size_t{1} << 20);
    while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), spool_.get())) {
        if (std::fwrite(chunk.data(), 1, count, file) != count) fail();
    }
    if (std::ferror(spool_.get()) != 0 || std::fflush(file) != 0) fail();
}

void OutputFile::copy_to(const std::filesystem::path& path, const char* mode) {
    File file(std::fopen(path.c_str(), mode), std::fclose);
    if (!file) fail();
    copy_to(file.get());
    if (std::fclose(file.release()) != 0) fail();
}

void OutputFile::fail() const {
    const int error = errno;
    throw std::system_error(error, std::generic_category(), "cannot write " + name_);
}

bool is_same_file(const std::string& a, const std::string& b) {
    if (a.empty() || b.empty()) return false;
    if (is_standard_output(a) && is_standard_output(b)) return true;
    std::error_code ignored;
    const auto resolved = [&](const std::string& path) {
        return weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
    };
    return std::filesystem::equivalent(a, b, ignored) ||
           (!resolved(a).empty() && resolved(a) == resolved(b));
}

}  // namespace vidmm::trace
