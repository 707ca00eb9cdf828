/* Finds a program's kernels and globals by name, without looking at each of them. */
#pragma once

#include "program/program.h"

typedef struct {
    const char *name;
    size_t position; /* among the program's kernels, or its globals */
} NameKey;

/* Sorted by name, then by position. The names are the program's. Free the index with LIST_FREE. */
typedef LIST(NameKey) NameIndex;

/* Fills two empty indexes, and returns false when memory runs out. A kernel is listed under both
 * its name and its symbol. */
bool name_index_build(const Program *program, NameIndex *kernels, NameIndex *globals);
/* Returns how many keys have the name. They are adjacent, starting at *first. */
size_t name_index_find(const NameIndex *index, const char *name, const NameKey **first);

/* Spaces do not count: "f<int,2>" is "f<int, 2>". */
bool names_match(const char *a, const char *b);
