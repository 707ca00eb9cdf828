#include "maths/recipe.h"

#include "maths/expression.h"

#include <inttypes.h>

/* C++ cannot choose among these functions' overloads for a dual number, and does not pass one as an
 * int. So each that an expression names gets another overload, which converts the dual first. */
static const char *const take_reals[] = {
    "acos",      "acosh",    "asin",  "asinh",    "atan",   "atan2",   "atanh",   "cbrt",
    "ceil",      "copysign", "cos",   "cosh",     "cospi",  "erf",     "erfc",    "exp",
    "exp10",     "exp2",     "expm1", "fabs",     "fdim",   "floor",   "fma",     "fmax",
    "fmin",      "fmod",     "hypot", "isfinite", "isinf",  "isnan",   "ldexp",   "ldexpf",
    "lgamma",    "log",      "log10", "log1p",    "log2",   "lrint",   "lround",  "pow",
    "remainder", "rint",     "round", "rsqrt",    "scalbn", "scalbnf", "signbit", "sin",
    "sinh",      "sinpi",    "sqrt",  "tan",      "tanh",   "tgamma",  "trunc",   NULL
};
static const char *const take_integers[] = { "make_int2",  "make_int3",  "make_int4", "make_uint2",
                                             "make_uint3", "make_uint4", NULL };

static void write_overloads(Writer *source, const char *expression, const char *const *functions,
                            const char *form)
{
    for (; *functions; functions++)
        if (strstr(expression, *functions))
            writer_format(
                source,
                "template <typename... T, gpulua::Require<(gpulua::is_dual<T> || ...)> = 0>\n"
                "__forceinline__ auto %s(T... values)\n"
                "{\n"
                "    return ::%s(gpulua::dual_as<gpulua::%s>(values)...);\n"
                "}\n",
                *functions, *functions, form);
}

static void write_dual_support(Writer *source, const Formula *formula)
{
    DualTypes types = formula->dual;
    writer_format(source,
                  "#define GPULUA_DUAL_INTEGER %s\n"
                  "#define GPULUA_DUAL_REAL %s\n"
                  "#define GPULUA_DUAL_LITERAL %s\n"
                  "#define GPULUA_DUAL_RESULT %s\n"
                  "#include \"gpulua_maths/dual.cuh\"\n",
                  type_c_name(types.integer), type_c_name(types.real), type_c_name(types.literal),
                  stored_type_name(types.result));
    write_overloads(source, formula->expression, take_reals, "Real");
    write_overloads(source, formula->expression, take_integers, "Integer");
}

/* A bool array may hold any byte, where C++'s bool may hold only 0 or 1. */
static const char *loaded_type_name(const Type *type)
{
    return type->kind == TYPE_BOOL ? "gpulua::Byte" : stored_type_name(type);
}

static void write_leaf_type(Writer *source, const Leaf *leaf)
{
    if (leaf->operand->is_dual)
        writer_format(source, "gpulua::DualOperand<%s>", loaded_type_name(leaf->type));
    else
        writer_format(source, "%s", loaded_type_name(leaf->type));
}

/* Returns the name of the template in kernels/formula.cuh. */
static const char *access_name(Access access)
{
    static const char *const names[] = { [ACCESS_NUMBER] = "Number",
                                         [ACCESS_DENSE] = "Dense",
                                         [ACCESS_PACKED] = "Packed",
                                         [ACCESS_REPEATED] = "Repeated",
                                         [ACCESS_SCATTERED] = "Scattered" };
    return names[access];
}

/* The operands' names appear only in this function, so they cannot clash with the kernel's own. */
static void write_expression(Writer *source, const Formula *formula, size_t step)
{
    writer_format(source, "__forceinline__ auto gpulua_step%zu(long long i", step);
    for (size_t i = 0; i < formula->operand_count; i++) {
        const Operand *operand = &formula->operands[i];
        writer_format(source, ", gpulua::Wide<%s> %s",
                      operand->is_dual   ? "gpulua::DualInput"
                      : operand->widened ? stored_type_name(operand->widened)
                                         : loaded_type_name(operand_type(operand)),
                      operand->name);
    }
    writer_format(
        source, ") { return (\n#line 1 \"" EXPRESSION_FILE "\"\n%s\n#line 1 \"generated\"\n); }\n",
        formula->expression);
}

