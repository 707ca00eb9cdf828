/* Finds the declarations that device code can reach. It goes by names alone, so it keeps all the
 * overloads of a name or none, and errs towards keeping. */
#include "compiler/trim/internal.h"

#include "compiler/source/scanner.h"

/* The language and the toolkit's headers call functions of these names. */
static const char customisation_points[] = "begin end get swap iter_swap size data";

static const Declaration *declaration_at(const Trim *trim, size_t index)
{
    return &trim->declarations.list.items[index];
}

static bool wait_for(Trim *trim, const Identifier *identifier, size_t index)
{
    NameState *name = name_state(trim, identifier);
    if (!LIST_PUSH(trim->waiting, (WaitingDeclaration){ index, name->first_waiting }))
        return false;
    name->first_waiting = trim->waiting.count;
    return true;
}

/* Returns the innermost namespace of the declaration, or NULL if it is at the top. */
static const Identifier *namespace_of(const Trim *trim, const Declaration *declaration)
{
    Bytes scope = bytes_of(declaration->scope);
    if (!scope.size)
        return NULL;
    const char *end = bytes_end(scope) - strlen("::");
    const char *colon = memrchr(scope.data, ':', (size_t)(end - scope.data));
    return preprocessed_find(&trim->source, bytes_between(colon ? colon + 1 : scope.data, end));
}

/* Code outside a namespace must name it to see its variables. */
static bool index_namespaces(Trim *trim, size_t index)
{
    const Declaration *declaration = declaration_at(trim, index);
    const Identifier *inner = namespace_of(trim, declaration);
    if (declaration->kind == DECLARATION_VARIABLE && is_unmarked(trim, index))
        return !inner || wait_for(trim, inner, index);
    for (Scanner scanner = scanner_start(declaration->scope);
         scanner.token.size && declaration->kind != DECLARATION_TYPE; scanner_advance(&scanner)) {
        const Identifier *outer = preprocessed_find(&trim->source, scanner.token);
        if (outer)
            name_state(trim, outer)->holds_code = true;
    }
    return true;
}

static bool is_out_of_sight(const Trim *trim, const Declaration *variable)
{
    const Identifier *inner = namespace_of(trim, variable);
    return inner && !name_state(trim, inner)->holds_code && !name_state(trim, inner)->uses;
}

static bool index_declaration(Trim *trim, size_t index)
{
    const Declaration *declaration = declaration_at(trim, index);
    bool ok = !declaration->qualifier || wait_for(trim, declaration->qualifier, index);
    for (size_t i = 0; ok && i < declaration->name_count; i++) {
        const Identifier *identifier = trim->declarations.names.items[declaration->first_name + i];
        NameState *name = name_state(trim, identifier);
        /* PYBIND11_MODULE(a, b) { ... } looks like a function, but has no type. */
        bool is_new = declaration->parent == NO_PARENT && !declaration->is_specialisation &&
                      !declaration->qualifier && declaration->name != declaration->tokens.first &&
                      declaration->kind != DECLARATION_DIRECTIVE;
        name->is_declared |= is_new;
        name->is_class |= is_new && declaration->kind == DECLARATION_CLASS;
        name->is_virtual |= declaration->is_virtual;
        ok = wait_for(trim, identifier, index);
    }
    TokenRange arguments = declaration->template_arguments;
    for (const CxxToken *token = arguments.first; ok && token < arguments.end; token++)
        ok = !token->identifier || wait_for(trim, token->identifier, index);
    for (const CxxToken *token = declaration->tokens.first; token < declaration->tokens.end;
         token++)
        trim->owners[token - trim->source.tokens.items] = index + 1;
    return ok;
}

bool index_names(Trim *trim)
{
    for (size_t i = 0; i < trim->declarations.namespaces.count; i++)
        name_state(trim, trim->declarations.namespaces.items[i])->is_declared = true;
    for (size_t i = 0; i < trim->declarations.list.count; i++)
        if (!index_declaration(trim, i) || !index_namespaces(trim, i))
            return false;
    return LIST_RESERVE(trim->unscanned, trim->declarations.list.count);
}

unsigned uses_of(const Trim *trim, const Declaration *declaration)
{
    unsigned uses = 0;
    for (size_t i = 0; i < declaration->name_count; i++)
        uses |= name_state(trim, trim->declarations.names.items[declaration->first_name + i])->uses;
    return uses;
}

