#include "compiler/helpers/helper.h"

#include "compiler/helpers/invocation.h"
#include "compiler/link/linker.h"
#include "compiler/reflect/layout_probes.h"
#include "os/pages.h"
#include "os/process.h"

#include <errno.h>

/* NULL except in a helper process. In a host's process a precompiled header would take hundreds of
 * megabytes, and any other user of NVRTC there could invalidate it. */
static Precompiled *precompiled;

/* Each round of probes can reveal more structs that are only pointed to. */
enum { MAX_PROBE_ROUNDS = 16 };

/* NVRTC puts its current folder in front of a relative path. That folder is no part of the cache's
 * key, and messages made from line info should name the file as diagnostics do. */
static void restore_relative_path(OwnedProgram *owned, const char *path)
{
    char *absolute = os_path_is_absolute(path) ? NULL : os_path_absolute(path);
    const char *quoted = absolute ? arena_format(&owned->arena, "\"%s\"", absolute) : NULL;
    Bytes *ptx = &owned->program.ptx;
    char *start = quoted ? strstr(ptx->data, quoted) : NULL;
    if (start && strlen(absolute) > strlen(path)) {
        size_t excess = strlen(absolute) - strlen(path);
        memmove(start + 1, start + 1 + excess, (size_t)(bytes_end(*ptx) - start) - excess);
        ptx->size -= excess;
    }
    free(absolute);
}

static bool make_code(Invocation invocation, OwnedProgram *owned, Error *err)
{
    if (!invocation_run(&invocation, bytes_of(""), owned, err))
        return false;
    restore_relative_path(owned, invocation.task->request.path);
    if (!invocation.task->request.is_for_lto || !owned->program.cubin.size)
        return true;

    /* One run of NVRTC gives either LTO IR or PTX. The link's checks and mod:ptx() need the PTX as
     * well, so the LTO IR takes a second run. */
    const Program plain = owned->program;
    invocation.makes_lto_ir = true;
    invocation.precompiled = NULL;
    if (!invocation_run(&invocation, bytes_of(""), owned, err))
        return false;
    owned->program = plain;
    return true;
}

static bool compile_with_probes(const Invocation *invocation, Probes *probes, OwnedProgram *owned,
                                Error *err)
{
    bool ok;
    do {
        Writer epilogue = { 0 };
        layout_probes_write(probes, &epilogue);
        ok = epilogue.failed ? FAIL_NO_MEMORY(err)
                             : invocation_run(invocation, writer_bytes(&epilogue), owned, err);
        writer_free(&epilogue);
    } while (!ok && layout_probes_retreat(probes, owned->program.log));
    return ok;
}

/* Takes the PTX and the log out of a program that was compiled with -G. Then either adds the probes
 * that are still needed, or reads the signatures into the program. */
static bool read_debug_info(DebugInfo info, Probes *probes, bool may_probe, OwnedProgram *owned,
                            Error *err)
{
    PtxModule module;
    owned->program.log = "";
    if (!program_read_ptx(&owned->program, &module, err))
        return false;
    owned->program.ptx = bytes_of("");
    Dwarf dwarf = { 0 };
    info.module = &module;
    info.dwarf = &dwarf;
    info.instantiated = owned->program.instantiated;
    info.instantiated_count = owned->instantiated_count;
    size_t probe_count = probes->list.count;
    bool ok = dwarf_read(&dwarf, &module, err);
    if (ok) {
        layout_probes_note_results(probes, &dwarf);
        ok = !may_probe || layout_probes_extend(probes, &info) || FAIL_NO_MEMORY(err);
    }
    ok = ok && (probes->list.count > probe_count || signatures_read(owned, &info, err));
    dwarf_free(&dwarf);
    ptx_module_free(&module);
    return ok;
}

static bool make_signatures(const Invocation *invocation, OwnedProgram *owned, Error *err)
{
    const Task *task = invocation->task;
    char *source_path = os_path_absolute(task->request.path);
    bool ok = source_path || errno != ENOMEM || FAIL_NO_MEMORY(err);
    DebugInfo info = { .toolkit = &task->toolkit, .source_path = source_path };
    Probes probes = { .type_name = task->type_name, .wants_alignments = task->mentions_alignment };
    for (int round = 1; ok; round++) {
        size_t probe_count = probes.list.count;
        ok = compile_with_probes(invocation, &probes, owned, err) &&
             read_debug_info(info, &probes, round < MAX_PROBE_ROUNDS, owned, err);
        if (probes.list.count == probe_count)
            break;
    }
    free(source_path);
    layout_probes_free(&probes);
    return ok;
}

