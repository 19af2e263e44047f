// Passes the picture through a tone curve, into the buffer that stands in for a swapchain image.
#version 450

layout(local_size_x = 8, local_size_y = 8) in;

layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform samplerBuffer curve;
layout(binding = 2) writeonly buffer Screen { uint pixels[]; };

void main() {
    const ivec2 at = ivec2(gl_GlobalInvocationID), size = textureSize(picture, 0);
    if (any(greaterThanEqual(at, size))) return;
    const ivec3 entry = ivec3(texelFetch(picture, at, 0).rgb * (textureSize(curve) - 1) + 0.5);
    pixels[at.y * size.x + at.x] = packUnorm4x8(vec4(
        texelFetch(curve, entry.r).r, texelFetch(curve, entry.g).g, texelFetch(curve, entry.b).b, 1));
}
