/* The arguments of a user-mode driver's functions.
 * SPDX-License-Identifier: MIT */
#ifndef VIDMM_WDDM_DETAIL_ARGUMENTS_H
#define VIDMM_WDDM_DETAIL_ARGUMENTS_H

#include "common.h"

/* NOLINTBEGIN(modernize-*): C, with Windows' own names. */

typedef struct _D3DDDIARG_GETCAPS {
    D3DDDICAPS_TYPE Type;
    void* pInfo;
    void* pData;
    UINT DataSize;
} D3DDDIARG_GETCAPS;

typedef struct _D3DDDIARG_CREATERESOURCE {
    D3DDDIFORMAT Format;
    D3DDDI_POOL Pool;
    D3DDDIMULTISAMPLE_TYPE MultisampleType;
    UINT MultisampleQuality;
    const D3DDDI_SURFACEINFO* pSurfList;
    UINT SurfCount;
    UINT MipLevels;
    UINT Fvf;
    D3DDDI_VIDEO_PRESENT_SOURCE_ID VidPnSourceId;
    D3DDDI_RATIONAL RefreshRate;
    HANDLE hResource;
    D3DDDI_RESOURCEFLAGS Flags;
    D3DDDI_ROTATION Rotation;
} D3DDDIARG_CREATERESOURCE;

typedef struct _D3DDDIARG_CREATERESOURCE2 {
    D3DDDIFORMAT Format;
    D3DDDI_POOL Pool;
    D3DDDIMULTISAMPLE_TYPE MultisampleType;
    UINT MultisampleQuality;
    const D3DDDI_SURFACEINFO* pSurfList;
    UINT SurfCount;
    UINT MipLevels;
    UINT Fvf;
    D3DDDI_VIDEO_PRESENT_SOURCE_ID VidPnSourceId;
    D3DDDI_RATIONAL RefreshRate;
    HANDLE hResource;
    D3DDDI_RESOURCEFLAGS Flags;
    D3DDDI_ROTATION Rotation;
    D3DDDI_RESOURCEFLAGS2 Flags2;
} D3DDDIARG_CREATERESOURCE2;

typedef struct _D3DDDIARG_OPENRESOURCE {
    UINT NumAllocations;
    union {
        D3DDDI_OPENALLOCATIONINFO* pOpenAllocationInfo;
        D3DDDI_OPENALLOCATIONINFO2* pOpenAllocationInfo2;
    };
    D3DKMT_HANDLE hKMResource;
    void* pPrivateDriverData;
    UINT PrivateDriverDataSize;
    HANDLE hResource;
    D3DDDI_ROTATION Rotation;
    D3DDDI_OPENRESOURCEFLAGS Flags;
} D3DDDIARG_OPENRESOURCE;

typedef struct _D3DDDIARG_LOCK {
    HANDLE hResource;
    UINT SubResourceIndex;
    union {
        D3DDDIRANGE Range;
        RECT Area;
        D3DDDIBOX Box;
    };
    void* pSurfData;
    UINT Pitch;
    UINT SlicePitch;
    D3DDDI_LOCKFLAGS Flags;
} D3DDDIARG_LOCK;

typedef struct _D3DDDIARG_UNLOCK {
    HANDLE hResource;
    UINT SubResourceIndex;
    D3DDDI_UNLOCKFLAGS Flags;
} D3DDDIARG_UNLOCK;

typedef struct _D3DDDIARG_LOCKASYNC {
    HANDLE hResource;
    UINT SubResourceIndex;
    D3DDDI_LOCKASYNCFLAGS Flags;
    union {
        D3DDDIRANGE Range;
        RECT Area;
        D3DDDIBOX Box;
    };
    HANDLE hCookie;
    void* pSurfData;
    UINT Pitch;
    UINT SlicePitch;
#if D3D_UMD_INTERFACE_VERSION >= D3D_UMD_INTERFACE_VERSION_WIN7
    D3DGPU_VIRTUAL_ADDRESS GpuVirtualAddress;
#endif
} D3DDDIARG_LOCKASYNC;

