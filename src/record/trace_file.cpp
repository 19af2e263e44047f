#include "record/trace_file.hpp"

#include <cerrno>
#include <system_error>

namespace vidmm::record {
namespace {

[[noreturn]] void fail_with_errno() {
    throw std::system_error(errno, std::generic_category());
}

}  // namespace

TraceFile::File TraceFile::open(const std::filesystem::path& path, const char* mode) {
    File file(std::fopen(path.string().c_str(), mode));
    if (!file) fail_with_errno();
    return file;
}

TraceFile::TraceFile(const char* path) : path_(path) {
    std::error_code ignored;
    const std::filesystem::file_status status = std::filesystem::status(path_, ignored);
    if (is_regular_file(status)) {
        // Renaming would replace a link, or a file that is read-only.
        path_ = canonical(path_);
        open(path_, "r+b");
    }
    if (is_regular_file(status) || (!exists(status) && path_.has_filename())) {
        // The program may change its directory before the trace is complete.
        part_ = path_ = absolute(path_);
        part_ += ".part";
    }
    file_ = open(part_.empty() ? path_ : part_, "wb");
    std::setvbuf(file_.get(), nullptr, _IONBF, 0);
}

TraceFile::TraceFile(std::FILE* file) : file_(file) {
    if (!file_) fail_with_errno();
    std::setvbuf(file, nullptr, _IONBF, 0);
}

TraceFile::~TraceFile() {
    file_.reset();
    std::error_code ignored;
    if (!part_.empty()) std::filesystem::remove(part_, ignored);
}

void TraceFile::write(std::string_view lines) {
    if (std::fwrite(lines.data(), 1, lines.size(), file_.get()) != lines.size()) fail_with_errno();
}

void TraceFile::commit() {
    if (std::fclose(file_.release()) != 0) fail_with_errno();
    if (!part_.empty()) std::filesystem::rename(part_, path_);
    part_.clear();
}

}  // namespace vidmm::record
