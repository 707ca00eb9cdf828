/* The parser's helpers for consuming tokens and reporting syntax errors. */
#include "ptx/parser.h"

#include <stdio.h>

bool ptx_parse(PtxParser *parser, void (*rule)(void *reader), void *reader)
{
    volatile bool ok = false;
    if (!setjmp(parser->on_failure)) {
        rule(reader);
        ok = true;
    }
    LIST_FREE(parser->parameters);
    LIST_FREE(parser->initial);
    LIST_FREE(parser->relocations);
    return ok;
}

void ptx_fail(PtxParser *parser, const char *format, ...)
{
    char reason[sizeof parser->err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    error_set(parser->err, ERROR_COMPILE, "PTX line %zu: %s",
              ptx_line_of(parser->module, parser->lexer.token.text.data), reason);
    longjmp(parser->on_failure, 1);
}

void ptx_fail_unexpected(PtxParser *parser, const char *expected)
{
    PtxToken found = parser->lexer.token;
    if (found.kind == PTX_TOKEN_END)
        ptx_fail(parser, "expected %s, but the text ends", expected);
    ptx_fail(parser, "expected %s, found '%.*s'", expected, PTX_TEXT_ARGUMENTS(found.text));
}

void ptx_fail_no_memory(PtxParser *parser)
{
    (void)FAIL_NO_MEMORY(parser->err);
    longjmp(parser->on_failure, 1);
}

void *ptx_keep(PtxParser *parser, const void *items, size_t count, size_t size)
{
    void *copy = arena_copy(parser->arena, items, count * size);
    if (!copy)
        ptx_fail_no_memory(parser);
    return copy;
}

void ptx_expect(PtxParser *parser, const char *spelling)
{
    if (!ptx_accept(&parser->lexer, spelling))
        ptx_fail_unexpected(parser, spelling);
}

PtxToken ptx_take(PtxParser *parser, PtxTokenKind kind)
{
    static const char *const descriptions[] = {
        [PTX_TOKEN_NAME] = "a name",
        [PTX_TOKEN_DIRECTIVE] = "a directive",
        [PTX_TOKEN_INTEGER] = "an integer",
        [PTX_TOKEN_STRING] = "a string",
    };
    PtxToken token = parser->lexer.token;
    if (token.kind != kind)
        ptx_fail_unexpected(parser, descriptions[kind]);
    ptx_advance(&parser->lexer);
    return token;
}

char *ptx_take_text(PtxParser *parser, PtxTokenKind kind)
{
    Bytes text = ptx_take(parser, kind).text;
    return ptx_keep(parser, text.data, text.size, 1);
}

void ptx_skip_past(PtxParser *parser, const char *spelling)
{
    while (parser->lexer.token.kind != PTX_TOKEN_END && !ptx_at(&parser->lexer, spelling))
        ptx_advance(&parser->lexer);
    ptx_expect(parser, spelling);
}
