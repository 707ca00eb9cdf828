/* Reads the files and obeys their directives. */
#include "compiler/syntax/expander.h"

#include "base/embedded.h"
#include "compiler/source/host_headers.h"
#include "compiler/source/options.h"
#include "compiler/source/std_shims.h"
#include "os/file.h"

enum { DEEPEST_INCLUDE = 200, MOST_TOKENS_READ = 50000000, EMPTY_TOKENS_AT_END = 4 };
/* In place of a file's index. Only the directives of these files matter. */
#define BUILT_IN (UINT32_MAX - 1)
#define IN_TOOLKIT UINT32_MAX

extern const EmbeddedFile std_shim_files[];

/* NVRTC's own macros, as far as sources test them. */
static const char built_in_macros[] =
    "__CUDACC__ __CUDACC_RTC__ __LP64__ __EDG__ __EXCEPTIONS __STDC__ __STDC_HOSTED__ "
    "__CUDA_RUNTIME_H__ __VECTOR_TYPES_H__ __DRIVER_TYPES_H__ __CUDACC_RTC_INT128__ "
    "__NVCC_DIAG_PRAGMA_SUPPORT__";
/* These are macros too, but are left as they are. */
static const char built_in_words[] =
    "__host__ __device__ __global__ __shared__ __constant__ __managed__ __grid_constant__ "
    "__forceinline__ __noinline__ __align__ __launch_bounds__ NULL assert __has_include "
    "__has_builtin __has_attribute __has_cpp_attribute __has_feature";

/* C++'s other spellings of the operators that a condition may use. */
static const char operator_words[] =
    "#define and &&\n#define or ||\n#define not !\n#define not_eq !=\n#define xor ^\n"
    "#define bitand &\n#define bitor |\n#define compl ~\n";

typedef struct {
    uint32_t file;
    const char *path;
    Scanner scanner;
    const char *line_end; /* the newline or NUL that ends the line whose number is `line` */
    int line;
} OpenFile;

/* From an #if to its #endif. */
typedef struct {
    bool is_active;
    bool is_settled; /* no later branch can be active */
    const MacroDoubt *doubt;
} Conditional;

/* A header of the user's or the toolkit's, or a shim. */
typedef struct {
    uint32_t file;
    Bytes text;
    bool is_read_once; /* it has said #pragma once, or is not the user's and has been read */
    UT_hash_handle hh;
} KnownHeader;

typedef struct {
    Expander expander; /* first, so that the expander's calls can find the rest */
    const SourceSnapshot *snapshot;
    const Toolkit *toolkit;
    KnownHeader *headers; /* by name */
    KnownHeader *by_file; /* the user's, indexed as Preprocessed.files is */
    LIST(OpenFile) files; /* a stack */
    LIST(Conditional) conditionals;
    CxxTokens line, expanded_line; /* of the current directive */
    const MacroDoubt *doubt_before;
    size_t read_count;
} Preprocessor;

bool tokens_have_any(const CxxToken *first, const CxxToken *end, const char *patterns)
{
    for (const CxxToken *token = first; token < end; token++)
        if (token_is_among(token, patterns))
            return true;
    return false;
}

void tokens_write(Writer *out, const CxxToken *first, const CxxToken *end)
{
    for (const CxxToken *token = first; token < end; token++) {
        writer_add(out, token->text);
        if (token + 1 < end && !token_touches_next(token))
            writer_add_text(out, " ");
    }
}

void expander_fail(Expander *expander, ErrorKind kind, const char *why)
{
    if (!expander->has_failed)
        error_set(expander->err, kind, "%s", why);
    expander->has_failed = true;
}

bool expander_has_memory(Expander *expander, bool ok)
{
    if (!ok && !expander->has_failed)
        expander->has_failed = !FAIL_NO_MEMORY(expander->err);
    return ok;
}

Identifier *preprocessed_find(const Preprocessed *preprocessed, Bytes word)
{
    Identifier *found;
    HASH_FIND(hh, preprocessed->identifiers, word.data, word.size, found);
    return found;
}

