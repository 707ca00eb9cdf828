#include "compiler/source/snapshot.h"

#include "compiler/source/attributes.h"
#include "compiler/source/host_headers.h"
#include "compiler/source/macro_includes.h"
#include "compiler/source/options.h"
#include "compiler/source/std_shims.h"

#include <errno.h>

/* Positions in Includes.files. */
enum { FILE_PREAMBLE, FILE_SOURCE, FILE_FIRST_HEADER };

typedef struct {
    SourceSnapshot *snapshot;
    const Toolkit *toolkit;
    Includes includes;
    MacroIncludes macros;
    Writer macro_options, pre_includes;
    Error *err;
} SnapshotBuilder;

/* Copies one file for NVRTC, pointing each #include at a file of the snapshot or at a shim. */
typedef struct {
    SnapshotBuilder *builder;
    const SourceFile *file;
    Scanner scanner;
    const char *copied; /* the text before this is in the output */
    Writer output;
    bool in_definition; /* the latest directive is a #define */
    bool knows_nvrtc;   /* the file mentions __CUDACC_RTC__ */
} FileRewriter;

/* Leaves the part out of the output. The caller may add something in its place. */
static void cut(FileRewriter *rewriter, Bytes part)
{
    writer_add(&rewriter->output, bytes_between(rewriter->copied, part.data));
    rewriter->copied = bytes_end(part);
}

static bool note_host_header(SourceSnapshot *snapshot, Bytes name, size_t *index)
{
    for (*index = 0; *index < snapshot->host_headers.count; ++*index)
        if (bytes_are(name, snapshot->host_headers.items[*index]))
            return true;
    const char *copy = arena_copy(&snapshot->arena, name.data, name.size);
    return copy && LIST_PUSH(snapshot->host_headers, copy);
}

static bool note_finding(SnapshotBuilder *builder, const SourceFile *found)
{
    return LIST_PUSH(builder->snapshot->findings, found ? found->position : 0) ||
           FAIL_NO_MEMORY(builder->err);
}

/* `is_test` is for the operand of __has_include. */
static bool redirect_include(FileRewriter *rewriter, bool is_test)
{
    SnapshotBuilder *builder = rewriter->builder;
    const SourceFile *found;
    if (!includes_find(&builder->includes, rewriter->file, rewriter->scanner.token, &found,
                       builder->err) ||
        !note_finding(builder, found))
        return false;
    Bytes spelling = rewriter->scanner.token, name = { spelling.data + 1, spelling.size - 2 };
    const HostLibrary *library = found || is_test ? NULL : host_header_library(name);
    size_t index = 0;
    if (library && !note_host_header(builder->snapshot, name, &index))
        return FAIL_NO_MEMORY(builder->err);
    const char *shim = library ? library->shim : std_shim_for_user(name);
    Writer *left = &builder->snapshot->left_to_nvrtc;
    bool is_hidden = !found && !shim && includes_must_hide(&builder->includes, spelling);
    if (found || shim || is_hidden)
        cut(rewriter, spelling);
    if (found) {
        writer_format(&rewriter->output, "\"%s\"", found->name);
    } else if (shim) {
        writer_format(&rewriter->output, "<" STD_SHIM_FOLDER "%s>", shim);
        if (library)
            writer_format(&rewriter->output, HOST_HEADER_MARK "%zu */", index);
        writer_add_text(left, std_shim_toolkit_includes(shim));
    } else if (is_hidden) {
        writer_format(&rewriter->output, "\"" ABSENT_FOLDER "%.*s\"", (int)name.size, name.data);
    } else {
        writer_format(left, "#include %.*s\n", (int)spelling.size, spelling.data);
    }
    return true;
}

static bool add_folder_options(SnapshotBuilder *builder, const char *const *folders, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!option_add(&builder->snapshot->options,
                        arena_format(&builder->snapshot->arena, "-I%s", folders[i])))
            return FAIL_NO_MEMORY(builder->err);
    return true;
}

/* Advances, and returns false if the new token is on another line. */
static bool next_in_line(Scanner *scanner)
{
    scanner_advance(scanner);
    return !scanner->starts_line;
}

