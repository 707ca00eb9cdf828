/* Defines and expands macros. An expansion is pushed on a stack and read again, and its macro is
 * not expanded while any of it remains there. */
#include "compiler/syntax/expander.h"

enum { DEEPEST = 1000, MOST_EXPANDED_TOKENS = 20000000 };

/* One argument of one use of a macro. It is expanded only once, however often the macro's body has
 * it, so that a __COUNTER__ in it has one value. */
typedef struct {
    CxxTokens tokens, expanded;
    bool is_expanded;
} MacroArgument;

typedef LIST(MacroArgument) MacroArguments;

static void append(Expander *expander, CxxTokens *list, CxxToken token)
{
    if (++expander->expanded_count > MOST_EXPANDED_TOKENS)
        expander_fail(expander, ERROR_COMPILE, "its macros expand to too much text");
    else
        expander_has_memory(expander, LIST_PUSH(*list, token));
}

void macro_define(Expander *expander, const CxxToken *line, size_t count)
{
    if (!count || !line->identifier)
        return;
    CxxMacro *macro = arena_alloc(&expander->out->arena, 1, sizeof *macro);
    CxxToken *kept = arena_alloc(&expander->out->arena, count + 1, sizeof *kept);
    if (!macro || !kept) {
        expander_has_memory(expander, false);
        return;
    }
    macro->is_function = count > 1 && token_touches_next(line) && token_is(&line[1], "(");
    macro->parameters = kept;
    size_t i = 1;
    for (; macro->is_function && i < count && !token_is(&line[i - 1], ")"); i++) {
        bool opens_ellipsis = token_is(&line[i], ".") && !macro->is_variadic;
        macro->is_variadic |= opens_ellipsis;
        if (line[i].identifier)
            kept[macro->parameter_count++] = line[i];
        else if (opens_ellipsis && !line[i - 1].identifier)
            kept[macro->parameter_count++].identifier =
                expander_intern(expander, bytes_of("__VA_ARGS__"));
    }
    CxxToken *body = kept + macro->parameter_count;
    macro->body = body;
    macro->body_count = count - i;
    memcpy(body, line + i, macro->body_count * sizeof *body);
    body[macro->body_count] = EMPTY_TOKEN;
    line->identifier->macro = macro;
}

/* Takes over the tokens, even if it fails. */
static bool push(Expander *expander, PendingTokens pending)
{
    if (expander->pending.count >= DEEPEST)
        expander_fail(expander, ERROR_COMPILE, "its macros nest too deeply");
    if (expander->has_failed ||
        !expander_has_memory(expander, LIST_PUSH(expander->pending, pending))) {
        LIST_FREE(pending.tokens);
        return false;
    }
    if (pending.macro)
        pending.macro->is_being_expanded = true;
    return true;
}

static void pop(Expander *expander)
{
    PendingTokens *top = &expander->pending.items[--expander->pending.count];
    if (top->macro)
        top->macro->is_being_expanded = false;
    LIST_FREE(top->tokens);
}

static CxxToken read_unexpanded(Expander *expander)
{
    while (expander->pending.count && !expander->has_failed) {
        PendingTokens *top = &expander->pending.items[expander->pending.count - 1];
        if (top->next < top->tokens.count) {
            CxxToken token = top->tokens.items[top->next++];
            const CxxMacro *macro = token.identifier ? token.identifier->macro : NULL;
            token.is_final |= macro && macro->is_being_expanded;
            return token;
        }
        if (top->is_isolated)
            return EMPTY_TOKEN;
        pop(expander);
    }
    return expander_read_file(expander);
}

void expander_expand(Expander *expander, const CxxToken *tokens, size_t count, CxxTokens *out)
{
    PendingTokens pending = { .is_isolated = true };
    for (size_t i = 0; i < count; i++)
        append(expander, &pending.tokens, tokens[i]);
    size_t depth = expander->pending.count;
    if (!push(expander, pending))
        return;
    for (CxxToken token; (token = expander_next(expander)).text.size;)
        append(expander, out, token);
    while (expander->pending.count > depth)
        pop(expander);
}

