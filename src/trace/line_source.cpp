#include "trace/line_source.hpp"

#include <archive.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <new>
#include <system_error>
#include <utility>

#include "trace/limits.hpp"
#include "trace/text.hpp"

namespace vidmm::trace {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;

// Escape is left out, so that a dump with colour codes gets its own message.
bool is_never_text(char c) {
    return static_cast<unsigned char>(c) < ' ' && (c < '\t' || c > '\r') && c != '\033';
}

}  // namespace

LineSource::LineSource(std::string name)
    : name_(std::move(name)), archive_(archive_read_new(), archive_read_free) {
    if (!archive_) throw std::bad_alloc();
    archive_read_support_filter_zstd(archive_.get());
    archive_read_support_filter_xz(archive_.get());
    archive_read_support_filter_gzip(archive_.get());
    archive_read_support_format_raw(archive_.get());
    archive_read_support_format_empty(archive_.get());
}

LineSource LineSource::from_file(const std::string& path) {
    std::error_code error;
    const auto status = std::filesystem::status(path, error);
    if (error) throw InputError(path, 0, error.message());
    if (is_directory(status)) throw InputError(path, 0, "is a directory");

    LineSource source(path);
    if (is_regular_file(status)) source.stream_bytes_ = std::filesystem::file_size(path, error);
    source.start(archive_read_open_filename(source.archive_.get(), path.c_str(), kChunkBytes));
    return source;
}

LineSource LineSource::from_descriptor(int descriptor, std::string name) {
    LineSource source(std::move(name));
    source.start(archive_read_open_fd(source.archive_.get(), descriptor, kChunkBytes));
    return source;
}

LineSource LineSource::from_memory(std::string_view bytes, std::string name) {
    LineSource source(std::move(name));
    source.stream_bytes_ = bytes.size();
    source.start(archive_read_open_memory(source.archive_.get(), bytes.data(), bytes.size()));
    return source;
}

void LineSource::start(int open_status) {
    if (open_status != ARCHIVE_OK) fail_reading();
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    at_end_ = status == ARCHIVE_EOF;
    if (at_end_) return;
    if (status != ARCHIVE_OK) fail_reading();

    refill();
    const std::string_view head(buffer_.data(), end_);
    if (head.starts_with("\xEF\xBB\xBF")) begin_ = 3;
    is_binary_ = std::ranges::any_of(head.substr(0, 1024), is_never_text);

    const std::string_view first_line = trim(head.substr(0, head.find('\n')));
    if (!is_binary_ && contains(first_line, "\r")) {
        fail("the lines end in CR alone; save the text with LF or CRLF");
    }
}

void LineSource::refill() {
    if (decoder_ && decoder_->is_invalid()) {
        throw InputError(name_, line_ + 1,
                         fmt::format("the text is not valid {}", decoder_->encoding()));
    }
    if (begin_ != 0) std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    constexpr size_t kRoomBytes = kChunkBytes * TextDecoder::kMaxGrowth;
    buffer_.resize(std::max(buffer_.size(), end_ + kRoomBytes + kPadding));
    const std::span room(buffer_.data() + end_, kRoomBytes);

    const la_ssize_t result = archive_read_data(archive_.get(), room.data(), kChunkBytes);
    if (result < 0) fail_reading();
    const auto count = static_cast<size_t>(result);
    at_end_ = count == 0;

    if (expanded_bytes_ == 0) decoder_ = TextDecoder::for_mark({room.data(), count});
    end_ += decoder_ ? decoder_->decode(room, count) : count;
    if (at_end_ && decoder_ && decoder_->is_inside_character()) {
        throw InputError(name_, line_ + 1,
                         fmt::format("the {} text ends inside a character", decoder_->encoding()));
    }

    expanded_bytes_ += count;
    const auto consumed = static_cast<uint64_t>(archive_filter_bytes(archive_.get(), -1));
    if (expanded_bytes_ > kFreeExpansionBytes + consumed * kMaxExpansionRatio) {
        fail(fmt::format("expands more than {} times; if that is intended, decompress it first",
                         kMaxExpansionRatio));
    }
}

std::optional<std::string_view> LineSource::next() {
    size_t length = 0;
    for (;;) {
        const std::string_view unread(buffer_.data() + begin_, end_ - begin_);
        length = std::min(unread.find('\n', length), unread.size());
        if (length < unread.size() || at_end_ || length > kMaxLineBytes) break;
        refill();
    }
    if (begin_ == end_) return std::nullopt;

    ++line_;
    if (length > kMaxLineBytes) {
        fail(fmt::format("the line is longer than the limit of {} MiB", kMaxLineBytes >> 20));
    }
    if (unmarked_bytes_ > kMaxLineBytes) {
        fail(fmt::format("more than {} MiB of blank lines, comments or one unfinished call",
                         kMaxLineBytes >> 20));
    }
    unmarked_bytes_ += length + 1;

    std::string_view text(buffer_.data() + begin_, length);
    begin_ = std::min(begin_ + length + 1, end_);
    if (text.ends_with('\r')) text.remove_suffix(1);
    return text;
}

double LineSource::progress() const {
    if (stream_bytes_ == 0) return -1;
    const auto consumed = static_cast<double>(archive_filter_bytes(archive_.get(), -1));
    return std::min(consumed / static_cast<double>(stream_bytes_), 1.0);
}

void LineSource::fail(const std::string& cause) const {
    throw InputError(name_, line_, cause);
}

void LineSource::fail_reading() const {
    const int error = archive_errno(archive_.get());
    if (error > 0 && error != EILSEQ) fail(std::generic_category().message(error));
    const char* detail = archive_error_string(archive_.get());
    throw CompressionError(name_, line_,
                           fmt::format("the compressed data is cut short or damaged ({})",
                                       detail != nullptr ? detail : "no detail"));
}

}  // namespace vidmm::trace
