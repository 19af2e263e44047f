#include "trace/writer.hpp"

#include <gtest/gtest.h>

#include "trace/reader.hpp"
#include "trace/support.hpp"

namespace vidmm::trace::test {
namespace {

TEST(Writer, WritesWhatTheReaderReads) {
    TempDir dir;
    for (const std::string name : {"t.jsonl", "t.jsonl.zst"}) {
        Writer writer(dir.path(name));
        Lines expected;
        for (Id id = 1; id < 5000; ++id) {
            const CreateBuffer buffer{id, id * id, id % 2 == 0, Residence::preferred};
            writer.write(buffer);
            expected.push_back(brief(buffer));
        }
        writer.commit();
        EXPECT_EQ(read_events(dir.read(name)), expected);
    }
    EXPECT_TRUE(dir.read("t.jsonl").starts_with(kHeader));
    EXPECT_TRUE(dir.read("t.jsonl.zst").starts_with("\x28\xB5\x2F\xFD"));
}

TEST(Writer, KeepsANameAsText) {
    const std::string name = "\"},\n\\ \xC3\xA9";
    std::string text = kHeader;
    append_line(text, CreateBuffer{.id = 1, .size = 1, .name = name});
    Reader reader(LineSource::from_memory(text, "t"));
    EXPECT_EQ(std::get<CreateBuffer>(*reader.next()).name, name);
}

TEST(Writer, LetsTheReaderNoticeDamage) {
    TempDir dir;
    Writer writer(dir.path("t.zst"));
    writer.write(Budget{1234567});
    writer.commit();
    std::string bytes = dir.read("t.zst");
    bytes.at(bytes.find("1234567")) = '7';
    EXPECT_NE(refusal([&] { read_events(bytes); }).find("damaged"), std::string::npos);
}

TEST(Writer, ShowsNothingBeforeItCommits) {
    TempDir dir;
    dir.write("t", "old");
    Writer writer(dir.path("t"));
    for (int i = 0; i < 20'000; ++i) writer.write(Frame{});
    EXPECT_EQ(dir.list(), Lines{"t"});
    EXPECT_EQ(dir.read("t"), "old");
}

TEST(Writer, ReplacesTheFileBehindALinkAndKeepsItsPermissions) {
    namespace fs = std::filesystem;
    TempDir dir;
    dir.write("t", "old");
    fs::permissions(dir.path("t"), fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink("t", dir.path("link"));
    Writer(dir.path("link")).commit();
    EXPECT_EQ(dir.read("t"), kHeader);
    EXPECT_EQ(dir.list(), (Lines{"link", "t"}));
    EXPECT_EQ(fs::status(dir.path("t")).permissions() & fs::perms::others_read, fs::perms::none);
}

}  // namespace
}  // namespace vidmm::trace::test
