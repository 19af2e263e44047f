// Every part of a manager, wired together. Each is given only parts that come before it.
#pragma once

#include "core/calls/creation.hpp"
#include "core/calls/locks.hpp"
#include "core/calls/maintenance.hpp"
#include "core/calls/pins.hpp"
#include "core/calls/sharing.hpp"
#include "core/calls/stable_memory.hpp"
#include "core/calls/tickets.hpp"

namespace vidmm::core {

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): they are in the order of the layers.
struct Parts {
    // `desc` has been checked, and has its defaults filled in.
    Parts(HostMemory* host_memory, Device& gpu, const vidmm_manager_desc& desc)
        : config(desc), memory(host_memory), device(gpu) {}

    // Walks all tables and fails unless they agree. It is for tests, and takes time by their size.
    void validate() const;

    const vidmm_manager_desc config;  // Its pointers to arrays are not kept.
    HostMemory* const memory;
    Device& device;
    DeviceStatus status;
    // Recording threads read `status` all the time, so the lock has another cache line.
    alignas(64) Mutex mutex;
    Events events{config};

    // gpu and policy
    Timelines timelines{memory, device, config.queue_count};
    TransferQueues transfers{memory, timelines, config, device.topology()};
    Ranking ranking{memory, config.policy};

    // memory
    Budget budget{device, config.budget};
    Blocks blocks{
        memory, {device, timelines, events, budget}, (config.flags & VIDMM_MANAGER_NO_MOVES) == 0};
    Allocations allocations{memory, {device, timelines, blocks}};

    // resource
    alignas(64) ResourceTable resources{memory};
    References references{memory, {timelines, transfers, allocations, resources}};
    CleanCopies clean_copies{memory, {allocations, resources}};
    Backings backings{{timelines, ranking, allocations, resources, references, clean_copies}};

    // paging
    Reservations reservations{memory, {timelines, budget, blocks, resources, backings}};
    Purge purge{memory, {events, budget, blocks, resources, references, backings}};
    Placer placer{{device, timelines, transfers, budget, blocks, allocations, clean_copies,
                   reservations, purge}};
    Relocations relocations{memory,
                            {events, timelines, allocations, resources, references, backings}};
    Mover mover{memory,
                {device, events, timelines, transfers, blocks, allocations, resources, references,
                 clean_copies, backings, purge, placer, relocations}};
    BackgroundMoves background{memory,
                               {timelines, transfers, blocks, allocations, resources, references,
                                clean_copies, placer, mover}};
    Compactor compactor{
        memory, {device, transfers, budget, blocks, allocations, resources, references, mover}};
    const EvictionScanParts scan{transfers,   ranking,   budget,     blocks,
                                 allocations, resources, references, mover};
    Evictor evictor{memory,
                    {scan, timelines, ranking, budget, blocks, allocations, resources, references,
                     backings, purge, placer, mover, background, compactor}};
    EvacuationPlanner planner{
        memory,
        {timelines, ranking, budget, blocks, allocations, resources, references, placer, mover}};
    Evacuator evacuator{memory,
                        {timelines, ranking, budget, blocks, allocations, resources, references,
                         backings, purge, placer, mover, compactor, evictor}};
    RoomEstimator estimator{
        memory,
        {budget, blocks, allocations, resources, references, reservations, placer, compactor}};
    Reserver reserver{memory,
                      {timelines, budget, blocks, allocations, resources, references, reservations,
                       placer, mover, compactor, planner, evacuator, estimator}};
    RoomFinder room_finder{{timelines, budget, resources, references, reservations, purge, placer,
                            compactor, evictor, estimator, reserver}};
    Pager pager{memory,
                {device, events, transfers, ranking, budget, blocks, backings, reservations, placer,
                 mover, evictor, reserver, room_finder}};
    Promotion promotion{
        memory,
        {device, status, transfers, ranking, budget, blocks, allocations, resources, references,
         backings, reservations, placer, mover, background, evictor, reserver, pager}};
    Defragmenter defragmenter{
        memory,
        {timelines, transfers, budget, blocks, allocations, resources, placer, mover, planner}};

    // calls
    Layouts layouts{{timelines, transfers, resources, references, mover}};
    Streams streams{memory, {timelines, transfers, resources, references}};
    DeclaredLayouts declared_layouts{memory,
                                     {timelines, transfers, resources, references, streams}};
    Staging staging{{config, mutex, device, timelines, allocations, pager}};
    Mappings mappings{memory, {device, allocations, resources, staging}};
    Preconditions preconditions{
        {timelines, transfers, backings, background, pager, layouts, streams, mappings}};
    Readbacks readbacks{memory, {timelines, resources, references, staging}};
    Copies copies{{device, timelines, transfers, blocks, allocations, references, clean_copies,
                   layouts, staging, mappings, readbacks}};
    LateUploads late_uploads{memory,
                             {timelines, transfers, resources, references, staging, copies}};
    Rings rings{memory,
                {config, device, timelines, allocations, resources, references, backings, placer,
                 mover, pager}};
    Dynamic dynamic{memory,
                    {config, events, timelines, allocations, resources, references, backings, purge,
                     mover, pager, preconditions, rings}};
    Downloads downloads{{device, timelines, allocations, resources, references, mover, layouts,
                         staging, mappings, preconditions, readbacks, copies}};
    Uploads uploads{
        memory,
        {device, status, events, timelines, transfers, resources, references, placer, mover, pager,
         streams, layouts, staging, preconditions, copies, dynamic, late_uploads}};
    Locks locks{{device, status, events, timelines, transfers, allocations, references, backings,
                 pager, layouts, staging, mappings, preconditions, copies, dynamic, downloads}};
    Ownership ownership{memory,
                        {timelines, transfers, resources, references, clean_copies, mover, mappings,
                         preconditions, readbacks}};
    Pins pins{{events, resources, clean_copies, backings, pager, layouts, preconditions}};
    Offers offers{{config, events, resources, backings, purge, mappings, readbacks}};
    Sets sets{{timelines, budget, resources, references, clean_copies, backings, pager, layouts,
               streams, declared_layouts, mappings, preconditions, readbacks, copies}};
    Sharing sharing{
        {timelines, transfers, resources, references, preconditions, readbacks, offers}};
    Batches batches{
        memory,
        {status, events, timelines, allocations, resources, references, backings, relocations,
         pager, promotion, layouts, declared_layouts, preconditions, copies, late_uploads, rings}};
    Tickets tickets{{config, device, events, timelines, transfers, resources, references, streams,
                     declared_layouts, mappings, late_uploads, rings, batches}};
    ResourceCalls resource_calls{{device.topology(), events, timelines, ranking, blocks,
                                  allocations, resources, references, backings, relocations,
                                  mappings, readbacks, offers, sets}};
    Creation creation{
        memory,
        {device, events, transfers, ranking, budget, blocks, allocations, resources, backings,
         reservations, placer, mover, room_finder, pager, rings, resource_calls}};
    StableMemory stable_memory{{device, events, timelines, transfers, blocks, resources, references,
                                placer, mover, evictor, resource_calls, creation}};
    Maintenance maintenance{{config,     status,       events,   timelines,   transfers,
                             ranking,    budget,       blocks,   allocations, resources,
                             references, reservations, purge,    placer,      relocations,
                             background, evacuator,    reserver, promotion,   defragmenter,
                             streams,    readbacks,    rings,    downloads,   ownership}};
};

}  // namespace vidmm::core