static bool has_identifier(TokenRange range, const Identifier *identifier)
{
    for (const CxxToken *token = range.first; token < range.end; token++)
        if (token->identifier == identifier)
            return true;
    return false;
}

/* No template can be instantiated for a class that device code does not have. */
static bool is_for_unreached_class(const Trim *trim, const Declaration *specialisation)
{
    TokenRange arguments = specialisation->template_arguments;
    for (const CxxToken *token = arguments.first; token < arguments.end; token++) {
        const NameState *name = token->identifier ? name_state(trim, token->identifier) : NULL;
        if (name && name->is_class && !name->uses && !token_is(token + 1, "::") &&
            !has_identifier(specialisation->template_parameters, token->identifier))
            return true;
    }
    return false;
}

static bool is_defined_outside_class(const Trim *trim, const Declaration *declaration)
{
    return declaration->qualifier && name_state(trim, declaration->qualifier)->is_class;
}

static bool is_called(const Trim *trim, const Declaration *function)
{
    return is_called_implicitly(function) ||
           uses_of(trim, function) & (USE_CALL | USE_MEMBER_CALL) ||
           token_is_among(function->name, customisation_points);
}

bool is_uncalled_virtual(const Trim *trim, const Declaration *function)
{
    return name_state(trim, function->name->identifier)->is_virtual && !is_called(trim, function);
}

static bool is_member_wanted(const Trim *trim, const Declaration *member)
{
    /* A virtual function decides the layout of its class, whether or not it is called. */
    return member->kind != DECLARATION_FUNCTION || is_called(trim, member) ||
           name_state(trim, member->name->identifier)->is_virtual;
}

static bool is_wanted(const Trim *trim, size_t index)
{
    const Declaration *declaration = declaration_at(trim, index);
    if (declaration->parent != NO_PARENT) {
        const DeclarationState *class = &trim->states[declaration->parent];
        return class->is_reached && class->fate == FATE_KEPT &&
               (trim->states[index].is_restored || !is_unmarked(trim, index) ||
                is_member_wanted(trim, declaration));
    }
    if (trim->states[index].is_restored || !is_unmarked(trim, index) || !declaration->name ||
        declaration->kind == DECLARATION_DIRECTIVE)
        return true;
    /* An explicit instantiation would emit a host function, and device code needs none. */
    if (declaration->kind == DECLARATION_FUNCTION && declaration->is_template &&
        !declaration->template_parameters.first)
        return false;
    if (is_defined_outside_class(trim, declaration))
        return name_state(trim, declaration->qualifier)->uses &&
               is_member_wanted(trim, declaration);
    const NameState *name = name_state(trim, declaration->name->identifier);
    unsigned uses = uses_of(trim, declaration);
    /* The toolkit's headers may use their own template without the source naming it. */
    if (declaration->is_specialisation)
        return (uses || !name->is_declared) && !is_for_unreached_class(trim, declaration);
    if (declaration->kind == DECLARATION_VARIABLE && is_out_of_sight(trim, declaration))
        return false;
    /* A function with the name of a class is a deduction guide. */
    if (declaration->kind != DECLARATION_FUNCTION || name->is_class)
        return uses & USE_NAME;
    /* Another source of a link may call any function. */
    return uses & USE_CALL || declaration->is_operator ||
           token_is_among(declaration->name, customisation_points) ||
           (trim->snapshot->request.part && !declaration->is_static && !declaration->is_template &&
            !declaration->is_inline && trim->states[index].least_fate == FATE_KEPT);
}

static Fate fate_when_reached(const Trim *trim, size_t index)
{
    const Declaration *declaration = declaration_at(trim, index);
    if (trim->states[index].is_restored)
        return FATE_KEPT;
    Fate fate = trim->states[index].least_fate;
    /* Outside its class or namespace, a function can be defined but not declared. */
    bool is_only_definition = declaration->qualifier && !declaration->is_specialisation;
    return fate == FATE_BODY_REMOVED && is_only_definition &&
                   !is_uncalled_virtual(trim, declaration)
               ? FATE_REMOVED
               : fate;
}

static void consider(Trim *trim, size_t index)
{
    DeclarationState *state = &trim->states[index];
    if (state->is_reached || !is_wanted(trim, index))
        return;
    state->is_reached = true;
    state->fate = fate_when_reached(trim, index);
    if (state->fate != FATE_REMOVED)
        trim->unscanned.items[trim->unscanned.count++] = index;
}

