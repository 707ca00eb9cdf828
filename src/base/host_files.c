#include "base/host_files.h"

void host_file_release(HostFile *file)
{
    if (file->release)
        file->release(file->user);
    *file = (HostFile){ .exists = file->exists, .version = file->version };
}

HostFile host_files_look(HostFiles files, const char *path)
{
    HostFile file;
    Error ignored;
    if (!files.open(files.user, path, false, &file, &ignored))
        return (HostFile){ .exists = true };
    host_file_release(&file);
    return file;
}

static bool copy_contents(const HostFile *file, size_t limit, Bytes *out, Error *err)
{
    size_t size = file->contents.size;
    if (size > limit)
        return FAIL(err, ERROR_INVALID, "it is larger than the limit of %zu MiB", limit / MIB);
    char *copy = malloc(size + 1);
    if (!copy)
        return FAIL_NO_MEMORY(err);
    memcpy(copy, file->contents.data, size);
    copy[size] = '\0';
    *out = (Bytes){ copy, size };
    return true;
}

bool host_files_read(HostFiles files, const char *path, size_t limit, HostFile *out, Error *err)
{
    Bytes copy = { 0 };
    *out = (HostFile){ 0 };
    bool ok = files.open(files.user, path, true, out, err) &&
              (!out->exists || copy_contents(out, limit, &copy, err));
    host_file_release(out);
    out->contents = copy;
    if (!ok)
        error_prepend(err, "cannot read %s: ", path);
    return ok;
}

const char *path_join_simply(Arena *arena, Bytes folder, const char *name)
{
    int length = name[0] == '/' ? 0 : (int)folder.size;
    char *path = arena_format(arena, "%.*s%s%s", length, folder.data, length ? "/" : "", name);
    if (!path)
        return NULL;
    char *start = path + (path[0] == '/'), *end = start;
    size_t depth = 0; /* how many of the kept parts a ".." can remove */
    for (const char *rest = start; *rest; rest += *rest == '/') {
        Bytes part = { rest, strcspn(rest, "/") };
        rest += part.size;
        if (bytes_are(part, "..") && depth) {
            char *separator = memrchr(start, '/', (size_t)(end - start));
            end = separator ? separator : start;
            depth--;
        } else if (part.size && !bytes_are(part, ".")) {
            depth += !bytes_are(part, "..");
            if (end > start)
                *end++ = '/';
            memmove(end, part.data, part.size);
            end += part.size;
        }
    }
    *end = '\0';
    return path;
}
