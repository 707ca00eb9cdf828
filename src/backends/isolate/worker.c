/* The worker process, which executes its parent's requests on a real backend. */
#include "backends/isolate/isolate.h"
#include "backends/isolate/protocol.h"
#include "backends/isolate/watchdog.h"
#include "base/bytes.h"
#include "os/clock.h"
#include "os/ipc.h"
#include "os/pages.h"
#include "os/process.h"

#include <stdio.h>

#define STACK_SIZE (64 * MIB)

typedef struct {
    OsChannel channel;
    Mailbox *mailbox;
    int host_memory;
    int received; /* a descriptor that came ahead of its request */
    const Backend *backend;
    BackendDevice *device;
    Watchdog *watchdog; /* set for a GPU with a time limit */
    Writer blob;        /* see REQUEST_BLOB */
} DeviceWorker;

static int receive_descriptor(DeviceWorker *worker)
{
    while (worker->received < 0 && os_channel_await(worker->channel, &worker->received))
        continue;
    int descriptor = worker->received;
    worker->received = -1;
    return descriptor;
}

static bool open_device(DeviceWorker *worker, const OpenRequest *request, Error *err)
{
    BackendOptions options = { .owns_process = true,
                               .check = request->check,
                               .trap_nan = request->trap_nan,
                               .threads = request->threads,
                               .time_limit = request->time_limit,
                               .interrupt = &worker->mailbox->interrupt };
    /* The watchdog does not count the time in a launch's call, and this puts the kernel there. */
    if (request->time_limit > 0)
        os_process_unset("CUDA_LAUNCH_BLOCKING");
    PlatformSummary summary;
    worker->backend = request->type == DEVICE_GPU ? &cuda_backend : &cpu_backend;
    if (!worker->backend->enumerate(&options, &summary, err) ||
        !worker->backend->open(request->index, &options, &worker->device, err))
        return false;
    bool needs_watchdog = request->time_limit > 0 && worker->backend->runs_machine_code;
    return !needs_watchdog || watchdog_start(worker->backend, worker->device, request->time_limit,
                                             &worker->mailbox->verdict, &worker->watchdog, err);
}

static bool is_host_memory(const Region *slab)
{
    return slab->address >= IPC_HOST_BASE;
}

static bool attach(DeviceWorker *worker, Region *region, Error *err)
{
    const IpcMemoryOps *ipc_memory = worker->backend->ipc_memory;
    if (!is_host_memory(region)) {
        int descriptor = receive_descriptor(worker);
        bool ok = ipc_memory->attach(worker->device, descriptor, region, err);
        os_descriptor_close(descriptor);
        return ok;
    }
    region->host = os_ipc_memory_map(worker->host_memory, region->address - IPC_HOST_BASE,
                                     region->size, region->address);
    if (!region->host)
        return FAIL(err, ERROR_DEVICE_MEMORY, "the worker process cannot map the memory");
    if (!ipc_memory || ipc_memory->attach(worker->device, -1, region, err))
        return true;
    os_pages_free(region->host, region->size);
    return false;
}

static void detach(DeviceWorker *worker, Region *region)
{
    region->host = is_host_memory(region) ? (void *)region->address : NULL;
    if (worker->backend->ipc_memory)
        worker->backend->ipc_memory->detach(worker->device, region);
    if (region->host)
        os_pages_free(region->host, region->size);
}

static bool create(DeviceWorker *worker, ObjectRequest *request, Error *err)
{
    __auto_type code = &request->recipe.code;
    code->cubin = code->cubin ? writer_text(&worker->blob) : NULL;
    code->ptx = code->ptx ? writer_text(&worker->blob) + code->cubin_size : NULL;
    int descriptor = object_is_imported(request->recipe.kind) ? receive_descriptor(worker) : -1;
    request->recipe.import.descriptor = descriptor;
    bool ok = worker->backend->create(worker->device, &request->recipe, &request->object, err);
    os_descriptor_close(descriptor);
    return ok;
}

static bool lookup(DeviceWorker *worker, Symbol *symbol, Error *err)
{
    symbol->offsets = symbol->offsets ? (const uint32_t *)writer_text(&worker->blob) : NULL;
    symbol->name = writer_text(&worker->blob) + symbol->parameter_count * sizeof(uint32_t);
    return worker->backend->lookup(worker->device, symbol, err);
}

static bool submit(DeviceWorker *worker, SubmitRequest *request, Error *err)
{
    Command *first = (Command *)(request + 1);
    if (first->kind == COMMAND_UPLOAD || first->kind == COMMAND_DOWNLOAD)
        first->transfer.host = first + 1;
    bool ok =
        worker->watchdog
            ? watchdog_submit(worker->watchdog, first, request->count, &request->fault, err)
            : worker->backend->submit(worker->device, first, request->count, &request->fault, err);
    return ok && (first->kind != COMMAND_DOWNLOAD ||
                  worker->backend->wait(worker->device, WAIT_STREAM, first->stream, NULL, err));
}

