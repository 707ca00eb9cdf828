#include "toolkit/toolkit.h"

#include "base/hash.h"
#include "os/file.h"
#include "os/library.h"

#include <errno.h>

enum { OLDEST_VERSION = TOOLKIT_VERSION(12, 4), OLDEST_MAJOR = 12, NEWEST_MAJOR = 13 };

/* Where the libraries lie under a root: in NVIDIA's installer, conda, Debian, and pip's wheels. */
static const char *const library_folders[] = {
    "lib64",
    "lib",
    "targets/*/lib",
    "lib/*-linux-gnu",
    ".",
    "nvidia/cu13/lib",
    "nvidia/cuda_nvrtc/lib",
    "../cuda_nvrtc/lib",
    "lib/python3*/site-packages/nvidia/cu13/lib",
    "lib/python3*/site-packages/nvidia/cuda_nvrtc/lib",
};

/* Where the headers lie, relative to the libraries' folder, each with a name that such a folder
 * must contain. pip's CUDA 12 has a folder for each package. */
static const struct {
    const char *folder, *proof;
} header_folders[] = {
    { "../include", "cuda_fp16.h" },
    { "../include/cccl", "cub" },
    { "../../include", "cuda_fp16.h" },
    { "../../include/cccl", "cub" },
    { "../../cuda_runtime/include", "cuda_fp16.h" },
    { "../../cuda_nvcc/include", "crt" },
    { "../../cuda_cccl/include", "cub" },
    { "../../curand/include", "curand_kernel.h" },
};

typedef struct {
    const ToolkitNeeds *needs;
    Toolkit best;
    int best_grade;
    Arena *arena;
    StringList seen; /* the NVRTC libraries that have been graded */
    Writer tried;
    bool out_of_memory;
} ToolkitSearch;

/* The search's strings are in the arena. If memory runs out they are "", and the search fails at
 * its end. */
static const char *kept(ToolkitSearch *search, const char *text)
{
    search->out_of_memory |= !text;
    return text ? text : "";
}

#define FORMAT(search, ...) kept(search, arena_format((search)->arena, __VA_ARGS__))

/* Returns "" if the path cannot be resolved. */
static const char *real_path(ToolkitSearch *search, const char *path)
{
    char real[PATH_MAX];
    if (os_path_real(path, real))
        return FORMAT(search, "%s", real);
    search->out_of_memory |= errno == ENOMEM;
    return "";
}

/* Returns whether the search should go on. */
static bool visit_matches(ToolkitSearch *search, const char *folder, const char *pattern,
                          OsPathVisitor *visit)
{
    OsMatch outcome = os_path_match(folder, pattern, visit, search);
    search->out_of_memory |= outcome == OS_MATCH_NO_MEMORY;
    return outcome == OS_MATCH_FINISHED;
}

static const char *folder_of(ToolkitSearch *search, const char *path)
{
    return kept(search, arena_copy(search->arena, path, os_path_folder_length(path)));
}

bool toolkit_identify(Toolkit *toolkit, const char *path)
{
    OsFileStamp stamp = os_file_stamp(path);
    if (stamp.kind == OS_MISSING)
        return false;
    /* Not the inode or the change time, which differ between containers of one image. */
    const uint64_t marks[] = { stamp.size, (uint64_t)stamp.modified };
    toolkit->identity = XXH3_64bits_withSeed(marks, sizeof marks, toolkit->identity);
    return true;
}

static void find_headers(ToolkitSearch *search, Toolkit *toolkit)
{
    const char **includes = arena_alloc(search->arena, COUNT_OF(header_folders), sizeof *includes);
    search->out_of_memory |= !includes;
    toolkit->includes = includes;
    const char *libraries = folder_of(search, toolkit->library);
    for (size_t i = 0; includes && i < COUNT_OF(header_folders); i++) {
        const char *folder =
            real_path(search, FORMAT(search, "%s/%s", libraries, header_folders[i].folder));
        /* An empty folder name would make toolkit_holds true for every file of the user's. */
        if (*folder &&
            toolkit_identify(toolkit, FORMAT(search, "%s/%s", folder, header_folders[i].proof)) &&
            toolkit_identify(toolkit, folder))
            includes[toolkit->include_count++] = folder;
    }
}

