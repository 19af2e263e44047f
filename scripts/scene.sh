# shellcheck shell=bash disable=SC2154  # ./run sets the variables.
# ./run scene and ./run engine: builds the example and runs it where the caller stands.

# run_example NAME [ARGUMENT...]
run_example() {
    require "${build_packages[@]}" "${driver_packages[@]}" "${scene_packages[@]}"
    configure release -DVIDMM_BUILD_TESTS=OFF -DVIDMM_BUILD_SCENE=ON
    cmake --build --preset release --target "vidmm_$1" >&2
    local build=$PWD/build
    cd "$caller" || exit
    # A later --out wins.
    "$build/release/vidmm-$1" --out "$build/$1" "${@:2}"
}
