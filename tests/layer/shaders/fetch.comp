#version 450
// Copies rows of an image to a buffer.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint words[]; };
layout(binding = 1) uniform usampler2D image;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    words[at.y * textureSize(image, 0).x + at.x] = texelFetch(image, at, 0).r;
}