typedef struct _D3DDDIARG_UNLOCKASYNC {
    HANDLE hResource;
    UINT SubResourceIndex;
    D3DDDI_UNLOCKASYNCFLAGS Flags;
} D3DDDIARG_UNLOCKASYNC;

typedef struct _D3DDDIARG_RENAME {
    HANDLE hResource;
    UINT SubResourceIndex;
    HANDLE hCookie;
#if D3D_UMD_INTERFACE_VERSION >= D3D_UMD_INTERFACE_VERSION_WIN7
    D3DGPU_VIRTUAL_ADDRESS GpuVirtualAddress;
#endif
} D3DDDIARG_RENAME;

typedef struct _D3DDDIARG_OFFERRESOURCES {
    const HANDLE* pResources;
    UINT Resources;
    D3DDDI_OFFER_PRIORITY Priority;
} D3DDDIARG_OFFERRESOURCES;

typedef struct _D3DDDIARG_RECLAIMRESOURCES {
    HANDLE* pResources;
    BOOL* pDiscarded;
    UINT Resources;
} D3DDDIARG_RECLAIMRESOURCES;

typedef struct _D3DDDIARG_BUFFERBLT {
    HANDLE hDstResource;
    HANDLE hSrcResource;
    UINT Offset;
    D3DDDIRANGE SrcRange;
} D3DDDIARG_BUFFERBLT;

typedef struct _D3DDDIARG_BUFFERBLT1 {
    HANDLE hDstResource;
    HANDLE hSrcResource;
    UINT Offset;
    D3DDDIRANGE SrcRange;
    UINT CopyFlags;
} D3DDDIARG_BUFFERBLT1;

typedef struct _D3DDDIARG_TEXBLT {
    HANDLE hDstResource;
    HANDLE hSrcResource;
    UINT CubeMapFace;
    POINT DstPoint;
    RECT SrcRect;
} D3DDDIARG_TEXBLT;

typedef struct _D3DDDIARG_TEXBLT1 {
    HANDLE hDstResource;
    HANDLE hSrcResource;
    UINT CubeMapFace;
    POINT DstPoint;
    RECT SrcRect;
    UINT CopyFlags;
} D3DDDIARG_TEXBLT1;

typedef struct _D3DDDIARG_VOLUMEBLT {
    HANDLE hDstResource;
    HANDLE hSrcResource;
    UINT DstX;
    UINT DstY;
    UINT DstZ;
    D3DDDIBOX SrcBox;
} D3DDDIARG_VOLUMEBLT;

typedef struct _D3DDDIARG_VOLUMEBLT1 {
    HANDLE hDstResource;
    HANDLE hSrcResource;
    UINT DstX;
    UINT DstY;
    UINT DstZ;
    D3DDDIBOX SrcBox;
    UINT CopyFlags;
} D3DDDIARG_VOLUMEBLT1;

typedef struct _D3DDDIARG_BLT {
    HANDLE hSrcResource;
    UINT SrcSubResourceIndex;
    RECT SrcRect;
    HANDLE hDstResource;
    UINT DstSubResourceIndex;
    RECT DstRect;
    UINT ColorKey;
    D3DDDI_BLTFLAGS Flags;
} D3DDDIARG_BLT;

typedef struct _D3DDDIARG_COLORFILL {
    HANDLE hResource;
    UINT SubResourceIndex;
    RECT DstRect;
    D3DCOLOR Color;
    D3DDDI_COLORFILLFLAGS Flags;
} D3DDDIARG_COLORFILL;

typedef struct _D3DDDIARG_DISCARD {
    HANDLE hResource;
    UINT FirstSubResource;
    UINT NumSubResources;
    const RECT* pRects;
    UINT NumRects;
} D3DDDIARG_DISCARD;

