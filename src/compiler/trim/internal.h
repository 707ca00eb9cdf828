/* What the files of this folder share. */
#pragma once

#include "compiler/trim/trim.h"

/* Starts the name of the undefined function that stands for a body which is left out. */
#define LEFT_OUT "__gpulua_left_out_"

/* In order of how much is left out. */
typedef enum { FATE_KEPT, FATE_BODY_REMOVED, FATE_REMOVED } Fate;

/* The ways in which code that is kept uses a name. */
enum {
    USE_NAME = 1,        /* name */
    USE_CALL = 2,        /* name( or name< */
    USE_MEMBER = 4,      /* x.name */
    USE_MEMBER_CALL = 8, /* x.name( */
};

/* The ways in which a token is written differently for NVRTC. */
typedef enum {
    SPELLING_EXPANDED = 1,     /* as it is, but in place of the macro that it comes from */
    SPELLING_RETURNED = 2,     /* after `return` */
    SPELLING_OPENS_LAMBDA = 4, /* after [&] */
    SPELLING_CALLS_LAMBDA = 8, /* before () */
} Spelling;

/* One for each Identifier. */
typedef struct {
    unsigned uses;
    size_t first_waiting; /* in Trim.waiting, from 1; 0 if none */
    size_t parameter_of;  /* the function whose parameter it is, from 1, while that is scanned */
    bool is_declared;     /* outside any class, and not by a specialisation */
    bool is_class, is_virtual;
    bool holds_code;      /* a namespace with more in it than aliases and unmarked variables */
    bool is_host_class;   /* a class with data that only the host can have */
    bool is_used_by_host; /* a function that is left out names it */
    bool is_lacked;       /* an error says that device code cannot find it */
} NameState;

/* One for each Declaration. */
typedef struct {
    Fate fate;
    Fate least_fate; /* because of its words, or of NVRTC's errors in it */
    bool is_reached;
    bool is_device_code;   /* unmarked, but it uses threadIdx or the like */
    bool is_host_variable; /* the host may change it, so device code must not see its first value */
    bool is_restored;      /* device code lacked it, so it is kept whole */
} DeclarationState;

/* An entry in a name's list of the declarations that a use of it may reach. */
typedef struct {
    size_t declaration, next;
} WaitingDeclaration;

typedef enum {
    HOST_CODE_NONE,     /* every error is the user's mistake */
    HOST_CODE_POSSIBLE, /* it includes a system header; errors in what is reached are mistakes */
    HOST_CODE_LIKELY,   /* it has the words of host code, but may still compile whole */
    HOST_CODE_CERTAIN,
} HostCodeSigns;

struct Trim {
    const SourceSnapshot *snapshot;
    const char *type_name;
    Preprocessed source;
    Declarations declarations;
    NameState *names;
    DeclarationState *states;
    size_t *owners;     /* for each token, its innermost declaration from 1; 0 if it has none */
    uint8_t *spellings; /* for each token, its set of Spelling flags */
    LIST(WaitingDeclaration) waiting;
    LIST(size_t) unscanned; /* declarations that are reached, but whose uses are not yet noted */
    HostCodeSigns signs;
    bool skips_missing_headers;
    bool has_extensions, uses_counter; /* __COUNTER__ is one of the extensions */
    bool folds_constants;              /* `const T x =` is written as `constexpr T x =` */
    int attempts;                      /* with trimmed text */
    Error rejection; /* the first error that made more be left out; its message may be "" */
    Arena arena, texts;
};

static inline NameState *name_state(const Trim *trim, const Identifier *identifier)
{
    return &trim->names[identifier->index];
}

/* Whether CUDA's rules make the declaration the host's alone. */
static inline bool is_unmarked(const Trim *trim, size_t index)
{
    const Declaration *declaration = &trim->declarations.list.items[index];
    return !declaration->is_global && !declaration->is_device &&
           !trim->states[index].is_device_code;
}

/* Whether the language calls the function without its name being written. */
static inline bool is_called_implicitly(const Declaration *function)
{
    return function->is_operator || function->is_constructor || function->is_destructor;
}

/* host_words.c */

/* Whether these two tokens start something that only host code says. */
bool is_host_phrase(Bytes word, Bytes next);
/* Sets the signs of host code, and what each declaration's own words tell about it. */
void predict_host_code(Trim *trim);

/* host_versions.c. Call it for a source with host code, between two calls of decide_fates. */
void remove_host_versions(Trim *trim);

/* extensions.c. Sets the spellings. */
void find_extensions(Trim *trim);

/* reachability.c */

/* Fills in what is known of each name before any is used. Returns false if memory runs out. */
bool index_names(Trim *trim);
/* Decides the fate of every declaration. */
void decide_fates(Trim *trim);
/* The ways in which any of the declaration's names is used. */
unsigned uses_of(const Trim *trim, const Declaration *declaration);
/* Whether the function matters only because it has a place in a virtual table. */
bool is_uncalled_virtual(const Trim *trim, const Declaration *function);

/* errors.c. These return whether they changed anything. */

/* Leaves out more of the host's declarations in which the log has errors. */
bool remove_rejected(Trim *trim, Bytes log);
/* Puts back the declarations whose names the message says that device code lacks. */
bool restore_lacked(Trim *trim, const char *message);

/* rewrite.c */

bool token_is_kept(const Trim *trim, const CxxToken *token);
/* Fills in one text for each file, in trim->texts. Returns false if memory runs out. */
bool rewrite_files(Trim *trim, Bytes *texts);
