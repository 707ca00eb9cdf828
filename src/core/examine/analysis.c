#include "core/examine/analysis.h"

#include <inttypes.h>
#include <stdio.h>

enum { SECTOR = 32 };

bool examine_analyze(const ExaminedLaunch *launch, Analysis *out, Error *err)
{
    Replica *replica = &out->replica;
    MachineAccess access;
    if (!replica_create(launch, REPLICA_COUNTED, replica, err))
        return false;
    ArrayFiller filler = { copies_fill, &replica->copies };
    if (!dim3_is_empty(replica->launch.grid) &&
        !machine_count_costs(replica->machine, &replica->launch, filler, &out->costs, &access, err))
        return replica_explain(replica, &access, err);
    return find_figures(launch, replica, &out->figures, err);
}

void analysis_free(Analysis *analysis)
{
    LIST_FREE(analysis->costs.lines);
    replica_free(&analysis->replica);
}

static bool warps_span_rows(Dim3 block)
{
    return block.x < MACHINE_WARP_SIZE && dim3_total(block) > block.x;
}

static bool uses_shared_memory(const Analysis *analysis)
{
    return analysis->replica.info.shared_size || analysis->replica.launch.dynamic_shared;
}

static const char *global_advice(const Analysis *analysis, AccessPattern pattern, uint64_t distance)
{
    Dim3 block = analysis->replica.launch.block;
    if (pattern.lanes <= MACHINE_WARP_SIZE / 8 && dim3_total(block) >= MACHINE_WARP_SIZE)
        return "only a few threads of a warp take part, as at the edge of a tile, so there is "
               "little to gain";
    if (!pattern.is_regular)
        return "neighbouring threads use scattered addresses; reorder the data or the work so that "
               "they use neighbouring elements";
    if (distance > SECTOR)
        return uses_shared_memory(analysis)
                   ? "make threadIdx.x the last index"
                   : "make threadIdx.x the last index, or go through a tile in shared memory";
    if (distance > pattern.size)
        return "keep each field in an array of its own, or move a whole element at once, as a "
               "float2 or a float4 does";
    if (warps_span_rows(block))
        return "a warp spans several rows, and uses only a part of a sector in each; make the "
               "block 32 threads wide";
    return "a warp's elements do not start at a multiple of 32 bytes; pad the rows, or shift the "
           "index";
}

static const char *shared_advice(AccessPattern pattern, uint64_t distance, Dim3 block)
{
    /* An odd number of elements between threads takes one row of them to different banks. */
    if (pattern.is_regular && distance / pattern.size % 2 && warps_span_rows(block))
        return "no row of the block has a conflict, but a warp spans several rows, which share "
               "banks; make the block and its tile 32 wide";
    if (!pattern.is_regular || distance <= pattern.size)
        return "several threads use different words of one bank; pad the array's rows, or reorder "
               "it so that neighbouring threads use neighbouring words";
    if (distance >= 8 * (uint64_t)pattern.size)
        return "they meet in the same banks, so pad the tile's rows by one element, as in "
               "tile[32][33]";
    return "they meet in the same banks, so give neighbouring threads neighbouring elements, or "
           "pad the array by one element in every 32";
}

Description analysis_launch_hint(const Analysis *analysis)
{
    Description hint = { "" };
    const MachineLaunch *launch = &analysis->replica.launch;
    uint64_t threads = dim3_total(launch->block), lanes = round_up(threads, MACHINE_WARP_SIZE);
    if (dim3_total(launch->grid) > 1 && lanes - threads >= lanes / 4)
        snprintf(hint.text, sizeof hint.text,
                 "each block leaves %" PRIu64 " of its %" PRIu64
                 " lanes idle; give it a multiple of 32 threads, such as 256",
                 lanes - threads, lanes);
    return hint;
}

Description analysis_hint(const Analysis *analysis, const LineCost *line)
{
    Description hint = { "" };
    if (line->kind == COST_BRANCH) {
        if (line->cost - line->edge_splits > line->requests / 10)
            snprintf(hint.text, sizeof hint.text,
                     "the threads of a warp go different ways here, and the ways run one after the "
                     "other; make the condition the same for each 32 neighbouring threads");
        return hint;
    }
    if (line->cost - line->ideal <= line->ideal / 10)
        return hint;
    AccessPattern pattern = line->pattern;
    uint64_t distance = (uint64_t)llabs(pattern.stride);
    const char *advice = line->kind <= COST_GLOBAL_STORE
                             ? global_advice(analysis, pattern, distance)
                             : shared_advice(pattern, distance, analysis->replica.launch.block);
    if (pattern.is_regular && distance > pattern.size)
        snprintf(hint.text, sizeof hint.text,
                 "neighbouring threads are %" PRIu64 " bytes apart; %s", distance, advice);
    else
        snprintf(hint.text, sizeof hint.text, "%s", advice);
    return hint;
}
