/* Handles `#include MACRO`. If the macro has one definition, and that names a user header, the
 * snapshot takes the header like any other. If it has no definition, there is nothing to take. In
 * every other case NVRTC must find the header itself, and the snapshot is partial.
 *
 * Each such MACRO is replaced by an alias of its own, which the preamble defines once all the files
 * have been read. */
#pragma once

#include "compiler/source/includes.h"
#include "compiler/source/scanner.h"

/* Follows the macro's name in the alias of the include at this position. */
#define MACRO_ALIAS_SUFFIX "__gpulua%zu"

typedef struct {
    Bytes name, body;
} MacroDefinition;

typedef struct {
    const SourceFile *from;
    Bytes operand;
    bool is_name;             /* the operand is one macro's name, and no more */
    const SourceFile *target; /* the file that it includes; NULL if that is not known */
    Bytes hidden; /* an absolute path among its definitions, which NVRTC must not read; or empty */
} MacroInclude;

/* All zeros is empty. It borrows the files' text. */
typedef struct {
    LIST(MacroDefinition) definitions;
    LIST(MacroInclude) list;
    bool is_partial; /* NVRTC must resolve some of the includes */
} MacroIncludes;

/* These two take a scanner at the macro's name, and return false when memory runs out. */
bool macro_includes_note_definition(MacroIncludes *macros, Scanner name);
/* Writes to `suffix` the text that turns the name into its alias. Pass NULL inside a #define, where
 * the name may be a parameter. */
bool macro_includes_note_include(MacroIncludes *macros, const SourceFile *from, Scanner name,
                                 Writer *suffix);

/* Adds the files that the noted includes mean, or may mean. Call it again after noting the
 * directives of those files. */
void macro_includes_resolve(MacroIncludes *macros, Includes *includes);
/* Defines each alias as its file's name if that is known, and otherwise as the original macro. */
void macro_includes_write_aliases(const MacroIncludes *macros, Writer *out);

void macro_includes_free(MacroIncludes *macros);
