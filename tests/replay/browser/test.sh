#!/usr/bin/env bash
# Opens reports in Chromium, where check.js uses them as a reader would. Usage: test.sh VIDMM
set -euo pipefail

vidmm=$1
here=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# verdict TRACE [SED_SCRIPT]: prints what check.js finds. The script plants a fault in the page.
verdict() {
    "$vidmm" replay "$1" --device host --budget 4MiB --residence required --json \
        --report "$work/report.html" >"$work/figures.json" 2>"$work/log" || cat "$work/log" >&2
    {
        echo '<script>'
        echo "const printed = $(cat "$work/figures.json");"
        echo "const traceKind = '${1##*.}';"
        cat "$here/check.js"
        echo '</script>'
    } >"$work/check.html"
    sed -e "/<\/title>/r $work/check.html" -e "${2:-}" "$work/report.html" >"$work/page.html"
    # The sandbox cannot start as root, or in most containers. No name resolves.
    HOME=$work chromium --headless --no-sandbox --disable-gpu --disable-dev-shm-usage \
        --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
        --user-data-dir="$work/profile" --window-size=1400,900 --dump-dom "file://$work/page.html" \
        >"$work/dom.html" 2>"$work/log" || cat "$work/log" >&2
    sed -n 's/.*<html[^>]* data-verdict="\([^"]*\)".*/\1/p' "$work/dom.html"
}

# expect PATTERN TRACE [SED_SCRIPT]
expect() {
    local found
    found=$(verdict "${@:2}")
    [[ $found =~ $1 ]] && return
    echo "${2##*.} trace: expected '$1', found '$found'" >&2
    exit 1
}

header='{"op":"trace","version":1}'
echo "$header" >"$work/trace.empty"

hostile=$work/$'<b>\xff<!--.hostile'
cp "$here/hostile.jsonl" "$hostile"

{
    echo "$header"
    for ((frame = 0; frame < 9000; ++frame)); do
        ((frame != 7001)) || echo '{"op":"buffer","id":1,"size":1000000,"name":"spike"}'
        echo '{"op":"frame"}'
    done
} >"$work/trace.long"

expect '^passed$' "$work/trace.empty"
expect '^passed$' "$hostile"
expect '^passed$' "$work/trace.long"

faults="s/, title}, resource.name)/, title}).appendChild(Object.assign(html('i', {}), {innerHTML: resource.name}))/
s/figure('frames', data.frames/& + 1/
s/^document.body.dataset.state.*/& missing();/"
expect 'script error.*frames differs.*a name is not shown as text' "$hostile" "$faults"
