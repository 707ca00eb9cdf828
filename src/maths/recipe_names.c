/* Names a recipe's operation as a script knows it, so that an error can say what to bake. */
#include "maths/recipe.h"

static const struct {
    const char *inside, *outside;
} script_names[] = {
    { "algorithms/bitonic_sort.cu", "sort or argsort" },
    { "algorithms/radix_sort.cu", "sort or argsort" },
    { "algorithms/cumsum.cu", "cumsum" },
    { "algorithms/histogram.cu", "histogram" },
    { "algorithms/take.cu", "take, or indexing by a mask or by positions" },
    { "algorithms/mark.cu", "nonzero, or indexing by a mask" },
    { "algorithms/list_marks.cu", "nonzero, or indexing by a mask" },
    { "matmul.cu", "gpu.matmul" },
    { "matvec.cu", "gpu.matmul" },
    { "random.cu", "gpu.random" },
    { "spectrum.cu", "an FFT" },
    { "minimum", "min" },
    { "maximum", "max" },
    { "variance", "var" },
    { "deviation", "std" },
};

static const char *script_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(script_names); i++)
        if (!strcmp(script_names[i].inside, name))
            return script_names[i].outside;
    return name;
}

/* Returns NULL if the recipe has no such macro. */
static const char *macro_text(const Recipe *recipe, const char *name)
{
    for (size_t i = 0; i < recipe->macro_count; i++)
        if (!strcmp(recipe->macros[i].name, name))
            return recipe->macros[i].text;
    return NULL;
}

static const char *dtype_name(const char *stored_name)
{
    for (int kind = 0; kind < NUMBER_COUNT; kind++)
        if (!strcmp(stored_type_name(type_scalar((TypeKind)kind)), stored_name))
            return type_scalar((TypeKind)kind)->name;
    return stored_name;
}

static void write_formula(Writer *name, const FormulaPlan *plan)
{
    if (plan->step_count)
        writer_add_text(name, "gpu.fuse, ending in ");
    if (plan->step_count || strcmp(plan->formula->expression, "x") != 0)
        writer_format(name, "\"%s\" of ", plan->formula->expression);
    for (size_t i = 0; i < plan->leaf_count; i++)
        writer_format(name, "%s%s", i ? ", " : "", plan->leaves[i].type->name);
}

static void write_map(Writer *name, const FormulaPlan *plan)
{
    const Type *result = plan->output.type;
    bool is_plain = !plan->step_count && !plan->formula->is_from_script &&
                    !strcmp(plan->formula->expression, "x");
    if (is_plain && plan->leaves[0].type == result) {
        writer_format(name, "%s of a view with %zu-byte elements",
                      plan->leaves[0].array ? "clone or copy" : "fill", result->size);
        return;
    }
    writer_add_text(name, is_plain ? "astype of " : "");
    write_formula(name, plan);
    if (is_plain)
        writer_format(name, " to %s", result->name);
}

static void write_operation(Writer *name, const Recipe *recipe)
{
    const char *operation = macro_text(recipe, "OPERATION");
    const char *element = macro_text(recipe, "ELEMENT");
    element = element ? element : macro_text(recipe, "RESULT");
    writer_add_text(name, script_name(operation ? operation : recipe->file));
    if (recipe->plan) {
        writer_add_text(name, " of ");
        write_formula(name, recipe->plan);
    } else if (element) {
        writer_format(name, " of %s", dtype_name(element));
    }
}

void recipe_name_in_error(const Recipe *recipe, Error *err)
{
    Writer name = { 0 };
    if (recipe->plan && recipe->plan->output.type)
        write_map(&name, recipe->plan);
    else
        write_operation(&name, recipe);
    error_prepend(err, "%s: ", writer_text(&name));
    writer_free(&name);
}
