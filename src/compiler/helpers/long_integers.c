#include "compiler/helpers/long_integers.h"

#include "os/file.h"

/* Each header's name, as the toolkit's #include lines spell it, and the folder that it is in. */
static const struct {
    const char *name, *folder;
} headers[] = {
    { "cuda/std/climits", "" },
    { "cuda/std/cstdint", "" },
    /* Before CUDA 12.9, those two leave the declarations to these. */
    { "cuda/std/__cuda/climits_prelude.h", "" },
    { "cuda/std/__cuda/cstdint_prelude.h", "" },
    { "__cuda/climits_prelude.h", "cuda/std/detail/libcxx/include/" },
    { "__cuda/cstdint_prelude.h", "cuda/std/detail/libcxx/include/" },
    /* These declare uint64_t for themselves. */
    { "cuda_awbarrier_helpers.h", "" },
    { "cuda_pipeline_helpers.h", "" },
};

/* In a line that has the `subject`, the `wrong` text is replaced with the `right` one. */
static const struct {
    const char *subject, *wrong, *right;
} corrections[] = {
    { "int64_t", "long long", "long" },
    { "64_M", "LLONG_", "LONG_" },
    { "define LONG_MAX", "LLONG_MAX", "0x7fffffffffffffffL" },
    { "define ULONG_MAX", "ULLONG_MAX", "0xffffffffffffffffUL" },
};

/* Returns whether it corrected the line. */
static bool write_line(Writer *out, Bytes line)
{
    for (size_t i = 0; i < COUNT_OF(corrections); i++) {
        const char *wrong = bytes_find(line, corrections[i].wrong);
        if (!wrong || !bytes_find(line, corrections[i].subject))
            continue;
        writer_add(out, bytes_between(line.data, wrong));
        writer_add_text(out, corrections[i].right);
        writer_add(out, bytes_between(wrong + strlen(corrections[i].wrong), bytes_end(line)));
        return true;
    }
    writer_add(out, line);
    return false;
}

/* A header that needs no correction gets no copy, which could not include the files beside it. */
static bool add_copy(SourceHeaders *list, const char *name, const char *path, Arena *arena,
                     Error *err)
{
    char *text;
    size_t size;
    if (!os_file_read(path, COMPILER_MAX_SOURCE, &text, &size, err))
        return false;
    Writer copy = { 0 };
    writer_format(&copy, "#line 1 \"" BUILT_IN_MARK "/%s\"\n", name);
    bool is_corrected = false;
    for (Bytes rest = { text, size }; rest.size;)
        is_corrected |= write_line(&copy, bytes_take_line(&rest));
    free(text);
    SourceHeader header = { name, writer_finish_bytes(&copy, arena) };
    return (header.text.data && (!is_corrected || LIST_PUSH(*list, header))) || FAIL_NO_MEMORY(err);
}

bool long_integers_list(SourceHeaders *list, const Toolkit *toolkit, Arena *arena, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(headers); i++) {
        char path[PATH_MAX];
        const char *name = arena_format(arena, "%s%s", headers[i].folder, headers[i].name);
        if (!name)
            return FAIL_NO_MEMORY(err);
        if (find_toolkit_header(toolkit, bytes_of(name), path) &&
            !add_copy(list, headers[i].name, path, arena, err))
            return false;
    }
    return true;
}
