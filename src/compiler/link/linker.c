#include "compiler/link/linker.h"

#include "compiler/link/jitlink.h"
#include "compiler/link/join.h"
#include "compiler/source/request.h"
#include "os/file.h"
#include "program/binary.h"
#include "program/describe.h"
#include "program/names.h"

typedef struct {
    const Input *input;
    OwnedProgram *owned; /* NULL for machine code that nvJitLink could not unpack */
    PtxModule ptx;       /* empty for machine code */
    bool is_renamed;     /* nvJitLink is given its PTX, with the clashing names changed */
} OpenedInput;

typedef struct {
    LinkTask task;
    OpenedInput *parts, *parts_end;
    Symbols symbols;
    Symbols kept; /* the symbols that nvJitLink left in the cubin */
    bool makes_cubin;
    bool hides_definitions; /* some input may define symbols that the table lacks */
    bool lacks_runtime;     /* some input calls the device runtime, and none provides it */
    OwnedProgram result;    /* points into the parts; the whole link allocates from its arena */
    LIST(KernelInfo) kernels;
    LIST(GlobalInfo) globals;
    Writer log; /* each warning starts with a newline */
} Linker;

static bool has_ptx(const Input *input)
{
    return input->kind == INPUT_SOURCE || input->kind == INPUT_PTX;
}

static SymbolStatus status_in(const Linker *linker, const OpenedInput *part, const char *symbol)
{
    return symbols_status(&linker->symbols, part->input, symbol);
}

static bool open_image(OpenedInput *part, Bytes image, Error *err)
{
    Program *program;
    bool ok = program_from_image(image, part->input->name, &program, err);
    part->owned = (OwnedProgram *)program;
    return ok;
}

static bool open_ptx(Linker *linker, OpenedInput *part, Error *err)
{
    const Input *input = part->input;
    if (input->kind == INPUT_PTX && !open_image(part, input->contents, err))
        return false;
    if (input->kind == INPUT_SOURCE)
        part->owned = program_decode(input->contents);
    if (!part->owned)
        return FAIL_NO_MEMORY(err);
    /* A source has no cubin if NVRTC does not know the GPU. nvJitLink will not know it either. */
    linker->makes_cubin &= input->kind == INPUT_PTX || part->owned->program.cubin.size;
    return program_read_ptx(&part->owned->program, &part->ptx, err) &&
           symbols_add_ptx(&linker->symbols, input, &part->ptx, err);
}

/* Records why the CPU device cannot run the result, as the input's name followed by `predicate`.
 * Fails if the link makes no cubin either. */
static bool require_gpu(Linker *linker, const Input *input, const char *predicate, Error *err)
{
    const char *reason = arena_format(&linker->result.arena, "%s %s", input->name, predicate);
    linker->result.program.needs_gpu = reason;
    if (!reason)
        return FAIL_NO_MEMORY(err);
    return linker->makes_cubin ||
           FAIL(err, ERROR_COMPILE,
                "%s, which needs a GPU: the CPU device runs only PTX, and compiling for %s gives "
                "no machine code. To compile it anyway, give an architecture such as "
                "arch = \"sm_90\"",
                reason, linker->task.arch);
}

/* Some releases of nvJitLink crash on a file that is not of the kind that they are told. */
static bool check_magic(const Input *input, Error *err)
{
    static const char *const magic[] = {
        [INPUT_CUBIN] = MAGIC_ELF,  [INPUT_LTO_IR] = MAGIC_LTO_IR,   [INPUT_FATBIN] = MAGIC_FATBIN,
        [INPUT_OBJECT] = MAGIC_ELF, [INPUT_ARCHIVE] = MAGIC_ARCHIVE,
    };
    return starts_with(input->contents.data, magic[input->kind]) ||
           FAIL(err, ERROR_INVALID,
                "cannot link %s: its contents are not the kind of file that its suffix names",
                input->name);
}

