/* The names that are visible at a point in a function's body. Private to the reader. */
#ifndef GPULUA_PTX_SCOPE_H
#define GPULUA_PTX_SCOPE_H

#include "ptx/module.h"

typedef enum { PTX_BINDS_REGISTERS, PTX_BINDS_SYMBOL, PTX_BINDS_LABEL } PtxBindingKind;

typedef struct {
    PtxBindingKind kind;
    const PtxVariable *variable; /* a register's declaration too */
    const PtxFunction *function; /* a prototype */
    uint32_t index;              /* the first register's number, or the labelled instruction */
    uint32_t count;              /* the N of `%r<N>`; 0 for a plain name */
    unsigned depth;
} PtxBinding;

/* All zeros is empty. */
typedef struct {
    struct PtxScopeName *names;
    struct PtxScopeBinding *newest;
    unsigned depth;
    Arena arena;
} PtxScope;

/* False if memory runs out. The name must outlive the scope. */
bool ptx_scope_bind(PtxScope *scope, PtxText name, PtxBinding binding);
/* For one of a run of registers, `index` is that register's own number. */
bool ptx_scope_find(const PtxScope *scope, PtxText name, PtxBinding *out);
/* Forgets the innermost block's names. */
void ptx_scope_leave(PtxScope *scope);
void ptx_scope_free(PtxScope *scope);

#endif
