/* A plan says how a kernel evaluates a formula. It is made in stages.
 *
 * plan_start flattens the formula's tree. The arrays and numbers at its ends become "leaves", and
 * each lazy array within it becomes a "step". plan_merge_axes finds the leaves' strides, and
 * plan_arrange chooses how the kernel reaches each one. Kernels number the elements in row-major
 * order. */
#pragma once

#include "core/memory/strides.h"
#include "maths/lazy.h"
#include "program/program.h"

#define PACK_BYTES 16 /* a "pack" is the run of elements that one instruction loads or stores */
#define MOST_ARGUMENT_BYTES 4096 /* of a kernel, on every GPU */

typedef enum {
    ACCESS_NUMBER,    /* it is passed by value */
    ACCESS_DENSE,     /* element i is i elements from the start, and packs are aligned */
    ACCESS_PACKED,    /* it has strides, but each pack is contiguous and aligned */
    ACCESS_REPEATED,  /* it has strides, and each pack repeats one element */
    ACCESS_SCATTERED, /* each element is found by itself */
} Access;

typedef struct {
    const Operand *operand;
    const Array *array; /* NULL for a number */
    const Type *type;
    Access access;
    const Strides *strides; /* in the plan's shape, if that has any axes */
} Leaf;

/* A leaf's index, or FIRST_STEP_ID plus a step's. */
typedef uint8_t ValueId;
#define FIRST_STEP_ID 128

typedef struct {
    Lazy *lazy;
    ValueId inputs[LAZY_MAX_OPERANDS];
} Step;

/* It borrows from the formula and its operands, and is valid until any of them is computed, or any
 * array is written. */
typedef struct {
    const Formula *formula;
    size_t count; /* of elements */
    size_t leaf_count, step_count;
    Leaf output;            /* its array is NULL if the kernel stores no elements */
    int width;              /* the elements in a pack */
    uint32_t block_threads; /* set by a reduction, once it has chosen its kernel */
    bool has_long_indices;  /* an index or a stride needs 64 bits */
    ValueId inputs[MATHS_MAX_OPERANDS];
    Leaf leaves[LAZY_MAX_WEIGHT];
    Step steps[LAZY_MAX_WEIGHT]; /* each comes after its inputs */
    Shape shape;                 /* merged; it has no axes if every array is dense */
    size_t array_count;
    Strides strides[MATHS_MAX_OPERANDS + 1]; /* the output's come first */
} FormulaPlan;

/* `out` may be NULL. This computes any lazy operands that lazy_prune chooses. */
bool plan_start(const Maths *maths, const Formula *formula, size_t count, const Array *out,
                FormulaPlan *plan, Error *err);

/* The two halves of plan_start, between which the caller may start to compile its kernel. The
 * second is needed only if lazy_has_reductions: it runs those, and starts the plan afresh. Until
 * then, the plan takes each of them for a leaf that has no memory. */
bool plan_draft(const Maths *maths, const Formula *formula, size_t count, const Array *out,
                FormulaPlan *plan, Error *err);
bool plan_run_reductions(const Maths *maths, FormulaPlan *plan, Error *err);

/* The most elements of the type that a pack can have, up to `width`. */
static inline int pack_width_for(const Type *type, int width)
{
    size_t size = type->size;
    return size & (size - 1) ? 1 : MIN(width, MAX(PACK_BYTES >> __builtin_ctzll(size), 1));
}

/* Returns whether every array is contiguous and unbroadcast. If so, it narrows *width until all
 * their packs are aligned. */
bool plan_is_dense(const FormulaPlan *plan, int *width);
/* The most elements that a pack can have, given only the dtypes of the arrays. */
int plan_widest_pack(const FormulaPlan *plan);

/* Finds the shape and the strides, for a plan that is not dense. It may reorder the axes to suit
 * an output with strides. Fails if they would not fit among a kernel's arguments. */
bool plan_merge_axes(FormulaPlan *plan, Error *err);
/* Sets the width and each array's access. Unless plan_merge_axes was called, all are dense. */
void plan_arrange(FormulaPlan *plan, int width);
/* The same for a kernel that goes along rows, one element at a time. Each access then describes a
 * whole row, and not a pack. */
void plan_arrange_by_rows(FormulaPlan *plan);

/* A general kernel (maths.h) has at least this many axes, of which the first may have length 1. */
#define GENERAL_RANK 4

/* Arranges the plan for a general kernel, in place of any earlier arrangement. That reaches every
 * array by 64-bit strides, on no fewer than `rank` axes. It fails as plan_merge_axes does. */
bool plan_generalise(FormulaPlan *plan, int rank, int width, Error *err);

/* Starts the compile of an operation's kernels for a plan that plan_generalise has arranged. */
typedef bool GeneralStart(const Maths *maths, const FormulaPlan *plan, const void *job, Error *err);
/* Calls `start` for each general form, with this width, that the plan may need at other sizes. */
bool plan_bake(const Maths *maths, const FormulaPlan *plan, int width, GeneralStart *start,
               const void *job, Error *err);

/* The bytes that a thread loads for one pack. */
size_t plan_pack_bytes(const FormulaPlan *plan);

/* Stores the kernel's last parameters: the output if there is one, and the operands. Returns how
 * many parameters come before those. */
size_t plan_store_arguments(const FormulaPlan *plan, const KernelInfo *kernel,
                            unsigned char *bytes);
