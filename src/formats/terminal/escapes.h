/* Splits what a terminal sends, which is keys, mouse reports and replies, into escape sequences. */
#pragma once

#include "base/bytes.h"

enum { ESCAPE_MOST_NUMBERS = 32 };

typedef enum {
    ESCAPE_BYTE,    /* a byte outside any sequence; it is `final` */
    ESCAPE_ALT,     /* ESC final */
    ESCAPE_CONTROL, /* ESC [ marker numbers final, or ESC O final */
    ESCAPE_STRING,  /* ESC _ text ESC \ */
} EscapeKind;

typedef struct {
    EscapeKind kind;
    char marker; /* one of < = > ?, or 0 */
    char final;
    unsigned numbers[ESCAPE_MOST_NUMBERS]; /* 0 where there is none */
    size_t count;
    Bytes text; /* the whole sequence; it points into the reader */
} Escape;

/* A zeroed reader is empty. */
typedef struct {
    char bytes[4096];
    size_t taken, size;
} EscapeReader;

/* Adds the input that has come from the terminal, which must have been taken. Returns what
 * os_terminal_read does. */
int escapes_read(EscapeReader *reader);

/* Takes the next sequence. Returns false if there is none, or only the start of one. */
bool escapes_next(EscapeReader *reader, Escape *out);

/* Returns the start of a sequence that is still incomplete. A lone ESC may be the Escape key. */
static inline Bytes escapes_rest(const EscapeReader *reader)
{
    return (Bytes){ reader->bytes + reader->taken, reader->size - reader->taken };
}

/* The terminal answers this request, for its device attributes, after all that came before it. */
#define ASK_ATTRIBUTES "\033[c"

static inline bool escape_is_attributes(const Escape *escape)
{
    return escape->kind == ESCAPE_CONTROL && escape->marker == '?' && escape->final == 'c';
}
