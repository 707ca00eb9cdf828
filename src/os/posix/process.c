#include "os/process.h"

#include "base/util.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/ipc.h"
#include "os/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

OsProcess os_process_id(void)
{
    return getpid();
}

enum { DISCARD = -1 };

/* This function and spawn return 0 or an errno. */
static int arrange_streams(posix_spawn_file_actions_t *actions, int input, int output)
{
    int cause = posix_spawn_file_actions_adddup2(actions, input, STDIN_FILENO);
    if (!cause && output == DISCARD)
        cause = posix_spawn_file_actions_addopen(actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    else if (!cause)
        cause = posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);
    return cause ? cause : posix_spawn_file_actions_adddup2(actions, STDOUT_FILENO, STDERR_FILENO);
}

static int spawn(pid_t *process, char *const *arguments, const posix_spawn_file_actions_t *actions)
{
    posix_spawnattr_t attributes;
    int cause = posix_spawnattr_init(&attributes);
    if (cause)
        return cause;
    /* The child is in our group for a moment. A stop that reached it then would take effect in its
     * own group, which nothing continues, and posix_spawn would never return. */
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    posix_spawnattr_setsigmask(&attributes, &stops);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    cause = posix_spawn(process, arguments[0], actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static bool start(OsProcess *process, const char *const *arguments, int input, int output,
                  Error *err)
{
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions))
        return FAIL_NO_MEMORY(err);
    int cause = arrange_streams(&actions, input, output);
    if (!cause)
        cause = spawn(process, (char *const *)arguments, &actions);
    posix_spawn_file_actions_destroy(&actions);
    return !cause || FAIL(err, ERROR_SYSTEM, "cannot start %s: %s", arguments[0], strerror(cause));
}

bool os_process_start(OsProcess *process, const char *program, const char *argument,
                      OsChannel channel, Error *err)
{
    return start(process, (const char *[]){ program, argument, NULL }, channel, DISCARD, err);
}

static const int leading_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP };
static volatile sig_atomic_t follower;

/* Waits for a few seconds at most, and leaves the child to be reaped. */
static void await_change(pid_t child, int changes)
{
    for (uint64_t deadline = os_nanoseconds() + 5000000000; os_nanoseconds() < deadline;) {
        siginfo_t change = { 0 };
        if (waitid(P_PID, (id_t)child, &change, changes | WNOHANG | WNOWAIT) || change.si_pid)
            return;
        poll(NULL, 0, 1);
    }
}

/* Ctrl-Z reaches the child by itself, as does the signal that continues both processes. */
static void await_follower(int number)
{
    int saved = errno;
    if (follower && number != SIGTSTP)
        kill(follower, SIGTERM);
    if (follower)
        await_change(follower, number == SIGTSTP ? WEXITED | WSTOPPED : WEXITED);
    errno = saved;
    os_terminal_restore_and_raise(number);
}

