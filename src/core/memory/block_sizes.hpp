// How large blocks are, and what is too large to share one.
//
// Memory goes back to the budget in whole blocks, so a shared block is a small part of its budget.
// Where data cannot be paged out, room has to come from compaction, which leaves a gap of up to one
// allocation in each block. Only allocations of a thousandth of the budget share blocks there.
#pragma once

#include "core/memory/block.hpp"

namespace vidmm::core {

uint64_t largest_shared_block(const Budget& budget, uint32_t heap, PoolClass pool_class,
                              Limits limits = Limits::estimated);
// Anything larger gets an exclusive block.
uint64_t largest_shared_range(const Budget& budget, uint32_t heap, PoolClass pool_class);
// A quick lower bound on that.
bool is_always_shared(const Budget& budget, uint32_t heap, uint64_t size);
// Of a new shared block for the request. `room` is at least the request's size.
uint64_t next_block_size(const Budget& budget, const Pool& pool, const RangeRequest& request,
                         uint64_t room);

}  // namespace vidmm::core
