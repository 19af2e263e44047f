#version 450
// Adds 1 to the first word of every 4 KiB.
layout(local_size_x = 16) in;
layout(binding = 0) buffer Data { uint words[]; };

void main() {
    words[gl_GlobalInvocationID.x * 1024] += 1;
}
