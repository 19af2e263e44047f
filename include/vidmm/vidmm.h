/* vidmm: a video memory manager for Vulkan 1.2 and later. SPDX-License-Identifier: MIT
 *
 * Conventions
 *  - A descriptor starts with `struct_size`. Set it to the structure's size, or leave it 0 for the
 *    members of version 1. Every other member that is 0 takes its default.
 *  - Any function may be called from any thread. One batch belongs to one thread at a time.
 *  - A call that does not return VIDMM_OK changes no resource's contents or validity.
 *  - The manager starts no thread. It submits to the caller's queues only in vidmm_submit,
 *    vidmm_queue_submit and vidmm_flush, and binds the pages of stable buffers there and in
 *    vidmm_close.
 */
#ifndef VIDMM_VIDMM_H
#define VIDMM_VIDMM_H

#include <stddef.h>
#include <stdint.h>
#include <vulkan/vulkan_core.h>

#ifndef VIDMM_API
#define VIDMM_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this header is C99. */

/* ---- Results -------------------------------------------------------------------------------- */

/* Positive results ask the caller to do something and call again. Negative ones are errors, and
 * come with a message (vidmm_last_error, vidmm_manager_desc.on_message). */
typedef enum vidmm_result {
    VIDMM_OK = 0,
    /* The call needs work that has not been submitted. Submit the open batches, flush
     * VIDMM_ALL_QUEUES, and call again. The second call may wait for the GPU. */
    VIDMM_SUBMIT_FIRST = 1,
    /* The call would have had to wait, and was told not to. */
    VIDMM_STILL_DRAWING = 2,
    VIDMM_TIMEOUT = 3,
    /* Members of a set or movable raw memory are in the way, and they move only in vidmm_maintain.
     * Submit the open batches before that call, and answer its relocations after it. */
    VIDMM_MAINTAIN_FIRST = 4,
    VIDMM_ABANDONED = 5, /* The one result that is not for calling again: see sharing.h. */

    VIDMM_ERROR_NULL_ARGUMENT = -1,
    VIDMM_ERROR_STRUCT_SIZE = -2,
    VIDMM_ERROR_BAD_FLAGS = -3,  /* Unknown or contradictory flags, or an unknown enumerator. */
    VIDMM_ERROR_BAD_SIZE = -4,   /* Zero, above our limit or the device's, or badly aligned. */
    VIDMM_ERROR_BAD_REGION = -5, /* Outside the resource, or not on block boundaries. */
    VIDMM_ERROR_BAD_QUEUE = -6,  /* No such queue, or one that cannot do what is needed. */
    VIDMM_ERROR_NULL_HANDLE = -7,
    VIDMM_ERROR_STALE_HANDLE = -8, /* Destroyed, or a batch or ticket that has ended. */
    VIDMM_ERROR_FOREIGN_HANDLE = -9,
    VIDMM_ERROR_WRONG_KIND = -10,
    VIDMM_ERROR_OUT_OF_HOST_MEMORY = -11,
    VIDMM_ERROR_OUT_OF_VIDEO_MEMORY = -12,  /* Paging could not help. */
    VIDMM_ERROR_OUT_OF_SYSTEM_MEMORY = -13, /* It is full, or cannot take what must leave. */
    VIDMM_ERROR_TOO_MANY = -14,             /* Past one of the VIDMM_MAX_ limits. */
    VIDMM_ERROR_NOT_SUPPORTED = -15,
    VIDMM_ERROR_NOT_MOVABLE = -16, /* This kind of resource can only be pinned. */
    VIDMM_ERROR_NOT_PINNED = -17,  /* Its handles and address last only for a batch. */
    VIDMM_ERROR_NOT_DYNAMIC = -18,
    VIDMM_ERROR_NOT_LOCKABLE = -19,
    VIDMM_ERROR_NOT_LOCKED = -20, /* The cookie names no lock or rename of this resource. */
    VIDMM_ERROR_LOCKED = -21,
    VIDMM_ERROR_OFFERED = -22,
    VIDMM_ERROR_NOT_OFFERED = -23,
    VIDMM_ERROR_NOT_OFFERABLE = -24,
    VIDMM_ERROR_SET_MEMBER = -25, /* Not allowed on a member of a set, or already a member. */
    VIDMM_ERROR_NOT_MEMBER = -26,
    VIDMM_ERROR_SET_OVER_BUDGET = -27, /* The required members of sets exceed the budget. */
    VIDMM_ERROR_TICKET_PENDING = -28,  /* The queue's last ticket has not been reported. */
    VIDMM_ERROR_DEVICE_LOST = -29,
    VIDMM_ERROR_VULKAN = -30, /* Any other failure of a Vulkan call; the message names it. */
    VIDMM_ERROR_LEAKED = -31, /* From vidmm_destroy_manager, which has freed everything anyway. */
    VIDMM_ERROR_SYSTEM = -32, /* A call to the operating system failed. */
    VIDMM_ERROR_NOT_SHARED = -33,
    VIDMM_ERROR_SHARED = -34,       /* Not allowed on a shared resource, or on a child of one. */
    VIDMM_ERROR_NOT_ACQUIRED = -35, /* The view does not hold its keyed mutex. */
    VIDMM_ERROR_ACQUIRED = -36,
    VIDMM_ERROR_BAD_RECORD = -37,
    VIDMM_ERROR_OTHER_DEVICE = -38,    /* The record is from another device or driver. */
    VIDMM_ERROR_UNKNOWN_LAYOUT = -39,  /* See vidmm_get_image. */
    VIDMM_ERROR_NOT_PROPOSED = -40,    /* The memory has no relocation that awaits an answer. */
    VIDMM_ERROR_PINNED = -41,          /* It cannot move or be offered until vidmm_unpin. */
    VIDMM_ERROR_NOT_REFERENCED = -42,  /* The batch has to use the resource first. */
    VIDMM_ERROR_LAYOUT_MISMATCH = -43, /* See vidmm_declare_layout. */
    VIDMM_RESULT_MAX_ENUM = 0x7FFFFFFF
} vidmm_result;