static void write_call(Writer *source, const Formula *formula, size_t step, const ValueId *inputs)
{
    writer_format(source, "gpulua_step%zu(i", step);
    for (size_t i = 0; i < formula->operand_count; i++)
        writer_format(source, ", value%d", inputs[i]);
    writer_format(source, ")");
}

/* Each step's value is rounded to its dtype, just as if it had been stored and loaded again. */
static void write_formula(Writer *source, const FormulaPlan *plan)
{
    for (size_t i = 0; i < plan->step_count; i++)
        write_expression(source, &plan->steps[i].lazy->formula, i);
    write_expression(source, plan->formula, plan->step_count);

    writer_format(source, "__forceinline__ auto gpulua_formula(long long i");
    for (size_t i = 0; i < plan->leaf_count; i++) {
        writer_format(source, ", gpulua::Wide<");
        write_leaf_type(source, &plan->leaves[i]);
        writer_format(source, "> value%zu", i);
    }
    writer_format(source, ")\n{\n");
    for (size_t i = 0; i < plan->step_count; i++) {
        const Lazy *lazy = plan->steps[i].lazy;
        writer_format(source, "    auto value%zu = gpulua::round_to<%s, %d>(", FIRST_STEP_ID + i,
                      stored_type_name(lazy->result.dtype), lazy->mode == MAP_SATURATING);
        write_call(source, &lazy->formula, i, plan->steps[i].inputs);
        writer_format(source, ");\n");
    }
    writer_format(source, "    return ");
    write_call(source, plan->formula, plan->step_count, plan->inputs);
    writer_format(source, ";\n}\n");
}

static void write_plan(Writer *source, const FormulaPlan *plan)
{
    if (plan->formula->dual.result)
        write_dual_support(source, plan->formula);
    writer_format(source,
                  "#define GPULUA_WIDTH %d\n"
                  "#define GPULUA_RANK %d\n"
                  "#define GPULUA_INDEX %s\n"
                  "#define GPULUA_OUTPUT %s\n"
                  "#define GPULUA_OPERANDS(X)",
                  plan->width, plan->shape.rank, plan->has_long_indices ? "long long" : "int",
                  access_name(plan->output.access));
    for (size_t i = 0; i < plan->leaf_count; i++) {
        writer_format(source, " X(%s, ", access_name(plan->leaves[i].access));
        write_leaf_type(source, &plan->leaves[i]);
        writer_format(source, ", operand%zu)", i);
    }
    writer_format(source, "\n");
    write_formula(source, plan);
}

static void write_definitions(Writer *source, const Recipe *recipe)
{
    for (const KernelMacro *macro = recipe->macros; macro < recipe->macros + recipe->macro_count;
         macro++) {
        if (macro->text)
            writer_format(source, "#define GPULUA_%s %s\n", macro->name, macro->text);
        else
            writer_format(source, "#define GPULUA_%s %" PRId64 "\n", macro->name, macro->number);
    }
    if (recipe->plan)
        write_plan(source, recipe->plan);
}

static bool needs_arithmetic_header(const Formula *formula)
{
    const char *text = formula->expression;
    return strstr(text, "gpulua::") || strstr(text, "min") || strstr(text, "max");
}

/* Headers take time to compile, CUDA's for 16-bit floats above all. So each is included only if the
 * definitions may use it. */
static void write_includes(Writer *source, const FormulaPlan *plan, const char *definitions)
{
    if (strstr(definitions, "half") || strstr(definitions, "bfloat") || strstr(definitions, "__h"))
        writer_format(source, "#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n");
    writer_format(source, "#include \"gpulua_maths/elements.cuh\"\n");
    if (strstr(definitions, "Complex"))
        writer_format(source, "#include \"gpulua_maths/complex.cuh\"\n");
    if (plan && (plan->step_count || needs_arithmetic_header(plan->formula)))
        writer_format(source, "#include \"gpulua_maths/arithmetic.cuh\"\n");
}

void recipe_write_source(Writer *source, const Recipe *recipe)
{
    Writer definitions = { 0 };
    write_definitions(&definitions, recipe);
    writer_format(&definitions, "#include \"gpulua_maths/%s\"\n", recipe->file);
    source->failed |= definitions.failed;
    if (!definitions.failed) {
        write_includes(source, recipe->plan, writer_text(&definitions));
        writer_format(source, "%s", writer_text(&definitions));
    }
    writer_free(&definitions);
}
