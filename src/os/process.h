/* Child processes that serve their parent over a channel. */
#ifndef GPULUA_OS_PROCESS_H
#define GPULUA_OS_PROCESS_H

#include "os/channel.h"

typedef int OsProcess;

OsProcess os_process_id(void);

/* Runs `program argument`. The child has a process group of its own, so that the terminal's
 * signals pass it by, and what it prints is discarded. */
bool os_process_start(OsProcess *process, const char *program, const char *argument,
                      OsChannel channel, Error *err);
void os_process_kill(OsProcess process);
/* Waits for its end, and says how it came: "Segmentation fault", "exit code 4". */
void os_process_reap(OsProcess process, char *cause, size_t size);

/* In the child: the channel to the parent. Closes every other descriptor that it inherited. */
OsChannel os_process_parent(void);
/* In the child: ends it, whatever its threads are doing, once the parent has gone or hung up. */
_Noreturn void os_process_end_with_parent(void);

#endif
