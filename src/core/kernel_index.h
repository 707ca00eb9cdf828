/* Finds a program's kernels by name or symbol, without looking at each of them. */
#ifndef GPULUA_CORE_KERNEL_INDEX_H
#define GPULUA_CORE_KERNEL_INDEX_H

#include "base/util.h"
#include "compiler/compiler.h"

typedef struct {
    const char *name;
    size_t position; /* among the program's kernels */
} KernelKey;

/* Sorted by name. It borrows from the program. */
typedef LIST(KernelKey) KernelIndex;

/* Fills an empty index. False when memory runs out. */
bool kernel_index_fill(KernelIndex *index, const Program *program);
/* How many kernels have the name, and the position of one of them. */
size_t kernel_index_find(const KernelIndex *index, const char *name, size_t *position);

/* Spaces do not count: "f<int,2>" is "f<int, 2>". */
bool names_match(const char *a, const char *b);

#endif
