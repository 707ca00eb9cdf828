/* A log is a series of diagnostics. Each has a heading, and indented lines that show the source. */
#include "compiler/diagnostics.h"

#include "compiler/link/symbols.h"
#include "compiler/reflect/layout_probes.h"
#include "compiler/source/options.h"
#include "compiler/source/std_shims.h"

enum { MAX_REPORT = 6000, MAX_LINE = 1000 };

/* Characters that word processors and web pages put into code in place of ASCII ones. */
static const struct {
    const char *utf8, *name, *fix;
} lookalikes[] = {
    { "\u00A0", "a non-breaking space (U+00A0)", "a plain space" },
    { "\u202F", "a narrow non-breaking space (U+202F)", "a plain space" },
    { "\u2002", "an en space (U+2002)", "a plain space" },
    { "\u2003", "an em space (U+2003)", "a plain space" },
    { "\u2009", "a thin space (U+2009)", "a plain space" },
    { "\u3000", "an ideographic space (U+3000)", "a plain space" },
    { "\u200B", "a zero-width space (U+200B)", "nothing" },
    { "\uFEFF", "a byte order mark (U+FEFF)", "nothing" },
    { "\u201C", "a curly quote (U+201C)", "\"" },
    { "\u201D", "a curly quote (U+201D)", "\"" },
    { "\u2018", "a curly quote (U+2018)", "'" },
    { "\u2019", "a curly quote (U+2019)", "'" },
    { "\u2013", "an en dash (U+2013)", "-" },
    { "\u2014", "an em dash (U+2014)", "-" },
    { "\u2212", "a minus sign (U+2212)", "-" },
    { "\u00D7", "a multiplication sign (U+00D7)", "*" },
};

static const char *const signs_of_host_code[] = {
    "__host__ function",
    "host functions are not allowed",
    "kernel launch",
    "a __device__ function call cannot be configured",
    "identifier \"cuda",
    "extern function 'cuda",
    "\"std\" has no member",
    "__host_only",
    "\"std::vector<",
    "identifier \"FILE\"",
    "identifier \"stderr\"",
    "identifier \"fprintf\"",
    "identifier \"exit\"",
    "identifier \"rand\"",
    "identifier \"srand\"",
    "identifier \"time\"",
    "identifier \"cout\"",
    "\"std::cout\"",
    "\"std::cerr\"",
    "identifier \"gettimeofday\"",
    "__global__ function call",
};

static const char host_advice[] =
    "note: this looks like host code, which is left out unless device code uses it.\n";

static const char launch_advice[] =
    "note: if this launch is meant to run on the device, add options = { \"-rdc=true\" }.\n";

static const char macro_include_advice[] =
    "note: #include MACRO finds a file of the host's only if each such macro in the source has a "
    "single definition, which names the file.\n";

static Bytes take_diagnostic(Bytes *rest)
{
    const char *start = bytes_take_line(rest).data;
    while (rest->size && (rest->data[0] == ' ' || rest->data[0] == '\n'))
        bytes_take_line(rest);
    return bytes_between(start, rest->data);
}

static bool says(Bytes diagnostic, const char *words)
{
    return bytes_find(bytes_first_line(diagnostic), words) != NULL;
}

static bool is_noise(Bytes diagnostic)
{
    return starts_with(diagnostic.data, "\n") || starts_with(diagnostic.data, "Remark: ") ||
           starts_with(diagnostic.data, "Compilation terminated") ||
           says(diagnostic, "detected in the compilation of") ||
           says(diagnostic, "Disabling default position-independent-code") ||
           says(diagnostic, "Ptx assembly aborted") ||
           says(diagnostic, "Error in parsing name expression");
}

/* After one compile with -opt-info, NVRTC writes these remarks in every later compile too. */
static bool is_optimisers_remark(Bytes diagnostic)
{
    return starts_with(diagnostic.data, "remark: ");
}

static bool is_warning(Bytes diagnostic)
{
    return says(diagnostic, "): warning") || says(diagnostic, "): remark") ||
           is_optimisers_remark(diagnostic);
}