/* operand = header-name | tokens */
static bool include_operand(FileRewriter *rewriter, bool is_test)
{
    if (scanner_take_header_name(&rewriter->scanner))
        return redirect_include(rewriter, is_test);
    cut(rewriter, (Bytes){ bytes_end(rewriter->scanner.token), 0 });
    return macro_includes_note_include(&rewriter->builder->macros, rewriter->file,
                                       rewriter->scanner,
                                       rewriter->in_definition ? NULL : &rewriter->output) ||
           FAIL_NO_MEMORY(rewriter->builder->err);
}

static void note_alignment(FileRewriter *rewriter)
{
    Bytes token = rewriter->scanner.token;
    if (token.size >= strlen("align") && bytes_find(token, "align"))
        rewriter->builder->snapshot->mentions_alignment = true;
}

/* Sources test these macros to see that they are compiled as CUDA, or for this system, but NVRTC
 * lacks them. The toolkit's headers must go on seeing that, so they are not defined: a condition
 * gets another macro in their place. A file that knows of NVRTC is left as it is. */
static void replace_nvcc_macro(FileRewriter *rewriter)
{
    static const char macros[] = "__NVCC__ __COUNTER__"
#ifdef __linux__
                                 " __ELF__ __gnu_linux__ __linux __linux__ __unix __unix__"
#endif
#ifdef __x86_64__
                                 " __amd64 __amd64__ __x86_64 __x86_64__"
#elif defined(__aarch64__)
                                 " __aarch64__"
#endif
        ;
    Bytes token = rewriter->scanner.token;
    bool is_gcc_version = patterns_match("__GNUC__ __GNUG__", token);
    if (!rewriter->knows_nvrtc && (is_gcc_version || patterns_match(macros, token))) {
        cut(rewriter, token);
        writer_add_text(&rewriter->output, is_gcc_version ? "__GPULUA_GNUC" : "__CUDACC__");
    }
}

/* nvcc expands a macro that touches a string, as in extern "C"__global__ and "%"PRIu64. NVRTC takes
 * it for the string's suffix, unless there is a space. */
static void separate_macro_from_string(FileRewriter *rewriter)
{
    Bytes token = rewriter->scanner.token;
    const char *end = bytes_end(token);
    if (token.size > 2 && end[-1] == '"' && (starts_with(end, "__") || starts_with(end, "PRI"))) {
        cut(rewriter, (Bytes){ end, 0 });
        writer_add_text(&rewriter->output, " ");
    }
}

/* directive = "#" ("include" operand | "define" name tokens | tokens), where tokens may hold
 * "__has_include" "(" operand ")". Ends on the first token of the next line. */
static bool directive(FileRewriter *rewriter)
{
    Scanner *scanner = &rewriter->scanner;
    bool ok = true;
    if (!next_in_line(scanner))
        return true;
    rewriter->in_definition = scanner_at(scanner, "define");
    bool is_condition = patterns_match("if* elif*", scanner->token);
    if (scanner_at(scanner, "include") && next_in_line(scanner))
        ok = include_operand(rewriter, false);
    else if (rewriter->in_definition && next_in_line(scanner))
        ok = macro_includes_note_definition(&rewriter->builder->macros, *scanner) ||
             FAIL_NO_MEMORY(rewriter->builder->err);
    while (ok && !scanner->starts_line && next_in_line(scanner)) {
        note_alignment(rewriter);
        separate_macro_from_string(rewriter);
        if (is_condition)
            replace_nvcc_macro(rewriter);
        if (scanner_at(scanner, "__has_include") && next_in_line(scanner) &&
            scanner_at(scanner, "(") && next_in_line(scanner))
            ok = include_operand(rewriter, true);
    }
    return ok;
}

static bool rewrite(SnapshotBuilder *builder, SourceFile *file)
{
    SourceSnapshot *snapshot = builder->snapshot;
    const char *path = source_quotable(&snapshot->arena, file->path);
    if (!path || (strcmp(path, file->path) != 0 &&
                  !LIST_PUSH(snapshot->renamings, (Renaming){ path, file->path })))
        return FAIL_NO_MEMORY(builder->err);
    file->text = attributes_move_forward(file->text, &snapshot->arena);
    if (!file->text.data)
        return FAIL_NO_MEMORY(builder->err);
    FileRewriter rewriter = { .builder = builder,
                              .file = file,
                              .scanner = scanner_start(file->text.data),
                              .copied = file->text.data,
                              .knows_nvrtc = bytes_find(file->text, "__CUDACC_RTC__") != NULL };
    writer_format(&rewriter.output, "#line %d \"%s\"\n", file->first_line, path);
    bool ok = true;
    while (ok && rewriter.scanner.token.size) {
        if (rewriter.scanner.starts_directive) {
            ok = directive(&rewriter);
        } else {
            note_alignment(&rewriter);
            separate_macro_from_string(&rewriter);
            scanner_advance(&rewriter.scanner);
        }
    }
    cut(&rewriter, rewriter.scanner.token);
    snapshot->needs_link |= scanner_finds_device_launch(file->text.data);
    file->text = writer_finish_bytes(&rewriter.output, &snapshot->arena);
    return ok && (file->text.data || FAIL_NO_MEMORY(builder->err));
}

