#include "maths/expression.h"

#include "base/util.h"
#include "compiler/source/scanner.h"

#include <ctype.h>
#include <string.h>

static bool is_identifier(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '_')
            return false;
    return *name && !isdigit((unsigned char)*name);
}

static const char *find_flaw(const char *expression)
{
    int depth = 0;
    Scanner scanner = scanner_start(expression);
    if (!scanner.token.size)
        return "it is empty";
    for (; scanner.token.size; scanner_advance(&scanner)) {
        char symbol = scanner.token.data[0];
        depth += strchr("([{", symbol) ? 1 : strchr(")]}", symbol) ? -1 : 0;
        if (depth < 0)
            return "it closes a bracket that it did not open";
        if (symbol == '#' || (symbol == ';' && !depth))
            return "it must be one expression, with no statement or directive";
    }
    return depth ? "it leaves a bracket open" : NULL;
}

/* A long expression is cut, to leave room for the reason. */
static void start_message(const char *expression, Error *err)
{
    enum { MOST_QUOTED = 400 };
    error_set(err, ERROR_COMPILE, "the expression \"%.*s%s\" does not compile", MOST_QUOTED,
              expression, strlen(expression) > MOST_QUOTED ? "..." : "");
}

bool expression_check(const Formula *formula, Error *err)
{
    for (size_t i = 0; i < formula->operand_count; i++) {
        const char *name = formula->operands[i].name;
        if (!is_identifier(name))
            return FAIL(err, ERROR_INVALID, "'%s' cannot name an input: it is no C identifier",
                        name);
        if (!strcmp(name, "i"))
            return FAIL(err, ERROR_INVALID, "'i' cannot name an input: it is the element's index");
    }
    const char *flaw = find_flaw(formula->expression);
    if (flaw) {
        start_message(formula->expression, err);
        error_append(err, ": %s", flaw);
    }
    return !flaw;
}

void expression_explain(const Formula *formula, Error *err)
{
    const Error log = *err;
    start_message(formula->expression, err);
    const char *start = strstr(log.message, ": error"), *line = start;
    if (!start) {
        error_append(err, ":\n%s", log.message);
        return;
    }
    while (line > log.message && line[-1] != '\n')
        line--;
    start += strlen(": error");
    start += strcspn(start, ":");
    start += *start == ':';

    /* Later errors only follow from the first. Keep the caret if it is in the user's text. */
    const char *end = start + strcspn(start, "\n"), *caret = strstr(end, "^\n");
    bool is_users = starts_with(line, EXPRESSION_FILE "(");
    caret = caret ? caret : strrchr(end, '^');
    error_append(err, ":%.*s", (int)((is_users && caret ? caret + 1 : end) - start), start);
    for (size_t i = 0; i < formula->operand_count; i++) {
        const Operand *operand = &formula->operands[i];
        error_append(err, "%s%s (%s)", i ? ", " : "\n  its inputs are ", operand->name,
                     operand_type(operand)->name);
    }
    if (strstr(err->message, "gpulua::Dual"))
        error_append(err, "\n  gpulua::Dual is a Lua number that serves as an integer or a float; "
                          "a cast such as (int)k or (float)k chooses one");
}

bool expression_has_index(const char *expression)
{
    if (!strchr(expression, 'i'))
        return false;
    for (Scanner at = scanner_start(expression); at.token.size; scanner_advance(&at))
        if (scanner_at(&at, "i"))
            return true;
    return false;
}

static bool is_unsigned_literal(Bytes token)
{
    if (!isdigit((unsigned char)*token.data))
        return false;
    char *suffix;
    unsigned long long value = strtoull(token.data, &suffix, 0);
    if (value > UINT32_MAX)
        return false;
    if (suffix == bytes_end(token)) /* a decimal literal of that size would be a long */
        return *token.data == '0' && value > INT32_MAX;
    return suffix + 1 == bytes_end(token) && tolower(*suffix) == 'u';
}

bool expression_has_unsigned(const char *expression)
{
    if (!strpbrk(expression, "uU") && !strstr(expression, "0x") && !strstr(expression, "0X"))
        return false; /* this runs at every call, so most expressions are spared the scanner */
    for (Scanner at = scanner_start(expression); at.token.size; scanner_advance(&at)) {
        if (is_unsigned_literal(at.token) || scanner_at(&at, "uint32_t") ||
            (scanner_at(&at, "unsigned") && !scanner_next_is(&at, "long") &&
             !scanner_next_is(&at, "short") && !scanner_next_is(&at, "char")))
            return true;
    }
    return false;
}

bool expression_mixes_bits(const char *expression)
{
    return strchr(expression, '^') || strstr(expression, ">>");
}

bool expression_has_bit_operator(const char *expression)
{
    return strpbrk(expression, "~&|") || strstr(expression, "<<") ||
           expression_mixes_bits(expression);
}

bool expression_is_bitwise(const Formula *formula)
{
    if (!strpbrk(formula->expression, "~&|^"))
        return false;
    for (Scanner at = scanner_start(formula->expression); at.token.size; scanner_advance(&at)) {
        bool is_allowed = strchr("~&|^()", *at.token.data);
        for (size_t i = 0; i < formula->operand_count; i++)
            is_allowed |= scanner_at(&at, formula->operands[i].name);
        if (!is_allowed)
            return false;
    }
    return true;
}

/* Reads a separator and a small integer literal. Returns what follows them, or else NULL. */
static const char *skip_small_integer(const char *text, char separator)
{
    enum { MOST_IN_EVERY_FLOAT = 256 };
    if (!text || *text != separator)
        return NULL;
    char *end;
    long value = strtol(text + 1, &end, 0);
    bool is_small = end > text + 1 && value >= -MOST_IN_EVERY_FLOAT && value <= MOST_IN_EVERY_FLOAT;
    return is_small ? end + strspn(end, " \t\r\n") : NULL;
}

bool expression_chooses_small_integer(const char *expression)
{
    const char *rest = skip_small_integer(skip_small_integer(strchr(expression, '?'), '?'), ':');
    return rest && !*rest;
}