/* Reads up to the closing parenthesis, and returns that. Missing arguments become empty ones. */
static CxxToken read_arguments(Expander *expander, const CxxMacro *macro, MacroArguments *out)
{
    CxxToken token;
    bool ok = LIST_PUSH(*out, (MacroArgument){ 0 });
    for (size_t depth = 1; (token = read_unexpanded(expander)).text.size && ok;) {
        depth += (size_t)token_is(&token, "(") - (size_t)token_is(&token, ")");
        if (!depth)
            break;
        if (depth == 1 && token_is(&token, ",") && out->count < macro->parameter_count)
            ok = LIST_PUSH(*out, (MacroArgument){ 0 });
        else
            append(expander, &out->items[out->count - 1].tokens, token);
    }
    while (ok && out->count < macro->parameter_count)
        ok = LIST_PUSH(*out, (MacroArgument){ 0 });
    if (expander_has_memory(expander, ok) && !token.text.size)
        expander_fail(expander, ERROR_COMPILE, "a macro's arguments are not closed");
    return token;
}

/* Returns NULL unless the token is one of the macro's parameters. */
static MacroArgument *find_argument(const CxxMacro *macro, const MacroArguments *arguments,
                                    const CxxToken *token)
{
    for (size_t i = 0; token->identifier && i < macro->parameter_count; i++)
        if (macro->parameters[i].identifier == token->identifier)
            return &arguments->items[i];
    return NULL;
}

static const CxxTokens *expand_argument(Expander *expander, MacroArgument *argument)
{
    if (!argument->is_expanded)
        expander_expand(expander, argument->tokens.items, argument->tokens.count,
                        &argument->expanded);
    argument->is_expanded = true;
    return &argument->expanded;
}

static CxxToken make_token(Expander *expander, Writer *text)
{
    Bytes kept = writer_finish_bytes(text, &expander->out->arena);
    if (!expander_has_memory(expander, kept.data != NULL))
        return EMPTY_TOKEN;
    expander->expanded_count += kept.size / 8; /* so that the limit also bounds such text */
    Scanner scanner = scanner_start(kept.data);
    bool is_word = scanner.token.size == kept.size && scanner_at_identifier(&scanner);
    return (CxxToken){ .text = kept,
                       .identifier = is_word ? expander_intern(expander, kept) : NULL };
}

static CxxToken stringify(Expander *expander, const CxxTokens *tokens)
{
    Writer plain = { 0 }, quoted = { 0 };
    if (tokens->count)
        tokens_write(&plain, tokens->items, tokens->items + tokens->count);
    writer_add_text(&quoted, "\"");
    for (const char *c = writer_text(&plain); *c; c++) {
        if (*c == '"' || *c == '\\')
            writer_add_text(&quoted, "\\");
        writer_add(&quoted, (Bytes){ c, 1 });
    }
    writer_add_text(&quoted, "\"");
    quoted.failed |= plain.failed;
    writer_free(&plain);
    return make_token(expander, &quoted);
}

static bool is_paste(const CxxToken *token)
{
    return token_is(token, "#") && token_touches_next(token) && token_is(token + 1, "#");
}

/* Joins the token at `position` to the one before it. */
static void paste(Expander *expander, CxxTokens *tokens, size_t position)
{
    CxxToken *left = &tokens->items[position - 1];
    if (token_is(left, ",")) /* GNU's `, ## __VA_ARGS__` */
        return;
    Writer text = { 0 };
    writer_add(&text, left[0].text);
    writer_add(&text, left[1].text);
    *left = make_token(expander, &text);
    memmove(left + 1, left + 2, (--tokens->count - position) * sizeof *left);
}

/* Appends the operand of the body that starts at `token`, and returns the token after it. */
static const CxxToken *add_operand(Expander *expander, const CxxMacro *macro,
                                   const MacroArguments *arguments, const CxxToken *token,
                                   bool is_pasted, CxxTokens *out)
{
    MacroArgument *argument = find_argument(macro, arguments, token + token_is(token, "#"));
    if (!argument) {
        append(expander, out, *token);
        return token + 1;
    }
    if (token_is(token, "#")) {
        append(expander, out, stringify(expander, &argument->tokens));
        return token + 2;
    }
    const CxxTokens *tokens =
        is_pasted || is_paste(token + 1) ? &argument->tokens : expand_argument(expander, argument);
    if (!tokens->count && is_pasted && macro->is_variadic && out->count &&
        token_is(&out->items[out->count - 1], ","))
        out->count--;
    for (size_t i = 0; i < tokens->count; i++)
        append(expander, out, tokens->items[i]);
    return token + 1;
}

