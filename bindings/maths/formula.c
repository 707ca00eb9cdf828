/* gpu.map and gpu.reduce: an expression over a table of named inputs. */
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/values/dtype.h"
#include "maths/typing.h"

#include <string.h>

enum { EXPRESSION = 1, INPUTS, OPTIONS };

typedef struct {
    UserFormula user;
    const Array *model; /* the first array, whose shape and device the others must have */
} FormulaArguments;

static void note_array(lua_State *L, FormulaArguments *inputs, const Array *array)
{
    if (array->dtype->set)
        raise_message(L,
                      "an expression takes arrays of numbers or of CUDA's vectors, not %s; write a "
                      "kernel for structs",
                      array_describe(array).text);
    if (inputs->model)
        check_alike(L, inputs->model, array);
    else
        inputs->model = array;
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
        operand.array = array_check(L, -1);
        note_array(L, inputs, operand.array);
    } else if (lua_type(L, -1) == LUA_TNUMBER || lua_isboolean(L, -1)) {
        number = to_script_number(L, -1);
    } else {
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
    inputs->model = NULL;
    if (lua_isnil(L, INPUTS))
        return;
    check_table(L, INPUTS, "the inputs");
    for (lua_pushnil(L); lua_next(L, INPUTS); lua_pushvalue(L, -2)) {
        luaL_checkstack(L, LUA_MINSTACK, NULL);
        read_input(L, inputs);
    }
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
    if (type && type->set)
        raise_message(
            L, "an expression gives numbers or CUDA's vectors, not %s; write a kernel for structs",
            type->name);
    Maths maths = check_maths(L, array_device(out ? out : inputs.model));
    Error err;
    raise_unless(L, typing_for_map(&maths, &inputs.user, &type, &err), &err);
    run_map(L, &inputs.user.formula, MAP_PLAIN, out ? out : array_push_like(L, inputs.model, type));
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
    FormulaArguments inputs;
    read_inputs(L, &inputs);
    check_options(L, OPTIONS, keys);
    Reduction reduction =
        push_option(L, OPTIONS, "op") ? (Reduction)check_choice(L, -1, "op", names) : REDUCE_SUM;
    if (!inputs.model)
        raise_message(L, "gpu.reduce needs an array among its inputs");
    Error err;
    raise_unless(L, typing_for_reduce(&inputs.user, &err), &err);
    return push_reduced(L, &inputs.user.formula, reduction, inputs.model);
}

const luaL_Reg formula_functions[] = { { "map", l_map }, { "reduce", l_reduce }, { 0 } };
