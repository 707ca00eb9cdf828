/* What the algorithms share in planning their launches. */
#pragma once

#include "maths/algorithms/algorithms.h"
#include "maths/generator.h"

#define WARP_THREADS 32
#define WIDEST_WORD 16

/* The recipe for a file of kernels/algorithms, with an array of macros. */
#define RECIPE(name, list) \
    ((Recipe){ .file = "algorithms/" name, .macros = (list), .macro_count = COUNT_OF(list) })

/* The C++ type in which a kernel reads a number. A bool array may hold any byte. */
static inline const char *element_type_name(const Type *dtype)
{
    return dtype->kind == TYPE_BOOL ? "gpulua::Byte" : stored_type_name(dtype);
}

bool clear_span(const Maths *maths, Span span, Error *err);

/* Launches a kernel that has a block of BLOCK_THREADS for each tile, and takes a SumTree
 * (kernels/algorithms/tile_sums.cuh). `tree` is that argument among the job's values, which this
 * sets. The job must have room for one more buffer. */
bool launch_with_sum_tree(const Maths *maths, Generated *generated, GeneratedLaunch *job,
                          uint64_t *tree, Error *err);

/* The widest word, up to WIDEST_WORD bytes, that divides all the sizes and addresses whose bits are
 * joined in `bits`. */
size_t word_size(uint64_t bits);
/* The C++ type in which a kernel moves a word of that size. */
const char *word_type_name(size_t size);

/* take.c: gives the pack that is being baked the general kernel of maths_copy_picked. */
bool bake_take(const Maths *maths, const Array *array, const Type *position,
               CopyDirection direction, Error *err);

/* Sets the threads and the block of a kernel that counts with kernels/algorithms/counts.cuh, for an
 * array whose rows have bins of their own. Returns how many blocks share each row. */
uint32_t counting_plan(const Array *array, uint64_t length, GeneratedLaunch *job);