Identifier *expander_intern(Expander *expander, Bytes word)
{
    Preprocessed *out = expander->out;
    Identifier *found = preprocessed_find(out, word);
    if (found)
        return found;
    found = arena_alloc(&out->arena, 1, sizeof *found);
    if (found) {
        *found = (Identifier){ .text = word, .index = out->identifier_count++ };
        HASH_ADD_KEYPTR(hh, out->identifiers, word.data, word.size, found);
    }
    return expander_has_memory(expander, found && HASH_ADDED(found)) ? found : NULL;
}

static Conditional *innermost(const Preprocessor *self)
{
    return self->conditionals.count ? &self->conditionals.items[self->conditionals.count - 1]
                                    : NULL;
}

static bool is_active(const Preprocessor *self)
{
    return !innermost(self) || innermost(self)->is_active;
}

static const MacroDoubt *current_doubt(const Preprocessor *self)
{
    return innermost(self) ? innermost(self)->doubt : NULL;
}

static OpenFile *current_file(const Preprocessor *self)
{
    return &self->files.items[self->files.count - 1];
}

/* Returns a header that was left out and might define the macro, or NULL. No library defines the
 * names that describe the compiler or the system. */
static const char *find_possible_definer(const Preprocessor *self, Bytes macro)
{
    const StringList *known = &self->snapshot->host_headers;
    for (size_t i = 0; i < known->count; i++)
        if (host_header_may_define(known->items[i], macro))
            return known->items[i];
    const Preprocessed *out = self->expander.out;
    bool is_systems = patterns_match("_* WIN32 WIN64 UNIX linux unix NDEBUG true false", macro);
    return out->missing.count && !is_systems ? out->missing.items[0].name : NULL;
}

void expander_note_test(Expander *expander, const Identifier *name)
{
    if (!expander->condition_doubt)
        expander->condition_doubt = name->doubt;
    const Preprocessor *self = (Preprocessor *)expander;
    if (expander->condition_doubt || name->macro || current_file(self)->file >= BUILT_IN)
        return;
    MacroDoubt doubt = { find_possible_definer(self, name->text), name->text };
    if (doubt.header) {
        expander->condition_doubt = (void *)arena_copy(&expander->out->arena, &doubt, sizeof doubt);
        expander_has_memory(expander, expander->condition_doubt != NULL);
    }
}

static KnownHeader *find_header(const Preprocessor *self, Bytes name)
{
    KnownHeader *header;
    HASH_FIND(hh, self->headers, name.data, name.size, header);
    return header;
}

static Bytes header_name(Bytes spelling)
{
    return spelling.size < 2 ? spelling : (Bytes){ spelling.data + 1, spelling.size - 2 };
}

bool expander_has_include(Expander *expander, Bytes spelling)
{
    const Preprocessor *self = (Preprocessor *)expander;
    Bytes name = header_name(spelling);
    char path[PATH_MAX];
    return find_header(self, name) || bytes_start_with(name, STD_SHIM_FOLDER) ||
           find_toolkit_header(self->toolkit, name, path);
}

static int line_at(OpenFile *file, const char *position)
{
    for (; *file->line_end && file->line_end < position; file->line++)
        file->line_end += 1 + strcspn(file->line_end + 1, "\n");
    return file->line;
}

static void open_file(Preprocessor *self, uint32_t index, Bytes text)
{
    OpenFile file = { index, "", scanner_start(text.data), text.data + strcspn(text.data, "\n"),
                      1 };
    if (self->files.count >= DEEPEST_INCLUDE)
        expander_fail(&self->expander, ERROR_COMPILE, "its headers nest too deeply");
    else
        expander_has_memory(&self->expander, LIST_PUSH(self->files, file));
}

static bool add_header(Preprocessor *self, KnownHeader *header, const char *name)
{
    if (!name)
        return false;
    HASH_ADD_KEYPTR(hh, self->headers, name, strlen(name), header);
    return HASH_ADDED(header);
}

