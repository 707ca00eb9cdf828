/* Checks that what a pack describes keeps the rules that the rest of gpulua relies on: no type
 * contains itself, and each part of a value lies within it. */
#pragma once

#include "program/program.h"

typedef struct {
    const Type *type;
    int depth; /* scratch space, which must start as 0 */
} CheckedType;

typedef LIST(CheckedType) TypeList;

/* The list has every type that is not built in, in order of address. */
bool types_are_sound(TypeList types);
/* The program's types must be sound. */
bool program_is_sound(const Program *program);
