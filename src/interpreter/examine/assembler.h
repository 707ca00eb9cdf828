/* Predicts two changes that the assembler makes to a kernel's accesses to shared memory.
 *
 * It merges accesses to neighbouring words into one wider access, where it can prove the alignment.
 * And it replaces a branch around a few instructions with predicates, so that a warp issues those
 * instructions even when none of its lanes takes part. The rules follow what ptxas does for sm_90.
 */
#pragma once

#include "interpreter/kernel.h"

typedef struct {
    uint32_t first, end;
} SiteRange;

/* What becomes of one PTX instruction. All zeros means that it stays as it is. */
typedef struct {
    enum { SHARED_NONE, SHARED_LOAD, SHARED_STORE, SHARED_ABSORBED } shared;
    /* For an access that absorbs others: the merged size, and its own offset within those bytes. */
    uint8_t merged_size, merged_offset;
    /* For a branch: the instructions on each side that are predicated. */
    SiteRange when_taken, when_not_taken;
} AssembledSite;

/* Returns an item for each of the kernel's sites, which the caller frees, or NULL without memory.
 */
AssembledSite *assembler_predict(const MachineKernel *kernel);
