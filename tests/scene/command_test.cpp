// vidmm-scene as a user runs it.
#include <stb/stb_image.h>
#include <sys/wait.h>

#include "scene/files.hpp"
#include "trace/reader.hpp"

namespace scene::test {
namespace {

// What it prints is left in the folder's file "said".
int run_scene(const Folder& folder, const std::string& arguments) {
    const std::string line =
        "cd '" + folder.path("") + "' && '" SCENE_COMMAND "' " + arguments + " >said 2>&1";
    const int status = std::system(line.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(SceneCommand, ABareModelIsDrawnInAQuarterOfTheMemory) {
    const Folder folder;
    folder.write("my square.glb", square_glb(painted(kColourTexture)));
    ASSERT_EQ(run_scene(folder,
                        "--budget 25% 'my square.glb' --out new/frames --frames=2 "
                        "--validate --record tour.jsonl"),
              0)
        << folder.read("said");
    EXPECT_TRUE(says(folder.read("said"), "2 frames"));
    EXPECT_EQ(vidmm::trace::scan(folder.path("tour.jsonl")).frames, 2U);
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path("new/frames")), {}), 2);

    int width = 0;
    int height = 0;
    int channels = 0;
    const std::unique_ptr<uint8_t, void (*)(void*)> pixels(
        stbi_load(folder.path("new/frames/frame-00000.png").c_str(), &width, &height, &channels, 4),
        stbi_image_free);
    ASSERT_EQ(std::pair(width, height), std::pair(960, 540));
    const uint8_t* middle = pixels.get() + ptrdiff_t{4} * (height / 2 * width + width / 2);
    EXPECT_GT(std::min(middle[0], middle[2]), middle[1] + 50) << "the magenta square is not there";
    EXPECT_EQ(middle[3], 255);
}

TEST(SceneCommand, BadInputGivesStatus2AndNoOutput) {
    const Folder folder;
    folder.write("square.glb", square_glb());
    folder.write("cut.gltf", "{\"asset\":");
    for (const auto& [arguments, message] : std::vector<std::pair<std::string, std::string>>{
             {"square.glb cut.gltf", "cut.gltf: cannot be read as glTF"},
             {"lost.gltf", "lost.gltf: No such file"},
             {".", ".: Is a directory"},
             {"--budget 0%", "--budget must be"},
             {"--budget", "--budget"},
             {"--size 9000x1", "the width must be from 1 to 4096"},
             {"--frames 2x", "--frames must be"},
             {"--emulate fast", "no profile 'fast'"},
             {"--colour", "--colour"},
             {"--out cut.gltf", "cannot make the folder cut.gltf"},
             {"--out . --record lost/tour.jsonl", "lost/tour.jsonl"}}) {
        EXPECT_EQ(run_scene(folder, arguments), 2) << arguments;
        EXPECT_TRUE(says(folder.read("said"), message));
    }
    EXPECT_EQ(std::distance(fs::directory_iterator(folder.path("")), {}), 3);
}

TEST(SceneCommand, ABudgetTooSmallForTheTargetsIsAnErrorThatKeepsTheOldTrace) {
    const Folder folder;
    folder.write("square.glb", square_glb());
    folder.write("tour.jsonl", "old");
    EXPECT_EQ(run_scene(folder, "square.glb --emulate discrete --budget 1MiB --record tour.jsonl"),
              1);
    EXPECT_TRUE(says(folder.read("said"), "colour target"));
    EXPECT_EQ(folder.read("tour.jsonl"), "old");
}

}  // namespace
}  // namespace scene::test
