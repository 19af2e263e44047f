# Prints a page's snippets of one language, `fence`, as a translation unit. See snippets.sh.
# With `only_definitions` set, it leaves out their statements and directives.

function located(text) {
    return "#line " FNR " \"" FILENAME "\"\n" text "\n"
}

function starts_definition(text) {
    if (text ~ /^((typedef|static|extern) |template|(struct|class|enum|union)[^=(]*\{)/) return 1
    if (text ~ /^(if|else|for|while|do|switch|return)[ (]/) return 0
    # A type, a name, and parameters that go on in the next line or are followed by a body.
    return text ~ /^[A-Za-z_][^=(]*[ *&][A-Za-z_][A-Za-z_0-9]*\(([^;{]*\)[a-z ]*\{|[^;{()]*,$)/
}

function count(text, pattern) {
    return gsub(pattern, "", text)
}

{ sub(/\r$/, "") }

!is_open && $0 ~ "^ *``` *" fence " *$" {
    is_open = 1
    opening = FNR
    indent = index($0, "`") - 1
    body = ""
    next
}

!is_open { next }

/^ *``` *$/ {
    type = body ~ /return [^;]/ ? "int" : "void"
    if (!only_definitions) printf "%s snippet_%d(void) {\n%s%s", type, opening, body, located("}")
    is_open = 0
    next
}

{
    line = substr($0, indent + 1)
    if (!in_definition && depth == 0) in_definition = starts_definition(line)
    if (in_definition || (!only_definitions && line ~ /^#(include|define)/)) printf "%s", located(line)
    else body = body located(line)
    depth += count(line, "[{]") - count(line, "[}]")
    if (depth == 0 && line ~ /[;}]/) in_definition = 0
}

END {
    if (is_open) {
        print FILENAME ":" opening ": error: the snippet is never closed" >"/dev/stderr"
        exit 1
    }
}
