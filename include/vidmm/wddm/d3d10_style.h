/* Entry points in the style of Direct3D 10, where creation returns nothing and reports through
 * pfnSetErrorCb, and DXGI's form of offer and reclaim. The table is vidmm's own, and is not
 * binary-compatible with any of Windows'. A driver may leave it out. SPDX-License-Identifier: MIT
 */
#ifndef VIDMM_WDDM_D3D10_STYLE_H
#define VIDMM_WDDM_D3D10_STYLE_H

#include "d3dumddi.h"

/* NOLINTBEGIN(modernize-*): this header is C. */

/* Devices and resources are named by the driver's handles, as in D3DDDI_DEVICEFUNCS. */
typedef struct VIDMM_D3D10_FUNCS {
    void(APIENTRY* pfnCreateResource)(HANDLE hDevice, D3DDDIARG_CREATERESOURCE* pData);
    HRESULT(APIENTRY* pfnOfferResources)(DXGI_DDI_ARG_OFFERRESOURCES* pData);
    HRESULT(APIENTRY* pfnReclaimResources)(DXGI_DDI_ARG_RECLAIMRESOURCES* pData);
} VIDMM_D3D10_FUNCS;

/* Fails the driver function that is running. `hRTDevice` is the runtime's device handle. */
typedef void(APIENTRY* PFNVIDMM_SETERRORCB)(HANDLE hRTDevice, HRESULT Error);

typedef struct VIDMM_OPEND3D10 {
    HANDLE hDevice;                    /* In: the driver's handle, from CreateDevice. */
    PFNVIDMM_SETERRORCB pfnSetErrorCb; /* In. */
    VIDMM_D3D10_FUNCS* pFuncs;         /* In: zeroed, for the driver to fill. */
} VIDMM_OPEND3D10;

/* A driver exports this as "VidmmOpenD3D10". */
typedef HRESULT(APIENTRY* PFNVIDMM_OPEND3D10)(VIDMM_OPEND3D10* pData);

/* NOLINTEND(modernize-*) */

#endif