/* Sources test the macros of the toolkit's headers that they include, such as the include guard of
 * cuda.h. Returns NULL if there is no such header. */
static KnownHeader *read_toolkit_header(Preprocessor *self, Bytes name)
{
    char path[PATH_MAX], *text;
    size_t size;
    Error err;
    if (!find_toolkit_header(self->toolkit, name, path))
        return NULL;
    if (!os_file_read(path, COMPILER_MAX_SOURCE, &text, &size, &err)) {
        expander_has_memory(&self->expander, err.kind != ERROR_HOST_MEMORY);
        return NULL;
    }
    Arena *arena = &self->expander.out->arena;
    KnownHeader *header = arena_alloc(arena, 1, sizeof *header);
    if (header)
        *header =
            (KnownHeader){ .file = IN_TOOLKIT, .text = { arena_copy(arena, text, size), size } };
    free(text);
    bool ok = header && header->text.data &&
              add_header(self, header, arena_copy(arena, name.data, name.size));
    return expander_has_memory(&self->expander, ok) ? header : NULL;
}

static void include(Preprocessor *self, Bytes spelling, Bytes directive)
{
    Preprocessed *out = self->expander.out;
    Bytes name = header_name(spelling);
    KnownHeader *header = find_header(self, name);
    uint32_t from = current_file(self)->file;
    if (from == IN_TOOLKIT)
        return;
    header = header ? header : read_toolkit_header(self, name);
    out->includes_system_header |= from != BUILT_IN && bytes_start_with(name, STD_SHIM_FOLDER);
    if (header && !header->is_read_once) {
        header->is_read_once = header->file >= BUILT_IN;
        open_file(self, header->file, header->text);
    }
    /* NVRTC finds the headers of a partial snapshot itself. */
    if (from == BUILT_IN || self->snapshot->is_partial ||
        expander_has_include(&self->expander, spelling))
        return;
    MissingHeader missing = { arena_copy(&out->arena, name.data, name.size),
                              spelling.data[0] == '"',
                              from,
                              directive,
                              current_file(self)->path,
                              line_at(current_file(self), directive.data),
                              out->tokens.count };
    expander_has_memory(&self->expander, missing.name && LIST_PUSH(out->missing, missing));
}

/* The snapshot has put a mark after each #include that stands for a host header. */
static void note_host_header(Preprocessor *self, Bytes directive)
{
    if (!starts_with(bytes_end(directive), HOST_HEADER_MARK))
        return;
    size_t index = strtoul(bytes_end(directive) + strlen(HOST_HEADER_MARK), NULL, 10);
    if (index < self->snapshot->host_headers.count)
        self->expander.out->includes_host_header[index] = true;
}

static void include_line(Preprocessor *self, Bytes directive)
{
    const CxxToken *first = self->line.items + 1;
    size_t count = self->line.count - 1;
    note_host_header(self, directive);
    if (first->identifier) {
        self->expanded_line.count = 0;
        expander_expand(&self->expander, first, count, &self->expanded_line);
        first = self->expanded_line.items;
        count = self->expanded_line.count;
    }
    Writer spelling = { 0 };
    for (size_t i = 0; i < count; i++)
        writer_add(&spelling, first[i].text);
    if (expander_has_memory(&self->expander, !spelling.failed) && count && !first->identifier)
        include(self, writer_bytes(&spelling), directive);
    writer_free(&spelling);
}

/* Whether the current #ifndef is followed by a #define of the same name with no value. */
static bool is_include_guard(const Preprocessor *self)
{
    Scanner next = current_file(self)->scanner;
    const Bytes expected[] = { bytes_of("#"), bytes_of("define"), self->line.items[1].text };
    for (size_t i = 0; i < COUNT_OF(expected); i++, scanner_advance(&next))
        if (!bytes_equal(next.token, expected[i]))
            return false;
    return next.starts_line;
}

