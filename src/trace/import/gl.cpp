#include "trace/import/gl.hpp"

#include <algorithm>
#include <array>

#include "trace/text.hpp"

namespace vidmm::trace::import::gl {
namespace {

constexpr size_t kMaxCachedNames = 8192;
constexpr size_t kMaxCallNameLength = 128;
constexpr size_t kMaxContexts = 1024;

// A call without a rule is reported if its name has one of these, and is not among the harmless.
constexpr auto kMemoryWords = std::to_array<std::string_view>({
    "Buffer",
    "buffer",
    "Tex",
    "Image",
    "Draw",
    "Memory",
    "Resident",
    "Pixels",
    "Purgeable",
    "NewList",
    "InterleavedArrays",
    "ArrayElement",
    "VertexArray",
    "PopClientAttrib",
});
constexpr auto kHarmless = std::to_array<std::string_view>({
    "Get*",
    "Is*",
    "Are*",
    "Query*",
    "Check*",
    "TexCoord*",
    "TexEnv*",
    "TexGen*",
    "TexBarrier",
    "PrioritizeTexs",
    "DrawBuffer*",
    "ReadBuffer",
    "FramebufferDrawBuffer*",
    "FramebufferReadBuffer",
    "FramebufferParameter*",
    "InvalidateFramebuffer*",
    "InvalidateSubFramebuffer",
    "InvalidateTex*",
    "DiscardFramebuffer",
    "MemoryBarrier*",
    "VertexArrayAttrib*",
    "VertexArrayBindingDivisor",
    "PixelStore*",
    "CreatePbuffer*",
    "DestroyPbuffer*",
    "FeedbackBuffer",
    "SelectBuffer",
});

bool matches(std::string_view pattern, std::string_view name) {
    if (!pattern.ends_with('*')) return name == pattern;
    return name.starts_with(pattern.substr(0, pattern.size() - 1));
}

// 0 if the name is not of one of the APIs.
size_t prefix_length(std::string_view name) {
    for (const std::string_view prefix : {"glX", "gl", "wgl", "egl", "CGL"}) {
        if (name.starts_with(prefix)) return prefix.size();
    }
    return 0;
}

// As Rule describes.
std::string reduce(std::string_view full_name) {
    std::string name(without_vendor(full_name.substr(prefix_length(full_name))));
    constexpr auto kReplacements = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"Named", ""},
        {"Texture", "Tex"},
        {"MultiTex", "Tex"},
        {"1D", ""},
        {"2D", ""},
        {"3D", ""},
    });
    for (const auto& [from, to] : kReplacements) {
        if (const size_t at = name.find(from); at != std::string::npos) {
            name.replace(at, from.size(), to);
        }
    }
    return name;
}

// The first of these arguments that the call has, or 0.
uint64_t handle_in(const Call& call, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
        if (const Value* value = call.find(name)) return value->try_number().value_or(0);
    }
    return 0;
}

std::shared_ptr<Context> make_context(std::shared_ptr<ShareGroup> group) {
    auto context = std::make_shared<Context>();
    context->shared = std::move(group);
    return context;
}

}  // namespace

Importer::Importer(TraceBuilder& builder, Gaps& gaps)
    : state_{builder, gaps}, fallback_(make_context(std::make_shared<ShareGroup>())) {}

bool Importer::follow(const Call& call) {
    const bool is_ours = prefix_length(call.name) != 0;
    if (!is_ours && call.name != "memcpy") return false;

    const Action action = action_for(call.name);
    switch (action.kind) {
        case Kind::ignored: break;
        case Kind::unsupported: state_.gaps.add(call.name, kNotSupported); break;
        case Kind::rule: {
            const auto found = threads_.find(call.thread);
            state_.context = (found != threads_.end() ? found->second.context : fallback_).get();
            action.rule->handler(state_, call);
            break;
        }
        case Kind::create_context: create_context(call); break;
        case Kind::destroy_context: destroy_context(call); break;
        case Kind::make_current: make_current(call); break;
        case Kind::share_lists: {
            const std::shared_ptr<ShareGroup> group = context(call.at(0).number())->shared;
            context(call.at(1).number())->shared = group;
            break;
        }
    }
    return is_ours;
}

Importer::Action Importer::classify(std::string_view full_name) {
    const std::string name = reduce(full_name);
    for (const std::span<const Rule> rules : {buffer_rules(), texture_rules(), drawing_rules()}) {
        for (const Rule& rule : rules) {
            if (matches(rule.pattern, name)) return {Kind::rule, &rule};
        }
    }
    if (name.starts_with("Create") && contains(name, "Context")) return {Kind::create_context};
    if (name == "DestroyContext" || name == "DeleteContext") return {Kind::destroy_context};
    if (name == "MakeCurrent" || name == "MakeContextCurrent" || name == "SetCurrentContext") {
        return {Kind::make_current};
    }
    if (name == "ShareLists") return {Kind::share_lists};

    const auto is_in_name = [&](std::string_view word) { return contains(name, word); };
    const auto is_match = [&](std::string_view pattern) { return matches(pattern, name); };
    const bool concerns_memory =
        std::ranges::any_of(kMemoryWords, is_in_name) && std::ranges::none_of(kHarmless, is_match);
    return {concerns_memory ? Kind::unsupported : Kind::ignored};
}

Importer::Action Importer::action_for(std::string_view name) {
    if (const auto found = actions_.find(name); found != actions_.end()) return found->second;
    if (name.size() > kMaxCallNameLength) return {};
    const Action action = classify(name);
    if (actions_.size() < kMaxCachedNames) actions_.emplace(name, action);
    return action;
}

const std::shared_ptr<Context>& Importer::context(uint64_t handle) {
    if (!contexts_.contains(handle)) {
        if (contexts_.size() == kMaxContexts) throw Skip{"too many contexts"};
        contexts_[handle] = make_context(fallback_->shared);
    }
    return contexts_[handle];
}

void Importer::create_context(const Call& call) {
    // CGL returns the context through an argument.
    const uint64_t handle = call.find("ctx") != nullptr ? handle_in(call, {"ctx"})
                                                        : call.result.try_number().value_or(0);
    if (handle == 0) return;
    const uint64_t other =
        handle_in(call, {"shareList", "share_list", "share_context", "hShareContext", "share"});
    auto group = other != 0 ? context(other)->shared : std::make_shared<ShareGroup>();
    contexts_.erase(handle);
    context(handle)->shared = std::move(group);
}

void Importer::destroy_context(const Call& call) {
    contexts_.erase(handle_in(call, {"ctx", "hglrc"}));
    drop_destroyed_contexts();
}

void Importer::make_current(const Call& call) {
    if (const uint64_t handle = handle_in(call, {"ctx", "hglrc"}); handle != 0) {
        if (threads_.size() == kMaxContexts) throw Skip{"too many threads"};
        threads_[call.thread] = {context(handle)};
    } else if (const auto found = threads_.find(call.thread); found != threads_.end()) {
        found->second.has_released = true;
        drop_destroyed_contexts();
    }
}

void Importer::drop_destroyed_contexts() {
    std::erase_if(threads_, [this](const auto& entry) {
        const auto is_its = [&](const auto& live) { return live.second == entry.second.context; };
        return entry.second.has_released && std::ranges::none_of(contexts_, is_its);
    });
}

}  // namespace vidmm::trace::import::gl
