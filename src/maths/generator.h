/* Compiles recipes into kernels, caches them, and launches them. */
#pragma once

#include "core/code/loaded_program.h"
#include "maths/recipe.h"

#define BLOCK_THREADS 256
#define PACK_BYTES 16 /* a "pack" is the run of elements that one instruction loads or stores */

typedef struct Generated Generated;

/* Finds the recipe's kernels in the cache, or else compiles and loads them. The cache owns *out,
 * and a later call may drop it. */
bool generate(const Maths *maths, const Recipe *recipe, Generated **out, Error *err);

/* Kernels are numbered from 0, in the order of their file. */
const KernelInfo *generated_kernel(const Generated *generated, size_t index);

typedef struct {
    size_t kernel;
    uint64_t threads;
    const void *const *values; /* one for each parameter that comes before the operands */
    const Formula *formula;    /* supplies the operands; may be NULL */
    Buffer *buffers[6];        /* the buffers that `values` point into, followed by NULLs */
    uint32_t block;            /* threads in a block; 0 for BLOCK_THREADS */
    uint32_t shared;           /* bytes of dynamic shared memory */
} GeneratedLaunch;

bool generated_launch(const Maths *maths, Generated *generated, const GeneratedLaunch *job,
                      Error *err);

/* The most elements that a pack can have, given the size and alignment of every array operand and,
 * unless out_type is NULL, of the output. */
int pack_width(const Formula *formula, const Type *out_type, uint64_t out_address);

bool arrays_overlap(const Array *a, const Array *b);

/* Allocates an array of the model's dtype and shape, which borrows the model's extents. The caller
 * releases it with array_drop. */
bool array_like(const Array *model, Array *out, Error *err);
