/* The library as a guest: it must leave the host's state as it found it, and cope with the host's
 * threads, forks and failing allocators. */
#include "cases.h"

#include <dirent.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORK                                                                                      \
    "local a = gpu.zeros(4, 'int') gpu.stream():run(gpu.batch, add, a, 2) add(a, 1) assert(a[4] " \
    "== 3) "

static void *compile_and_launch(void *number)
{
    gpulua_options options = { .device = host.context ? "gpu" : "cpu", .cache_dir = "cache" };
    lua_State *L = open_state(&options);
    lua_pushinteger(L, *(int *)number);
    lua_setglobal(L, "n");
    RUN(L, WORK "local k = gpu.kernel('__global__ void k(int *a) { atomicAdd(a, N); }', { defines "
                "= { N = n } })"
                "local total = gpu.zeros(1, 'int') for _ = 1, 300 do k { 40, 64 } (total) end "
                "assert(total[1] == 300 * 40 * 64 * n)");
    lua_close(L);
    return NULL;
}

void test_threads(void)
{
    enum { COUNT = 8 };
    pthread_t threads[COUNT];
    int numbers[COUNT];
    for (int i = 0; i < COUNT; i++) {
        numbers[i] = i + 1;
        CHECK(!pthread_create(&threads[i], NULL, compile_and_launch, &numbers[i]));
    }
    for (int i = 0; i < COUNT; i++)
        CHECK(!pthread_join(threads[i], NULL));
}

static size_t count_entries(const char *path)
{
    DIR *folder = opendir(path);
    size_t count = 0;
    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

typedef struct {
    size_t heap, free_on_device, descriptors, threads;
} Usage;

static Usage measure(void)
{
    struct mallinfo2 heap = mallinfo2();
    Usage usage = { heap.uordblks + heap.hblkhd, 0, count_entries("/proc/self/fd"),
                    count_entries("/proc/self/task") };
    if (host.context)
        HOST_CALL(&host, "cuMemGetInfo_v2", (size_t)&usage.free_on_device,
                  (size_t) & (size_t){ 0 });
    return usage;
}

void test_cycles(void)
{
    Usage before = { 0 };
    for (int cycle = 0; cycle < 1000; cycle++) {
        before = cycle == 100 ? measure() : before;
        lua_State *L = open_state(NULL);
        RUN(L, WORK "kept = { a, gpu.record() } add(a, 1)");
        lua_close(L);
    }
    Usage after = measure();
    CHECK(after.descriptors == before.descriptors);
    CHECK(after.threads < before.threads + 10); /* a joined thread is listed for a moment longer */
    CHECK(after.heap < before.heap + (256 << 10));
    CHECK(after.free_on_device + (4 << 20) > before.free_on_device);
}

typedef struct {
    long countdown, blocks;
} Allocator;

/* Fails the chosen allocation and all later ones, since Lua retries after a collection. */
static void *allocate(void *user, void *block, size_t old_size, size_t size)
{
    Allocator *allocator = user;
    if (!size) {
        allocator->blocks -= block != NULL;
        free(block);
        return NULL;
    }
    if ((!block || size > old_size) && allocator->countdown-- <= 0)
        return NULL;
    allocator->blocks += !block;
    return realloc(block, size);
}

static int l_exercise(lua_State *L)
{
    static const char script[] =
        "local gpu, lent = ... local mod = gpu.compile([[struct P { int x; int *p; }; __device__ "
        "int g;"
        "__global__ void k(P *p, const int *q) { *p->p += g + *q; }]], { defines = { A = 1 }, "
        "headers = { ['a.h'] = '' } })"
        "local p = gpu.array({ { 1, lent } }, mod:type 'P') mod:global('g')[1] = 2 "
        "gpu.stream():run(gpu.batch, mod.k { 1, 1 }, p, { 3 }) gpu.record():await() "
        "return tostring(p), p:table(), p[1].p:sum(), gpu.devices { type = 'cpu' }, "
        "gpu.device().info.name, gpu.dim3(2), mod:reload()";
    gpulua_options options = host_options();
    const gpulua_array *array = lua_touserdata(L, 1);
    if (luaL_loadstring(L, script) != LUA_OK || gpulua_open(L, &options) != LUA_OK)
        return lua_error(L);
    ++((int *)array->user)[1];
    gpulua_push_array(L, array);
    lua_call(L, 2, 0);
    return 0;
}

void test_failing_allocator(void)
{
    void *memory = host_device_alloc(&host, sizeof(int));
    int status = LUA_ERRMEM;
    for (long allowed = 0; status != LUA_OK; allowed++) {
        Allocator allocator = { .countdown = 1L << 30 };
        int releases_and_loans[2] = { 0 };
        lua_State *L = lua_newstate(allocate, &allocator);
        luaL_openlibs(L);
        lua_pushcfunction(L, l_exercise);
        lua_pushlightuserdata(
            L, &(gpulua_array){ memory, "int", 1, { 1 }, count_call, releases_and_loans });
        allocator.countdown = allowed;
        status = lua_pcall(L, 1, 0, 0);
        if (status != LUA_OK && !strstr(lua_tostring(L, -1), "memory"))
            fail_at(__FILE__, __LINE__, lua_tostring(L, -1));
        allocator.countdown = 1L << 30; /* Lua needs memory even to call a finaliser */
        lua_close(L);
        CHECK(allocator.blocks == 0 && releases_and_loans[0] == releases_and_loans[1]);
    }
    host_device_free(&host, memory);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
}

static void *current_context(void)
{
    void *context = NULL;
    if (host.context)
        HOST_CALL(&host, "cuCtxGetCurrent", (size_t)&context);
    return context;
}

/* The state has a context of its own here, while the host's stays current. */
void test_guest(void)
{
    static const int signals[] = { SIGINT, SIGTERM, SIGXFSZ, SIGCHLD, SIGPIPE };
    enum { COUNT = sizeof signals / sizeof signals[0] };
    for (int i = 0; i < COUNT; i++)
        sigaction(signals[i],
                  &(struct sigaction){ .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO }, NULL);
    lua_State *L = open_state(
        &(gpulua_options){ .device = host.context ? "gpu" : "cpu", .cache_dir = "cache" });
    RUN(L, WORK "for _ = 1, 1000 do add(a, 1) end assert(not pcall(gpu.compile, 'wrong'))");
    CHECK(current_context() == host.context);
    lua_close(L);
    CHECK(current_context() == host.context);
    for (int i = 0; i < COUNT; i++) {
        struct sigaction action;
        sigaction(signals[i], NULL, &action);
        CHECK(action.sa_sigaction == on_signal && action.sa_flags & SA_SIGINFO);
    }
}

static void *work_and_close(void *L)
{
    RUN(L, "for _ = 1, 1000 do add(kept, 1) end assert(kept[1] == 1001)" WORK);
    CHECK(!current_context());
    lua_close(L);
    CHECK(!current_context());
    return NULL;
}

/* A Lua state moves to a new thread, which has no current context and must be left with none. */
void test_handover(void)
{
    lua_State *L = open_state(&(gpulua_options){ .device = host.context ? "gpu" : "cpu" });
    RUN(L, "kept = gpu.zeros(4, 'int') add(kept, 1)");
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, work_and_close, L));
    CHECK(!pthread_join(thread, NULL));
}

