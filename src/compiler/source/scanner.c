#include "compiler/source/scanner.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_word(char c)
{
    /* A bit for each digit, each letter and the underscore. Most of a scan's time is spent here. */
    static const uint64_t bits[4] = { 0x03FF000000000000, 0x07FFFFFE87FFFFFE };
    unsigned code = (unsigned char)c;
    return bits[code / 64] >> code % 64 & 1;
}

static const char *past_closer(Scanner *scanner, const char *c, const char *closer)
{
    const char *found = strstr(c, closer);
    if (found)
        return found + strlen(closer);
    memcpy(scanner->missing_closer, closer, strlen(closer) + 1);
    return c + strlen(c);
}

static const char *end_of_line(const char *c)
{
    do
        c += 1 + strcspn(c + 1, "\n");
    while (*c && c[-1] == '\\');
    return c;
}

static const char *skip_space(Scanner *scanner, const char *c)
{
    for (;;) {
        while (*c == ' ')
            c++;
        if (c[0] == '/' && c[1] == '/') {
            c = end_of_line(c);
        } else if (c[0] == '/' && c[1] == '*') {
            c = past_closer(scanner, c + 2, "*/");
        } else if (c[0] == '\\' && c[1] == '\n') {
            c += 2;
        } else if (*c >= '\t' && *c <= '\r') {
            scanner->starts_line |= *c++ == '\n';
        } else {
            return c;
        }
    }
}

/* A quote that is never closed, such as an apostrophe in an #error, ends with its line. */
static const char *end_of_literal(const char *c)
{
    char quote = *c++;
    while (*c && *c != quote && *c != '\n')
        c += c[0] == '\\' && c[1] ? 2 : 1;
    return *c == quote ? c + 1 : c;
}

/* raw string = R "\"" delimiter "(" text ")" delimiter "\"" */
static const char *end_of_raw_string(Scanner *scanner, const char *quote)
{
    char closer[sizeof scanner->missing_closer] = ")";
    size_t length = 1;
    for (; quote[length] != '('; length++) {
        if (!quote[length] || length > SCANNER_MAX_DELIMITER)
            return quote;
        closer[length] = quote[length];
    }
    closer[length] = '"';
    return past_closer(scanner, quote + length, closer);
}

static bool is_raw_prefix(Bytes word)
{
    return bytes_are(word, "R") || bytes_are(word, "LR") || bytes_are(word, "uR") ||
           bytes_are(word, "UR") || bytes_are(word, "u8R");
}

static const char *end_of_token(Scanner *scanner, const char *start)
{
    const char *c = start;
    if (*c == '"' || *c == '\'')
        return end_of_literal(c);
    if (!is_word(*c))
        return c + (c[0] == ':' && c[1] == ':' ? 2 : *c != '\0');
    bool is_number = is_digit(*start);
    while (is_word(*c) || (is_number && (*c == '.' || (*c == '\'' && is_word(c[1])))))
        c++;
    return *c == '"' && is_raw_prefix(bytes_between(start, c)) ? end_of_raw_string(scanner, c) : c;
}

static void scan(Scanner *scanner, const char *from)
{
    const char *start = skip_space(scanner, from);
    scanner->token = bytes_between(start, end_of_token(scanner, start));
    scanner->starts_directive = scanner->starts_line && *start == '#';
    scanner->starts_line |= !*start;
}

Scanner scanner_start(const char *text)
{
    Scanner scanner = { .starts_line = true };
    scan(&scanner, text);
    return scanner;
}

void scanner_advance(Scanner *scanner)
{
    scanner->starts_line = false;
    scan(scanner, bytes_end(scanner->token));
}

bool scanner_next_is(const Scanner *scanner, const char *spelling)
{
    Scanner next = *scanner;
    scanner_advance(&next);
    return scanner_at(&next, spelling);
}

bool scanner_at_identifier(const Scanner *scanner)
{
    Bytes token = scanner->token;
    return is_word(*token.data) && !is_digit(*token.data) && is_word(bytes_end(token)[-1]);
}

bool scanner_take_header_name(Scanner *scanner)
{
    const char *start = scanner->token.data;
    if (*start != '"' && *start != '<')
        return false;
    const char *end = start + 1 + strcspn(start + 1, *start == '<' ? ">\n" : "\"\n");
    if (!*end || *end == '\n')
        return false;
    scanner->token = bytes_between(start, end + 1);
    return true;
}

/* Advances to the end of the current declaration, or to a <<< in its body. */
static bool finds_launch_in_declaration(Scanner *scanner)
{
    for (long depth = 0; scanner->token.size; scanner_advance(scanner)) {
        if (depth > 0 && starts_with(scanner->token.data, "<<<"))
            return true;
        depth += scanner_at(scanner, "{") - scanner_at(scanner, "}");
        if (depth <= 0 && (scanner_at(scanner, "}") || scanner_at(scanner, ";")))
            break;
    }
    return false;
}

bool scanner_finds_device_launch(const char *text)
{
    if (!strstr(text, "<<<"))
        return false;
    for (Scanner scanner = scanner_start(text); scanner.token.size; scanner_advance(&scanner))
        if ((scanner_at(&scanner, "__global__") || scanner_at(&scanner, "__device__")) &&
            finds_launch_in_declaration(&scanner))
            return true;
    return false;
}
