/* Standard input for the REPL. On a terminal it distinguishes typed keys, which go to the line
 * editor, from pasted text, in which a tab must not start a completion. */
#pragma once

#include "base/bytes.h"

#include <wchar.h>

/* A zeroed Keyboard is empty. */
typedef struct {
    Writer burst; /* the bytes of one key or one paste */
    size_t taken; /* how many of them have been consumed */
    bool is_pasted;
} Keyboard;

/* Waits for a byte. Returns EOF at the end of the input and after Ctrl-C. */
int keyboard_read_byte(void);

/* Waits for something to take. Returns false at the end of the input and after Ctrl-C. */
bool keyboard_fill(Keyboard *keyboard);
/* The bytes not yet taken. They stay valid until the keyboard next reads or is cleared. */
Bytes keyboard_rest(const Keyboard *keyboard);

/* Takes one character. Returns WEOF, and skips a byte, if that is not valid UTF-8. */
wint_t keyboard_take_character(Keyboard *keyboard);

/* Whether the next bytes are pasted text that should bypass the editor: a whole line, or a long
 * part of one. */
bool keyboard_has_bulk(const Keyboard *keyboard);
/* Takes that text, with its newline if it has one. */
Bytes keyboard_take_bulk(Keyboard *keyboard);

/* Drops what has not been taken, and frees the memory. */
void keyboard_clear(Keyboard *keyboard);