typedef struct _D3DDDIARG_SETPRIORITY {
    HANDLE hResource;
    UINT Priority;
} D3DDDIARG_SETPRIORITY;

typedef struct _D3DDDIARG_QUERYRESOURCERESIDENCY {
    const HANDLE* pHandleList;
    UINT NumResources;
} D3DDDIARG_QUERYRESOURCERESIDENCY;

typedef struct _D3DDDIARG_TRIMRESIDENCYSET {
    D3DDDI_TRIMRESIDENCYSET_FLAGS TrimFlags;
    UINT64 NumBytesToTrim;
} D3DDDIARG_TRIMRESIDENCYSET;

typedef struct _D3DDDIARG_CREATEQUERY {
    D3DDDIQUERYTYPE QueryType;
    HANDLE hQuery;
} D3DDDIARG_CREATEQUERY;

typedef struct _D3DDDIARG_ISSUEQUERY {
    HANDLE hQuery;
    D3DDDI_ISSUEQUERYFLAGS Flags;
} D3DDDIARG_ISSUEQUERY;

typedef struct _D3DDDIARG_GETQUERYDATA {
    HANDLE hQuery;
    void* pData;
} D3DDDIARG_GETQUERYDATA;

typedef struct _D3DDDIARG_PRESENT {
    HANDLE hSrcResource;
    UINT SrcSubResourceIndex;
    HANDLE hDstResource;
    UINT DstSubResourceIndex;
    D3DDDI_PRESENTFLAGS Flags;
    D3DDDI_FLIPINTERVAL_TYPE FlipInterval;
} D3DDDIARG_PRESENT;

typedef struct _D3DDDIARG_SETSTREAMSOURCE {
    UINT Stream;
    HANDLE hVertexBuffer;
    UINT Offset;
    UINT Stride;
} D3DDDIARG_SETSTREAMSOURCE;

typedef struct _D3DDDIARG_SETINDICES {
    HANDLE hIndexBuffer;
    UINT Stride;
} D3DDDIARG_SETINDICES;

typedef struct _D3DDDIARG_DRAWPRIMITIVE {
    D3DPRIMITIVETYPE PrimitiveType;
    UINT VStart;
    UINT PrimitiveCount;
} D3DDDIARG_DRAWPRIMITIVE;

/* ---- DXGI ------------------------------------------------------------------------------------ */

typedef UINT_PTR DXGI_DDI_HDEVICE;
typedef UINT_PTR DXGI_DDI_HRESOURCE;

typedef struct _DXGI_DDI_ARG_OFFERRESOURCES {
    DXGI_DDI_HDEVICE hDevice;
    const DXGI_DDI_HRESOURCE* pResources;
    UINT Resources;
    D3DDDI_OFFER_PRIORITY Priority;
} DXGI_DDI_ARG_OFFERRESOURCES;

typedef struct _DXGI_DDI_ARG_OFFERRESOURCES1 {
    DXGI_DDI_HDEVICE hDevice;
    const DXGI_DDI_HRESOURCE* pResources;
    UINT Resources;
    D3DDDI_OFFER_PRIORITY Priority;
    D3DDDI_OFFER_FLAGS Flags;
} DXGI_DDI_ARG_OFFERRESOURCES1;

typedef struct _DXGI_DDI_ARG_RECLAIMRESOURCES {
    DXGI_DDI_HDEVICE hDevice;
    const DXGI_DDI_HRESOURCE* pResources;
    BOOL* pDiscarded;
    UINT Resources;
} DXGI_DDI_ARG_RECLAIMRESOURCES;

typedef struct _DXGI_DDI_ARG_RECLAIMRESOURCES1 {
    DXGI_DDI_HDEVICE hDevice;
    const DXGI_DDI_HRESOURCE* pResources;
    D3DDDI_RECLAIM_RESULT* pResults;
    UINT Resources;
} DXGI_DDI_ARG_RECLAIMRESOURCES1;

/* NOLINTEND(modernize-*) */

#endif
