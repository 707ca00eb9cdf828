/* What the files of the preprocessor share. preprocessor.c reads files and obeys directives,
 * macros.c defines and expands macros, and conditions.c evaluates #if.
 *
 * After a failure every reader returns the empty token, which also marks the end of its input. */
#pragma once

#include "compiler/source/scanner.h"
#include "compiler/syntax/preprocessor.h"

typedef struct CxxMacro {
    const CxxToken *parameters, *body;
    size_t parameter_count, body_count;
    bool is_function, is_variadic;
    bool is_being_expanded;
} CxxMacro;

/* Tokens that are read before the rest of the file. */
typedef struct {
    CxxTokens tokens; /* owned */
    size_t next;
    CxxMacro *macro;  /* whose expansion they are; may be NULL */
    bool is_isolated; /* reading ends with them, as for a macro's argument */
} PendingTokens;

typedef struct {
    Preprocessed *out;
    LIST(PendingTokens) pending; /* a stack */
    bool is_in_condition;
    const MacroDoubt *condition_doubt; /* of the #if that is being evaluated */
    size_t expanded_count;             /* of the tokens that macros have made */
    size_t counter;                    /* the next value of __COUNTER__ */
    bool has_failed;
    Error *err;
} Expander;

#define EMPTY_TOKEN ((CxxToken){ .text = { "", 0 } })

/* preprocessor.c */

void expander_fail(Expander *expander, ErrorKind kind, const char *why);
/* Returns `ok`, after failing for want of memory if it is false. */
bool expander_has_memory(Expander *expander, bool ok);
/* Returns the one Identifier with this text, which is borrowed. NULL if memory runs out. */
Identifier *expander_intern(Expander *expander, Bytes word);
/* Returns the next token of the files, after obeying the directives before it. */
CxxToken expander_read_file(Expander *expander);
/* Notes that a condition tests this name, whose meaning a skipped header might have changed. */
void expander_note_test(Expander *expander, const Identifier *name);
/* Whether the header exists. The spelling has its quotes or angle brackets. */
bool expander_has_include(Expander *expander, Bytes spelling);

/* macros.c */

/* Defines the macro whose name is the first of the tokens of a #define's line. */
void macro_define(Expander *expander, const CxxToken *line, size_t count);
/* Returns the next token, with macros expanded. */
CxxToken expander_next(Expander *expander);
/* Appends the full expansion of these tokens alone. */
void expander_expand(Expander *expander, const CxxToken *tokens, size_t count, CxxTokens *out);
void expander_free(Expander *expander);

/* conditions.c */

/* Evaluates expanded tokens that end with an empty one. A malformed condition gives any value. */
bool condition_holds(const CxxToken *tokens);
