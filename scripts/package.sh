# shellcheck shell=bash disable=SC2154  # ./run sources this file, and has the package lists.
#
# Installs and packages the release build, then uses the result as a user would, from outside the
# checkout.

consumer_packages=(
    "git command git"
    "pkgconf command pkg-config"
    "clang command clang++"
    "g++-mingw-w64-x86-64-posix command x86_64-w64-mingw32-g++-posix"
    "libvulkan-volk-dev header volk.h"
    "${validation_packages[@]}"
)
debian_package_tools=(
    "dpkg-dev command dpkg-shlibdeps"
    "file command file"
)

# step TITLE COMMAND...: shows the command's output only if it fails.
step() {
    local status
    set +e # Inside a condition, the command could not end at its first failure.
    (set -e && "${@:2}") &>"$work/log"
    status=$?
    set -e
    ((status == 0)) || { cat "$work/log" >&2 && fail 1 "failed: $1"; }
    echo "ok  $1"
}

# runs_cleanly PROGRAM
runs_cleanly() {
    EXAMPLE_VALIDATE=1 "$1" 2>&1 | tee "$work/output"
    if grep -q Validation "$work/output"; then return 1; fi
}

# links_as static|shared PROGRAM
links_as() {
    local found=static
    if [[ $(readelf --dynamic "$2") == *libvidmm.so* ]]; then found=shared; fi
    [[ $found == "$1" ]] || { echo "$2 links the $found library" && return 1; }
}

install_and_move() {
    cmake --install build/release --prefix "$work/first"
    mv "$work/first" "$prefix"
    if grep -rlIF -e "$PWD/" -e "$work/first" "$prefix"; then return 1; fi
}

# with_cmake NAME static|shared OPTION...
with_cmake() {
    local build=$work/$1
    cmake -S "$work/consumer" -B "$build" -G Ninja "${@:3}"
    cmake --build "$build"
    links_as "$2" "$build/minimal"
    runs_cleanly "$build/minimal"
}

# with_recorder NAME: in a build that with_cmake has made.
with_recorder() {
    cmake --build "$work/$1" --target recorded
    "$work/$1/recorded" "$work/$1.jsonl"
    grep '"version"' "$work/$1.jsonl"
}

with_each_recorder() {
    with_recorder static
    with_recorder shared
    PKG_CONFIG_PATH=$(find "$prefix" -name pkgconfig) pkg-config --libs vidmm_record |
        grep -E -- '-lvidmm_record .*-lvidmm\b'
}

# with_pkg_config static|shared COMPILER ARGUMENT...
with_pkg_config() {
    local flags libdir program=$work/from-pkg-config
    PKG_CONFIG_PATH=$(find "$prefix" -name pkgconfig)
    export PKG_CONFIG_PATH
    libdir=$(pkg-config --variable=libdir vidmm)
    if [[ $1 == static ]]; then
        flags=$(pkg-config --static --cflags --libs vidmm)
        flags=${flags/-lvidmm/-l:libvidmm.a}
    else
        flags=$(pkg-config --cflags --libs vidmm)
    fi
    cd "$work/consumer" || return
    # shellcheck disable=SC2086  # The flags are several words.
    "${@:2}" $flags -lvulkan -Wl,-rpath,"$libdir" -o "$program"
    links_as "$1" "$program"
    runs_cleanly "$program"
}

# The repository is a snapshot of the working tree. No CMake package can be found, so none of what
# the tool and the tests need.
with_fetch_content() {
    local git=(git --git-dir="$work/vidmm.git" -c user.name=vidmm -c user.email=)
    git init --bare --initial-branch=main "$work/vidmm.git"
    "${git[@]}" --work-tree=. add --all
    "${git[@]}" --work-tree=. commit --quiet --no-gpg-sign --no-verify --message Snapshot
    CC=clang CXX=clang++ with_cmake fetched static -DVIDMM_URL="file://$work/vidmm.git" \
        -DCMAKE_CXX_FLAGS="-fno-exceptions -fno-rtti" \
        -DCMAKE_FIND_ROOT_PATH="$work/nothing" -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY
    if find "$work/fetched/_deps" -name '*.o' | grep -v /vidmm_objects.dir/; then return 1; fi
}