/* The enumerator's name, such as "VIDMM_SUBMIT_FIRST". Never NULL. */
VIDMM_API const char* vidmm_result_name(vidmm_result result);

/* ---- Handles and limits --------------------------------------------------------------------- */

typedef struct vidmm_manager vidmm_manager;

/* A buffer, image, raw memory, group or set. Never 0, and never reused. */
typedef uint64_t vidmm_resource;

/* An open batch. Pass it by value; its members are private. */
typedef struct vidmm_batch {
    struct vidmm_batch_state* state;
    uint64_t serial;
} vidmm_batch;

#define VIDMM_MAX_QUEUES 8u
#define VIDMM_ALL_QUEUES 0xFFFFFFFFu /* For vidmm_flush. */
#define VIDMM_MAX_OPEN_BATCHES 64u
#define VIDMM_MAX_RESOURCES (1u << 24) /* With old storage that has not retired yet. */
#define VIDMM_MAX_RESOURCE_SIZE (1ull << 40)
#define VIDMM_NO_LIMIT UINT64_MAX

/* ---- Manager -------------------------------------------------------------------------------- */

/* What the caller enabled on the device. The timelineSemaphore feature is always needed. */
typedef enum vidmm_feature_bits {
    VIDMM_FEATURE_MEMORY_BUDGET = 1,   /* VK_EXT_memory_budget */
    VIDMM_FEATURE_MEMORY_PRIORITY = 2, /* VK_EXT_memory_priority and its feature */
    VIDMM_FEATURE_DEVICE_ADDRESS = 4,  /* bufferDeviceAddress */
    VIDMM_FEATURE_HOST_IMPORT = 8,     /* VK_EXT_external_memory_host */
    /* VK_EXT_debug_utils on the instance: resources' names become their objects' debug names. */
    VIDMM_FEATURE_DEBUG_NAMES = 16,
    VIDMM_FEATURE_EXTERNAL_MEMORY = 32, /* VK_KHR_external_memory_fd */
    VIDMM_FEATURE_SPARSE_BINDING = 64   /* sparseBinding, for VIDMM_STABLE */
} vidmm_feature_bits;

typedef enum vidmm_manager_flag_bits {
    /* Every offer is discarded as soon as it takes effect, to test a program's recovery. */
    VIDMM_MANAGER_DISCARD_OFFERS = 1,
    /* Nothing is ever paged out or compacted. */
    VIDMM_MANAGER_NO_MOVES = 2,
    /* The last of `queues` is the manager's alone, and no call may name it. The manager submits
     * there by itself the paging that no batch is waiting for, and batches use the old storage
     * until it is done. If it is of another family than their own, movable buffers of GPU intent,
     * and movable images that the GPU cannot write, get concurrent sharing among all the queues. */
    VIDMM_MANAGER_PAGING_QUEUE = 4
} vidmm_manager_flag_bits;

typedef enum vidmm_policy {
    VIDMM_POLICY_DEFAULT = 0,
    VIDMM_POLICY_LRU = 1,
    VIDMM_POLICY_ADAPTIVE = 2,
    VIDMM_POLICY_MAX_ENUM = 0x7FFFFFFF
} vidmm_policy;

/* Other calls name a queue by its index in vidmm_manager_desc.queues. */
typedef struct vidmm_queue_desc {
    VkQueue queue; /* May be null if the caller never uses vidmm_submit or vidmm_flush on it. */
    uint32_t family;
} vidmm_queue_desc;

typedef struct vidmm_event vidmm_event; /* See events.h. */

typedef struct vidmm_manager_desc {
    uint32_t struct_size;
    uint32_t flags;    /* vidmm_manager_flag_bits */
    uint32_t features; /* vidmm_feature_bits */
    vidmm_policy policy;

    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    PFN_vkGetInstanceProcAddr get_instance_proc_addr;
    PFN_vkGetDeviceProcAddr get_device_proc_addr; /* Default: asked of the instance. */
    /* For the manager's own memory and the Vulkan objects that it makes. */
    const VkAllocationCallbacks* allocator;

    const vidmm_queue_desc* queues;
    uint32_t queue_count; /* 1 to VIDMM_MAX_QUEUES */
    /* Slices and dynamic buffers may have transfer, uniform, storage, texel, vertex, index,
     * indirect and device-address usage, and what is added here. */
    VkBufferUsageFlags extra_slice_usage;

    /* Most bytes of video memory to commit. Default: no limit. The driver's own budget is kept to
     * as well, but is exceeded where a call would otherwise fail. */
    uint64_t budget;
    /* Bytes of staging for uploads, downloads and locks, besides what is locked or being downloaded
     * right now. A single larger copy goes alone. Default: 64 MiB. */
    uint64_t staging_limit;
    uint64_t rename_limit; /* Bytes of extra versions of dynamic resources. Default: 512 MiB. */
    /* Bytes a frame for moves that no call is waiting for: meeting a lower budget, bringing hot
     * data back, compacting. When set, only vidmm_maintain makes them. A resource larger than this
     * moves once enough frames have left their share unspent. Default: no limit. */
    uint64_t move_limit;
    /* A wait that sees no progress for this long treats the device as lost. Default: never. */
    uint64_t hang_timeout_ns;

    void* user; /* First argument of the callbacks. */
    /* Each error, and each leak at shutdown. Without it, leaks go to standard error. */
    void (*on_message)(void* user, vidmm_result result, const char* message);
    /* The manager is `bytes` short and has nothing left to move or drop. The program may destroy
     * or offer its own caches from inside this call. */
    void (*on_pressure)(void* user, uint64_t bytes);
    /* Called under the manager's lock, so calls never overlap. It must not call the manager. */
    void (*on_event)(void* user, const vidmm_event* event);
    /* Called once, when the device is found to be lost. */
    void (*on_device_lost)(void* user);
    uint64_t events; /* A VIDMM_EVENT_BIT for each kind to send. Default: VIDMM_EVENTS_DEFAULT. */
} vidmm_manager_desc;

