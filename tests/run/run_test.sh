#!/usr/bin/env bash
# Usage: run_test.sh VIDMM PROBE CASE
# Tests `vidmm run`. Each function test_CASE is one CTest test.
# shellcheck disable=SC2016,SC2317  # Inner shells expand the variables; cases are called by name.
set -euo pipefail
vidmm=$1
export probe=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2; tail -n 20 out err >&2' ERR
set -o errtrace
cd "$work"
mkdir tmp
export TMPDIR=$work/tmp
touch out err

# ends STATUS ARGUMENT...: runs `vidmm run`, with its output in the files out and err.
ends() {
    local status=0
    "$vidmm" run "${@:2}" >out 2>err || status=$?
    [[ $status == "$1" ]] || { echo "the status is $status, not $1: ${*:2}" >&2 && false; }
    [[ -z $(ls -A tmp) ]]
}

# refuses STATUS MESSAGE ARGUMENT...
refuses() {
    ends "$1" "${@:3}"
    grep -qF -- "$2" err
    [[ ! -s out && ! -e started ]]
}

# has FILE KEY VALUE
has() {
    grep -qE "\"$2\": $3,?\$" "$1"
}

# submits TRACE COUNT
submits() {
    "$vidmm" replay "$1" --device null --json &>figures
    has figures submissions "$2"
}

# fake_device NUMBER SUBMISSIONS: leaves what the layer would, with figures that are known.
fake_device() {
    local i
    printf '{"submissions":%d,"budget_bytes":%d,"peak_local_bytes":3,"spilled_bytes":4,%s}' "$2" $((64 << 20)) \
        '"paged_in_bytes":5000000000,"paged_out_bytes":6,"paging":"all"' >"${VIDMM_STATS%.*}.$1.json"
    [[ -n ${VIDMM_RECORD:-} ]] || return 0
    {
        echo '{"op":"trace","version":1}'
        (($2 == 0)) || echo '{"op":"buffer","id":1,"size":65536}'
        for ((i = 0; i < $2; ++i)); do printf '%s\n' '{"op":"use","read":[1]}' '{"op":"submit"}'; done
    } >"${VIDMM_RECORD%.*}.$1.jsonl"
}
export -f fake_device

# start_job COMMAND...: in a process group of its own. Returns once it has written a line.
start_job() {
    rm -f lines && mkfifo lines
    set -m
    "$@" >lines 2>err &
    set +m
    job=$!
    exec 3<lines
    read -r _ <&3
}

test_LeavesStreamsArgumentsAndStatusAlone() {
    ends 42 -- sh -c 'cat; printf "<%s>" "$@"; echo oops >&2; exit 42' sh '[a,b]' '' -- --help 'a b' <<<input
    [[ $(<out) == $'input\n<[a,b]><><--><--help><a b>' && $(head -n 1 err) == oops ]]
    ends 0 --stats stats.json --record trace.jsonl --report page.html -- ls /proc/self/fd
    diff out <(ls /proc/self/fd)
}

test_RefusesBadUsageBeforeTheProgramStarts() {
    local start=(-- touch started)
    refuses 2 'a program is needed'
    refuses 2 'a program is needed' --stress --
    refuses 2 'put -- before the program, "touch"' --stress touch started
    refuses 2 'not expected: --stres' --stres
    refuses 2 '--budget must be a size' --budget 50% "${start[@]}"
    refuses 2 '--budget must be a size' --budget 0 "${start[@]}"
    refuses 2 '--budget' --budget "${start[@]}"
    refuses 2 '--video-memory must be a size' --emulate discrete --video-memory much "${start[@]}"
    refuses 2 'needs --emulate' --video-memory 1GiB "${start[@]}"
    refuses 2 'needs --emulate' --emulate none --video-memory 1GiB "${start[@]}"
    refuses 2 'spill' --paging some "${start[@]}"
    refuses 2 'discrete' --emulate voodoo "${start[@]}"
    for option in --stats --record --report; do
        refuses 2 'no/file: cannot be written' "$option" no/file "${start[@]}"
        refuses 2 'is a directory' "$option" tmp "${start[@]}"
    done
    refuses 2 'name the same file' --stats same --record ./same "${start[@]}"
    refuses 2 'would replace the program' --record game -- ./game
}

test_SaysThatStressNeedsATierThatMoves() {
    ends 0 --stress --paging spill -- bash -c 'fake_device 1 1'
    grep -qF 'moves nothing under --paging spill' err
    ends 0 --stress --paging buffers -- bash -c 'fake_device 1 1'
    [[ ! -s err ]]
}

