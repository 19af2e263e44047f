#include "core/resource/labels.hpp"

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "core/dice.hpp"

namespace vidmm::core::test {
namespace {

TEST(Labels, KeepNamesOfAnyLengthWhileOthersComeAndGo) {
    Dice dice(1);
    Labels labels(std::pmr::new_delete_resource());
    std::map<uint64_t, std::pair<Label*, std::string>> live;  // By tag.
    const auto end = [&](uint64_t tag) {
        const auto [label, name] = live.extract(tag).mapped();
        EXPECT_EQ(label->tag, tag);
        EXPECT_EQ(label->name(), name);
        labels.free(label);
    };
    for (int step = 0; step < 20'000; ++step) {
        const uint64_t tag = dice.between(0, 500);
        if (live.contains(tag)) end(tag);
        const std::string name(dice.between(0, 300), static_cast<char>('a' + step % 26));
        live[tag] = {labels.make(name.c_str(), tag), name};
    }
    while (!live.empty()) end(live.begin()->first);
}

TEST(Labels, TheRoomOfOneServesTheNextOfItsSize) {
    Labels labels(std::pmr::new_delete_resource());
    Label* first = labels.make("terrain 1", 0);
    labels.free(first);
    EXPECT_EQ(labels.make("terrain 22", 7), first);
}

}  // namespace
}  // namespace vidmm::core::test
