// The includes of the core point one way.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

namespace vidmm::core::test {
namespace {

using SourceTree = std::map<std::string, std::string>;  // Texts, by path below the core's folder.
using Faults = std::vector<std::string>;

// Lowest first. The last is the top, whose files are in no folder.
constexpr std::array<std::string_view, 8> kLayers{"base",     "gpu",    "policy", "memory",
                                                  "resource", "paging", "calls",  ""};
constexpr size_t kTopLayer = kLayers.size() - 1;

// Above the top for an unknown folder.
size_t layer_of(std::string_view path) {
    const size_t slash = path.rfind('/');
    const std::string_view folder = path.substr(0, slash == std::string_view::npos ? 0 : slash);
    return static_cast<size_t>(std::ranges::find(kLayers, folder) - kLayers.begin());
}

std::string_view trim_front(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

// Skips blanks and then `word`. False if the text goes on with something else.
bool skip(std::string_view& text, std::string_view word) {
    text = trim_front(text);
    if (!text.starts_with(word)) return false;
    text.remove_prefix(word.size());
    return true;
}

// Whether the code has a reference or a pointer to a type of just this name.
bool refers_to(std::string_view code, std::string_view type) {
    for (size_t at = code.find(type); at != std::string_view::npos; at = code.find(type, at + 1)) {
        if (at != 0 && std::isalnum(static_cast<unsigned char>(code[at - 1])) != 0) continue;
        std::string_view rest = code.substr(at + type.size());
        skip(rest, "const");
        if (skip(rest, "&") || skip(rest, "*")) return true;
    }
    return false;
}

class LayerChecker {
public:
    explicit LayerChecker(const SourceTree& tree) : tree_(tree) {
        for (const auto& [path, text] : tree) check_file(path, text);
        for (const auto& [path, text] : tree) find_cycles(part_of(path));
    }

    Faults faults;

private:
    // A source file and its header are one part.
    static std::string part_of(const std::string& path) { return path.substr(0, path.rfind('.')); }

    void report(const std::string& path, std::string_view what, std::string_view subject = "") {
        faults.push_back(std::string(path).append(": ").append(what).append(subject));
    }

    void check_file(const std::string& path, const std::string& text) {
        if (layer_of(path) > kTopLayer) return report(path, "is in an unknown folder");
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) {
            std::string_view code = std::string_view(line).substr(0, line.find("//"));
            for (const char* type : {"Manager", "Parts"}) {
                if (layer_of(path) != kTopLayer && refers_to(code, type))
                    report(path, "refers to ", type);
            }
            if (skip(code, "#") && skip(code, "include")) check_include(path, trim_front(code));
        }
    }

    void check_include(const std::string& path, std::string_view operand) {
        const bool is_angled = skip(operand, "<");
        skip(operand, "\"");
        const std::string_view name = operand.substr(0, operand.find_first_of("\">"));
        // The standard headers are in no folder.
        if (is_angled && (name.find('/') == std::string_view::npos || name.starts_with("vidmm/")))
            return;
        std::string_view inside = name;
        if (!skip(inside, "core/") || !tree_.contains(std::string(inside)))
            return report(path, "includes what is no path of the core: ", name);
        if (layer_of(inside) > layer_of(path)) return report(path, "includes the higher ", name);
        const std::string other = part_of(std::string(inside));
        if (other != part_of(path)) includes_[part_of(path)].insert(other);
    }

    void find_cycles(const std::string& part) {
        if (auto at = std::ranges::find(trail_, part); at != trail_.end()) {
            std::string cycle;
            for (; at != trail_.end(); ++at) cycle.append(*at).append(" > ");
            return report(part, "is in the cycle ", cycle + part);
        }
        if (!visited_.insert(part).second) return;
        trail_.push_back(part);
        for (const std::string& other : includes_[part]) find_cycles(other);
        trail_.pop_back();
    }

    const SourceTree& tree_;
    std::map<std::string, std::set<std::string>> includes_;  // By part.
    std::set<std::string> visited_;
    std::vector<std::string> trail_;
};

// Of a sound tree in which some files are replaced or added.
Faults faults_with(SourceTree tree) {
    tree.insert({{"base/base.hpp", "#include <vidmm/vidmm.h>\n#include <vector>"},
                 {"memory/tlsf.hpp", "#include \"core/base/base.hpp\""},
                 {"memory/tlsf.cpp", "#include \"core/memory/tlsf.hpp\""},
                 {"memory/blocks.hpp", "#include \"core/memory/tlsf.hpp\""},
                 {"calls/locks.hpp", "#include \"core/memory/blocks.hpp\""},
                 {"parts.hpp", "#include \"core/calls/locks.hpp\""},
                 {"manager.hpp", "#include \"core/parts.hpp\"\nParts& parts_;"}});
    return LayerChecker(tree).faults;
}

TEST(Layers, TheCoreKeepsToThem) {
    SourceTree tree;
    std::set<size_t> layers;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(VIDMM_CORE_DIR)) {
        const std::string path = entry.path().lexically_relative(VIDMM_CORE_DIR).generic_string();
        // Editors leave hidden files and backups.
        if (!entry.is_regular_file() || path.ends_with('~') ||
            entry.path().filename().string().starts_with('.'))
            continue;
        std::ostringstream text;
        text << std::ifstream(entry.path()).rdbuf();
        EXPECT_FALSE(text.str().empty()) << path;
        tree[path] = text.str();
        layers.insert(layer_of(path));
    }
    EXPECT_EQ(layers.size(), kLayers.size());
    for (const std::string& fault : LayerChecker(tree).faults) ADD_FAILURE() << fault;
}

TEST(LayerChecker, PassesASoundTree) {
    EXPECT_EQ(faults_with({}), Faults{});
}

TEST(LayerChecker, LetsAFolderIncludeOnlyItselfAndLowerOnes) {
    for (size_t from = 0; from < kTopLayer; ++from) {
        for (size_t to = 0; to < kTopLayer; ++to) {
            const std::string user = std::string(kLayers[from]) + "/user.cpp";
            const std::string used = std::string(kLayers[to]) + "/used.hpp";
            const Faults faults =
                faults_with({{user, "#include \"core/" + used + '"'}, {used, ""}});
            EXPECT_EQ(faults.size(), to > from ? 1U : 0U) << user << " includes " << used;
        }
    }
}

TEST(LayerChecker, FindsAnIncludeOfTheTop) {
    EXPECT_EQ(faults_with({{"calls/sets.cpp", "#include \"core/manager.hpp\""}}),
              Faults{"calls/sets.cpp: includes the higher core/manager.hpp"});
    EXPECT_EQ(faults_with({{"calls/sets.cpp", " #  include <core/parts.hpp>  // Spaced."}}),
              Faults{"calls/sets.cpp: includes the higher core/parts.hpp"});
}

TEST(LayerChecker, FindsAReferenceToTheTop) {
    EXPECT_EQ(faults_with({{"calls/sets.hpp", "Sets(core::Manager& manager);"}}),
              Faults{"calls/sets.hpp: refers to Manager"});
    for (const char* code : {"const Parts& all;", "Parts const &all;", "Parts* all;"}) {
        EXPECT_EQ(faults_with({{"calls/sets.hpp", code}}),
                  Faults{"calls/sets.hpp: refers to Parts"});
    }
}

TEST(LayerChecker, IgnoresCommentsAndLongerNames) {
    EXPECT_EQ(faults_with({{"calls/sets.hpp",
                            "Sets(const SetsParts& parts);  // Not a Manager&.\n"
                            "// #include \"core/manager.hpp\""}}),
              Faults{});
}

TEST(LayerChecker, FindsAnIncludeFromOutsideOrByARelativePath) {
    for (const std::string name : {"\"api/entry.hpp\"", "\"vulkan/device.hpp\"", "\"os/file.hpp\"",
                                   "<api/entry.hpp>", "<vulkan/vulkan.h>", "\"../calls/locks.hpp\"",
                                   "\"core/../api/entry.hpp\"", "\"blocks.hpp\"", "SOME_MACRO"}) {
        for (const char* path : {"memory/budget.cpp", "manager.cpp"})
            EXPECT_EQ(faults_with({{path, "#include " + name}}).size(), 1U) << path << name;
    }
}

TEST(LayerChecker, FindsACycleThatASourceFileCloses) {
    EXPECT_EQ(faults_with({{"memory/tlsf.cpp", "#include \"core/memory/budget.hpp\""},
                           {"memory/budget.hpp", "#include \"core/memory/blocks.hpp\""}}),
              Faults{"memory/blocks: is in the cycle memory/blocks > memory/tlsf > memory/budget > "
                     "memory/blocks"});
}

TEST(LayerChecker, FindsACycleAtTheTop) {
    EXPECT_EQ(faults_with({{"parts.cpp", "#include \"core/manager.hpp\""}}),
              Faults{"manager: is in the cycle manager > parts > manager"});
}

TEST(LayerChecker, FindsAnUnknownFolder) {
    EXPECT_EQ(faults_with({{"util/bits.hpp", ""}, {"base/detail/bits.hpp", ""}}),
              (Faults{"base/detail/bits.hpp: is in an unknown folder",
                      "util/bits.hpp: is in an unknown folder"}));
}

}  // namespace
}  // namespace vidmm::core::test