/* Finds a file beside NVRTC, or in its own package in pip's CUDA 12. Returns "" if it is
 * missing. */
static const char *find_companion(ToolkitSearch *search, Toolkit *toolkit, const char *package,
                                  const char *name)
{
    const char *libraries = folder_of(search, toolkit->library);
    const char *beside = FORMAT(search, "%s/%s", libraries, name);
    if (toolkit_identify(toolkit, beside))
        return beside;
    const char *apart = FORMAT(search, "%s../../%s/lib/%s", libraries, package, name);
    return toolkit_identify(toolkit, apart) ? apart : "";
}

static const char *library_name(ToolkitSearch *search, const char *stem, int version)
{
    return FORMAT(search, "lib%s.so.%d", stem, TOOLKIT_MAJOR(version));
}

/* Finds the toolkit's other parts. Returns `grade`, or a lower one if a needed part is missing. */
static int complete(ToolkitSearch *search, Toolkit *toolkit, int grade)
{
    find_headers(search, toolkit);
    const char *linker = library_name(search, "nvJitLink", toolkit->version);
    toolkit->linker = find_companion(search, toolkit, "nvjitlink", linker);
    toolkit->device_runtime = find_companion(search, toolkit, "cuda_runtime", "libcudadevrt.a");
    const char *vendor = search->needs->vendor_library;
    if (vendor) {
        int shift = TOOLKIT_VERSION(search->needs->vendor_version_shift, 0);
        const char *name = library_name(search, vendor, toolkit->version + shift);
        toolkit->vendor_library = find_companion(search, toolkit, vendor, name);
        return *toolkit->vendor_library ? grade : FIT_NONE;
    }
    return search->needs->wants_linker && !*toolkit->linker ? FIT_LACKS_LINKER : grade;
}

/* Grades the toolkit that has this builtins library, the only file whose name has the whole version
 * in every layout. Returns false to end the search. */
static bool visit_builtins(void *user, const char *builtins)
{
    ToolkitSearch *search = user;
    char *dot;
    long major = strtol(strrchr(builtins, 'o') + strlen("o."), &dot, 10);
    int version = (int)TOOLKIT_VERSION(major, strtol(dot + 1, NULL, 10));
    if (version < OLDEST_VERSION || major > NEWEST_MAJOR) {
        writer_format(&search->tried, "\n    %s is of another version", builtins);
        return true;
    }
    const char *name = library_name(search, "nvrtc", version);
    Toolkit found = {
        .library = real_path(search, FORMAT(search, "%s/%s", folder_of(search, builtins), name)),
        .builtins = real_path(search, builtins),
        .version = version,
    };
    if (!toolkit_identify(&found, found.library) || !toolkit_identify(&found, found.builtins))
        return true;
    for (size_t i = 0; i < search->seen.count; i++)
        if (!strcmp(search->seen.items[i], found.library))
            return true;
    search->out_of_memory |= !LIST_PUSH(search->seen, found.library);
    ToolkitFit fit = toolkit_fit(version, search->needs);
    if (fit.grade == FIT_NONE) {
        writer_format(&search->tried, "\n    has NVRTC %d.%d, which %s", TOOLKIT_MAJOR(version),
                      TOOLKIT_MINOR(version), fit.obstacle);
        return true;
    }
    int grade = complete(search, &found, fit.grade);
    if (grade > search->best_grade) {
        search->best = found;
        search->best_grade = grade;
    }
    return grade != FIT_FULL;
}

/* This and the other try_ functions return true if the search is over. */
static bool try_root(ToolkitSearch *search, const char *root, const char *origin)
{
    if (!root || !*root)
        return false;
    writer_format(&search->tried, "\n  %s (%s)", root, origin);
    for (size_t i = 0; i < COUNT_OF(library_folders); i++) {
        const char *pattern =
            FORMAT(search, "%s/%s", library_folders[i], "libnvrtc-builtins.so.[0-9][0-9].[0-9]*");
        if (!visit_matches(search, root, pattern, visit_builtins))
            return true;
    }
    return false;
}

static bool try_variable(ToolkitSearch *search, const char *name)
{
    return try_root(search, getenv(name), name);
}

/* Follows the link that cmake/Cuda.cmake leaves in a build folder, if gpulua runs from that folder
 * or from one directly inside it. */
