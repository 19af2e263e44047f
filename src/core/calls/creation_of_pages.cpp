// The part of Creation that makes stable resources and their pages.
#include "core/calls/creation.hpp"
#include "core/paging/page_binds.hpp"

namespace vidmm::core {
namespace {

Spec page_spec(Resource& whole, uint64_t offset) {
    const Description& own = whole.description;
    Spec spec{.residence = VIDMM_PREFERRED,
              .priority = static_cast<vidmm_priority>(own.priority),
              .gpu_can_write = own.gpu_can_write,
              .requirements = {.size = std::min(kPageSize, own.requirements.size - offset),
                               .alignment = own.requirements.alignment,
                               .fills_alignment = true,
                               .accepted_types = own.requirements.accepted_types}};
    spec.whole = &whole;
    spec.page_offset = offset;
    return spec;
}

}  // namespace

Placement Creation::prepare_page(const Spec& spec) const {
    Placement placement = prepare(spec);
    placement.description.set_transfer_queue(spec.whole->description.transfer_queue);
    return placement;
}

Outcome Creation::add_page(const Spec& spec, Placement& placement, const CallContext& context) {
    vidmm_resource page = 0;
    VIDMM_TRY(create(spec, placement, page, context));
    spec.whole->page_table().pages[spec.page_offset / kPageSize] = &resources_[index_of(page)];
    return {};
}

Outcome Creation::add_pages(Resource& whole, ByteRange bytes, std::optional<Restraint> restraint,
                            const CallContext& context) {
    PageTable& table = whole.page_table();
    const uint64_t first = bytes.begin / kPageSize;
    for (uint64_t number = first, end = first + table.covering(bytes).size(); number < end;
         ++number) {
        if (table.pages[number] != nullptr) continue;
        Spec spec = page_spec(whole, number * kPageSize);
        spec.restraint = restraint;
        Placement placement = prepare_page(spec);
        VIDMM_TRY(add_page(spec, placement, context));
    }
    return {};
}

Outcome Creation::allocate_restrained(const Restraint& restraint, const Resource& resource,
                                      Placement& placement, const CallContext& context,
                                      HeldAllocation& allocation) {
    VIDMM_TRY(pager_.allocate(placement, resource, restraint, context, allocation));
    Block& block = *allocation->block;
    if (!restraint.wants_zeros || !block.has_been_used ||
        !has_bit(device_.topology().slice_types, block.type))
        return {};
    const uint32_t queue = resource.description.transfer_queue;
    transfers_.reserve(queue, 2);
    blocks_.make_spanning_buffer(block);
    const Transfer clear{.kind = Transfer::Kind::clear,
                         .to = Location{allocation.get()}.endpoint(),
                         .footprint = {.size = allocation->range_size()}};
    allocation->last_use = transfers_.push(queue, clear, allocation->last_use);
    return {};
}

void Creation::make_page(Resource& page) noexcept {
    // A page is never without storage, since its objects have to stay bound.
    page.allocation->has_contents = true;
    ResourceTable::make_alive(page, state::kPage);
    backings_.refresh(page);
}

void Creation::bind_to_pages(Resource& whole, const SparseObject& object) {
    PageTable& table = whole.page_table();
    const std::span<Resource* const> pages = table.covering(object.bytes);
    transfers_.reserve(whole.description.transfer_queue, pages.size());
    table.objects.push_back(object);
    for (Resource* page : pages) {
        whole.ready = whole.last_use = page->ready = page->last_use =
            bind_page(transfers_, *page, {&object, 1}, page->backing(), page->last_use);
    }
}

Outcome Creation::add_all_pages(Resource& whole, const CallContext& context) {
    const size_t count = whole.page_table().pages.size();
    if (count == 1) return add_pages(whole, kAllBytes, {}, context);
    Vector<Placement> placements(memory_);
    placements.reserve(count);
    for (uint64_t number = 0; number < count; ++number)
        placements.push_back(prepare_page(page_spec(whole, number * kPageSize)));
    Vector<HeldAllocation> allocations(memory_);
    VIDMM_TRY(pager_.allocate_pages(whole, placements, context, allocations));
    for (uint64_t number = 0; number < count; ++number) {
        Spec spec = page_spec(whole, number * kPageSize);
        spec.storage = allocations[number].get();
        VIDMM_TRY(add_page(spec, placements[number], context));
    }
    return {};
}

// A destroyed buffer keeps its addresses until it has retired.
Outcome Creation::await_addresses(const Resource& whole) const {
    uint64_t left = device_.topology().sparse_address_space;
    uint64_t retiring = 0;
    Outcome wait;
    blocks_.for_each([&](const Block& block) {
        if (!block.is_sparse) return;
        allocations_.for_each_in(block, [&](const Allocation& buffer) {
            if (buffer.is_attached()) {
                left = minus(left, block.size);
                return;
            }
            retiring += block.size;
            wait = buffer.open_batches() != 0 ? Outcome::submit_first()
                                              : Outcome::wait_for(buffer.last_use);
        });
    });
    if (whole.size() > left) {
        fail(VIDMM_ERROR_BAD_SIZE, "%s has %llu bytes, and %llu of sparseAddressSpaceSize are left",
             describe(whole).data(), ull(whole.size()), ull(left));
    }
    return whole.size() + retiring > left ? wait : Outcome{};
}

Outcome Creation::place_stable(Resource& whole, Placement& placement, const CallContext& context) {
    MemoryRequirements& needs = whole.description.requirements;
    if (whole.description.kind == VIDMM_KIND_BUFFER) {
        VIDMM_TRY(await_addresses(whole));
        placement.make_object();
        needs = placement.description.requirements;
    }
    // Pages are copied through the buffers that span their blocks.
    needs.accepted_types &= device_.topology().slice_types;
    if (placer_.types_for(whole.description) == 0 || needs.alignment > kPageSize)
        fail_on(whole, VIDMM_ERROR_NOT_SUPPORTED, "cannot be bound to pages on this device");
    Owned<PageTable>& table = resources_.extra(whole).page_table;
    table = make_owned<PageTable>(memory_, memory_);
    table->pages.resize((needs.size + kPageSize - 1) / kPageSize);
    if (whole.description.kind == VIDMM_KIND_MEMORY) return {};

    VIDMM_TRY(add_all_pages(whole, context));
    // Nothing may fail once a bind names the buffer.
    table->objects.reserve(1);
    transfers_.reserve(whole.description.transfer_queue, table->pages.size());
    const Block& addresses = blocks_.add_sparse(
        device_.topology().best_type(VIDMM_INTENT_GPU, needs.accepted_types), needs.size);
    const HeldAllocation allocation =
        placer_.bind(placement, blocks_.take_at(addresses.first_range, needs.size, 1));
    mover_.attach(whole, *allocation);
    bind_to_pages(whole, {.handle = allocation->object, .bytes = {0, needs.size}});
    return {};
}

}  // namespace vidmm::core
