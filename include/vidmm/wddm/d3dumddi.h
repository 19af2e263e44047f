/* The Direct3D user-mode display driver interface of WDDM 2.3, for x64 Linux and Windows: Windows'
 * names and layouts in vidmm's own declarations. C11 or C++.
 * SPDX-License-Identifier: MIT */
#ifndef VIDMM_WDDM_D3DUMDDI_H
#define VIDMM_WDDM_D3DUMDDI_H

#include "detail/arguments.h"
#include "detail/callbacks.h"

/* NOLINTBEGIN(modernize-*): C, with Windows' own names. */

/* ---- Device ---------------------------------------------------------------------------------- */

typedef HRESULT(APIENTRY* PFND3DDDI_SETTEXTURE)(HANDLE hDevice, UINT Stage, HANDLE hTexture);
typedef HRESULT(APIENTRY* PFND3DDDI_SETINDICES)(HANDLE hDevice, const D3DDDIARG_SETINDICES* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_DRAWPRIMITIVE)(HANDLE hDevice,
                                                   const D3DDDIARG_DRAWPRIMITIVE* pData,
                                                   const UINT* pFlagBuffer);
typedef HRESULT(APIENTRY* PFND3DDDI_VOLBLT)(HANDLE hDevice, const D3DDDIARG_VOLUMEBLT* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_BUFBLT)(HANDLE hDevice, const D3DDDIARG_BUFFERBLT* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_TEXBLT)(HANDLE hDevice, const D3DDDIARG_TEXBLT* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_VOLBLT1)(HANDLE hDevice, const D3DDDIARG_VOLUMEBLT1* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_BUFBLT1)(HANDLE hDevice, const D3DDDIARG_BUFFERBLT1* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_TEXBLT1)(HANDLE hDevice, const D3DDDIARG_TEXBLT1* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_DESTROYRESOURCE)(HANDLE hDevice, HANDLE hResource);
typedef HRESULT(APIENTRY* PFND3DDDI_FLUSH)(HANDLE hDevice);
typedef HRESULT(APIENTRY* PFND3DDDI_FLUSH1)(HANDLE hDevice, UINT FlushFlags);
typedef HRESULT(APIENTRY* PFND3DDDI_DESTROYDEVICE)(HANDLE hDevice);
typedef HRESULT(APIENTRY* PFND3DDDI_DESTROYQUERY)(HANDLE hDevice, HANDLE hQuery);
typedef HRESULT(APIENTRY* PFND3DDDI_SETPRIORITY)(HANDLE hDevice,
                                                 const D3DDDIARG_SETPRIORITY* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_UNLOCK)(HANDLE hDevice, const D3DDDIARG_UNLOCK* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_PRESENT)(HANDLE hDevice, const D3DDDIARG_PRESENT* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_SETSTREAMSOURCE)(HANDLE hDevice,
                                                     const D3DDDIARG_SETSTREAMSOURCE* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_BLT)(HANDLE hDevice, const D3DDDIARG_BLT* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_COLORFILL)(HANDLE hDevice, const D3DDDIARG_COLORFILL* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_ISSUEQUERY)(HANDLE hDevice, const D3DDDIARG_ISSUEQUERY* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_GETQUERYDATA)(HANDLE hDevice,
                                                  const D3DDDIARG_GETQUERYDATA* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_QUERYRESOURCERESIDENCY)(
    HANDLE hDevice, const D3DDDIARG_QUERYRESOURCERESIDENCY* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_UNLOCKASYNC)(HANDLE hDevice,
                                                 const D3DDDIARG_UNLOCKASYNC* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_RENAME)(HANDLE hDevice, const D3DDDIARG_RENAME* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_DISCARD)(HANDLE hDevice, const D3DDDIARG_DISCARD* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_OFFERRESOURCES)(HANDLE hDevice,
                                                    const D3DDDIARG_OFFERRESOURCES* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_RECLAIMRESOURCES)(HANDLE hDevice,
                                                      const D3DDDIARG_RECLAIMRESOURCES* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_LOCK)(HANDLE hDevice, D3DDDIARG_LOCK* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_CREATERESOURCE)(HANDLE hDevice,
                                                    D3DDDIARG_CREATERESOURCE* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_CREATERESOURCE2)(HANDLE hDevice,
                                                     D3DDDIARG_CREATERESOURCE2* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_CREATEQUERY)(HANDLE hDevice, D3DDDIARG_CREATEQUERY* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_OPENRESOURCE)(HANDLE hDevice, D3DDDIARG_OPENRESOURCE* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_LOCKASYNC)(HANDLE hDevice, D3DDDIARG_LOCKASYNC* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_TRIMRESIDENCYSET)(HANDLE hDevice,
                                                      D3DDDIARG_TRIMRESIDENCYSET* pData);

