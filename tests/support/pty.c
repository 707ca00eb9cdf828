/* A Lua module that runs a command on a pseudo-terminal. Tests use it through terminal.lua. */
#include <lauxlib.h>

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* spawn(shell command) -> descriptor, process */
static int l_spawn(lua_State *L)
{
    const char *command = luaL_checkstring(L, 1);
    int terminal;
    pid_t process =
        forkpty(&terminal, NULL, NULL, &(struct winsize){ .ws_row = 24, .ws_col = 100 });
    if (process < 0)
        return luaL_error(L, "cannot open a pseudo-terminal");
    if (!process) {
        signal(SIGINT, SIG_DFL);
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    fcntl(terminal, F_SETFD, FD_CLOEXEC);
    fcntl(terminal, F_SETFL, O_NONBLOCK);
    lua_pushinteger(L, terminal);
    lua_pushinteger(L, process);
    return 2;
}

/* exchange(descriptor, input, milliseconds) -> bytes written, output. The output is nil once no
 * process has the terminal open. */
static int l_exchange(lua_State *L)
{
    size_t size;
    const char *input = luaL_checklstring(L, 2, &size);
    struct pollfd terminal = { .fd = (int)luaL_checkinteger(L, 1),
                               .events = size ? POLLIN | POLLOUT : POLLIN };
    poll(&terminal, 1, (int)luaL_checkinteger(L, 3));
    ssize_t written = terminal.revents & POLLOUT ? write(terminal.fd, input, size) : 0;
    lua_pushinteger(L, written > 0 ? written : 0);

    char output[1 << 16];
    ssize_t count = read(terminal.fd, output, sizeof output);
    if (count <= 0 && terminal.revents & POLLHUP)
        return 1;
    lua_pushlstring(L, output, count > 0 ? (size_t)count : 0);
    return 2;
}

/* write(descriptor, a few bytes) */
static int l_write(lua_State *L)
{
    size_t size;
    const char *input = luaL_checklstring(L, 2, &size);
    lua_pushinteger(L, write((int)luaL_checkinteger(L, 1), input, size));
    return 1;
}

/* resize(descriptor, rows, columns, height, width), the last two in pixels */
static int l_resize(lua_State *L)
{
    struct winsize size = { .ws_row = (unsigned short)luaL_checkinteger(L, 2),
                            .ws_col = (unsigned short)luaL_checkinteger(L, 3),
                            .ws_ypixel = (unsigned short)luaL_checkinteger(L, 4),
                            .ws_xpixel = (unsigned short)luaL_checkinteger(L, 5) };
    ioctl((int)luaL_checkinteger(L, 1), TIOCSWINSZ, &size);
    return 0;
}

/* is_ordinary(descriptor) -> whether the terminal echoes, and gathers its input into lines */
static int l_is_ordinary(lua_State *L)
{
    struct termios modes = { 0 };
    tcgetattr((int)luaL_checkinteger(L, 1), &modes);
    lua_pushboolean(L, (modes.c_lflag & (ECHO | ICANON | NOFLSH)) == (ECHO | ICANON));
    return 1;
}

/* finish(descriptor, process, kill it) -> its exit code, or 128 plus its signal */
static int l_finish(lua_State *L)
{
    pid_t process = (pid_t)luaL_checkinteger(L, 2);
    if (lua_toboolean(L, 3))
        kill(process, SIGKILL);
    int status = 0;
    waitpid(process, &status, 0);
    close((int)luaL_checkinteger(L, 1));
    lua_pushinteger(L, WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
    return 1;
}

__attribute__((visibility("default"))) int luaopen_pty(lua_State *L);

int luaopen_pty(lua_State *L)
{
    static const luaL_Reg functions[] = { { "spawn", l_spawn },
                                          { "exchange", l_exchange },
                                          { "write", l_write },
                                          { "resize", l_resize },
                                          { "is_ordinary", l_is_ordinary },
                                          { "finish", l_finish },
                                          { 0 } };
    luaL_newlib(L, functions);
    return 1;
}
