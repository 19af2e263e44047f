// clang-tidy would parse all of VMA for nothing.
#ifndef __clang_analyzer__
#define VMA_IMPLEMENTATION
#include <vk_mem_alloc.h>
#endif
