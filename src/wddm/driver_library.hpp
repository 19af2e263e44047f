// Finds a driver's entry points.
#pragma once

#include <vidmm/wddm/d3d10_style.h>
#include <vidmm/wddm/miniport.h>

#include <string>

namespace vidmm::wddm {

struct DriverEntryPoints {
    PFND3DDDI_OPENADAPTER open_adapter = nullptr;
    PFNVIDMM_OPENMINIPORT open_miniport = nullptr;
    PFNVIDMM_OPEND3D10 open_d3d10 = nullptr;  // Optional.
};

// The reference driver, as linked into this program.
DriverEntryPoints reference_driver();

// An empty `miniport` is the same file. The libraries stay loaded until the process ends. Throws
// OpenError.
DriverEntryPoints load_driver(const std::string& driver, const std::string& miniport = {});

}  // namespace vidmm::wddm
