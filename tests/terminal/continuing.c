/* Continues a stopped process while another thread is in the middle of os_terminal_resume. That
 * moment is too short to hit from outside, so this includes the source and plays that thread. */
#include <signal.h>

static int stop_during_a_change(void);
#define raise(number) stop_during_a_change()
#include "os/posix/terminal.c" // NOLINT(bugprone-suspicious-include)

static pthread_t resumer;

static void *end_change(void *unused)
{
    poll(NULL, 0, 100);
    atomic_store(&terminal.phase, ENDED);
    return unused;
}

static int stop_during_a_change(void)
{
    begin_change();
    return pthread_create(&resumer, NULL, end_change, NULL);
}

int main(void)
{
    terminal.owner = getpid();
    terminal.phase = STOPPED;
    os_terminal_restore_and_raise(SIGTSTP);
    pthread_join(resumer, NULL);
    return terminal.phase != STOPPED;
}
