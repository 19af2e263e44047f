// One pfnRenderCb: checks the driver's lists, has the miniport translate the commands, and runs the
// DMA buffer in as many parts as memory requires.
#pragma once

#include "wddm/kernel/kernel.hpp"

namespace vidmm::wddm::kernel {

class Kernel::Submission {
public:
    Submission(Kernel& kernel, Device& device, const Context::Buffers& buffers,
               const D3DDDICB_RENDER& args);
    ~Submission() { kernel_.engine_.abandon(); }
    Submission(const Submission&) = delete;
    Submission& operator=(const Submission&) = delete;

    HRESULT run();

private:
    // An entry of the allocation list.
    struct Listed {
        Instance* instance = nullptr;  // Null unbinds.
        bool is_placed = false;        // Its address is settled for this DMA buffer.
        bool is_named = false;         // By the open part.
    };
    struct Copy {
        vidmm_buffer_range from;
        vidmm_buffer_range to;
    };
    using Indices = std::vector<UINT>;

    HRESULT resolve_list();
    HRESULT check_patch_order() const;
    HRESULT translate_commands();
    HRESULT check_output_patches() const;
    HRESULT run_parts();
    vidmm_result reference(const Indices& indices);
    vidmm_result name_together(const Indices& indices);
    vidmm_result reach(Instance& instance);
    void place(UINT index, const vidmm_buffer_range& range);
    HRESULT finish_part(UINT end_offset, size_t end_patch);
    HRESULT patch(UINT end_offset, size_t end_patch, const std::vector<DXGK_ALLOCATIONLIST>& list);
    HRESULT apply_list_flags();

    Kernel& kernel_;
    Device& device_;
    const D3DDDICB_RENDER& args_;
    std::span<const std::byte> commands_;
    std::span<const D3DDDI_ALLOCATIONLIST> driver_list_;
    std::vector<D3DDDI_PATCHLOCATIONLIST> driver_patches_;

    std::vector<Listed> listed_;
    std::vector<DXGK_ALLOCATIONLIST> list_;  // What the miniport is told.
    UINT dma_size_ = 0;
    std::span<const D3DDDI_PATCHLOCATIONLIST> patches_;  // The miniport's.

    // The open part.
    UINT start_offset_ = 0;
    size_t start_patch_ = 0;
    Indices named_;
    std::vector<Copy> keep_copies_;
    bool has_moved_ = false;  // Since DxgkDdiRender, so that the buffer needs patching.
};

}  // namespace vidmm::wddm::kernel