/* If the channel has closed, sending the reply will find that out. */
static void start_clock(OsChannel channel, TaskHeading heading)
{
    if (heading.is_timed)
        os_channel_send(channel, "", TASK_STARTED);
}

static bool perform(OsChannel channel, TaskHeading heading, Bytes encoded, OwnedProgram *owned,
                    Error *err)
{
    TaskKind kind = heading.kind;
    if (strncmp(heading.version, GPULUA_VERSION, sizeof heading.version) != 0)
        return FAIL(err, ERROR_UNAVAILABLE,
                    "the helper is gpulua " GPULUA_VERSION
                    ", and must be of the library's version, %.16s",
                    heading.version);
    if (kind == TASK_LINK) {
        start_clock(channel, heading);
        return linker_run(encoded, owned, err);
    }
    Task task;
    Invocation invocation = { .task = &task,
                              .kind = kind,
                              .precompiled = heading.may_precompile ? precompiled : NULL };
    if (!task_decode(&task, encoded, &owned->arena))
        return FAIL_NO_MEMORY(err);
    if (precompiled)
        precompiled->identity = task.toolkit.identity;
    if (!nvrtc_load(&invocation.nvrtc, &task.toolkit, err))
        return false;
    start_clock(channel, heading);
    return kind == TASK_SIGNATURES ? make_signatures(&invocation, owned, err)
                                   : make_code(invocation, owned, err);
}

/* Performs the task and sends the reply. If `refusal` is set, replies with that error instead. */
static bool answer(OsChannel channel, TaskHeading heading, Bytes encoded, const Error *refusal)
{
    Error err;
    OwnedProgram *owned = program_create();
    const Error *failure = refusal;
    if (!refusal &&
        !(owned ? perform(channel, heading, encoded, owned, &err) : FAIL_NO_MEMORY(&err)))
        failure = &err;
    Writer reply = { 0 };
    reply_encode(&reply, owned, failure);
    bool sent = heading.kind == TASK_WARM_UP ||
                (!reply.failed && os_channel_send(channel, reply.bytes.items, reply.bytes.count));
    writer_free(&reply);
    program_free(owned);
    return sent;
}

static bool serve_one(OsChannel channel, const Error *refusal)
{
    char *heading = NULL, *task = NULL;
    size_t size;
    bool ok = os_channel_receive(channel, &heading, &size) && size == sizeof(TaskHeading) &&
              os_channel_receive(channel, &task, &size) &&
              answer(channel, *(TaskHeading *)heading, (Bytes){ task, size }, refusal);
    free(heading);
    free(task);
    return ok;
}

static void *serve(void *argument)
{
    OsChannel channel = (OsChannel)(intptr_t)argument;
    while (serve_one(channel, NULL))
        continue;
    os_channel_close(channel);
    return NULL;
}

static void *do_nothing(void *argument)
{
    return argument;
}

bool helper_thread_start(OsThread *thread, OsChannel channel, Error *err)
{
    if (os_thread_start(thread, NVRTC_STACK_SIZE, serve, (void *)(intptr_t)channel))
        return true;
    /* The system gives the same error for too many threads as for too little memory. Trying a small
     * stack tells them apart. */
    if (!os_thread_start(thread, MIB, do_nothing, NULL))
        return FAIL(err, ERROR_SYSTEM,
                    "cannot start a thread for the compiler: " PROCESS_LIMIT_HINT);
    os_thread_join(*thread);
    return FAIL(
        err, ERROR_SYSTEM,
        "cannot start a thread for the compiler: there is no memory for its stack of %zu MiB",
        NVRTC_STACK_SIZE / MIB);
}

int compiler_helper_main(void)
{
    static Precompiled only_one;
    OsChannel parent = os_process_parent();
    only_one.parent = parent;
    precompiled = &only_one;
    os_keep_freed_memory();
    OsThread thread;
    Error refusal;
    while (!helper_thread_start(&thread, parent, &refusal))
        if (!serve_one(parent, &refusal))
            return EXIT_FAILURE;
    os_process_await_parents_end();
    pch_remove_drafts(os_process_id());
    os_process_end_with_parent();
}
