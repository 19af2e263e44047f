/* What the manual's snippets take for granted. See snippets.sh. */
#include <assert.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vidmm/pressure.h>
#include <vidmm/vidmm.h>

#include "program.h"

/* The program's Vulkan objects. */
extern VkInstance instance;
extern VkPhysicalDevice physical_device;
extern uint32_t family;
extern VkCommandBuffer commands;
extern VkImageCreateInfo info, image_info;
extern VkBufferCreateInfo buffer_info;

/* Its manager and resources. */
extern vidmm_manager_desc desc;
extern vidmm_batch batch;
extern vidmm_resource rock, cache;
extern vidmm_pressure_monitor* monitor;
extern const void* pixels;
extern uint64_t pixel_bytes, received_cookie;
extern float transform[16];

/* Its own code. */
VkCommandBuffer record(VkImageView view);
void send_to_worker(vidmm_resource resource, uint64_t cookie);
void write_with_plain_lock(vidmm_resource resource);
void recover(void);
void queue_reload(uint64_t tag, const char* name);
void shrink_own_caches(void);

/* What other pages take from Getting started. */
#ifndef PAGE_getting_started
void check(vidmm_result result);
void flush(void);
bool retry(vidmm_result result);
extern struct OpenRecording {
    vidmm_batch batch;
    VkCommandBuffer commands;
} recording;
#endif

#ifdef __cplusplus
#include <future>
#include <vidmm/vidmm.hpp>

extern vidmm::Manager manager;
VkResult submit_with(const vidmm_ticket& ticket);
#endif

/* Pages with more needs. CMakeLists.txt defines PAGE_ and the page's name. */

#ifdef PAGE_devices
#include "devices/gpu.hpp"
#endif

#ifdef PAGE_engines
extern VkSemaphore acquired, rendered;
extern VkFence frame_fence;
extern VkCommandBuffer shadows_and_scene[2];
VkFramebuffer framebuffer_for(uint64_t key, VkImageView view);
void destroy_framebuffers_of(uint64_t key);
void record_barrier(VkCommandBuffer commands, VkImage image, VkImageLayout from, VkImageLayout to);
void wait_for_next_frame(void);
void tell_renderer(vidmm_resource resource);
#endif

#ifdef PAGE_from_vma
#include <vk_mem_alloc.h>

extern VmaAllocator allocator;
extern VkBuffer own_buffer;
#endif

#ifdef PAGE_driver_guide
#include <vidmm/wddm/miniport.h>

typedef struct {
    UINT SrcSegment, SrcPitch, DstSegment, DstPitch, RowBytes, Rows;
    UINT64 SrcAddress, DstAddress;
} MY_BLIT;
typedef struct {
    VIDMM_MINIPORT_SERVICES Services;
} MY_ADAPTER;
NTSTATUS APIENTRY MyCreateAllocation(HANDLE adapter, DXGKARG_CREATEALLOCATION* args);
#endif

#ifdef PAGE_sharing
extern vidmm_image_desc image_desc;
extern vidmm_resource frame, opened;
#endif
