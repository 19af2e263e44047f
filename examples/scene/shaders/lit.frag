// glTF's metallic-roughness shading, under the bay's lamp and the soft light of the room.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "surface.glsl"

layout(set = 2, binding = 0) uniform sampler2D shadow_map;
layout(set = 1, binding = 1) uniform sampler2D normal_map;
layout(set = 1, binding = 2) uniform sampler2D rough_metal_map;
layout(set = 1, binding = 3) uniform sampler2D occlusion_map;
layout(set = 1, binding = 4) uniform sampler2D emission_map;

layout(location = 0) out vec4 pixel;

const vec3 kLampColour = vec3(1.0, 0.9, 0.76) * 1.25;
const float kBayWidth = 3;

bool has(int map) {
    return (maps >> map & 1) != 0;
}

// The tangents come from derivatives, so meshes need none.
vec3 with_normal_map(vec3 normal) {
    const vec2 uv = coordinates(kNormalMap, surface_uv);
    const vec3 along_x = cross(normal, dFdy(world_position));
    const vec3 along_y = cross(dFdx(world_position), normal);
    const vec3 right = along_x * dFdx(uv.x) + along_y * dFdy(uv.x);
    const vec3 down = along_x * dFdx(uv.y) + along_y * dFdy(uv.y);
    const vec3 bend = texture(normal_map, uv).xyz * 2 - 1;
    const vec3 tilt = right * inversesqrt(max(dot(right, right), 1e-36)) * bend.x -
                      down * inversesqrt(max(dot(down, down), 1e-36)) * bend.y;
    return normalize(tilt * normal_scale + normal * max(bend.z, 0.01));
}

// How much of the lamp reaches this point: its cone, less shadows filtered over 4 by 4 texels.
float lamplight(vec3 normal) {
    const vec3 lifted = world_position + normal * 0.015;
    const vec4 clip = to_lamp * vec4(lifted, 1);
    const vec2 centred = clip.xy / clip.w;
    const vec2 size = textureSize(shadow_map, 0);
    const vec2 texel = (centred * 0.5 + 0.5) * size - 0.5;
    const vec2 within = fract(texel);
    const float reach = distance(lifted, lamp.xyz) - kUsualLampDistance - 0.012;
    float lit = 0;
    for (int i = 0; i < 4; ++i) {
        const vec2 side = vec2(i & 1, i >> 1);
        const vec4 clear = step(reach, textureGather(shadow_map, (floor(texel) + 2 * side) / size));
        const vec2 first = mix(1 - within, vec2(1), side), second = mix(vec2(1), within, side);
        lit += dot(clear, vec4(first.x * second.y, second.x * second.y, second.x * first.y,
                               first.x * first.y));
    }
    // A lamp lights only its own bay, so it fades out before the next.
    const float from_middle = abs(fract(world_position.x / kBayWidth + 0.5) - 0.5);
    return lit / 9 * (1 - smoothstep(0.45, 1.0, length(centred))) *
           (1 - smoothstep(0.28, 0.5, from_middle));
}

// The room as a surface of this roughness reflects it: a warm floor, a skylight and two windows.
vec3 room(vec3 direction, float rough) {
    const float sharpness = mix(24, 1, sqrt(rough));
    const float windows = exp2(sharpness * (dot(direction, vec3(0.75, 0.3, 0.59)) - 1)) +
                          exp2(sharpness * (dot(direction, vec3(-0.85, 0.15, 0.5)) - 1)) * 0.5;
    return mix(vec3(0.1, 0.07, 0.045), vec3(0.13, 0.15, 0.17), direction.y * 0.5 + 0.5) +
           vec3(0.085, 0.095, 0.11) * sharpness * windows;
}

void main() {
    const vec4 base = base_colour();
    float rough = roughness, metal = metallic, open = 1;
    vec3 glow = emission.rgb;
    if (has(kRoughMetalMap)) {
        const vec4 given = texture(rough_metal_map, coordinates(kRoughMetalMap, surface_uv));
        rough *= given.g;
        metal *= given.b;
    }
    if (has(kOcclusionMap)) {
        open = mix(1, texture(occlusion_map, coordinates(kOcclusionMap, surface_uv)).r,
                   occlusion_strength);
    }
    if (has(kEmissionMap)) glow *= texture(emission_map, coordinates(kEmissionMap, surface_uv)).rgb;

    const vec3 face = normalize(cross(dFdy(world_position), dFdx(world_position)));
    vec3 normal = dot(world_normal, world_normal) > 0.01 ? normalize(world_normal) : face;
    if (dot(normal, face) < 0) normal = -normal;
    const float lit = lamplight(normal);
    if (has(kNormalMap)) normal = with_normal_map(normal);
    if (base.a < alpha_cutoff) discard;

    const vec3 view = normalize(eye.xyz - world_position);
    const vec3 light = normalize(lamp.xyz - world_position);
    const vec3 halfway = normalize(view + light);
    const float facing = max(dot(normal, view), 0.02), incidence = max(dot(normal, light), 0);
    rough = clamp(rough, 0.08, 1);
    const float alpha = rough * rough;
    const float off_peak = mix(1, alpha * alpha, pow(max(dot(normal, halfway), 1e-4), 2));
    const float highlight = alpha * alpha / (off_peak * off_peak) * 0.5 /
                            mix(2 * incidence * facing, incidence + facing, alpha);
    const vec3 diffuse = base.rgb * (1 - metal), mirror = mix(vec3(0.04), base.rgb, metal);
    const vec3 glancing = mix(mirror, vec3(1), pow(1.001 - facing, 5) * (1 - rough));

    const vec3 direct = (diffuse + mirror * highlight) * kLampColour * incidence * lit;
    const vec3 ambient = diffuse * room(normal, 1) +
                         glancing * room(reflect(-view, normal), rough) * (1 + metal);
    // Light from the room has less of a way to what is near the floor.
    const vec3 sum = direct + ambient * open * mix(0.55, 1, smoothstep(0, 1, world_position.y)) + glow;
    pixel = vec4(sum * (1.25 + sum) / (0.85 + sum * (0.9 + sum)), base.a);
}