static bool execute(DeviceWorker *worker, Request *request, Error *err)
{
    void *payload = request + 1;
    MapRequest *map = payload;
    WaitRequest *wait = payload;
    switch (request->kind) {
    case REQUEST_OPEN:
        return open_device(worker, payload, err);
    case REQUEST_ATTACH:
        return attach(worker, payload, err);
    case REQUEST_MAP:
        return worker->backend->map(worker->device, &map->region, map->is_host_writable, err);
    case REQUEST_REMAP:
        return worker->backend->remap(worker->device, payload, err);
    case REQUEST_ALIAS:
        return worker->backend->alias(worker->device, payload, err);
    case REQUEST_BLOB:
        writer_add(&worker->blob, (Bytes){ payload, request->size });
        return !worker->blob.failed || FAIL_NO_MEMORY(err);
    case REQUEST_CREATE:
        return create(worker, payload, err);
    case REQUEST_LOOKUP:
        return lookup(worker, payload, err);
    case REQUEST_QUERY:
        return worker->backend->query(worker->device, payload, err);
    case REQUEST_SUBMIT:
        return submit(worker, payload, err);
    case REQUEST_WAIT:
        return worker->backend->wait(worker->device, wait->kind, wait->object,
                                     wait->blocks ? NULL : &wait->done, err);
    default:
        return true;
    }
}

/* After a failure, only the requests that release something are still executed. */
static void serve_one(DeviceWorker *worker, Request *request, uint64_t end)
{
    Mailbox *mailbox = worker->mailbox;
    const ObjectRequest *object = (const ObjectRequest *)(request + 1);
    if (request->kind == REQUEST_DETACH) {
        detach(worker, (Region *)(request + 1));
    } else if (request->kind == REQUEST_UNMAP) {
        worker->backend->unmap(worker->device, (const Region *)(request + 1));
    } else if (request->kind == REQUEST_DESTROY) {
        if (worker->watchdog && object->recipe.kind == OBJECT_STREAM)
            watchdog_forget_stream(worker->watchdog, object->object);
        worker->backend->destroy(worker->device, object->recipe.kind, object->object);
    } else if (atomic_load(&mailbox->has_failed)) {
        if ((request->kind == REQUEST_ATTACH && !is_host_memory((Region *)(request + 1))) ||
            (request->kind == REQUEST_CREATE && object_is_imported(object->recipe.kind)))
            os_descriptor_close(receive_descriptor(worker));
    } else if (!execute(worker, request, &mailbox->failure)) {
        fflush(stdout);
        mailbox->failed_request = end;
        atomic_store(&mailbox->has_failed, true);
    }
    if (request->kind == REQUEST_CREATE || request->kind == REQUEST_LOOKUP ||
        atomic_load(&mailbox->has_failed))
        writer_free(&worker->blob);
    fflush(stdout);
}

/* Returns false if the parent has gone. */
static bool await_request(DeviceWorker *worker, uint64_t served)
{
    Mailbox *mailbox = worker->mailbox;
    for (uint64_t start = 0; atomic_load(&mailbox->posted) == served;) {
        start = start ? start : os_nanoseconds();
        if (spin_once(os_nanoseconds() - start))
            continue;
        atomic_store(&mailbox->worker_sleeps, true);
        if (atomic_load(&mailbox->posted) == served &&
            !os_channel_await(worker->channel, &worker->received))
            return false;
        atomic_store(&mailbox->worker_sleeps, false);
    }
    return true;
}

static void *serve(void *argument)
{
    DeviceWorker *worker = argument;
    Mailbox *mailbox = worker->mailbox;
    for (uint64_t served = 0; await_request(worker, served);) {
        Request *request = (Request *)(mailbox->ring + served % RING_SIZE);
        served += request_span(request->size);
        serve_one(worker, request, served);
        atomic_store(&mailbox->served, served);
        if (atomic_load(&mailbox->parent_sleeps) && atomic_exchange(&mailbox->parent_sleeps, false))
            os_channel_notify(worker->channel, -1);
    }
    return NULL;
}

/* Returns -1 where the parent's standard stream is closed. */
static int receive_startup_descriptor(OsChannel channel)
{
    int descriptor = -1;
    os_channel_await(channel, &descriptor);
    return descriptor;
}

int isolate_worker_main(void)
{
    static DeviceWorker worker = { .received = -1 };
    worker.channel = os_process_parent();
    worker.mailbox =
        os_ipc_memory_map(receive_startup_descriptor(worker.channel), 0, sizeof(Mailbox), 0);
    worker.host_memory = receive_startup_descriptor(worker.channel);
    os_descriptor_install(receive_startup_descriptor(worker.channel), fileno(stdout));
    os_descriptor_install(receive_startup_descriptor(worker.channel), fileno(stderr));
    os_process_pass_on_broken_pipes();
    OsThread thread;
    if (!worker.mailbox || !os_thread_start(&thread, STACK_SIZE, serve, &worker))
        return EXIT_FAILURE;
    os_process_end_with_parent();
}