static void substitute(Expander *expander, const CxxMacro *macro, const MacroArguments *arguments,
                       CxxTokens *out)
{
    size_t chain_start = 0; /* where the operands that ## joins began */
    for (const CxxToken *token = macro->body; token->text.size && !expander->has_failed;) {
        bool is_pasted = is_paste(token) && token[2].text.size;
        size_t start = out->count;
        chain_start = is_pasted ? chain_start : start;
        token =
            add_operand(expander, macro, arguments, token + (is_pasted ? 2 : 0), is_pasted, out);
        if (is_pasted && start > chain_start && out->count > start)
            paste(expander, out, start);
    }
}

/* Makes the origin of a macro's name cover its arguments too. */
static void extend_origin(Expander *expander, uint32_t origin, uint32_t last)
{
    TokenOrigin *origins = expander->out->origins.items, *name = &origins[origin];
    if (origins[last].file == name->file && bytes_end(origins[last].text) > bytes_end(name->text)) {
        name->text = bytes_between(name->text.data, bytes_end(origins[last].text));
        name->last_line = origins[last].last_line;
    }
    for (uint32_t i = origin + 1; i <= last && !name->doubt; i++)
        name->doubt = origins[i].doubt ? origins[i].doubt : origins[i].doubt_before;
}

/* Returns false if the name is not a use of its macro, for want of arguments. */
static bool expand(Expander *expander, CxxToken name)
{
    CxxMacro *macro = name.identifier->macro;
    MacroArguments arguments = { 0 };
    if (macro->is_function) {
        CxxToken next = read_unexpanded(expander);
        if (!token_is(&next, "(")) {
            PendingTokens unread = { 0 };
            if (next.text.size) {
                append(expander, &unread.tokens, next);
                push(expander, unread);
            }
            return false;
        }
        CxxToken last = read_arguments(expander, macro, &arguments);
        extend_origin(expander, name.origin, last.origin);
    }
    PendingTokens result = { .macro = macro };
    size_t counter = expander->counter;
    substitute(expander, macro, &arguments, &result.tokens);
    expander->out->origins.items[name.origin].uses_counter |= expander->counter != counter;
    for (size_t i = 0; i < result.tokens.count; i++)
        result.tokens.items[i].origin = name.origin;
    for (size_t i = 0; i < arguments.count; i++) {
        LIST_FREE(arguments.items[i].tokens);
        LIST_FREE(arguments.items[i].expanded);
    }
    LIST_FREE(arguments);
    push(expander, result);
    return true;
}

/* Evaluates the rest of `defined NAME`, `defined(NAME)` or `__has_include(HEADER)`. */
static CxxToken read_query(Expander *expander, bool is_defined)
{
    CxxToken first = read_unexpanded(expander);
    Writer operand = { 0 };
    if (token_is(&first, "(")) {
        first = read_unexpanded(expander);
        for (CxxToken token = first; token.text.size && !token_is(&token, ")");
             token = read_unexpanded(expander))
            writer_add(&operand, token.text);
    }
    expander_has_memory(expander, !operand.failed);
    if (is_defined && first.identifier)
        expander_note_test(expander, first.identifier);
    bool holds = is_defined ? first.identifier && first.identifier->macro
                            : expander_has_include(expander, writer_bytes(&operand));
    writer_free(&operand);
    return (CxxToken){ .text = bytes_of(holds ? "1" : "0") };
}

/* Gives __COUNTER__ or __LINE__ its value. */
static CxxToken read_number(Expander *expander, CxxToken name)
{
    TokenOrigin *origin = &expander->out->origins.items[name.origin];
    bool is_counter = token_is(&name, "__COUNTER__");
    origin->uses_counter |= is_counter;
    Writer digits = { 0 };
    writer_format(&digits, "%zu", is_counter ? expander->counter++ : (size_t)origin->line);
    CxxToken number = make_token(expander, &digits);
    number.origin = name.origin;
    return number;
}

CxxToken expander_next(Expander *expander)
{
    for (;;) {
        CxxToken token = read_unexpanded(expander);
        const Identifier *name = token.identifier;
        if (!name)
            return token;
        if (expander->is_in_condition && token_is_among(&token, "defined __has_include"))
            return read_query(expander, token_is(&token, "defined"));
        if (expander->is_in_condition)
            expander_note_test(expander, name);
        else if (name->doubt)
            expander->out->origins.items[token.origin].doubt = name->doubt;
        if (!name->macro && !expander->is_in_condition &&
            (token_is(&token, "__COUNTER__") || token_is(&token, "__LINE__")))
            return read_number(expander, token);
        if (!name->macro || token.is_final || !expand(expander, token))
            return token;
    }
}

void expander_free(Expander *expander)
{
    while (expander->pending.count)
        pop(expander);
    LIST_FREE(expander->pending);
}
