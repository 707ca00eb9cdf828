#include "cli/profile.h"

#include "base/hash.h"
#include "cli/trace.h"

#include <inttypes.h>

typedef struct {
    const Device *device;
    const char *name; /* equal names have one address */
} RowKey;

typedef struct {
    RowKey key;
    uint64_t calls, bytes;
    double seconds;
    UT_hash_handle hh;
} ProfileRow;

/* The command has one Lua state, and so one profile. */
static struct {
    Timeline *timeline;
    bool is_running, is_incomplete;
    ProfileRow *rows;
    Arena arena;
    Trace trace;
} profile;

static ProfileRow *find_row(RowKey key)
{
    ProfileRow *row;
    HASH_FIND(hh, profile.rows, &key, sizeof key, row);
    if (row)
        return row;
    row = arena_alloc(&profile.arena, 1, sizeof *row);
    if (!row)
        return NULL;
    row->key = key;
    HASH_ADD(hh, profile.rows, key, sizeof key, row);
    return HASH_ADDED(row) ? row : NULL;
}

static void add_interval(void *user, const Interval *interval)
{
    (void)user;
    if (profile.trace.file)
        trace_add(&profile.trace, interval);
    if (!profile.is_running || !interval->device)
        return;
    ProfileRow *row = find_row((RowKey){ interval->device, interval->name });
    if (!row) {
        profile.is_incomplete = true;
        return;
    }
    row->calls++;
    row->bytes += interval->bytes;
    row->seconds += interval->seconds;
}

bool profile_start(Runtime *runtime, const Options *options, Error *err)
{
    const char *title = options->script ? options->words[options->script] : "gpulua";
    profile.is_running =
        timeline_attach(runtime, add_interval, NULL, &profile.timeline, err) &&
        (!options->trace || trace_open(&profile.trace, options->trace, title, err));
    return profile.is_running;
}

/* Prints a value to three digits, in the largest unit in which it is at least 1. Each unit is 1000
 * times the one before, and the list ends with NULL. */
static void print_scaled(double value, const char *const *units, const char *suffix)
{
    for (; value >= 999.5 && units[1]; units++)
        value /= 1000;
    char text[48];
    snprintf(text, sizeof text, "%.*f %s%s", (value < 9.995) + (value < 99.95), value, *units,
             suffix);
    fprintf(stderr, "%11s", text);
}

static void print_row(const ProfileRow *row, int name_width, double total)
{
    static const char *const times[] = { "ns", "us", "ms", "s", NULL };
    static const char *const sizes[] = { "B", "kB", "MB", "GB", "TB", NULL };
    fprintf(stderr, "  %-*s%10" PRIu64, name_width, row->key.name, row->calls);
    print_scaled(row->seconds * 1e9, times, "");
    print_scaled(row->seconds * 1e9 / (double)row->calls, times, "");
    fprintf(stderr, "%7.1f%%", total > 0 ? 100 * row->seconds / total : 0);
    if (row->bytes)
        print_scaled((double)row->bytes, sizes, "");
    if (row->bytes && row->seconds > 0)
        print_scaled((double)row->bytes / row->seconds, sizes, "/s");
    fputc('\n', stderr);
}

static void print_device(const Device *device)
{
    int name_width = 0;
    double total = 0;
    for (const ProfileRow *row = profile.rows; row; row = row->hh.next) {
        if (row->key.device == device) {
            name_width = MAX(name_width, (int)MAX(strlen(row->key.name), strlen("name")));
            total += row->seconds;
        }
    }
    if (name_width) {
        fprintf(stderr, "gpulua: profile of %s (%s)\n", device->label, device->identity.name);
        fprintf(stderr, "  %-*s%10s%11s%11s%8s%11s%11s\n", name_width, "name", "calls", "total",
                "mean", "share", "bytes", "rate");
    }
    for (const ProfileRow *row = profile.rows; row; row = row->hh.next)
        if (row->key.device == device)
            print_row(row, name_width, total);
    if (device->lost)
        fprintf(stderr, "gpulua: profile: %s was lost, so its last work has no times\n",
                device->label);
}

static int longest_first(const ProfileRow *a, const ProfileRow *b)
{
    return COMPARE(b->seconds, a->seconds);
}

static void print_report(const Runtime *runtime)
{
    fflush(stdout);
    HASH_SORT(profile.rows, longest_first);
    for (const Device *device = NULL; (device = runtime_next_device(runtime, device));)
        print_device(device);
    if (profile.is_incomplete)
        fputs("gpulua: profile: some rows are missing, because memory ran out\n", stderr);
    else if (!profile.rows)
        fputs("gpulua: profile: no device work was timed\n", stderr);
    if (profile.trace.interval_count > TRACE_MAX_INTERVALS)
        fprintf(stderr, "gpulua: profile: the trace has the first %d of %" PRIu64 " events\n",
                TRACE_MAX_INTERVALS, profile.trace.interval_count);
}

bool profile_finish(Runtime *runtime, Error *err)
{
    if (!profile.is_running)
        return true;
    timeline_collect(profile.timeline);
    profile.is_running = false;
    print_report(runtime);
    HASH_CLEAR(hh, profile.rows);
    arena_free(&profile.arena);
    return !profile.trace.file || trace_close(&profile.trace, err);
}