VIDMM_API vidmm_result vidmm_create_manager(const vidmm_manager_desc* desc, vidmm_manager** mm);

/* Waits for submitted work and frees everything. No other call may be in progress. Resources still
 * alive are reported by name, and the result is then VIDMM_ERROR_LEAKED. NULL is ignored. */
VIDMM_API vidmm_result vidmm_destroy_manager(vidmm_manager* mm);

/* Copies the message of the calling thread's last error, cut to fit and terminated. */
VIDMM_API void vidmm_last_error(vidmm_manager* mm, char* buffer, size_t capacity);

/* VIDMM_OK, or VIDMM_ERROR_DEVICE_LOST for good. After a loss, destroying, unlocking, abandoning
 * and queries keep working. */
VIDMM_API vidmm_result vidmm_device_status(vidmm_manager* mm);

/* Tells the manager of a loss that the caller saw first. Every waiting call returns. */
VIDMM_API vidmm_result vidmm_report_device_lost(vidmm_manager* mm);

/* ---- Resources ------------------------------------------------------------------------------ */

typedef enum vidmm_residence {
    VIDMM_PINNED = 0,    /* Never moved. */
    VIDMM_PREFERRED = 1, /* Movable. Under pressure the GPU uses it from system memory. */
    VIDMM_REQUIRED = 2,  /* Movable. In video memory whenever a batch references it. */
    /* For buffers of GPU intent. The handle and the device address last, and pages of 2 MiB move as
     * preferred resources do, so the buffer may be larger than video memory. Every queue may use
     * it. It needs VIDMM_FEATURE_SPARSE_BINDING, and a VkQueue to bind on: each of its queue's
     * family if that has sparse binding, or else one of a family that has nothing but that. */
    VIDMM_STABLE = 3,
    VIDMM_RESIDENCE_MAX_ENUM = 0x7FFFFFFF
} vidmm_residence;

/* Who touches the memory. All but the first are always mapped. */
typedef enum vidmm_intent {
    VIDMM_INTENT_GPU = 0,      /* Video memory. The CPU reaches it through copies. */
    VIDMM_INTENT_UPLOAD = 1,   /* System memory that the CPU writes. */
    VIDMM_INTENT_READBACK = 2, /* Cached system memory that the CPU reads. */
    VIDMM_INTENT_STREAM = 3,   /* Mappable video memory while there is room, else as upload. */
    VIDMM_INTENT_MAX_ENUM = 0x7FFFFFFF
} vidmm_intent;

/* Lower priorities leave video memory first. */
typedef enum vidmm_priority {
    VIDMM_PRIORITY_MINIMUM = -2,
    VIDMM_PRIORITY_LOW = -1,
    VIDMM_PRIORITY_NORMAL = 0,
    VIDMM_PRIORITY_HIGH = 1,
    VIDMM_PRIORITY_MAXIMUM = 2,
    VIDMM_PRIORITY_MAX_ENUM = 0x7FFFFFFF
} vidmm_priority;

typedef enum vidmm_create_flag_bits {
    /* Can be discarded. Whatever its residence, its handles last only for a batch or a lock. A
     * dynamic buffer is a mapped slice, with stream intent unless another mapped one is given. */
    VIDMM_CREATE_DYNAMIC = 1,
    /* A range of a VkBuffer that others share, usable on every queue. Buffers only. */
    VIDMM_CREATE_SLICE = 2,
    /* A VkDeviceMemory of its own. Resources also get one where the driver asks for that, and
     * transient attachments where it has lazily allocated memory. */
    VIDMM_CREATE_DEDICATED = 4,
    /* Offered by vidmm_enter_background. */
    VIDMM_CREATE_OFFER_IN_BACKGROUND = 8,
    /* A pinned image that the caller brings to its resting layout, once it has asked for a handle.
     * An upload of a whole subresource with one aspect does so too. Without this flag the manager
     * does it when the image is first referenced, added to a set, uploaded to or locked. */
    VIDMM_CREATE_CALLER_INITIALIZES = 16,
    /* Raw memory that will hold only buffers and linear images, and so needs no padding to
     * bufferImageGranularity. */
    VIDMM_CREATE_LINEAR = 32,
    /* A pinned resource that gives VIDMM_ERROR_OUT_OF_VIDEO_MEMORY rather than go to system memory.
     * Not for dynamic buffers. */
    VIDMM_CREATE_VIDEO_MEMORY_ONLY = 64,
    /* A pinned buffer or image that gets no transfer usage added, as for an imageless framebuffer.
     * Copies that its own usage does not allow give VIDMM_ERROR_NOT_LOCKABLE. */
    VIDMM_CREATE_EXACT_USAGE = 128,
    /* Raw memory that is paged and compacted as a preferred resource is, by relocations which the
     * caller carries out: see vidmm_get_notices. It has its storage on return, in system memory if
     * video memory is full. With VIDMM_CREATE_VIDEO_MEMORY_ONLY, or if it accepts no system memory,
     * it is only compacted. It cannot have `allocate_next`, or be in a set. From the first such
     * allocation on, a sixteenth of the heap, up to 256 MiB, is left out of the driver's budget,
     * for other allocators. */
    VIDMM_CREATE_MOVABLE = 256
} vidmm_create_flag_bits;

