/* The names that are visible at a point in a function's body. Only body.c uses this. */
#pragma once

#include "ptx/parser.h"

typedef enum { PTX_BINDS_REGISTERS, PTX_BINDS_SYMBOL, PTX_BINDS_LABEL } PtxBindingKind;

typedef struct {
    PtxBindingKind kind;
    const PtxVariable *variable; /* the declaration of a variable or of registers */
    const PtxFunction *function; /* the prototype of an indirect call */
    uint32_t index;              /* the first register's number, or the labelled instruction */
    uint32_t count;              /* the N of `%r<N>`; 0 for a plain name */
    unsigned depth;
} PtxBinding;

/* All zeros is an empty scope. To enter a block, increment `depth`. */
typedef struct {
    struct PtxScopeName *names;
    struct PtxScopeBinding *newest;
    unsigned depth;
} PtxScope;

/* Declares the name, whose text must outlive the scope. It allocates from the parser's arena. */
void ptx_scope_bind(PtxParser *parser, PtxScope *scope, Bytes text, PtxBinding binding);
/* Returns false if the name is not declared. For `%r3` of `%r<9>`, `index` is that of `%r3`. */
bool ptx_scope_find(const PtxScope *scope, Bytes name, PtxBinding *out);
/* Forgets the innermost block's names. */
void ptx_scope_leave(PtxScope *scope);
void ptx_scope_free(PtxScope *scope);
