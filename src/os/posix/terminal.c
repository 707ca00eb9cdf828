/* Restoring happens in signal handlers, on any thread, so it uses only atomics and system calls. It
 * first marks the terminal as no longer held, and then waits for a read or write that is under way.
 * So the undo text never lands inside a picture, and no other reader takes the answer to it. */
#include "os/terminal.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

typedef enum { FREE, CHANGING, HELD, STOPPED, ENDED } Phase;

typedef struct {
    char text[200];
    const char *answer;
} Undo;

static const int guarded_signals[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGTSTP, SIGPIPE,
                                       SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ, SIGSEGV,
                                       SIGBUS,  SIGILL,  SIGFPE,  SIGABRT, SIGTRAP, SIGSYS };

static struct {
    _Atomic Phase phase;
    _Atomic pthread_t user; /* the thread that is reading or writing, or 0 */
    pid_t owner;            /* a forked child must leave the terminal alone */
    OsTerminalUse use;
    uint64_t patience;
    int descriptor; /* our own, which does not block */
    struct termios original, ours;
    Undo undos[2]; /* one is being replaced while a handler may read the other */
    atomic_int undo_index;
    bool is_guarded[COUNT_OF(guarded_signals)];
} terminal;

static bool is_in_foreground(void)
{
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

/* Sleeps for a millisecond, and returns false instead once the deadline has passed. */
static bool pause_before(uint64_t deadline)
{
    return os_nanoseconds() < deadline && poll(NULL, 0, 1) <= 0;
}

static void write_before(const char *text, uint64_t deadline)
{
    while (*text) {
        ssize_t count = write(terminal.descriptor, text, strlen(text));
        if (count > 0)
            text += count;
        else if (errno != EAGAIN || !pause_before(deadline))
            return;
    }
}

static void discard_through(const char *answer, uint64_t deadline)
{
    for (size_t matched = 0; answer[matched];) {
        char byte;
        ssize_t count = read(terminal.descriptor, &byte, 1);
        if (count > 0 && os_nanoseconds() < deadline)
            matched = byte == answer[matched] ? matched + 1 : byte == answer[0];
        else if (count >= 0 || errno != EAGAIN || !pause_before(deadline))
            return;
    }
}

static void undo_changes(void)
{
    uint64_t deadline = os_nanoseconds() + 2 * terminal.patience;
    for (pthread_t user; (user = atomic_load(&terminal.user)) && user != pthread_self();)
        if (!pause_before(deadline))
            break;
    const Undo *undo = &terminal.undos[atomic_load(&terminal.undo_index)];
    deadline = os_nanoseconds() + 2 * terminal.patience;
    write_before(undo->text, deadline);
    if (terminal.use == OS_TERMINAL_OUTPUT)
        return;
    discard_through(undo->answer, deadline);
    /* If our parent has ended, the shell may have the terminal again, with modes of its own. */
    struct termios now;
    if (!tcgetattr(terminal.descriptor, &now) && now.c_lflag == terminal.ours.c_lflag)
        tcsetattr(terminal.descriptor, TCSANOW, &terminal.original);
}

/* A handler would wait in vain for a change of phase that it had interrupted. Blocking SIGTTIN and
 * SIGTTOU also lets the terminal be restored from the background. */
static sigset_t block_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

/* Waits for another thread's change to end, then sets the phase to CHANGING and returns what it
 * was. The caller has blocked signals, and sets the next phase. */
static Phase begin_change(void)
{
    Phase phase;
    while ((phase = atomic_exchange(&terminal.phase, CHANGING)) == CHANGING)
        poll(NULL, 0, 1);
    return phase;
}

static void restore(Phase next)
{
    if (terminal.owner != getpid())
        return;
    sigset_t mask = block_signals();
    Phase phase = begin_change();
    if (phase == HELD)
        undo_changes();
    atomic_store(&terminal.phase, phase == FREE || phase == ENDED ? phase : next);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

static void restore_at_exit(void)
{
    restore(ENDED);
}

static void note_continued(void)
{
    if (terminal.owner != getpid())
        return;
    sigset_t mask = block_signals();
    Phase phase = begin_change();
    atomic_store(&terminal.phase, phase == ENDED ? STOPPED : phase);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

void os_terminal_restore_and_raise(int number)
{
    int saved = errno;
    bool was_free = atomic_load(&terminal.phase) == FREE;
    restore(ENDED);
    struct sigaction ours;
    sigset_t this_one;
    sigemptyset(&this_one);
    sigaddset(&this_one, number);
    sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &this_one, NULL);

    /* The process was stopped, and has been continued. */
    sigaction(number, &ours, NULL);
    if (!was_free)
        note_continued();
    errno = saved;
}

/* The stack is for the handler of a stack overflow, on the first thread to take the terminal. */
static void prepare_for_the_end(void)
{
    static char spare_stack[64 * KIB];
    stack_t stack;
    if (!sigaltstack(NULL, &stack) && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){ .ss_sp = spare_stack, .ss_size = sizeof spare_stack }, NULL);
    atexit(restore_at_exit);
}

/* Returns whether the signal had the handler `from`. */
static bool replace_handler(int number, void (*from)(int), void (*to)(int))
{
    struct sigaction action;
    if (sigaction(number, NULL, &action) || action.sa_handler != from)
        return false;
    action = (struct sigaction){ .sa_handler = to, .sa_flags = SA_RESTART | SA_ONSTACK };
    return !sigaction(number, &action, NULL);
}

static void guard_signals(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_for_the_end);
    for (size_t i = 0; i < COUNT_OF(guarded_signals); i++)
        terminal.is_guarded[i] =
            replace_handler(guarded_signals[i], SIG_DFL, os_terminal_restore_and_raise);
}

