# shellcheck shell=bash disable=SC2154  # ./run sources this file, after scripts/packages.sh.

fuzz_packages=(
    "clang command clang++"
    "libclang-rt-dev fuzzer libFuzzer"
    "llvm command llvm-symbolizer"
)

has_fuzzer() {
    echo 'extern "C" int LLVMFuzzerTestOneInput() { return 0; }' |
        clang++ -fsanitize=fuzzer -x c++ - -o /dev/null &>/dev/null
}

# fuzz_target NAME SECONDS: goes on from the corpus that earlier runs left in build/fuzz.
fuzz_target() {
    local work=build/fuzz/work/$1 seeds=tests/fuzz/seeds/$1 options=() launcher=()
    mkdir -p "$work/corpus"
    if [[ $1 == trace || $1 == dump ]]; then
        # The parsers look words up in tables, where the fuzzer cannot see what they wanted.
        grep -rohE '"[A-Za-z0-9_:]{2,60}"' src/trace/*.?pp src/trace/import | sort -u >"$work/words"
        options+=(-dict="$work/words")
    fi
    if setarch -R true 2>/dev/null; then launcher=(setarch -R); fi # As for ./run test asan.
    echo "Fuzzing $1 for $2 s. The log is $work/log."
    if ! "${launcher[@]}" "build/fuzz/tests/fuzz/fuzz_$1" -max_total_time="$2" -timeout=25 \
        -max_len=16384 -artifact_prefix="$work/" "${options[@]}" "$work/corpus" "$seeds" \
        &>"$work/log"; then
        grep -v '^#[0-9]' "$work/log" | tail -n 60 >&2
        echo "run: fuzzing $1 failed. Once that is fixed, copy the input to $seeds as a test." >&2
        return 1
    fi
    awk '$2 == "DONE" { print substr($1, 2) " inputs, " $4 " edges covered, no finding" }' "$work/log"
}

# run_fuzz [TARGET] [SECONDS]
run_fuzz() {
    local names=(tests/fuzz/fuzz_*.cpp) name failed=0
    names=("${names[@]#tests/fuzz/fuzz_}")
    names=("${names[@]%.cpp}")
    if [[ ${1:-0} != [0-9]* ]]; then
        [[ -f tests/fuzz/fuzz_${1#fuzz_}.cpp ]] ||
            fail 2 "there is no fuzz target '$1'; choose from: ${names[*]}"
        names=("${1#fuzz_}")
        shift
    fi
    local seconds=${1:-600}
    [[ $# -le 1 && $seconds =~ ^[1-9][0-9]{0,8}$ ]] ||
        fail 2 "usage: ./run fuzz [TARGET] [SECONDS], with 1 second or more"

    require "${build_packages[@]}" "${fuzz_packages[@]}"
    configure fuzz
    cmake --build build/fuzz --target "${names[@]/#/fuzz_}"
    for name in "${names[@]}"; do fuzz_target "$name" "$seconds" || failed=1; done
    return "$failed"
}
