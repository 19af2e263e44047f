// The miniport: what would run in the kernel, and the hardware behind it. It trusts nothing that
// the user-mode driver sends.
#include <memory>
#include <new>
#include <span>

#include "wddm/driver/protocol.hpp"
#include "wddm/driver/reference.hpp"

namespace vidmm::wddm::reference {
namespace miniport {
namespace {

constexpr UINT kLocalSegment = 1;  // Ids start at 1, and masks at bit 0 (KMD-3).
constexpr UINT kApertureSegment = 2;
constexpr UINT kLocalMask = 1U << (kLocalSegment - 1);
constexpr UINT kApertureMask = 1U << (kApertureSegment - 1);
constexpr SIZE_T kPage = 4096;

// The address of each record is the miniport's handle for it.

struct Adapter {
    VIDMM_MINIPORT_SERVICES kernel;
    RecordCounts counts{};
};

struct Device {
    Adapter& adapter;
};

// These two may outlive the device that made them, so they do not point at it (KMD-2).
struct Resource {};
struct Allocation {
    SIZE_T size;
};

// An allocation as one device has opened it (KMD-6).
struct Binding {
    const Allocation& allocation;
};

// ---- Adapter and devices

void APIENTRY close_adapter(HANDLE adapter) {
    delete static_cast<Adapter*>(adapter);
}

NTSTATUS APIENTRY create_device(HANDLE adapter, HANDLE* device) {
    *device = new (std::nothrow) Device{*static_cast<Adapter*>(adapter)};
    return *device != nullptr ? STATUS_SUCCESS : STATUS_NO_MEMORY;
}

void APIENTRY destroy_device(HANDLE device) {
    delete static_cast<Device*>(device);
}

NTSTATUS APIENTRY query_adapter_info(HANDLE /*adapter*/, const DXGKARG_QUERYADAPTERINFO* args) {
    if (args->Type == DXGKQAITYPE_UMDRIVERPRIVATE && args->OutputDataSize == sizeof(AdapterInfo)) {
        *static_cast<AdapterInfo*>(args->pOutputData) = {.protocol = kProtocol,
                                                         .pitch_alignment = 64};
        return STATUS_SUCCESS;
    }
    if (args->Type != DXGKQAITYPE_QUERYSEGMENT) return STATUS_INVALID_PARAMETER;

    auto& out = *static_cast<DXGK_QUERYSEGMENTOUT*>(args->pOutputData);
    out.NbSegment = 2;
    if (out.pSegmentDescriptor != nullptr) {
        out.pSegmentDescriptor[kLocalSegment - 1].Flags.CpuVisible = true;
        DXGK_SEGMENTFLAGS& aperture = out.pSegmentDescriptor[kApertureSegment - 1].Flags;
        aperture.Aperture = aperture.CpuVisible = aperture.CacheCoherent = true;
    }
    return STATUS_SUCCESS;
}

NTSTATUS APIENTRY escape(HANDLE adapter, const DXGKARG_ESCAPE* args) {
    if (args->PrivateDriverDataSize != sizeof(RecordCounts)) return STATUS_INVALID_PARAMETER;
    std::memcpy(args->pPrivateDriverData, &static_cast<Adapter*>(adapter)->counts,
                sizeof(RecordCounts));
    return STATUS_SUCCESS;
}

// ---- Allocations

// Tells the memory manager what the user-mode driver's private data means (KMD-1).
bool describe(DXGK_ALLOCATIONINFO& out) {
    SurfaceInfo surface{};
    if (!read_private_data(out.pPrivateDriverData, out.PrivateDriverDataSize, surface))
        return false;
    const bool may_be_local = surface.placement <= Placement::anywhere;
    const bool may_be_aperture = surface.placement != Placement::local;

    out.Size = (SIZE_T{surface.slice_pitch} * surface.depth + kPage - 1) / kPage * kPage;
    out.Alignment = 256;
    out.SupportedWriteSegmentSet =
        (may_be_local ? kLocalMask : 0) | (may_be_aperture ? kApertureMask : 0);
    out.SupportedReadSegmentSet = out.SupportedWriteSegmentSet;
    out.PreferredSegment.SegmentId0 = may_be_local ? kLocalSegment : kApertureSegment;
    out.EvictionSegmentSet = kApertureMask;
    out.AllocationPriority = D3DDDI_ALLOCATIONPRIORITY_NORMAL;
    out.Flags.CpuVisible = surface.is_lockable != FALSE;
    out.Flags.Overlay = surface.is_overlay != FALSE;
    out.Flags.ExistingSysMem = surface.placement == Placement::system_memory;
    return out.Size != 0;
}

NTSTATUS APIENTRY destroy_allocation(HANDLE adapter, const DXGKARG_DESTROYALLOCATION* args) {
    RecordCounts& counts = static_cast<Adapter*>(adapter)->counts;
    for (HANDLE allocation : std::span(args->pAllocationList, args->NumAllocations)) {
        delete static_cast<Allocation*>(allocation);
        --counts.allocations;
    }
    if (args->Flags.DestroyResource) {  // KMD-7
        delete static_cast<Resource*>(args->hResource);
        --counts.resources;
    }
    return STATUS_SUCCESS;
}

NTSTATUS APIENTRY create_allocation(HANDLE adapter, DXGKARG_CREATEALLOCATION* args) {
    ResourceInfo resource{};
    if (!read_private_data(args->pPrivateDriverData, args->PrivateDriverDataSize, resource))
        return STATUS_INVALID_PARAMETER;
    if (resource.protocol != kProtocol) return STATUS_GRAPHICS_DRIVER_MISMATCH;
    const std::span allocations(args->pAllocationInfo, args->NumAllocations);
    for (DXGK_ALLOCATIONINFO& info : allocations) {
        if (!describe(info)) return STATUS_INVALID_PARAMETER;
    }

    // An addition to a resource brings back the record that was made for it before (KMD-2).
    const bool is_new_resource = args->Flags.Resource && args->hResource == nullptr;
    std::unique_ptr<Resource> record(is_new_resource ? new (std::nothrow) Resource : nullptr);
    bool has_all = !is_new_resource || record != nullptr;
    for (DXGK_ALLOCATIONINFO& info : allocations) {
        info.hAllocation = new (std::nothrow) Allocation{info.Size};
        has_all = has_all && info.hAllocation != nullptr;
    }
    if (!has_all) {
        for (const DXGK_ALLOCATIONINFO& info : allocations)
            delete static_cast<Allocation*>(info.hAllocation);
        return STATUS_NO_MEMORY;
    }

    RecordCounts& counts = static_cast<Adapter*>(adapter)->counts;
    counts.allocations += args->NumAllocations;
    if (is_new_resource) {
        args->hResource = record.release();
        ++counts.resources;
    }
    return STATUS_SUCCESS;
}

NTSTATUS APIENTRY open_allocation(HANDLE device, const DXGKARG_OPENALLOCATION* args) {
    Adapter& adapter = static_cast<Device*>(device)->adapter;
    const std::span opened(args->pOpenAllocation, args->NumAllocations);
    for (size_t i = 0; i < opened.size(); ++i) {
        const DXGKARGCB_GETHANDLEDATA query{opened[i].hAllocation, DXGK_HANDLE_ALLOCATION};
        const auto* allocation =
            static_cast<Allocation*>(adapter.kernel.DxgkCbGetHandleData(&query));
        opened[i].hDeviceSpecificAllocation =
            allocation != nullptr ? new (std::nothrow) Binding{*allocation} : nullptr;
        if (opened[i].hDeviceSpecificAllocation == nullptr) {
            for (const auto& done : opened.first(i))
                delete static_cast<Binding*>(done.hDeviceSpecificAllocation);
            return allocation == nullptr ? STATUS_INVALID_HANDLE : STATUS_NO_MEMORY;  // KMD-10
        }
    }
    adapter.counts.bindings += args->NumAllocations;
    return STATUS_SUCCESS;
}

NTSTATUS APIENTRY close_allocation(HANDLE device, const DXGKARG_CLOSEALLOCATION* args) {
    for (HANDLE binding : std::span(args->pOpenHandleList, args->NumAllocations))
        delete static_cast<Binding*>(binding);
    static_cast<Device*>(device)->adapter.counts.bindings -= args->NumAllocations;
    return STATUS_SUCCESS;
}

// ---- Commands

void write_address(void* dma_buffer, const D3DDDI_PATCHLOCATIONLIST& patch,
                   const DXGK_ALLOCATIONLIST& place) {
    auto* operand =
        reinterpret_cast<Operand*>(static_cast<std::byte*>(dma_buffer) + patch.PatchOffset);
    operand->segment = place.SegmentId;
    operand->address = static_cast<UINT64>(place.PhysicalAddress.QuadPart) + patch.AllocationOffset;
}

// An operand must name an allocation of the list, and stay inside it.
NTSTATUS check_operand(const Adapter& adapter, const Command& command, const Operand& operand,
                       const DXGK_ALLOCATIONLIST& listed) {
    DXGKARGCB_GETHANDLEDATA query{operand.allocation, DXGK_HANDLE_ALLOCATION};
    query.Flags.DeviceSpecific = true;
    const auto* binding = static_cast<Binding*>(adapter.kernel.DxgkCbGetHandleData(&query));
    if (binding == nullptr || binding != listed.hDeviceSpecificAllocation)
        return STATUS_INVALID_HANDLE;
    if (command.rows == 0) return STATUS_SUCCESS;

    const UINT64 end =
        operand.offset + UINT64{command.rows - 1} * operand.pitch + command.row_bytes;
    const bool rows_overlap = command.rows > 1 && operand.pitch < command.row_bytes;
    return end > binding->allocation.size || rows_overlap ? STATUS_PRIVILEGED_INSTRUCTION
                                                          : STATUS_SUCCESS;
}

NTSTATUS check_command(const Adapter& adapter, const Command& command,
                       const DXGK_ALLOCATIONLIST& destination, const DXGK_ALLOCATIONLIST& source) {
    switch (command.opcode) {
        case Opcode::fetch: return check_operand(adapter, command, command.source, source);
        case Opcode::copy:
            if (command.source.allocation == command.destination.allocation)
                return STATUS_ILLEGAL_INSTRUCTION;
            if (const NTSTATUS status = check_operand(adapter, command, command.source, source);
                !NT_SUCCESS(status))
                return status;
            break;
        case Opcode::fill:
            if ((command.destination.offset | command.destination.pitch | command.row_bytes) % 4 !=
                0)
                return STATUS_ILLEGAL_INSTRUCTION;
            break;
        default: return STATUS_ILLEGAL_INSTRUCTION;
    }
    if (!destination.WriteOperation) return STATUS_PRIVILEGED_INSTRUCTION;
    return check_operand(adapter, command, command.destination, destination);
}

// Copies the commands out of the user-mode driver's reach, and then checks them (KMD-11).
NTSTATUS APIENTRY render(HANDLE device, DXGKARG_RENDER* args) {
    const size_t count = args->CommandLength / sizeof(Command);
    if (args->CommandLength % sizeof(Command) != 0 || args->PatchLocationListInSize != 2 * count)
        return STATUS_INVALID_USER_BUFFER;
    if (args->DmaSize < args->CommandLength || args->PatchLocationListOutSize < 2 * count)
        return STATUS_GRAPHICS_INSUFFICIENT_DMA_BUFFER;
    auto* commands =
        static_cast<Command*>(std::memcpy(args->pDmaBuffer, args->pCommand, args->CommandLength));

    for (size_t i = 0; i < count; ++i) {
        const Command& command = commands[i];
        const UINT indices[] = {args->pPatchLocationListIn[2 * i].AllocationIndex,
                                args->pPatchLocationListIn[2 * i + 1].AllocationIndex};
        if (indices[0] >= args->AllocationListSize || indices[1] >= args->AllocationListSize)
            return STATUS_INVALID_HANDLE;
        const NTSTATUS status =
            check_command(static_cast<Device*>(device)->adapter, command,
                          args->pAllocationList[indices[0]], args->pAllocationList[indices[1]]);
        if (!NT_SUCCESS(status)) return status;

        // The kernel patches only if something moves, so write the addresses known now. Report
        // every reference all the same, built from what was checked.
        for (const UINT slot : {0U, 1U}) {
            D3DDDI_PATCHLOCATIONLIST& patch = *args->pPatchLocationListOut++;
            patch = {.AllocationIndex = indices[slot]};
            patch.Value = slot;
            patch.AllocationOffset = slot == 0 ? command.destination.offset : command.source.offset;
            patch.SplitOffset = static_cast<UINT>(i * sizeof(Command));
            patch.PatchOffset =
                patch.SplitOffset + static_cast<UINT>(slot == 0 ? offsetof(Command, destination)
                                                                : offsetof(Command, source));
            write_address(commands, patch, args->pAllocationList[indices[slot]]);
        }
    }
    args->pDmaBuffer = commands + count;
    return STATUS_SUCCESS;
}

// It overwrites and never adds, so it can be repeated (KMD-12).
NTSTATUS APIENTRY patch(HANDLE /*adapter*/, const DXGKARG_PATCH* args) {
    const std::span patches(args->pPatchLocationList + args->PatchLocationListSubmissionStart,
                            args->PatchLocationListSubmissionLength);
    for (const D3DDDI_PATCHLOCATIONLIST& each : patches)
        write_address(args->pDmaBuffer, each, args->pAllocationList[each.AllocationIndex]);
    return STATUS_SUCCESS;
}

// The hardware. It knows addresses, and nothing of handles.
NTSTATUS APIENTRY execute(HANDLE adapter, const VIDMM_EXECUTE* args) {
    const VIDMM_MINIPORT_SERVICES& kernel = static_cast<Adapter*>(adapter)->kernel;
    const auto rows_of = [](const Operand& operand) {
        return VIDMM_SEGMENT_ROWS{operand.segment, operand.pitch, operand.address};
    };
    const auto* commands = static_cast<const Command*>(args->pDmaBuffer);
    NTSTATUS status = STATUS_SUCCESS;
    for (size_t i = args->StartOffset / sizeof(Command);
         i < args->EndOffset / sizeof(Command) && NT_SUCCESS(status); ++i) {
        const Command& command = commands[i];
        if (command.opcode == Opcode::copy) {
            const VIDMM_COPY copy{rows_of(command.source), rows_of(command.destination),
                                  command.row_bytes, command.rows};
            status = kernel.pfnCopy(args->hEngine, &copy);
        } else if (command.opcode == Opcode::fill) {
            const VIDMM_FILL fill{rows_of(command.destination), command.row_bytes, command.rows,
                                  command.pattern};
            status = kernel.pfnFill(args->hEngine, &fill);
        }
    }
    return status;
}

}  // namespace
}  // namespace miniport

NTSTATUS APIENTRY open_miniport(VIDMM_OPENMINIPORT* args) {
    *args->pFuncs = {
        .pfnCloseAdapter = miniport::close_adapter,
        .pfnCreateDevice = miniport::create_device,
        .pfnDestroyDevice = miniport::destroy_device,
        .DxgkDdiQueryAdapterInfo = miniport::query_adapter_info,
        .DxgkDdiCreateAllocation = miniport::create_allocation,
        .DxgkDdiDestroyAllocation = miniport::destroy_allocation,
        .DxgkDdiOpenAllocation = miniport::open_allocation,
        .DxgkDdiCloseAllocation = miniport::close_allocation,
        .DxgkDdiRender = miniport::render,
        .DxgkDdiPatch = miniport::patch,
        .pfnExecute = miniport::execute,
        .DxgkDdiEscape = miniport::escape,
    };
    args->hAdapter = new (std::nothrow) miniport::Adapter{*args->pServices};
    return args->hAdapter != nullptr ? STATUS_SUCCESS : STATUS_NO_MEMORY;
}

}  // namespace vidmm::wddm::reference
