/* Evaluates the expression of an #if, in signed 64-bit integers. */
#include "compiler/syntax/expander.h"

enum { DEEPEST = 200 };

typedef struct {
    const CxxToken *next;
    int depth;
} Condition;

/* Longer operators come first. */
static const struct {
    char spelling[3];
    int precedence;
} operators[] = { { "||", 1 }, { "&&", 2 }, { "==", 6 }, { "!=", 6 }, { "<=", 7 }, { ">=", 7 },
                  { "<<", 8 }, { ">>", 8 }, { "|", 3 },  { "^", 4 },  { "&", 5 },  { "<", 7 },
                  { ">", 7 },  { "+", 9 },  { "-", 9 },  { "*", 10 }, { "/", 10 }, { "%", 10 } };

static bool accept(Condition *condition, const char *spelling)
{
    bool is_next = token_is(condition->next, spelling);
    condition->next += is_next;
    return is_next;
}

static int64_t apply(const char *spelling, int64_t left, int64_t right)
{
    uint64_t x = (uint64_t)left, y = (uint64_t)right;
    bool is_double = spelling[1] == spelling[0], or_equal = spelling[1] == '=';
    switch (spelling[0]) {
    case '|':
        return is_double ? x || y : left | right;
    case '&':
        return is_double ? x && y : left & right;
    case '^':
        return left ^ right;
    case '=':
        return x == y;
    case '!':
        return x != y;
    case '<':
        return is_double ? (int64_t)(x << y % 64) : left < right || (or_equal && x == y);
    case '>':
        return is_double ? left >> y % 64 : left > right || (or_equal && x == y);
    case '+':
        return (int64_t)(x + y);
    case '-':
        return (int64_t)(x - y);
    case '*':
        return (int64_t)(x * y);
    default:
        if (right == 0 || right == -1) /* either could trap */
            return spelling[0] == '/' && right ? (int64_t)-x : 0;
        return spelling[0] == '/' ? left / right : left % right;
    }
}

static int64_t read_expression(Condition *condition);

static int64_t read_primary(Condition *condition)
{
    if (accept(condition, "(")) {
        int64_t value = read_expression(condition);
        accept(condition, ")");
        return value;
    }
    const CxxToken *token = condition->next;
    condition->next += token->text.size > 0;
    if (token->text.data[0] == '\'')
        return token->text.data[1];
    if (!token->identifier)
        return (int64_t)strtoull(token->text.data, NULL, 0);
    /* A query such as __has_builtin(name) counts as 0. */
    if (token_is(condition->next, "("))
        while (condition->next->text.size && !accept(condition, ")"))
            condition->next++;
    return token_is(token, "true");
}

static int64_t read_unary(Condition *condition)
{
    if (condition->depth >= DEEPEST)
        return 0;
    condition->depth++;
    int64_t value = accept(condition, "!")   ? !read_unary(condition)
                    : accept(condition, "~") ? ~read_unary(condition)
                    : accept(condition, "-") ? (int64_t)(0 - (uint64_t)read_unary(condition))
                    : accept(condition, "+") ? read_unary(condition)
                                             : read_primary(condition);
    condition->depth--;
    return value;
}

static bool is_at(const CxxToken *token, const char *spelling)
{
    return token->text.data[0] == spelling[0] &&
           (!spelling[1] || (token_touches_next(token) && token[1].text.data[0] == spelling[1]));
}

static int64_t read_binary(Condition *condition, int least_precedence)
{
    int64_t value = read_unary(condition);
    for (;;) {
        size_t i = 0;
        while (i < COUNT_OF(operators) && !is_at(condition->next, operators[i].spelling))
            i++;
        if (i == COUNT_OF(operators) || operators[i].precedence < least_precedence)
            return value;
        condition->next += strlen(operators[i].spelling);
        int64_t right = read_binary(condition, operators[i].precedence + 1);
        value = apply(operators[i].spelling, value, right);
    }
}

static int64_t read_expression(Condition *condition)
{
    int64_t value = read_binary(condition, 1);
    if (condition->depth >= DEEPEST || !accept(condition, "?"))
        return value;
    condition->depth++;
    int64_t if_true = read_expression(condition);
    accept(condition, ":");
    int64_t if_false = read_expression(condition);
    condition->depth--;
    return value ? if_true : if_false;
}

bool condition_holds(const CxxToken *tokens)
{
    return read_expression(&(Condition){ .next = tokens }) != 0;
}
