#include "compiler/syntax/declarations.h"

enum { DEEPEST = 200, LONGEST_TEMPLATE_ARGUMENTS = 4000 };

/* Words whose parentheses are not a function's parameters. */
static const char attribute_words[] =
    "__attribute__ __attribute __declspec __align__ __builtin_align__ alignas __launch_bounds__ "
    "__cluster_dims__ __maxnreg__ __block_size__ decltype typeof __typeof__ noexcept throw "
    "requires explicit _Pragma __pragma asm __asm__ __asm sizeof";
static const char type_words[] =
    "void bool char short int long float double signed unsigned auto const volatile final "
    "override __restrict__ __restrict";

typedef struct {
    Declarations *out;
    const CxxToken *next;
    const char *scope;
    int depth;
    Error *err;
} DeclarationReader;

/* What has been seen of the declaration that is being read. */
typedef struct {
    Declaration declaration;
    LIST(const Identifier *) names;
    const CxxToken *class_key; /* struct, class, union or enum, until its body has been read */
    const CxxToken *last_word; /* the latest word that may be a name */
    TokenRange last_arguments; /* its template arguments */
    const Identifier *last_qualifier;
    bool is_alias;       /* it has `typedef`, `using` or `namespace` */
    bool is_after_names; /* in a base list, or after a function's parameters */
    size_t index;        /* in Declarations.list */
} PartialDeclaration;

static bool opens_brackets(const CxxToken *token)
{
    return token->text.size == 1 && strchr("([{", token->text.data[0]);
}

static bool closes_brackets(const CxxToken *token)
{
    return token->text.size == 1 && strchr(")]}", token->text.data[0]);
}

const CxxToken *token_past_brackets(const CxxToken *open)
{
    const CxxToken *token = open + 1;
    for (size_t depth = 1; depth && token->text.size; token++)
        depth += (size_t)opens_brackets(token) - (size_t)closes_brackets(token);
    return token;
}

static bool is_pair(const CxxToken *token, const char *pair)
{
    return token->text.data[0] == pair[0] && token->text.size == 1 && token_touches_next(token) &&
           token[1].text.data[0] == pair[1];
}

const CxxToken *token_past_angles(const CxxToken *open)
{
    size_t depth = 1;
    const CxxToken *token = open + 1;
    while (depth && token - open < LONGEST_TEMPLATE_ARGUMENTS) {
        if (!token->text.size || token_is(token, ";") || closes_brackets(token))
            return NULL;
        if (is_pair(token, "<<") || is_pair(token, "<=") || is_pair(token, "->") ||
            (is_pair(token, ">=") && !token_touches_next(token - 1))) {
            token += 2;
            continue;
        }
        depth += (size_t)(token_is(token, "<") && token[-1].identifier);
        depth -= (size_t)token_is(token, ">");
        token = opens_brackets(token) ? token_past_brackets(token) : token + 1;
    }
    return depth ? NULL : token;
}

static bool read_scope(DeclarationReader *reader, size_t parent);

static bool add_name(DeclarationReader *reader, PartialDeclaration *partial, const CxxToken *name)
{
    Declaration *declaration = &partial->declaration;
    if (!declaration->name) {
        declaration->name = name;
        declaration->qualifier = partial->last_qualifier;
        declaration->template_arguments = partial->last_arguments;
        declaration->is_specialisation |= partial->last_arguments.first != NULL;
    }
    return LIST_PUSH(partial->names, name->identifier) || FAIL_NO_MEMORY(reader->err);
}

/* Takes the latest word as a name that is being declared. */
static bool name_last_word(DeclarationReader *reader, PartialDeclaration *partial)
{
    const CxxToken *word = partial->last_word;
    partial->last_word = NULL;
    return !word || partial->is_after_names || add_name(reader, partial, word);
}

static void read_keyword(PartialDeclaration *partial, const CxxToken *word)
{
    Declaration *declaration = &partial->declaration;
    declaration->is_global |= token_is(word, "__global__");
    declaration->is_device |=
        token_is_among(word, "__device__ __constant__ __shared__ __managed__");
    declaration->is_host |= token_is(word, "__host__");
    declaration->is_static |= token_is(word, "static");
    declaration->is_virtual |= token_is_among(word, "virtual override") ||
                               (token_is(word, "final") && declaration->parameters.first);
    declaration->is_inline |= token_is_among(word, "inline constexpr __forceinline__");
    declaration->is_friend |= token_is(word, "friend");
    partial->is_alias |= token_is_among(word, "typedef using namespace");
    if (token_is_among(word, "struct class union enum") && !partial->class_key)
        partial->class_key = word;
}