typedef struct vidmm_buffer_desc {
    uint32_t struct_size;
    uint32_t flags; /* vidmm_create_flag_bits */
    /* Transfer usage is added. A pinned buffer's pNext chain is passed on; any other may chain
     * VkBufferUsageFlags2CreateInfo. */
    const VkBufferCreateInfo* info;
    vidmm_residence residence;
    vidmm_intent intent;
    vidmm_priority priority;
    /* Its family owns the buffer and carries its copies, so that of a movable one must transfer. */
    uint32_t queue;
    uint32_t max_versions; /* Of a dynamic buffer, the current one included. Default: no limit. */
    uint32_t alignment;    /* A power of two, if more is needed than the usage implies. */
    vidmm_resource parent; /* Destroyed and offered with it. Default: owned by the device. */
    const char* name;      /* Copied. */
    uint64_t tag;          /* The caller's own; returned in queries, changes and events. */
} vidmm_buffer_desc;

typedef struct vidmm_image_desc {
    uint32_t struct_size;
    uint32_t flags;
    /* Transfer usage is added. A pinned image's pNext chain is passed on; a movable one may chain
     * VkImageFormatListCreateInfo and VkImageStencilUsageCreateInfo. */
    const VkImageCreateInfo* info;
    vidmm_residence residence;
    vidmm_priority priority;
    /* The layout of every subresource when a batch starts and ends, unless the batch declares
     * others. Default: GENERAL with storage usage, else SHADER_READ_ONLY_OPTIMAL if sampled, else
     * that of its kind of attachment, else GENERAL. */
    VkImageLayout resting_layout;
    /* Its family owns the image whenever a submission starts and ends, and carries its copies. One
     * that it cannot make, such as of depth without graphics, gives VIDMM_ERROR_BAD_QUEUE. */
    uint32_t queue;
    uint32_t max_versions;
    vidmm_resource parent;
    const char* name;
    uint64_t tag;
} vidmm_image_desc;

/* Memory for objects that the caller makes and binds. */
typedef struct vidmm_memory_desc {
    uint32_t struct_size;
    uint32_t flags; /* VIDMM_CREATE_DEDICATED, _LINEAR, _VIDEO_MEMORY_ONLY, _MOVABLE */
    VkMemoryRequirements requirements;
    vidmm_intent intent;
    vidmm_priority priority;
    /* Chained to VkMemoryAllocateInfo, such as VkMemoryDedicatedAllocateInfo. Implies dedicated. */
    const void* allocate_next;
    vidmm_resource parent;
    const char* name;
    uint64_t tag;
} vidmm_memory_desc;

/* A pinned buffer over the caller's memory. Needs VIDMM_FEATURE_HOST_IMPORT. */
typedef struct vidmm_host_memory_desc {
    uint32_t struct_size;
    VkBufferUsageFlags usage;
    void* data; /* This and the size are multiples of minImportedHostPointerAlignment. */
    uint64_t size;
    /* Called, under the manager's lock, once the buffer is destroyed and the GPU is done with it.
     */
    void (*on_release)(void* user, void* data);
    void* user;
    vidmm_resource parent;
    const char* name;
    uint64_t tag;
} vidmm_host_memory_desc;

/* A resource with no storage: a parent, such as a flip chain, or a set. */
typedef struct vidmm_group_desc {
    uint32_t struct_size;
    vidmm_resource parent;
    const char* name;
    uint64_t tag;
} vidmm_group_desc;

/* A pinned resource has its storage on return: in video memory if paging can make room, which may
 * take VIDMM_SUBMIT_FIRST, else in system memory if its memory types allow, with
 * VIDMM_EVENT_SPILLED. A movable one that does not fit now gets its storage when it is first
 * needed. Contents start undefined. */
VIDMM_API vidmm_result vidmm_create_buffer(vidmm_manager* mm, const vidmm_buffer_desc* desc,
                                           vidmm_resource* buffer);
VIDMM_API vidmm_result vidmm_create_image(vidmm_manager* mm, const vidmm_image_desc* desc,
                                          vidmm_resource* image);
VIDMM_API vidmm_result vidmm_allocate_memory(vidmm_manager* mm, const vidmm_memory_desc* desc,
                                             vidmm_resource* memory);
VIDMM_API vidmm_result vidmm_wrap_host_memory(vidmm_manager* mm, const vidmm_host_memory_desc* desc,
                                              vidmm_resource* buffer);
VIDMM_API vidmm_result vidmm_create_group(vidmm_manager* mm, const vidmm_group_desc* desc,
                                          vidmm_resource* group);

/* Ends the handle, its locks and its children at once. Storage and Vulkan objects live on until
 * every batch that referenced the resource, or a set that held it, has been abandoned or has run.
 */
VIDMM_API vidmm_result vidmm_destroy(vidmm_manager* mm, vidmm_resource resource);

/* Lists the children of `parent` in order of creation, or with parent 0 every live resource that
 * has none. `*count` is the capacity on entry and the full number on return; `resources` may be
 * NULL. */
VIDMM_API vidmm_result vidmm_get_children(vidmm_manager* mm, vidmm_resource parent, uint32_t* count,
                                          vidmm_resource* resources);

typedef struct vidmm_buffer_range {
    VkBuffer buffer;
    VkDeviceSize offset; /* Not 0 only for slices and dynamic buffers. */
    VkDeviceSize size;
    void* data;              /* The range's first byte; NULL with GPU intent. */
    VkDeviceAddress address; /* The range's first byte; 0 without device-address usage. */
} vidmm_buffer_range;

typedef struct vidmm_image_handles {
    VkImage image;
    VkImageView view;     /* Of the whole image; null if its usage allows no view. */
    VkImageLayout layout; /* The resting layout. */
} vidmm_image_handles;

typedef struct vidmm_memory_range {
    VkDeviceMemory memory;
    VkDeviceSize offset;
    VkDeviceSize size;
    void* data; /* NULL with GPU intent. */
    uint32_t memory_type;
} vidmm_memory_range;

