/* Finds the extensions of GCC's that nvcc accepts and NVRTC lacks, which rewrite.c then spells in
 * standard C++. A statement expression, ({ a; b; }), becomes a lambda, ([&]{ a; return b; }()).
 * The preprocessor has already given each __COUNTER__ its value. */
#include "compiler/trim/internal.h"

/* Returns the end of the statement. For an `if` or a `do`, that is the end of its first part. */
static const CxxToken *past_statement(const CxxToken *token, const CxxToken *end, bool is_compound)
{
    while (token < end) {
        bool is_last = token_is(token, ";") || (is_compound && token_is(token, "{"));
        token = token_is_among(token, "( [ {") ? token_past_brackets(token) : token + 1;
        if (is_last)
            break;
    }
    return MIN(token, end);
}

/* Takes the tokens between the braces. Returns the start of the expression that gives the value, or
 * NULL if the last statement is not one. */
static const CxxToken *find_value(const CxxToken *token, const CxxToken *end)
{
    const CxxToken *value = NULL;
    while (token < end) {
        bool is_compound = token_is_among(token, "{ if else for while do switch #*");
        value = is_compound || token_is_among(token, "; asm __asm__") ? NULL : token;
        token = past_statement(token, end, is_compound);
    }
    return value;
}

/* The braces of f({ 1, 2 }) hold no statement. And in a lambda, a `return` would leave only the
 * lambda, so a statement expression with one is left for NVRTC to refuse. */
static bool can_be_lambda(const CxxToken *open, const CxxToken *close)
{
    return token_is(close + 1, ")") && tokens_have_any(open, close, ";") &&
           !tokens_have_any(open, close, "return") &&
           (token_is(close - 1, ";") || token_is_among(open + 1, "{ if for while switch"));
}

static void set_spelling(Trim *trim, const CxxToken *token, Spelling spelling)
{
    trim->spellings[token - trim->source.tokens.items] |= spelling;
    trim->has_extensions = true;
}

void find_extensions(Trim *trim)
{
    for (const CxxToken *token = trim->source.tokens.items + 1; token->text.size; token++) {
        if (trim->source.origins.items[token->origin].uses_counter) {
            set_spelling(trim, token, SPELLING_EXPANDED);
            trim->uses_counter = true;
        }
        if (!token_is(token, "{") || !token_is(token - 1, "("))
            continue;
        const CxxToken *close = token_past_brackets(token) - 1;
        if (!can_be_lambda(token, close))
            continue;
        const CxxToken *value = find_value(token + 1, close);
        set_spelling(trim, token, SPELLING_OPENS_LAMBDA);
        set_spelling(trim, close, SPELLING_CALLS_LAMBDA);
        if (value)
            set_spelling(trim, value, SPELLING_RETURNED);
    }
}