/* A terminal that does not control this process counts as its own if it is standard input too. */
static int open_own_terminal(void)
{
    const int flags = O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;
    if (tcgetpgrp(STDOUT_FILENO) >= 0)
        return open("/dev/tty", flags);
    char input[64], output[64];
    bool is_both = !ttyname_r(STDIN_FILENO, input, sizeof input) &&
                   !ttyname_r(STDOUT_FILENO, output, sizeof output) && !strcmp(input, output);
    return is_both ? open(output, flags) : -1;
}

/* NOFLSH keeps Ctrl-C from dropping output, which would cut an escape sequence short. */
static void change_modes(void)
{
    os_terminal_set_undo("", "");
    if (terminal.use == OS_TERMINAL_OUTPUT)
        return;
    tcgetattr(terminal.descriptor, &terminal.original);
    terminal.ours = terminal.original;
    terminal.ours.c_lflag = (terminal.ours.c_lflag & ~(tcflag_t)(ICANON | ECHO)) | NOFLSH;
    terminal.ours.c_cc[VMIN] = 1;
    terminal.ours.c_cc[VTIME] = 0;
    tcsetattr(terminal.descriptor, TCSANOW, &terminal.ours);
}

static uint64_t read_patience(void)
{
    const char *setting = getenv("GPULUA_TERMINAL_WAIT");
    long seconds = setting ? strtol(setting, NULL, 10) : 0;
    return (uint64_t)MIN(MAX(seconds, 1), 3600) * 1000000000;
}

uint64_t os_terminal_patience(void)
{
    return terminal.patience;
}

bool os_terminal_take(OsTerminalUse use)
{
    sigset_t mask = block_signals();
    Phase phase = begin_change();
    int descriptor = phase == FREE && is_in_foreground() ? open_own_terminal() : -1;
    if (descriptor >= 0) {
        terminal.descriptor = descriptor;
        terminal.owner = getpid();
        terminal.use = use;
        terminal.patience = read_patience();
        guard_signals();
        change_modes();
    }
    atomic_store(&terminal.phase, descriptor >= 0 ? HELD : phase);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return descriptor >= 0;
}

void os_terminal_give_back(void)
{
    restore(STOPPED);
    for (size_t i = 0; i < COUNT_OF(guarded_signals); i++)
        if (terminal.is_guarded[i])
            replace_handler(guarded_signals[i], os_terminal_restore_and_raise, SIG_DFL);
    close(terminal.descriptor);
    atomic_store(&terminal.phase, FREE);
}

void os_terminal_set_undo(const char *undo, const char *answer)
{
    int index = !atomic_load(&terminal.undo_index);
    snprintf(terminal.undos[index].text, sizeof terminal.undos[index].text, "%s", undo);
    terminal.undos[index].answer = answer;
    atomic_store(&terminal.undo_index, index);
}

bool os_terminal_is_held(void)
{
    return atomic_load(&terminal.phase) == HELD;
}

bool os_terminal_resume(void)
{
    sigset_t mask = block_signals();
    Phase phase = begin_change();
    bool resumes = phase == STOPPED && is_in_foreground();
    if (resumes)
        change_modes();
    atomic_store(&terminal.phase, resumes ? HELD : phase);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return resumes;
}

/* The system lets no other writer in during one blocking write to a terminal. */
bool os_terminal_write(Bytes bytes)
{
    bool ok = true;
    atomic_store(&terminal.user, pthread_self());
    for (size_t done = os_terminal_is_held() ? 0 : bytes.size; ok && done < bytes.size;) {
        ssize_t count = write(STDOUT_FILENO, bytes.data + done, bytes.size - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
        else
            ok = errno == EINTR;
        if (atomic_load(&terminal.phase) == STOPPED) /* this very thread has restored it */
            break;
    }
    atomic_store(&terminal.user, 0);
    return ok;
}

void os_terminal_discard_input(void)
{
    if (is_in_foreground())
        tcflush(STDOUT_FILENO, TCIFLUSH);
}

int os_terminal_input(void)
{
    return terminal.descriptor;
}

int os_terminal_read(char *bytes, size_t size)
{
    int result = 0;
    atomic_store(&terminal.user, pthread_self());
    if (os_terminal_is_held()) {
        ssize_t count = read(terminal.descriptor, bytes, size);
        result = count > 0 ? (int)count : count < 0 && errno == EAGAIN ? 0 : -1;
    }
    atomic_store(&terminal.user, 0);
    return result;
}
