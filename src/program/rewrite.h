/* Rewrites a program's PTX so that it can share state with code that was loaded before it.
 *
 * A GPU keeps each loaded module to itself. Its variables exist once for each module, and the value
 * of a function pointer is an offset or an index that the assembler chose for that module alone.
 * The rewritten PTX depends on neither:
 *
 * - It reads the address of each imported variable from a table, which is filled in after loading.
 *   An imported __constant__ is still read from the program's own copy, because only that is in
 *   the constant cache; whoever launches must keep the copy up to date.
 * - A function pointer is a number that stays with the function in all of a module's code.
 *   A call through one looks the number up in a table of the program's own functions. */
#pragma once

#include "program/program.h"

/* The rewritten program's table of addresses: a uint64_t for each of its globals. */
#define REWRITE_ADDRESS_TABLE "__gpulua_addresses"

/* The numbers of all functions whose addresses a module has ever taken. All zeros is empty. */
typedef struct {
    struct NumberedFunction *by_key;
    size_t count;
    uint64_t base; /* the upper half of each number, which differs between modules; 0 at first */
    Arena arena;
} FunctionNumbers;

/* Whether the module's code may have made this function pointer. Always true for code that has not
 * been rewritten. */
static inline bool function_numbers_admit(const FunctionNumbers *numbers, uint64_t pointer)
{
    return !numbers->base || pointer >> 32 == numbers->base >> 32;
}

void function_numbers_free(FunctionNumbers *numbers);

typedef enum {
    IMPORT_NONE,         /* the program uses its own variable */
    IMPORT_PLAIN,        /* it uses another program's, and needs no storage for it */
    IMPORT_WITH_INITIAL, /* likewise, but its own stays, so that the initial value can be copied */
} Import;

/* Bytes of an initial value that must be set, after loading, from an imported global's address. */
typedef struct {
    const char *symbol; /* of the variable that holds them */
    uint64_t offset;
    unsigned size;
    size_t global; /* its index in the program */
    uint64_t addend;
    unsigned shift; /* the sum of the address and the addend is shifted right by this many bits */
} AddressPatch;

/* The result of a rewrite. All zeros is empty. */
typedef struct {
    Bytes ptx;
    LIST(size_t) copied_constants; /* the indices of the imported __constant__ globals */
    LIST(AddressPatch) patches;
    /* A hash that is equal for two programs that take the addresses of the same functions. */
    uint64_t function_set;
    Arena arena;
} Rewritten;

/* A cheap test, which may give true for a program that turns out to have none. */
bool program_may_use_function_pointers(const Program *program);

/* `imports` has an entry for each of the program's globals. Functions that have no number yet are
 * added to `numbers`. Two programs must have the same `edition` only if they were compiled from the
 * same files. With `traps`, a call through a bad pointer traps; without, it calls address 0.
 *
 * out->ptx is empty if the program needs no change. The caller frees *out, even on failure. */
bool program_rewrite(const Program *program, const Import *imports, FunctionNumbers *numbers,
                     unsigned edition, bool traps, Rewritten *out, Error *err);
void rewritten_free(Rewritten *rewritten);
