// Follows the calls of OpenGL and OpenGL ES, and of GLX, WGL, EGL and CGL.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "trace/import/gl_state.hpp"

namespace vidmm::trace::import::gl {

class Importer {
public:
    Importer(TraceBuilder& builder, Gaps& gaps);

    // False if the call is not of these APIs. Throws Skip and Fault.
    bool follow(const Call& call);

private:
    enum class Kind {
        ignored,
        unsupported,
        rule,
        create_context,
        destroy_context,
        make_current,
        share_lists
    };
    struct Action {
        Kind kind = Kind::ignored;
        const Rule* rule = nullptr;
    };

    // A thread keeps a context that it has released until that is destroyed: in a dump without
    // thread ids, the next call may be another thread's.
    struct Thread {
        std::shared_ptr<Context> context;
        bool has_released = false;
    };

    static Action classify(std::string_view name);
    Action action_for(std::string_view name);
    const std::shared_ptr<Context>& context(uint64_t handle);
    void create_context(const Call& call);
    void destroy_context(const Call& call);
    void make_current(const Call& call);
    void drop_destroyed_contexts();

    State state_;
    std::map<std::string, Action, std::less<>> actions_;
    Names<Context> contexts_;
    std::unordered_map<uint64_t, Thread> threads_;
    // Serves threads and contexts whose beginnings are not in the dump.
    std::shared_ptr<Context> fallback_;
};

}  // namespace vidmm::trace::import::gl
