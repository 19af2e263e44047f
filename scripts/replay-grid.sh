#!/usr/bin/env bash
# Imports recorded games, replays each over a grid of settings with verification and validation,
# checks the figures, and prints them as a Markdown table. The variables below narrow the grid.
set -euo pipefail
root=$(dirname "${BASH_SOURCE[0]}")/..
tool=${1:-$root/build/release/vidmm}
: "${DATA:=$root/../shared/data/games}"
: "${GAMES:=openarena-demo openarena-5maps supertux-menu}"
: "${BUDGETS:=100 50 25}" "${DEVICES:=vulkan host}" "${RESIDENCES:=preferred required}"
: "${PROFILES:=discrete}" "${VIA:=api}"

if [[ ! -d $DATA ]]; then
    echo "Skipped: the recorded games are not in $DATA"
    exit 77
fi

# Frames and discards, as the recordings' README gives them.
declare -A recorded=(
    [openarena-demo]="981 229408" [openarena-5maps]="620 23632" [supertux-menu]="335 63358"
)
declare -A figure
failed=0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# claim TEXT CONDITION: an arithmetic condition on the figures of the last replay.
claim() {
    (($2)) && return
    echo "FAILED: $cell: $1" >&2
    failed=1
}

mib() {
    echo $(((figure[$1] + (1 << 19)) >> 20))
}

# replay GAME BUDGET DEVICE RESIDENCE PROFILE
replay() {
    local cell="$*" start=$SECONDS status=0 key value frames discards
    "$tool" replay "$work/$1.jsonl" --budget "$2%" --device "$3" --residence "$4" --emulate "$5" \
        --via "$VIA" --verify --validate --json >"$work/figures" || status=$?
    claim "the exit status is 0" "$status == 0"
    [[ -s $work/figures ]] || return 0
    while read -r key value; do
        [[ -z $key ]] || figure[$key]=$value
    done < <(tr -d '{}":,' <"$work/figures")

    if [[ -v recorded[$1] ]]; then
        read -r frames discards <<<"${recorded[$1]}"
        claim "frames are as recorded" "figure[frames] == $frames"
        claim "discards are as recorded" "figure[discards] == $discards"
    fi
    claim "verification read at least half the peak" "figure[verified_bytes] >= figure[peak_live_bytes] / 2"
    claim "no mismatch" "figure[mismatches] == 0"
    claim "validation is silent" "figure[validation_messages] == 0"
    claim "the peak is within the budget" "figure[peak_local_bytes] <= figure[budget_bytes]"
    if [[ $1 == openarena-demo && $2 == 25 ]]; then
        claim "it pages both ways" "figure[paged_in_bytes] > 0 && figure[paged_out_bytes] > 0"
    elif [[ $1 == openarena-demo && $2 == 100 ]]; then
        claim "under 1% misses" "figure[miss_bytes] * 100 < figure[named_bytes]"
    fi

    local missed=$((figure[miss_bytes] * 10000 / figure[named_bytes]))
    printf '| %s | %s%% | %s | %s | %s | %s | %s | %d.%02d%% | %s | %s | %s | %s | %s | %s | %s |\n' \
        "$@" "$(mib budget_bytes)" "$(mib peak_local_bytes)" $((missed / 100)) $((missed % 100)) \
        "$(mib paged_in_bytes)" "$(mib paged_out_bytes)" "$(mib bus_bytes)" \
        "${figure[cpu_waits]}" "${figure[splits]}" "$(mib verified_bytes)" $((SECONDS - start))
}

echo "| Game | Budget | Device | Residence | Profile | Budget, MiB | Peak, MiB | Missed |" \
    "In, MiB | Out, MiB | Bus, MiB | Waits | Splits | Verified, MiB | Seconds |"
echo "|---|--:|---|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
for game in $GAMES; do
    xz -dc "$DATA/$game.dump.txt.xz" | "$tool" import - -o "$work/$game.jsonl" >/dev/null
    for budget in $BUDGETS; do
        for device in $DEVICES; do
            for residence in $RESIDENCES; do
                for profile in $PROFILES; do
                    replay "$game" "$budget" "$device" "$residence" "$profile"
                done
            done
        done
    done
done
exit "$failed"
