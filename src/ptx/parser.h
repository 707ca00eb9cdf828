/* The grammar rules that module.c and body.c share. Call them only from within ptx_parse.
 *
 * A rule does not return if the text is wrong or memory runs out: it sets the parser's Error and
 * jumps back to ptx_parse. So a rule must keep what it allocates in the parser or in its arena. */
#pragma once

#include "base/hash.h"
#include "ptx/module.h"

#include <setjmp.h>

enum { PTX_MAX_NESTING = 64, PTX_MAX_RANK = 32 };

typedef struct {
    PtxLexer lexer;
    const PtxModule *module;
    Arena *arena;
    Error *err;
    jmp_buf on_failure;

    /* The parameter list or the initialiser that is being read. */
    LIST(PtxVariable) parameters;
    LIST(uint8_t) initial;
    LIST(PtxRelocation) relocations;
} PtxParser;

/* An array's extents, outermost first; the first is 0 where it was left out. */
typedef struct {
    uint64_t extents[PTX_MAX_RANK];
    unsigned rank;
} PtxShape;

/* A name in the module's symbol table. */
typedef struct PtxSymbolEntry {
    PtxFunction *function;
    PtxVariable *variable;
    const char *last_named_in; /* the last body to list this symbol among its references */
    UT_hash_handle hh;
} PtxSymbolEntry;

/* Returns NULL if the name is not declared. */
PtxSymbolEntry *ptx_find_entry(const PtxModule *module, Bytes name);

/* Calls rule(reader). Returns false if it fails. */
bool ptx_parse(PtxParser *parser, void (*rule)(void *reader), void *reader);

/* These put the current line's number in front of the message. */
_Noreturn void ptx_fail(PtxParser *parser, const char *format, ...) PRINTF_LIKE(2);
_Noreturn void ptx_fail_unexpected(PtxParser *parser, const char *expected);

_Noreturn void ptx_fail_no_memory(PtxParser *parser);
#define PTX_PUSH_OR_FAIL(parser, list, ...) \
    (LIST_PUSH(list, __VA_ARGS__) ? (void)0 : ptx_fail_no_memory(parser))
/* Copies the items into the parser's arena and adds a NUL. */
void *ptx_keep(PtxParser *parser, const void *items, size_t count, size_t size);

/* These consume the current token, which must have this spelling, or be of this kind. */
void ptx_expect(PtxParser *parser, const char *spelling);
PtxToken ptx_take(PtxParser *parser, PtxTokenKind kind);
/* Like ptx_take, but returns a copy of the token's text in the parser's arena. */
char *ptx_take_text(PtxParser *parser, PtxTokenKind kind);
void ptx_skip_past(PtxParser *parser, const char *spelling);

/* These evaluate a constant expression. */
PtxConstant ptx_constant(PtxParser *parser);
uint64_t ptx_integer(PtxParser *parser);

/* The state space that the current token names, or PTX_GENERIC. */
PtxSpace ptx_space_at(const PtxLexer *lexer);
/* A declaration has specifiers, then a declarator and an optional initialiser for each variable. */
PtxVariable ptx_specifiers(PtxParser *parser);
PtxShape ptx_declarator(PtxParser *parser, PtxVariable *variable);
void ptx_initialiser(PtxParser *parser, PtxVariable *variable, const PtxShape *shape);
/* Reads a function's results, name and parameters. */
PtxFunction ptx_signature(PtxParser *parser, bool is_entry);

static inline bool ptx_at_name(const PtxLexer *lexer)
{
    return lexer->token.kind == PTX_TOKEN_NAME && !ptx_at(lexer, "WARP_SZ");
}

static inline bool ptx_is_call(Bytes opcode)
{
    return bytes_are(opcode, "call") || bytes_are(opcode, "call.uni");
}
