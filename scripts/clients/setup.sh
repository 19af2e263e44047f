# shellcheck shell=bash disable=SC2154  # scripts/clients.sh sources this file.
#
# Installs the clients and makes their inputs, once. set_up_NAME fails if NAME cannot be had here.

display_packages=(
    "xvfb command xvfb-run"
    "xauth command xauth"
)
openarena_packages=(
    "${display_packages[@]}"
    "apitrace command glretrace"
    "openarena command /usr/games/openarena"
    "libgl1-mesa-dri zink zink"
)
vkcube_packages=(
    "${display_packages[@]}"
    "gfxreconstruct command gfxrecon-replay"
    "vulkan-tools command vkcube"
)

has_zink() {
    compgen -G '/usr/lib*/dri/zink_dri.so' >/dev/null || compgen -G '/usr/lib/*/dri/zink_dri.so' >/dev/null
}

# Debian's programs can load the current lavapipe only with these libraries of its own.
set_up_driver() {
    local library
    if ! require_lavapipe; then
        echo "run: using the system's lavapipe, since the current one needs micromamba" >&2
        return 0
    fi
    mkdir -p "$data/libraries"
    for library in libvulkan.so.1 libstdc++.so.6 libgcc_s.so.1 libxcb-dri3.so.0 libxcb-present.so.0 \
        libVkLayer_khronos_validation.so; do
        ln -sf "../../lavapipe/lib/$library" "$data/libraries"
    done
}

set_up_ffmpeg() {
    require_conda ffmpeg 'ffmpeg=*=gpl*'
}

set_up_placebo() {
    set_up_ffmpeg
}

set_up_llama() {
    require_conda llama 'llama.cpp=*=cpu_mkl*' && (require "python3 command python3") || return
    [[ ! -f $data/model.gguf ]] || return 0
    python3 scripts/clients/make_model.py "$data/part" || fail 1 "could not make the model"
    mv "$data/part" "$data/model.gguf"
}

# The live game does not repeat bit for bit, so its calls of OpenGL are recorded. With less hunk
# memory it would show its menu in place of the demo, and still succeed.
set_up_openarena() {
    (require "${openarena_packages[@]}") || return
    [[ ! -f $data/openarena.trace ]] || return 0
    echo "run: recording OpenArena" >&2
    local home=$data/openarena
    mkdir -p "$home/baseoa"
    printf '%s\n' "demo demo088-test1" "wait "{40,40,40,40,40,4} quit >"$home/baseoa/record.cfg"
    if ! "$client" shell env LIBGL_ALWAYS_SOFTWARE=1 HOME="$home" timeout 600 apitrace trace -o "$data/part" \
        /usr/games/openarena +set fs_homepath "$home" +set com_hunkMegs 512 +set net_enabled 0 \
        +set s_initsound 0 +set r_fullscreen 0 +set r_mode 3 +set r_picmip 0 +set timedemo 1 \
        +set com_introplayed 1 +exec record.cfg &>"$home/log" || ! grep -q CL_InitCGame "$home/log"; then
        fail 1 "could not record OpenArena; see $home/log"
    fi
    mv "$data/part" "$data/openarena.trace"
}

# The recording names memory types, so it is made on the GPU that it is replayed on.
set_up_vkcube() {
    (require "${vkcube_packages[@]}") || return
    [[ ! $data/vkcube.gfxr -nt build/release/layers/emulate/libVkLayer_vidmm_emulate.so ]] || return 0
    "$client" shell scripts/clients/emulated.sh VK_LAYER_LUNARG_gfxreconstruct "$roomy_heap" \
        env GFXRECON_CAPTURE_FILE="$data/part" GFXRECON_CAPTURE_FILE_TIMESTAMP=false \
        timeout 60 vkcube --c 60 &>"$data/vkcube.log" || fail 1 "could not record vkcube; see $data/vkcube.log"
    mv "$data/part" "$data/vkcube.gfxr"
}