test_SaysWhyAProgramCannotStart() {
    refuses 127 'no such program on the PATH' -- vidmm-has-no-such-program
    refuses 127 'cannot run ./game: No such file' -- ./game
    echo '#!/no/shell' >game
    refuses 126 'Permission denied' --stats stats.json -- ./game
    chmod +x game
    refuses 127 'interpreter is missing' -- ./game
    [[ ! -e stats.json ]]
}

test_SaysWhichLayerIsMissing() {
    local built=${vidmm%/*}
    mkdir -p bin/layers && cp "$vidmm" bin && vidmm=bin/vidmm
    refuses 1 'VK_LAYER_VIDMM_memory is missing' -- touch started
    cp -r "$built/layers/memory" bin/layers
    ends 0 -- true
    refuses 1 'VK_LAYER_VIDMM_emulate is missing' --emulate discrete -- touch started
    rm bin/layers/memory/*.so
    refuses 1 'libVkLayer_vidmm_memory.so is missing' -- touch started
}

test_OnlyTheCommandLineSetsOptions() {
    export VIDMM_BUDGET=1MiB VIDMM_PAGING=all VIDMM_STRESS=1 VIDMM_RECORD=old VIDMM_STATS=old \
        VIDMM_EMULATE=mali VIDMM_VIDEO_MEMORY=1MiB VK_INSTANCE_LAYERS=VK_LAYER_VIDMM_emulate:other
    local show='echo "$VIDMM_BUDGET,$VIDMM_PAGING,$VIDMM_STRESS,$VIDMM_RECORD,$VIDMM_EMULATE,$VIDMM_VIDEO_MEMORY"'
    ends 0 -- sh -c "$show"'; echo $VK_INSTANCE_LAYERS'
    [[ $(<out) == $',auto,,,,\nVK_LAYER_VIDMM_memory:other' ]]
    ends 0 --budget 1.5KiB --paging spill --stress --emulate discrete --video-memory 2MB -- sh -c "$show"
    [[ $(<out) == 1536,spill,1,,discrete,2000000 ]]
}

test_ASignalArrivesOnce() {
    local group
    for group in '' -; do
        start_job "$vidmm" run -- "$probe" signals
        kill -s RTMIN -- "$group$job"
        kill -s RTMIN "$job"
        kill -s RTMIN+1 "$job"
        [[ $(cat <&3) == 'counted 2' ]]
        wait "$job"
    done
    # A program that has left the group misses what is sent to it.
    start_job "$vidmm" run -- setsid "$probe" signals
    kill -s RTMIN -- "-$job"
    kill -s RTMIN+1 "$job"
    [[ $(cat <&3) == 'counted 1' ]]
}

test_DiesOfTheProgramsSignalAfterWriting() {
    local status=0
    start_job "$vidmm" run --stats stats.json -- bash -c 'fake_device 1 2; echo; exec sleep 100'
    kill -s TERM "$job"
    wait "$job" || status=$?
    [[ $status == 143 ]]
    has stats.json submissions 2
    # To a shell a signal looks like a status, but not to xargs.
    xargs "$vidmm" run -- sh -c 'kill -s USR1 $$' </dev/null 2>err || status=$?
    [[ $status == 125 ]]
}

test_KillingItKillsTheProgram() {
    start_job "$vidmm" run -- sh -c 'echo; exec sleep 1000'
    kill -s KILL "$job"
    timeout 60 cat <&3
}

test_SignalMaskAndIgnoredSignalsAreInherited() {
    local launcher=(env --ignore-signal=HUP --ignore-signal=CHLD --block-signal=USR2)
    local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
    "${launcher[@]}" "${show[@]}" >expected
    "${launcher[@]}" "$vidmm" run -- "${show[@]}" >out 2>err
    diff out expected
}

test_NoDeviceIsSaidAndLosesNoFile() {
    echo old | tee trace.jsonl >page.html
    ends 0 --stats stats.json --record trace.jsonl --report page.html -- true
    grep -q 'true made no Vulkan device' err
    grep -q 'trace.jsonl was not written' err
    [[ $(cat trace.jsonl page.html) == $'old\nold' ]]
    has stats.json submissions 0
}

test_SumsStatistics() {
    ends 0 --stats stats.json -- bash -c 'fake_device 1 2; fake_device 2 5'
    [[ ! -s err && $(tr -d ' \n' <stats.json) == '{"submissions":7,"budget_bytes":134217728,'\
'"peak_local_bytes":6,"spilled_bytes":8,"paged_in_bytes":10000000000,"paged_out_bytes":12}' ]]
    ends 0 --stats - -- bash -c 'fake_device 1 2; echo "{" >"$VIDMM_STATS"'
    grep -q 'cut short' err
    has out submissions 2
}

test_TheBusiestDeviceGetsTheTracesName() {
    echo old | tee game.jsonl.zst >game.2.jsonl.zst
    ends 0 --record game.jsonl.zst -- bash -c 'fake_device 1 0; fake_device 2 3; fake_device 3 9'
    submits game.jsonl.zst 9
    submits game.3.jsonl.zst 3
    [[ $(<err) == *'is in game.3.jsonl.zst' && $(<game.2.jsonl.zst) == old && ! -e game.4.jsonl.zst ]]
    [[ $(od -An -tx1 -N4 game.jsonl.zst) == ' 28 b5 2f fd' ]]
}

test_KeepsATraceUpToACutOrBadLine() {
    local append='fake_device 1 4; printf "$0" >>"${VIDMM_RECORD%.*}.1.jsonl"; kill -s KILL $$'
    ends 137 --record cut.jsonl --report page.html -- bash -c "$append" '{"op":"us'
    submits cut.jsonl 4
    [[ -s page.html && $(<err) != *vidmm:* ]]
    ends 137 --record bad.jsonl -- bash -c "$append" '{"op":"dance"}\n'
    submits bad.jsonl 4
    grep -q 'bad.jsonl ends early' err
}

test_ReportsInTheRunsBudget() {
    ends 0 --report page.html -- bash -c 'fake_device 1 4'
    grep -qF '"budget_bytes":67108864' page.html
    ends 0 --budget 8MiB --report page.html -- bash -c 'fake_device 1 4'
    grep -qF '"budget_bytes":8388608' page.html
    grep -qF 'not the run' page.html
    ends 0 --budget 1MiB --report page.html -- bash -c 'fake_device 1 1; echo "$0" >>"${VIDMM_RECORD%.*}.1.jsonl"' \
        '{"op":"image","id":2,"format":"D32_SFLOAT","width":1024,"height":1024,"target":true}
         {"op":"use","write":[2]}'
    grep -qF '"budget_bytes":1048576' page.html
    grep -qF amd-discrete page.html
    ends 0 --report idle.html -- bash -c 'fake_device 1 0'
    [[ -s idle.html && ! -s out && ! -s err ]]
}

test_ALostOutputFailsButKeepsTheOthers() {
    mkdir gone
    ends 1 --stats gone/stats.json --record trace.jsonl -- bash -c 'fake_device 1 1; rmdir gone'
    grep -q 'gone/stats.json was not written' err
    submits trace.jsonl 1
    ends 7 --stats /dev/full -- bash -c 'fake_device 1 1; exit 7'
}

# stack VARIABLE=VALUE...: the explicit layers that the loader reports, from the program down.
stack() {
    env VK_LOADER_DEBUG=layer "$@" "$vidmm" run --emulate discrete -- "$probe" 0 >out 2>err || return
    sed -n '/vkCreateDevice layer callstack/,$p' err | grep -oE ' VK_LAYER_(VIDMM|KHRONOS)_[a-z]+$' |
        sed 's/.*_//' | paste -sd ' '
}

test_OnVulkanOtherLayersLieBetweenOurs() {
    local validation=VK_LAYER_KHRONOS_validation
    [[ $(stack) == 'memory emulate' ]]
    [[ $(stack VK_LAYER_PATH="$work") == 'memory emulate' ]]
    [[ $(stack VK_INSTANCE_LAYERS=$validation) == 'memory validation emulate' ]]
    [[ $(stack VK_LOADER_LAYERS_ENABLE='*validation') == 'memory validation emulate' ]]
    [[ $(stack VK_LOADER_LAYERS_DISABLE='~all~') == 'memory emulate' ]]
    # Another installation's manifests, whose libraries are gone.
    mkdir other && cp "${vidmm%/*}"/layers/*/*.json other
    [[ $(stack VK_ADD_LAYER_PATH="$work/other" VK_INSTANCE_LAYERS=$validation) == 'memory validation emulate' ]]
}

test_OnVulkanCoversChildrenAndCrashes() {
    ends 137 --emulate discrete --budget 32MiB --stats stats.json --record run.jsonl --report page.html -- \
        sh -c 'cd /; "$probe" 0 && "$probe" 2 && exec "$probe" 5 crash'
    has stats.json submissions 7
    submits run.jsonl 5
    submits run.2.jsonl 2
    [[ -s page.html && ! -e run.3.jsonl ]]
}

"test_$3"