/* Evaluates the current #if, #ifdef, #ifndef or #elif, and notes any doubt about it. */
static bool evaluate(Preprocessor *self, Conditional *conditional)
{
    Expander *expander = &self->expander;
    const CxxToken *line = self->line.items;
    bool holds;
    expander->condition_doubt = conditional->doubt;
    if (token_is_among(line, "ifdef ifndef") && line[1].identifier) {
        if (!is_include_guard(self))
            expander_note_test(expander, line[1].identifier);
        holds = token_is(line, "ifdef") == (line[1].identifier->macro != NULL);
    } else {
        self->expanded_line.count = 0;
        expander->is_in_condition = true;
        expander_expand(expander, line + 1, self->line.count - 1, &self->expanded_line);
        expander->is_in_condition = false;
        holds = expander_has_memory(expander, LIST_PUSH(self->expanded_line, EMPTY_TOKEN)) &&
                condition_holds(self->expanded_line.items);
    }
    conditional->doubt = expander->condition_doubt;
    return holds;
}

/* Returns false if the current directive is not a conditional one. */
static bool obey_conditional(Preprocessor *self)
{
    const CxxToken *name = self->line.items;
    if (token_is_among(name, "if ifdef ifndef")) {
        Conditional opened = { .is_settled = !is_active(self), .doubt = current_doubt(self) };
        if (!expander_has_memory(&self->expander, LIST_PUSH(self->conditionals, opened)))
            return true;
    } else if (!token_is_among(name, "elif else endif")) {
        return false;
    }
    Conditional *conditional = innermost(self);
    if (!conditional) {
        expander_fail(&self->expander, ERROR_COMPILE, "an #if is missing");
    } else if (token_is(name, "endif")) {
        self->conditionals.count--;
    } else {
        conditional->is_active =
            !conditional->is_settled && (token_is(name, "else") || evaluate(self, conditional));
        conditional->is_settled |= conditional->is_active;
    }
    return true;
}

static void set_line(Preprocessor *self, Bytes directive)
{
    OpenFile *file = current_file(self);
    const CxxToken *line = self->line.items;
    file->line_end = bytes_end(directive) + strcspn(bytes_end(directive), "\n");
    file->line = (int)(strtoul(line[1].text.data, NULL, 10) % (INT_MAX / 2)) - 1;
    if (self->line.count > 2) {
        Bytes path = header_name(line[2].text);
        file->path = arena_copy(&self->expander.out->arena, path.data, path.size);
        expander_has_memory(&self->expander, file->path != NULL);
    }
}

/* Returns true for a #pragma that belongs to the code after it. */
static bool obey(Preprocessor *self, Bytes directive)
{
    const CxxToken *line = self->line.items;
    if (!self->line.count || obey_conditional(self))
        return false;
    if (token_is_among(line, "define undef") && line[1].identifier && current_doubt(self))
        line[1].identifier->doubt = current_doubt(self);
    if (!is_active(self)) {
        if (token_is(line, "include") && line[1].text.data[0] == '"' && current_doubt(self))
            self->expander.out->doubt = current_doubt(self);
        return false;
    }
    uint32_t file = current_file(self)->file;
    if (token_is(line, "define"))
        macro_define(&self->expander, line + 1, self->line.count - 1);
    else if (token_is(line, "undef") && line[1].identifier)
        line[1].identifier->macro = NULL;
    else if (token_is(line, "include"))
        include_line(self, directive);
    else if (token_is(line, "line"))
        set_line(self, directive);
    else if (token_is(line, "pragma") && token_is(line + 1, "once") && file < BUILT_IN)
        self->by_file[file].is_read_once = true;
    return token_is(line, "pragma") &&
           token_is_among(line + 1, "unroll nounroll omp acc ivdep simd nv_exec_check_disable "
                                    "hd_warning_disable");
}

static CxxToken take_token(Preprocessor *self, Scanner *scanner)
{
    CxxToken token = { .text = scanner->token };
    if (scanner_at_identifier(scanner))
        token.identifier = expander_intern(&self->expander, token.text);
    scanner_advance(scanner);
    return token;
}

