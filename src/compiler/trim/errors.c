/* Learns from a failed attempt which declarations to leave out of the next, or to put back. */
#include "compiler/trim/internal.h"

#include "compiler/source/scanner.h"

/* The ways to get rid of an error. Where a line has several declarations, only the least drastic
 * way is taken. */
typedef enum {
    REMEDY_REMOVE_BODY,
    REMEDY_REMOVE_OTHER,
    REMEDY_REMOVE_FUNCTION,
    REMEDY_REMOVE_CLASS, /* the outermost one around the error */
    REMEDY_NONE
} Remedy;

typedef struct {
    Bytes path, message;
    int line;
    const Identifier *subject; /* the first word that the message quotes; may be NULL */
} LoggedError;

/* heading = path "(" line "): " "error" message */
static bool read_error(const Trim *trim, Bytes heading, LoggedError *out)
{
    const char *close = bytes_find(heading, "): error");
    const char *open = close ? memrchr(heading.data, '(', (size_t)(close - heading.data)) : NULL;
    if (!open || heading.data[0] == ' ')
        return false;
    Bytes message = bytes_between(close, bytes_end(heading));
    const char *quote = bytes_find(message, "\"");
    *out = (LoggedError){
        .path = bytes_between(heading.data, open),
        .message = message,
        .line = (int)strtol(open + 1, NULL, 10),
        .subject = quote ? preprocessed_find(&trim->source,
                                             (Bytes){ quote + 1, strcspn(quote + 1, "\"\n") })
                         : NULL,
    };
    return true;
}

static bool is_on_line(const Trim *trim, const CxxToken *token, const LoggedError *error)
{
    const TokenOrigin *origin = &trim->source.origins.items[token->origin];
    return origin->line <= error->line && error->line <= origin->last_line &&
           bytes_are(error->path, origin->path) && token_is_kept(trim, token);
}

static Remedy remedy_for_function(const Trim *trim, size_t index, const CxxToken *token)
{
    const Declaration *function = &trim->declarations.list.items[index];
    if (!is_unmarked(trim, index)) {
        bool is_uncalled = !is_called_implicitly(function) && !uses_of(trim, function);
        return function->is_host && is_uncalled ? REMEDY_REMOVE_FUNCTION : REMEDY_NONE;
    }
    if (function->body.first && token >= function->body.first)
        return REMEDY_REMOVE_BODY;
    return trim->states[index].fate == FATE_REMOVED ? REMEDY_NONE : REMEDY_REMOVE_FUNCTION;
}

/* Without a specialisation, or without a name's second declaration, device code would still
 * compile, but to something else. */
static bool may_remove(const Trim *trim, size_t index, const LoggedError *error)
{
    const Declaration *declaration = &trim->declarations.list.items[index];
    if (!is_unmarked(trim, index) || trim->states[index].is_restored ||
        declaration->is_specialisation || bytes_find(error->message, "static assertion failed"))
        return false;
    if (declaration->kind == DECLARATION_DIRECTIVE)
        return true;
    if (!uses_of(trim, declaration))
        return declaration->name && (declaration->parent == NO_PARENT || !declaration->holds_data);
    if (declaration->parent != NO_PARENT || bytes_find(error->message, "redeclaration") ||
        bytes_find(error->message, "already been"))
        return false;
    const NameState *name = name_state(trim, declaration->name->identifier);
    for (size_t i = name->first_waiting; i; i = trim->waiting.items[i - 1].next) {
        const Declaration *other =
            &trim->declarations.list.items[trim->waiting.items[i - 1].declaration];
        if (other->parent == NO_PARENT && strcmp(other->scope, declaration->scope) != 0 &&
            other->name && other->name->identifier == declaration->name->identifier)
            return false;
    }
    return true;
}

/* Whether the token is the `lib` of a specialisation for `lib::Type`, and NVRTC lacks that type.
 * Device code cannot use such a specialisation. */
static bool is_for_unknown_type(const Trim *trim, const Declaration *declaration,
                                const CxxToken *token, const LoggedError *error)
{
    TokenRange arguments = declaration->template_arguments;
    return token >= arguments.first && token < arguments.end && token->identifier &&
           token_is(token + 1, "::") && !name_state(trim, token->identifier)->is_declared &&
           (error->subject ? bytes_find(error->message, "has no member") != NULL
                           : bytes_find(error->message, "name followed by") != NULL);
}

