#include "compiler/trim/internal.h"

#include "compiler/source/scanner.h"
#include "compiler/trim/note.h"
#include "os/file.h"

enum { MOST_ATTEMPTS = 12, MOST_NAMES_LISTED = 200 };

static bool has_host_phrase(Bytes text)
{
    for (Scanner scanner = scanner_start(text.data); scanner.token.size;) {
        Bytes word = scanner.token;
        scanner_advance(&scanner);
        if (is_host_phrase(word, scanner.token) || patterns_match("main __COUNTER__", word))
            return true;
    }
    return false;
}

bool trim_may_be_needed(const SourceSnapshot *snapshot)
{
    if (snapshot->request.is_built_in)
        return false;
    bool is_found = snapshot->host_headers.count || has_host_phrase(snapshot->request.source);
    for (size_t i = 0; !is_found && i < snapshot->request.header_count; i++)
        is_found = has_host_phrase(snapshot->request.headers[i].text);
    return is_found;
}

static size_t count_removed(const Trim *trim)
{
    size_t count = 0;
    for (size_t i = 0; i < trim->declarations.list.count; i++)
        count += trim->states[i].fate != FATE_KEPT;
    return count;
}

static bool is_inside_removed_code(const Trim *trim, const MissingHeader *header)
{
    size_t next = header->next_token;
    const CxxToken *token = &trim->source.tokens.items[next];
    return trim->owners[next] == trim->owners[next - 1] && !token_is_kept(trim, token) &&
           !token_is_kept(trim, token - 1);
}

/* A "quoted" header is the project's own, and a .cuh is for the device: either may hold overloads
 * or specialisations that change a kernel. And with no host code, a header can only be for the
 * device. */
static bool may_skip_missing_headers(const Trim *trim)
{
    for (size_t i = 0; i < trim->source.missing.count; i++) {
        const MissingHeader *header = &trim->source.missing.items[i];
        bool may_be_for_device = header->is_quoted || os_path_has_suffix(header->name, ".cuh") ||
                                 os_path_has_suffix(header->name, ".cu");
        if (may_be_for_device && !is_inside_removed_code(trim, header))
            return false;
    }
    return trim->source.missing.count && count_removed(trim);
}

static bool fail_for_doubt(const MacroDoubt *doubt, const char *path, int line, Error *err)
{
    return FAIL(err, ERROR_COMPILE,
                "%s(%d): error: device code depends on whether %.*s is defined, and <%s>, which "
                "may define it, is missing or serves only the host. Set it with `defines`, or "
                "put that #include between #ifndef __CUDACC_RTC__ and #endif.",
                path, line, (int)doubt->macro.size, doubt->macro.data, doubt->header);
}

static bool check_doubts(const Trim *trim, Error *err)
{
    const Preprocessed *source = &trim->source;
    const CompileRequest *request = &trim->snapshot->request;
    if (source->missing.count && !trim->skips_missing_headers) /* NVRTC will name the header */
        return true;
    if (source->doubt)
        return fail_for_doubt(source->doubt, request->path, request->first_line, err);
    for (size_t i = 0; i < source->tokens.count; i++) {
        const CxxToken *token = &source->tokens.items[i];
        const TokenOrigin *origin = &source->origins.items[token->origin];
        const Declaration *owner =
            trim->owners[i] ? &trim->declarations.list.items[trim->owners[i] - 1] : NULL;
        bool is_inside = owner && (token != owner->tokens.first || owner->parent != NO_PARENT);
        const MacroDoubt *doubt =
            origin->doubt || !is_inside ? origin->doubt : origin->doubt_before;
        if (doubt && owner && token_is_kept(trim, token))
            return fail_for_doubt(doubt, origin->path, origin->line, err);
    }
    return true;
}

