/* Evaluates constant expressions. Where ptxas and the PTX manual differ, this follows ptxas. */
#include "base/half.h"
#include "ptx/parser.h"

typedef union {
    double value;
    uint64_t bits;
} Wide;

typedef union {
    float value;
    uint32_t bits;
} Narrow;

static PtxConstant integer_of(uint64_t bits, bool is_unsigned)
{
    return (PtxConstant){ .kind = PTX_TOKEN_INTEGER, .is_unsigned = is_unsigned, .bits = bits };
}

PtxConstant ptx_float(double value)
{
    return (PtxConstant){ .kind = PTX_TOKEN_FLOAT64, .bits = (Wide){ value }.bits };
}

static double value_of(PtxConstant constant)
{
    if (constant.kind == PTX_TOKEN_INTEGER)
        return (double)(int64_t)constant.bits;
    return constant.kind == PTX_TOKEN_FLOAT32 ? (Narrow){ .bits = (uint32_t)constant.bits }.value
                                              : (Wide){ .bits = constant.bits }.value;
}

/* A `0f` constant is not converted, even for an .f64 operand: its 32 bits are used as they are. */
uint64_t ptx_constant_as(PtxConstant constant, PtxType type)
{
    bool is_integer = constant.kind == PTX_TOKEN_INTEGER;
    if (type == PTX_F64 && is_integer)
        return ptx_float(value_of(constant)).bits;
    if ((type == PTX_F32 && is_integer) ||
        (ptx_type_size(type) == 4 && constant.kind == PTX_TOKEN_FLOAT64))
        return (Narrow){ (float)value_of(constant) }.bits;
    if (type == PTX_F16 && !is_integer)
        return float16_from_double(value_of(constant));
    if (type == PTX_BF16 && !is_integer)
        return bfloat16_from_double(value_of(constant));
    return constant.bits;
}

static uint64_t integer_in(PtxParser *parser, PtxConstant constant)
{
    if (constant.kind != PTX_TOKEN_INTEGER)
        ptx_fail(parser, "expected an integer");
    return constant.bits;
}

static PtxConstant conditional(PtxParser *parser, int depth);
static PtxConstant unary(PtxParser *parser, int depth);

/* group = "(" conditional ")" | "(" (".s64" | ".u64") ")" unary, after its first token */
static PtxConstant group(PtxParser *parser, int depth)
{
    bool to_unsigned = ptx_accept(&parser->lexer, ".u64");
    if (to_unsigned || ptx_accept(&parser->lexer, ".s64")) {
        ptx_expect(parser, ")");
        return integer_of(integer_in(parser, unary(parser, depth)), to_unsigned);
    }
    PtxConstant inner = conditional(parser, depth);
    ptx_expect(parser, ")");
    return inner;
}

static PtxConstant negate(PtxConstant operand)
{
    if (operand.kind == PTX_TOKEN_INTEGER)
        operand.bits = -operand.bits;
    else
        operand.bits ^= 1ULL << (operand.kind == PTX_TOKEN_FLOAT32 ? 31 : 63);
    return operand;
}

/* unary = number | "WARP_SZ" | group | ("+" | "-" | "~" | "!") unary */
static PtxConstant unary(PtxParser *parser, int depth)
{
    PtxLexer *lexer = &parser->lexer;
    PtxToken token = lexer->token;
    if (depth > PTX_MAX_NESTING)
        ptx_fail(parser, "the expression is nested too deeply");
    if (token.kind >= PTX_TOKEN_INTEGER && token.kind <= PTX_TOKEN_FLOAT64) {
        bool is_unsigned = token.value > INT64_MAX || token.text.data[token.text.size - 1] == 'U';
        ptx_advance(lexer);
        return (PtxConstant){ token.kind, is_unsigned, token.value };
    }
    if (ptx_accept(lexer, "WARP_SZ"))
        return integer_of(32, false);
    if (ptx_accept(lexer, "("))
        return group(parser, depth + 1);
    if (ptx_accept(lexer, "+"))
        return unary(parser, depth + 1);
    if (ptx_accept(lexer, "-"))
        return negate(unary(parser, depth + 1));
    if (ptx_accept(lexer, "~"))
        return integer_of(~integer_in(parser, unary(parser, depth + 1)), true);
    if (ptx_accept(lexer, "!"))
        return integer_of(!integer_in(parser, unary(parser, depth + 1)), false);
    ptx_fail_unexpected(parser, "a number");
}

/* The outcomes of a comparison. */
enum { LESS = 1, EQUAL = 2, GREATER = 4 };

typedef struct {
    const char *spelling;
    int precedence;
    unsigned holds_if; /* the outcomes for which a comparison is true; else 0 */
} BinaryOperator;

/* Returns the operator at the current token, or NULL. The lexer makes a token of each punctuation
 * character, so an operator of two characters is matched against the source text. */
