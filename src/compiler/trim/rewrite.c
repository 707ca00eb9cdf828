/* Writes the files again, with spaces in place of the tokens that are left out. Directives
 * stay. Where a macro makes both host code and device code, the device code is written in
 * place of the macro's use. */
#include "compiler/trim/internal.h"

#include "compiler/source/scanner.h"

enum { LONG_GAP = 100 };

/* Text that takes the place of an origin. */
typedef struct {
    const TokenOrigin *origin;
    const char *text;
} Replacement;

typedef struct {
    Trim *trim;
    char **copies; /* of each file, in which tokens are blanked */
    LIST(Replacement) replacements;
} TrimWriter;

/* A constructor or a virtual function affects the layout of its class. So one with a host's type
 * among its parameters stays declared, with a parameter that no call matches. */
static bool leaves_placeholder(const Trim *trim, size_t index)
{
    const Declaration *member = &trim->declarations.list.items[index];
    return trim->states[index].is_reached && trim->states[index].fate == FATE_REMOVED &&
           member->parent != NO_PARENT && (member->is_constructor || member->is_virtual);
}

/* nvcc works out `const float twice = 2 * once;` while compiling. NVRTC does that only if both are
 * constexpr. */
static bool becomes_constexpr(const Trim *trim, size_t index, const CxxToken *token)
{
    const Declaration *variable = &trim->declarations.list.items[index];
    return trim->folds_constants && variable->kind == DECLARATION_VARIABLE &&
           variable->parent == NO_PARENT && trim->states[index].fate == FATE_KEPT &&
           is_unmarked(trim, index) && !variable->is_inline && token + 2 == variable->name &&
           token_is(token, "const") && token_is(token + 3, "=");
}

bool token_is_kept(const Trim *trim, const CxxToken *token)
{
    size_t owner = trim->owners[token - trim->source.tokens.items];
    if (!owner)
        return true;
    const Declaration *declaration = &trim->declarations.list.items[owner - 1];
    const DeclarationState *state = &trim->states[owner - 1];
    if (state->fate == FATE_REMOVED || becomes_constexpr(trim, owner - 1, token) ||
        (state->fate == FATE_BODY_REMOVED && declaration->body.first &&
         token >= declaration->body.first))
        return false;
    /* NVRTC refuses even the declaration of a function that is only __host__. */
    return declaration->is_device || state->is_restored || !declaration->is_host ||
           !token_is(token, "__host__");
}

/* An inline function that is named anywhere must have a body, even if nothing ever calls it. So it
 * gets one that fails to link, with an error that names it. */
static void write_missing_body(const Trim *trim, const Declaration *function, Writer *out)
{
    bool is_inline = function->is_inline || function->is_static || function->is_template ||
                     function->parent != NO_PARENT;
    Bytes name = function->name->text;
    if (is_uncalled_virtual(trim, function))
        writer_add_text(out, "{ __trap(); for (;;); }");
    else if (is_inline && !is_called_implicitly(function) && !function->is_virtual)
        writer_format(out, "{ void " LEFT_OUT "%.*s(); " LEFT_OUT "%.*s(); for (;;); }",
                      (int)name.size, name.data, (int)name.size, name.data);
    else
        writer_add_text(out, ";");
}

/* Appends what takes the place of a token that is left out, which is usually nothing. */
static void write_substitute(const Trim *trim, const CxxToken *token, Writer *out)
{
    size_t index = trim->owners[token - trim->source.tokens.items] - 1;
    const Declaration *declaration = &trim->declarations.list.items[index];
    if (becomes_constexpr(trim, index, token)) {
        writer_add_text(out, "constexpr");
    } else if (trim->states[index].fate == FATE_BODY_REMOVED && token == declaration->body.first) {
        write_missing_body(trim, declaration, out);
    } else if (token == declaration->name && leaves_placeholder(trim, index)) {
        if (declaration->is_virtual)
            writer_format(out, "virtual void __gpulua_host_%zu() {}", index);
        else
            writer_format(out, "%.*s(struct __gpulua_host (*)(int (*)[%zu]));",
                          (int)token->text.size, token->text.data, index + 1);
    }
}

static unsigned spelling_of(const Trim *trim, const CxxToken *token)
{
    return trim->spellings[token - trim->source.tokens.items];
}

static void write_kept(const Trim *trim, const CxxToken *token, Writer *out)
{
    unsigned spelling = spelling_of(trim, token);
    writer_format(out, "%s%s%.*s%s%s", spelling & SPELLING_RETURNED ? " return " : "",
                  spelling & SPELLING_OPENS_LAMBDA ? "[&]" : "", (int)token->text.size,
                  token->text.data, spelling & SPELLING_CALLS_LAMBDA ? "()" : "",
                  token_touches_next(token) ? "" : " ");
}

static char *copy_of(const TrimWriter *writer, uint32_t file, const char *position)
{
    return writer->copies[file] + (position - writer->trim->source.files.items[file].data);
}

static void blank(const TrimWriter *writer, uint32_t file, Bytes text)
{
    char *copy = copy_of(writer, file, text.data);
    for (size_t i = 0; i < text.size; i++)
        copy[i] = copy[i] == '\n' ? '\n' : ' ';
}

/* A macro's arguments may have directives among them, which must stay. */
static void blank_origin(const TrimWriter *writer, const TokenOrigin *origin)
{
    if (origin->line == origin->last_line || origin->text.data[0] == '#') {
        blank(writer, origin->file, origin->text);
        return;
    }
    bool is_in_directive = false;
    for (Scanner scanner = scanner_start(origin->text.data);
         scanner.token.data < bytes_end(origin->text); scanner_advance(&scanner)) {
        is_in_directive = scanner.starts_line ? scanner.starts_directive : is_in_directive;
        if (!is_in_directive)
            blank(writer, origin->file, scanner.token);
    }
}

