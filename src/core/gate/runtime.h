/* A runtime is everything that one lua_State owns: its options, its platforms with their devices,
 * and its compiler. Runtimes share nothing, and each serves one thread at a time.
 *
 * This header has what every layer needs of it. core/devices creates and closes it. */
#pragma once

#include "backends/backend.h"
#include "base/arena.h"
#include "compiler/compiler.h"
#include "os/thread.h"

typedef struct Device Device;

typedef enum { PLATFORM_CUDA, PLATFORM_CPU, PLATFORM_COUNT } PlatformId;
#define PLATFORM_ANY PLATFORM_COUNT

/* One backend and its devices. */
typedef struct {
    const Backend *backend;
    bool probed;        /* whether its devices have been looked for */
    const char *reason; /* why it has no devices, or none that is available */
    PlatformSummary summary;
    Device **devices;
} Platform;

/* Zero means default. Strings are copied. Every callback gets backend.user. */
typedef struct {
    const char *device; /* the specifier of the device to start on */
    BackendOptions backend;
    CompilerOptions compiler;
    size_t memory_limit; /* for each device */
    const char *const *compile_options;
    size_t compile_option_count;
    /* Called when gpulua falls back, as to the CPU device for want of a GPU, and when work is
     * lost as the runtime closes. */
    void (*notice)(void *user, const char *text);
    /* Called with a compiler's warnings. */
    void (*warning)(void *user, const char *text);
    /* Called for each file that a compile has read or looked for. */
    void (*file_used)(void *user, const char *path);
} RuntimeOptions;

typedef struct Runtime {
    RuntimeOptions options;
    Platform platforms[PLATFORM_COUNT];
    Device *current;            /* NULL until something needs a device */
    Device *last_failed_device; /* the one whose pending error was last given to a caller */
    Compiler *compiler;
    struct WorkObserver *observers; /* see order/observer.h */
    size_t live_bytes;              /* in the arrays of all devices */
    uint64_t closing_deadline;      /* see BackendOptions */

    bool is_warming_up, is_used; /* see devices/lifetime.h */
    OsThread warm_up;

    struct { /* see devices/exported_ref.h */
        struct ExportedRef *_Atomic returned;
        size_t count;
        bool is_runtime_closed, is_being_released;
    } exports;

    struct InternedName *names;
    Arena arena;
} Runtime;

/* Walks the devices that are open: NULL gives the first, and the last gives NULL. */
Device *runtime_next_device(const Runtime *runtime, const Device *previous);

/* Call this when the script is told of an error. If that is a device's pending error, the device
 * can be used again. */
void runtime_note_reported(Runtime *runtime, const Error *err);

/* Returns a copy of the name that lasts as long as the runtime, or NULL if memory runs out. Equal
 * names get the same pointer. */
const char *runtime_intern(Runtime *runtime, const char *name);
void runtime_free_names(Runtime *runtime);