typedef struct _D3DDDI_DEVICEFUNCS {
    PFND3DDDI_UNDECLARED pfnSetRenderState;
    PFND3DDDI_UNDECLARED pfnUpdateWInfo;
    PFND3DDDI_UNDECLARED pfnValidateDevice;
    PFND3DDDI_UNDECLARED pfnSetTextureStageState;
    PFND3DDDI_SETTEXTURE pfnSetTexture;
    PFND3DDDI_UNDECLARED pfnSetPixelShader;
    PFND3DDDI_UNDECLARED pfnSetPixelShaderConst;
    PFND3DDDI_UNDECLARED pfnSetStreamSourceUm;
    PFND3DDDI_SETINDICES pfnSetIndices;
    PFND3DDDI_UNDECLARED pfnSetIndicesUm;
    PFND3DDDI_DRAWPRIMITIVE pfnDrawPrimitive;
    PFND3DDDI_UNDECLARED pfnDrawIndexedPrimitive;
    PFND3DDDI_UNDECLARED pfnDrawRectPatch;
    PFND3DDDI_UNDECLARED pfnDrawTriPatch;
    PFND3DDDI_UNDECLARED pfnDrawPrimitive2;
    PFND3DDDI_UNDECLARED pfnDrawIndexedPrimitive2;
    PFND3DDDI_VOLBLT pfnVolBlt;
    PFND3DDDI_BUFBLT pfnBufBlt;
    PFND3DDDI_TEXBLT pfnTexBlt;
    PFND3DDDI_UNDECLARED pfnStateSet;
    PFND3DDDI_SETPRIORITY pfnSetPriority;
    PFND3DDDI_UNDECLARED pfnClear;
    PFND3DDDI_UNDECLARED pfnUpdatePalette;
    PFND3DDDI_UNDECLARED pfnSetPalette;
    PFND3DDDI_UNDECLARED pfnSetVertexShaderConst;
    PFND3DDDI_UNDECLARED pfnMultiplyTransform;
    PFND3DDDI_UNDECLARED pfnSetTransform;
    PFND3DDDI_UNDECLARED pfnSetViewport;
    PFND3DDDI_UNDECLARED pfnSetZRange;
    PFND3DDDI_UNDECLARED pfnSetMaterial;
    PFND3DDDI_UNDECLARED pfnSetLight;
    PFND3DDDI_UNDECLARED pfnCreateLight;
    PFND3DDDI_UNDECLARED pfnDestroyLight;
    PFND3DDDI_UNDECLARED pfnSetClipPlane;
    PFND3DDDI_UNDECLARED pfnGetInfo;
    PFND3DDDI_LOCK pfnLock;
    PFND3DDDI_UNLOCK pfnUnlock;
    PFND3DDDI_CREATERESOURCE pfnCreateResource;
    PFND3DDDI_DESTROYRESOURCE pfnDestroyResource;
    PFND3DDDI_UNDECLARED pfnSetDisplayMode;
    PFND3DDDI_PRESENT pfnPresent;
    PFND3DDDI_FLUSH pfnFlush;
    PFND3DDDI_UNDECLARED pfnCreateVertexShaderFunc;
    PFND3DDDI_UNDECLARED pfnDeleteVertexShaderFunc;
    PFND3DDDI_UNDECLARED pfnSetVertexShaderFunc;
    PFND3DDDI_UNDECLARED pfnCreateVertexShaderDecl;
    PFND3DDDI_UNDECLARED pfnDeleteVertexShaderDecl;
    PFND3DDDI_UNDECLARED pfnSetVertexShaderDecl;
    PFND3DDDI_UNDECLARED pfnSetVertexShaderConstI;
    PFND3DDDI_UNDECLARED pfnSetVertexShaderConstB;
    PFND3DDDI_UNDECLARED pfnSetScissorRect;
    PFND3DDDI_SETSTREAMSOURCE pfnSetStreamSource;
    PFND3DDDI_UNDECLARED pfnSetStreamSourceFreq;
    PFND3DDDI_UNDECLARED pfnSetConvolutionKernelMono;
    PFND3DDDI_UNDECLARED pfnComposeRects;
    PFND3DDDI_BLT pfnBlt;
    PFND3DDDI_COLORFILL pfnColorFill;
    PFND3DDDI_UNDECLARED pfnDepthFill;
    PFND3DDDI_CREATEQUERY pfnCreateQuery;
    PFND3DDDI_DESTROYQUERY pfnDestroyQuery;
    PFND3DDDI_ISSUEQUERY pfnIssueQuery;
    PFND3DDDI_GETQUERYDATA pfnGetQueryData;
    PFND3DDDI_UNDECLARED pfnSetRenderTarget;
    PFND3DDDI_UNDECLARED pfnSetDepthStencil;
    PFND3DDDI_UNDECLARED pfnGenerateMipSubLevels;
    PFND3DDDI_UNDECLARED pfnSetPixelShaderConstI;
    PFND3DDDI_UNDECLARED pfnSetPixelShaderConstB;
    PFND3DDDI_UNDECLARED pfnCreatePixelShader;
    PFND3DDDI_UNDECLARED pfnDeletePixelShader;
    PFND3DDDI_UNDECLARED pfnCreateDecodeDevice;
    PFND3DDDI_UNDECLARED pfnDestroyDecodeDevice;
    PFND3DDDI_UNDECLARED pfnSetDecodeRenderTarget;
    PFND3DDDI_UNDECLARED pfnDecodeBeginFrame;
    PFND3DDDI_UNDECLARED pfnDecodeEndFrame;
    PFND3DDDI_UNDECLARED pfnDecodeExecute;
    PFND3DDDI_UNDECLARED pfnDecodeExtensionExecute;
    PFND3DDDI_UNDECLARED pfnCreateVideoProcessDevice;
    PFND3DDDI_UNDECLARED pfnDestroyVideoProcessDevice;
    PFND3DDDI_UNDECLARED pfnVideoProcessBeginFrame;
    PFND3DDDI_UNDECLARED pfnVideoProcessEndFrame;
    PFND3DDDI_UNDECLARED pfnSetVideoProcessRenderTarget;
    PFND3DDDI_UNDECLARED pfnVideoProcessBlt;
    PFND3DDDI_UNDECLARED pfnCreateExtensionDevice;
    PFND3DDDI_UNDECLARED pfnDestroyExtensionDevice;
    PFND3DDDI_UNDECLARED pfnExtensionExecute;
    PFND3DDDI_UNDECLARED pfnCreateOverlay;
    PFND3DDDI_UNDECLARED pfnUpdateOverlay;
    PFND3DDDI_UNDECLARED pfnFlipOverlay;
    PFND3DDDI_UNDECLARED pfnGetOverlayColorControls;
    PFND3DDDI_UNDECLARED pfnSetOverlayColorControls;
    PFND3DDDI_UNDECLARED pfnDestroyOverlay;
    PFND3DDDI_DESTROYDEVICE pfnDestroyDevice;
    PFND3DDDI_QUERYRESOURCERESIDENCY pfnQueryResourceResidency;
    PFND3DDDI_OPENRESOURCE pfnOpenResource;
    PFND3DDDI_UNDECLARED pfnGetCaptureAllocationHandle;
    PFND3DDDI_UNDECLARED pfnCaptureToSysMem;
    PFND3DDDI_LOCKASYNC pfnLockAsync;
    PFND3DDDI_UNLOCKASYNC pfnUnlockAsync;
    PFND3DDDI_RENAME pfnRename;
#if D3D_UMD_INTERFACE_VERSION >= D3D_UMD_INTERFACE_VERSION_WIN7
    PFND3DDDI_UNDECLARED pfnCreateVideoProcessor;
    PFND3DDDI_UNDECLARED pfnSetVideoProcessBltState;
    PFND3DDDI_UNDECLARED pfnGetVideoProcessBltStatePrivate;
    PFND3DDDI_UNDECLARED pfnSetVideoProcessStreamState;
    PFND3DDDI_UNDECLARED pfnGetVideoProcessStreamStatePrivate;
    PFND3DDDI_UNDECLARED pfnVideoProcessBltHD;
    PFND3DDDI_UNDECLARED pfnDestroyVideoProcessor;
    PFND3DDDI_UNDECLARED pfnCreateAuthenticatedChannel;
    PFND3DDDI_UNDECLARED pfnAuthenticatedChannelKeyExchange;
    PFND3DDDI_UNDECLARED pfnQueryAuthenticatedChannel;
    PFND3DDDI_UNDECLARED pfnConfigureAuthenticatedChannel;
    PFND3DDDI_UNDECLARED pfnDestroyAuthenticatedChannel;
    PFND3DDDI_UNDECLARED pfnCreateCryptoSession;
    PFND3DDDI_UNDECLARED pfnCryptoSessionKeyExchange;
    PFND3DDDI_UNDECLARED pfnDestroyCryptoSession;
    PFND3DDDI_UNDECLARED pfnEncryptionBlt;
    PFND3DDDI_UNDECLARED pfnGetPitch;
    PFND3DDDI_UNDECLARED pfnStartSessionKeyRefresh;
    PFND3DDDI_UNDECLARED pfnFinishSessionKeyRefresh;
    PFND3DDDI_UNDECLARED pfnGetEncryptionBltKey;
    PFND3DDDI_UNDECLARED pfnDecryptionBlt;
    PFND3DDDI_UNDECLARED pfnResolveSharedResource;
#endif
#if D3D_UMD_INTERFACE_VERSION >= D3D_UMD_INTERFACE_VERSION_WIN8
    PFND3DDDI_VOLBLT1 pfnVolBlt1;
    PFND3DDDI_BUFBLT1 pfnBufBlt1;
    PFND3DDDI_TEXBLT1 pfnTexBlt1;
    PFND3DDDI_DISCARD pfnDiscard;
    PFND3DDDI_OFFERRESOURCES pfnOfferResources;
    PFND3DDDI_RECLAIMRESOURCES pfnReclaimResources;
    PFND3DDDI_UNDECLARED pfnCheckDirectFlipSupport;
    PFND3DDDI_CREATERESOURCE2 pfnCreateResource2;
    PFND3DDDI_UNDECLARED pfnCheckMultiPlaneOverlaySupport;
    PFND3DDDI_UNDECLARED pfnPresentMultiPlaneOverlay;
#endif
#if D3D_UMD_INTERFACE_VERSION >= D3D_UMD_INTERFACE_VERSION_WDDM1_3
    void* pfnReserved1;
    PFND3DDDI_FLUSH1 pfnFlush1;
    PFND3DDDI_UNDECLARED pfnCheckCounterInfo;
    PFND3DDDI_UNDECLARED pfnCheckCounter;
    PFND3DDDI_UNDECLARED pfnUpdateSubresourceUP;
    PFND3DDDI_UNDECLARED pfnPresent1;
    PFND3DDDI_UNDECLARED pfnCheckPresentDurationSupport;
    PFND3DDDI_UNDECLARED pfnSetMarker;
    PFND3DDDI_UNDECLARED pfnSetMarkerMode;
#endif
#if D3D_UMD_INTERFACE_VERSION >= D3D_UMD_INTERFACE_VERSION_WDDM2_0
    PFND3DDDI_TRIMRESIDENCYSET pfnTrimResidencySet;
#endif
#if D3D_UMD_INTERFACE_VERSION >= D3D_UMD_INTERFACE_VERSION_WDDM2_1
    PFND3DDDI_UNDECLARED pfnAcquireResource;
    PFND3DDDI_UNDECLARED pfnReleaseResource;
#endif
} D3DDDI_DEVICEFUNCS;