static void read_template_head(DeclarationReader *reader, Declaration *declaration)
{
    const CxxToken *open = reader->next;
    const CxxToken *end = token_is(open, "<") ? token_past_angles(open) : NULL;
    declaration->is_template = true;
    declaration->is_specialisation |= !token_is(open, "<") || end == open + 2;
    if (end) {
        declaration->template_parameters = (TokenRange){ open + 1, end - 1 };
        reader->next = end;
    }
}

/* Moves to the parenthesis that opens an operator's parameters. */
static void skip_operator_name(DeclarationReader *reader)
{
    if (token_is(reader->next, "("))
        reader->next = token_past_brackets(reader->next);
    while (reader->next->text.size && !token_is_among(reader->next, "( ; { }"))
        reader->next++;
}

static void read_word(DeclarationReader *reader, PartialDeclaration *partial)
{
    const CxxToken *word = reader->next++;
    read_keyword(partial, word);
    if (token_is(word, "template") && !partial->last_word) {
        read_template_head(reader, &partial->declaration);
        return;
    }
    if (token_is_among(word, attribute_words) && token_is(reader->next, "(")) {
        reader->next = token_past_brackets(reader->next);
        return;
    }
    if (token_is_among(word, "final override const volatile"))
        return;
    const CxxToken *before = word == partial->declaration.tokens.first ? word : word - 1;
    before -= token_is(before, "~") && before != partial->declaration.tokens.first;
    bool is_qualified = token_is(before, "::") && partial->last_word;
    partial->last_qualifier = is_qualified ? partial->last_word->identifier : NULL;
    bool is_keyword = word == partial->class_key || token_is_among(word, type_words);
    partial->last_word = is_keyword ? NULL : word;
    partial->last_arguments = (TokenRange){ 0 };
    if (token_is(word, "operator")) {
        partial->declaration.is_operator = true;
        skip_operator_name(reader);
        return;
    }
    const CxxToken *end = token_is(reader->next, "<") ? token_past_angles(reader->next) : NULL;
    if (end) {
        partial->last_arguments = (TokenRange){ reader->next + 1, end - 1 };
        reader->next = end;
    }
}

/* In `void (*name)(int)` or `float (&name)[4]`, returns the name. Otherwise returns NULL. */
static const CxxToken *find_nested_name(const CxxToken *open, const CxxToken *end)
{
    if (!token_is_among(open + 1, "* &") || !token_is_among(end, "( ["))
        return NULL;
    for (const CxxToken *token = open + 1; token < end; token++)
        if (token->identifier && !token_is_among(token, type_words))
            return token;
    return NULL;
}

static bool read_parentheses(DeclarationReader *reader, PartialDeclaration *partial)
{
    Declaration *declaration = &partial->declaration;
    const CxxToken *open = reader->next, *name = partial->last_word;
    reader->next = token_past_brackets(open);
    const CxxToken *nested = find_nested_name(open, reader->next);
    if (nested && !declaration->parameters.first) {
        partial->last_word = NULL;
        partial->last_arguments = (TokenRange){ 0 };
        return add_name(reader, partial, nested);
    }
    bool has_literal = strchr("0123456789\"'", open[1].text.data[0]) != NULL;
    if (!name || partial->is_alias || declaration->kind == DECLARATION_CLASS ||
        (has_literal && token_is_among(reader->next, "; ,")))
        return name_last_word(reader, partial);
    /* Of `MACRO(1) void name(int)`, the second is the function. */
    bool follows_type = name != declaration->tokens.first && !token_is(name - 1, ")");
    if (declaration->parameters.first && !follows_type)
        return true;
    declaration->name = NULL;
    partial->is_after_names = false;
    partial->names.count = 0;
    declaration->kind = DECLARATION_FUNCTION;
    declaration->parameters = (TokenRange){ open + 1, reader->next - 1 };
    declaration->is_destructor = name != declaration->tokens.first && token_is(name - 1, "~");
    bool ok = name_last_word(reader, partial);
    partial->is_after_names = true;
    return ok;
}

/* Moves past an initialiser or a bit field's width, to the ',' or ';' after it. */
static void skip_value(DeclarationReader *reader)
{
    while (reader->next->text.size && !token_is_among(reader->next, ", ; }")) {
        const CxxToken *token = reader->next;
        const CxxToken *end =
            token_is(token, "<") && token[-1].identifier ? token_past_angles(token) : NULL;
        reader->next = end ? end : opens_brackets(token) ? token_past_brackets(token) : token + 1;
    }
}

