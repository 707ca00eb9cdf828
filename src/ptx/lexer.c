#include "ptx/lexer.h"

#include <locale.h>

/* Returns the character at this distance from the cursor, or NUL past the end. */
static char peek(const PtxLexer *lexer, size_t ahead)
{
    if (ahead >= (size_t)(lexer->end - lexer->cursor))
        return '\0';
    return lexer->cursor[ahead];
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static char lower_case(char c)
{
    return (char)(c | 0x20);
}

static bool starts_word(char c)
{
    return (lower_case(c) >= 'a' && lower_case(c) <= 'z') || c == '_' || c == '$';
}

static bool continues_word(char c)
{
    return starts_word(c) || is_digit(c);
}

static void skip_past(PtxLexer *lexer, const char *closer)
{
    const char *found = bytes_find(bytes_between(lexer->cursor, lexer->end), closer);
    lexer->cursor = found ? found + strlen(closer) : lexer->end;
}

static void skip_blanks(PtxLexer *lexer)
{
    for (;;) {
        char c = peek(lexer, 0);
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            lexer->cursor++;
        } else if (c == '/' && (peek(lexer, 1) == '/' || peek(lexer, 1) == '*')) {
            lexer->cursor += 2;
            skip_past(lexer, lexer->cursor[-1] == '/' ? "\n" : "*/");
        } else {
            return;
        }
    }
}

static void skip_word(PtxLexer *lexer)
{
    do
        lexer->cursor++;
    while (continues_word(peek(lexer, 0)));
}

/* name = word { ("." | "::") word } */
static PtxTokenKind name(PtxLexer *lexer)
{
    for (;;) {
        skip_word(lexer);
        if (peek(lexer, 0) == ':' && peek(lexer, 1) == ':')
            lexer->cursor++;
        else if (peek(lexer, 0) != '.' || !continues_word(peek(lexer, 1)))
            return PTX_TOKEN_NAME;
    }
}

static unsigned digit_value(char c)
{
    if (is_digit(c))
        return (unsigned)(c - '0');
    return lower_case(c) >= 'a' && lower_case(c) <= 'f' ? (unsigned)(lower_case(c) - 'a') + 10 : 16;
}

/* Adds digits to the token's value, and returns how many digits there were. */
static size_t digits(PtxLexer *lexer, unsigned base)
{
    size_t count = 0;
    for (unsigned digit; (digit = digit_value(peek(lexer, count))) < base; count++)
        lexer->token.value = lexer->token.value * base + digit;
    lexer->cursor += count;
    return count;
}

/* The number is copied because the text need not end in a NUL, and is read in the C locale because
 * the host's may have another decimal point. */
static PtxTokenKind decimal_float(PtxLexer *lexer)
{
    char spelling[512] = "", *end;
    memcpy(spelling, lexer->cursor, MIN((size_t)(lexer->end - lexer->cursor), sizeof spelling - 1));
    locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL); /* libc's own object, so never NULL */
    double value = strtod_l(spelling, &end, c_locale);
    freelocale(c_locale);
    memcpy(&lexer->token.value, &value, sizeof value);
    lexer->cursor += end - spelling;
    return PTX_TOKEN_FLOAT64;
}

static PtxTokenKind integer(PtxLexer *lexer, size_t prefix, unsigned base)
{
    lexer->cursor += prefix;
    if (!digits(lexer, base))
        return PTX_TOKEN_INVALID;
    lexer->cursor += peek(lexer, 0) == 'U';
    return PTX_TOKEN_INTEGER;
}

static PtxTokenKind float_bits(PtxLexer *lexer, PtxTokenKind kind, size_t digit_count)
{
    lexer->cursor += 2;
    return digits(lexer, 16) == digit_count ? kind : PTX_TOKEN_INVALID;
}

static PtxTokenKind number(PtxLexer *lexer)
{
    bool leading_zero = peek(lexer, 0) == '0';
    switch (leading_zero ? lower_case(peek(lexer, 1)) : 0) {
    case 'x':
        return integer(lexer, 2, 16);
    case 'b':
        return integer(lexer, 2, 2);
    case 'f':
        return float_bits(lexer, PTX_TOKEN_FLOAT32, 8);
    case 'd':
        return float_bits(lexer, PTX_TOKEN_FLOAT64, 16);
    default:
        break;
    }
    size_t length = 0;
    while (is_digit(peek(lexer, length)))
        length++;
    if (peek(lexer, length) == '.' || lower_case(peek(lexer, length)) == 'e')
        return decimal_float(lexer);
    return integer(lexer, 0, leading_zero ? 8 : 10);
}

static PtxTokenKind string(PtxLexer *lexer)
{
    for (lexer->cursor++; peek(lexer, 0) != '"'; lexer->cursor++) {
        if (peek(lexer, 0) == '\\')
            lexer->cursor++;
        if (!peek(lexer, 0))
            return PTX_TOKEN_INVALID;
    }
    lexer->cursor++;
    return PTX_TOKEN_STRING;
}

static PtxTokenKind token(PtxLexer *lexer)
{
    /* A file that was written straight from NVRTC's buffer ends in a NUL. */
    char c = peek(lexer, 0);
    if (!c)
        return PTX_TOKEN_END;
    if (starts_word(c) || (c == '%' && continues_word(peek(lexer, 1))))
        return name(lexer);
    if (is_digit(c) || (c == '.' && is_digit(peek(lexer, 1))))
        return number(lexer);
    if (c == '.' && starts_word(peek(lexer, 1))) {
        skip_word(lexer);
        return PTX_TOKEN_DIRECTIVE;
    }
    if (c == '"')
        return string(lexer);
    lexer->cursor++;
    return c > ' ' && c <= '~' ? PTX_TOKEN_PUNCTUATION : PTX_TOKEN_INVALID;
}

void ptx_advance(PtxLexer *lexer)
{
    skip_blanks(lexer);
    const char *start = lexer->cursor;
    lexer->token.value = 0;
    lexer->token.kind = token(lexer);
    lexer->token.text = bytes_between(start, lexer->cursor);
}

PtxLexer ptx_lexer(Bytes source)
{
    PtxLexer lexer = { .cursor = source.data, .end = source.data + source.size };
    ptx_advance(&lexer);
    return lexer;
}