static bool try_fetched(ToolkitSearch *search)
{
    char own[PATH_MAX];
    const char *folder = os_library_own_path(own) ? folder_of(search, own) : NULL;
    const char *origin = "fetched by the build";
    return folder &&
           (try_root(search, real_path(search, FORMAT(search, "%sfetched-cuda", folder)), origin) ||
            try_root(search, real_path(search, FORMAT(search, "%s../fetched-cuda", folder)),
                     origin));
}

static bool try_nvcc(ToolkitSearch *search)
{
    for (const char *rest = getenv("PATH"); rest && *rest; rest += *rest == ':') {
        int length = (int)strcspn(rest, ":");
        const char *nvcc = real_path(search, FORMAT(search, "%.*s/nvcc", length, rest));
        if (*nvcc &&
            try_root(search, real_path(search, FORMAT(search, "%s..", folder_of(search, nvcc))),
                     "nvcc on PATH"))
            return true;
        rest += length;
    }
    return false;
}

static bool visit_system_root(void *search, const char *root)
{
    return !try_root(search, root, "the system");
}

static bool try_system(ToolkitSearch *search)
{
    return !visit_system_root(search, "/usr/local/cuda") ||
           !visit_matches(search, "/usr/local", "cuda-*", visit_system_root) ||
           !visit_system_root(search, "/opt/cuda") || !visit_system_root(search, "/usr");
}

static bool try_python(ToolkitSearch *search)
{
    const char *home = getenv("HOME");
    return try_variable(search, "VIRTUAL_ENV") || try_variable(search, "CONDA_PREFIX") ||
           (home && try_root(search, FORMAT(search, "%s/.local", home), "pip install --user"));
}

static bool try_loader(ToolkitSearch *search)
{
    for (int major = NEWEST_MAJOR; major >= OLDEST_MAJOR; major--) {
        const char *name = library_name(search, "nvrtc", TOOLKIT_VERSION(major, 0));
        const char *path = os_library_locate(name);
        if (path && try_root(search, folder_of(search, path), "the loader's path"))
            return true;
        writer_format(&search->tried, "\n  %s (the loader's path)", name);
    }
    return false;
}

static bool try_everywhere(ToolkitSearch *search)
{
    if (search->needs->home)
        return try_root(search, search->needs->home, "the host's cuda_home");
    const char *chosen = getenv("GPULUA_CUDA_HOME");
    if (chosen && *chosen)
        return try_root(search, chosen, "GPULUA_CUDA_HOME");
    return try_variable(search, "CUDA_HOME") || try_variable(search, "CUDA_PATH") ||
           try_fetched(search) || try_root(search, GPULUA_CUDA_ROOT, "found by the build") ||
           try_nvcc(search) || try_system(search) || try_python(search) || try_loader(search);
}

bool toolkit_choose(Toolkit *toolkit, const ToolkitNeeds *needs, Arena *arena, Error *err)
{
    ToolkitSearch search = { .needs = needs, .arena = arena };
    bool found = try_everywhere(&search) || search.best_grade != FIT_NONE;
    *toolkit = search.best;
    if (search.out_of_memory) {
        found = FAIL_NO_MEMORY(err);
    } else if (!found) {
        toolkit_report_needs(needs, err);
        error_append(err, " Tried:%s", writer_text(&search.tried));
    }
    LIST_FREE(search.seen);
    writer_free(&search.tried);
    return found;
}

bool toolkit_holds(const Toolkit *toolkit, const char *path)
{
    for (size_t i = 0; i < toolkit->include_count; i++) {
        size_t length = strlen(toolkit->includes[i]);
        if (!strncmp(path, toolkit->includes[i], length) && (!path[length] || path[length] == '/'))
            return true;
    }
    return false;
}

void codec_toolkit(Codec *codec, Toolkit *toolkit)
{
    codec_string(codec, &toolkit->library);
    codec_string(codec, &toolkit->builtins);
    codec_string(codec, &toolkit->linker);
    codec_string(codec, &toolkit->device_runtime);
    codec_strings(codec, &toolkit->includes, &toolkit->include_count);
    CODEC_NUMBER(codec, toolkit->version);
    CODEC_NUMBER(codec, toolkit->identity);
}
