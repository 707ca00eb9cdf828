/* Compiles recipes into kernels, caches them, and launches them. */
#pragma once

#include "core/code/loaded_program.h"
#include "maths/recipe.h"

#define BLOCK_THREADS 256

typedef struct Generated Generated;

/* Finds the recipe's kernels in the cache, or else compiles and loads them. The cache owns *out,
 * and a later call may drop it. */
bool generate(const Maths *maths, const Recipe *recipe, Generated **out, Error *err);

/* The two halves of generate. The first does not wait for the compiler, so that several kernels can
 * compile side by side. `formula` is the recipe's, for the message if the compile fails, or NULL.
 */
bool generate_start(const Maths *maths, const Recipe *recipe, Generated **out, Error *err);
bool generate_finish(const Maths *maths, Generated *generated, const Formula *formula, Error *err);
bool generated_is_finished(const Generated *generated);

/* These two do what generate_start and generate do. But if there is no compiler, and a pack lacks
 * the kernels, they succeed and set *out to NULL. The caller then uses general ones (maths.h). */
bool generate_start_if_available(const Maths *maths, const Recipe *recipe, Generated **out,
                                 Error *err);
bool generate_if_available(const Maths *maths, const Recipe *recipe, Generated **out, Error *err);
/* Adds the recipe's kernels to the pack that is being baked. */
bool generate_for_pack(const Maths *maths, const Recipe *recipe, Error *err);

/* Kernels are numbered from 0, in the order of their file. */
const KernelInfo *generated_kernel(const Generated *generated, size_t index);

typedef struct {
    size_t kernel;
    uint64_t threads;
    const void *const *values; /* one for each parameter that comes before the plan's own */
    const FormulaPlan
        *plan;          /* supplies the last parameters: see kernels/formula.cuh; may be NULL */
    Buffer *buffers[6]; /* the buffers that `values` point into, followed by NULLs */
    Buffer *input;      /* one more that is only read; may be NULL */
    uint32_t block;     /* threads in a block; 0 for BLOCK_THREADS */
    uint32_t shared;    /* bytes of dynamic shared memory */
} GeneratedLaunch;

/* The kernel may write to no buffers but job->buffers. */
bool generated_launch(const Maths *maths, Generated *generated, const GeneratedLaunch *job,
                      Error *err);
