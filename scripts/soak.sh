# shellcheck shell=bash disable=SC2154  # ./run sources this file, after scripts/packages.sh.

# run_soak [OPERATIONS] [OPTION...]
run_soak() {
    require "${build_packages[@]}" "${test_packages[@]}"
    configure release
    cmake --build --preset release --target vidmm_soak >&2
    build/release/tests/api/vidmm_soak "$@"
}
