#include "os/saves.h"

#include "base/util.h"
#include "os/file.h"

#include <sys/inotify.h>
#include <unistd.h>

OsChannel os_saves_open(void)
{
    return inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
}

OsSavedFile os_saves_watch(OsChannel saves, const char *path)
{
    OsSavedFile file = { .folder = -1 };
    char real[PATH_MAX];
    if (!os_path_real(path, real))
        return file;
    char *name = real + os_path_folder_length(real);
    snprintf(file.name, sizeof file.name, "%.255s", name);
    *name = '\0';
    file.folder = inotify_add_watch(saves, real, IN_CLOSE_WRITE | IN_MOVED_TO);
    return file;
}

void os_saves_take(OsChannel saves, void (*visit)(void *user, const OsSavedFile *file), void *user)
{
    _Alignas(struct inotify_event) char events[16 * KIB];
    ssize_t size = read(saves, events, sizeof events);
    for (const char *at = events; at < events + MAX(size, 0);) {
        const struct inotify_event *event = (const struct inotify_event *)at;
        OsSavedFile file = { .folder = event->wd };
        if (event->len) {
            snprintf(file.name, sizeof file.name, "%s", event->name);
            visit(user, &file);
        }
        at += sizeof *event + event->len;
    }
}
