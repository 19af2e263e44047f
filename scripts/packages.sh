# shellcheck shell=bash disable=SC2034  # The lists are read by ./run, which sources this file.
#
# What ./run needs, and how it gets it. An entry is a Debian package, then how to tell on any system
# that what it provides is there: one of the has_ functions below, and its argument.

build_packages=(
    "g++ command ${CXX:-c++}"
    "cmake command cmake"
    "ninja-build command ninja"
    "libvulkan-dev header vulkan/vulkan_core.h"
    "libcli11-dev header CLI/CLI.hpp"
    "libfmt-dev header fmt/format.h"
    "libsimdjson-dev header simdjson.h"
    "nlohmann-json3-dev header nlohmann/json.hpp"
    "libzstd-dev header zstd.h"
    "libarchive-dev header archive.h"
)
driver_packages=(
    "mesa-vulkan-drivers driver Vulkan"
)
validation_packages=(
    "vulkan-validationlayers layer VkLayer_khronos_validation"
)
scene_packages=(
    "libtinygltf-dev header tiny_gltf.h"
    "libstb-dev header stb/stb_image_write.h"
    "libglm-dev header glm/glm.hpp"
    "glslang-tools command glslangValidator"
)
test_packages=(
    "${scene_packages[@]}"
    "chromium command chromium"
    "nodejs command node"
    "libgtest-dev header gtest/gtest.h"
    "libgmock-dev header gmock/gmock.h"
    "librapidcheck-dev header rapidcheck.h"
    "${validation_packages[@]}"
    "apitrace command apitrace"
    "libvulkan-volk-dev header volk.h"
)
windows_packages=(
    "g++ command ${CXX:-c++}"
    "cmake command cmake"
    "ninja-build command ninja"
    "libvulkan-dev header vulkan/vulkan_core.h"
    "libcli11-dev header CLI/CLI.hpp"
    "nlohmann-json3-dev header nlohmann/json.hpp"
    "g++-mingw-w64-x86-64-posix command x86_64-w64-mingw32-g++-posix"
    "wine command wine"
)
lint_packages=(
    "clang-format command clang-format"
    "clang-tidy command run-clang-tidy"
    "shellcheck command shellcheck"
)

# fail STATUS MESSAGE
fail() {
    echo "run: $2" >&2
    exit "$1"
}

has_command() {
    command -v "$1" >/dev/null
}

has_header() {
    printf '%s\n' "#if !__has_include(<$1>)" "#error" "#endif" |
        "${CXX:-c++}" ${VULKAN_SDK:+-I"$VULKAN_SDK/include"} -E -x c++ - &>/dev/null
}

# has_manifest PATTERN: looks where the Vulkan loader does.
has_manifest() {
    local folder folders
    IFS=: read -ra folders <<<"/etc:${XDG_DATA_DIRS:-}:/usr/local/share:/usr/share"
    for folder in "${folders[@]}" "${XDG_DATA_HOME:-${HOME:-}/.local/share}"; do
        if compgen -G "$folder/vulkan/$1.json" >/dev/null; then return 0; fi
    done
    return 1
}

# A GPU's driver counts only with a GPU to drive. Lavapipe needs none.
has_driver() {
    [[ -n ${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-} ]] || has_manifest 'icd.d/lvp_icd*' ||
        { has_manifest 'icd.d/*' && [[ -e /dev/dri/renderD128 || -e /dev/nvidiactl ]]; }
}

has_layer() {
    [[ -n ${VK_LAYER_PATH:-}${VK_ADD_LAYER_PATH:-} ]] || has_manifest "explicit_layer.d/$1"
}

can_install() {
    has_command apt-get && { ((EUID == 0)) || has_command sudo; }
}

apt_get() {
    local as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >&2
}

# One unreachable source fails the update, though the packages may come from another.
update_package_lists() {
    apt_get update || echo "run: could not update every package list; going on" >&2
}

install_packages() {
    echo "run: installing $*" >&2
    apt_get install --yes --no-install-recommends "$@" || fail 1 "could not install $*"
}

# require ENTRY...: installs what is missing, or names it and exits.
require() {
    local entry package kind name missing=() described=""
    for entry in "$@"; do
        read -r package kind name _ <<<"$entry"
        if ! "has_$kind" "$name"; then
            missing+=("$package")
            described+=$'\n'"  the $name $kind (Debian's $package)"
        fi
    done
    ((${#missing[@]} > 0)) || return 0
    if can_install; then
        update_package_lists
        install_packages "${missing[@]}"
    elif has_command apt-get; then
        fail 1 "packages are missing. As root, run: apt-get install ${missing[*]}"
    else
        fail 1 "install these, then run this again:$described"
    fi
}

# require_conda NAME PACKAGE...: installs from conda-forge into build/NAME, once. False if it cannot.
require_conda() {
    local prefix=$PWD/build/$1
    [[ ! -f $prefix/installed ]] || return 0
    has_command micromamba || return
    echo "run: installing ${*:2} from conda-forge into $prefix" >&2
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${@:2}" >&2 &&
        touch "$prefix/installed"
}

require_lavapipe() {
    require_conda lavapipe mesa-lavapipe vulkan-validation-layers libvulkan-loader
}

# VMA 3.3 states its version only in a comment. bench/CMakeLists.txt looks in the same places.
has_vma() {
    grep -qsE '<b>Version (3\.([3-9]|[1-9][0-9])|[4-9])\.' \
        {"${VMA_ROOT:-build/vma}",build/vma,/usr/local,/usr}/include{,/vma}/vk_mem_alloc.h
}

# The benchmarks compare against VMA 3.3 or newer, which only recent distributions have.
require_vma() {
    local package=libvulkan-memory-allocator-dev version
    ! has_vma || return 0
    if can_install; then
        update_package_lists
        version=$(LC_ALL=C apt-cache policy "$package" | sed -n 's/^ *Candidate: \([0-9]\)/\1/p')
        if dpkg --compare-versions "$version" ge 3.3; then
            install_packages "$package"
            return
        fi
    fi
    has_command micromamba ||
        fail 1 "the benchmarks need VMA 3.3 or newer. Install your system's package of it
($package), or install micromamba so that this script can take it from
conda-forge, or set VMA_ROOT to a folder that holds include/vma/vk_mem_alloc.h."
    echo "run: installing VMA 3.3 from conda-forge into build/vma" >&2
    micromamba create --yes --quiet --no-deps --prefix "$PWD/build/vma" --channel conda-forge \
        vulkan-memory-allocator=3.3 >&2
}
