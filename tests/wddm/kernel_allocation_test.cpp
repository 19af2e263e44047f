#include "wddm/kernel_rig.hpp"

namespace vidmm::wddm::test {
namespace {

using KernelAllocations = KernelRig;

TEST_F(KernelAllocations, OnlyARuntimeHandleMakesAKernelResource) {
    std::array<D3DDDI_ALLOCATIONINFO, 2> infos{};
    D3DDDICB_ALLOCATE args{};
    ASSERT_EQ(try_allocate(args, infos, Placement::local), S_OK);
    EXPECT_EQ(args.hKMResource, 0U);
    EXPECT_NE(infos[0].hAllocation, infos[1].hAllocation);

    args.hResource = kernel->add_view(*device, false);
    ASSERT_EQ(try_allocate(args, infos, Placement::local), S_OK);
    EXPECT_NE(args.hKMResource, 0U);
    EXPECT_EQ(miniport_records().resources, 1U);

    args.hResource = &args;
    EXPECT_EQ(try_allocate(args, infos, Placement::local), E_INVALIDARG);
}

TEST_F(KernelAllocations, AnAdditionBringsBackTheMiniportsResourceAndReplacesPrivateData) {
    HANDLE view = kernel->add_view(*device, false);
    std::vector<HANDLE> records;
    after_create = [&](DXGKARG_CREATEALLOCATION& args) {
        records.push_back(args.Flags.Resource ? args.hResource : nullptr);
    };
    allocate(Placement::local, 4096, view);
    std::array<D3DDDI_ALLOCATIONINFO, 3> infos{};
    D3DDDICB_ALLOCATE args{.hResource = view};
    ASSERT_EQ(try_allocate(args, infos, Placement::local), S_OK);
    EXPECT_NE(records[0], nullptr);
    EXPECT_EQ(records[0], records[1]);

    const kernel::Bytes& data = device->views.at(view).resource->private_data;
    reference::ResourceInfo kept{};
    ASSERT_TRUE(reference::read_private_data(data.data(), static_cast<UINT>(data.size()), kept));
    EXPECT_EQ(kept.mips, 3U);
}

TEST_F(KernelAllocations, FreeingByListLeavesTheResourceAndByHandleEndsIt) {
    HANDLE view = kernel->add_view(*device, false);
    const D3DKMT_HANDLE first = allocate(Placement::local, 4096, view);
    EXPECT_EQ(free(first), S_OK);
    EXPECT_EQ(free(first), E_INVALIDARG);
    EXPECT_EQ(miniport_records().resources, 1U);

    allocate(Placement::local, 4096, view);
    const D3DKMT_HANDLE bystander = allocate();
    const D3DDDICB_DEALLOCATE args{view, 1, &bystander};
    EXPECT_EQ(cb.pfnDeallocateCb(device, &args), S_OK);
    EXPECT_EQ(miniport_records().resources, 0U);
    EXPECT_EQ(miniport_records().allocations, 1U);
    EXPECT_EQ(miniport_records().bindings, 1U);
}

TEST_F(KernelAllocations, FreedMemoryOutlivesTheWorkThatNamesIt) {
    const D3DKMT_HANDLE source = put(allocate(), 7);
    const D3DKMT_HANDLE copy = allocate();
    ASSERT_EQ(render({{copy, source}}), S_OK);
    ASSERT_EQ(free(source), S_OK);
    for (int i = 0; i < 8; ++i) put(allocate(), 9);
    EXPECT_GT(gpu.host()->pending(0), 0U);
    EXPECT_EQ(get(copy), 7);
}

TEST_F(KernelAllocations, AFullSegmentIsNoErrorButTooLargeASizeIs) {
    ASSERT_EQ(kernel->set_budget(uint64_t{4} * kMiB), S_OK);
    std::vector<D3DKMT_HANDLE> all;
    for (BYTE i = 0; i < 8; ++i) all.push_back(put(allocate(Placement::local, kMiB), i));
    for (BYTE i = 0; i < 8; ++i) EXPECT_EQ(get(all[i]), i);

    after_create = [](DXGKARG_CREATEALLOCATION& args) { args.pAllocationInfo[0].Size = SIZE_MAX; };
    D3DDDICB_ALLOCATE args{};
    D3DDDI_ALLOCATIONINFO info{};
    EXPECT_EQ(try_allocate(args, {&info, 1}, Placement::local), D3DDDIERR_OUTOFVIDEOMEMORY);
    EXPECT_EQ(miniport_records().allocations, 8U);
}

TEST_F(KernelAllocations, SizesAreRoundedToPages) {
    after_create = [](DXGKARG_CREATEALLOCATION& args) { args.pAllocationInfo[0].Size = 4097; };
    allocate();
    EXPECT_EQ(kernel->allocations(*device).at(0).info.Size, 8192U);
}

TEST_F(KernelAllocations, HandleCallbacksWalkBetweenResourcesAndAllocations) {
    DXGKARG_CREATEALLOCATION created{};
    HANDLE second_record = nullptr;
    after_create = [&](DXGKARG_CREATEALLOCATION& args) {
        created = args;
        second_record = args.pAllocationInfo[args.NumAllocations - 1].hAllocation;
    };
    const auto data = [](D3DKMT_HANDLE handle, DXGK_HANDLE_TYPE type,
                         bool is_device_specific = false) {
        DXGKARGCB_GETHANDLEDATA args{handle, type};
        args.Flags.DeviceSpecific = is_device_specific;
        return services->DxgkCbGetHandleData(&args);
    };
    D3DKMT_HANDLE parent = 1;
    before_open = [&](const DXGKARG_OPENALLOCATION& args) {
        parent = services->DxgkCbGetHandleParent(args.pOpenAllocation[0].hAllocation);
        if (parent == 0) return;
        for (UINT i = 0; i < 3; ++i) {
            const DXGKARGCB_ENUMHANDLECHILDREN child{parent, i};
            EXPECT_EQ(services->DxgkCbEnumHandleChildren(&child),
                      i < 2 ? args.pOpenAllocation[i].hAllocation : 0);
        }
        EXPECT_EQ(data(parent, DXGK_HANDLE_RESOURCE), created.hResource);
        EXPECT_EQ(data(args.pOpenAllocation[1].hAllocation, DXGK_HANDLE_ALLOCATION), second_record);
        EXPECT_EQ(data(parent, DXGK_HANDLE_RESOURCE, true), nullptr);
        EXPECT_EQ(data(parent, DXGK_HANDLE_ALLOCATION), nullptr);
    };
    allocate();
    EXPECT_EQ(parent, 0U);
    std::array<D3DDDI_ALLOCATIONINFO, 2> infos{};
    D3DDDICB_ALLOCATE args{.hResource = kernel->add_view(*device, false)};
    ASSERT_EQ(try_allocate(args, infos, Placement::local), S_OK);
    EXPECT_EQ(parent, args.hKMResource);
}

TEST_F(KernelAllocations, ASharedResourceLivesAsLongAsItsLastView) {
    HANDLE original = kernel->add_view(*device, true);
    const D3DKMT_HANDLE handle = allocate(Placement::local, 4096, original);
    kernel::Device& other = add_device();
    HANDLE view = kernel->add_view(other, true);
    kernel::SharedAllocations opened;
    ASSERT_EQ(kernel->open_shared(other, view, kernel->resource_handle(*device, original), opened),
              S_OK);
    EXPECT_EQ(opened.allocations.at(0).PrivateDriverDataSize, sizeof(reference::SurfaceInfo));
    EXPECT_EQ(miniport_records().bindings, 2U);

    D3DDDICB_LOCK lock{.hAllocation = handle};
    lock.Flags.LockEntire = true;
    EXPECT_EQ(cb.pfnLockCb(&other, &lock), E_INVALIDARG);
    EXPECT_EQ(kernel->deallocate(*device, {original}), S_OK);
    EXPECT_EQ(kernel->deallocate(*device, {original}), E_INVALIDARG);
    EXPECT_EQ(miniport_records().allocations, 1U);
    EXPECT_EQ(kernel->deallocate(other, {view}), S_OK);
    EXPECT_EQ(miniport_records().allocations, 0U);
}

TEST_F(KernelAllocations, CallbacksThatTheKernelLacksSaySo) {
    D3DDDI_MAKERESIDENT args{};
    EXPECT_EQ(cb.pfnMakeResidentCb(device, &args), E_NOTIMPL);
    EXPECT_EQ(cb.pfnAllocateCb(device, nullptr), E_INVALIDARG);
}

}  // namespace
}  // namespace vidmm::wddm::test
