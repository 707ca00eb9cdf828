#include "os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

OsProcess os_process_id(void)
{
    return getpid();
}

/* This and spawn give 0 or an errno. */
static int arrange_streams(posix_spawn_file_actions_t *actions, OsChannel channel)
{
    int cause = posix_spawn_file_actions_adddup2(actions, channel, STDIN_FILENO);
    if (!cause)
        cause = posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    return cause ? cause : posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
}

static int spawn(pid_t *process, char *const *arguments, const posix_spawn_file_actions_t *actions)
{
    posix_spawnattr_t attributes;
    int cause = posix_spawnattr_init(&attributes);
    if (cause)
        return cause;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    cause = posix_spawn(process, arguments[0], actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

bool os_process_start(OsProcess *process, const char *program, const char *argument,
                      OsChannel channel, Error *err)
{
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions))
        return FAIL_NO_MEMORY(err);
    char *const arguments[] = { (char *)program, (char *)argument, NULL };
    int cause = arrange_streams(&actions, channel);
    if (!cause)
        cause = spawn(process, arguments, &actions);
    posix_spawn_file_actions_destroy(&actions);
    return !cause || FAIL(err, ERROR_SYSTEM, "cannot start %s: %s", program, strerror(cause));
}

void os_process_kill(OsProcess process)
{
    kill(process, SIGKILL);
}

void os_process_reap(OsProcess process, char *cause, size_t size)
{
    int status = 0;
    while (waitpid(process, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        snprintf(cause, size, "%s", strsignal(WTERMSIG(status)));
    else
        snprintf(cause, size, "exit code %d", WEXITSTATUS(status));
}

OsChannel os_process_parent(void)
{
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0))
        for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; descriptor++)
            close(descriptor);
    return STDIN_FILENO;
}

/* PR_SET_PDEATHSIG would fire when the thread that started us ends. The channel alone will not do
 * either: a fork of the parent may hold it open. */
_Noreturn void os_process_end_with_parent(void)
{
    struct ucred parent;
    socklen_t size = sizeof parent;
    if (!getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &parent, &size))
        while (getppid() == parent.pid && !os_channel_closes(STDIN_FILENO, 1000))
            continue;
    _exit(0);
}
