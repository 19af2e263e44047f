#!/usr/bin/env bash
# Usage: CC=... CXX=... snippets.sh PAGE.md [COMPILER OPTION...]
#
# Compiles every block of PAGE that is fenced as `c` (as C11) or `cpp` (as C++20), with warnings as
# errors that point at the page and line. Nothing is linked or run: manual_test.cpp does that.
#
# - A snippet may hold statements, definitions or both. What starts in the first column and is an
#   #include, a #define, a typedef, a static, or a function or structure goes to file scope,
#   where the page's later snippets in that language can use it. The rest becomes one function's body.
# - prelude.h declares what snippets take for granted, such as `mm` and `batch`. A snippet may
#   declare the same variable again. Add a name there when a page needs it.
# - Fence a block that is not meant to compile as `text`.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")
page=$1
shift

options=(-fsyntax-only -Wall -Wextra -Werror -Wno-unused -Wno-unused-parameter -Wno-return-type
    -Wno-missing-field-initializers -include "$here/prelude.h" -I "$here/../../include" "$@")

# compile FENCE COMPILER OPTION...
compile() {
    local source
    source=$(awk -v fence="$1" -f "$here/extract.awk" "$page") || return
    [[ -z $source ]] || "${@:2}" "${options[@]}" - <<<"$source"
}

status=0
compile c "$CC" -x c -std=c11 || status=1
compile cpp "$CXX" -x c++ -std=c++20 || status=1
exit "$status"