static bool open_machine_code(Linker *linker, OpenedInput *part, Error *err)
{
    const Input *input = part->input;
    if (!check_magic(input, err) || !require_gpu(linker, input, "is machine code", err))
        return false;
    /* Linking any other kind by itself gives a cubin, whose symbols can be read. If that fails
     * because the input is at fault, the real link will say why. */
    LinkTask alone = linker->task;
    alone.inputs = input;
    alone.input_count = 1;
    Bytes cubin = input->kind == INPUT_CUBIN ? input->contents : bytes_of("");
    if (!cubin.size && !jitlink_link(&alone, true, &linker->result.arena, &cubin, err))
        return true;
    return open_image(part, cubin, err) && symbols_add_cubin(&linker->symbols, input, cubin, err);
}

/* Marks for renaming each input that has a clashing local of the global's name. A device finds a
 * variable by its name alone, and a reload must be able to find every variable that is not
 * const. */
static bool rename_if_clashing(Linker *linker, const GlobalInfo *global, Error *err)
{
    for (OpenedInput *part = linker->parts; !global->is_const && part < linker->parts_end; part++) {
        if (!status_in(linker, part, global->symbol).is_clashing_local)
            continue;
        if (!has_ptx(part->input))
            return FAIL(
                err, ERROR_COMPILE,
                "cannot link %s: its static '%s' has the same name as a variable "
                "of another input. Rename one of them, or link the file's source or PTX instead",
                part->input->name, global->name);
        part->is_renamed = true;
    }
    return true;
}

static bool choose_renamed(Linker *linker, Error *err)
{
    for (const OpenedInput *part = linker->parts; part < linker->parts_end; part++)
        for (size_t i = 0; part->owned && i < part->owned->program.global_count; i++)
            if (!rename_if_clashing(linker, &part->owned->program.globals[i], err))
                return false;
    return true;
}

static bool open_parts(Linker *linker, Error *err)
{
    const LinkTask *task = &linker->task;
    linker->parts = arena_alloc(&linker->result.arena, task->input_count, sizeof(OpenedInput));
    if (!linker->parts)
        return FAIL_NO_MEMORY(err);
    linker->parts_end = linker->parts + task->input_count;
    linker->makes_cubin = starts_with(task->arch, "sm_");
    for (size_t i = 0; i < task->input_count; i++) {
        OpenedInput *part = &linker->parts[i];
        part->input = &task->inputs[i];
        bool ok = has_ptx(part->input) ? open_ptx(linker, part, err)
                                       : open_machine_code(linker, part, err);
        if (!ok)
            return false;
        /* Unpacking LTO IR optimises it, which removes all but its kernels and variables. */
        linker->hides_definitions |= !part->owned || part->input->kind == INPUT_LTO_IR;
    }
    return choose_renamed(linker, err);
}

static bool check_symbols(Linker *linker, Error *err)
{
    Program *program = &linker->result.program;
    const Input *launcher = symbols_runtime_user(&linker->symbols, &linker->lacks_runtime);
    program->launches_kernels = launcher != NULL;
    if (launcher &&
        !require_gpu(linker, launcher,
                     "launches a kernel, or calls the CUDA runtime, from device code", err))
        return false;
    if (linker->hides_definitions || symbols_check_resolved(&linker->symbols, err))
        return true;
    if (!linker->task.may_be_library)
        return false;
    linker->makes_cubin = false;
    program->unresolved = arena_format(&linker->result.arena, "%s", err->message);
    return program->unresolved || FAIL_NO_MEMORY(err);
}

static bool join_ptx(Linker *linker, Error *err)
{
    Join join = { .symbols = &linker->symbols };
    for (const OpenedInput *part = linker->parts; part < linker->parts_end; part++)
        if (has_ptx(part->input))
            join_add(&join, part->input, &part->ptx);
    linker->result.program.ptx = writer_finish_bytes(&join.text, &linker->result.arena);
    return linker->result.program.ptx.data || FAIL_NO_MEMORY(err);
}

static bool has_lto_ir(const OpenedInput *part)
{
    return part->input->kind == INPUT_LTO_IR ||
           (part->owned && part->owned->lto_ir.size && !part->is_renamed);
}

