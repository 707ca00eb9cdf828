#include "cli/watch.h"

#include "base/util.h"
#include "os/console.h"
#include "os/file.h"
#include "os/process.h"

/* The watcher polls paths, which also notices a file that is saved by renaming and a folder that is
 * replaced. It acts on a change only after a whole tick without another, when the editor has
 * finished writing. */
enum { TICK_MILLISECONDS = 40 };

/* This is also the message with which a run reports a file. */
typedef struct {
    OsFileStamp used, latest; /* when the script used it, and at the latest tick */
    char path[PATH_MAX];
} WatchedFile;

typedef struct {
    LIST(WatchedFile) files;
    OsProcess process; /* 0 once the run has ended */
    OsChannel channel;
} ScriptRun;

static OsChannel watcher = -1; /* set only in a run */

bool watch_is_on(void)
{
    return watcher >= 0;
}

void watch_file(const char *path)
{
    char *absolute = watch_is_on() ? os_path_absolute(path) : NULL;
    if (!absolute)
        return;
    OsFileStamp stamp = os_file_stamp(absolute);
    WatchedFile file = { .used = stamp, .latest = stamp };
    snprintf(file.path, sizeof file.path, "%s", absolute);
    os_channel_send(watcher, &file, sizeof file);
    free(absolute);
}

static bool add_file(ScriptRun *run, const WatchedFile *file, Error *err)
{
    for (size_t i = 0; i < run->files.count; i++) {
        WatchedFile *known = &run->files.items[i];
        if (!strcmp(known->path, file->path)) {
            /* Keep the stamp of the first use, unless the script has created the file since. */
            if (known->used.kind == OS_MISSING)
                known->used = file->used;
            return true;
        }
    }
    return LIST_PUSH(run->files, *file) || FAIL_NO_MEMORY(err);
}

static void end_run(ScriptRun *run, bool by_itself)
{
    if (!run->process)
        return;
    if (!by_itself)
        os_process_kill(run->process);
    char cause[64];
    bool succeeded = os_process_reap(run->process, cause, sizeof cause);
    os_channel_close(run->channel);
    run->process = 0;
    if (!by_itself)
        return;
    os_console_check_output();
    fprintf(stderr, "gpulua: %s; waiting for a change (Ctrl-C quits)\n",
            succeeded ? "finished" : cause);
}

static bool take_report(ScriptRun *run, Error *err)
{
    char *message;
    size_t size;
    if (!os_channel_receive(run->channel, &message, &size)) {
        end_run(run, true);
        return true;
    }
    bool ok = add_file(run, (const WatchedFile *)message, err);
    free(message);
    return ok;
}

static bool listen_for_a_tick(ScriptRun *run, Error *err)
{
    int64_t end = os_wall_nanoseconds() + TICK_MILLISECONDS * 1000000LL;
    while (os_channel_wait(&run->channel, run->process ? 1 : 0, TICK_MILLISECONDS) == 0) {
        if (!take_report(run, err))
            return false;
        if (os_wall_nanoseconds() > end)
            break;
    }
    return true;
}

static bool files_have_settled(ScriptRun *run)
{
    bool have_settled = true;
    for (size_t i = 0; i < run->files.count; i++) {
        WatchedFile *file = &run->files.items[i];
        OsFileStamp now = os_file_stamp(file->path);
        have_settled &= os_file_stamp_equal(now, file->latest);
        file->latest = now;
    }
    return have_settled;
}

/* Returns a changed file, or NULL. A deleted file counts as changed only when it comes back. */
static const char *find_change(ScriptRun *run)
{
    for (size_t i = 0; i < run->files.count; i++) {
        WatchedFile *file = &run->files.items[i];
        if (os_file_stamp_equal(file->used, file->latest))
            continue;
        if (file->latest.kind != OS_MISSING)
            return file->path;
        fprintf(stderr, "gpulua: %s no longer exists; waiting for it to come back\n", file->path);
        file->used = file->latest;
    }
    return NULL;
}

static bool wait_for_change(ScriptRun *run, Error *err)
{
    const char *changed = NULL;
    while (!changed && listen_for_a_tick(run, err)) {
        if (!run->process) /* a script that is running ends at its next write, as without --watch */
            os_console_check_output();
        changed = files_have_settled(run) ? find_change(run) : NULL;
    }
    end_run(run, false);
    if (changed)
        fprintf(stderr, "gpulua: %s changed; running again\n", changed);
    LIST_FREE(run->files);
    return changed;
}

bool watch_start(const char *script, Error *err)
{
    if (os_file_stamp(script).kind != OS_FILE)
        return FAIL(err, ERROR_INVALID, "cannot watch %s: there is no such file", script);
    os_console_on_interrupt(NULL);
    ScriptRun run = { 0 };
    do {
        if (!os_fork(&run.process, &run.channel, err))
            return false;
        if (!run.process) {
            watcher = run.channel;
            watch_file(script);
            setvbuf(stdout, NULL, _IOLBF, 0); /* a run that is killed flushes nothing */
            return true;
        }
    } while (wait_for_change(&run, err));
    return false;
}
