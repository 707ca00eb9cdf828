#include "compiler/source/std_shims.h"

#include "base/embedded.h"
#include "compiler/source/patterns.h"
#include "os/file.h"

#include <stdio.h>

extern const EmbeddedFile std_shim_files[];

/* Headers that a shim of another name replaces. */
static const struct {
    const char *file;
    const char *names[32]; /* up to a NULL */
} aliases[] = {
    { "cassert", { "assert.h" } },
    { "cfloat", { "float.h" } },
    { "climits", { "limits.h" } },
    { "cmath", { "math.h" } },
    { "cstddef", { "stddef.h", "stdbool.h", "stdarg.h", "cstdarg", "initializer_list", "new" } },
    { "cstdint", { "stdint.h", "inttypes.h", "cinttypes" } },
    { "cstdio", { "stdio.h" } },
    { "cstdlib", { "stdlib.h" } },
    { "cstring", { "string.h", "memory.h" } },
    /* What a source uses of these is declared by name; see library_names.h. */
    { "internal/host.h",
      { "atomic",         "barrier",     "bit",     "bitset",   "ccomplex",  "charconv",
        "chrono",         "compare",     "complex", "concepts", "ctime",     "expected",
        "inplace_vector", "latch",       "mdspan",  "memory",   "numbers",   "numeric",
        "optional",       "random",      "ranges",  "ratio",    "semaphore", "source_location",
        "span",           "string_view", "tuple",   "variant",  "version" } },
    /* The host headers that the toolkit's headers include. */
    { "internal/host.h",
      { "cctype", "cerrno", "exception", "filesystem", "fstream", "iomanip", "iosfwd", "iostream",
        "list", "map", "mutex", "queue", "set", "sstream", "stdexcept", "string", "thread",
        "unordered_map", "vector" } },
    { "internal/host.h",
      { "ctype.h", "errno.h", "malloc.h", "omp.h", "sys/time.h", "sys/types.h", "time.h",
        "unistd.h" } },
    /* NVRTC has the device half of these built in. */
    { "cstdlib",
      { "cuda_profiler_api.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_functions.h",
        "device_launch_parameters.h", "channel_descriptor.h", "driver_functions.h" } },
};

/* A source gets what it uses of these by name too. The toolkit's own headers get them whole. */
static const char thrust_headers[] =
    "thrust/complex.h thrust/iterator/constant_iterator.h thrust/iterator/counting_iterator.h "
    "thrust/iterator/discard_iterator.h thrust/iterator/permutation_iterator.h "
    "thrust/iterator/reverse_iterator.h thrust/iterator/transform_iterator.h "
    "thrust/iterator/zip_iterator.h thrust/random.h thrust/random/* thrust/swap.h";

/* The files in internal/ and libraries/ are not for users to include. */
static bool is_standard(const EmbeddedFile *file)
{
    return !starts_with(file->name, "internal/") && !starts_with(file->name, "libraries/");
}

const char *std_shim_file(Bytes name)
{
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        for (const char *const *alias = aliases[i].names; *alias; alias++)
            if (bytes_are(name, *alias))
                return aliases[i].file;
    for (const EmbeddedFile *file = std_shim_files; file->name; file++)
        if (is_standard(file) && bytes_are(name, file->name))
            return file->name;
    return NULL;
}

const char *std_shim_for_user(Bytes name)
{
    if (bytes_are(name, "cuda.h"))
        return "libraries/driver.h";
    return patterns_match(thrust_headers, name) ? "libraries/thrust.h" : std_shim_file(name);
}

const char *std_shim_toolkit_includes(const char *file)
{
    return starts_with(file, "cub/") ? embedded_find(std_shim_files, file)->text : "";
}

bool std_shim_defines(const char *file, Bytes macro)
{
    const char *text = embedded_find(std_shim_files, file)->text;
    while ((text = strstr(text, "#define "))) {
        text += strlen("#define ");
        if (bytes_equal(macro, (Bytes){ text, strcspn(text, "( \n") }))
            return true;
    }
    return false;
}

bool find_toolkit_header(const Toolkit *toolkit, Bytes name, char *real)
{
    char path[PATH_MAX];
    for (size_t i = 0; i < toolkit->include_count; i++) {
        snprintf(path, sizeof path, "%s/%.*s", toolkit->includes[i], (int)name.size, name.data);
        if (os_path_real(path, real))
            return true;
    }
    return false;
}

static bool add(SourceHeaders *list, const char *name, const char *text)
{
    return name && text && LIST_PUSH(*list, (SourceHeader){ name, bytes_of(text) });
}

/* NVRTC prefers a header in memory to one beside the including file, and before CUDA 12.9 libcu++
 * includes its own "limits" and "type_traits" by those bare names. So for those releases a standard
 * name includes both the shim and libcu++'s header. */
static bool add_standard_name(SourceHeaders *list, const char *name, const char *file,
                              const Toolkit *toolkit, Arena *arena)
{
    /* The user's own "math.h" keeps its place. */
    for (size_t i = 0; i < list->count && !starts_with(list->items[i].name, STD_SHIM_FOLDER); i++)
        if (!strcmp(list->items[i].name, name))
            return true;
    Writer text = { 0 };
    writer_format(&text,
                  "#ifndef __GPULUA_INSIDE_LIBCUDACXX\n#include <" STD_SHIM_FOLDER "%s>\n#endif\n",
                  file);
    if (toolkit->version < TOOLKIT_VERSION(12, 9) && !strchr(name, '.'))
        writer_format(
            &text,
            "#if defined(_LIBCUDACXX_BEGIN_NAMESPACE_STD) && __has_include(<cuda/std/%s>)\n"
            "#include <cuda/std/%s>\n#endif\n",
            name, name);
    return add(list, name, writer_finish(&text, arena));
}

bool std_shims_list(SourceHeaders *list, bool uses_std, Arena *arena)
{
    /* These declare nothing outside std, and take the longest to read. */
    static const char only_std[] =
        "algorithm array cmath functional iterator limits type_traits utility";
    for (const EmbeddedFile *file = std_shim_files; file->name; file++) {
        bool is_empty = !uses_std && patterns_match(only_std, bytes_of(file->name));
        if (!add(list, arena_format(arena, STD_SHIM_FOLDER "%s", file->name),
                 arena_format(arena, "#line 1 \"" BUILT_IN_MARK "/%s\"\n%s", file->name,
                              is_empty ? "" : file->text)))
            return false;
    }
    return true;
}

bool std_shims_list_for_toolkit(SourceHeaders *list, const Toolkit *toolkit, Arena *arena)
{
    bool ok = true;
    for (const EmbeddedFile *file = std_shim_files; ok && file->name; file++)
        ok = !is_standard(file) || add_standard_name(list, file->name, file->name, toolkit, arena);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        for (const char *const *alias = aliases[i].names; ok && *alias; alias++)
            ok = add_standard_name(list, *alias, aliases[i].file, toolkit, arena);
    static const char iterators[] = "#include <" STD_SHIM_FOLDER "internal/thrust_iterators.h>\n";
    return ok && (toolkit->version >= TOOLKIT_VERSION(12, 9) ||
                  (add(list, "thrust/iterator/iterator_facade.h", iterators) &&
                   add(list, "thrust/type_traits/is_contiguous_iterator.h", iterators) &&
                   add(list, "thrust/iterator/iterator_traits.h", iterators)));
}