/* Lasting handles, pointers and addresses. Those of a pinned or stable resource hold until it is
 * destroyed or an offer of it is discarded; those of a set's member until vidmm_maintain lists it;
 * those of movable raw memory until a relocation is accepted; and any until vidmm_unpin, after
 * vidmm_pin. Any other resource gives VIDMM_ERROR_NOT_PINNED. A batch must still name what its
 * commands touch.
 *
 * No call returns a pointer while a copy of the manager's to or from those bytes is pending: it
 * gives VIDMM_SUBMIT_FIRST, or waits. */
VIDMM_API vidmm_result vidmm_get_buffer(vidmm_manager* mm, vidmm_resource buffer,
                                        vidmm_buffer_range* range);
/* Ask after the image's first use or upload, or create it with VIDMM_CREATE_CALLER_INITIALIZES.
 * Otherwise the manager cannot tell whether the caller has filled it, and rather than wipe it gives
 * VIDMM_ERROR_UNKNOWN_LAYOUT for all but uploads of whole subresources, until each has had one.
 * It gives VIDMM_SUBMIT_FIRST while the first transition is queued, unless an open batch references
 * the image or uploads have filled it. Work submitted without a ticket may run before those
 * uploads. */
VIDMM_API vidmm_result vidmm_get_image(vidmm_manager* mm, vidmm_resource image, VkImage* handle);
VIDMM_API vidmm_result vidmm_get_memory(vidmm_manager* mm, vidmm_resource resource,
                                        vidmm_memory_range* range);
/* A cached view that ends with the storage. NULL `info` gives the view of the whole image.
 * `info->image` is ignored. The chain may give a usage, a YCbCr conversion, an ASTC decode mode, a
 * least LOD and a range of slices. Without a usage the view has all that its format supports. */
VIDMM_API vidmm_result vidmm_get_view(vidmm_manager* mm, vidmm_resource image,
                                      const VkImageViewCreateInfo* info, VkImageView* view);

/* For a kept pointer into memory that may not be coherent: after the CPU writes, and before it
 * reads what the GPU wrote. Locks and discards do this themselves. Size 0 is the rest. */
VIDMM_API vidmm_result vidmm_flush_mapped(vidmm_manager* mm, vidmm_resource resource,
                                          uint64_t offset, uint64_t size);
VIDMM_API vidmm_result vidmm_invalidate_mapped(vidmm_manager* mm, vidmm_resource resource,
                                               uint64_t offset, uint64_t size);

/* Applies to the resource and its children. If VK_EXT_pageable_device_local_memory is enabled, the
 * driver is told too, for pinned and dedicated resources. */
VIDMM_API vidmm_result vidmm_set_priority(vidmm_manager* mm, vidmm_resource resource,
                                          vidmm_priority priority);

/* Gives a buffer or image to another queue's family. The manager makes both ownership barriers: the
 * release leaves with the old family's next ticket, and until that is submitted the resource stays
 * where it is and using it gives VIDMM_SUBMIT_FIRST. */
VIDMM_API vidmm_result vidmm_hand_over(vidmm_manager* mm, vidmm_resource resource, uint32_t queue);

typedef enum vidmm_kind {
    VIDMM_KIND_BUFFER = 1,
    VIDMM_KIND_IMAGE = 2,
    VIDMM_KIND_MEMORY = 3,
    VIDMM_KIND_GROUP = 4,
    VIDMM_KIND_SET = 5,
    VIDMM_KIND_MAX_ENUM = 0x7FFFFFFF
} vidmm_kind;

/* Where the next batch would find the storage. Larger is less resident. */
typedef enum vidmm_residency {
    VIDMM_IN_VIDEO_MEMORY = 0,
    VIDMM_IN_SYSTEM_MEMORY = 1,
    VIDMM_NO_STORAGE = 2,
    VIDMM_RESIDENCY_MAX_ENUM = 0x7FFFFFFF
} vidmm_residency;

typedef enum vidmm_offer_state {
    VIDMM_STATE_IN_USE = 0,
    VIDMM_STATE_OFFER_PENDING = 1, /* Offered, but open or running work still references it. */
    VIDMM_STATE_OFFERED = 2,
    VIDMM_STATE_DISCARDED = 3,
    VIDMM_STATE_MAX_ENUM = 0x7FFFFFFF
} vidmm_offer_state;

typedef struct vidmm_resource_info {
    uint32_t struct_size; /* Set by the caller. */
    vidmm_kind kind;
    vidmm_residence residence;
    vidmm_residency residency; /* A parent reports the least resident of itself and its children. */
    vidmm_priority priority;
    vidmm_offer_state offer_state;
    uint32_t memory_type; /* UINT32_MAX without storage. */
    uint32_t lock_count;
    VkBool32 busy;          /* Referenced by an open batch, or by work that has not finished. */
    uint64_t size;          /* Of a buffer as asked for; of an image as the driver requires. */
    uint64_t memory_offset; /* Where the storage lies now, for diagnostics; 0 without any. */
    VkDeviceMemory memory;
    vidmm_resource parent;
    uint64_t tag;
    const char* name; /* Never NULL. Valid until the resource is destroyed. */

    /* Each is filled in only if struct_size covers it. */
    uint64_t usage; /* That the VkBuffer or VkImage really has. */
    /* Of `size`, in video memory. Only a stable buffer can be there in part, and it has no `memory`
     * or `memory_type`. */
    uint64_t video_bytes;
    /* Whether it has had an upload, a write lock, a vidmm_flush_mapped, or a reference with
     * VIDMM_WRITE, since its creation or a discarded offer. References by batches that were
     * abandoned do not count, nor those to its sets. */
    VkBool32 is_written;
    uint32_t pin_count; /* Of vidmm_pin. */
    uint64_t streams;   /* Calls of vidmm_stream whose copy has not run yet. */
} vidmm_resource_info;

/* Does not count as a use. */
VIDMM_API vidmm_result vidmm_query(vidmm_manager* mm, vidmm_resource resource,
                                   vidmm_resource_info* info);

