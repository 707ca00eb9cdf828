/* Errors, and constant expressions. */
#include "ptx/parser.h"

#include "base/half.h"

void ptx_locate_error(PtxParser *parser)
{
    error_prepend(parser->err,
                  "PTX line %zu: ", ptx_line_of(parser->module, parser->lexer.token.text.data));
}

void ptx_report_unexpected(PtxParser *parser, const char *expected)
{
    PtxToken found = parser->lexer.token;
    if (found.kind == PTX_TOKEN_END)
        error_set(parser->err, ERROR_COMPILE, "expected %s, but the text ends", expected);
    else
        error_set(parser->err, ERROR_COMPILE, "expected %s, found '%.*s'", expected,
                  PTX_TEXT_ARGUMENTS(found.text));
    ptx_locate_error(parser);
}

bool ptx_expect(PtxParser *parser, const char *spelling)
{
    return ptx_accept(&parser->lexer, spelling) || PTX_UNEXPECTED(parser, spelling);
}

bool ptx_take(PtxParser *parser, PtxTokenKind kind, PtxToken *out)
{
    static const char *const descriptions[] = {
        [PTX_TOKEN_NAME] = "a name",
        [PTX_TOKEN_DIRECTIVE] = "a directive",
        [PTX_TOKEN_INTEGER] = "an integer",
        [PTX_TOKEN_STRING] = "a string",
    };
    *out = parser->lexer.token;
    if (out->kind != kind)
        return PTX_UNEXPECTED(parser, descriptions[kind]);
    ptx_advance(&parser->lexer);
    return true;
}

bool ptx_skip_past(PtxParser *parser, const char *spelling)
{
    while (parser->lexer.token.kind != PTX_TOKEN_END && !ptx_at(&parser->lexer, spelling))
        ptx_advance(&parser->lexer);
    return ptx_expect(parser, spelling);
}

bool ptx_skip_group(PtxParser *parser)
{
    PtxLexer *lexer = &parser->lexer;
    if (!ptx_expect(parser, "("))
        return false;
    for (size_t depth = 1; depth; ptx_advance(lexer)) {
        if (lexer->token.kind == PTX_TOKEN_END)
            return PTX_UNEXPECTED(parser, ")");
        depth = depth + ptx_at(lexer, "(") - ptx_at(lexer, ")");
    }
    return true;
}

void *ptx_keep(PtxParser *parser, const void *items, size_t count, size_t size)
{
    void *copy = arena_copy(parser->arena, items, count * size);
    if (!copy)
        (void)FAIL_NO_MEMORY(parser->err);
    return copy;
}

static double constant_value(PtxConstant constant)
{
    if (constant.kind == PTX_TOKEN_INTEGER)
        return (double)(int64_t)constant.bits;
    union {
        uint64_t bits;
        double wide;
    } as64 = { constant.bits };
    union {
        uint32_t bits;
        float narrow;
    } as32 = { (uint32_t)constant.bits };
    return constant.kind == PTX_TOKEN_FLOAT32 ? as32.narrow : as64.wide;
}

uint64_t ptx_constant_as(PtxConstant constant, PtxType type)
{
    bool is_integer = constant.kind == PTX_TOKEN_INTEGER;
    if (type == PTX_F64 && constant.kind != PTX_TOKEN_FLOAT64) {
        double value = constant_value(constant);
        memcpy(&constant.bits, &value, sizeof value);
    } else if ((type == PTX_F32 && is_integer) ||
               (ptx_type_size(type) == 4 && constant.kind == PTX_TOKEN_FLOAT64)) {
        union {
            float value;
            uint32_t bits;
        } narrow = { (float)constant_value(constant) };
        return narrow.bits;
    } else if (type == PTX_F16 && !is_integer) {
        return float16_from_double(constant_value(constant));
    } else if (type == PTX_BF16 && !is_integer) {
        return bfloat16_from_double(constant_value(constant));
    }
    return constant.bits;
}

static bool binary(PtxParser *parser, int min_precedence, int depth, PtxConstant *out);