static const BinaryOperator *operator_at(const PtxLexer *lexer)
{
    static const BinaryOperator operators[] = {
        { "||", 1, 0 },
        { "&&", 2, 0 },
        { "==", 6, EQUAL },
        { "!=", 6, LESS | GREATER },
        { "<=", 7, LESS | EQUAL },
        { ">=", 7, GREATER | EQUAL },
        { "<<", 8, 0 },
        { ">>", 8, 0 },
        { "|", 3, 0 },
        { "^", 4, 0 },
        { "&", 5, 0 },
        { "<", 7, LESS },
        { ">", 7, GREATER },
        { "+", 9, 0 },
        { "-", 9, 0 },
        { "*", 10, 0 },
        { "/", 10, 0 },
        { "%", 10, 0 },
    };
    const char *text = lexer->token.text.data;
    if (lexer->token.kind != PTX_TOKEN_PUNCTUATION)
        return NULL;
    for (const BinaryOperator *each = operators; each < operators + COUNT_OF(operators); each++)
        if (each->spelling[0] == text[0] &&
            (!each->spelling[1] || (lexer->cursor < lexer->end && each->spelling[1] == text[1])))
            return each;
    return NULL;
}

static unsigned compare(PtxConstant left, PtxConstant right)
{
    if (left.kind != PTX_TOKEN_INTEGER) {
        double a = value_of(left), b = value_of(right);
        return a == b ? EQUAL : a < b ? LESS : GREATER;
    }
    uint64_t sign = left.is_unsigned || right.is_unsigned ? 0 : 1ULL << 63;
    uint64_t a = left.bits ^ sign, b = right.bits ^ sign;
    return a == b ? EQUAL : a < b ? LESS : GREATER;
}

static PtxConstant apply_to_integers(const char *spelling, PtxConstant left, PtxConstant right)
{
    uint64_t a = left.bits, b = right.bits;
    bool is_unsigned = left.is_unsigned || right.is_unsigned, is_doubled = spelling[1];
    switch (*spelling) {
    case '|':
        return is_doubled ? integer_of(a || b, false) : integer_of(a | b, is_unsigned);
    case '&':
        return is_doubled ? integer_of(a && b, false) : integer_of(a & b, is_unsigned);
    case '^':
        return integer_of(a ^ b, is_unsigned);
    case '<':
        return integer_of(a << b % 64, left.is_unsigned);
    case '>':
        return left.is_unsigned ? integer_of(a >> b % 64, true)
                                : integer_of((uint64_t)((int64_t)a >> b % 64), false);
    case '+':
        return integer_of(a + b, is_unsigned);
    case '-':
        return integer_of(a - b, is_unsigned);
    case '*':
        return integer_of(a * b, is_unsigned);
    case '/':
        if (is_unsigned)
            return integer_of(a / b, true);
        /* Only division by -1 can overflow, so it is done as a negation. */
        return integer_of(b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b), false);
    default:
        return integer_of(a % b, true);
    }
}

static double apply_to_floats(char symbol, double a, double b)
{
    return symbol == '+' ? a + b : symbol == '-' ? a - b : symbol == '*' ? a * b : a / b;
}

static PtxConstant apply(PtxParser *parser, const BinaryOperator *with, PtxConstant left,
                         PtxConstant right)
{
    char symbol = *with->spelling;
    bool is_integer = left.kind == PTX_TOKEN_INTEGER;
    if (left.kind != right.kind)
        ptx_fail(parser, "constants of different types cannot be combined");
    if (strchr("/%", symbol) && value_of(right) == 0)
        ptx_fail(parser, "a constant is divided by zero");
    if (with->holds_if)
        return integer_of((with->holds_if & compare(left, right)) != 0, false);
    if (is_integer)
        return apply_to_integers(with->spelling, left, right);
    if (!strchr("+-*/", symbol))
        ptx_fail(parser, "expected an integer");
    return ptx_float(apply_to_floats(symbol, value_of(left), value_of(right)));
}

/* binary = unary { operator unary } */
static PtxConstant binary(PtxParser *parser, int min_precedence, int depth)
{
    PtxConstant left = unary(parser, depth);
    for (const BinaryOperator *next;
         (next = operator_at(&parser->lexer)) && next->precedence >= min_precedence;) {
        for (const char *c = next->spelling; *c; c++)
            ptx_advance(&parser->lexer);
        left = apply(parser, next, left, binary(parser, next->precedence + 1, depth + 1));
    }
    return left;
}

/* conditional = binary ["?" conditional ":" conditional] */
static PtxConstant conditional(PtxParser *parser, int depth)
{
    PtxConstant first = binary(parser, 1, depth);
    if (!ptx_accept(&parser->lexer, "?"))
        return first;
    bool holds = integer_in(parser, first);
    PtxConstant if_true = conditional(parser, depth + 1);
    ptx_expect(parser, ":");
    PtxConstant if_false = conditional(parser, depth + 1);
    return holds ? if_true : if_false;
}

PtxConstant ptx_constant(PtxParser *parser)
{
    return conditional(parser, 0);
}

uint64_t ptx_integer(PtxParser *parser)
{
    return integer_in(parser, ptx_constant(parser));
}
