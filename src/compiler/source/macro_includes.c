#include "compiler/source/macro_includes.h"

#include "compiler/source/options.h"

#include <ctype.h>

/* From this token to the last of its line. */
static Bytes rest_of_line(Scanner scanner)
{
    const char *start = scanner.token.data, *end = start;
    for (; !scanner.starts_line; scanner_advance(&scanner))
        end = bytes_end(scanner.token);
    return bytes_between(start, end);
}

bool macro_includes_note_definition(MacroIncludes *macros, Scanner name)
{
    Scanner body = name;
    scanner_advance(&body);
    return LIST_PUSH(macros->definitions, (MacroDefinition){ name.token, rest_of_line(body) });
}

bool macro_includes_note_include(MacroIncludes *macros, const SourceFile *from, Scanner name,
                                 Writer *suffix)
{
    Scanner next = name;
    scanner_advance(&next);
    bool is_name = suffix && (next.starts_line || scanner_at(&next, ")")) &&
                   scanner_at_identifier(&name) && !option_is_for_builtin_header(name.token.data);
    if (is_name)
        writer_format(suffix, MACRO_ALIAS_SUFFIX, macros->list.count);
    Bytes operand = is_name ? name.token : rest_of_line(name);
    return LIST_PUSH(macros->list,
                     (MacroInclude){ .from = from, .operand = operand, .is_name = is_name });
}

static bool is_header_name(Bytes text)
{
    Scanner scanner = { .token = text };
    return text.size && scanner_take_header_name(&scanner) && scanner.token.size == text.size;
}

/* Returns NULL if the file is not one of the user's. */
static const SourceFile *find(Includes *includes, const SourceFile *from, Bytes spelling)
{
    const SourceFile *found;
    Error ignored;
    return includes_find(includes, from, spelling, &found, &ignored) ? found : NULL;
}

/* Returns whether the snapshot knows for certain what the directive includes. */
static bool resolve(const MacroIncludes *macros, MacroInclude *include, Includes *includes)
{
    const Bytes *body = NULL;
    bool is_ambiguous = false;
    for (size_t i = 0; i < macros->definitions.count; i++) {
        const MacroDefinition *definition = &macros->definitions.items[i];
        if (!bytes_equal(definition->name, include->operand))
            continue;
        is_ambiguous |= body && !bytes_equal(*body, definition->body);
        body = &definition->body;
        if (is_header_name(*body) && includes_must_hide(includes, *body))
            include->hidden = (Bytes){ body->data + 1, body->size - 2 };
    }
    if (is_ambiguous)
        return false;
    if (body && is_header_name(*body))
        include->target = find(includes, include->from, *body);
    return include->is_name && (!body || include->target);
}

/* guess = header-name | [tokens "("] path [")" tokens], where a path has a dot and then
 * a letter, unlike 1.5 */
static void guess(Includes *includes, const SourceFile *from, Bytes text)
{
    if (is_header_name(text)) {
        find(includes, from, text);
        return;
    }
    const char *open = memrchr(text.data, '(', text.size), *path = open ? open + 1 : text.data;
    size_t length = MIN(strcspn(path, ") \n"), (size_t)(bytes_end(text) - path));
    const char *dot = memrchr(path, '.', length);
    if (!dot || !isalpha((unsigned char)dot[1]))
        return;
    const char *quoted = arena_format(includes->arena, "\"%.*s\"", (int)length, path);
    if (quoted)
        find(includes, from, bytes_of(quoted));
}

void macro_includes_resolve(MacroIncludes *macros, Includes *includes)
{
    for (size_t i = 0; i < macros->list.count; i++)
        macros->is_partial |= !resolve(macros, &macros->list.items[i], includes);

    /* The files that NVRTC is likely to find are read too, so that reloads follow them. */
    for (size_t i = 0; macros->is_partial && i < macros->list.count; i++) {
        const MacroInclude *include = &macros->list.items[i];
        guess(includes, include->from, include->operand);
        for (size_t j = 0; j < macros->definitions.count; j++)
            guess(includes, include->from, macros->definitions.items[j].body);
    }
}

void macro_includes_write_aliases(const MacroIncludes *macros, Writer *out)
{
    for (size_t i = 0; i < macros->list.count; i++) {
        const MacroInclude *include = &macros->list.items[i];
        int length = (int)include->operand.size;
        if (!include->is_name)
            continue;
        writer_format(out, "#define %.*s" MACRO_ALIAS_SUFFIX " ", length, include->operand.data, i);
        if (include->target && !macros->is_partial)
            writer_format(out, "\"%s\"\n", include->target->name);
        else if (include->hidden.size)
            writer_format(out, "\"" ABSENT_FOLDER "%.*s\"\n", (int)include->hidden.size,
                          include->hidden.data);
        else
            writer_format(out, "%.*s\n", length, include->operand.data);
    }
}

void macro_includes_free(MacroIncludes *macros)
{
    LIST_FREE(macros->definitions);
    LIST_FREE(macros->list);
}
