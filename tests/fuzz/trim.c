/* The preprocessor, the reader of declarations, and the pass that leaves out host code. The input
 * is both the source and its header "a.h". */
#include "fuzz.h"

#include "compiler/trim/trim.h"

static size_t count_lines(Bytes text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\n';
    return count;
}

/* Pretends that NVRTC rejects one line after another. */
static void try_attempts(Trim *trim, const SourceSnapshot *snapshot)
{
    for (int line = 1; line < 8; line++) {
        CompileRequest request = snapshot->request;
        Bytes preamble;
        Error err;
        if (!trim_apply(trim, &request, &preamble, &err))
            return;
        require(count_lines(request.source) == count_lines(snapshot->request.source),
                "every line keeps its number");
        Writer notes = { 0 };
        trim_write_notes(trim, snapshot, &notes);
        writer_free(&notes);
        error_set(&err, ERROR_COMPILE, "(%d): error: identifier \"%s\" is undefined", line,
                  line % 2 ? "f" : "Buffer");
        trim_revise(trim, bytes_of(err.message), &err);
        trim_explain(trim, &err);
    }
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    char *text = strndup(data, size);
    SourceHeader header = { "a.h", bytes_of(text) };
    SourceSnapshot snapshot = { .request = { .source = bytes_of(text),
                                             .path = "",
                                             .arch = "sm_90",
                                             .headers = &header,
                                             .header_count = 1 },
                                .preamble = bytes_of("") };
    Trim *trim;
    Error err;
    trim_may_be_needed(&snapshot);
    if (trim_create(&snapshot, &(Toolkit){ 0 }, "Buffer", &trim, &err) &&
        trim_declarations(trim)->list.count)
        try_attempts(trim, &snapshot);
    trim_destroy(trim);
    free(text);
    return 0;
}
