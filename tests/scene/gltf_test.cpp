// The scene's glTF reader: the forms that a model can take, and bad files.
#include "content/gltf.hpp"

#include <random>

#include "scene/files.hpp"

namespace scene::test {
namespace {

using Indices = std::vector<uint32_t>;

Model load_bytes(const std::string& bytes) {
    const Folder folder;
    return load_gltf(folder.write("model.glb", bytes));
}

std::string refusal_of(const std::string& bytes) {
    try {
        load_bytes(bytes);
    } catch (const BadInput& error) {
        EXPECT_TRUE(says(error.what(), "/model.glb: "));
        return error.what();
    }
    return "accepted";
}

TEST(Gltf, DataCanBeInAFileInTheTextOrInTheBinary) {
    const Folder folder;
    folder.write("the data.bin", square_data());
    const Members embedded{{"bufferViews", "[{'buffer':0,'byteLength':48}]"},
                           {"buffers",
                            "[{'byteLength':48,'uri':'data:application/octet-stream;base64,"
                            "AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAAAACAPwAAgD8AAAAA'}]"}};
    for (const std::string& bytes :
         {square_json({}, "'uri':'the%20data.bin',"),
          "\xEF\xBB\xBF\r\n" + square_json(embedded, ""), square_glb()}) {
        const Model model = load_gltf(folder.write("any name", bytes));
        ASSERT_EQ(model.size(), 1U);
        EXPECT_EQ(model[0].mesh->indices, (Indices{0, 1, 2, 1, 3, 2}));
        EXPECT_EQ(model[0].mesh->vertices[3].position, glm::vec3(1, 1, 0));
        EXPECT_EQ(model[0].mesh->vertices[3].normal, glm::vec3(0));
    }
}

TEST(Gltf, PrimitivesOfEveryKindBecomeTriangles) {
    const Model model = load_bytes(square_glb(
        {{"accessors",
          "[" + kCorners +
              ",{'bufferView':1,'componentType':5123,'count':3,'type':'SCALAR'},"
              "{'bufferView':2,'componentType':5121,'normalized':true,'count':4,'type':'VEC2'},"
              "{'componentType':5126,'count':4,'type':'VEC3','sparse':{'count':2,"
              "'indices':{'bufferView':1,'componentType':5123},"
              "'values':{'bufferView':0,'byteOffset':12}}}]"},
         {"meshes",
          "[{'primitives':[{'indices':1,'attributes':{'POSITION':0,'TEXCOORD_1':2,'COLOR_0':0}},"
          "{'mode':1,'attributes':{'POSITION':0}},{'attributes':{}},"
          "{'mode':6,'attributes':{'POSITION':3}},{'attributes':{'POSITION':0}}]}]"}}));
    ASSERT_EQ(model.size(), 3U);
    EXPECT_EQ(model[0].mesh->indices, (Indices{3, 2, 1}));
    EXPECT_EQ(model[0].mesh->vertices[3].uv[1], glm::vec2(1, 0));
    EXPECT_EQ(model[0].mesh->vertices[2].colour, (std::array<uint8_t, 4>{0, 255, 0, 255}));
    EXPECT_EQ(model[1].mesh->indices, (Indices{1, 2, 0, 2, 3, 0}));
    EXPECT_EQ(model[1].mesh->vertices[3].position, glm::vec3(1, 0, 0));
    EXPECT_EQ(model[1].mesh->vertices[1].position, glm::vec3(0));
    EXPECT_EQ(model[2].mesh->indices, (Indices{0, 1, 2}));
}

TEST(Gltf, NodesPassTheirTransformsDownAndShareMeshes) {
    for (const char* scenes : {"[{'nodes':[1]}]", "[]"}) {
        const Model model =
            load_bytes(square_glb({{"scenes", scenes},
                                   {"nodes",
                                    "[{'mesh':0,'matrix':[1,0,0,0,0,1,0,0,0,0,1,0,5,0,0,1]},"
                                    "{'mesh':0,'children':[0],'scale':[2,3,1],'rotation':[0,0,1,0],"
                                    "'translation':[0,0,7]}]"}}));
        ASSERT_EQ(model.size(), 2U);
        EXPECT_EQ(model[0].mesh, model[1].mesh);
        EXPECT_EQ(bounds_of(model).low, glm::vec3(-12, -3, 7));
        EXPECT_EQ(bounds_of(model).high, glm::vec3(0, 0, 7));
    }
}

TEST(Gltf, AnOddTextureGetsEveryMipAndAColourSpaceForEachUse) {
    const Model model =
        load_bytes(square_glb(painted(
            kColourTexture + ",'alphaMode':'MASK','emissiveTexture':{'index':0},'occlusionTexture':"
                             "{'index':0,'extensions':{'KHR_texture_transform':"
                             "{'offset':[0.5,1],'scale':[2,4],'texCoord':1}}}")));
    const auto& maps = model[0].material->maps;
    const Texture& texture = *maps[kColourMap].texture;
    ASSERT_EQ(texture.mips.size(), 3U);
    EXPECT_EQ(texture.mips[1].rgba, (std::vector<uint8_t>{255, 0, 255, 255, 255, 0, 255, 255}));
    EXPECT_TRUE(texture.is_srgb);
    EXPECT_EQ(maps[kEmissionMap].texture.get(), &texture);
    EXPECT_FALSE(maps[kOcclusionMap].texture->is_srgb);
    EXPECT_EQ(maps[kOcclusionMap].transform * glm::vec3(1, 1, 1), glm::vec2(2.5, 5));
    EXPECT_EQ(maps[kOcclusionMap].uv_set, 1U);
    EXPECT_EQ(maps[kColourMap].sampling.filter, VK_FILTER_NEAREST);
    EXPECT_EQ(maps[kColourMap].sampling.wrap_v, VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE);
    EXPECT_EQ(model[0].material->alpha, Alpha::mask);
}

TEST(Gltf, ABadFileIsRefusedWithItsCause) {
    const auto positions = [](const std::string& members) {
        return Members{{"accessors", "[{'componentType':5126," + members + "}]"}};
    };
    const std::vector<std::pair<Members, std::string>> cases{
        {{{"nodes", "[{'mesh':1}]"}}, "there is no mesh 1"},
        {{{"nodes", "[{'mesh':0,'children':[0]}]"}}, "node 0 is its own ancestor"},
        {{{"nodes", "[{}]"}}, "no triangles"},
        {{{"nodes", "[{'mesh':0,'scale':[0,0,0]}]"}}, "size is zero"},
        {{{"nodes", "[{'mesh':0,'scale':[1e300,1,1]}]"}}, "not finite"},
        {{{"scene", "4"}}, "there is no scene 4"},
        {{{"extensionsRequired", "['KHR_draco_mesh_compression']"}}, "requires KHR_draco"},
        {{{"extras", std::string(9999, '[') + std::string(9999, ']')}}, "128 levels"},
        {{{"bufferViews", "[{'buffer':0,'byteLength':4800}]"}}, "view 0 ends outside its buffer"},
        {{{"buffers", "[{'uri':'lost.bin','byteLength':48}]"}}, "lost.bin"},
        {positions("'bufferView':0,'count':5,'type':'VEC3'"), "accessor 0: it ends outside"},
        {positions("'bufferView':0,'count':4,'type':'VEC2'"), "accessor 0: it has the wrong type"},
        {positions("'count':4000000000,'type':'VEC3'"), "past the limit"},
        {{{"accessors",
           "[" + kCorners + ",{'bufferView':1,'componentType':5123,'count':4,'type':'SCALAR'}]"},
          {"meshes", "[{'primitives':[{'indices':1,'attributes':{'POSITION':0}}]}]"}},
         "index 9 is past the last vertex"},
        {painted(kColourTexture, "'uri':'lost.png'"), "lost.png is missing"},
        {painted(kColourTexture, "'bufferView':0"), "image 0 is not a sound PNG"},
        {painted("'normalTexture':{'index':2}"), "there is no texture 2"},
    };
    for (const auto& [members, cause] : cases)
        EXPECT_TRUE(says(refusal_of(square_glb(members)), cause));
    EXPECT_TRUE(says(refusal_of(""), "empty"));
    EXPECT_TRUE(says(refusal_of("solid cube\n"), "line 1"));
    EXPECT_TRUE(says(refusal_of(square_glb().substr(0, 200)), "cannot be read as glTF"));
}

TEST(Gltf, ADamagedFileIsRefusedOrSafeToDraw) {
    const std::string sound = square_glb(painted(kColourTexture));
    std::mt19937 random(7);
    int accepted = 0;
    for (int round = 0; round < 300; ++round) {
        // Changing only digits keeps the JSON well formed, so the damage reaches the checks.
        std::string bytes = sound;
        for (char& letter : bytes) {
            if (std::isdigit(static_cast<uint8_t>(letter)) != 0 && random() % 24 == 0) {
                letter = static_cast<char>('0' + random() % 10);
            }
        }
        if (refusal_of(bytes) != "accepted") continue;
        ++accepted;
        for (const Part& part : load_bytes(bytes)) {
            ASSERT_LT(std::ranges::max(part.mesh->indices), part.mesh->vertices.size());
        }
    }
    EXPECT_GT(accepted, 5);
    EXPECT_LT(accepted, 290);
}

}  // namespace
}  // namespace scene::test
