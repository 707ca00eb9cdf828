/* Keeps the baking machine's folders out of a pack. NVRTC names files by absolute paths in its line
 * information, and puts the current folder before any that is relative. */
#include "compiler/packs/packs.h"
#include "os/file.h"
#include "program/cubin.h"

typedef struct {
    const char *main_script, *current;
} PrivatePaths;

static bool ends_part(char c)
{
    return c == '/' || !c;
}

/* The length of the whole folders that start both the text and the path. */
static size_t shared_folders(Bytes text, const char *path)
{
    size_t shared = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (ends_part(text.data[i]) && ends_part(path[i]))
            shared = i;
        if (!path[i] || text.data[i] != path[i])
            break;
    }
    return shared;
}

/* The length of the private folders that start a path at this position; 0 if none starts there. */
static size_t private_length(const PrivatePaths *paths, Bytes text, size_t at)
{
    unsigned char before = at ? (unsigned char)text.data[at - 1] : 0;
    if (text.data[at] != '/' || (before > ' ' && before != '"'))
        return 0;
    Bytes rest = { text.data + at, text.size - at };
    return MAX(shared_folders(rest, paths->main_script), shared_folders(rest, paths->current));
}

static void write_without_folders(Writer *out, const PrivatePaths *paths, Bytes text)
{
    size_t copied = 0;
    for (size_t at = 0; at < text.size; at++) {
        size_t length = private_length(paths, text, at);
        if (!length)
            continue;
        writer_add(out, (Bytes){ text.data + copied, at - copied });
        at += length;
        copied = at + 1; /* past the separator too */
    }
    writer_add(out, (Bytes){ text.data + copied, text.size - copied });
}

static Bytes hide_in_ptx(const PrivatePaths *paths, Bytes ptx, Arena *arena)
{
    Writer out = { 0 };
    while (ptx.size) {
        const char *end = memchr(ptx.data, '\n', ptx.size);
        Bytes line = end ? bytes_between(ptx.data, end + 1) : ptx;
        ptx = bytes_between(bytes_end(line), bytes_end(ptx));
        if (bytes_find(line, ".file"))
            write_without_folders(&out, paths, line);
        else
            writer_add(&out, line);
    }
    return writer_finish_bytes(&out, arena);
}

/* Nothing in a cubin may move, so "/home/me/game" becomes ".////////////". */
static void hide_in_section(void *paths, Bytes section)
{
    char *bytes = (char *)section.data;
    for (size_t at = 0; at < section.size; at++) {
        size_t length = private_length(paths, section, at);
        if (!length)
            continue;
        memset(bytes + at, '/', length);
        bytes[at] = '.';
    }
}

bool packs_hide_folders(const Packs *packs, Program *program, Arena *arena)
{
    char *current = os_path_absolute(".");
    PrivatePaths paths = { packs->main_script ? packs->main_script : "", current ? current : "" };
    Writer log = { 0 };
    write_without_folders(&log, &paths, bytes_of(program->log));
    program->log = writer_finish(&log, arena);
    program->ptx = hide_in_ptx(&paths, program->ptx, arena);
    if (program->cubin.size)
        program->cubin.data = arena_copy(arena, program->cubin.data, program->cubin.size);
    bool has_cubin = !program->cubin.size || program->cubin.data;
    if (program->cubin.size && has_cubin)
        cubin_visit_debug_sections(program->cubin, hide_in_section, &paths);
    free(current);
    return program->log && program->ptx.data && has_cubin;
}
