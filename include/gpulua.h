/* gpulua for programs that embed Lua. It needs no CUDA header, and compiles as C11 and as C++.
 *
 * The library never exits or aborts, and leaves signal handlers and the thread's CUDA context as it
 * found them. Each lua_State is independent, and different states may run on different threads. A
 * thread that uses gpulua needs 256 KiB of stack. In a Lua that is not the one that gpulua was
 * built for, every function fails in its usual way, with a message that names the difference. */
#ifndef GPULUA_H
#define GPULUA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define GPULUA_API __attribute__((visibility("default")))
#else
#define GPULUA_API
#endif

#define GPULUA_MAX_RANK 32

typedef struct lua_State lua_State;

/* Later versions may add members at the ends of gpulua_options and gpulua_array, never with padding
 * between or after them. Zero means default, so start from `= { 0 }`. The inline functions below
 * tell the library how large the host's struct is. A newer library takes the members that the host
 * lacks as zero, and an older one refuses a struct that sets a member which it does not know. */

/* One call of gpulua_options.read_file. gpulua sets `needs_data` and zeroes the other members,
 * which the host fills in. */
typedef struct {
    /* If false, gpulua asks only whether the file exists, and for its version. The host then need
     * not read it. */
    bool needs_data;
    /* Any number that changes when the contents do, such as a time or a counter. With 0, mod:reload
     * asks for the contents each time, and compares them. */
    uint64_t version;
    const void *data;
    size_t size;
    const char *error; /* why the file cannot be read, if it cannot */
    /* Optional. Called once, when gpulua has finished with `data` and `error`. That is before the
     * Lua call that asked for the file returns. */
    void (*release)(void *user);
    void *user; /* passed to `release` */
} gpulua_file;

/* gpulua copies the strings and the pack. It uses the context and the stream, but never destroys
 * them, so they must outlive the lua_State. */
typedef struct {
    /* A specifier, such as "cuda:1" or "cpu". If several GPUs match, the one that `context` or
     * `stream` belongs to is chosen. */
    const char *device;
    void *context; /* the host's CUcontext */
    void *stream;  /* the CUstream to use as the default stream */
    /* In bytes, for each device. It covers arrays, textures, and the variables of each module that
     * has 64 KiB of them or more. It does not cover code, kernels' stacks or the device heap. */
    size_t memory_limit;
    const char *cache_dir;           /* where compiled kernels are kept */
    const char *const *include_dirs; /* searched by every compile; ends with NULL */
    /* Receives compiler warnings, the notice that there is no GPU, and the output of printf on the
     * CPU device. */
    void (*log)(void *user, const char *text);
    void *user; /* passed to `log` and `read_file` */

    const void *pack; /* the bytes of a pack of compiled kernels, as for gpu.add_pack */
    size_t pack_size;
    /* The host's file system, which takes the disk's place for gpu.load, #include, gpu.read and
     * mod:reload. Returns true if it has filled in the file. Returns false if there is no such
     * file, or with file->error set if it cannot be read. It is called only on the thread that is
     * running the lua_State, and must not call Lua. */
    bool (*read_file)(void *user, const char *path, gpulua_file *file);
    const char *cuda_home; /* the toolkit that has NVRTC; no other is then looked for */
    /* The path of the gpulua command, of the same version as the library. Compiles then run in
     * processes of their own, side by side, and a crash of the compiler is an error. */
    const char *helper;
    /* If true, kernels run in a process of their own, so that the device still works after a
     * fault. It needs `helper`, and excludes `context` and `stream`. */
    int isolate;
    int threads; /* the most that the CPU device may use; by default, one for each core */
    /* In seconds. A kernel or a compile that runs longer raises an error. It needs `helper`, and on
     * a GPU `isolate`. */
    double time_limit;
} gpulua_options;

/* A contiguous, row-major array. */
typedef struct {
    void *data;        /* device memory; on the CPU device, an ordinary pointer */
    const char *dtype; /* "float32", "uchar4", ..., or a struct's name from gpulua_to_array */
    int rank;
    int64_t shape[GPULUA_MAX_RANK]; /* outermost axis first */
    /* Optional. Called once, when Lua and the device have both finished with the memory. It must
     * not call Lua. */
    void (*release)(void *user);
    void *user; /* passed to `release` */
} gpulua_array;

typedef struct {
    uint32_t x, y, z;
} gpulua_dim3;

/* Pushes the module with default options, as `require "gpulua"` does. Raises on failure. */
GPULUA_API int luaopen_gpulua(lua_State *L);

/* The symbols behind the three inline functions below. `size` is the size of the host's struct. */
GPULUA_API int gpulua_open_sized(lua_State *L, const gpulua_options *options, size_t size);
GPULUA_API void gpulua_push_array_sized(lua_State *L, const gpulua_array *array, size_t size);
GPULUA_API bool gpulua_to_array_sized(lua_State *L, int index, gpulua_array *out, size_t size);

#ifndef GPULUA_NO_INLINE_FUNCTIONS

/* Opens gpulua in the state. On success, returns LUA_OK and pushes the module, which it also stores
 * in package.loaded. On failure, returns a Lua error code and pushes a message. `options` may be
 * NULL, and must be NULL if gpulua is already open. */
static inline int gpulua_open(lua_State *L, const gpulua_options *options)
{
    return gpulua_open_sized(L, options, sizeof *options);
}

/* Pushes an array over the host's memory on the current device, with no copy. The memory must stay
 * valid until `release` is called. Bad input raises a Lua error; if no Lua call is running to catch
 * one, the error is logged and nil is pushed. `release` is called after such a failure too. */
static inline void gpulua_push_array(lua_State *L, const gpulua_array *array)
{
    gpulua_push_array_sized(L, array, sizeof *array);
}

/* Describes the array at `index`, and orders its pending work before later work on the default
 * stream. Returns false if the value is not a usable, contiguous array. The memory is valid for as
 * long as the Lua value lives and is not freed. gpulua_push_array accepts the dtype's name in the
 * same state, even a struct's. While a kernel's fault has yet to be raised to the script, this
 * logs the fault and returns false. */
static inline bool gpulua_to_array(lua_State *L, int index, gpulua_array *out)
{
    return gpulua_to_array_sized(L, index, out, sizeof *out);
}

#endif

/* Pushes a gpu.dim3. It reports a failure as gpulua_push_array does. */
GPULUA_API void gpulua_push_dim3(lua_State *L, gpulua_dim3 d);
/* Reads a dim3, a number or a table. Returns false for any other value, and never raises. */
GPULUA_API bool gpulua_to_dim3(lua_State *L, int index, gpulua_dim3 *out);

/* The REPL of the gpulua command, for a host's own console. Runs `text`, which is one or more lines
 * of Lua, CUDA or REPL commands, and waits for the devices. It never raises, and always pushes one
 * string: all that the REPL prints, with error messages and the output of `print`. It returns:
 *
 *   LUA_OK       if all of it has run;
 *   LUA_YIELD    if it ends inside an entry, which the next call continues, or cancels with NULL;
 *   other codes  if some of it has failed. */
GPULUA_API int gpulua_console_eval(lua_State *L, const char *text);
/* Completes a word as Tab does in the REPL, and runs none of the script's code. On success, returns
 * LUA_OK and pushes two strings: the text to insert at the cursor, and then the words that could be
 * meant, each followed by a newline. On failure, returns a Lua error code and pushes a message. */
GPULUA_API int gpulua_console_complete(lua_State *L, const char *before_cursor);

#ifdef __cplusplus
}
#endif

#endif
