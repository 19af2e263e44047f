# shellcheck shell=bash disable=SC2154  # ./run sources this file, after scripts/packages.sh.

# The tests that open a Vulkan driver, less the long replays of games.
vulkan_tests='OnVulkan|/vulkan|VulkanDriver|^Validation\.|^Examples\.engine'

swiftshader_packages=(
    "chromium-common swiftshader SwiftShader"
)
swiftshader=${SWIFTSHADER_ICD:-/usr/lib/chromium/vk_swiftshader_icd.json}

has_swiftshader() {
    [[ -f $swiftshader ]]
}

# test_driver NAME [OPTION...]: runs the tests on the driver that the environment picks, which must
# have NAME in the name of its device.
test_driver() {
    local device
    echo "==== $1"
    device=$(build/release/vidmm info | grep -m 1 "$1") || fail 1 "$1 could not be opened"
    echo "$device"
    ctest --preset release --parallel "$(getconf _NPROCESSORS_ONLN)" -R "$vulkan_tests" "${@:2}"
}

test_lavapipe() (
    local prefix=$PWD/build/lavapipe
    if ! has_command micromamba && [[ ! -f $prefix/installed ]]; then
        echo "run: SKIPPED the current lavapipe, which needs micromamba" >&2
        return 0
    fi
    require_lavapipe || fail 1 "could not install the current lavapipe"
    # They need their own loader and C++ library.
    export LD_LIBRARY_PATH=$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export VK_LAYER_PATH=$prefix/share/vulkan/explicit_layer.d
    VK_DRIVER_FILES=$(compgen -G "$prefix/share/vulkan/icd.d/lvp_icd*.json")
    export VK_DRIVER_FILES VIDMM_EXPECT_MEMORY_EXTENSIONS=1
    # The tests of the memory layer run only on lavapipe.
    vulkan_tests+='|^Layer'
    test_driver llvmpipe "$@"
)

test_swiftshader() (
    # Ubuntu has no such package.
    if ! has_swiftshader && ! apt-cache show chromium-common 2>/dev/null | grep '^Package' >/dev/null; then
        echo "run: SKIPPED SwiftShader; set SWIFTSHADER_ICD to its vk_swiftshader_icd.json" >&2
        return 0
    fi
    [[ -z ${SWIFTSHADER_ICD:-} ]] || has_swiftshader || fail 2 "there is no file $swiftshader"
    require "${swiftshader_packages[@]}"
    VK_DRIVER_FILES=$swiftshader test_driver SwiftShader "$@"
)

# run_drivers [OPTION...]: options go to ctest.
run_drivers() {
    local failed=0
    require "${build_packages[@]}" "${driver_packages[@]}" "${test_packages[@]}"
    configure release
    cmake --build --preset release
    test_lavapipe "$@" || failed=1
    test_swiftshader "$@" || failed=1
    return "$failed"
}