/* A host's folder is only simplified. */
static bool make_absolute(SnapshotBuilder *builder, const char *folder, const char **out)
{
    if (builder->snapshot->dependencies.host.open) {
        *out = path_join_simply(&builder->snapshot->arena, bytes_of(""), folder);
        return *out || FAIL_NO_MEMORY(builder->err);
    }
    char *path = os_path_absolute(folder);
    if (!path)
        return errno == ENOMEM ? FAIL_NO_MEMORY(builder->err)
                               : FAIL(builder->err, ERROR_SYSTEM,
                                      "cannot find the folder %s from here", folder);
    /* A final "/" or "/." would show in the paths of the folder's headers. */
    size_t length = strlen(path);
    while (length > 1 && (path[length - 1] == '/' || !strncmp(&path[length - 2], "/.", 2)))
        length--;
    *out = arena_copy(&builder->snapshot->arena, path, length);
    free(path);
    return *out || FAIL_NO_MEMORY(builder->err);
}

static bool add_include_folder(SnapshotBuilder *builder, const char *folder)
{
    char real[PATH_MAX];
    if (os_path_real(folder, real) && toolkit_holds(builder->toolkit, real))
        return add_folder_options(builder, &folder, 1);
    const char *absolute;
    return make_absolute(builder, folder, &absolute) &&
           (LIST_PUSH(builder->includes.folders, absolute) || FAIL_NO_MEMORY(builder->err));
}

/* define = name ["=" value] */
static void write_macro(Writer *out, Option option)
{
    int length = (int)strcspn(option.value, "=\n");
    if (option.kind == OPTION_UNDEFINE) {
        writer_format(out, "#undef %.*s\n", length, option.value);
        return;
    }
    writer_format(out, "#define %.*s ", length, option.value);
    for (const char *c = option.value[length] ? option.value + length + 1 : "1"; *c; c++)
        writer_add(out, *c == '\n' ? bytes_of(" ") : (Bytes){ c, 1 });
    /* The empty line ends the directive even if the value ends with a backslash. */
    writer_add_text(out, "\n\n");
}

static bool read_option(SnapshotBuilder *builder, const CompileRequest *request, Option option)
{
    switch (option.kind) {
    case OPTION_INCLUDE_PATH:
        return add_include_folder(builder, option.value);
    case OPTION_PRE_INCLUDE:
        writer_format(&builder->pre_includes, "#include \"%s\"\n", option.value);
        return true;
    case OPTION_ARCH:
        return FAIL(builder->err, ERROR_INVALID,
                    "give the architecture as arch = \"%s\", not among the options", option.value);
    case OPTION_UNSUPPORTED:
        return FAIL(builder->err, ERROR_INVALID, "the option %s is not supported",
                    request->options[option.first]);
    case OPTION_LINKS:
        builder->snapshot->needs_link |= strcmp(option.value, "false") != 0;
        return true;
    case OPTION_REDUNDANT:
        return true;
    case OPTION_DEFINE:
    case OPTION_UNDEFINE:
        if (option_is_for_builtin_header(option.value))
            break;
        write_macro(&builder->macro_options, option);
        return true;
    default:
        break;
    }
    return option_copy(&builder->snapshot->options, request, option) ||
           FAIL_NO_MEMORY(builder->err);
}

static bool read_options(SnapshotBuilder *builder, const CompileRequest *request)
{
    for (Option option = { 0 }; option_next(request, &option);)
        if (!read_option(builder, request, option))
            return false;
    writer_add(&builder->macro_options, writer_bytes(&builder->pre_includes));
    return (!builder->macro_options.failed && !builder->pre_includes.failed) ||
           FAIL_NO_MEMORY(builder->err);
}

