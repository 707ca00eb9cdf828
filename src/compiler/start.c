/* Starts a compile: from a pack if one has it, and otherwise as a job for NVRTC. */
#include "compiler/jobs.h"
#include "compiler/source/absent.h"
#include "compiler/source/options.h"
#include "program/templates.h"

/* A dtype can make a template's argument a type whose header the source does not include. */
bool compile_job_start(Compiler *compiler, const CompileRequest *request, const char *type_name,
                       CompileJob **out, Error *err)
{
    Writer includes = { 0 }, text = { 0 };
    template_write_includes(&includes,
                            (StringList){ .items = (const char **)request->instantiations,
                                          .count = request->instantiation_count });
    CompileRequest completed = *request;
    if (includes.bytes.count) {
        writer_add(&text, request->source);
        writer_add(&text, writer_bytes(&includes));
        completed.source = writer_bytes(&text);
    }
    bool ok = ((!includes.failed && !text.failed) || FAIL_NO_MEMORY(err)) &&
              compile_job_start_as_given(compiler, &completed, type_name, out, err);
    writer_free(&includes);
    writer_free(&text);
    return ok;
}

/* A bake waits for each compile, so that the request is at hand for every architecture. */
static bool start_baked(Compiler *compiler, const CompileRequest *request, const char *type_name,
                        Identity *identity, CompileJob **out, Error *err)
{
    CompileJob *job;
    if (!compile_job_start(compiler, request, type_name, &job, err))
        return false;
    int toolkit = compile_job_toolkit_version(job);
    Program *program;
    if (compile_job_finish(job, &program, err) &&
        !bake_request(compiler, request, type_name, identity, (OwnedProgram *)program, toolkit,
                      err)) {
        program_destroy(program);
        return false;
    }
    return compile_job_settled(compiler, (OwnedProgram *)program, &identity->files, out, err);
}

static bool start_served(Compiler *compiler, const CompileRequest *request, const char *type_name,
                         Identity *identity, CompileJob **out, Error *err)
{
    Error lack;
    const PackEntry *entry =
        packs_choose(compiler_packs(compiler), identity->key, request, type_name, &lack);
    if (entry && !identity->unknowable) {
        OwnedProgram *program = packs_read_entry(entry, request, err);
        return program && compile_job_settled(compiler, program, &identity->files, out, err);
    }
    if (identity->missing_link)
        error_append(&lack, ", linked with the missing file %s", identity->missing_link);
    if (source_absent_path(request->source))
        return FAIL(err, ERROR_UNAVAILABLE, "%s, and its file is absent", lack.message);
    if (compile_job_start(compiler, request, type_name, out, err))
        return true;
    if (err->kind == ERROR_UNAVAILABLE && !entry)
        error_prepend(err, "%s. Bake it again, or install a compiler: ", lack.message);
    return false;
}

static bool names_include_folders(const CompileRequest *request)
{
    return request->link_count || option_last_value(request, "-I");
}

bool compiler_start_any(Compiler *compiler, const CompileRequest *request, const char *type_name,
                        CompileJob **out, Error *err)
{
    const Packs *packs = compiler_packs(compiler);
    *out = NULL;
    /* PTX that gpulua has rewritten differs from run to run, and a driver can assemble it. */
    if (!packs->is_in_use || (request->is_image && !request->link_count))
        return compile_job_start(compiler, request, type_name, out, err);

    Toolkit toolkit = { 0 };
    if (names_include_folders(request) && !compiler_toolkit(compiler, request, &toolkit, err) &&
        err->kind != ERROR_UNAVAILABLE)
        return false;
    Identity identity = { 0 };
    bool ok = identify_request(&identity, packs, &toolkit, request, type_name, err);
    if (ok && packs->bake_path && !identity.lacks_files)
        ok = start_baked(compiler, request, type_name, &identity, out, err);
    else if (ok)
        ok = start_served(compiler, request, type_name, &identity, out, err);
    identity_free(&identity);
    return ok;
}

bool compiler_start(Compiler *compiler, const CompileRequest *request, CompileJob **out, Error *err)
{
    return compiler_start_any(compiler, request, NULL, out, err);
}
