// Mirrors Constants in constants.hpp.
layout(set = 0, binding = 0) uniform Constants {
    mat4 to_world;
    mat4 to_clip;
    mat4 to_lamp;
    vec4 eye;
    vec4 lamp;
    vec4 colour;
    vec4 emission;
    vec4 map_rows[10];  // Two for each map: a row of its transform, then its set of coordinates.
    float metallic;
    float roughness;
    float normal_scale;
    float occlusion_strength;
    float alpha_cutoff;
    uint maps;  // A bit for each that the material has.
};

// A shadow map holds half floats, which are most precise near zero, so it holds this less.
const float kUsualLampDistance = 3.5;

const int kColourMap = 0, kNormalMap = 1, kRoughMetalMap = 2, kOcclusionMap = 3, kEmissionMap = 4;

vec2 coordinates(int map, vec4 both_sets) {
    const vec4 u = map_rows[2 * map], v = map_rows[2 * map + 1];
    const vec3 given = vec3(mix(both_sets.xy, both_sets.zw, u.w), 1);
    return vec2(dot(u.xyz, given), dot(v.xyz, given));
}