/* ---- Batches -------------------------------------------------------------------------------- */

typedef enum vidmm_access_bits { VIDMM_READ = 1, VIDMM_WRITE = 2 } vidmm_access_bits;

typedef struct vidmm_use_item {
    vidmm_resource resource;
    uint32_t access; /* vidmm_access_bits, not 0 */
} vidmm_use_item;

/* The member that does not match the resource's kind is zero. */
typedef struct vidmm_binding {
    vidmm_buffer_range buffer;
    vidmm_image_handles image;
} vidmm_binding;

VIDMM_API vidmm_result vidmm_begin(vidmm_manager* mm, uint32_t queue, vidmm_batch* batch);

/* References resources of any kind but groups for the batch's commands, and pages in those that
 * need it. Nothing referenced moves or is freed until the batch has run, and what is returned is
 * valid for that long. Either all are referenced or none, so pass what one draw needs in one call.
 * `bindings` may be NULL. Commands may write only what is referenced with VIDMM_WRITE: other writes
 * can be lost when it is paged out. Barriers and semaphores between the caller's own commands
 * remain the caller's. */
VIDMM_API vidmm_result vidmm_use(vidmm_batch batch, uint32_t count, const vidmm_use_item* items,
                                 vidmm_binding* bindings);
VIDMM_API vidmm_result vidmm_use_buffer(vidmm_batch batch, vidmm_resource buffer, uint32_t access,
                                        vidmm_buffer_range* range);
/* As vidmm_use_buffer, for commands that touch only `size` bytes from `offset` on, which `range`
 * then describes. Size 0 is the rest. Of a stable buffer it references only those pages. */
VIDMM_API vidmm_result vidmm_use_range(vidmm_batch batch, vidmm_resource buffer, uint32_t access,
                                       uint64_t offset, uint64_t size, vidmm_buffer_range* range);
VIDMM_API vidmm_result vidmm_use_image(vidmm_batch batch, vidmm_resource image, uint32_t access,
                                       vidmm_image_handles* handles);
/* As vidmm_use_image, for a cached view described as in vidmm_get_view. */
VIDMM_API vidmm_result vidmm_use_view(vidmm_batch batch, vidmm_resource image, uint32_t access,
                                      const VkImageViewCreateInfo* info, VkImageView* view);

/* Gives a dynamic buffer fresh storage with undefined contents, and references it for reading.
 * Commands recorded earlier keep the old. Write through `range->data` before the batch is closed.
 * Waits only at the rename limit.
 *
 * That pointer counts as a write of every byte. With NULL `range` all are left unwritten, for
 * vidmm_lock and vidmm_upload to fill between draws; vidmm_use gives the handles. */
VIDMM_API vidmm_result vidmm_discard(vidmm_batch batch, vidmm_resource buffer,
                                     vidmm_buffer_range* range);

/* Ends an open batch without running it. */
VIDMM_API vidmm_result vidmm_abandon(vidmm_batch batch);

/* What one vkQueueSubmit needs: wait for each semaphore at ALL_COMMANDS, run `paging` if it is not
 * null, then the caller's command buffers, then signal. */
typedef struct vidmm_ticket {
    uint32_t queue;
    uint32_t wait_count;
    VkSemaphore wait_semaphores[VIDMM_MAX_QUEUES];
    uint64_t wait_values[VIDMM_MAX_QUEUES];
    VkCommandBuffer paging;
    VkSemaphore signal_semaphore;
    uint64_t signal_value;
} vidmm_ticket;

/* Closes batches of `queue` for one submission. With none, the ticket carries only pending moves
 * and uploads. VIDMM_SUBMIT_FIRST means that the batches depend on such work of another queue;
 * they stay open.
 *
 * If pages of a stable buffer are new or have moved, it calls vkQueueBindSparse on the queue's
 * VkQueue, which other threads must then leave alone. */
VIDMM_API vidmm_result vidmm_close(vidmm_manager* mm, uint32_t queue, uint32_t count,
                                   const vidmm_batch* batches, vidmm_ticket* ticket);

/* Reports what vkQueueSubmit returned. Success ends the batches. After a failure they are open
 * again, to be closed again or abandoned, and the moves wait for the next ticket. */
VIDMM_API vidmm_result vidmm_submitted(vidmm_manager* mm, const vidmm_ticket* ticket,
                                       VkResult result);

/* Closes, submits and reports. `commands` and `value`, the timeline value that the submission
 * signals, may be null. Unless the result is VIDMM_OK the batch stays open. The functions that
 * submit take turns on a queue; the caller keeps other users of the VkQueue away meanwhile. */
VIDMM_API vidmm_result vidmm_submit(vidmm_batch batch, VkCommandBuffer commands, uint64_t* value);
/* Submits the pending moves and uploads of the queue's family, if it has any. VIDMM_ALL_QUEUES does
 * so for each queue that was given a VkQueue. */
VIDMM_API vidmm_result vidmm_flush(vidmm_manager* mm, uint32_t queue);

/* Bit i is set if the family of queue i has moves or uploads to submit. */
VIDMM_API uint32_t vidmm_pending_queues(vidmm_manager* mm);

/* Waits until the queue's timeline reaches `value`, or with VIDMM_NO_LIMIT all that was submitted,
 * and frees what has retired. A timeout of 0 polls; VIDMM_NO_LIMIT waits for ever. */
VIDMM_API vidmm_result vidmm_wait(vidmm_manager* mm, uint32_t queue, uint64_t value,
                                  uint64_t timeout_ns);

/* ---- CPU access ----------------------------------------------------------------------------- */

/* As the `mip` or the `layer` of an upload or a stream, or both: each of them, whole. The data goes
 * mip by mip from the largest, each with its layers. */
#define VIDMM_ALL 0xFFFFFFFFu

