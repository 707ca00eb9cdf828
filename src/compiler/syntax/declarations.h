/* Divides preprocessed C++ into declarations: those of namespaces, and the members of classes. It
 * knows no types, so it goes by brackets and keywords, and does not look inside functions. */
#pragma once

#include "compiler/syntax/preprocessor.h"

typedef enum {
    DECLARATION_FUNCTION,
    DECLARATION_CLASS,     /* has a body, whose members are the declarations that follow it */
    DECLARATION_TYPE,      /* an alias, an enum, a using-declaration, or a class without a body */
    DECLARATION_DIRECTIVE, /* using namespace, or static_assert */
    DECLARATION_VARIABLE,  /* or anything else */
} DeclarationKind;

/* The tokens from `first` up to `end`. It is empty where a declaration lacks that part. */
typedef struct {
    const CxxToken *first, *end;
} TokenRange;

typedef struct Declaration {
    DeclarationKind kind;
    TokenRange tokens;
    /* These three leave out their brackets. */
    TokenRange template_parameters, template_arguments, parameters;
    TokenRange body; /* with its braces; a constructor's starts at the ':' of its initialisers */

    const CxxToken *name;          /* the first that it declares; NULL if none */
    const Identifier *qualifier;   /* the X of X::name; may be NULL */
    size_t first_name, name_count; /* all that it declares, in Declarations.names */
    const char *scope;             /* its namespaces that are not inline, as "a::b::"; or "" */
    size_t parent;                 /* the index of its class, or NO_PARENT */
    size_t next;                   /* the index of the first declaration that is not inside it */

    bool is_global, is_device, is_host; /* __shared__ and the like count as __device__ */
    bool is_template;
    bool is_specialisation; /* or an explicit instantiation */
    bool is_static, is_inline, is_virtual, is_friend;
    bool is_operator, is_constructor, is_destructor;
    bool holds_data; /* it may add to the layout of its class */
} Declaration;

#define NO_PARENT SIZE_MAX

typedef struct {
    LIST(Declaration) list; /* in the order in which they start */
    LIST(const Identifier *) names;
    LIST(const Identifier *) namespaces;
    Arena arena;
} Declarations;

/* Fills in a zeroed struct, which borrows the tokens, and which the caller frees even after a
 * failure. Fails with ERROR_COMPILE if brackets do not match or nest too deeply. */
bool declarations_read(Declarations *out, const Preprocessed *source, Error *err);
void declarations_free(Declarations *declarations);

/* Returns the token after the bracket that closes this ( [ or {. It is empty if there is none. */
const CxxToken *token_past_brackets(const CxxToken *open);
/* Returns the token after the > that closes this <, or NULL if it seems to be a comparison. */
const CxxToken *token_past_angles(const CxxToken *open);
