// Follows the calls of OpenGL and OpenGL ES, and of GLX, WGL, EGL and CGL.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "trace/import/gl_state.hpp"

namespace vidmm::trace::import::gl {

class Importer {
public:
    Importer(Recorder& recorder, Gaps& gaps);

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

    static Action classify(std::string_view name);
    Action action_for(std::string_view name);
    const std::shared_ptr<Context>& context(uint64_t handle);
    void create_context(const Call& call);
    void destroy_context(const Call& call);
    void make_current(const Call& call);

    State state_;
    std::map<std::string, Action, std::less<>> actions_;
    Names<Context> contexts_;
    Names<Context> current_;  // By thread.
    // Serves threads and contexts whose beginnings are not in the dump.
    std::shared_ptr<Context> fallback_;
};

}  // namespace vidmm::trace::import::gl
