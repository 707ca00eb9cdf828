/* Preprocesses a snapshot's source and user headers, which NVRTC cannot be asked to do. The result
 * is never compiled. It tells where the declarations are, and each token remembers the text that it
 * came from, so that the text can be edited.
 *
 * Of the toolkit's headers, only those that are included directly are read, for their macros. */
#pragma once

#include "base/hash.h"
#include "compiler/source/patterns.h"
#include "compiler/source/snapshot.h"

/* A test of a macro that a header which was left out might have defined. */
typedef struct {
    const char *header;
    Bytes macro;
} MacroDoubt;

/* There is one for each distinct word, so words can be compared by address. */
typedef struct {
    Bytes text;
    uint32_t index; /* from 0, in the order of first appearance */
    struct CxxMacro *macro;
    const MacroDoubt *doubt; /* set if its definition as a macro depends on such a test */
    UT_hash_handle hh;
} Identifier;

/* A token of a file, or a whole use of a macro with its arguments. */
typedef struct {
    Bytes text;
    const char *path; /* as NVRTC's messages spell it */
    uint32_t file;    /* an index in Preprocessed.files */
    int line, last_line;
    const MacroDoubt *doubt;        /* it is there, or expands as it does, because of this test */
    const MacroDoubt *doubt_before; /* code just before it was skipped because of this test */
    bool uses_counter; /* its expansion has a value of __COUNTER__, which NVRTC lacks */
} TokenOrigin;

/* As a Scanner's token: an operator such as "+=" is several, whose texts are adjacent. A #pragma
 * that belongs to the code after it, such as `unroll`, is one token. */
typedef struct {
    Bytes text;
    Identifier *identifier; /* NULL unless it is a word */
    uint32_t origin;        /* an index in Preprocessed.origins */
    bool is_final;          /* it names a macro, but must not be expanded again */
} CxxToken;

typedef LIST(CxxToken) CxxTokens;

/* Positions in Preprocessed.files. The request's headers follow, in their order. */
enum { PREPROCESSED_PREAMBLE, PREPROCESSED_SOURCE, PREPROCESSED_FIRST_HEADER };

/* An #include of a header that is neither the user's, a shim nor the toolkit's. */
typedef struct {
    const char *name;
    bool is_quoted;
    uint32_t file;
    Bytes directive;
    const char *path; /* of that file, as messages spell it */
    int line;
    size_t next_token; /* the index of the token that follows it */
} MissingHeader;

typedef struct {
    /* So that any token's neighbours can be read, the first is a ";" that is in no file, and a few
     * empty ones follow the last, which `count` leaves out. */
    CxxTokens tokens;
    LIST(TokenOrigin) origins;
    LIST(Bytes) files; /* the snapshot's texts, which are borrowed */
    LIST(MissingHeader) missing;
    bool *includes_host_header;  /* for each of the snapshot's, whether an active branch does */
    bool includes_system_header; /* a shim or a host header is included */
    const MacroDoubt *doubt;     /* whole declarations or headers were skipped because of this */
    Identifier *identifiers;
    uint32_t identifier_count;
    Arena arena;
} Preprocessed;

/* Fills in a zeroed struct, which the caller frees even after a failure. Fails with ERROR_COMPILE
 * if the source is malformed, or its macros or includes nest or grow without a sane bound. */
bool preprocess(Preprocessed *out, const SourceSnapshot *snapshot, const Toolkit *toolkit,
                Error *err);
void preprocessed_free(Preprocessed *preprocessed);

/* Returns NULL if the source does not have the word. */
Identifier *preprocessed_find(const Preprocessed *preprocessed, Bytes word);

static inline bool token_is(const CxxToken *token, const char *spelling)
{
    return token->text.data[0] == spelling[0] && bytes_are(token->text, spelling);
}

static inline bool token_is_among(const CxxToken *token, const char *patterns)
{
    return patterns_match(patterns, token->text);
}

bool tokens_have_any(const CxxToken *first, const CxxToken *end, const char *patterns);

/* Whether the next token follows this one with no space between them. */
static inline bool token_touches_next(const CxxToken *token)
{
    return bytes_end(token->text) == token[1].text.data;
}

/* Appends the tokens from `first` up to `end` as one line of source. */
void tokens_write(Writer *out, const CxxToken *first, const CxxToken *end);
