/* Splits C++ into tokens, just well enough to find its directives and declarations and to match its
 * braces. A token is a word, a number, a literal, "::", or any other single character. */
#pragma once

#include "base/bytes.h"

enum { SCANNER_MAX_DELIMITER = 16 }; /* C++'s limit on a raw string's delimiter */

/* A position in a text, which the scanner borrows. The text must end with a NUL, and its lines with
 * a bare newline. To look ahead, advance a copy of the scanner. */
typedef struct {
    Bytes token;           /* empty at the end of the text */
    bool starts_line;      /* the token is the first of its line, or the text has ended */
    bool starts_directive; /* the token is the # that opens a directive */
    /* If the text has ended inside a comment or a raw string, what would close that; else "". */
    char missing_closer[SCANNER_MAX_DELIMITER + sizeof ")\""];
} Scanner;

/* Returns a scanner at the first token. */
Scanner scanner_start(const char *text);
void scanner_advance(Scanner *scanner);

static inline bool scanner_at(const Scanner *scanner, const char *spelling)
{
    return scanner->token.data[0] == spelling[0] && bytes_are(scanner->token, spelling);
}

bool scanner_at_identifier(const Scanner *scanner);
/* Whether the token after the current one has this spelling. */
bool scanner_next_is(const Scanner *scanner, const char *spelling);

/* If the token starts a "name" or a <name>, extends it over the whole name and returns true. */
bool scanner_take_header_name(Scanner *scanner);

/* Whether there is a <<< in the body of some function that is marked __global__ or __device__. */
bool scanner_finds_device_launch(const char *text);