# compile_headers C_COMPILER CXX_COMPILER
compile_headers() {
    local header options=(-fsyntax-only -Wall -Wextra -Wconversion -Wshadow -Werror -pedantic-errors
        -Wno-missing-field-initializers -I "$prefix/include" -isystem "$work/vulkan-only")
    for header in "$prefix"/include/vidmm/*.h; do
        "$1" "${options[@]}" -x c -std=c99 -Wstrict-prototypes - <<<"#include <vidmm/${header##*/}>"
    done
    "$1" "${options[@]}" -std=c99 tests/wrapper/c99.c
    printf '#include "%s"\n' "$prefix"/include/vidmm/*.h |
        "$2" "${options[@]}" -x c++ -std=c++11 -fno-exceptions -fno-rtti -
    "$2" "${options[@]}" -std=c++20 -fno-exceptions -fno-rtti tests/wrapper/no_exceptions.cpp
}

# is_managed COMMAND...: runs a consumer under the command, which must leave statistics in stats.json.
is_managed() {
    cd "$work" || return
    rm -f stats.json
    "$@" "$work/static/minimal"
    grep '"budget_bytes": *[1-9]' stats.json
    grep '"submissions": *[1-9]' stats.json
}

# with_layers PREFIX
with_layers() {
    local layer
    for layer in memory emulate; do
        layer=$(find "$1" -name "libVkLayer_vidmm_$layer.so")
        diff <(nm --dynamic --defined-only --just-symbols "$layer") - <<<vkNegotiateLoaderLayerInterfaceVersion
        if readelf --dynamic "$layer" | grep 'libstdc++'; then return 1; fi
    done
    is_managed "$1/bin/vidmm" run --emulate discrete --budget 64MiB --stats stats.json --
    # As a launcher would. To the loader, the prefix's share is then what /usr/share is.
    is_managed env -u VK_LAYER_PATH XDG_DATA_DIRS="$1/share:${XDG_DATA_DIRS:-/usr/local/share:/usr/share}" \
        VK_INSTANCE_LAYERS=VK_LAYER_VIDMM_memory VIDMM_BUDGET=64MiB VIDMM_STATS=stats.json
}

with_archive() {
    local generators=TGZ
    if has_command dpkg; then generators+=";DEB"; fi
    rm -rf build/packages
    cpack --config build/release/CPackConfig.cmake -G "$generators" -B build/packages
    rm -r build/packages/_CPack_Packages
    mkdir "$work/unpacked"
    tar -xf build/packages/*.tar.gz -C "$work/unpacked" --strip-components=1
    diff <(cd "$prefix" && find . | sort) <(cd "$work/unpacked" && find . | sort)
    with_cmake from-archive static -DCMAKE_PREFIX_PATH="$work/unpacked"
    with_layers "$work/unpacked"
}

with_debian_package() {
    dpkg-deb --field build/packages/*.deb Depends | grep libstdc++
    dpkg-deb --extract build/packages/*.deb "$work/debian"
    "$work/debian/usr/bin/vidmm" --version
    with_cmake from-debian shared -DCMAKE_PREFIX_PATH="$work/debian/usr" -DBUILD_SHARED_LIBS=ON
    with_layers "$work/debian/usr"
}

with_installed_tool() {
    cp demo/openarena.jsonl.zst "$work"
    cd "$work" || return
    "$prefix/bin/vidmm" replay openarena.jsonl.zst --budget 50% --verify
    "$prefix/bin/vidmm" conform --device host
    "$prefix/bin/vidmm" conform --device host --rule LOCK-26 "$(find "$prefix" -name vidmm_reference.so)"
}

run_package() {
    (($# == 0)) || fail 2 "package takes no arguments"
    require "${build_packages[@]}" "${driver_packages[@]}" "${consumer_packages[@]}"
    if has_command dpkg; then require "${debian_package_tools[@]}"; fi
    run_build

    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    prefix=$work/prefix
    cp -r tests/package/consumer "$work"
    cp examples/{gpu.[ch],minimal.c,command_stream.cpp} "$work/consumer"
    # MinGW must see Vulkan's headers, and not the C library beside them.
    mkdir "$work/vulkan-only"
    ln -s "$(sed -n 's/^VIDMM_VULKAN_INCLUDE_DIR:PATH=//p' build/release/CMakeCache.txt)"/{vulkan,vk_video} \
        "$work/vulkan-only"

    step "Install, and move the prefix" install_and_move
    step "find_package from C, static" with_cmake static static -DCMAKE_PREFIX_PATH="$prefix"
    step "find_package from C, shared" with_cmake shared shared -DCMAKE_PREFIX_PATH="$prefix" \
        -DBUILD_SHARED_LIBS=ON
    step "The recorder, static and shared" with_each_recorder
    step "pkg-config from C, static" with_pkg_config static gcc -std=c99 minimal.c gpu.c
    step "pkg-config from C++ without exceptions or RTTI, shared" with_pkg_config shared \
        clang++ -std=c++20 -fno-exceptions -fno-rtti command_stream.cpp -x c++ gpu.c -x none
    step "FetchContent from C, with Clang" with_fetch_content
    step "Headers with GCC" compile_headers gcc g++
    step "Headers with Clang" compile_headers clang clang++
    step "Headers with MinGW" compile_headers x86_64-w64-mingw32-{gcc,g++}-posix
    step "The layers, through vidmm run and through the loader alone" with_layers "$prefix"
    step "CPack's archive" with_archive
    if has_command dpkg; then step "CPack's Debian package" with_debian_package; fi
    step "The installed tool: the demo, and the conformance kit" with_installed_tool
    ls build/packages/*
}
