/* gpu.map and gpu.reduce: an expression over a table of named inputs. */
#include "bindings/arguments.h"
#include "bindings/collector.h"
#include "bindings/dtype.h"
#include "bindings/maths.h"
#include "types/promote.h"

#include <string.h>

enum { EXPRESSION = 1, INPUTS, OPTIONS };

typedef struct {
    Formula formula;
    const Array *model;   /* the first array, which the others are like */
    const Type *promoted; /* of the arrays; NULL if they have none in common */
    bool has_fraction, has_long_integer;
    Operand operands[MATHS_MAX_OPERANDS];
    int slots[MATHS_MAX_OPERANDS]; /* where their values stay on the stack */
} Inputs;

static void note_array(lua_State *L, Inputs *inputs, const Array *array)
{
    const Type *dtype = array->dtype, *so_far = inputs->promoted;
    if (dtype->set)
        raise_message(L,
                      "an expression takes arrays of numbers or of CUDA's vectors, not %s; write a "
                      "kernel for structs",
                      array_describe(array).text);
    if (inputs->model)
        check_alike(L, inputs->model, array);
    if (!inputs->model || dtype == so_far)
        inputs->promoted = dtype;
    else
        inputs->promoted = so_far && type_is_scalar(so_far) && type_is_scalar(dtype)
                               ? type_promote(so_far, dtype)
                               : NULL;
    inputs->model = inputs->model ? inputs->model : array;
}

/* In order of name: a table's own order varies, and each order would be another kernel. */
static void add_operand(Inputs *inputs, Operand operand, int slot)
{
    size_t at = inputs->formula.operand_count++;
    for (; at && strcmp(inputs->operands[at - 1].name, operand.name) > 0; at--) {
        inputs->operands[at] = inputs->operands[at - 1];
        inputs->slots[at] = inputs->slots[at - 1];
    }
    inputs->operands[at] = operand;
    inputs->slots[at] = slot;
}

static void read_input(lua_State *L, Inputs *inputs)
{
    Operand operand = { .name = check_text(L, -2, "an input's name") };
    int64_t integer;
    if (inputs->formula.operand_count == MATHS_MAX_OPERANDS)
        raise_message(L, "an expression takes at most %d inputs", MATHS_MAX_OPERANDS);
    if (object_test(L, state_of(L), -1, CLASS_ARRAY))
        note_array(L, inputs, operand.array = array_check(L, -1));
    else if (to_integer(L, -1, &integer))
        inputs->has_long_integer |= integer != (int32_t)integer;
    else if (lua_type(L, -1) == LUA_TNUMBER)
        inputs->has_fraction = true;
    else if (!lua_isboolean(L, -1))
        raise_message(L, "input '%s' must be an array, a number or a boolean, not %s", operand.name,
                      describe_value(L, state_of(L), -1).text);
    add_operand(inputs, operand, lua_gettop(L));
}

static void read_inputs(lua_State *L, Inputs *inputs)
{
    lua_settop(L, OPTIONS);
    inputs->formula = (Formula){ check_text(L, EXPRESSION, "the expression"), inputs->operands, 0 };
    inputs->model = NULL;
    inputs->promoted = NULL;
    inputs->has_fraction = inputs->has_long_integer = false;
    if (lua_isnil(L, INPUTS))
        return;
    check_table(L, INPUTS, "the inputs");
    for (lua_pushnil(L); lua_next(L, INPUTS); lua_pushvalue(L, -2)) {
        luaL_checkstack(L, LUA_MINSTACK, NULL);
        read_input(L, inputs);
    }
}

static const Type *float_kind(const Type *type)
{
    type = type && type_is_vector(type) ? type->element : type;
    return type && type_is_float(type) ? type_scalar(type->size == 8 ? TYPE_FLOAT64 : TYPE_FLOAT32)
                                       : NULL;
}

