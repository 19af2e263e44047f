#include "vulkan/share_record.hpp"

namespace vidmm::vulkan {
namespace {

constexpr std::array<uint8_t, 8> kRecordMagic{'v', 'i', 'd', 'm', 'm', 's', 'h', 'r'};
constexpr uint32_t kRecordVersion = 1;
constexpr size_t kVersionAt = 8;
constexpr size_t kSizeAt = 12;
constexpr size_t kFieldsAt = 16;
constexpr size_t kChecksumBytes = 4;
constexpr uint32_t kLargestEnumerator = INT32_MAX;

// As in zlib and PNG.
uint32_t crc32(std::span<const uint8_t> bytes) {
    uint32_t crc = UINT32_MAX;
    for (const uint8_t byte : bytes) {
        crc ^= byte;
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xEDB88320 : 0);
    }
    return ~crc;
}

uint64_t load_little_endian(std::span<const uint8_t> bytes) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size(); ++i) value |= uint64_t{bytes[i]} << 8 * i;
    return value;
}

void store_little_endian(std::span<uint8_t> bytes, uint64_t value) {
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<uint8_t>(value >> 8 * i);
}

class RecordWriter {
public:
    explicit RecordWriter(core::Vector<uint8_t>& bytes) : bytes_(bytes) {}

    template <class Value>
    void word(Value value, const char*, uint32_t = 0, uint32_t = 0) {
        store_little_endian(extend(4), static_cast<uint32_t>(value));
    }
    void wide(uint64_t value) { store_little_endian(extend(8), value); }
    void uuid(const Uuid& value) { std::ranges::copy(value, extend(value.size()).begin()); }
    void text(const std::pmr::string& value) {
        word(value.size(), "");
        std::ranges::copy(value, extend(value.size()).begin());
    }
    void count(const core::Vector<SharedPart>& parts, uint32_t) { word(parts.size(), ""); }

private:
    std::span<uint8_t> extend(size_t size) {
        bytes_.resize(bytes_.size() + size);
        return std::span(bytes_).last(size);
    }

    core::Vector<uint8_t>& bytes_;
};

class RecordReader {
public:
    explicit RecordReader(std::span<const uint8_t> bytes) : bytes_(bytes) {}

    template <class Value>
    void word(Value& value, const char* name, uint32_t least = 0, uint32_t most = UINT32_MAX) {
        const auto number = static_cast<uint32_t>(load_little_endian(take(4)));
        if (number < least || number > most) {
            core::fail(VIDMM_ERROR_BAD_RECORD,
                       "the record's %s at byte %zu is %u, and must be from %u to %u", name,
                       position_ - 4, number, least, most);
        }
        value = static_cast<Value>(number);
    }
    void wide(uint64_t& value) { value = load_little_endian(take(8)); }
    void uuid(Uuid& value) { std::ranges::copy(take(value.size()), value.begin()); }
    void text(std::pmr::string& value) {
        uint32_t size = 0;
        word(size, "name length", 0, VIDMM_MAX_SHARED_NAME);
        const std::span<const uint8_t> letters = take(size);
        value.assign(letters.begin(), letters.end());
    }
    void count(core::Vector<SharedPart>& parts, uint32_t most) {
        uint32_t size = 0;
        word(size, "number of parts", 1, most);
        parts.reserve(size);
        while (parts.size() < size) parts.emplace_back(parts.get_allocator().resource());
    }
    [[nodiscard]] size_t unread() const { return bytes_.size() - position_; }

private:
    std::span<const uint8_t> take(size_t size) {
        if (size > unread()) {
            core::fail(VIDMM_ERROR_BAD_RECORD, "the record ends inside the field at byte %zu",
                       position_);
        }
        position_ += size;
        return bytes_.subspan(position_ - size, size);
    }

    std::span<const uint8_t> bytes_;
    size_t position_ = kFieldsAt;
};

