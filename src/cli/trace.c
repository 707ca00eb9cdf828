#include "cli/trace.h"

#include <errno.h>
#include <inttypes.h>

/* Returns the length of the multi-byte UTF-8 sequence at `text`, or 0 if it is malformed. */
static size_t sequence_length(const unsigned char *text)
{
    static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    if (*text < 0xC0 || *text >= 0xF8)
        return 0;
    size_t length = 2 + (*text >= 0xE0) + (*text >= 0xF0);
    uint32_t code = *text & (0x7F >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3F);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

/* JSON must be UTF-8, which a file's name or a Lua string need not be. */
static void write_string(FILE *file, const char *string)
{
    fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        size_t length = *at < 0x80 ? 1 : sequence_length(at);
        if (!length || *at < ' ' || *at == '"' || *at == '\\')
            fprintf(file, "\\u%04x", length ? *at : 0xFFFD);
        else
            fwrite(at, 1, length, file);
        at += MAX(length, 1);
    }
    fputc('"', file);
}

/* Avoids %f, whose decimal point a script can change with os.setlocale. */
static void write_microseconds(FILE *file, const char *key, double seconds)
{
    uint64_t nanoseconds = (uint64_t)MAX(seconds * 1e9, 0);
    fprintf(file, ",\"%s\":%" PRIu64 ".%03u", key, nanoseconds / 1000,
            (unsigned)(nanoseconds % 1000));
}

static void write_label(FILE *file, const char *what, unsigned track, const char *label)
{
    fprintf(file, "{\"ph\":\"M\",\"pid\":1,\"tid\":%u,\"name\":\"%s\",\"args\":{\"name\":", track,
            what);
    write_string(file, label);
    fputs("}}", file);
}

static bool refuse(const Trace *trace, Error *err)
{
    return FAIL(err, ERROR_SYSTEM, "cannot write the trace %s: %s", trace->path, strerror(errno));
}

bool trace_open(Trace *trace, const char *path, const char *title, Error *err)
{
    *trace = (Trace){ .file = fopen(path, "we"), .path = path };
    if (!trace->file)
        return refuse(trace, err);
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n", trace->file);
    write_label(trace->file, "process_name", 0, title);
    fputs(",\n", trace->file);
    write_label(trace->file, "thread_name", 0, "host");
    if (!fflush(trace->file))
        return true;
    refuse(trace, err);
    fclose(trace->file);
    trace->file = NULL;
    return false;
}

static void name_stream(FILE *file, const Interval *interval)
{
    char name[64];
    if (interval->is_on_default_stream)
        snprintf(name, sizeof name, "%s default stream", interval->device->label);
    else
        snprintf(name, sizeof name, "%s stream %u", interval->device->label, interval->track);
    fputs(",\n", file);
    write_label(file, "thread_name", interval->track, name);
}

static void write_details(FILE *file, const Interval *interval)
{
    const LaunchShape *shape = interval->shape;
    if (shape)
        fprintf(file, ",\"cat\":\"kernel\",\"args\":{\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u]}",
                shape->grid.x, shape->grid.y, shape->grid.z, shape->block.x, shape->block.y,
                shape->block.z);
    else if (interval->bytes)
        fprintf(file, ",\"cat\":\"memory\",\"args\":{\"bytes\":%" PRIu64 "}", interval->bytes);
    else
        fprintf(file, ",\"cat\":\"%s\"", interval->device ? "kernel" : "section");
}

void trace_add(Trace *trace, const Interval *interval)
{
    FILE *file = trace->file;
    if (++trace->interval_count > TRACE_MAX_INTERVALS)
        return;
    if (interval->is_first_on_track)
        name_stream(file, interval);
    fprintf(file, ",\n{\"ph\":\"X\",\"pid\":1,\"tid\":%u,\"name\":", interval->track);
    write_string(file, interval->name);
    write_microseconds(file, "ts", interval->start);
    write_microseconds(file, "dur", interval->seconds);
    write_details(file, interval);
    fputc('}', file);
}

bool trace_close(Trace *trace, Error *err)
{
    errno = EIO; /* reported if an earlier write failed but the calls below succeed */
    fputs("\n]}\n", trace->file);
    bool is_whole = !ferror(trace->file);
    is_whole = !fclose(trace->file) && is_whole;
    trace->file = NULL;
    return is_whole || refuse(trace, err);
}
