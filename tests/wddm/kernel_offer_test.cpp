#include "wddm/kernel_rig.hpp"

namespace vidmm::wddm::test {
namespace {

using KernelOffers = KernelRig;

TEST_F(KernelOffers, AnOfferWaitsBehindSubmittedWorkWithoutBlocking) {
    const D3DKMT_HANDLE cache = put(allocate(Placement::local), 1);
    const D3DKMT_HANDLE copy = allocate();
    ASSERT_EQ(render({{copy, cache}}), S_OK);
    ASSERT_EQ(offer(cache), S_OK);
    EXPECT_GT(gpu.host()->pending(0), 0U);
    EXPECT_EQ(lock(cache).result, E_INVALIDARG);
    EXPECT_EQ(render({{0, cache}}), E_INVALIDARG);
    ASSERT_EQ(kernel->trim(), S_OK);
    EXPECT_TRUE(reclaim(cache));
    EXPECT_EQ(get(copy), 1);
}

TEST_F(KernelOffers, AListEntryOffersOnceItsBufferHasRun) {
    const D3DKMT_HANDLE cache = put(allocate(Placement::local), 1);
    const D3DKMT_HANDLE copy = allocate();
    ASSERT_EQ(render({{copy, cache, D3DDDI_OFFER_PRIORITY_LOW << 2}}), S_OK);
    ASSERT_EQ(kernel->trim(), S_OK);
    EXPECT_TRUE(reclaim(cache));
    EXPECT_EQ(get(copy), 1);
}

TEST_F(KernelOffers, LowGoesBeforeNormalBeforeHigh) {
    constexpr UINT kSize = 8 * kMiB;
    ASSERT_EQ(kernel->set_budget(uint64_t{3} * kSize), S_OK);
    const std::array priorities{D3DDDI_OFFER_PRIORITY_HIGH, D3DDDI_OFFER_PRIORITY_LOW,
                                D3DDDI_OFFER_PRIORITY_NORMAL};
    std::array<D3DKMT_HANDLE, 3> caches{};
    for (D3DKMT_HANDLE& cache : caches)
        ASSERT_EQ(render({{cache = allocate(Placement::local, kSize), put(allocate(), 1)}}), S_OK);
    ASSERT_EQ(kernel->wait(), S_OK);
    for (size_t i = 0; i < 3; ++i) ASSERT_EQ(offer(caches[i], priorities[i]), S_OK);

    ASSERT_EQ(render({{0, allocate(Placement::local, kSize)}}), S_OK);
    EXPECT_EQ(stats().discarded_bytes, kSize);
    EXPECT_TRUE(reclaim(caches[1]));
    ASSERT_EQ(render({{0, allocate(Placement::local, kSize)}}), S_OK);
    EXPECT_TRUE(reclaim(caches[2]));
    EXPECT_FALSE(reclaim(caches[0]));
    EXPECT_EQ(get(caches[0]), 1);
}

TEST_F(KernelOffers, AResourceIsDiscardedIfAnyOfItsAllocationsIs) {
    HANDLE view = kernel->add_view(*device, false);
    const D3DKMT_HANDLE first = put(allocate(Placement::local, 4096, view), 1);
    const D3DKMT_HANDLE second = put(allocate(Placement::local, 4096, view), 2);
    BOOL discarded = TRUE;
    ASSERT_EQ(kernel->offer(*device, {&view, nullptr, 1, D3DDDI_OFFER_PRIORITY_AUTO}), S_OK);
    ASSERT_EQ(kernel->reclaim(*device, {&view, nullptr, &discarded, 1}), S_OK);
    EXPECT_EQ(discarded, FALSE);

    ASSERT_EQ(offer(first), S_OK);
    ASSERT_EQ(kernel->trim(), S_OK);
    ASSERT_EQ(offer(second), S_OK);
    ASSERT_EQ(kernel->reclaim(*device, {&view, nullptr, &discarded, 1}), S_OK);
    EXPECT_EQ(discarded, TRUE);
    EXPECT_EQ(get(second), 2);
}

TEST_F(KernelOffers, BadInputIsRefusedAndChangesNothing) {
    HANDLE view = kernel->add_view(*device, false);
    const D3DKMT_HANDLE handle = put(allocate(Placement::local, 4096, view), 1);
    const std::array with_stranger{handle, D3DKMT_HANDLE{12345}};
    EXPECT_EQ(offer(handle, D3DDDI_OFFER_PRIORITY_NONE), E_INVALIDARG);
    EXPECT_EQ(kernel->offer(*device, {&view, &handle, 1, D3DDDI_OFFER_PRIORITY_LOW}), E_INVALIDARG);
    EXPECT_EQ(kernel->offer(*device, {nullptr, nullptr, 1, D3DDDI_OFFER_PRIORITY_LOW}),
              E_INVALIDARG);
    EXPECT_EQ(kernel->offer(*device, {nullptr, with_stranger.data(), 2, D3DDDI_OFFER_PRIORITY_LOW}),
              E_INVALIDARG);
    EXPECT_EQ(kernel->reclaim(*device, {nullptr, &handle, nullptr, 1}), E_INVALIDARG);
    ASSERT_EQ(kernel->trim(), S_OK);
    EXPECT_EQ(lock(handle).data[0], 1);
    EXPECT_EQ(offer(handle), E_INVALIDARG);
}

TEST_F(KernelOffers, PrioritiesMapOntoTheManagersFive) {
    const D3DKMT_HANDLE handle = allocate(Placement::local);
    for (const auto& [given, wanted] :
         {std::pair{1U, VIDMM_PRIORITY_MINIMUM},
          {D3DDDI_ALLOCATIONPRIORITY_LOW, VIDMM_PRIORITY_LOW},
          {D3DDDI_ALLOCATIONPRIORITY_NORMAL + 1, VIDMM_PRIORITY_NORMAL},
          {D3DDDI_ALLOCATIONPRIORITY_HIGH, VIDMM_PRIORITY_HIGH},
          {UINT32_MAX, VIDMM_PRIORITY_MAXIMUM}}) {
        D3DDDICB_SETPRIORITY args{nullptr, 1, &handle, &given};
        ASSERT_EQ(cb.pfnSetPriorityCb(device, &args), S_OK);
        vidmm_resource_info info{.struct_size = sizeof(info)};
        vidmm_query(kernel->manager(), kernel->allocations(*device).at(0).buffer, &info);
        EXPECT_EQ(info.priority, wanted);
    }
}

TEST_F(KernelOffers, AResourceIsAsResidentAsItsLeastResidentAllocation) {
    HANDLE view = kernel->add_view(*device, false);
    const std::array handles{allocate(Placement::local, 4096, view),
                             allocate(Placement::aperture, 4096, view)};
    ASSERT_EQ(render({{handles[0], handles[1]}}), S_OK);
    std::array<D3DDDI_RESIDENCYSTATUS, 2> found{};
    ASSERT_EQ(kernel->query_residency(*device, {nullptr, 2, handles.data(), found.data()}), S_OK);
    EXPECT_EQ(found, (std::array{D3DDDI_RESIDENCYSTATUS_RESIDENTINGPUMEMORY,
                                 D3DDDI_RESIDENCYSTATUS_RESIDENTINSHAREDMEMORY}));
    ASSERT_EQ(kernel->query_residency(*device, {view, 0, nullptr, found.data()}), S_OK);
    EXPECT_EQ(found[0], D3DDDI_RESIDENCYSTATUS_RESIDENTINSHAREDMEMORY);

    ASSERT_EQ(offer(handles[0]), S_OK);
    ASSERT_EQ(kernel->trim(), S_OK);
    ASSERT_EQ(kernel->query_residency(*device, {view, 0, nullptr, found.data()}), S_OK);
    EXPECT_EQ(found[0], D3DDDI_RESIDENCYSTATUS_NOTRESIDENT);
}

}  // namespace
}  // namespace vidmm::wddm::test
