/* gpu.map and gpu.reduce: an expression over a table of named inputs. */
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"
#include "bindings/values/dtype.h"
#include "maths/formulas/typing.h"

#include <string.h>

enum { EXPRESSION = 1, INPUTS, OPTIONS };

typedef struct {
    UserFormula user;
    Broadcast result;
} FormulaArguments;

static void note_array(lua_State *L, FormulaArguments *inputs, const Array *array)
{
    if (array->dtype->set)
        raise_message(L,
                      "an expression takes arrays of numbers or of CUDA's vectors, not %s; write a "
                      "kernel for structs",
                      array_describe(array).text);
    broadcast_add(L, &inputs->result, array);
}

/* Keeps the operands sorted by name. A table's own order varies, and each order would compile
 * another kernel. */
static void add_operand(UserFormula *user, Operand operand, ScriptNumber number)
{
    size_t at = user->formula.operand_count++;
    for (; at && strcmp(user->operands[at - 1].name, operand.name) > 0; at--) {
        user->operands[at] = user->operands[at - 1];
        user->numbers[at] = user->numbers[at - 1];
    }
    user->operands[at] = operand;
    user->numbers[at] = number;
}

static void read_input(lua_State *L, FormulaArguments *inputs)
{
    Operand operand = { .name = check_text(L, -2, "an input's name") };
    ScriptNumber number = { 0 };
    if (inputs->user.formula.operand_count == MATHS_MAX_OPERANDS)
        raise_message(L, "an expression takes at most %d inputs", MATHS_MAX_OPERANDS);
    if (object_test(L, state_of(L), -1, CLASS_ARRAY)) {
        operand.array = array_check_strided(L, -1);
        note_array(L, inputs, operand.array);
    } else if (!to_script_number(L, -1, &number)) {
        raise_message(L, "input '%s' must be an array, a number or a boolean, not %s", operand.name,
                      describe_value(L, -1).text);
    }
    add_operand(&inputs->user, operand, number);
}

/* Leaves the inputs' names and values on the stack, which keeps them alive. */
static void read_inputs(lua_State *L, FormulaArguments *inputs)
{
    lua_settop(L, OPTIONS);
    inputs->user.formula =
        FORMULA(check_text(L, EXPRESSION, "the expression"), inputs->user.operands, 0);
    inputs->user.formula.is_from_script = true;
    inputs->result.model.buffer = NULL;
    if (lua_isnil(L, INPUTS))
        return;
    check_table(L, INPUTS, "the inputs");
    for (lua_pushnil(L); lua_next(L, INPUTS); lua_pushvalue(L, -2)) {
        luaL_checkstack(L, LUA_MINSTACK, NULL);
        read_input(L, inputs);
    }
}

/* The inputs are broadcast to the shape of `out`, which itself is never broadcast. */
static void note_out(lua_State *L, Broadcast *result, const Array *out)
{
    broadcast_add(L, result, out);
    if (!array_has_shape(out, result->model.rank, result->model.extents))
        raise_message(L, "the shapes differ: the result has the shape %s, but out is %s",
                      shape_describe(result->model.rank, result->model.extents).text,
                      array_describe(out).text);
}

static int l_map(lua_State *L)
{
    static const char *const keys[] = { "dtype", "out", NULL };
    FormulaArguments inputs;
    read_inputs(L, &inputs);
    check_options(L, OPTIONS, keys);
    const Type *type = push_option(L, OPTIONS, "dtype") ? dtype_check(L, -1, NULL) : NULL;
    const Array *out = NULL;
    if (push_option(L, OPTIONS, "out")) {
        out = check_out(L);
        note_out(L, &inputs.result, out);
        if (type && !type_equal(type, out->dtype))
            raise_message(L, "the dtype is %s, but out is %s", type->name,
                          array_describe(out).text);
        type = out->dtype;
    } else if (!inputs.result.model.buffer) {
        raise_message(
            L, "gpu.map needs an array, among its inputs or as { out = }, to give the shape");
    }
    if (type && type->set)
        raise_message(
            L, "an expression gives numbers or CUDA's vectors, not %s; write a kernel for structs",
            type->name);
    Maths maths = check_maths(L, inputs.result.device);
    Error err;
    inputs.user.count = inputs.result.model.count;
    raise_unless(L, typing_for_map(&maths, &inputs.user, &type, &err), &err);
    if (!out)
        out = array_push_like(L, &inputs.result.model, type);
    RAISE_UNLESS_RETRIED(L, &err, maths_map(&maths, &inputs.user.formula, MAP_PLAIN, out, &err));
    return 1;
}

static int l_reduce(lua_State *L)
{
    static const char *const keys[] = { "op", "keep", NULL };
    static const char *const names[] = { [REDUCE_SUM] = "sum",
                                         [REDUCE_MEAN] = "mean",
                                         [REDUCE_MIN] = "min",
                                         [REDUCE_MAX] = "max",
                                         NULL };
    FormulaArguments inputs;
    read_inputs(L, &inputs);
    check_options(L, OPTIONS, keys);
    Reduction reduction =
        push_option(L, OPTIONS, "op") ? (Reduction)check_choice(L, -1, "op", names) : REDUCE_SUM;
    ReduceRequest request = { reduction, ALL_AXES, check_flag(L, OPTIONS, "keep"), NULL, NULL };
    if (!inputs.result.model.buffer)
        raise_message(L, "gpu.reduce needs an array among its inputs");
    Maths maths = check_maths(L, inputs.result.device);
    Error err;
    inputs.user.count = inputs.result.model.count;
    if (request.keeps_axes) { /* the result needs a dtype, which is that of a map */
        raise_unless(L, typing_for_map(&maths, &inputs.user, &request.terms, &err), &err);
        if (!type_is_number(request.terms))
            raise_message(L, "with keep, gpu.reduce takes arrays of numbers, not of vectors");
        if (!type_is_float(type_real(request.terms)) && request.terms->kind != TYPE_UINT64)
            request.terms = type_scalar(TYPE_INT64); /* as the expression is computed */
    }
    raise_unless(L, typing_for_reduce(&inputs.user, &err), &err);
    push_reduced(L, &inputs.user.formula, &inputs.result, request);
    return 1;
}

const luaL_Reg formula_functions[] = { { "map", l_map }, { "reduce", l_reduce }, { 0 } };