/* The bytes of D3DDDI_DEVICEFUNCS that a driver with this DriverVersion fills in. */
#define VIDMM_WDDM_DEVICEFUNCS_SIZE(version)                  \
    ((version) >= D3D_UMD_INTERFACE_VERSION_WDDM2_1   ? 1144u \
     : (version) >= D3D_UMD_INTERFACE_VERSION_WDDM2_0 ? 1128u \
     : (version) >= D3D_UMD_INTERFACE_VERSION_WDDM1_3 ? 1120u \
     : (version) >= D3D_UMD_INTERFACE_VERSION_WIN8    ? 1048u \
     : (version) >= D3D_UMD_INTERFACE_VERSION_WIN7    ? 968u  \
                                                      : 792u)

/* ---- Adapter --------------------------------------------------------------------------------- */

typedef struct _D3DDDIARG_CREATEDEVICE {
    HANDLE hDevice;
    UINT Interface;
    UINT Version;
    const D3DDDI_DEVICECALLBACKS* pCallbacks;
    void* pCommandBuffer;
    UINT CommandBufferSize;
    D3DDDI_ALLOCATIONLIST* pAllocationList;
    UINT AllocationListSize;
    D3DDDI_PATCHLOCATIONLIST* pPatchLocationList;
    UINT PatchLocationListSize;
    D3DDDI_DEVICEFUNCS* pDeviceFuncs;
    D3DDDI_CREATEDEVICEFLAGS Flags;
#if D3D_UMD_INTERFACE_VERSION >= D3D_UMD_INTERFACE_VERSION_WIN7
    D3DGPU_VIRTUAL_ADDRESS CommandBuffer;
#endif
} D3DDDIARG_CREATEDEVICE;

