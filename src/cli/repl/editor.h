/* Reads lines for the REPL: with editing, history and completion on a terminal, else plainly. */
#ifndef GPULUA_CLI_REPL_EDITOR_H
#define GPULUA_CLI_REPL_EDITOR_H

#include "cli/repl/keyboard.h"
#include "cli/repl/libedit.h"

/* What Tab does. Either may be NULL, and both must last until the next call. */
typedef struct {
    const char *insertion;
    const char *listing; /* whole lines, to show below */
} Completion;

typedef Completion Completer(void *user, Bytes before_cursor);

/* All zeros reads plainly. */
typedef struct {
    EditLine *edit;
    History *history;
    Completer *complete;
    void *user;
    Keyboard keyboard;
    const char *prompt;
    Writer line;
} Editor;

/* Turns editing on. The editor must not move afterwards. */
bool editor_open(Editor *editor, Completer *complete, void *user, Error *err);
void editor_close(Editor *editor);

/* The line has no newline at its end, and lasts until the next call. One that was recalled from the
 * history may have some inside. False at the end of the input and after Ctrl-C. */
bool editor_read(Editor *editor, const char *prompt, Bytes *line);

/* Whether more has already been typed, pasted or piped. */
bool editor_has_input(const Editor *editor);
/* Drops the rest of a paste. */
void editor_discard(Editor *editor);

void editor_remember(Editor *editor, const char *entry);

#endif