/* Sets *index to the declaration that the remedy applies to. */
static Remedy find_remedy(const Trim *trim, const CxxToken *token, const LoggedError *error,
                          size_t *index)
{
    size_t owner = trim->owners[token - trim->source.tokens.items];
    if (!owner || trim->states[owner - 1].is_restored)
        return REMEDY_NONE;
    const Declaration *list = trim->declarations.list.items;
    *index = owner - 1;
    if (is_for_unknown_type(trim, &list[*index], token, error) && !list[*index].is_global)
        return REMEDY_REMOVE_OTHER;
    if (list[*index].kind == DECLARATION_FUNCTION)
        return remedy_for_function(trim, *index, token);
    if (list[*index].kind != DECLARATION_CLASS && may_remove(trim, *index, error))
        return REMEDY_REMOVE_OTHER;
    while (list[*index].parent != NO_PARENT && !may_remove(trim, *index, error))
        *index = list[*index].parent;
    return may_remove(trim, *index, error) ? REMEDY_REMOVE_CLASS : REMEDY_NONE;
}

static bool remove_for(Trim *trim, const LoggedError *error)
{
    /* The line's tokens. Those of another inclusion of its file may lie between them. */
    const CxxToken *first = NULL, *last = NULL;
    const Identifier *subject = NULL;
    for (size_t i = 0; i < trim->source.tokens.count; i++) {
        const CxxToken *token = &trim->source.tokens.items[i];
        if (!is_on_line(trim, token, error))
            continue;
        first = first ? first : token;
        last = token;
        subject = token->identifier == error->subject && error->subject ? error->subject : subject;
    }
    for (Remedy wanted = 0; first && wanted < REMEDY_NONE; wanted++) {
        bool is_found = false;
        for (const CxxToken *token = first; token <= last; token++) {
            size_t index;
            if ((subject && token->identifier != subject) || !is_on_line(trim, token, error) ||
                find_remedy(trim, token, error, &index) != wanted)
                continue;
            Fate *least = &trim->states[index].least_fate;
            *least = MAX(*least, wanted == REMEDY_REMOVE_BODY ? FATE_BODY_REMOVED : FATE_REMOVED);
            is_found = true;
        }
        if (is_found)
            return true;
    }
    return false;
}

bool remove_rejected(Trim *trim, Bytes log)
{
    bool has_changed = false;
    while (log.size) {
        LoggedError error;
        has_changed |= read_error(trim, bytes_take_line(&log), &error) && remove_for(trim, &error);
    }
    return has_changed;
}

static bool says_something_is_lacking(Bytes line)
{
    static const char *const phrases[] = { "undefined",   "not defined",    "unresolved", "has no",
                                           "no instance", "not a template", "incomplete" };
    for (size_t i = 0; line.data[0] != ' ' && i < COUNT_OF(phrases); i++)
        if (bytes_find(line, phrases[i]))
            return true;
    return false;
}

static void note_quoted_names(Trim *trim, Bytes line)
{
    bool is_quoted = false;
    for (const char *c = line.data; c < bytes_end(line); c++) {
        is_quoted ^= *c == '"' || *c == '\'';
        if (!is_quoted || strchr("\"' ", *c))
            continue;
        Bytes word = scanner_start(c).token;
        size_t mark = bytes_start_with(word, LEFT_OUT) ? strlen(LEFT_OUT) : 0;
        const Identifier *identifier =
            preprocessed_find(&trim->source, bytes_between(word.data + mark, bytes_end(word)));
        if (identifier)
            name_state(trim, identifier)->is_lacked = true;
        c = word.data == c ? bytes_end(word) - 1 : c;
    }
}

bool restore_lacked(Trim *trim, const char *message)
{
    for (Bytes rest = bytes_of(message); rest.size;) {
        Bytes line = bytes_take_line(&rest);
        if (says_something_is_lacking(line))
            note_quoted_names(trim, line);
    }
    bool has_changed = false;
    for (size_t i = 0; i < trim->declarations.list.count; i++) {
        const Declaration *declaration = &trim->declarations.list.items[i];
        DeclarationState *state = &trim->states[i];
        bool is_lacked = false;
        for (size_t j = 0; j < declaration->name_count; j++)
            is_lacked |=
                name_state(trim, trim->declarations.names.items[declaration->first_name + j])
                    ->is_lacked;
        bool is_in_kept_scope =
            declaration->parent == NO_PARENT || trim->states[declaration->parent].fate == FATE_KEPT;
        if (is_lacked && is_in_kept_scope && state->fate != FATE_KEPT && !state->is_restored &&
            !state->is_host_variable)
            has_changed = state->is_restored = true;
    }
    return has_changed;
}