static void negate(PtxConstant *constant)
{
    if (constant->kind == PTX_TOKEN_INTEGER)
        constant->bits = -constant->bits;
    else
        constant->bits ^= 1ULL << (constant->kind == PTX_TOKEN_FLOAT32 ? 31 : 63);
}

/* unary = ("+" | "-" | "~" | "!") unary | "(" binary ")" | number | "WARP_SZ" */
static bool unary(PtxParser *parser, int depth, PtxConstant *out)
{
    PtxToken token = parser->lexer.token;
    if (depth > PTX_MAX_NESTING)
        return PTX_FAIL(parser, "the expression is nested too deeply");
    if (ptx_at(&parser->lexer, "WARP_SZ"))
        token = (PtxToken){ .kind = PTX_TOKEN_INTEGER, .value = 32 };
    if (token.kind >= PTX_TOKEN_INTEGER && token.kind <= PTX_TOKEN_FLOAT64) {
        *out = (PtxConstant){ token.kind, token.value };
        ptx_advance(&parser->lexer);
        return true;
    }
    if (ptx_accept(&parser->lexer, "("))
        return binary(parser, 1, depth + 1, out) && ptx_expect(parser, ")");
    if (token.kind != PTX_TOKEN_PUNCTUATION || !strchr("+-~!", *token.text.data))
        return PTX_UNEXPECTED(parser, "a number");
    ptx_advance(&parser->lexer);
    if (!unary(parser, depth + 1, out))
        return false;
    if (*token.text.data == '-')
        negate(out);
    else if (*token.text.data != '+')
        out->bits = *token.text.data == '~' ? ~out->bits : !out->bits;
    return true;
}

/* 0 if the current token is no binary operator. */
static int precedence(const PtxLexer *lexer)
{
    static const char *const levels[] = { "|", "^", "&", "<>", "+-", "*/%" };
    if (lexer->token.kind == PTX_TOKEN_PUNCTUATION)
        for (int level = 0; level < (int)COUNT_OF(levels); level++)
            if (strchr(levels[level], *lexer->token.text.data))
                return level + 1;
    return 0;
}

static uint64_t apply(char symbol, uint64_t left, uint64_t right)
{
    bool by_minus_one = right == UINT64_MAX; /* the one division that overflows */
    switch (symbol) {
    case '|':
        return left | right;
    case '^':
        return left ^ right;
    case '&':
        return left & right;
    case '<':
        return left << (right & 63);
    case '>':
        return (uint64_t)((int64_t)left >> (right & 63));
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '/':
        return by_minus_one ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    default:
        return left % right;
    }
}

/* binary = unary { ("|" | "^" | "&" | "<<" | ">>" | "+" | "-" | "*" | "/" | "%") unary } */
static bool binary(PtxParser *parser, int min_precedence, int depth, PtxConstant *out)
{
    if (!unary(parser, depth, out))
        return false;
    for (int level; (level = precedence(&parser->lexer)) >= min_precedence;) {
        char symbol[] = { *parser->lexer.token.text.data, '\0' };
        ptx_advance(&parser->lexer);
        PtxConstant right;
        if ((strchr("<>", *symbol) && !ptx_expect(parser, symbol)) ||
            !binary(parser, level + 1, depth + 1, &right))
            return false;
        if (out->kind != PTX_TOKEN_INTEGER || right.kind != PTX_TOKEN_INTEGER)
            return PTX_FAIL(parser, "only integer constants can be combined");
        if (strchr("/%", *symbol) && !right.bits)
            return PTX_FAIL(parser, "a constant is divided by zero");
        out->bits = apply(*symbol, out->bits, right.bits);
    }
    return true;
}

bool ptx_constant(PtxParser *parser, PtxConstant *out)
{
    return binary(parser, 1, 0, out);
}

bool ptx_integer(PtxParser *parser, uint64_t *out)
{
    PtxConstant constant;
    if (!ptx_constant(parser, &constant))
        return false;
    *out = constant.bits;
    return constant.kind == PTX_TOKEN_INTEGER || PTX_FAIL(parser, "expected an integer");
}
