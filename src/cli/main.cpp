#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <exception>
#include <new>
#include <string_view>
#include <type_traits>

#include "cli/command.hpp"
#include "cli/streams.hpp"
#include "trace/error.hpp"
#include "trace/text.hpp"

namespace vidmm::cli {
namespace {

std::vector<Command> all_commands() {
    return {
#ifdef __linux__
        run_command(),
#endif
#ifndef _WIN32
        info_command(),    import_command(), replay_command(),
#endif
        conform_command(),
    };
}

// The parser would take the option after one whose value was forgotten, or an unset variable.
std::string check_value(const std::string& value) {
    return value.empty() || value.starts_with("--") ? "needs a value" : "";
}

void add_argument(CLI::App& app, const Argument& argument) {
    const auto add = [&](auto* value) {
        if constexpr (std::is_same_v<decltype(value), bool*>) {
            return app.add_flag(argument.names, *value, argument.help);
        } else {
            return app.add_option(argument.names, *value, argument.help)
                ->type_name(argument.placeholder)
                ->capture_default_str();
        }
    };
    CLI::Option* option = std::visit(add, argument.value)->required(argument.required);
    if (option->nonpositional() && std::holds_alternative<std::string*>(argument.value)) {
        option->check(check_value);
    }
    if (argument.help.empty()) option->group("");
    if (!argument.choices.empty()) option->check(CLI::IsMember(argument.choices));
}

// Returns how many words are left for the parser, which would split a program's "[a,b]".
int take_program(std::vector<std::string>& program, int argc, char** argv) {
    char** const mark = std::find(argv, argv + argc, std::string_view("--"));
    if (mark != argv + argc) program.assign(mark + 1, argv + argc);
    return static_cast<int>(mark - argv);
}

Exit run(int argc, char** argv) {
    CLI::App app("Runs the video memory workloads of real programs through vidmm.", "vidmm");
    app.set_version_flag("--version", "vidmm " VIDMM_VERSION);
    app.footer(
        "Exit status: 0 fine, 1 a check failed or the work could not be done, 2 bad usage "
        "or input.");
    app.require_subcommand(0, 1);
    app.allow_windows_style_options(false);  // Under Wine a path can start with a slash.

    std::string hint = "Run with --help for usage.";
    bool lacks_program = false;
    const std::vector<Command> commands = all_commands();
    for (const Command& command : commands) {
        CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
        for (const Argument& argument : command.arguments) add_argument(*subcommand, argument);
        if (command.program == nullptr || argc < 2 || command.name != argv[1]) continue;
        const std::string usage = "vidmm " + command.name + " [OPTION...] -- PROGRAM [ARGUMENT...]";
        subcommand->footer("The program comes last: " + usage +
                           "\nThe exit status is the program's.");
        hint = "Usage: " + usage;
        argc = take_program(*command.program, argc, argv);
        lacks_program = command.program->empty();
    }

    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return Exit::ok;
    } catch (const CLI::ParseError& error) {
        if (app.get_subcommands().empty() && argc > 1 && argv[1][0] != '-') {
            throw UsageError("there is no subcommand " + trace::excerpt(argv[1]) + "\n" +
                             app.help());
        }
        const std::vector<std::string> extras = app.remaining(true);
        if (lacks_program && !extras.empty() && !extras[0].starts_with('-')) {
            throw UsageError("put -- before the program, " + trace::excerpt(extras[0]) + "\n" +
                             hint);
        }
        throw UsageError(std::string(error.what()) + "\n" + hint);
    }
    for (const Command& command : commands) {
        if (app.got_subcommand(command.name)) return command.run();
    }
    throw UsageError("a subcommand is needed\n" + app.help());
}

Exit report(const char* message, Exit status) {
    std::fprintf(stderr, "vidmm: %s\n", message);
    return status;
}

Exit run_and_report(int argc, char** argv) {
    try {
        prepare_streams();
        const Exit status = run(argc, argv);
        finish_streams();
        return status;
    } catch (const UsageError& error) {
        return report(error.what(), Exit::bad_input);
    } catch (const StatusError& error) {
        return report(error.what(), error.status);
    } catch (const trace::InputError& error) {
        return report(error.what(), Exit::bad_input);
    } catch (const std::bad_alloc&) {
        return report("out of memory", Exit::failed);
    } catch (const std::exception& error) {
        return report(error.what(), Exit::failed);
    }
}

}  // namespace
}  // namespace vidmm::cli

int main(int argc, char** argv) {
    return static_cast<int>(vidmm::cli::run_and_report(argc, argv));
}
