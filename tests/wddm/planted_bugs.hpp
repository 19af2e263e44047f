// Bugs for the conformance kit to find. Each replaces entries of the reference driver's tables, so
// that the driver's own source knows nothing of them.
#pragma once

#include <vidmm/wddm/d3d10_style.h>
#include <vidmm/wddm/miniport.h>

#include <span>

namespace vidmm::wddm::test {

struct Tables {
    D3DDDI_DEVICEFUNCS driver;
    D3DDDI_DEVICECALLBACKS kernel;  // As the driver sees it.
    VIDMM_D3D10_FUNCS d3d10;
    VIDMM_MINIPORT_FUNCS miniport;
};

// What the planted entries wrap.
extern Tables real;

struct PlantedBug {
    const char* name;
    const char* rule;
    void (*plant)(Tables&);
    bool only_warns = false;
};

std::span<const PlantedBug> planted_bugs();

}  // namespace vidmm::wddm::test