static void add_renamed(Writer *out, Bytes line, const SourceSnapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->renamings.count; i++) {
        Renaming renaming = snapshot->renamings.items[i];
        for (const char *found = bytes_find(line, renaming.plain); found;
             found = bytes_find(line, renaming.plain)) {
            writer_add(out, bytes_between(line.data, found));
            writer_add_text(out, renaming.real);
            line = bytes_between(found + strlen(renaming.plain), bytes_end(line));
        }
    }
    writer_add(out, (Bytes){ line.data, MIN(line.size, MAX_LINE) });
    if (line.size > MAX_LINE)
        writer_add_text(out, "...\n");
}

/* NVRTC compiles each instantiation as a #pragma in a file of its own. */
static void add_instantiation_error(Writer *out, Bytes diagnostic, const SourceSnapshot *snapshot)
{
    static const char pragma[] = "#pragma nv_mangled_name ";
    Bytes heading = bytes_first_line(diagnostic);
    const char *what = bytes_find(heading, "error: "), *name = bytes_find(diagnostic, pragma);
    what = what ? what + strlen("error: ") : heading.data;
    name = name ? name + strlen(pragma) : "the template";
    writer_format(out, "%s(%d): error: cannot instantiate %.*s: %.*s", snapshot->request.path,
                  snapshot->request.first_line, (int)strcspn(name, "\n"), name,
                  (int)(bytes_end(heading) - what), what);
}

static void add_diagnostic(Writer *out, Bytes diagnostic, const SourceSnapshot *snapshot)
{
    if (starts_with(diagnostic.data, "__nv_name_map(")) {
        /* Only the first error is reported, since the later ones follow from it. */
        if (!bytes_find(writer_bytes(out), "cannot instantiate"))
            add_instantiation_error(out, diagnostic, snapshot);
        return;
    }
    /* Errors at the source's end, and the assembler's, come without a file and line. */
    static const char at_end[] = "At end of source: ";
    if (starts_with(diagnostic.data, at_end)) {
        writer_format(out, "%s(%d): ", snapshot->request.path, snapshot->last_line);
        diagnostic = bytes_between(diagnostic.data + strlen(at_end), bytes_end(diagnostic));
    } else if (starts_with(diagnostic.data, "ptxas ") &&
               (says(diagnostic, "error") || says(diagnostic, "fatal"))) {
        writer_format(out, "%s(%d): ", snapshot->request.path, snapshot->request.first_line);
    }
    while (diagnostic.size) {
        Bytes line = bytes_take_line(&diagnostic);
        const char *generated = bytes_find(line, " at line ");
        if (generated && bytes_find(line, "of __nv_name_map")) {
            add_renamed(out, bytes_between(line.data, generated), snapshot);
            line = bytes_of("\n");
        }
        add_renamed(out, line, snapshot);
    }
}

static void drop_final_newlines(Writer *out)
{
    while (out->bytes.count && out->bytes.items[out->bytes.count - 1] == '\n')
        writer_truncate(out, out->bytes.count - 1);
}

static Bytes unqualified(Bytes name)
{
    const char *colon = memrchr(name.data, ':', name.size);
    return colon ? bytes_between(colon + 1, bytes_end(name)) : name;
}

static bool is_called(const char *name, Bytes subject)
{
    return bytes_are(subject, unqualified(bytes_of(name)).data);
}

/* Whether this is a false warning that something is unused. Lua uses kernels and globals. */
static bool is_used_elsewhere(Bytes warning, const Program *program)
{
    const char *number = bytes_find(bytes_first_line(warning), "#177-D");
    if (!number)
        number = bytes_find(bytes_first_line(warning), "#550-D");
    if (!number)
        return false;
    /* The name that the heading quotes, without its scope or its parameters. */
    const char *open =
        bytes_find(bytes_first_line(bytes_between(number, bytes_end(warning))), " \"");
    Bytes subject =
        open ? unqualified((Bytes){ open + 2, strcspn(open + 2, "\"(\n") }) : bytes_of("");
    bool is_used = false;
    for (size_t i = 0; !is_used && i < program->kernel_count; i++)
        is_used = says(warning, ": function ") && is_called(program->kernels[i].name, subject);
    for (size_t i = 0; !is_used && i < program->global_count; i++)
        is_used = is_called(program->globals[i].name, subject);
    return is_used;
}