/* LTO drops a function if only inputs outside LTO call it. So if such an input uses a symbol
 * from inside, this logs a warning and returns false. */
static bool can_optimise(Linker *linker)
{
    for (const OpenedInput *user = linker->parts; user < linker->parts_end; user++) {
        for (const OpenedInput *definer = linker->parts; definer < linker->parts_end; definer++) {
            if (has_lto_ir(user) || !has_lto_ir(definer) ||
                !symbols_connect(&linker->symbols, user->input, definer->input))
                continue;
            writer_format(&linker->log,
                          "\n%s: warning: -dlto is not applied, because %s is outside link-time "
                          "optimisation and uses a symbol that this source defines",
                          definer->input->name, user->input->name);
            return false;
        }
    }
    return true;
}

/* Returns what nvJitLink is given for the part. Its contents are NULL if memory ran out. */
static Input code_of(Linker *linker, const OpenedInput *part, bool optimises)
{
    Input code = *part->input;
    if (part->is_renamed) {
        code.kind = INPUT_PTX;
        code.contents =
            join_rename(&linker->symbols, part->input, &part->ptx, &linker->result.arena);
    } else if (code.kind == INPUT_PTX) {
        code.contents = part->owned->program.ptx;
    } else if (code.kind == INPUT_SOURCE) {
        code.kind = optimises && has_lto_ir(part) ? INPUT_LTO_IR : INPUT_CUBIN;
        code.contents = code.kind == INPUT_CUBIN ? part->owned->program.cubin : part->owned->lto_ir;
    }
    return code;
}

static bool read_device_runtime(const Toolkit *toolkit, Input *out, Error *err)
{
    if (!*toolkit->device_runtime)
        return FAIL(err, ERROR_UNAVAILABLE,
                    "a kernel that launches kernels needs libcudadevrt.a, and there is none beside "
                    "%s. Add its path to link = { ... }, or set GPULUA_CUDA_HOME (in a host, "
                    "cuda_home) to a complete toolkit",
                    toolkit->library);
    *out = (Input){ .name = toolkit->device_runtime, .kind = INPUT_ARCHIVE };
    return os_file_read(out->name, COMPILER_MAX_SOURCE, (char **)&out->contents.data,
                        &out->contents.size, err);
}

static bool link_cubin(Linker *linker, Error *err)
{
    Program *program = &linker->result.program;
    Arena *arena = &linker->result.arena;
    size_t count = linker->task.input_count;
    Input *inputs = arena_alloc(arena, count + 1, sizeof *inputs);
    if (!inputs)
        return FAIL_NO_MEMORY(err);
    bool optimises = can_optimise(linker);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = code_of(linker, &linker->parts[i], optimises);
        if (!inputs[i].contents.data)
            return FAIL_NO_MEMORY(err);
    }
    LinkTask task = linker->task;
    task.inputs = inputs;
    task.input_count += linker->lacks_runtime;
    bool ok = (!linker->lacks_runtime || read_device_runtime(&task.toolkit, &inputs[count], err)) &&
              jitlink_link(&task, false, arena, &program->cubin, err);
    free((char *)inputs[count].contents.data);
    return ok && symbols_add_cubin(&linker->kept, linker->task.inputs, program->cubin, err);
}

/* Whether the result has this part's definition of the symbol, and it can be found by its name. */
static bool is_in_result(const Linker *linker, const OpenedInput *part, const char *symbol)
{
    for (const OpenedInput *other = linker->parts; other < linker->parts_end; other++)
        if (!other->is_renamed && status_in(linker, other, symbol).is_clashing_local)
            return false;
    return (!linker->makes_cubin || symbols_status(&linker->kept, part->input, symbol).exists) &&
           !status_in(linker, part, symbol).is_overridden;
}

static bool add_global(Linker *linker, const OpenedInput *part, GlobalInfo global)
{
    const Input *input = part->input;
    SymbolStatus status = status_in(linker, part, global.symbol);
    if (status.is_local)
        global.owner = input->number;
    if (part->is_renamed && status.is_clashing_local)
        global.symbol =
            arena_format(&linker->result.arena, "%s" OWN_NAME_SUFFIX, global.symbol, input->number);
    return global.symbol &&
           (!is_in_result(linker, part, global.symbol) || LIST_PUSH(linker->globals, global));
}