/* Numbers take the inputs' float type, or else the output's. Failing both they stay as they are. */
static void type_numbers(lua_State *L, Inputs *inputs, const Type *output)
{
    const Type *real = NULL;
    for (size_t i = 0; i < inputs->formula.operand_count; i++) {
        const Type *kind =
            inputs->operands[i].array ? float_kind(inputs->operands[i].array->dtype) : NULL;
        real = kind ? type_promote(real, kind) : real;
    }
    real = real ? real : float_kind(output);
    for (size_t i = 0; i < inputs->formula.operand_count; i++) {
        Operand *operand = &inputs->operands[i];
        int64_t integer;
        if (operand->array)
            continue;
        TypeKind kind = lua_isboolean(L, inputs->slots[i])           ? TYPE_BOOL
                        : real                                       ? real->kind
                        : !to_integer(L, inputs->slots[i], &integer) ? TYPE_FLOAT64
                        : inputs->has_long_integer                   ? TYPE_INT64
                                                                     : TYPE_INT32;
        operand->number = check_scalar(L, inputs->slots[i], type_scalar(kind), operand->name);
    }
}

static const Type *default_type(lua_State *L, Inputs *inputs)
{
    const Type *type = inputs->promoted;
    if (!type)
        raise_message(L,
                      "the inputs have no dtype in common, so give the result's: { dtype = ... }");
    if (!type_is_scalar(type) || type_is_float(type))
        return type;
    if (inputs->has_fraction)
        return type_scalar(TYPE_FLOAT32);
    if (inputs->has_long_integer && type->size < 8)
        type = type_scalar(TYPE_INT64);

    /* The expression itself may have a fraction in it, or call sqrtf. */
    type_numbers(L, inputs, type);
    Maths maths = check_maths(L, array_device(inputs->model));
    Error err;
    raise_unless(L, maths_map_type(&maths, &inputs->formula, &type, &err), &err);
    return type;
}

static int l_map(lua_State *L)
{
    static const char *const keys[] = { "dtype", "out", NULL };
    Inputs inputs;
    read_inputs(L, &inputs);
    check_options(L, OPTIONS, keys);
    const Type *type = push_option(L, OPTIONS, "dtype") ? dtype_check(L, -1, NULL) : NULL;
    const Array *out = NULL;
    if (push_option(L, OPTIONS, "out")) {
        out = check_array_option(L, "out");
        if (inputs.model)
            check_alike(L, inputs.model, out);
        if (type && !type_equal(type, out->dtype))
            raise_message(L, "the dtype is %s, but out is %s", type->name,
                          array_describe(out).text);
        type = out->dtype;
    } else if (!inputs.model) {
        raise_message(
            L, "gpu.map needs an array, among its inputs or as { out = }, to give the shape");
    }
    type = type ? type : default_type(L, &inputs);
    if (type->set)
        raise_message(
            L, "an expression gives numbers or CUDA's vectors, not %s; write a kernel for structs",
            type->name);
    type_numbers(L, &inputs, type);
    run_map(L, &inputs.formula, MAP_PLAIN, out ? out : array_push_like(L, inputs.model, type));
    return 1;
}

static int l_reduce(lua_State *L)
{
    static const char *const keys[] = { "op", NULL };
    static const char *const names[] = { [REDUCE_SUM] = "sum",
                                         [REDUCE_MEAN] = "mean",
                                         [REDUCE_MIN] = "min",
                                         [REDUCE_MAX] = "max",
                                         NULL };
    Inputs inputs;
    read_inputs(L, &inputs);
    check_options(L, OPTIONS, keys);
    Reduction reduction =
        push_option(L, OPTIONS, "op") ? (Reduction)check_choice(L, -1, "op", names) : REDUCE_SUM;
    if (!inputs.model)
        raise_message(L, "gpu.reduce needs an array among its inputs");
    type_numbers(L, &inputs, NULL);
    Scalar result = run_reduce(L, &inputs.formula, reduction, inputs.model);
    scalar_push(L, &result);
    return 1;
}

const luaL_Reg formula_functions[] = { { "map", l_map }, { "reduce", l_reduce }, { 0 } };
