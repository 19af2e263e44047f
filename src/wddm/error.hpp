// Opening a kernel, an adapter or a device throws this. Later calls return result codes.
#pragma once

#include <vidmm/wddm/d3dumddi.h>

#include <stdexcept>
#include <string>

namespace vidmm::wddm {

class OpenError : public std::runtime_error {
public:
    OpenError(const std::string& message, HRESULT result)
        : std::runtime_error(message), result_(result) {}

    [[nodiscard]] HRESULT result() const { return result_; }

private:
    HRESULT result_;
};

}  // namespace vidmm::wddm