/* Reads a function's body, from its '{', or from the ':' before a constructor's initialisers. */
static void read_function_body(DeclarationReader *reader, Declaration *declaration)
{
    const CxxToken *first = reader->next, *token = first;
    while (token->text.size && !token_is_among(token, "; }") &&
           !(token_is(token, "{") && (token == first || token_is_among(token - 1, ") } ."))))
        token = opens_brackets(token) ? token_past_brackets(token) : token + 1;
    if (token_is(token, "{"))
        token = token_past_brackets(token);
    while (token_is(token, "catch") && token_is(token + 1, "(") &&
           token_is(token_past_brackets(token + 1), "{"))
        token = token_past_brackets(token_past_brackets(token + 1));
    declaration->body = (TokenRange){ first, token };
    reader->next = token;
}

static bool read_enumerators(DeclarationReader *reader, PartialDeclaration *partial)
{
    const CxxToken *end = token_past_brackets(reader->next);
    for (const CxxToken *token = reader->next + 1; token < end; token++)
        if (token->identifier && token_is_among(token - 1, "{ ,") &&
            !add_name(reader, partial, token))
            return false;
    reader->next = end;
    return true;
}

static bool read_braces(DeclarationReader *reader, PartialDeclaration *partial)
{
    Declaration *declaration = &partial->declaration;
    const CxxToken *open = reader->next, *key = partial->class_key;
    if (!name_last_word(reader, partial))
        return false;
    partial->class_key = NULL;
    partial->is_after_names = false;
    if (!key) {
        reader->next = token_past_brackets(open);
        return true;
    }
    bool is_enum = token_is(key, "enum"), is_anonymous = !declaration->name;
    declaration->kind = is_enum ? DECLARATION_TYPE : DECLARATION_CLASS;
    reader->next += !is_enum;
    reader->out->list.items[partial->index].name = declaration->name; /* for its constructors */
    bool ok = is_enum ? read_enumerators(reader, partial) : read_scope(reader, partial->index);
    declaration->body = (TokenRange){ open, reader->next };
    declaration->holds_data = (is_anonymous && !is_enum) || !token_is(reader->next, ";");
    return ok;
}

/* Reads up to the end of the declaration, or to a bracket that closes its scope. */
static bool read_parts(DeclarationReader *reader, PartialDeclaration *partial)
{
    Declaration *declaration = &partial->declaration;
    for (bool ok = true; ok;) {
        const CxxToken *token = reader->next;
        bool is_function = declaration->kind == DECLARATION_FUNCTION;
        if (!token->text.size || closes_brackets(token) || token_is(token, ";")) {
            reader->next += token_is(token, ";");
            return name_last_word(reader, partial);
        }
        if (is_function && token_is_among(token, "{ :")) {
            read_function_body(reader, declaration);
            return true;
        }
        if (token->identifier) {
            read_word(reader, partial);
        } else if (token_is(token, "(")) {
            ok = read_parentheses(reader, partial);
        } else if (token_is(token, "{")) {
            ok = read_braces(reader, partial);
        } else if (token_is(token, "[")) {
            ok = token_is(token + 1, "[") || name_last_word(reader, partial);
            reader->next = token_past_brackets(token);
        } else if (token_is(token, ":") && partial->class_key) {
            ok = name_last_word(reader, partial);
            partial->is_after_names = true;
            reader->next++;
        } else if (token_is_among(token, "= :")) {
            ok = name_last_word(reader, partial);
            partial->class_key = NULL;
            skip_value(reader);
        } else if (token_is(token, ",")) {
            partial->is_after_names &= !is_function;
            ok = name_last_word(reader, partial);
            reader->next++;
        } else {
            reader->next++;
        }
    }
    return false;
}

static void classify(const Declarations *out, PartialDeclaration *partial)
{
    Declaration *declaration = &partial->declaration;
    const CxxToken *first = declaration->tokens.first, *name = declaration->name;
    if (token_is(first, "static_assert") ||
        (token_is(first, "using") && token_is(first + 1, "namespace"))) {
        declaration->kind = DECLARATION_DIRECTIVE;
    } else if (declaration->kind == DECLARATION_FUNCTION) {
        const CxxToken *class =
            declaration->parent == NO_PARENT ? NULL : out->list.items[declaration->parent].name;
        declaration->is_constructor =
            !declaration->is_destructor && (name->identifier == declaration->qualifier ||
                                            (class && name->identifier == class->identifier));
    } else if (declaration->kind == DECLARATION_VARIABLE) {
        bool is_forward =
            partial->class_key && name && token_is_among(name - 1, "struct class union enum");
        if (partial->is_alias || declaration->is_friend || is_forward)
            declaration->kind = DECLARATION_TYPE;
        declaration->holds_data = declaration->kind == DECLARATION_VARIABLE;
    }
    declaration->holds_data &= !declaration->is_static && !partial->is_alias;
}