/* A signal that was ignored from the start, as under nohup, stays so. */
static void handle_leading_signals(void (*handler)(int))
{
    for (size_t i = 0; i < COUNT_OF(leading_signals); i++) {
        struct sigaction action;
        if (!sigaction(leading_signals[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaction(leading_signals[i],
                      &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_RESTART }, NULL);
    }
}

void os_process_lead(OsProcess child)
{
    follower = child;
    handle_leading_signals(child ? await_follower : SIG_DFL);
}

void os_process_end(OsProcess child)
{
    char cause[64];
    kill(child, SIGTERM);
    await_change(child, WEXITED);
    if (follower == child)
        os_process_lead(0);
    os_process_kill(child);
    os_process_reap(child, cause, sizeof cause);
}

typedef LIST(pid_t) ProcessList;

/* A shell can start a process, such as the reader of our output, just before it becomes us. */
static ProcessList inherited_children;

static ProcessList list_children(void)
{
    ProcessList children = { 0 };
    char *text;
    if (!os_file_read("/proc/thread-self/children", MIB, &text, &(size_t){ 0 }, &(Error){ 0 }))
        return children;
    char *at = text;
    for (pid_t child; (child = (pid_t)strtol(at, &at, 10)) > 0;)
        if (!LIST_PUSH(children, child))
            break;
    free(text);
    return children;
}

void os_process_adopt_orphans(void)
{
    inherited_children = list_children();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void os_process_reap_orphans(OsProcess first, OsProcess second)
{
    ProcessList children = list_children();
    for (size_t i = 0; i < children.count; i++)
        if (children.items[i] != first && children.items[i] != second)
            waitpid(children.items[i], NULL, WNOHANG);
    LIST_FREE(children);
}

static bool is_inherited(pid_t child)
{
    for (size_t i = 0; i < inherited_children.count; i++)
        if (inherited_children.items[i] == child)
            return true;
    return false;
}

void os_process_end_orphans(OsProcess kept)
{
    for (bool has_ended_one = true; has_ended_one;) {
        ProcessList children = list_children();
        has_ended_one = false;
        for (size_t i = 0; i < children.count; i++) {
            pid_t child = children.items[i];
            /* One that runs as another user cannot be ended, and must not be waited for. */
            if (child == kept || is_inherited(child) || getpgid(child) != getpgrp() ||
                kill(child, 0))
                continue;
            os_process_end(child);
            has_ended_one = true;
        }
        LIST_FREE(children);
    }
}

bool os_fork(OsProcess *child, OsChannel *channel, Error *err)
{
    OsChannel ours, theirs;
    if (!os_channel_pair(&ours, &theirs, err))
        return false;
    pid_t parent = getpid();
    fflush(NULL);
    *child = fork();
    if (*child < 0) {
        error_set(err, ERROR_SYSTEM, "cannot start a process: %s", strerror(errno));
        os_channel_close(ours);
        os_channel_close(theirs);
        return false;
    }
    if (!*child) {
        if (follower)
            os_process_lead(0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent) /* it ended before the line above */
            _exit(1);
    }
    *channel = *child ? ours : theirs;
    os_channel_close(*child ? theirs : ours);
    return true;
}

void os_process_kill(OsProcess process)
{
    kill(process, SIGKILL);
}

double os_process_cpu_seconds(OsProcess process)
{
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process, &clock) || clock_gettime(clock, &used))
        return 0;
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

bool os_process_reap(OsProcess process, char *cause, size_t size)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
    if (WIFSIGNALED(status))
        snprintf(cause, size, "%s", strsignal(WTERMSIG(status)));
    else
        snprintf(cause, size, "exit code %d", WEXITSTATUS(status));
    return !status;
}

static bool run_between(const char *const *arguments, int input, int output, char **text,
                        Error *err)
{
    OsProcess process;
    if (!start(&process, arguments, input, output, err))
        return false;
    char cause[64], path[32];
    bool succeeded = os_process_reap(process, cause, sizeof cause);
    snprintf(path, sizeof path, "/proc/self/fd/%d", output);
    size_t size;
    if (!os_file_read(path, GIB, text, &size, err))
        return false;
    if (!succeeded) {
        error_set(err, ERROR_SYSTEM, "%s failed (%s): %s", arguments[0], cause, *text);
        free(*text);
        *text = NULL;
    }
    return succeeded;
}

/* Input and output are files in memory, since pipes would have to be fed and drained at once. */
bool os_process_run(const char *const *arguments, const void *input, size_t input_size,
                    char **output, Error *err)
{
    int files[] = { memfd_create("input", MFD_CLOEXEC), memfd_create("output", MFD_CLOEXEC) };
    bool is_ready = files[0] >= 0 && files[1] >= 0 &&
                    pwrite(files[0], input, input_size, 0) == (ssize_t)input_size;
    bool ok = is_ready ? run_between(arguments, files[0], files[1], output, err)
                       : FAIL(err, ERROR_SYSTEM, "cannot make the files for %s: %s", arguments[0],
                              strerror(errno));
    os_descriptor_close(files[0]);
    os_descriptor_close(files[1]);
    return ok;
}

OsChannel os_process_parent(void)
{
    if (syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0))
        for (int descriptor = STDERR_FILENO + 1; descriptor < FD_SETSIZE; descriptor++)
            close(descriptor);
    return STDIN_FILENO;
}

void os_process_unset(const char *variable)
{
    unsetenv(variable);
}

/* Returns the process that created the channel, even after it has ended, or 0 if there is none. */
static pid_t channel_maker(void)
{
    struct ucred maker;
    socklen_t size = sizeof maker;
    return getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &maker, &size) ? 0 : maker.pid;
}

static void signal_parent(int number)
{
    int saved = errno;
    pid_t parent = channel_maker();
    if (parent && getppid() == parent)
        kill(parent, number);
    errno = saved;
}

void os_process_pass_on_broken_pipes(void)
{
    sigaction(SIGPIPE, &(struct sigaction){ .sa_handler = signal_parent, .sa_flags = SA_RESTART },
              NULL);
}

/* This polls, because PR_SET_PDEATHSIG would fire as soon as the thread that started this process
 * ended. Watching the channel is not enough either: a fork of the parent may hold it open. */
void os_process_await_parents_end(void)
{
    pid_t parent = channel_maker();
    while (parent && getppid() == parent && !os_channel_closes(STDIN_FILENO, 1000))
        continue;
}

_Noreturn void os_process_end_with_parent(void)
{
    os_process_await_parents_end();
    _exit(0);
}