static bool add_request_files(SnapshotBuilder *builder, const CompileRequest *request)
{
    Includes *includes = &builder->includes;
    Error *err = builder->err;
    SourceFile source = { .name = "",
                          .path = arena_format(includes->arena, "%s", request->path),
                          .first_line = builder->snapshot->request.first_line,
                          .text = request->is_image ? bytes_of("") : request->source };
    if (!source.path)
        return FAIL_NO_MEMORY(err);
    if (request->folder && !make_absolute(builder, request->folder, &source.folder))
        return false;
    builder->snapshot->request.path = source.path;
    SourceFile preamble = { .name = "",
                            .path = "<options>",
                            .folder = source.folder,
                            .first_line = 1,
                            .text = writer_bytes(&builder->macro_options) };
    bool ok = includes_add(includes, preamble, err) && includes_add(includes, source, err);
    if (ok)
        builder->snapshot->last_line = source_last_line(includes->files.items[FILE_SOURCE]);
    for (size_t i = 0; ok && i < request->header_count; i++) {
        const char *name = arena_format(includes->arena, "%s", request->headers[i].name);
        SourceFile header = { name, name, source.folder, 1, true, request->headers[i].text, 0 };
        ok = name ? includes_add_given(includes, header, err) : FAIL_NO_MEMORY(err);
    }
    return ok;
}

static bool rewrite_files(SnapshotBuilder *builder)
{
    CompileRequest *request = &builder->snapshot->request;
    Includes *includes = &builder->includes;
    for (size_t i = 0; i < includes->files.count; i++) {
        if (i != FILE_PREAMBLE &&
            !LIST_PUSH(builder->snapshot->originals, includes->files.items[i]->text))
            return FAIL_NO_MEMORY(builder->err);
        if (!rewrite(builder, includes->files.items[i]))
            return false;
        if (i + 1 == includes->files.count)
            macro_includes_resolve(&builder->macros, includes);
    }
    for (size_t i = 0; i < builder->macros.list.count; i++)
        if (!note_finding(builder, builder->macros.list.items[i].target))
            return false;
    builder->snapshot->is_partial = builder->macros.is_partial;
    request->source = includes->files.items[FILE_SOURCE]->text;
    request->header_count = includes->files.count - FILE_FIRST_HEADER;
    SourceHeader *headers = arena_alloc(includes->arena, request->header_count, sizeof *headers);
    request->headers = headers;
    for (size_t i = 0; headers && i < request->header_count; i++) {
        const SourceFile *file = includes->files.items[FILE_FIRST_HEADER + i];
        headers[i] = (SourceHeader){ file->name, file->text };
    }
    return headers || FAIL_NO_MEMORY(builder->err);
}

static bool write_preamble(SnapshotBuilder *builder)
{
    SourceSnapshot *snapshot = builder->snapshot;
    Writer preamble = { 0 };
    macro_includes_write_aliases(&builder->macros, &preamble);
    writer_add(&preamble, builder->includes.files.items[FILE_PREAMBLE]->text);
    snapshot->preamble = writer_finish_bytes(&preamble, &snapshot->arena);
    return snapshot->preamble.data || FAIL_NO_MEMORY(builder->err);
}

/* Keeps what the snapshot has added to #include lines out of the diagnostics. The aliases go from
 * last to first, since the tenth one's suffix starts with the first one's. */
static bool add_renamings(SnapshotBuilder *builder)
{
    SourceSnapshot *snapshot = builder->snapshot;
    bool ok = !snapshot->dependencies.host.open ||
              LIST_PUSH(snapshot->renamings, (Renaming){ ABSENT_FOLDER, "" });
    for (size_t i = builder->macros.list.count; ok && i--;) {
        const char *suffix = arena_format(&snapshot->arena, MACRO_ALIAS_SUFFIX, i);
        ok = suffix && LIST_PUSH(snapshot->renamings, (Renaming){ suffix, "" });
    }
    return ok || FAIL_NO_MEMORY(builder->err);
}

/* A header that NVRTC finds for itself cannot be given to it as it was earlier. */
static bool check_earlier_files(const SourceSnapshot *snapshot, Error *err)
{
    const CompileRequest *request = &snapshot->request;
    if (!snapshot->is_partial || !request->earlier_files || request->files.open ||
        !dependencies_changed(request->earlier_files))
        return true;
    return FAIL(err, ERROR_INVALID,
                "%s or one of its headers has been edited, and the old text cannot be compiled "
                "because an #include names its file by a macro; call reload() first",
                request->path);
}

