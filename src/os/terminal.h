/* Borrows the terminal of standard output, and restores it however the process ends.
 *
 * Between taking it and giving it back, the terminal is also restored at exit, and by any signal
 * that would end or stop the process and that has no handler of the host's. Only SIGKILL and
 * SIGSTOP leave it as it is. After a stop the terminal is still taken, but is not held again until
 * os_terminal_resume. One thread at a time uses these functions. */
#pragma once

#include "base/bytes.h"

typedef enum {
    OS_TERMINAL_OUTPUT, /* leaves the terminal's modes as they are */
    OS_TERMINAL_INPUT,  /* makes each byte readable as it comes, without echo; Ctrl-C still works */
} OsTerminalUse;

/* Returns false if standard output is not this process's terminal, if the process is in the
 * background, or if the terminal has been taken already. */
bool os_terminal_take(OsTerminalUse use);
/* Restores the terminal. Each step waits up to twice os_terminal_patience for one that is slow. */
void os_terminal_give_back(void);
/* Returns the nanoseconds that the taken terminal has to answer a question: GPULUA_TERMINAL_WAIT,
 * or else a second. */
uint64_t os_terminal_patience(void);

/* Sets what restoring involves: writing `undo`, which is copied and has under 200 bytes, and then
 * discarding input up to the end of `answer`, so that no late reply reaches the shell. `answer` is
 * a string literal. Either may be empty, as both are at first. */
void os_terminal_set_undo(const char *undo, const char *answer);

bool os_terminal_is_held(void);
/* Holds the terminal again after a stop, with nothing to undo. Returns false while the process is
 * in the background, and if it is ending. */
bool os_terminal_resume(void);

/* Writes all the bytes, with no other writer's in between, or none if the terminal is not held.
 * Returns false if the terminal has gone. */
bool os_terminal_write(Bytes bytes);

/* Drops what has been typed and not yet read, if this process is in the terminal's foreground. The
 * terminal need not have been taken. */
void os_terminal_discard_input(void);

/* The next two are for OS_TERMINAL_INPUT. */

/* Returns the descriptor that input comes from, to wait for it with os_channel_wait. */
int os_terminal_input(void);
/* Reads what has come, without waiting, and returns how many bytes that was. That is 0 if the
 * terminal is not held, and -1 if it has gone. */
int os_terminal_read(char *bytes, size_t size);

/* A signal handler that restores the terminal, if it is held, and then does what the signal does by
 * default. It returns only after a stop. */
void os_terminal_restore_and_raise(int number);
