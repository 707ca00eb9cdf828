/* Removes main(), which is host code, so that a tutorial's .cu file compiles as it is.
 *
 * Finding where main() ends means guessing what the preprocessor will do. So its braces stay, in a
 * function that nothing calls, and a wrong guess is a compile error and never a lost kernel. */
#pragma once

#include "compiler/source/macro_includes.h"

/* The empty function that takes the place of main(). */
#define EMPTIED_MAIN "__gpulua_main"
#define EMPTIED_MAIN_HEAD "inline void " EMPTIED_MAIN "()"

/* Returns the text without main(), with every other line where it was. A changed text is in the
 * arena, and its data is NULL when memory runs out. `macros` holds the definitions from all of the
 * source's files. Each removed token is added to `words`, after a space. */
Bytes host_main_remove(Bytes text, const MacroIncludes *macros, Writer *words, Arena *arena);
