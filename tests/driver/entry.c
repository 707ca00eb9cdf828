/* The driver's settings, the start and end of every call, and handles. */
#include "simulator.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

Settings settings;
pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;

static pid_t initialised_in;
static _Thread_local const char *running_call;
static Object *objects[KIND_COUNT];

void require(bool ok)
{
    if (!ok) {
        fputs("simulated driver: out of resources\n", stderr);
        abort();
    }
}

void *duplicate(const void *bytes, size_t size)
{
    void *copy = malloc(size + 1);
    require(copy);
    return memcpy(copy, bytes, size);
}

static double number_setting(const char *name, double otherwise)
{
    const char *text = getenv(name);
    return text && *text ? strtod(text, NULL) : otherwise;
}

/* The GPUs are alike, so only the number of valid entries matters. */
static int count_visible_devices(void)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    if (!list)
        return DEVICE_COUNT;
    int count = 0;
    for (; count < DEVICE_COUNT && *list >= '0' && *list < '0' + DEVICE_COUNT; count++)
        list += list[1] == ',' ? 2 : 1;
    return count;
}

static void start(void)
{
    int version = (int)lround(10 * number_setting("GPULUA_SIM_VERSION", 13.9));
    const char *failing_name = getenv("GPULUA_SIM_FAIL_CALL");
    settings = (Settings){
        .seed = (uint64_t)number_setting("GPULUA_SIM_SEED", 1),
        .version = version / 10 * 1000 + version % 10 * 10,
        .capability = (int)lround(10 * number_setting("GPULUA_SIM_CAPABILITY", 8.0)),
        .device_count = count_visible_devices(),
        .busy_device = (int)number_setting("GPULUA_SIM_BUSY", -1),
        .has_peer_access = number_setting("GPULUA_SIM_PEER", 1) != 0,
        .launches_block = number_setting("CUDA_LAUNCH_BLOCKING", 0) != 0,
        .traces = number_setting("GPULUA_SIM_TRACE", 0) != 0,
        .memory_size = (size_t)number_setting("GPULUA_SIM_MEMORY", 4096) * MIB,
        .failing_name = failing_name ? duplicate(failing_name, strlen(failing_name) + 1) : NULL,
        .failing_number = (uint64_t)number_setting("GPULUA_SIM_FAIL", failing_name != NULL),
        .failure = (CUresult)number_setting("GPULUA_SIM_FAIL_WITH", CUDA_ERROR_UNKNOWN),
    };
    report_open();
}

static void start_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

/* Names are compared without a suffix such as _v2. */
static bool is_chosen_to_fail(const char *name)
{
    const char *wanted = settings.failing_name;
    size_t length = strcspn(name, "_");
    if (wanted && (strcspn(wanted, "_") != length || strncmp(name, wanted, length) != 0))
        return false;
    return report_count(COUNT_MATCHING_CALLS, 1) == settings.failing_number;
}

CUresult call_begin(const char *name, Needs needs)
{
    start_once();
    pthread_mutex_lock(&driver_lock);
    running_call = name;
    report_count(COUNT_CALLS, 1);
    if (settings.traces)
        fprintf(stderr, "[%d] %s\n", gettid(), name);
    if (schedule_is_device_thread())
        return misuse(CUDA_ERROR_NOT_PERMITTED, "a user object's destructor called the driver");
    if (is_chosen_to_fail(name)) {
        report_injected_failure();
        return settings.failure;
    }
    if (needs >= NEEDS_INIT && initialised_in != getpid())
        return misuse(CUDA_ERROR_NOT_INITIALIZED, "this process has not called cuInit");
    if (needs >= NEEDS_NO_FAULT && device_fault)
        return device_fault;
    if (needs >= NEEDS_CONTEXT && !current_context())
        return misuse(CUDA_ERROR_INVALID_CONTEXT, "the thread has no live current context");
    return CUDA_SUCCESS;
}

void call_end(const CUresult *refusal)
{
    (void)refusal;
    running_call = NULL;
    pthread_mutex_unlock(&driver_lock);
}

const char *call_name(void)
{
    return running_call ? running_call : "queued work";
}

void *object_create(Kind kind, size_t size, Context *context, void (*clean_up)(void *object))
{
    static uint32_t serial;
    Object *object = calloc(1, size);
    require(object);
    uintptr_t process = (uintptr_t)initialised_in % INT16_MAX + 1;
    *object = (Object){ .handle = (void *)(process << 32 | ++serial),
                        .kind = kind,
                        .context = context,
                        .clean_up = clean_up };
    HASH_ADD_PTR(objects[kind], handle, object);
    require(HASH_ADDED(object));
    report_count(COUNT_LIVE + kind, 1);
    return object;
}

void object_destroy(void *object)
{
    Object *self = object;
    HASH_DEL(objects[self->kind], self); // NOLINT(*.Malloc): it loses track of uthash
    report_count(COUNT_LIVE + self->kind, -1);
    if (self->clean_up)
        self->clean_up(self);
    free(self);
}

void *object_find(Kind kind, const void *handle)
{
    Object *object;
    HASH_FIND_PTR(objects[kind], &handle, object);
    return object;
}

void *object_use(Kind kind, const void *handle)
{
#define AS_NAME(id, name) name,
    static const char *const names[] = { OBJECT_KINDS(AS_NAME) };
    Object *object = object_find(kind, handle);
    if (!object)
        misuse(CUDA_ERROR_INVALID_HANDLE, "%p is not a live %s of this process", handle,
               names[kind]);
    return object;
}

CUresult object_destroy_handle(Kind kind, const void *handle)
{
    Object *object = object_use(kind, handle);
    if (!object)
        return CUDA_ERROR_INVALID_HANDLE;
    object_destroy(object);
    return CUDA_SUCCESS;
}

void *object_next(Kind kind, const void *previous)
{
    return previous ? ((const Object *)previous)->hh.next : objects[kind];
}

CUresult cuInit(unsigned flags)
{
    ENTER(NEEDS_NOTHING);
    if (flags)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (initialised_in && initialised_in != getpid())
        return CUDA_ERROR_NOT_INITIALIZED; /* in the child of a fork */
    if (!settings.device_count)
        return CUDA_ERROR_NO_DEVICE;
    initialised_in = getpid();
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    ENTER(NEEDS_NOTHING);
    *version = settings.version;
    return CUDA_SUCCESS;
}

/* Most entry points have only one version here, under the name that a real driver exports. */
static void *find_entry(const char *name, int version)
{
    static const char *const suffixes[] = { "_v2", "" };
    if (!strcmp(name, "cuStreamGetDevice") && version < 12080)
        return NULL;
    if (!strcmp(name, "cuStreamGetCaptureInfo") && version >= 12030)
        name = "cuStreamGetCaptureInfo_v3";
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), *entry = NULL;
    require(self);
    for (size_t i = 0; i < COUNT_OF(suffixes) && !entry; i++) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "%s%s", name, suffixes[i]);
        entry = dlsym(self, symbol);
    }
    dlclose(self);
    return entry;
}

CUresult cuGetProcAddress(const char *name, void **entry, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status)
{
    (void)flags;
    start_once();
    *entry = NULL;
    if (version > settings.version)
        return CUDA_ERROR_INVALID_VALUE;
    *entry = find_entry(name, version);
    if (status)
        *status = *entry ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