/* Reads the directive's tokens after its # into self->line, and returns its text. */
static Bytes read_directive(Preprocessor *self, Scanner *scanner)
{
    Bytes text = scanner->token;
    bool ok = true;
    self->line.count = 0;
    for (scanner_advance(scanner); ok && !scanner->starts_line;) {
        text = bytes_between(text.data, bytes_end(scanner->token));
        CxxToken token = take_token(self, scanner);
        ok = LIST_PUSH(self->line, token);
    }
    self->read_count += self->line.count;
    if (expander_has_memory(&self->expander, ok && LIST_PUSH(self->line, EMPTY_TOKEN)))
        self->line.count--;
    return text;
}

static CxxToken give_origin(Preprocessor *self, CxxToken token)
{
    Preprocessed *out = self->expander.out;
    OpenFile *file = current_file(self);
    TokenOrigin origin = { .text = token.text,
                           .path = file->path,
                           .file = file->file,
                           .line = line_at(file, token.text.data),
                           .doubt = current_doubt(self),
                           .doubt_before = self->doubt_before };
    origin.last_line = line_at(file, bytes_end(token.text));
    self->doubt_before = NULL;
    token.origin = (uint32_t)out->origins.count;
    return expander_has_memory(&self->expander, LIST_PUSH(out->origins, origin)) ? token
                                                                                 : EMPTY_TOKEN;
}

static void skip_token(Preprocessor *self, Scanner *scanner)
{
    if (current_doubt(self)) {
        self->doubt_before = current_doubt(self);
        if (patterns_match("__global__ __device__ __constant__ template", scanner->token))
            self->expander.out->doubt = current_doubt(self);
    }
    scanner_advance(scanner);
}

CxxToken expander_read_file(Expander *expander)
{
    Preprocessor *self = (Preprocessor *)expander;
    while (self->files.count && !expander->has_failed) {
        OpenFile *file = current_file(self);
        bool is_users = file->file < BUILT_IN;
        if (++self->read_count > MOST_TOKENS_READ) {
            expander_fail(expander, ERROR_COMPILE, "it includes too much text");
        } else if (!file->scanner.token.size) {
            self->files.count--;
        } else if (file->scanner.starts_directive) {
            Bytes directive = read_directive(self, &file->scanner);
            if (!expander->has_failed && obey(self, directive) && is_users)
                return give_origin(self, (CxxToken){ .text = directive });
        } else if (is_active(self) && is_users) {
            return give_origin(self, take_token(self, &file->scanner));
        } else {
            skip_token(self, &file->scanner);
        }
    }
    return EMPTY_TOKEN;
}

static Bytes write_built_in_macros(Preprocessor *self)
{
    const CompileRequest *request = &self->snapshot->request;
    Writer text = { 0 };
    for (Scanner name = scanner_start(built_in_macros); name.token.size; scanner_advance(&name))
        writer_format(&text, "#define %.*s 1\n", (int)name.token.size, name.token.data);
    for (Scanner name = scanner_start(built_in_words); name.token.size; scanner_advance(&name))
        writer_format(&text, "#define %.*s %.*s\n", (int)name.token.size, name.token.data,
                      (int)name.token.size, name.token.data);
    writer_add_text(&text, operator_words);
    const char *standard = option_last_value(request, "-std");
    const char *year = standard && strlen(standard) == 5 ? standard + 3 : "17";
    const char *arch = strchr(request->arch, '_');
    int version = self->toolkit->version;
    writer_format(&text,
                  "#define __cplusplus 20%s%sL\n#define __CUDA_ARCH__ %ld0\n"
                  "#define __CUDACC_VER_MAJOR__ %d\n#define __CUDACC_VER_MINOR__ %d\n"
                  "#define CUDART_VERSION %d\n#define CUDA_VERSION CUDART_VERSION\n"
                  "#define __cpp_constexpr __cplusplus\n#define __cpp_rvalue_references 200610L\n"
                  "%s#include <" STD_SHIM_FOLDER "internal/prelude.h>\n",
                  year, year[0] == '2' || year[1] == '4' ? "02" : "03",
                  arch ? strtol(arch + 1, NULL, 10) : 0, TOOLKIT_MAJOR(version),
                  TOOLKIT_MINOR(version),
                  1000 * TOOLKIT_MAJOR(version) + 10 * TOOLKIT_MINOR(version),
                  request->part ? "#define __CUDACC_RDC__ 1\n" : "");
    return writer_finish_bytes(&text, &self->expander.out->arena);
}

