// The reference driver: a user-mode display driver and its miniport, for a GPU that can copy, fill
// and nothing else. Comments name the rule of docs/conformance-rules.md that a line is there for.
//
// A good order to read it in:
//   protocol.hpp        what the two halves say to each other
//   device.hpp          the user-mode half at a glance
//   resources.cpp       three kinds of handle, and who frees what
//   command_buffer.cpp  allocation and patch lists
//   locks.cpp           discards, on one thread and on two
//   offers.cpp          offer and reclaim
//   miniport.cpp        the kernel-mode half, and the hardware
#pragma once

#include <vidmm/wddm/d3d10_style.h>
#include <vidmm/wddm/miniport.h>

namespace vidmm::wddm::reference {

HRESULT APIENTRY open_adapter(D3DDDIARG_OPENADAPTER* args);
HRESULT APIENTRY open_d3d10(VIDMM_OPEND3D10* args);
NTSTATUS APIENTRY open_miniport(VIDMM_OPENMINIPORT* args);

}  // namespace vidmm::wddm::reference
