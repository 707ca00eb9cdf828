#include "compiler/helpers/task.h"

static void codec_task(Codec *codec, Task *task)
{
    CompileRequest *request = &task->request;
    codec_toolkit(codec, &task->toolkit);
    codec_bytes(codec, &task->preamble);
    codec_string(codec, &task->type_name);
    CODEC_NUMBER(codec, task->mentions_alignment);
    codec_bytes(codec, &request->source);
    codec_string(codec, &request->path);
    codec_string(codec, &request->folder);
    codec_strings(codec, &request->options, &request->option_count);
    codec_strings(codec, &request->instantiations, &request->instantiation_count);
    codec_string(codec, &request->arch);
    CODEC_NUMBER(codec, request->any_arch);
    CODEC_NUMBER(codec, request->is_built_in);
    CODEC_NUMBER(codec, request->unoptimised);
    CODEC_NUMBER(codec, request->part);
    CODEC_NUMBER(codec, request->is_for_lto);
    SourceHeader *headers = CODEC_ARRAY(codec, request->headers, request->header_count);
    for (size_t i = 0; i < request->header_count; i++) {
        codec_string(codec, &headers[i].name);
        codec_bytes(codec, &headers[i].text);
    }
}

void task_encode(Writer *out, const Task *task)
{
    codec_task(&(Codec){ .out = out }, (Task *)task);
}

bool task_decode(Task *task, Bytes bytes, Arena *arena)
{
    Codec decoder = { .in.rest = bytes, .arena = arena };
    *task = (Task){ 0 };
    codec_task(&decoder, task);
    return !decoder.in.failed;
}

/* The start of a reply. Unless the task failed, the encoded program follows. */
typedef struct {
    bool is_failure;
    ErrorKind kind;
    Bytes message, log;
} ReplyHeading;

static void codec_reply_heading(Codec *codec, ReplyHeading *heading)
{
    CODEC_NUMBER(codec, heading->is_failure);
    CODEC_NUMBER(codec, heading->kind);
    codec_bytes(codec, &heading->message);
    codec_bytes(codec, &heading->log);
}

void reply_encode(Writer *out, const OwnedProgram *owned, const Error *failure)
{
    ReplyHeading heading = { 0 };
    if (failure)
        heading = (ReplyHeading){ true, failure->kind, bytes_of(failure->message),
                                  bytes_of(owned ? owned->program.log : "") };
    codec_reply_heading(&(Codec){ .out = out }, &heading);
    if (!failure)
        program_encode(out, owned);
}

bool reply_is_failure(Bytes bytes)
{
    ReplyHeading heading = { 0 };
    codec_reply_heading(&(Codec){ .in.rest = bytes }, &heading);
    return heading.is_failure;
}

OwnedProgram *reply_decode(Bytes bytes, Bytes *log, Error *err)
{
    Codec decoder = { .in.rest = bytes };
    ReplyHeading heading = { 0 };
    codec_reply_heading(&decoder, &heading);
    *log = heading.log;
    if (heading.is_failure) {
        error_set(err, heading.kind, "%s", heading.message.data);
        return NULL;
    }
    OwnedProgram *owned = decoder.in.failed ? NULL : program_decode(decoder.in.rest);
    if (!owned)
        (void)FAIL_NO_MEMORY(err);
    return owned;
}
