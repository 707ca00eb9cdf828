/* The array class's metamethods for + - * / ^ and negation. */
#include "maths/operators.h"
#include "bindings/maths/maths.h"
#include "bindings/support/collector.h"

/* Returns NULL for a number. */
static const Array *test_operand(lua_State *L, int index)
{
    if (lua_type(L, index) == LUA_TNUMBER)
        return NULL;
    if (!object_test(L, state_of(L), index, CLASS_ARRAY))
        raise_message(L, "an array's arithmetic takes an array or a number, not %s",
                      describe_value(L, index).text);
    return check_numeric(L, index);
}

static void read_operands(lua_State *L, Operation *operation)
{
    operation->left = test_operand(L, 1);
    operation->right = test_operand(L, 2);
    if (!operation->left && !operation->right)
        raise_type(L, 1, "an array");
    if (operation->left && operation->right)
        check_alike(L, operation->left, operation->right);
    else
        operation->number = to_script_number(L, operation->left ? 2 : 1);
}

static int l_operator(lua_State *L)
{
    Operation operation = { .op = (ArrayOperator)binding_index(L),
                            .number = { .kind = NUMBER_INTEGER, .is_whole = true } };
    if (operation.op == OPERATOR_NEGATE)
        operation.right = check_numeric(L, 1);
    else
        read_operands(L, &operation);
    const Array *model = operation.left ? operation.left : operation.right;
    const Array *out = array_push_like(L, model, operation_type(&operation));
    Maths maths = check_maths(L, array_device(out));
    Error err;
    RAISE_UNLESS_RETRIED(L, &err, operation_run(&maths, &operation, out, &err));
    return 1;
}

const luaL_Reg operator_metamethods[] = {
    [OPERATOR_ADD] = { "__add", l_operator },
    [OPERATOR_SUBTRACT] = { "__sub", l_operator },
    [OPERATOR_MULTIPLY] = { "__mul", l_operator },
    [OPERATOR_DIVIDE] = { "__div", l_operator },
    [OPERATOR_POWER] = { "__pow", l_operator },
    [OPERATOR_NEGATE] = { "__unm", l_operator },
    { 0 },
};
