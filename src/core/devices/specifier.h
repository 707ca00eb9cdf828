/* A specifier says which devices are wanted, such as "gpu" or "cuda:0,1". Making one touches no
 * device. Resolving it finds the devices that match, which belong to the runtime. */
#pragma once

#include "base/bytes.h"
#include "core/gate/runtime.h"

typedef enum {
    SPECIFIER_ALL,
    SPECIFIER_FIRST,
    SPECIFIER_SINGLE,
    SPECIFIER_LIST,
    SPECIFIER_INDICES,
    SPECIFIER_WRAPPING_INDICES,
    SPECIFIER_TYPE_FLAGS,
    SPECIFIER_FILTER,
} SpecifierKind;

typedef struct {
    PlatformId platform; /* PLATFORM_ANY means the default platform */
    int64_t index;
} DeviceIndex;

typedef struct {
    SpecifierKind kind;
    PlatformId platform;
    LIST(DeviceIndex) indices; /* for the kinds that name devices one by one */

    /* What a filter requires; zero or "" requires nothing. SPECIFIER_TYPE_FLAGS uses only the
     * first. */
    unsigned type_flags;
    char name[128];
    uint64_t min_memory;
    double min_compute;
} Specifier;

typedef LIST(Device *) DeviceList;

/* Reads "cuda" or "cpu". */
bool platform_parse(const char *name, PlatformId *out, Error *err);
/* Reads device types, such as "gpu|cpu", as a value for type_flags. */
bool type_flags_parse(const char *text, unsigned *out, Error *err);
/* Returns "gpu" or "cpu". */
const char *device_type_name(const Device *device);

/* The specifier must be freed even if this fails. */
bool specifier_parse(const char *text, Specifier *out, Error *err);
void specifier_free(Specifier *specifier);
bool specifier_equal(const Specifier *a, const Specifier *b);
const char *specifier_kind_name(const Specifier *specifier);
/* Writes the specifier's kind and contents, such as "indices cuda:0,cuda:2". */
void specifier_write(Writer *out, const Specifier *specifier);

/* Appends to `out` the matching devices of the platform `within`, which may be PLATFORM_ANY. GPUs
 * come first. An index out of range is an error, but a filter that matches nothing is not. */
bool specifier_resolve(Runtime *runtime, const Specifier *specifier, PlatformId within,
                       DeviceList *out, Error *err);
/* Chooses one of a specifier's matches: the GPU that the host program uses, or else the first that
 * no other process has taken for itself. Fails, saying why, if there are no matches. */
bool specifier_choose(const Runtime *runtime, const Specifier *specifier, const DeviceList *matches,
                      Device **out, Error *err);
/* Resolves the specifier, and chooses among its matches. */
bool specifier_first(Runtime *runtime, const Specifier *specifier, Device **out, Error *err);
