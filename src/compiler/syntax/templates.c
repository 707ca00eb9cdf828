#include "compiler/syntax/templates.h"

static const char qualifiers[] = "const volatile struct class __grid_constant__";

typedef struct {
    LIST(TemplateParameter) parameters;
    LIST(DeductionRule) rules;
    Arena *arena;
} TemplateReader;

static const CxxToken *past_group(const CxxToken *token)
{
    bool opens_angles = token_is(token, "<") && token[-1].identifier;
    const CxxToken *end = opens_angles ? token_past_angles(token) : NULL;
    return end ? end : token_is_among(token, "( [ {") ? token_past_brackets(token) : token + 1;
}

/* Returns the first token with this spelling that is outside brackets, or else the range's end. */
static const CxxToken *find_outside(TokenRange range, const char *spelling)
{
    const CxxToken *token = range.first;
    while (token < range.end && !token_is(token, spelling))
        token = past_group(token);
    return MIN(token, range.end);
}

/* Takes the first item off a list with commas. Returns false if the list is empty. */
static bool take_item(TokenRange *list, TokenRange *item)
{
    if (list->first >= list->end)
        return false;
    *item = (TokenRange){ list->first, find_outside(*list, ",") };
    list->first = item->end + 1;
    return true;
}

static const char *text_of(Arena *arena, TokenRange range)
{
    Writer text = { 0 };
    tokens_write(&text, range.first, range.end);
    return writer_finish(&text, arena);
}

/* parameter = ("class" | "typename" | concept | type) ["..."] [name] ["=" default] */
static bool read_parameter(Arena *arena, TokenRange item, TemplateParameter *out)
{
    const CxxToken *equals = find_outside(item, "="), *last = equals - 1;
    bool is_named = last > item.first && last->identifier && !token_is(last - 1, "::") &&
                    !token_is_among(last, "class typename int long short char");
    *out = (TemplateParameter){
        .name = is_named ? arena_copy(arena, last->text.data, last->text.size) : "",
        .is_type = token_is_among(item.first, "class typename") &&
                   find_outside((TokenRange){ item.first, equals }, "::") == equals,
        .is_pack = find_outside((TokenRange){ item.first, equals }, ".") < equals,
    };
    if (equals < item.end)
        out->default_argument = text_of(arena, (TokenRange){ equals + 1, item.end });
    return out->name && (equals == item.end || out->default_argument);
}

/* Reads the parameters of a declaration. A second call, for an earlier declaration of the same
 * template, adds only its default arguments. */
static bool read_parameters(TemplateReader *reader, TokenRange list, bool adds_defaults)
{
    TokenRange item;
    for (size_t i = 0; take_item(&list, &item); i++) {
        TemplateParameter parameter;
        if (!read_parameter(reader->arena, item, &parameter) ||
            (!adds_defaults && !LIST_PUSH(reader->parameters, parameter)))
            return false;
        if (i < reader->parameters.count && parameter.default_argument)
            reader->parameters.items[i].default_argument = parameter.default_argument;
    }
    return true;
}

static TokenRange without_qualifiers(TokenRange range)
{
    while (range.first < range.end && token_is_among(range.first, qualifiers))
        range.first++;
    while (range.first < range.end && token_is_among(range.end - 1, qualifiers))
        range.end--;
    return range;
}

/* Adds the rule if the type is nothing but a template parameter. */
static bool add_rule(TemplateReader *reader, TokenRange type, DeductionRule rule)
{
    type = without_qualifiers(type);
    for (; type.first + 1 == type.end && rule.parameter < reader->parameters.count;
         rule.parameter++)
        if (bytes_are(type.first->text, reader->parameters.items[rule.parameter].name))
            return LIST_PUSH(reader->rules, rule);
    return true;
}

/* `T *p`, `T p[]` and `T (*p)[4]` are each given an array of T. */
static unsigned count_pointers(TokenRange declarator)
{
    unsigned depth = 0;
    const CxxToken *subscript = find_outside(declarator, "[");
    for (const CxxToken *token = declarator.first; token < subscript; token++)
        depth += token_is(token, "*");
    return depth + (subscript < declarator.end && find_outside(declarator, "(") == declarator.end);
}

/* argument = qualifiers ["::"] name { "::" name } ["<" arguments ">"] declarator ["=" default] */
static bool read_rules(TemplateReader *reader, TokenRange item, size_t argument)
{
    item = without_qualifiers((TokenRange){ item.first, find_outside(item, "=") });
    const CxxToken *name = item.first + token_is(item.first, "::");
    while (name + 2 < item.end && token_is(name + 1, "::"))
        name += 2;
    const CxxToken *open = name + 1;
    const CxxToken *end = token_is(open, "<") ? token_past_angles(open) : open;
    if (!end || end > item.end || token_is(end, "::"))
        return true;
    DeductionRule rule = { .argument = argument,
                           .pointer_depth = count_pointers((TokenRange){ end, item.end }) };
    if (end == open)
        return add_rule(reader, (TokenRange){ item.first, end }, rule);
    rule.is_nested = true;
    rule.is_mdspan = token_is(name, "mdspan");
    for (TokenRange list = { open + 1, end - 1 }, nested; take_item(&list, &nested);
         rule.position++)
        if (!add_rule(reader, nested, rule))
            return false;
    return true;
}

