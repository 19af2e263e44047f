# shellcheck shell=bash disable=SC2154  # ./run sets the variables.
# ./run scene: builds the example renderer and runs it where the caller stands.

run_scene() {
    require "${build_packages[@]}" "${driver_packages[@]}" "${scene_packages[@]}"
    configure release -DVIDMM_BUILD_TESTS=OFF -DVIDMM_BUILD_SCENE=ON
    cmake --build --preset release --target vidmm_scene >&2
    local build=$PWD/build
    cd "$caller" || exit
    # A later --out wins.
    "$build/release/vidmm-scene" --out "$build/scene" "$@"
}
