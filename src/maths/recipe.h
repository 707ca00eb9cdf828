/* A recipe describes a generated kernel: one of the files in kernels/, the macros that say what
 * that file is to work on, and optionally the plan of a formula for it to evaluate.
 *
 * A pack knows the kernel by the recipe's source alone, without the text of the file. So if a file
 * comes to take other arguments or another launch, its recipes must change too, as by a new macro.
 * Older packs then lack that kernel. The sample pack of the tests shows when this is forgotten. */
#pragma once

#include "base/bytes.h"
#include "maths/plan.h"

/* Defines GPULUA_<name> as the text, or as the number if that is NULL. The strings are static. */
typedef struct {
    const char *name, *text;
    int64_t number;
} KernelMacro;

typedef struct {
    const char *file;
    const KernelMacro *macros;
    size_t macro_count;
    const FormulaPlan *plan; /* may be NULL */
} Recipe;

/* The C++ type in which the kernels load and store elements of this dtype. */
static inline const char *stored_type_name(const Type *type)
{
    return type_is_number(type) ? type_traits(type)->kernel_name : type->name;
}

void recipe_write_source(Writer *source, const Recipe *recipe);
/* Puts the operation that needs the recipe before the message, as in "sum of float32: ". */
void recipe_name_in_error(const Recipe *recipe, Error *err);