static void note_use(Trim *trim, const Identifier *identifier, unsigned uses)
{
    NameState *name = name_state(trim, identifier);
    if ((name->uses & uses) == uses)
        return;
    name->uses |= uses;
    for (size_t i = name->first_waiting; i; i = trim->waiting.items[i - 1].next)
        consider(trim, trim->waiting.items[i - 1].declaration);
}

/* A kernel's parameter often has the name of a variable of the host's. */
static void note_parameters(Trim *trim, size_t index)
{
    TokenRange parameters = declaration_at(trim, index)->parameters;
    for (const CxxToken *token = parameters.first; token < parameters.end; token++) {
        if (token_is_among(token, "= [ ( <")) /* what follows may not be a parameter's name */
            while (token + 1 < parameters.end && !token_is(token + 1, ","))
                token++;
        bool follows_type =
            token_is_among(token - 1, "* &") ||
            (token[-1].identifier &&
             !token_is_among(token - 1, "const volatile struct class enum typename"));
        if (token->identifier && follows_type && token_is_among(token + 1, ", ) [ ="))
            name_state(trim, token->identifier)->parameter_of = index + 1;
    }
}

static void note_uses_in(Trim *trim, size_t index, const CxxToken *first, const CxxToken *end)
{
    const Declaration *declaration = declaration_at(trim, index);
    bool names_another = declaration->qualifier || declaration->is_specialisation ||
                         declaration->kind == DECLARATION_CLASS;
    for (const CxxToken *token = first; token < end; token++) {
        if (!token->identifier || (token == declaration->name && !names_another))
            continue;
        const CxxToken *before = token > declaration->tokens.first ? token - 1 : token;
        /* A template may test whether &T::name exists. */
        bool is_call = token_is_among(token + 1, "( <") || token_is(before, "::");
        bool is_member = token_is(before, ".") ||
                         (token_is(before, ">") && before > first && token_is(before - 1, "-"));
        /* The dots of `T... name` are not a member's. */
        if (is_member && !(before > first && token_is(before - 1, ".")))
            note_use(trim, token->identifier, USE_MEMBER | (is_call ? USE_MEMBER_CALL : 0));
        else if (name_state(trim, token->identifier)->parameter_of != index + 1 ||
                 token_is(before, "::"))
            note_use(trim, token->identifier, USE_NAME | (is_call ? USE_CALL : 0));
    }
}

static void scan(Trim *trim, size_t index)
{
    const Declaration *declaration = declaration_at(trim, index);
    TokenRange all = declaration->tokens, body = declaration->body;
    bool is_class = declaration->kind == DECLARATION_CLASS;
    note_parameters(trim, index);
    if (!body.first || (!is_class && trim->states[index].fate == FATE_KEPT)) {
        note_uses_in(trim, index, all.first, all.end);
        return;
    }
    note_uses_in(trim, index, all.first, body.first);
    note_uses_in(trim, index, body.end, all.end);
    for (size_t i = index + 1; i < declaration->next; i = declaration_at(trim, i)->next)
        consider(trim, i);
}

static void note_uses_in_text(Trim *trim, const char *text)
{
    for (Scanner scanner = scanner_start(text); scanner.token.size; scanner_advance(&scanner)) {
        const Identifier *identifier = preprocessed_find(&trim->source, scanner.token);
        if (identifier)
            note_use(trim, identifier, USE_NAME | USE_CALL);
    }
}

void decide_fates(Trim *trim)
{
    for (uint32_t i = 0; i < trim->source.identifier_count; i++)
        trim->names[i].uses = 0;
    for (size_t i = 0; i < trim->declarations.list.count; i++) {
        trim->states[i].is_reached = false;
        trim->states[i].fate = FATE_REMOVED;
    }
    const CompileRequest *request = &trim->snapshot->request;
    for (size_t i = 0; i < request->instantiation_count; i++)
        note_uses_in_text(trim, request->instantiations[i]);
    note_uses_in_text(trim, trim->type_name ? trim->type_name : "");
    for (size_t i = 0; i < trim->declarations.list.count; i++)
        consider(trim, i);
    while (trim->unscanned.count)
        scan(trim, trim->unscanned.items[--trim->unscanned.count]);
}
