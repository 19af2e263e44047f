# shellcheck shell=bash disable=SC2154  # scripts/clients.sh sources this file.
#
# What paging saves the bus, and what the layer costs the CPU. A missed target is not a failure.

# measured_run RUN LAUNCHER...: a figure of a run that went wrong would mean nothing.
measured_run() {
    start_run "$@"
    if [[ $1 == baseline ]]; then ((status == 0)); else is_identical; fi ||
        fail 1 "this failed or gave other output; see $files.log: $(<"$files.command")"
}

# bus_shares METER: of the whole run, and of its second half, when loading is over.
bus_shares() {
    awk -F '[:,}]' '
        function share(first,  i, touched, crossed) {
            for (i = first; i <= NR; ++i) { touched += touches[i]; crossed += crossings[i] }
            return 100 * crossed / touched
        }
        { touches[NR] = $2 + $4; crossings[NR] = $4 + $6 + $8; if (touches[NR] > 0) busy[++count] = NR }
        END { if (count < 2) exit 1; printf "%.1f%% %.1f%%\n", share(1), share(busy[int(count / 2)] + 1) }' "$1"
}

measure_bus() {
    local tier heap meter shares format='%-10s %-8s %7s %10s %12s\n'
    echo "Bytes that cross the bus, as a share of those touched, in half the peak. OpenArena's target under all is 30%."
    # shellcheck disable=SC2059
    printf "$format" Client Tier Heap "Whole run" "Second half"
    for name in "$@"; do
        measured_run baseline "$vidmm" run --emulate discrete --video-memory "$roomy_heap" --paging off \
            --stats "$data/runs/$name-baseline.json" --
        heap=$(($(statistic peak_local_bytes) >> 11))KiB
        for tier in spill buffers all; do
            meter=$data/runs/$name-bus.meter
            measured_run bus env VIDMM_EMULATE_TRAFFIC="$meter" "$vidmm" run --emulate discrete \
                --video-memory "$heap" --paging "$tier" --
            shares=$(bus_shares "$meter") || fail 1 "the emulation measured nothing in $meter"
            # shellcheck disable=SC2059
            printf "$format" "$name" "$tier" "$((${heap%KiB} >> 10))MiB" "${shares% *}" "${shares#* }"
        done
    done
}

# own_time baseline|TIER: prints microseconds.
own_time() {
    local launcher=("$vidmm" run --emulate discrete --video-memory "$roomy_heap" --paging "$1" --)
    [[ $1 != baseline ]] || launcher=(scripts/clients/emulated.sh "" "$roomy_heap")
    measured_run "$1" "${launcher[@]}" env LD_PRELOAD="$data/own_time.so" OWN_TIME_FILE="$data/runs/$name-$1.time"
    cat "$files.time"
}

# quartiles: of the numbers on standard input.
quartiles() {
    sort -g | awk '{ v[NR] = $1 } END { q = int((NR - 1) / 4); print v[int((NR + 1) / 2)], v[1 + q], v[NR - q] }'
}

# Each round runs all three, in turning order, and gives its own ratios.
measure_cpu() {
    local round turn tier median low high rounds=${CLIENT_ROUNDS:-9} tiers=(baseline auto all)
    local -A times
    cc -shared -fPIC -O2 scripts/clients/own_time.c -o "$data/own_time.so" -ldl -pthread
    echo "CPU time of a client's own threads with enough memory: the median of $rounds rounds, and the quartiles."
    echo "The targets are +5% under auto and +15% under all."
    # In a second of video, starting up would be most of the time.
    export CLIENT_SECONDS=5
    for name in "$@"; do
        own_time baseline >/dev/null # Fills the shader cache.
        for ((round = 0; round < rounds; ++round)); do
            for turn in 0 1 2; do
                tier=${tiers[(round + turn) % 3]}
                times[$tier]=$(own_time "$tier")
            done
            echo "${times[baseline]} ${times[auto]} ${times[all]}"
        done >"$data/runs/$name.times"
        read -r median _ < <(awk '{ print $1 / 1000 }' "$data/runs/$name.times" | quartiles)
        printf '%-10s %6.0f ms without the layer' "$name" "$median"
        for turn in 1 2; do
            read -r median low high < <(awk "{ print 100 * (\$$((turn + 1)) / \$1 - 1) }" "$data/runs/$name.times" | quartiles)
            printf '   %s %+6.1f%% (%+.1f to %+.1f)' "${tiers[turn]}" "$median" "$low" "$high"
        done
        echo
    done
}