static bool list_files(Preprocessor *self)
{
    const CompileRequest *request = &self->snapshot->request;
    Preprocessed *out = self->expander.out;
    self->by_file = arena_alloc(&out->arena, PREPROCESSED_FIRST_HEADER + request->header_count,
                                sizeof *self->by_file);
    out->includes_host_header =
        arena_alloc(&out->arena, self->snapshot->host_headers.count + 1, sizeof(bool));
    bool ok = self->by_file && out->includes_host_header &&
              LIST_PUSH(out->files, self->snapshot->preamble) &&
              LIST_PUSH(out->files, request->source);
    for (size_t i = 0; ok && i < request->header_count; i++) {
        KnownHeader *header = &self->by_file[out->files.count];
        *header =
            (KnownHeader){ .file = (uint32_t)out->files.count, .text = request->headers[i].text };
        ok = LIST_PUSH(out->files, header->text) &&
             add_header(self, header, request->headers[i].name);
    }
    for (const EmbeddedFile *shim = std_shim_files; ok && shim->name; shim++) {
        KnownHeader *header = arena_alloc(&out->arena, 1, sizeof *header);
        if (header)
            *header = (KnownHeader){ .file = BUILT_IN, .text = { shim->text, shim->size } };
        ok = header &&
             add_header(self, header, arena_format(&out->arena, STD_SHIM_FOLDER "%s", shim->name));
    }
    return ok;
}

bool preprocess(Preprocessed *out, const SourceSnapshot *snapshot, const Toolkit *toolkit,
                Error *err)
{
    Preprocessor self = { .expander = { .out = out, .err = err },
                          .snapshot = snapshot,
                          .toolkit = toolkit };
    Expander *expander = &self.expander;
    Bytes built_in = write_built_in_macros(&self);
    /* The tokens of a directive have the first origin, which stands for no text. */
    TokenOrigin nowhere = { .text = { "", 0 }, .path = "", .file = BUILT_IN };
    if (expander_has_memory(
            expander, built_in.data && list_files(&self) && LIST_PUSH(out->origins, nowhere) &&
                          LIST_PUSH(out->tokens, (CxxToken){ .text = bytes_of(";") }))) {
        open_file(&self, PREPROCESSED_SOURCE, snapshot->request.source);
        open_file(&self, PREPROCESSED_PREAMBLE, snapshot->preamble);
        open_file(&self, BUILT_IN, built_in);
    }
    for (CxxToken token; (token = expander_next(expander)).text.size;)
        expander_has_memory(expander, LIST_PUSH(out->tokens, token));
    if (self.conditionals.count)
        expander_fail(expander, ERROR_COMPILE, "an #endif is missing");
    if (expander_has_memory(expander,
                            LIST_RESERVE(out->tokens, out->tokens.count + EMPTY_TOKENS_AT_END)))
        for (size_t i = 0; i < EMPTY_TOKENS_AT_END; i++)
            out->tokens.items[out->tokens.count + i] = EMPTY_TOKEN;
    expander_free(expander);
    HASH_CLEAR(hh, self.headers);
    LIST_FREE(self.files);
    LIST_FREE(self.conditionals);
    LIST_FREE(self.line);
    LIST_FREE(self.expanded_line);
    return !expander->has_failed;
}

void preprocessed_free(Preprocessed *preprocessed)
{
    HASH_CLEAR(hh, preprocessed->identifiers);
    LIST_FREE(preprocessed->tokens);
    LIST_FREE(preprocessed->origins);
    LIST_FREE(preprocessed->files);
    LIST_FREE(preprocessed->missing);
    arena_free(&preprocessed->arena);
}
