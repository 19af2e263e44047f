// Blending keeps the least distance from the lamp, so the pass needs no depth buffer.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "surface.glsl"

layout(location = 0) out float lamp_distance;

void main() {
    if (alpha_cutoff > 0 && base_colour().a < alpha_cutoff) discard;
    lamp_distance = distance(world_position, lamp.xyz) - kUsualLampDistance;
}