void test_fork(void)
{
    lua_State *L = open_state(&(gpulua_options){ .device = host.context ? "gpu" : "cpu" });
    RUN(L, "a = gpu.zeros(4, 'int') for _ = 1, 1000 do add(a, 1) end assert(a[1] == 1000)");
    pid_t child = fork();
    if (!child) {
        RUN(L, "assert(select(2, pcall(add, a, 1)):find 'forked')");
        lua_close(L);
        _Exit(EXIT_SUCCESS);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    RUN(L, "add(a, 1) assert(a[1] == 1001)");
    lua_close(L);
}

void test_capture(void)
{
    if (!host.context)
        skip("needs a GPU");
    lua_State *L = open_state(NULL);
    size_t stream = (size_t)host.stream, graph = 0, replay = 0;
    RUN(L, "function frame() for i = 1, 1000 do add(a, i) end gpu.batch(add, a, 500) end a = "
           "gpu.zeros(4, 'int') frame() a:fill(0)");
    CHECK(!HOST_CALL(&host, "cuStreamBeginCapture_v2", stream, 0));
    RUN(L, "frame()");
    CHECK(!HOST_CALL(&host, "cuStreamEndCapture", stream, (size_t)&graph));
    CHECK(!HOST_CALL(&host, "cuGraphInstantiateWithFlags", (size_t)&replay, graph, 0));
    RUN(L, "assert(a[1] == 0)");
    for (int i = 0; i < 3; i++)
        CHECK(!HOST_CALL(&host, "cuGraphLaunch", replay, stream));
    RUN(L, "frame() assert(a[1] == 4 * 501000)");
    HOST_CALL(&host, "cuGraphExecDestroy", replay);
    HOST_CALL(&host, "cuGraphDestroy", graph);
    lua_close(L);
}

/* The host's stream belongs to a GPU, so the CPU device must ignore it. */
void test_cpu_beside_a_stream(void)
{
    gpulua_options options = host_options();
    options.stream = host.stream ? host.stream : &options;
    lua_State *L = open_state(&options);
    RUN(L, "gpu.use 'cpu' local a = gpu.zeros(4, 'int') for _ = 1, 2000 do add(a, 1) end "
           "assert(a[4] == 2000)");
    lua_close(L);
}

/* The driver reads page-locked memory only when the stream reaches the copy. */
void test_page_locked_memory(void)
{
    enum { COUNT = 1 << 16 };
    int *values = NULL;
    if (!host.context)
        skip("needs a GPU");
    CHECK(!HOST_CALL(&host, "cuMemAllocHost_v2", (size_t)&values, COUNT * sizeof(int)) && values);
    lua_State *L = open_state(NULL);
    lua_pushlightuserdata(L, values);
    lua_setglobal(L, "values");
    values[COUNT - 1] = 1;
    RUN(L, "dawdle = gpu.kernel '__global__ void dawdle() { for (long long start = clock64(); "
           "clock64() - start < 30000000;) {} }' { 1, 1 } "
           "a = gpu.zeros(2 ^ 16, 'int') dawdle() a:copy_from(values)");
    values[COUNT - 1] = 2;
    RUN(L, "assert(a[#a] == 1)");

    gpulua_array pinned;
    RUN(L, "pinned = gpu.zeros(1, 'uint8', { memory = 'pinned' }) dawdle() return pinned");
    CHECK(gpulua_to_array(L, -1, &pinned));
    CHECK(!HOST_CALL(&host, "cuMemsetD8Async", (size_t)pinned.data, 7, 1, (size_t)host.stream));
    RUN(L, "assert(pinned[1] == 7)");
    lua_close(L);
    HOST_CALL(&host, "cuMemFreeHost", (size_t)values);
}
