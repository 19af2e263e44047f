/* What the manual's snippets take for granted. See snippets.sh. */
#include <assert.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vidmm/pressure.h>
#include <vidmm/vidmm.h>

/* The program's Vulkan objects. */
extern VkInstance instance;
extern VkPhysicalDevice physical_device;
extern VkDevice device;
extern VkQueue queue;
extern uint32_t family;
extern VkCommandBuffer commands;
extern VkImageCreateInfo info, image_info;
extern VkBufferCreateInfo buffer_info;

/* Its manager and resources. */
extern vidmm_manager_desc desc;
extern vidmm_manager* mm;
extern vidmm_batch batch;
extern vidmm_resource rock, mesh, constants, cache;
extern vidmm_pressure_monitor* monitor;
extern const void* pixels;
extern uint64_t pixel_bytes;

/* Its own code. */
void record(VkImageView view);
void recover(void);
void shrink_own_caches(void);

#ifdef __cplusplus
#include <vidmm/vidmm.hpp>

extern vidmm::Manager manager;
#endif

/* Pages with more needs. CMakeLists.txt defines PAGE_ and the page's name. */

#ifdef PAGE_devices
#include "devices/gpu.hpp"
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
#endif