/* A parameter with no name is left out, as is the one that enable_if usually adds. */
static const char *spell_heading(const TemplateReader *reader, const char *name)
{
    Writer text = { 0 };
    const char *separator = "";
    writer_format(&text, "%s<", name);
    for (size_t i = 0; i < reader->parameters.count; i++) {
        const TemplateParameter *parameter = &reader->parameters.items[i];
        if (!*parameter->name && parameter->default_argument)
            continue;
        writer_format(&text, "%s%s%s", separator, *parameter->name ? parameter->name : "_",
                      parameter->is_pack ? "..." : "");
        separator = ", ";
    }
    writer_add_text(&text, ">");
    return writer_finish(&text, reader->arena);
}

static bool is_kernel_template(const Declaration *declaration)
{
    return declaration->kind == DECLARATION_FUNCTION && declaration->is_global &&
           declaration->is_template && !declaration->is_specialisation &&
           declaration->parent == NO_PARENT;
}

static bool is_prototype_of(const Declaration *earlier, const Declaration *definition)
{
    return earlier->name && earlier->name->identifier == definition->name->identifier &&
           is_kernel_template(earlier) && !earlier->body.first &&
           !strcmp(earlier->scope, definition->scope);
}

static bool read_parts(TemplateReader *reader, const Declarations *all,
                       const Declaration *definition, TemplateInfo *out)
{
    Arena *arena = reader->arena;
    bool ok = read_parameters(reader, definition->template_parameters, false);
    for (const Declaration *earlier = all->list.items; ok && earlier < definition; earlier++)
        if (is_prototype_of(earlier, definition))
            ok = read_parameters(reader, earlier->template_parameters, true);
    TokenRange item;
    for (TokenRange list = definition->parameters; ok && take_item(&list, &item);)
        ok = read_rules(reader, item, out->argument_count++);
    const char *arguments = ok ? text_of(arena, definition->parameters) : NULL;
    out->name = arena_format(arena, "%s%.*s", definition->scope, (int)definition->name->text.size,
                             definition->name->text.data);
    if (!arguments || !out->name)
        return false;
    out->heading = spell_heading(reader, out->name);
    out->signature = arena_format(arena, "(%s)", arguments);
    out->parameter_count = reader->parameters.count;
    out->parameters = (TemplateParameter *)arena_copy(
        arena, reader->parameters.items, out->parameter_count * sizeof *out->parameters);
    out->rule_count = reader->rules.count;
    out->rules = (DeductionRule *)arena_copy(arena, reader->rules.items,
                                             out->rule_count * sizeof *out->rules);
    return out->heading && out->signature && out->parameters && out->rules;
}

/* Whether the source's name for a 64-bit integer is int64_t. Its specialisations decide that if
 * they can, since only one of the two types would match them. */
static bool prefers_int64_t(const Declarations *all)
{
    static const char names[] = "int64_t uint64_t";
    bool is_named = false;
    for (size_t i = 0; i < all->list.count; i++) {
        const Declaration *declaration = &all->list.items[i];
        TokenRange arguments = declaration->template_arguments;
        for (const CxxToken *token = arguments.first; token < arguments.end; token++)
            if (token_is_among(token, names) || token_is(token, "long"))
                return !token_is(token + 1, "long");
        is_named = is_named ||
                   (declaration->parent == NO_PARENT &&
                    tokens_have_any(declaration->tokens.first, declaration->tokens.end, names));
    }
    return is_named;
}

bool templates_describe(OwnedProgram *owned, const Declarations *all)
{
    TemplateInfo *templates = arena_alloc(&owned->arena, all->list.count, sizeof *templates);
    owned->program.templates = templates;
    bool ok = templates != NULL;
    for (size_t i = 0; ok && i < all->list.count; i++) {
        const Declaration *declaration = &all->list.items[i];
        if (!is_kernel_template(declaration) || !declaration->body.first)
            continue;
        TemplateReader reader = { .arena = &owned->arena };
        ok = read_parts(&reader, all, declaration, &templates[owned->program.template_count++]);
        LIST_FREE(reader.parameters);
        LIST_FREE(reader.rules);
    }
    bool is_int64_t = owned->program.template_count && prefers_int64_t(all);
    for (size_t i = 0; ok && i < owned->program.template_count; i++)
        templates[i].prefers_int64_t = is_int64_t;
    return ok;
}

static bool mentions_template(const SourceSnapshot *snapshot)
{
    const CompileRequest *request = &snapshot->request;
    for (size_t i = 0; i < request->header_count; i++)
        if (bytes_find(request->headers[i].text, "template"))
            return true;
    return bytes_find(request->source, "template") || bytes_find(snapshot->preamble, "template");
}

bool templates_read(OwnedProgram *owned, const SourceSnapshot *snapshot, const Toolkit *toolkit)
{
    if (snapshot->request.is_built_in || !mentions_template(snapshot))
        return true;
    Preprocessed source = { 0 };
    Declarations declarations = { 0 };
    Error err;
    bool is_read = preprocess(&source, snapshot, toolkit, &err) &&
                   declarations_read(&declarations, &source, &err);
    bool ok = is_read ? templates_describe(owned, &declarations) : err.kind != ERROR_HOST_MEMORY;
    declarations_free(&declarations);
    preprocessed_free(&source);
    return ok;
}