void diagnostics_write_warnings(Writer *out, const Program *program, const SourceSnapshot *snapshot,
                                const Toolkit *toolkit)
{
    bool wants_remarks = option_last_value(&snapshot->request, "-opt-info");
    for (Bytes log = bytes_of(program->log); log.size;) {
        Bytes warning = take_diagnostic(&log);
        /* The user cannot mend the toolkit's headers, and may redefine what the prelude defines. */
        bool is_users = !says(warning, BUILT_IN_MARK) && !toolkit_holds(toolkit, warning.data);
        if (is_users && !is_noise(warning) && (wants_remarks || !is_optimisers_remark(warning)) &&
            !is_used_elsewhere(warning, program))
            add_diagnostic(out, warning, snapshot);
    }
    drop_final_newlines(out);
}

/* `named` has a bit for each lookalike character, so that each is reported once. */
static void name_lookalikes(Writer *notes, Bytes error, const SourceSnapshot *snapshot,
                            uint32_t *named)
{
    const char *place_end = bytes_find(bytes_first_line(error), "): ");
    for (size_t i = 0; place_end && i < COUNT_OF(lookalikes); i++) {
        if (*named >> i & 1 ||
            !bytes_find(bytes_between(place_end, bytes_end(error)), lookalikes[i].utf8))
            continue;
        *named |= 1U << i;
        add_renamed(notes, bytes_between(error.data, place_end), snapshot);
        writer_format(notes, "): note: this line has %s; replace it with %s\n", lookalikes[i].name,
                      lookalikes[i].fix);
    }
}

static bool suggests_host_code(Bytes error)
{
    for (size_t i = 0; i < COUNT_OF(signs_of_host_code); i++)
        if (says(error, signs_of_host_code[i]))
            return true;
    return bytes_find(error, "<<<") != NULL;
}

void diagnostics_report(Error *err, Bytes log, const SourceSnapshot *snapshot)
{
    if (symbols_explain_log(log.data, err)) {
        error_prepend(err, "%s(%d): ", snapshot->request.path, snapshot->request.first_line);
        return;
    }
    Writer out = { 0 }, notes = { 0 };
    bool has_launch = bytes_find(log, "kernel launch") != NULL;
    if (snapshot->is_partial && snapshot->request.files.open && bytes_find(log, "open source file"))
        writer_add_text(&notes, macro_include_advice);
    uint32_t named = 0;
    size_t left_out = 0;
    bool has_host_code = false;
    while (log.size) {
        Bytes error = take_diagnostic(&log);
        if (is_noise(error) || is_warning(error))
            continue;
        name_lookalikes(&notes, error, snapshot, &named);
        has_host_code |= suggests_host_code(error);
        if (left_out || (out.bytes.count && out.bytes.count + error.size > MAX_REPORT))
            left_out++;
        else
            add_diagnostic(&out, (Bytes){ error.data, MIN(error.size, MAX_REPORT) }, snapshot);
    }
    if (left_out)
        writer_format(&out, "(and %zu more)\n", left_out);
    writer_add(&out, writer_bytes(&notes));
    writer_format(&out, "%s%s", has_host_code ? host_advice : "", has_launch ? launch_advice : "");
    drop_final_newlines(&out);
    if (!out.failed && out.bytes.count)
        error_set(err, ERROR_COMPILE, "%s", writer_text(&out));
    writer_free(&out);
    writer_free(&notes);
}

void diagnostics_explain_type(Error *err, const char *name)
{
    const Error report = *err;
    const char *cause = strstr(report.message, "error: ");
    if (!cause || !starts_with(report.message, PROBED_TYPE_FILE))
        return;
    cause += strlen("error: ");
    error_set(err, ERROR_COMPILE, "the source has no type \"%s\": %.*s", name,
              (int)strcspn(cause, "\n"), cause);
}