/* NVRTC is told of the user's folders only if the snapshot is partial. Otherwise a file there could
 * shadow a header that one toolkit header includes, and the snapshot would not notice. NVRTC cannot
 * read a host's folders at all. */
static bool add_search_path(SnapshotBuilder *builder)
{
    SourceSnapshot *snapshot = builder->snapshot;
    const Toolkit *toolkit = builder->toolkit;
    const StringList *folders = &builder->includes.folders;
    snapshot->request.folder = NULL;
    if (!snapshot->is_partial || snapshot->dependencies.host.open)
        return add_folder_options(builder, toolkit->includes, toolkit->include_count);
    if (!add_folder_options(builder, folders->items, folders->count) ||
        !add_folder_options(builder, toolkit->includes, toolkit->include_count))
        return false;

    /* NVRTC looks for a quoted include beside the including file's name, which is the program's
     * name for the source and the path for a header on disk. If a file has no such name, its folder
     * goes last, so that it hides none of the toolkit's headers. */
    const SourceFile *source = builder->includes.files.items[FILE_SOURCE];
    if (source->folder && source_is_quotable(source->folder))
        snapshot->request.folder = source->folder;
    for (size_t i = 0; i < builder->macros.list.count; i++) {
        const SourceFile *file = builder->macros.list.items[i].from;
        bool is_known_in_place =
            file == source ? snapshot->request.folder != NULL : os_path_is_absolute(file->name);
        if (file->folder && !is_known_in_place && !add_folder_options(builder, &file->folder, 1))
            return false;
    }
    return true;
}

/* Replaces the list with a copy in the arena, of its strings too. */
static bool copy_strings(Arena *arena, const char *const **list, size_t count)
{
    const char **copies = arena_alloc(arena, count + 1, sizeof *copies);
    for (size_t i = 0; copies && i < count; i++)
        if (!(copies[i] = arena_format(arena, "%s", (*list)[i])))
            return false;
    *list = copies;
    return copies != NULL;
}

/* A job may compile again after the caller's request is gone. */
static bool copy_borrowed_fields(SourceSnapshot *snapshot, Error *err)
{
    CompileRequest *request = &snapshot->request;
    request->arch = arena_format(&snapshot->arena, "%s", request->arch);
    return (request->arch &&
            copy_strings(&snapshot->arena, &request->options, request->option_count) &&
            copy_strings(&snapshot->arena, &request->instantiations,
                         request->instantiation_count)) ||
           FAIL_NO_MEMORY(err);
}

bool snapshot_take(SourceSnapshot *snapshot, const CompileRequest *request, const Toolkit *toolkit,
                   Error *err)
{
    SnapshotBuilder builder = {
        .snapshot = snapshot,
        .toolkit = toolkit,
        .includes = { .arena = &snapshot->arena,
                      .dependencies = &snapshot->dependencies,
                      .toolkit = toolkit },
        .err = err,
    };
    snapshot->request = *request;
    snapshot->dependencies.host = request->files;
    snapshot->dependencies.earlier = request->earlier_files;
    snapshot->needs_link = request->link_count > 0;
    snapshot->request.first_line = MAX(request->first_line, 1);
    bool ok = read_options(&builder, request) && add_request_files(&builder, request) &&
              rewrite_files(&builder) && check_earlier_files(snapshot, err) &&
              write_preamble(&builder) && add_renamings(&builder) && add_search_path(&builder);
    snapshot->request.part = MAX(request->part, (size_t)snapshot->needs_link);
    snapshot->request.options = snapshot->options.items;
    snapshot->request.option_count = snapshot->options.count;
    includes_free(&builder.includes);
    macro_includes_free(&builder.macros);
    writer_free(&builder.macro_options);
    writer_free(&builder.pre_includes);
    return ok && copy_borrowed_fields(snapshot, err);
}

void snapshot_free(SourceSnapshot *snapshot)
{
    dependencies_free(&snapshot->dependencies);
    writer_free(&snapshot->left_to_nvrtc);
    LIST_FREE(snapshot->host_headers);
    LIST_FREE(snapshot->originals);
    LIST_FREE(snapshot->findings);
    LIST_FREE(snapshot->renamings);
    LIST_FREE(snapshot->options);
    arena_free(&snapshot->arena);
}
