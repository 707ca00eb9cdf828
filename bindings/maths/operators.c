/* The element-wise operators, comparisons and functions. */
#include "maths/formulas/operators.h"
#include "bindings/maths/maths.h"
#include "bindings/support/arguments.h"
#include "bindings/support/collector.h"

/* Returns NULL for a number, which it puts in *number. */
static const Array *check_operand(lua_State *L, const State *state, int index,
                                  const OperatorTraits *traits, ScriptNumber *number)
{
    const ArrayBox *box = object_test(L, state, index, CLASS_ARRAY);
    if (box && box->handle.is_usable && type_is_number(box->array.dtype))
        return &box->array;
    if (box) /* this raises */
        return check_lazy_numbers(L, index);
    if (!to_script_number(L, index, number))
        raise_message(L, "%s takes an array or a number, not %s",
                      traits->family == FAMILY_ARITHMETIC ? "an array's arithmetic"
                                                          : traits->spelling,
                      describe_value(L, index).text);
    return NULL;
}

static int push_operation(lua_State *L, ArrayOperator op)
{
    const OperatorTraits *traits = &operator_traits[op];
    const State *state = state_of(L);
    Operation operation;
    Broadcast result;
    operation.op = op;
    result.model.buffer = NULL;
    for (int i = 0; i < traits->operand_count; i++) {
        operation.arrays[i] = check_operand(L, state, i + 1, traits, &operation.numbers[i]);
        if (operation.arrays[i])
            broadcast_add(L, &result, operation.arrays[i]);
    }
    if (!result.model.buffer || (traits->family == FAMILY_COMPARISON && !operation.arrays[0]))
        raise_type(L, 1, "an array");
    operation.count = result.model.count;
    Maths maths = check_maths(L, result.device);
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, operation_prepare(&maths, &operation, &err));
    push_elementwise(L, &maths, &operation.formula, MAP_PLAIN, &result, operation.dtype);
    return 1;
}

/* The three lists below are in the order of ArrayOperator. */

static int l_metamethod(lua_State *L)
{
    return push_operation(L, (ArrayOperator)binding_index(L));
}

static int call_operator(lua_State *L, ArrayOperator op)
{
    const OperatorTraits *traits = &operator_traits[op];
    if (lua_gettop(L) > traits->operand_count)
        raise_message(L, "%s takes %d %s, but was given %d", traits->spelling,
                      traits->operand_count, traits->operand_count > 1 ? "operands" : "operand",
                      lua_gettop(L));
    return push_operation(L, op);
}

static int l_comparison(lua_State *L)
{
    return call_operator(L, (ArrayOperator)(OPERATOR_LESS + binding_index(L)));
}

static int l_function(lua_State *L)
{
    return call_operator(L, (ArrayOperator)(OPERATOR_MINIMUM + binding_index(L)));
}

const luaL_Reg operator_metamethods[] = {
    { "__add", l_metamethod }, { "__sub", l_metamethod },  { "__mul", l_metamethod },
    { "__div", l_metamethod }, { "__pow", l_metamethod },  { "__unm", l_metamethod },
    { "__mod", l_metamethod }, { "__idiv", l_metamethod }, { "__band", l_metamethod },
    { "__bor", l_metamethod }, { "__bxor", l_metamethod }, { "__bnot", l_metamethod },
    { "__shl", l_metamethod }, { "__shr", l_metamethod },  { 0 },
};

const luaL_Reg comparison_methods[] = {
    { "lt", l_comparison },
    { "le", l_comparison },
    { "gt", l_comparison },
    { "ge", l_comparison },
    { "eq", l_comparison },
    { "ne", l_comparison },
    { 0 },
};

const luaL_Reg elementwise_functions[] = {
    { "minimum", l_function }, { "maximum", l_function }, { "clamp", l_function },
    { "where", l_function },   { "abs", l_function },     { "sqrt", l_function },
    { "exp", l_function },     { "log", l_function },     { "sin", l_function },
    { "cos", l_function },     { "tanh", l_function },    { "erf", l_function },
    { "floor", l_function },   { "ceil", l_function },    { "round", l_function },
    { "isnan", l_function },   { "conj", l_function },    { 0 },
};
