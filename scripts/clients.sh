# shellcheck shell=bash disable=SC2154  # ./run sources this file, after scripts/packages.sh.
#
# Runs real programs under `vidmm run`, and compares what they compute with a run of their own on
# the same emulated GPU. Each run leaves its files in build/clients/runs.

all_clients=(ffmpeg placebo llama openarena vkcube)
quick_clients=(ffmpeg placebo llama vkcube)

data=$PWD/build/clients
client=scripts/clients/client.sh
vidmm=build/release/vidmm
export LC_ALL=C
roomy_heap=2GiB
validation=VK_LAYER_KHRONOS_validation

# shellcheck source=scripts/clients/setup.sh
source scripts/clients/setup.sh
# shellcheck source=scripts/clients/measure.sh
source scripts/clients/measure.sh

# start_run RUN LAUNCHER...: runs the client $name, and sets `files` to the stem of what it leaves.
start_run() {
    local start=$SECONDS
    files=$data/runs/$name-$1 status=0 problems=()
    rm -f "$files".*
    echo "$client $name ${*:2}" >"$files.command"
    "$client" "$name" timeout --foreground --kill-after=10 "${CLIENT_TIMEOUT:-900}" "${@:2}" \
        >"$files.sums" 2>"$files.log" || status=$?
    seconds=$((SECONDS - start))
}

# validated RUN: sets `validate` to a launcher that logs every message of the validation layer.
validated() {
    validate=(env "VK_INSTANCE_LAYERS=$validation" VK_KHRONOS_VALIDATION_ENABLE_MESSAGE_LIMIT=false
        VK_KHRONOS_VALIDATION_DEBUG_ACTION=VK_DBG_LAYER_ACTION_LOG_MSG
        "VK_KHRONOS_VALIDATION_LOG_FILENAME=$data/runs/$name-$1.validation")
}

# run_managed RUN HEAP OPTION...: under the launcher in `validate`, which it uses up.
run_managed() {
    start_run "$1" "${validate[@]}" "$vidmm" run --emulate discrete --video-memory "$2" \
        --stats "$data/runs/$name-$1.json" "${@:3}" --
    validate=()
}

# statistic KEY: of the last run.
statistic() {
    local value
    value=$(sed -n "s/.*\"$1\": *\([0-9]*\).*/\1/p" "$files.json" 2>/dev/null) || true
    echo "${value:-0}"
}

# expect PROBLEM COMMAND...
expect() {
    "${@:2}" || problems+=("$1")
}

is_identical() {
    ((status == 0)) && cmp -s "$files.sums" "$data/runs/$name-baseline.sums"
}

# A hang would say nothing about the heap.
is_broken() {
    ((status != 124 && status != 137)) && ! is_identical
}

expect_identical() {
    if ((status != 0)); then
        problems+=("exit status $status")
    else
        expect "other output" is_identical
    fi
}