static bool add_contents(Linker *linker, const OpenedInput *part)
{
    const Program *program = &part->owned->program;
    if (part == linker->parts) {
        linker->result.program.instantiated = program->instantiated;
        linker->result.instantiated_count = part->owned->instantiated_count;
        linker->result.program.templates = program->templates;
        linker->result.program.template_count = program->template_count;
    }
    linker->result.program.prints |= program->prints;
    if (*program->log)
        writer_format(&linker->log, "\n%s", program->log);
    for (size_t i = 0; i < program->kernel_count; i++) {
        const char *symbol = program->kernels[i].symbol;
        bool is_private =
            symbol_is_nvccs_static(symbol) || status_in(linker, part, symbol).is_clashing_local;
        if (!is_private && is_in_result(linker, part, symbol) &&
            !LIST_PUSH(linker->kernels, program->kernels[i]))
            return false;
    }
    for (size_t i = 0; i < program->global_count; i++)
        if (!add_global(linker, part, program->globals[i]))
            return false;
    return true;
}

static bool list_contents(Linker *linker, Error *err)
{
    Program *program = &linker->result.program;
    for (const OpenedInput *part = linker->parts; part < linker->parts_end; part++)
        if (part->owned && !add_contents(linker, part))
            return FAIL_NO_MEMORY(err);
    program->kernels = linker->kernels.items;
    program->kernel_count = linker->kernels.count;
    program->globals = linker->globals.items;
    program->global_count = linker->globals.count;
    const char *log = writer_text(&linker->log);
    program->log = log + (*log == '\n');
    return !linker->log.failed || FAIL_NO_MEMORY(err);
}

/* Works out each kernel's USES_ flags again, since it may call functions of other inputs. */
static bool update_uses(Linker *linker, Error *err)
{
    const Program *program = &linker->result.program;
    PtxModule joined;
    if (!program->ptx.size)
        return true;
    if (!program_read_ptx(program, &joined, err))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < linker->kernels.count; i++) {
        KernelInfo *kernel = &linker->kernels.items[i];
        const PtxFunction *entry = ptx_symbol_named(&joined, kernel->symbol).function;
        ok = !entry || describe_uses(&joined, entry, &kernel->uses);
    }
    ptx_module_free(&joined);
    return ok || FAIL_NO_MEMORY(err);
}

/* The result points into the parts, which are about to be freed. Encoding it makes a deep copy. */
static bool copy_result(const Linker *linker, OwnedProgram *owned, Error *err)
{
    Writer encoded = { 0 };
    program_encode(&encoded, &linker->result);
    bool ok = !encoded.failed && program_decode_into(owned, writer_bytes(&encoded));
    writer_free(&encoded);
    return ok || FAIL_NO_MEMORY(err);
}

static void free_linker(Linker *linker)
{
    symbols_free(&linker->symbols);
    symbols_free(&linker->kept);
    for (OpenedInput *part = linker->parts; part != linker->parts_end; part++) {
        ptx_module_free(&part->ptx);
        program_free(part->owned);
    }
    LIST_FREE(linker->kernels);
    LIST_FREE(linker->globals);
    writer_free(&linker->log);
    arena_free(&linker->result.arena);
}

bool linker_run(Bytes task, OwnedProgram *owned, Error *err)
{
    Linker linker = { 0 };
    bool ok = (link_task_decode(&linker.task, task, &linker.result.arena) || FAIL_NO_MEMORY(err)) &&
              open_parts(&linker, err) && check_symbols(&linker, err) && join_ptx(&linker, err) &&
              (!linker.makes_cubin || link_cubin(&linker, err)) && list_contents(&linker, err) &&
              update_uses(&linker, err) && copy_result(&linker, owned, err);
    free_linker(&linker);
    return ok;
}
