#!/usr/bin/env bash
# Usage: emulated.sh LAYER HEAP COMMAND...
#
# Runs a command on the emulated discrete GPU without the memory layer. LAYER, which may be empty,
# goes above the emulation.
set -euo pipefail
build=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../build" && pwd)
export VK_LAYER_PATH=${VK_LAYER_PATH:-/usr/share/vulkan/explicit_layer.d}:$build/release/layers/emulate
export VK_INSTANCE_LAYERS=${1:+$1:}VK_LAYER_VIDMM_emulate VIDMM_EMULATE=discrete VIDMM_VIDEO_MEMORY=$2
exec "${@:3}"
