#include "trace/support.hpp"

#include <zstd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "trace/reader.hpp"
#include "trace/writer.hpp"

namespace vidmm::trace::test {

TempDir::TempDir() {
    std::string pattern = std::filesystem::temp_directory_path() / "vidmm-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("no temporary directory");
    root_ = pattern;
}

TempDir::~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
}

void TempDir::write(const std::string& name, std::string_view bytes) const {
    std::ofstream(root_ / name, std::ios::binary) << bytes;
}

std::string TempDir::read(const std::string& name) const {
    std::ostringstream bytes;
    bytes << std::ifstream(root_ / name, std::ios::binary).rdbuf();
    return bytes.str();
}

Lines TempDir::list() const {
    Lines names;
    for (const auto& entry : std::filesystem::directory_iterator(root_)) {
        names.push_back(entry.path().filename());
    }
    std::ranges::sort(names);
    return names;
}

std::string compress(std::string_view bytes) {
    std::string frame(ZSTD_compressBound(bytes.size()), '\0');
    frame.resize(ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), 1));
    return frame;
}

std::string brief(const Event& event) {
    std::string line;
    append_line(line, event);
    line.resize(std::min(line.find(",\"name\""), line.size() - 2));
    std::string text;
    for (size_t i = std::string_view("{\"op\":").size(); i < line.size(); ++i) {
        if (line[i] != '"') text += line[i] == ',' && line[i + 1] == '"' ? ' ' : line[i];
    }
    return text;
}

Lines read_events(std::string_view bytes) {
    Reader reader(LineSource::from_memory(bytes, "t"));
    Lines events;
    while (const Event* event = reader.next()) events.push_back(brief(*event));
    return events;
}

Lines Imported::only(std::string_view op) const {
    Lines kept = events;
    std::erase_if(kept, [op](const std::string& event) { return !event.starts_with(op); });
    return kept;
}

Lines Imported::gaps() const {
    Lines lines;
    for (const auto& [gap, count] : summary.gaps.counts()) {
        lines.push_back(std::to_string(count) + " " + gap);
    }
    return lines;
}

Imported import_text(std::string_view dump, uint32_t draws_per_submit) {
    Imported imported;
    LineSource lines = LineSource::from_memory(dump, "d");
    imported.summary = import::import_dump(
        lines, [&](const Event& event) { imported.events.push_back(brief(event)); },
        {draws_per_submit});
    return imported;
}

std::string refusal(const std::function<void()>& action) {
    try {
        action();
    } catch (const InputError& error) {
        return error.what();
    }
    return "accepted";
}

}  // namespace vidmm::trace::test
