#include "os/console.h"

#include "os/terminal.h"

#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static bool has_buffered_input(void)
{
#ifdef __GLIBC__
    return stdin->_IO_read_ptr < stdin->_IO_read_end;
#else
    extern size_t __freadahead(FILE *);
    return __freadahead(stdin) > 0;
#endif
}

bool os_console_has_input(int milliseconds)
{
    return has_buffered_input() ||
           poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, milliseconds) > 0;
}

void os_console_check_output(void)
{
    struct pollfd output = { .fd = STDOUT_FILENO };
    if (poll(&output, 1, 0) > 0 && output.revents & (POLLERR | POLLHUP))
        raise(SIGPIPE);
}

void os_console_use_utf8(void)
{
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        setlocale(LC_CTYPE, "");
}

static void handle(int number, void (*handler)(int), int flags)
{
    sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
}

void os_console_on_interrupt(void (*handler)(int number))
{
    handle(SIGINT, handler ? handler : os_terminal_restore_and_raise, 0);
}

static volatile sig_atomic_t is_stale;

static void mark_stale(int number)
{
    (void)number;
    is_stale = 1;
}

bool os_console_needs_redrawing(void)
{
    static bool is_listening;
    if (!is_listening) {
        handle(SIGWINCH, mark_stale, SA_RESTART);
        handle(SIGCONT, mark_stale, SA_RESTART);
        is_listening = true;
    }
    if (!is_stale)
        return false;
    is_stale = 0;
    return true;
}