/* Part of a resource. All zero is a whole buffer, or the whole first subresource of an image. */
typedef struct vidmm_region {
    uint64_t offset; /* Buffers and raw memory. */
    uint64_t size;   /* 0 is the rest. */
    uint32_t mip;    /* Images, from here on. */
    uint32_t layer;
    VkImageAspectFlags aspect; /* One aspect. Default: colour, else depth, else stencil. */
    uint32_t x, y, z;
    uint32_t width, height, depth; /* In texels; 0 is the rest. */
} vidmm_region;

typedef enum vidmm_lock_flag_bits {
    VIDMM_LOCK_READ_ONLY = 1,    /* Waits for GPU writes only. */
    VIDMM_LOCK_DO_NOT_WAIT = 2,  /* VIDMM_STILL_DRAWING in place of a wait. */
    VIDMM_LOCK_DISCARD = 4,      /* Dynamic resources: all contents become undefined. */
    VIDMM_LOCK_NO_OVERWRITE = 8, /* Mapped buffers: the caller avoids what the GPU is using. */
    /* With discard or no-overwrite, for a thread that runs ahead of the one that records. It never
     * waits and never asks for a submit: the answer is then VIDMM_STILL_DRAWING. After a discard,
     * batches see the old storage until vidmm_rename. A no-overwrite lock reaches the newest
     * version, renamed or not. */
    VIDMM_LOCK_ASYNC = 16,
    /* With an asynchronous discard: no command waiting to be recorded references the resource, so
     * its storage can be reused in place if it is idle. */
    VIDMM_LOCK_NO_EXISTING_REFERENCES = 32
} vidmm_lock_flag_bits;

typedef struct vidmm_lock_desc {
    uint32_t struct_size;
    uint32_t flags; /* vidmm_lock_flag_bits */
    vidmm_region region;
    uint64_t timeout_ns; /* Default: none. */
} vidmm_lock_desc;

typedef struct vidmm_mapping {
    void* data; /* The region's first byte. */
    uint64_t size;
    uint64_t row_pitch;   /* Images: bytes between rows of texels, or of compressed blocks. */
    uint64_t slice_pitch; /* Images: bytes between depth slices. */
    uint64_t cookie;      /* Names this lock. Never 0. */
} vidmm_mapping;

/* Gives the CPU a region, after the GPU work that conflicts with it. NULL `desc` is a plain lock of
 * the default region. Locks nest, and a locked resource does not move.
 *
 * A mapped buffer is locked in place, and batches may name it meanwhile; GPU writes that the CPU is
 * to read need the usual barrier to the host stage. Images and buffers of GPU intent are locked
 * through a copy: the first call queues it and gives VIDMM_SUBMIT_FIRST, the unlock queues the way
 * back, and until then no batch may name the resource. While a copy is locked for writing, a lock
 * inside its range, or of the same region of an image, shares it; a write lock that overlaps it in
 * any other way gives VIDMM_ERROR_LOCKED.
 *
 * Bytes of a dynamic buffer that nothing has written since its discard conflict with no work: a
 * write lock or an upload of only such bytes does not wait, asks for no submit and records no
 * command. A write lock counts as a write of its region, a discard lock too, and a reference with
 * VIDMM_WRITE as one of every byte. A write through the pointer of vidmm_use counts once
 * vidmm_flush_mapped is told. */
VIDMM_API vidmm_result vidmm_lock(vidmm_manager* mm, vidmm_resource resource,
                                  const vidmm_lock_desc* desc, vidmm_mapping* mapping);
VIDMM_API vidmm_result vidmm_unlock(vidmm_manager* mm, vidmm_resource resource, uint64_t cookie);

/* Each asynchronous discard is followed by one of these, before or after its unlock. From a rename
 * on, batches see the new storage. */
VIDMM_API vidmm_result vidmm_rename(vidmm_manager* mm, vidmm_resource resource, uint64_t cookie);
VIDMM_API vidmm_result vidmm_abandon_rename(vidmm_manager* mm, vidmm_resource resource,
                                            uint64_t cookie);

/* In these three, `region` may be NULL, image data is packed tightly, `size` is the region's size
 * in bytes, and the resource stays where it lies: none counts as a use. */

/* Copies `data` at once. The GPU sees it after all work submitted so far and before any later
 * batch, so a resource that an open batch references gives VIDMM_SUBMIT_FIRST. At the staging limit
 * it waits for earlier copies, or gives VIDMM_SUBMIT_FIRST if they have not been submitted. Mapped
 * memory is written in place: a busy buffer is waited for, unless it is replaced whole and can
 * move, or another thread keeps it busy. Then the GPU copies. Unwritten bytes of a dynamic buffer
 * are written at once; see vidmm_lock.
 *
 * Where frames overlap, a resource or its set is still referenced when all the batches that put an
 * upload off have ended. For as long as that lasts, uploads are taken if the resource has GPU
 * intent, is neither dynamic, stable nor shared, and no open batch writes it. Each runs behind the
 * open batches that have referenced it, and ahead of those that do so later. If one of the later
 * ones is submitted with them or before, it runs ahead of them all. */
VIDMM_API vidmm_result vidmm_upload(vidmm_manager* mm, vidmm_resource resource,
                                    const vidmm_region* region, const void* data, uint64_t size);
/* Copies the region out, after the GPU's writes, and leaves the resource unlocked. A call that is
 * repeated after VIDMM_SUBMIT_FIRST goes on where it stopped: it sees all that its own thread has
 * written, but need not wait for another that keeps writing. So does a read-only lock of a copy.
 * A write between them through a pointer kept from before counts once vidmm_flush_mapped is told.
 */
VIDMM_API vidmm_result vidmm_download(vidmm_manager* mm, vidmm_resource resource,
                                      const vidmm_region* region, void* data, uint64_t size);
/* Queues a copy into a buffer of the same family that is not stable, ordered as an upload is, and
 * never waits for it. For an image, `offset` is a multiple of 4 and of the size of its texel or
 * block. */