typedef HRESULT(APIENTRY* PFND3DDDI_GETCAPS)(HANDLE hAdapter, const D3DDDIARG_GETCAPS* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_CREATEDEVICE)(HANDLE hAdapter, D3DDDIARG_CREATEDEVICE* pData);
typedef HRESULT(APIENTRY* PFND3DDDI_CLOSEADAPTER)(HANDLE hAdapter);

typedef struct _D3DDDI_ADAPTERFUNCS {
    PFND3DDDI_GETCAPS pfnGetCaps;
    PFND3DDDI_CREATEDEVICE pfnCreateDevice;
    PFND3DDDI_CLOSEADAPTER pfnCloseAdapter;
} D3DDDI_ADAPTERFUNCS;

typedef struct _D3DDDIARG_OPENADAPTER {
    HANDLE hAdapter;
    UINT Interface;
    UINT Version;
    const D3DDDI_ADAPTERCALLBACKS* pAdapterCallbacks;
    D3DDDI_ADAPTERFUNCS* pAdapterFuncs;
    UINT DriverVersion;
} D3DDDIARG_OPENADAPTER;

/* A driver exports this as "OpenAdapter". */
typedef HRESULT(APIENTRY* PFND3DDDI_OPENADAPTER)(D3DDDIARG_OPENADAPTER* pOpenData);

#include "detail/pins.h"

/* NOLINTEND(modernize-*) */

#endif
