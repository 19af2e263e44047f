#version 450
#extension GL_GOOGLE_include_directive : require
#include "constants.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 uv;
layout(location = 3) in vec4 tint;

layout(location = 0) out vec3 world_position;
layout(location = 1) out vec3 world_normal;
layout(location = 2) out vec4 surface_uv;
layout(location = 3) out vec4 surface_tint;

void main() {
    world_position = (to_world * vec4(position, 1)).xyz;
    // The cofactors turn normals even under uneven scaling. The fragment shader settles the sign.
    const mat3 m = mat3(to_world);
    const vec3 turned = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])) * normal;
    world_normal = turned * inversesqrt(max(dot(turned, turned), 1e-36));
    surface_uv = uv;
    surface_tint = tint;
    gl_Position = to_clip * vec4(world_position, 1);
}