// These list the fields once, for both directions.
template <class Stream, class Part>
void transcribe_image(Stream& stream, Part& part) {
    auto& key = part.key;
    stream.word(key.type, "image type", 0, VK_IMAGE_TYPE_3D);
    stream.word(key.format, "format", 1, kLargestEnumerator);
    stream.word(key.extent.width, "width", 1);
    stream.word(key.extent.height, "height", 1);
    stream.word(key.extent.depth, "depth", 1);
    stream.word(key.mips, "number of mips", 1);
    stream.word(key.layers, "number of layers", 1);
    stream.word(key.samples, "number of samples", 1, VK_SAMPLE_COUNT_64_BIT);
    stream.word(key.tiling, "tiling", 0, VK_IMAGE_TILING_LINEAR);
    stream.word(key.resting_layout, "resting layout", 1, kLargestEnumerator);
    stream.word(key.stencil_usage, "stencil usage");
    stream.word(part.view_format_count, "number of view formats", 0,
                VulkanCreationInfo::kMostViewFormats);
    for (auto& format : std::span(part.view_formats).first(part.view_format_count)) {
        stream.word(format, "view format", 0, kLargestEnumerator);
    }
}

template <class Stream, class Record>
void transcribe(Stream& stream, Record& record) {
    stream.uuid(record.identity);
    stream.uuid(record.origin.device);
    stream.uuid(record.origin.driver);
    uint32_t handle_type = kSharedHandleType;
    stream.word(handle_type, "handle type", kSharedHandleType, kSharedHandleType);
    stream.word(record.is_group, "group flag", 0, 1);
    if (record.is_group) stream.text(record.group_name);
    stream.count(record.parts, record.is_group ? VIDMM_MAX_SHARED_CHILDREN : 1);
    for (auto& part : record.parts) {
        stream.word(part.memory_type, "memory type", 0, VK_MAX_MEMORY_TYPES - 1);
        stream.wide(part.memory_size);
        stream.wide(part.file.device);
        stream.wide(part.file.inode);
        stream.text(part.name);
        stream.word(part.key.is_image, "image flag", 0, 1);
        stream.word(part.key.flags, "creation flags");
        stream.word(part.key.usage, "usage");
        if (part.key.is_image != 0) {
            transcribe_image(stream, part);
        } else {
            stream.wide(part.size);
            stream.word(part.intent, "intent", 0, VIDMM_INTENT_STREAM);
        }
    }
}

void check_envelope(std::span<const uint8_t> bytes) {
    constexpr vidmm_result kBad = VIDMM_ERROR_BAD_RECORD;
    if (bytes.size() < kFieldsAt + kChecksumBytes) {
        core::fail(kBad, "the record is cut short: it has only %zu bytes", bytes.size());
    }
    if (!std::ranges::equal(bytes.first(kRecordMagic.size()), kRecordMagic)) {
        core::fail(kBad, "the bytes are no share record: they do not start with \"vidmmshr\"");
    }
    const uint64_t version = load_little_endian(bytes.subspan(kVersionAt, 4));
    if (version != kRecordVersion) {
        core::fail(kBad, "the record is of version %llu, and this library reads version %u",
                   core::ull(version), kRecordVersion);
    }
    const uint64_t size = load_little_endian(bytes.subspan(kSizeAt, 4));
    if (size != bytes.size()) {
        core::fail(kBad, "the record is %s: it has %zu bytes, and says that it has %llu",
                   bytes.size() < size ? "cut short" : "too long", bytes.size(), core::ull(size));
    }
    if (load_little_endian(bytes.last(kChecksumBytes)) !=
        crc32(bytes.first(bytes.size() - kChecksumBytes))) {
        core::fail(kBad, "the record was altered: its checksum does not match");
    }
}

}  // namespace

void seal_record(std::span<uint8_t> bytes) {
    store_little_endian(bytes.subspan(kSizeAt, 4), bytes.size());
    store_little_endian(bytes.last(kChecksumBytes),
                        crc32(bytes.first(bytes.size() - kChecksumBytes)));
}

core::Vector<uint8_t> encode_record(const ShareRecord& record) {
    core::Vector<uint8_t> bytes(kRecordMagic.begin(), kRecordMagic.end(),
                                record.parts.get_allocator());
    RecordWriter writer(bytes);
    writer.word(kRecordVersion, "version");
    writer.word(0, "size");
    transcribe(writer, record);
    writer.word(0, "checksum");
    seal_record(bytes);
    return bytes;
}

ShareRecord decode_record(std::span<const uint8_t> bytes, core::HostMemory* memory) {
    check_envelope(bytes);
    ShareRecord record(memory);
    RecordReader reader(bytes.first(bytes.size() - kChecksumBytes));
    transcribe(reader, record);
    if (reader.unread() != 0) {
        core::fail(VIDMM_ERROR_BAD_RECORD, "the record has %zu bytes after its last part",
                   reader.unread());
    }
    return record;
}

}  // namespace vidmm::vulkan
