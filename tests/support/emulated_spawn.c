/* A library that scripts/test-arm.sh preloads into the command under QEMU.
 *
 * The command starts its helpers and workers from /proc/self/exe, which the kernel cannot run if it
 * is for another processor. This starts them from argv[0] instead, a script that runs QEMU. */
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>

/* The host's programs, such as the shell that a test starts, cannot load this library. */
__attribute__((constructor)) static void hide_from_children(void)
{
    unsetenv("LD_PRELOAD");
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    __typeof__(posix_spawn) *real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    if (!strcmp(path, "/proc/self/exe"))
        path = program_invocation_name;
    return real_spawn(pid, path, actions, attrp, argv, envp);
}