static void restore(const TrimWriter *writer, const TokenOrigin *origin)
{
    memcpy(copy_of(writer, origin->file, origin->text.data), origin->text.data, origin->text.size);
}

/* Returns the end of the run of tokens that have the origin of `first`. */
static const CxxToken *end_of_run(const Trim *trim, const CxxToken *first, bool *is_unchanged)
{
    const CxxToken *token = first;
    for (*is_unchanged = true; token->text.size && token->origin == first->origin; token++)
        *is_unchanged &= token_is_kept(trim, token) && !spelling_of(trim, token);
    return token;
}

static bool replace_run(TrimWriter *writer, const CxxToken *first, const CxxToken *end)
{
    Trim *trim = writer->trim;
    const TokenOrigin *origin = &trim->source.origins.items[first->origin];
    blank_origin(writer, origin);
    Writer text = { 0 };
    for (const CxxToken *token = first; token < end; token++) {
        if (!token_is_kept(trim, token))
            write_substitute(trim, token, &text);
        else if (token->text.data[0] != '#')
            write_kept(trim, token, &text);
    }
    if (!text.bytes.count && !text.failed)
        return true;
    Replacement replacement = { origin, writer_finish(&text, &trim->texts) };
    return replacement.text && LIST_PUSH(writer->replacements, replacement);
}

static int compare_places(const void *first, const void *second)
{
    const TokenOrigin *a = ((const Replacement *)first)->origin;
    const TokenOrigin *b = ((const Replacement *)second)->origin;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->text.data, b->text.data);
}

/* A header may be included several times. A place in it is edited only if all of them agree. */
static bool edit_copies(TrimWriter *writer)
{
    const Trim *trim = writer->trim;
    bool is_unchanged;
    for (const CxxToken *token = trim->source.tokens.items + 1, *end; token->text.size;
         token = end) {
        end = end_of_run(trim, token, &is_unchanged);
        if (!is_unchanged && !replace_run(writer, token, end))
            return false;
    }
    for (const CxxToken *token = trim->source.tokens.items + 1, *end; token->text.size;
         token = end) {
        end = end_of_run(trim, token, &is_unchanged);
        if (is_unchanged)
            restore(writer, &trim->source.origins.items[token->origin]);
    }
    Replacement *list = writer->replacements.items;
    if (list)
        qsort(list, writer->replacements.count, sizeof *list, compare_places);
    for (size_t i = 1; i < writer->replacements.count; i++)
        if (!compare_places(&list[i - 1], &list[i]) && strcmp(list[i - 1].text, list[i].text) != 0)
            restore(writer, list[i].origin);
    for (size_t i = 0; trim->skips_missing_headers && i < trim->source.missing.count; i++)
        blank(writer, trim->source.missing.items[i].file, trim->source.missing.items[i].directive);
    return true;
}

/* Appends the text with its runs of blank lines and comments reduced to their newlines. A header is
 * often little else once it is trimmed, and NVRTC is slow to read spaces. */
static void write_compactly(Writer *out, const char *text)
{
    const char *copied = text, *previous_end = text;
    for (Scanner scanner = scanner_start(text); *previous_end; scanner_advance(&scanner)) {
        Bytes gap = bytes_between(previous_end, scanner.token.data);
        previous_end = bytes_end(scanner.token);
        if (!scanner.starts_line || gap.size < LONG_GAP || scanner.missing_closer[0])
            continue;
        writer_add(out, bytes_between(copied, gap.data));
        Bytes line;
        while ((line = bytes_take_line(&gap)).size && bytes_end(line)[-1] == '\n')
            writer_add_text(out, "\n");
        writer_format(out, "%*s", (int)line.size, "");
        copied = scanner.token.data;
    }
    writer_add_text(out, copied);
}

bool rewrite_files(Trim *trim, Bytes *texts)
{
    const Bytes *files = trim->source.files.items;
    size_t count = trim->source.files.count;
    TrimWriter writer = { .trim = trim,
                          .copies = arena_alloc(&trim->texts, count, sizeof(char *)) };
    bool ok = writer.copies != NULL;
    for (size_t i = 0; ok && i < count; i++) {
        writer.copies[i] = arena_copy(&trim->texts, files[i].data, files[i].size);
        ok = writer.copies[i] != NULL;
    }
    ok = ok && edit_copies(&writer);
    for (size_t file = 0, i = 0; ok && file < count; file++) {
        Writer text = { 0 };
        const char *copied = writer.copies[file];
        for (; i < writer.replacements.count && writer.replacements.items[i].origin->file == file;
             i++) {
            const Replacement *replacement = &writer.replacements.items[i];
            const char *place = copy_of(&writer, (uint32_t)file, replacement->origin->text.data);
            if (*place != ' ' || place < copied)
                continue;
            writer_add(&text, bytes_between(copied, place));
            writer_add_text(&text, replacement->text);
            copied = place + 1;
        }
        writer_add_text(&text, copied);
        Writer compact = { .failed = text.failed };
        write_compactly(&compact, writer_text(&text));
        writer_free(&text);
        texts[file] = writer_finish_bytes(&compact, &trim->texts);
        ok = texts[file].data != NULL;
    }
    LIST_FREE(writer.replacements);
    return ok;
}
