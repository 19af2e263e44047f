#include <vidmm/vidmm.h>

const char* vidmm_event_name(vidmm_event_kind kind) {
    switch (kind) {
        case VIDMM_EVENT_PAGED_IN: return "paged in";
        case VIDMM_EVENT_PAGED_OUT: return "paged out";
        case VIDMM_EVENT_COMPACTED: return "compacted";
        case VIDMM_EVENT_DISCARDED: return "discarded";
        case VIDMM_EVENT_CREATED: return "created";
        case VIDMM_EVENT_DESTROYED: return "destroyed";
        case VIDMM_EVENT_RENAMED: return "renamed";
        case VIDMM_EVENT_OFFERED: return "offered";
        case VIDMM_EVENT_RECLAIMED: return "reclaimed";
        case VIDMM_EVENT_WAITED: return "waited";
        case VIDMM_EVENT_PUT_OFF: return "put off";
        case VIDMM_EVENT_BLOCK_ALLOCATED: return "block allocated";
        case VIDMM_EVENT_BLOCK_FREED: return "block freed";
        case VIDMM_EVENT_SUBMITTED: return "submitted";
        case VIDMM_EVENT_ABANDONED: return "abandoned";
        case VIDMM_EVENT_FRAME: return "frame";
        case VIDMM_EVENT_BUDGET_SET: return "budget set";
        case VIDMM_EVENT_TRIMMED: return "trimmed";
        case VIDMM_EVENT_SPILLED: return "spilled";
        case VIDMM_EVENT_USED: return "used";
        case VIDMM_EVENT_WRITTEN: return "written";
        case VIDMM_EVENT_TOUCHED: return "touched";
        case VIDMM_EVENT_PREFETCHED: return "prefetched";
        case VIDMM_EVENT_PINNED: return "pinned";
        case VIDMM_EVENT_UNPINNED: return "unpinned";
        case VIDMM_EVENT_MAX_ENUM: break;
    }
    return "unknown event";
}

const char* vidmm_reason_name(vidmm_reason reason) {
    switch (reason) {
        case VIDMM_REASON_NONE: return "none";
        case VIDMM_REASON_NEEDED: return "needed";
        case VIDMM_REASON_MAKE_ROOM: return "make room";
        case VIDMM_REASON_BUDGET: return "budget";
        case VIDMM_REASON_HOT: return "hot";
        case VIDMM_REASON_COMPACTION: return "compaction";
        case VIDMM_REASON_TRIM: return "trim";
        case VIDMM_REASON_TESTING: return "testing";
        case VIDMM_REASON_BUSY: return "busy";
        case VIDMM_REASON_READ_BACK: return "read back";
        case VIDMM_REASON_RENAME_LIMIT: return "rename limit";
        case VIDMM_REASON_STAGING_LIMIT: return "staging limit";
        case VIDMM_REASON_MAX_ENUM: break;
    }
    return "unknown reason";
}