VIDMM_API vidmm_result vidmm_read_back(vidmm_manager* mm, vidmm_resource source,
                                       const vidmm_region* region, vidmm_resource buffer,
                                       uint64_t offset);

/* ---- Offer and reclaim ---------------------------------------------------------------------- */

typedef enum vidmm_offer_priority {
    VIDMM_OFFER_AUTO = 0, /* Follows the resource's vidmm_priority. */
    VIDMM_OFFER_LOW = 1,
    VIDMM_OFFER_NORMAL = 2,
    VIDMM_OFFER_HIGH = 3, /* If movable, paged out and not dropped while system memory has room. */
    VIDMM_OFFER_MAX_ENUM = 0x7FFFFFFF
} vidmm_offer_priority;

typedef enum vidmm_contents {
    VIDMM_INTACT = 0,
    VIDMM_DISCARDED = 1,
    VIDMM_CONTENTS_MAX_ENUM = 0x7FFFFFFF
} vidmm_contents;

/* Lets the manager drop the storage of these resources and their children when it needs room, low
 * before normal before high. Never waits. All are offered or none: raw and wrapped memory, stable
 * buffers, locked resources and members of sets cannot be. */
VIDMM_API vidmm_result vidmm_offer(vidmm_manager* mm, uint32_t count,
                                   const vidmm_resource* resources, vidmm_offer_priority priority);

/* Takes offers back and tells what became of each; a parent is discarded if any child was. Never
 * waits. A discarded resource gets new storage and handles at its next use. `contents` may be NULL.
 */
VIDMM_API vidmm_result vidmm_reclaim(vidmm_manager* mm, uint32_t count,
                                     const vidmm_resource* resources, vidmm_contents* contents);

typedef void (*vidmm_verdict_fn)(void* user, vidmm_resource resource, uint64_t tag,
                                 vidmm_contents contents);

/* For a program that is minimised or loses focus: offers, at automatic priority, each resource
 * made with VIDMM_CREATE_OFFER_IN_BACKGROUND that can be offered now. */
VIDMM_API vidmm_result vidmm_enter_background(vidmm_manager* mm);
/* Reclaims them, then reports each. `verdict` may call the manager, and may be NULL. */
VIDMM_API vidmm_result vidmm_leave_background(vidmm_manager* mm, vidmm_verdict_fn verdict,
                                              void* user);

/* ---- Sets and maintenance ------------------------------------------------------------------- */

/* A set stands for long-lived descriptors. A batch that references it references all its members,
 * at constant cost, and they move only in vidmm_maintain. vidmm_destroy ends a set and leaves its
 * members. */
VIDMM_API vidmm_result vidmm_create_set(vidmm_manager* mm, const vidmm_group_desc* desc,
                                        vidmm_resource* set);

/* Gives the resource storage, in video memory if it is required, and returns what to write into the
 * descriptor. A resource can be in several sets, but not a dynamic one. `binding` may be NULL. */
VIDMM_API vidmm_result vidmm_set_add(vidmm_manager* mm, vidmm_resource set, vidmm_resource member,
                                     vidmm_binding* binding);
/* Batches that have referenced the set keep the member's storage valid. */
VIDMM_API vidmm_result vidmm_set_remove(vidmm_manager* mm, vidmm_resource set,
                                        vidmm_resource member);

/* Counts as a use of each resource, without referencing it. One that is outside video memory comes
 * in after the next submission or in vidmm_maintain, if it is worth more than what must leave. */
VIDMM_API vidmm_result vidmm_touch(vidmm_manager* mm, uint32_t count,
                                   const vidmm_resource* resources);

typedef struct vidmm_change {
    vidmm_resource resource;
    uint64_t tag;
    vidmm_binding binding;
} vidmm_change;

/* Call once a frame. Rereads the driver's budget, releases idle spare memory, and within the move
 * limit meets the budget, brings hot data back and compacts; the moves leave with the next ticket.
 * It compacts only what the family of `queue` owns and no other queue is using.
 *
 * Lists the members of sets that moved, even when it returns an error; the list is valid until the
 * next call. Batches opened earlier keep the old storage, with the contents that it has now, and
 * later ones must use rewritten descriptors. An earlier batch that goes on to name a moved member
 * or its set with VIDMM_WRITE gets VIDMM_SUBMIT_FIRST, and a member stays while an open batch has
 * done so. Mapped members are copied by the CPU, once the GPU has finished writing them. This call
 * waits for that after VIDMM_MAINTAIN_FIRST, or once they have kept video memory over the budget
 * for 8 frames.
 *
 * vidmm_get_notices then gives the relocations that it proposes, and the keys that have ended. */
VIDMM_API vidmm_result vidmm_maintain(vidmm_manager* mm, uint32_t queue, uint32_t* change_count,
                                      const vidmm_change** changes);

typedef enum vidmm_trim_flag_bits {
    /* Only what needs no wait and no move: offers that have taken effect, and spare memory. */
    VIDMM_TRIM_NO_WAIT = 1
} vidmm_trim_flag_bits;

/* Waits for the GPU, drops offers, compacts as vidmm_maintain does but without a limit, and returns
 * all spare memory to the driver. Repeat it while it gives VIDMM_SUBMIT_FIRST. */
VIDMM_API vidmm_result vidmm_trim(vidmm_manager* mm, uint32_t queue, uint32_t flags);

/* 0 or VIDMM_NO_LIMIT lifts the caller's limit. Never waits: memory above a lower budget is given
 * back as the moves that vacate it are submitted and finish. */
VIDMM_API vidmm_result vidmm_set_budget(vidmm_manager* mm, uint64_t bytes);

/* NOLINTEND(modernize-*,readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#include <vidmm/engine.h>
#include <vidmm/events.h>
#include <vidmm/sharing.h>
#include <vidmm/stats.h>

#endif
