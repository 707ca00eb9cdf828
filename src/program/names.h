/* Turns mangled symbols back into the names that the user wrote, and classifies symbols. The
 * strings that are returned go in the arena, and are NULL when memory runs out. */
#pragma once

#include "base/bytes.h"

#include <ctype.h>

/* Returns a name such as "saxpy", "ns::blur" or "reduce<float, 256>", without any anonymous
 * namespaces. A symbol that cannot be demangled is returned as it is. */
const char *symbol_name(Arena *arena, const char *symbol);

/* Returns a function's parameter list, such as "(ns::Body*, int)", or "" if the symbol does not
 * encode one. */
const char *symbol_parameters(Arena *arena, const char *symbol);

/* Returns the symbol without the parts that the compiler generates, such as hashes of the file.
 * What remains is the same after an edit elsewhere in the source, so a reload matches by it. */
const char *symbol_lasting_part(Arena *arena, const char *symbol);

/* gpulua replaces a few of NVRTC's maths functions with macros that put this in front of their
 * names. Anything of the user's that has such a name gets the mark too. */
#define RENAMED_MARK "__gpulua_renamed_"

/* Removes each RENAMED_MARK from the text, which may be NULL. Returns the text. */
char *remove_renamed_marks(char *text);

/* nvcc -rdc=true renames a static function or variable, with this prefix and a name for the
 * file. */
#define NVCC_STATIC_PREFIX "__nv_static_"

static inline bool symbol_is_nvccs_static(const char *symbol)
{
    return starts_with(symbol, NVCC_STATIC_PREFIX) &&
           isdigit((unsigned char)symbol[strlen(NVCC_STATIC_PREFIX)]);
}

/* Whether it is a static variable inside a function: "_ZZ" function "E" name. */
static inline bool symbol_is_function_static(const char *symbol)
{
    return starts_with(symbol, "_ZZ") && strchr(symbol, 'E');
}

/* Tables of virtual functions, and the tables that the constructors of virtual bases use. */
static inline bool symbol_is_virtual_table(const char *symbol)
{
    return starts_with(symbol, "_ZT");
}

/* Whether the compiler generated it: a string literal, virtual table, guard variable or the
 * like. */
static inline bool symbol_is_the_compilers(const char *symbol)
{
    return symbol[0] == '$' || symbol[0] == '.' ||
           (starts_with(symbol, "__") && !symbol_is_nvccs_static(symbol)) ||
           starts_with(symbol, "_ZT") || starts_with(symbol, "_ZG");
}