static bool analyse(Trim *trim, Error *err)
{
    trim->names = arena_alloc(&trim->arena, trim->source.identifier_count + 1, sizeof *trim->names);
    trim->states =
        arena_alloc(&trim->arena, trim->declarations.list.count + 1, sizeof *trim->states);
    trim->owners = arena_alloc(&trim->arena, trim->source.tokens.count + 1, sizeof *trim->owners);
    trim->spellings = arena_alloc(&trim->arena, trim->source.tokens.count + 1, 1);
    if (!trim->names || !trim->states || !trim->owners || !trim->spellings || !index_names(trim))
        return FAIL_NO_MEMORY(err);
    find_extensions(trim);
    predict_host_code(trim);
    decide_fates(trim);
    if (trim->signs >= HOST_CODE_LIKELY) {
        remove_host_versions(trim);
        decide_fates(trim);
    }
    trim->skips_missing_headers = may_skip_missing_headers(trim);
    return check_doubts(trim, err);
}

static void free_source(Trim *trim)
{
    declarations_free(&trim->declarations);
    preprocessed_free(&trim->source);
    trim->declarations = (Declarations){ 0 };
    trim->source = (Preprocessed){ 0 };
}

/* Leaves the source with no tokens and no declarations if there is nothing to be learnt from it. */
static bool read_source(Trim *trim, const Toolkit *toolkit, Error *err)
{
    if (trim->snapshot->request.is_built_in)
        return true;
    Error failure;
    if (preprocess(&trim->source, trim->snapshot, toolkit, &failure) &&
        declarations_read(&trim->declarations, &trim->source, &failure))
        return analyse(trim, err);
    free_source(trim);
    if (failure.kind != ERROR_COMPILE)
        *err = failure;
    return failure.kind == ERROR_COMPILE;
}

bool trim_create(const SourceSnapshot *snapshot, const Toolkit *toolkit, const char *type_name,
                 Trim **out, Error *err)
{
    Trim *trim = calloc(1, sizeof *trim);
    *out = NULL;
    if (!trim)
        return FAIL_NO_MEMORY(err);
    trim->snapshot = snapshot;
    trim->type_name = type_name;
    if (read_source(trim, toolkit, err))
        *out = trim;
    else
        trim_destroy(trim);
    return *out != NULL;
}

const Declarations *trim_declarations(const Trim *trim)
{
    return &trim->declarations;
}

void trim_destroy(Trim *trim)
{
    if (!trim)
        return;
    free_source(trim);
    LIST_FREE(trim->waiting);
    LIST_FREE(trim->unscanned);
    arena_free(&trim->arena);
    arena_free(&trim->texts);
    free(trim);
}

bool trim_is_needed(const Trim *trim)
{
    return trim->signs == HOST_CODE_CERTAIN || trim->skips_missing_headers || trim->uses_counter;
}

bool trim_revise(Trim *trim, Bytes log, const Error *failure)
{
    if (trim->signs == HOST_CODE_NONE || trim->attempts >= MOST_ATTEMPTS)
        return false;
    if (!trim->folds_constants && bytes_find(log, "dynamic initialization")) {
        trim->folds_constants = true;
        return true;
    }
    if (!trim->attempts && (trim->has_extensions || count_removed(trim)))
        return true;
    bool has_removed = trim->signs >= HOST_CODE_LIKELY && remove_rejected(trim, log);
    if (!has_removed && !restore_lacked(trim, failure->message))
        return false;
    if (has_removed && !trim->rejection.message[0])
        trim->rejection = *failure;
    decide_fates(trim);
    trim->skips_missing_headers = may_skip_missing_headers(trim);
    return true;
}

bool trim_apply(Trim *trim, CompileRequest *request, Bytes *preamble, Error *err)
{
    if (!check_doubts(trim, err))
        return false;
    trim->attempts++;
    arena_free(&trim->texts);
    Bytes *texts = arena_alloc(&trim->texts, trim->source.files.count, sizeof *texts);
    SourceHeader *headers = arena_alloc(&trim->texts, request->header_count + 1, sizeof *headers);
    if (!texts || !headers || !rewrite_files(trim, texts))
        return FAIL_NO_MEMORY(err);
    for (size_t i = 0; i < request->header_count; i++)
        headers[i] =
            (SourceHeader){ request->headers[i].name, texts[PREPROCESSED_FIRST_HEADER + i] };
    *preamble = texts[PREPROCESSED_PREAMBLE];
    request->source = texts[PREPROCESSED_SOURCE];
    request->headers = headers;
    return true;
}

