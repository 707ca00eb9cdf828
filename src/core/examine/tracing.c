#include "core/examine/tracing.h"

static bool number_within(const char *what, Dim3 index, const char *whole, Dim3 size, uint64_t *out,
                          Error *err)
{
    *out = index.x + size.x * (index.y + (uint64_t)size.y * index.z);
    return (index.x < size.x && index.y < size.y && index.z < size.z) ||
           FAIL(err, ERROR_INVALID,
                "there is no %s (%u, %u, %u) in a %s of (%u, %u, %u); indices count from 0", what,
                index.x, index.y, index.z, whole, size.x, size.y, size.z);
}

bool examine_trace(const ExaminedLaunch *launch, Tracing *tracing, Error *err)
{
    Replica *replica = &tracing->replica;
    uint64_t block, thread;
    if (!replica_create(launch, REPLICA_TRACED, replica, err) ||
        !number_within("block", tracing->block, "grid", replica->launch.grid, &block, err) ||
        !number_within("thread", tracing->thread, "block", replica->launch.block, &thread, err))
        return false;
    TraceRequest request = { block, (uint32_t)thread, replica->probed.traced.items,
                             replica->probed.traced.count };
    MachineAccess access;
    if (!machine_trace(replica->machine, &replica->launch, &request, &tracing->trace, &access,
                       err)) {
        replica_explain(replica, &access, err);
        if (err->kind != ERROR_FAULT)
            return false;
        tracing->fault = strdup(err->message);
        if (!tracing->fault)
            return FAIL_NO_MEMORY(err);
    }
    return stores_name(replica, &tracing->trace, &tracing->stores, err);
}

void tracing_free(Tracing *tracing)
{
    named_stores_free(&tracing->stores);
    thread_trace_free(&tracing->trace);
    replica_free(&tracing->replica);
    free(tracing->fault);
    tracing->fault = NULL;
}
