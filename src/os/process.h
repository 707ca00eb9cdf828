/* Child processes: tools that run to their end, and servers that answer over a channel. */
#pragma once

#include "os/channel.h"

typedef int OsProcess;

OsProcess os_process_id(void);

/* The path of a tool's input, for a tool that wants a file name. */
#define OS_INPUT_PATH "/proc/self/fd/0"

/* Runs the program at arguments[0] to its end, with no shell and with `input` as its standard
 * input. The arguments end with NULL. *output gets all that it printed, and the caller frees that.
 * If the program fails, its output goes into the error instead. */
bool os_process_run(const char *const *arguments, const void *input, size_t input_size,
                    char **output, Error *err);

/* Starts `program argument`, and gives it the channel; the caller still closes its own copy. The
 * child has its own process group, so that it gets no signals from the terminal. What it prints is
 * discarded. Every child must be reaped. */
bool os_process_start(OsProcess *process, const char *program, const char *argument,
                      OsChannel channel, Error *err);
/* Forks the process, which is safe only before it has started a thread or loaded CUDA. Returns in
 * both processes, and gives each its end of a channel between them. *child is 0 in the child, which
 * is killed when the parent ends. */
bool os_fork(OsProcess *child, OsChannel *channel, Error *err);
/* Makes a signal that ends or stops this process wait until it has ended or stopped this forked
 * child, which may have a terminal to restore first. 0 means no child; say so before reaping it. */
void os_process_lead(OsProcess child);
/* Asks a forked child to end, kills it if it has not within a few seconds, and reaps it. */
void os_process_end(OsProcess child);
/* From now on, a descendant whose parent has ended becomes this process's child: an orphan. */
void os_process_adopt_orphans(void);
/* Reaps the orphans that have ended. The two arguments are children to leave alone, or 0. */
void os_process_reap_orphans(OsProcess first, OsProcess second);
/* Ends the orphans in this process's group, and theirs in turn, as os_process_end does. It spares
 * `kept`, and the children that the process had before it began to adopt. */
void os_process_end_orphans(OsProcess kept);
void os_process_kill(OsProcess process);
/* Returns the processor time that the process's threads have used, or 0 if that cannot be had. */
double os_process_cpu_seconds(OsProcess process);
/* Waits for the process to end, and returns whether its exit code was 0. `cause` gets a phrase such
 * as "Segmentation fault" or "exit code 4". */
bool os_process_reap(OsProcess process, char *cause, size_t size);

/* The rest is for a child of os_process_start. */

/* Returns the channel to the parent, and closes every other inherited descriptor above 2. */
OsChannel os_process_parent(void);
/* Removes an environment variable. No other thread may be reading the environment. */
void os_process_unset(const char *variable);
/* For a child that prints on its parent's behalf. When it writes to a broken pipe, the parent gets
 * the signal, as if it had written there itself. */
void os_process_pass_on_broken_pipes(void);
/* Returns once the parent has ended or has closed the channel. */
void os_process_await_parents_end(void);
/* Waits in the same way, and then ends this process, whatever its other threads are doing. */
_Noreturn void os_process_end_with_parent(void);
