// Each group copies one word between two device addresses.
#version 460
#extension GL_EXT_buffer_reference : require

layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Addresses { Words from; Words to; };

void main() {
    to.at[gl_WorkGroupID.x] = from.at[gl_WorkGroupID.x];
}
