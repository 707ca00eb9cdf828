/* failing_malloc SCRIPT
 *
 * Runs the script repeatedly, each time in a new Lua state. In run N, gpulua's Nth allocation
 * fails. It stops when a run makes fewer than N allocations. After each failure the script must
 * succeed in the same state, and closing the state must free every block. Prints each error. The
 * script's argument is a number that differs from state to state.
 *
 * Lua's own allocations are left alone: tests/embedding fails those. */
#include <dlfcn.h>
#include <errno.h>
#include <gpulua.h>
#include <lauxlib.h>
#include <link.h>
#include <lualib.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Under AddressSanitizer some of the C library's allocations bypass these functions, so blocks are
 * not counted and the sanitizer looks for leaks instead. */
#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
#define COUNTS_BLOCKS false
#else
#define REAL(name) __libc_##name
#define COUNTS_BLOCKS true
#endif

/* The loader allocates before AddressSanitizer is ready to check anything. */
#define UNCHECKED __attribute__((no_sanitize_address))

// NOLINTBEGIN(*reserved-identifier,*inconsistent-declaration*): the C library's own names
void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *block);

/* A library's address range. `landmark` is a known address in it, by which the range is found. */
typedef struct {
    uintptr_t landmark, start, end;
} Library;

static atomic_long countdown, live_blocks;
static Library gpulua, libc;
static _Thread_local bool is_main_thread;

static int find_library(struct dl_phdr_info *info, size_t size, void *user)
{
    (void)size;
    Library *library = user;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        uintptr_t start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
        uintptr_t end = start + info->dlpi_phdr[i].p_memsz;
        if (start <= library->landmark && library->landmark < end) {
            library->start = start;
            library->end = end;
            return true;
        }
    }
    return false;
}

static Library library_with(const char *function)
{
    Library library = { .landmark = (uintptr_t)dlsym(RTLD_NEXT, function) };
    dl_iterate_phdr(find_library, &library);
    return library;
}

static bool holds(const Library *library, const void *address)
{
    return library->start <= (uintptr_t)address && (uintptr_t)address < library->end;
}

/* Whether the allocation is gpulua's. The C library's count only on the main thread, because on
 * other threads it also allocates for NVRTC. */
static bool is_ours(const void *caller)
{
    return holds(&gpulua, caller) || (is_main_thread && holds(&libc, caller));
}

UNCHECKED static bool must_fail(const void *caller)
{
    if (countdown <= 0 || !is_ours(caller) || --countdown)
        return false;
    errno = ENOMEM;
    return true;
}

/* A counted block is longer than was asked for, and ends with this mark. */
static const uint64_t MARK = 0x9e3779b97f4a7c15;
#define MARK_SIZE (COUNTS_BLOCKS ? sizeof MARK : 0)

static uint64_t *last_word(void *block)
{
    return (uint64_t *)((char *)block + malloc_usable_size(block)) - 1;
}

UNCHECKED static void *counted(void *block, const void *caller)
{
    if (COUNTS_BLOCKS && block && is_ours(caller)) {
        *last_word(block) = MARK;
        live_blocks++;
    }
    return block;
}

UNCHECKED static void stop_counting(void *block)
{
    if (COUNTS_BLOCKS && block && *last_word(block) == MARK) {
        *last_word(block) = 0;
        live_blocks--;
    }
}

#define CALLER __builtin_return_address(0)

#ifndef __SANITIZE_THREAD__
UNCHECKED void *malloc(size_t size)
{
    return must_fail(CALLER) ? NULL : counted(REAL(malloc)(size + MARK_SIZE), CALLER);
}

UNCHECKED void *calloc(size_t count, size_t size)
{
    return must_fail(CALLER) ? NULL : counted(REAL(calloc)(1, count * size + MARK_SIZE), CALLER);
}

UNCHECKED void *aligned_alloc(size_t alignment, size_t size)
{
    return must_fail(CALLER) ? NULL : counted(REAL(memalign)(alignment, size + MARK_SIZE), CALLER);
}

UNCHECKED void *realloc(void *block, size_t size)
{
    if (must_fail(CALLER))
        return NULL;
    stop_counting(block);
    return counted(REAL(realloc)(block, size + MARK_SIZE), CALLER);
}

UNCHECKED void free(void *block)
{
    stop_counting(block);
    REAL(free)(block);
}
#endif

/* LeakSanitizer ignores the loader's blocks only when the loader calls it directly. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:ld-linux";
}
// NOLINTEND(*reserved-identifier,*inconsistent-declaration*)

static void *allocate_for_lua(void *user, void *block, size_t old_size, size_t size)
{
    (void)user, (void)old_size;
    if (size)
        return REAL(realloc)(block, size);
    REAL(free)(block);
    return NULL;
}

static long state_count;

static bool open_and_run(lua_State *L)
{
    gpulua_options options = { .device = getenv("GPULUA_DEVICE") };
    bool is_open = luaL_dostring(L, "assert(package.loaded.gpulua)") == LUA_OK;
    lua_settop(L, 1);
    if (!is_open && gpulua_open(L, &options) != LUA_OK)
        return false;
    lua_pushvalue(L, 1);
    lua_pushinteger(L, state_count);
    return lua_pcall(L, 1, 0, 0) == LUA_OK;
}

/* Runs the script with allocation `number` failing, or none if that is 0. Returns whether the
 * script made that many allocations. */
static bool run_with_failure(const char *path, long number)
{
    lua_State *L = lua_newstate(allocate_for_lua, NULL);
    state_count++;
    luaL_openlibs(L);
    bool is_loaded = luaL_loadfile(L, path) == LUA_OK;
    countdown = number;
    bool ok = is_loaded && open_and_run(L);
    bool has_failed = number && atomic_exchange(&countdown, 0) <= 0;
    if (has_failed)
        printf("%ld: %s\n", number, ok ? "ok" : lua_tostring(L, -1));
    if (!ok && (!has_failed || !open_and_run(L))) {
        fprintf(stderr, "with no failure, after number %ld: %s\n", number, lua_tostring(L, -1));
        exit(EXIT_FAILURE);
    }
    lua_close(L);
    return has_failed;
}

int main(int count, char **words)
{
    if (count != 2)
        return EXIT_FAILURE;
    gpulua = library_with("gpulua_open");
    is_main_thread = true;
    setvbuf(stdout, NULL, _IONBF, 0);
    run_with_failure(words[1], 0); /* fills the compile cache, and loads the libraries */
    /* The simulated driver ends the process if an allocation of its own fails in the C library. */
    if (!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD))
        libc = library_with("gnu_get_libc_version");

    for (long number = 1;; number++) {
        long before = live_blocks;
        if (!run_with_failure(words[1], number))
            return EXIT_SUCCESS;
        if (!COUNTS_BLOCKS || live_blocks <= before)
            continue;
        /* A library may allocate something once and keep it. Only a leak grows on every repeat. */
        long least = live_blocks - before;
        for (int repeat = 0; repeat < 3 && least > 0; repeat++) {
            before = live_blocks;
            run_with_failure(words[1], number);
            least = live_blocks - before;
        }
        if (least > 0) {
            fprintf(stderr, "%ld blocks leak when allocation %ld fails\n", least, number);
            return EXIT_FAILURE;
        }
    }
}
