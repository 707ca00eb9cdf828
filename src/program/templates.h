/* Deduces the arguments of a kernel template from the arrays that a launch is given.
 *
 * The result is an ordinary name, such as "scale<float>". The compiler applies the default
 * arguments that it leaves out, and the launch checks the arrays against that kernel's real
 * parameters. So a deduction that does not fit the declaration gives an error. */
#pragma once

#include "program/program.h"

/* An argument of a launch that is an array, or one struct. */
typedef struct {
    size_t position; /* among the launch's arguments, from 0 */
    const Type *dtype;
    int rank; /* 0 for one struct */
    bool is_strided;
} ArrayArgument;

typedef LIST(ArrayArgument) ArrayArguments;

/* Whether `name` is the template's, with or without arguments. */
bool template_has_name(const TemplateInfo *template, const char *name);
/* Whether the name is the template's own, or gives only its first arguments and leaves out required
 * ones that arrays can decide. */
bool template_needs_deduction(const TemplateInfo *template, const char *name);

/* Appends the name of the instantiation. `name` is one that needs deduction. Fails if two arrays
 * disagree, or a parameter has neither an array nor a default to decide it. */
bool template_deduce(const TemplateInfo *template, const char *name, const ArrayArguments *arrays,
                     Writer *out, Error *err);

/* Appends an #include for each header that the names of the dtypes in these instantiations need. */
void template_write_includes(Writer *source, StringList instantiations);
