#version 450
// As step.comp, for a buffer that is known only by its address.
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 16) in;
layout(buffer_reference) buffer Data { uint words[]; };
layout(push_constant) uniform Constants { Data data; };

void main() {
    data.words[gl_GlobalInvocationID.x * 1024] += 1;
}
