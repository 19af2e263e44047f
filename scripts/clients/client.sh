#!/usr/bin/env bash
# Usage: client.sh CLIENT [LAUNCHER...]
#
# Runs one client that `./run clients` has set up, on lavapipe, and prints checksums of what it
# computed. All else goes to standard error. The launcher goes before the client's command:
#
#   scripts/clients/client.sh llama build/release/vidmm run --emulate discrete --stress --
#
# The client "shell" runs only the launcher, in the clients' environment.
set -euo pipefail
build=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../build" && pwd)
data=$build/clients
client=${1:?which client?}
launcher=("${@:2}")

if [[ $client =~ openarena|vkcube|shell && -z ${CLIENT_HAS_DISPLAY:-} ]]; then
    CLIENT_HAS_DISPLAY=1 exec xvfb-run --auto-servernum --server-args="-screen 0 1024x768x24 -nolisten tcp" \
        "${BASH_SOURCE[0]}" "$@"
fi

if [[ -d $data/libraries ]]; then
    export LD_LIBRARY_PATH=$data/libraries
    export VK_LAYER_PATH=${VK_LAYER_PATH:+$VK_LAYER_PATH:}$build/lavapipe/share/vulkan/explicit_layer.d
    VK_LAYER_PATH+=:/usr/share/vulkan/explicit_layer.d
    VK_DRIVER_FILES=$(compgen -G "$build/lavapipe/share/vulkan/icd.d/lvp_icd*.json")
else
    VK_DRIVER_FILES=$(compgen -G "/usr/share/vulkan/icd.d/lvp_icd.*.json" | paste -sd :)
fi
export VK_DRIVER_FILES MESA_SHADER_CACHE_DIR=$data/shaders NODEVICE_SELECT=1

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# filter GRAPH. ffmpeg exports RGBA frames, which then could not move.
filter() {
    "${launcher[@]}" "$build/ffmpeg/bin/ffmpeg" -nostdin -v error -init_hw_device vulkan=v:0 \
        -filter_hw_device v -f lavfi -i "testsrc2=s=640x360:r=10:d=${CLIENT_SECONDS:-1}" \
        -vf "format=yuv420p,$1" -f framemd5 "$work/frames" >&2
    grep -v '^#' "$work/frames"
}

case $client in
    ffmpeg) filter hwupload,gblur_vulkan,scale_vulkan=w=1280:h=720,hflip_vulkan,hwdownload,format=yuv420p ;;
    placebo) filter libplacebo=w=1280:h=720:upscaler=spline36:format=yuv420p ;;
    llama)
        "${launcher[@]}" "$build/llama/bin/llama-results" -m "$data/model.gguf" -ngl 99 -fit off -c 256 \
            -t 1 -p hello -o "$work/logits.gguf" >&2
        md5sum <"$work/logits.gguf"
        ;;
    openarena)
        MESA_LOADER_DRIVER_OVERRIDE=zink GALLIUM_DRIVER=zink "${launcher[@]}" glretrace --benchmark \
            --snapshot-interval=10 --snapshot-format=MD5 --snapshot-prefix=- "$data/openarena.trace" >"$work/out"
        grep -vxE '[0-9A-F]{32}' "$work/out" >&2 || true
        grep -xE '[0-9A-F]{32}' "$work/out"
        ;;
    vkcube)
        "${launcher[@]}" gfxrecon-replay --screenshots 10,30,50 --screenshot-dir "$work" "$data/vkcube.gfxr" >&2
        cd "$work" && md5sum -- *.bmp
        ;;
    shell) "${launcher[@]}" ;;
    *) echo "client.sh: there is no client '$client'" >&2 && exit 2 ;;
esac
