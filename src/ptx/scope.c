#include "ptx/scope.h"

typedef struct PtxScopeBinding {
    PtxBinding binding;
    struct PtxScopeBinding **slot, *shadowed, *older;
} PtxScopeBinding;

/* `%r` and `%r<9>` can be declared together, so a name has a binding for each form. */
typedef struct PtxScopeName {
    PtxScopeBinding *plain, *numbered;
    UT_hash_handle hh;
} PtxScopeName;

static PtxScopeName *find_name(const PtxScope *scope, const char *text, size_t size)
{
    PtxScopeName *name;
    HASH_FIND(hh, scope->names, text, size, name);
    return name;
}

void ptx_scope_bind(PtxParser *parser, PtxScope *scope, Bytes text, PtxBinding binding)
{
    PtxScopeName *name = find_name(scope, text.data, text.size);
    if (!name) {
        name = ptx_keep(parser, &(PtxScopeName){ 0 }, 1, sizeof *name);
        HASH_ADD_KEYPTR(hh, scope->names, text.data, text.size, name);
        if (!HASH_ADDED(name))
            ptx_fail_no_memory(parser);
    }
    PtxScopeBinding **slot = binding.count ? &name->numbered : &name->plain;
    binding.depth = scope->depth;
    PtxScopeBinding bound = { binding, slot, *slot, scope->newest };
    scope->newest = *slot = ptx_keep(parser, &bound, 1, sizeof bound);
}

/* Finds a name such as `%r12`, which may be register 2 of `%r1<N>` or register 12 of `%r<N>`. */
static bool find_numbered(const PtxScope *scope, Bytes text, PtxBinding *out)
{
    enum { MAX_DIGITS = 9, MAX_SHADOWED = 64 };
    uint32_t number = 0, scale = 1;
    for (size_t digits = 1; digits < text.size && digits <= MAX_DIGITS; digits++, scale *= 10) {
        char digit = text.data[text.size - digits];
        if (digit < '0' || digit > '9')
            break;
        number += (uint32_t)(digit - '0') * scale;
        const PtxScopeName *name = find_name(scope, text.data, text.size - digits);
        const PtxScopeBinding *bound = name ? name->numbered : NULL;
        for (int tries = 0; bound && tries < MAX_SHADOWED; bound = bound->shadowed, tries++) {
            if (number < bound->binding.count) {
                *out = bound->binding;
                out->index += number * out->variable->width;
                return true;
            }
        }
    }
    return false;
}

bool ptx_scope_find(const PtxScope *scope, Bytes text, PtxBinding *out)
{
    bool found = find_numbered(scope, text, out);
    const PtxScopeName *name = find_name(scope, text.data, text.size);
    if (!name || !name->plain || (found && out->depth > name->plain->binding.depth))
        return found;
    *out = name->plain->binding;
    return true;
}

void ptx_scope_leave(PtxScope *scope)
{
    for (; scope->newest && scope->newest->binding.depth == scope->depth;
         scope->newest = scope->newest->older)
        *scope->newest->slot = scope->newest->shadowed;
    scope->depth--;
}

void ptx_scope_free(PtxScope *scope)
{
    HASH_CLEAR(hh, scope->names);
}
