/* Adds the probes of interpreter/examine/trace.h to PTX that was compiled with -G.
 *
 * Its debug information names the registers that a variable is ever in, and a probe follows each
 * instruction that writes one of them. A variable in local memory gets one probe, at the start of
 * its function. The toolkit's functions get none. */
#pragma once

#include "compiler/reflect/dwarf.h"
#include "interpreter/examine/trace.h"

typedef struct {
    const char *name;
    const Type *type;
} NamedVariable;

typedef struct {
    Writer ptx;
    LIST(TracedVariable) traced; /* by the numbers in the probes */
    LIST(NamedVariable) named;   /* the same variables */
    Dwarf dwarf;                 /* owns their names */
    TypeSet *types;
} Probed;

/* Fills in a zeroed Probed, which the caller frees even after a failure. PTX with no debug
 * information gets no probes. */
bool probes_add(Bytes ptx, Probed *out, Error *err);
void probed_free(Probed *probed);
