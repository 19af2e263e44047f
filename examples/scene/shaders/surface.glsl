// What both fragment shaders are given.
#include "constants.glsl"

layout(set = 1, binding = 0) uniform sampler2D colour_map;

layout(location = 0) in vec3 world_position;
layout(location = 1) in vec3 world_normal;
layout(location = 2) in vec4 surface_uv;
layout(location = 3) in vec4 surface_tint;

vec4 base_colour() {
    return colour * surface_tint * texture(colour_map, coordinates(kColourMap, surface_uv));
}