static void add_to_note(Writer *note, const char *heading, Bytes name)
{
    writer_add_text(note, note->bytes.count ? ", " : heading);
    writer_add(note, name);
}

static void end_note(Writer *note, Writer *out)
{
    if (note->bytes.count)
        writer_format(out, "%s%s", out->bytes.count ? "\n" : "", writer_text(note));
    out->failed |= note->failed;
    writer_free(note);
}

/* Lists the source's own declarations, and counts those of its headers. */
static void write_declarations_note(const Trim *trim, Writer *out)
{
    static const char heading[] = LEFT_OUT_NOTE "as no device code uses them: ";
    const Declaration *list = trim->declarations.list.items;
    const Identifier *previous = NULL;
    Writer note = { 0 };
    size_t listed = 0, others = 0;
    for (size_t i = 0; i < trim->declarations.list.count; i++) {
        const CxxToken *name = list[i].name;
        size_t parent = list[i].parent;
        if (!name || name->identifier == previous || trim->states[i].fate == FATE_KEPT ||
            (parent != NO_PARENT && trim->states[parent].fate != FATE_KEPT))
            continue;
        previous = name->identifier;
        if (trim->source.origins.items[name->origin].file != PREPROCESSED_SOURCE ||
            listed == MOST_NAMES_LISTED) {
            others++;
            continue;
        }
        listed++;
        const CxxToken *class = parent == NO_PARENT ? NULL : list[parent].name;
        const Identifier *scope = class ? class->identifier : list[i].qualifier;
        add_to_note(&note, heading, scope ? scope->text : name->text);
        if (scope)
            writer_format(&note, "::%.*s", (int)name->text.size, name->text.data);
    }
    if (others)
        writer_format(&note, listed ? "%s%zu more" : "%s%zu of its headers' declarations",
                      listed ? ", and " : heading, others);
    end_note(&note, out);
}

void trim_write_notes(const Trim *trim, const SourceSnapshot *snapshot, Writer *out)
{
    static const char heading[] = LEFT_OUT_NOTE "as headers for the host: ";
    bool is_applied = trim && trim->attempts;
    if (is_applied)
        write_declarations_note(trim, out);
    Writer note = { 0 };
    const bool *is_included = trim ? trim->source.includes_host_header : NULL;
    for (size_t i = 0; is_included && i < snapshot->host_headers.count; i++)
        if (is_included[i])
            add_to_note(&note, heading, bytes_of(snapshot->host_headers.items[i]));
    for (size_t i = 0; is_applied && i < trim->source.missing.count; i++)
        add_to_note(&note, heading, bytes_of(trim->source.missing.items[i].name));
    end_note(&note, out);
}

void trim_explain(const Trim *trim, Error *err)
{
    /* An error that appeared only when a function lost its body follows from the errors there. */
    const Bytes first = { err->message, strcspn(err->message, "\n") };
    const char *earlier = trim->rejection.message;
    if (*earlier && bytes_find(first, "): error") &&
        !memmem(earlier, strlen(earlier), first.data, first.size))
        error_prepend(err, "%.4000s\n\n", earlier);
    for (size_t i = 0; i < trim->declarations.list.count; i++) {
        const CxxToken *name = trim->declarations.list.items[i].name;
        if (trim->states[i].is_host_variable && name_state(trim, name->identifier)->is_lacked)
            error_append(err,
                         "\nnote: %.*s is a variable of the host's. Mark it __device__ or "
                         "__constant__, or make it const.",
                         (int)name->text.size, name->text.data);
    }
    for (size_t i = trim->skips_missing_headers ? trim->source.missing.count : 0; i--;) {
        const MissingHeader *header = &trim->source.missing.items[i];
        if (!strstr(err->message, header->name))
            error_prepend(err, "%s(%d): note: <%s> was not found, and device code may need it\n",
                          header->path, header->line, header->name);
    }
}