# Compares how often each kind of message came.
expect_no_new_messages() {
    local added
    expect "validation did not run" test -f "$files.validation"
    [[ -f $files.validation ]] || return 0
    added=$(awk -F '[][]' '/Validation [A-Za-z ]*(Error|Warning): \[/ { more[$2] += FILENAME == ARGV[1] ? 1 : -1 }
        END { for (id in more) if (more[id] > 0) printf "%d more of%s", more[id], id }' \
        "$files.validation" "$data/runs/$name-baseline.validation")
    expect "$added" test -z "$added"
}

replays() {
    "$vidmm" replay "$files.jsonl.zst" --device null --budget 50% --json >"$files.replay" 2>>"$files.log" &&
        grep -q '"named_bytes": [1-9]' "$files.replay"
}

print_row() {
    printf '%-10s %-9s %7s %6s %8s %9s %9s %5s  %s\n' "$@"
}

# finish_run HEAP SUCCESS: prints the last run's row.
finish_run() {
    local key verdict=$2 figures=()
    for key in peak_local spilled paged_in paged_out; do
        figures+=("$(if [[ -f $files.json ]]; then echo $(($(statistic "${key}_bytes") >> 20)); else echo -; fi)")
    done
    if ((${#problems[@]} > 0)); then
        printf -v verdict '%s; ' "${problems[@]}"
        verdict="FAILED: ${verdict%; }"
        failures+=("$files")
    fi
    print_row "$name" "${files##*-}" "$1" "${figures[@]}" "$seconds" "$verdict"
}

# Sets `peak`, in bytes.
check_with_enough_memory() {
    validated baseline
    start_run baseline "${validate[@]}" scripts/clients/emulated.sh "$validation" "$roomy_heap"
    validate=()
    expect "exit status $status" test "$status" = 0
    expect "validation did not run" test -f "$files.validation"
    finish_run "$roomy_heap" "without the memory layer"
    ((${#problems[@]} == 0)) || return

    run_managed record "$roomy_heap" --paging off --record "$data/runs/$name-record.jsonl.zst"
    peak=$(statistic peak_local_bytes)
    expect_identical
    expect "no video memory was seen" test "$peak" -gt 0
    expect "the trace does not replay" replays
    finish_run "$roomy_heap" "identical, and its trace replays"

    validated stress
    run_managed stress "$roomy_heap" --stress
    expect_identical
    expect_no_new_messages
    expect "nothing moved out" test "$(statistic paged_out_bytes)" -gt 0
    expect "nothing moved in" test "$(statistic paged_in_bytes)" -gt 0
    finish_run "$roomy_heap" identical
    ((peak > 0))
}

check_in_small_heap() {
    local tier heap=$((peak * 45 / 100 >> 20))MiB
    run_managed off "$heap" --paging off
    expect "the heap does not break it" is_broken
    finish_run "$heap" "broken, as it must be: $( ((status == 0)) && echo wrong output || echo "exit status $status")"
    for tier in spill buffers all; do
        validated "$tier"
        run_managed "$tier" "$heap" --paging "$tier"
        expect_identical
        expect_no_new_messages
        expect "nothing spilled" test "$(statistic spilled_bytes)" -gt 0
        finish_run "$heap" identical
    done
}

check_clients() {
    print_row Client Run Heap Peak Spilled "Paged in" "Paged out" Time "(MiB and seconds)"
    for name in "$@"; do
        # vkcube's 3 MiB leave nothing to page.
        if check_with_enough_memory && [[ $name != vkcube ]]; then check_in_small_heap; fi
    done
    for files in "${failures[@]}"; do
        printf '\n%s\n' "==== $files.log"
        tail -n 8 "$files.log" | cut -c 1-300
        echo "To repeat it: $(<"$files.command")"
    done
    ((${#failures[@]} == 0))
}

# run_clients [--quick|--bus|--cpu] [CLIENT...]
run_clients() {
    local argument chosen=() present=() default=("${all_clients[@]}") action=check_clients
    local name files status seconds peak problems=() validate=() failures=()
    for argument in "$@"; do
        case $argument in
            --quick) default=("${quick_clients[@]}") ;;
            --bus) action=measure_bus default=(openarena) ;;
            --cpu) action=measure_cpu ;;
            *)
                [[ " ${all_clients[*]} " == *" $argument "* ]] ||
                    fail 2 "there is no client or option '$argument'; the clients are ${all_clients[*]}"
                chosen+=("$argument")
                ;;
        esac
    done
    ((${#chosen[@]} > 0)) || chosen=("${default[@]}")

    require "${build_packages[@]}" "${driver_packages[@]}" "${validation_packages[@]}"
    [[ -n ${CLIENTS_NO_BUILD:-} ]] || run_build >&2
    mkdir -p "$data/runs"
    set_up_driver
    for name in "${chosen[@]}"; do
        if "set_up_$name"; then
            present+=("$name")
        else
            echo "run: SKIPPED the client $name, which could not be installed" >&2
        fi
    done

    "$action" "${present[@]}"
}