static bool read_declaration(DeclarationReader *reader, size_t parent)
{
    Declarations *out = reader->out;
    PartialDeclaration partial = { .declaration = { .kind = DECLARATION_VARIABLE,
                                                    .tokens.first = reader->next,
                                                    .scope = reader->scope,
                                                    .parent = parent },
                                   .index = out->list.count };
    bool ok = (LIST_PUSH(out->list, partial.declaration) || FAIL_NO_MEMORY(reader->err)) &&
              read_parts(reader, &partial) &&
              (LIST_RESERVE(out->names, out->names.count + partial.names.count) ||
               FAIL_NO_MEMORY(reader->err));
    if (ok) {
        Declaration *declaration = &partial.declaration;
        declaration->tokens.end = reader->next;
        declaration->next = out->list.count;
        declaration->first_name = out->names.count;
        declaration->name_count = partial.names.count;
        for (size_t i = 0; i < partial.names.count; i++)
            out->names.items[out->names.count++] = partial.names.items[i];
        classify(out, &partial);
        out->list.items[partial.index] = *declaration;
    }
    LIST_FREE(partial.names);
    return ok;
}

/* If a namespace or an `extern "C"` block opens here, returns its '{'. Otherwise returns NULL. */
static const CxxToken *find_block(const CxxToken *token)
{
    if (token_is(token, "extern") && token[1].text.data[0] == '"')
        return token_is(token + 2, "{") ? token + 2 : NULL;
    token += token_is(token, "inline");
    if (!token_is(token, "namespace"))
        return NULL;
    while (token->identifier || token_is_among(token, ":: ( ["))
        token = opens_brackets(token) ? token_past_brackets(token) : token + 1;
    return token_is(token, "{") ? token : NULL;
}

static bool read_block(DeclarationReader *reader, const CxxToken *open)
{
    const char *outer = reader->scope;
    for (const CxxToken *token = reader->next + 1; token < open; token++) {
        if (!token->identifier || !token_is_among(token - 1, "namespace ::") ||
            token_is(reader->next, "inline"))
            continue;
        reader->scope = arena_format(&reader->out->arena, "%s%.*s::", reader->scope,
                                     (int)token->text.size, token->text.data);
        if (!reader->scope || !LIST_PUSH(reader->out->namespaces, token->identifier))
            return FAIL_NO_MEMORY(reader->err);
    }
    reader->next = open + 1;
    bool ok = read_scope(reader, NO_PARENT);
    reader->scope = outer;
    return ok;
}

/* Reads declarations up to a closing bracket or the end. */
static bool read_declarations(DeclarationReader *reader, size_t parent)
{
    for (bool ok = true; ok;) {
        const CxxToken *token = reader->next, *block = find_block(token);
        if (!token->text.size || closes_brackets(token))
            return true;
        /* A macro of the toolkit's, such as CUB_NAMESPACE_BEGIN, opens or closes a namespace. */
        if (token_is(token, ";") || (token->identifier && bytes_find(token->text, "_NAMESPACE_") &&
                                     !token_is(token + 1, "::")))
            reader->next++;
        else if (token_is_among(token, "public protected private") && token_is(token + 1, ":"))
            reader->next += 2;
        else
            ok = block ? read_block(reader, block) : read_declaration(reader, parent);
    }
    return false;
}

/* Reads from just after a '{' to just after its '}'. */
static bool read_scope(DeclarationReader *reader, size_t parent)
{
    if (++reader->depth > DEEPEST)
        return FAIL(reader->err, ERROR_COMPILE, "its classes or namespaces nest too deeply");
    if (!read_declarations(reader, parent))
        return false;
    reader->depth--;
    reader->next += reader->next->text.size > 0;
    return true;
}

static bool has_matching_brackets(const Preprocessed *source)
{
    long depths[3] = { 0 };
    for (size_t i = 0; i < source->tokens.count; i++) {
        const CxxToken *token = &source->tokens.items[i];
        const char *brackets = "([{)]}";
        const char *found = token->text.size == 1 ? strchr(brackets, token->text.data[0]) : NULL;
        if (!found)
            continue;
        long *depth = &depths[(found - brackets) % 3];
        *depth += opens_brackets(token) ? 1 : -1;
        if (*depth < 0)
            return false;
    }
    return !depths[0] && !depths[1] && !depths[2];
}

bool declarations_read(Declarations *out, const Preprocessed *source, Error *err)
{
    DeclarationReader reader = { out, source->tokens.items, "", 0, err };
    bool matches = has_matching_brackets(source);
    if (matches && !read_declarations(&reader, NO_PARENT))
        return false;
    return (matches && !reader.next->text.size) ||
           FAIL(err, ERROR_COMPILE, "its brackets do not match");
}

void declarations_free(Declarations *declarations)
{
    LIST_FREE(declarations->list);
    LIST_FREE(declarations->names);
    LIST_FREE(declarations->namespaces);
    arena_free(&declarations->arena);
}
