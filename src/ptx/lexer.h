/* Splits PTX into tokens, without copying or allocating. */
#pragma once

#include "base/bytes.h"

/* Expands to the two arguments of a "%.*s" format. Long text is cut short. */
#define PTX_TEXT_ARGUMENTS(text) (int)((text).size < 400 ? (text).size : 400), (text).data

typedef enum {
    PTX_TOKEN_END,
    PTX_TOKEN_NAME,      /* with its suffixes: `$L__BB0_1`, `%tid.x`, `ld.shared::cta.u32` */
    PTX_TOKEN_DIRECTIVE, /* one word: `.param`, `.b8`, `.debug_info` */
    PTX_TOKEN_INTEGER,   /* a minus sign is a token of its own */
    PTX_TOKEN_FLOAT32,   /* `0f3F800000` */
    PTX_TOKEN_FLOAT64,   /* `0d3FF0000000000000`, `1.5e3` */
    PTX_TOKEN_STRING,    /* the text includes the quotes */
    PTX_TOKEN_PUNCTUATION,
    PTX_TOKEN_INVALID,
} PtxTokenKind;

typedef struct {
    PtxTokenKind kind;
    Bytes text;
    uint64_t value; /* an integer, or a float's bits */
} PtxToken;

/* To look ahead, copy the lexer and advance the copy. */
typedef struct {
    PtxToken token; /* the current token */
    const char *cursor, *end;
} PtxLexer;

/* Returns a lexer whose current token is the first one. Bad text gives PTX_TOKEN_INVALID. */
PtxLexer ptx_lexer(Bytes source);
void ptx_advance(PtxLexer *lexer);

static inline bool ptx_at(const PtxLexer *lexer, const char *spelling)
{
    return bytes_are(lexer->token.text, spelling);
}

/* If the current token has this spelling, skips it and returns true. */
static inline bool ptx_accept(PtxLexer *lexer, const char *spelling)
{
    if (!ptx_at(lexer, spelling))
        return false;
    ptx_advance(lexer);
    return true;
}
