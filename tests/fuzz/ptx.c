/* A .ptx file: its declarations, its bodies, and its translation for the CPU device. */
#include "fuzz.h"

#include "compiler/link/symbols.h"
#include "interpreter/interpreter.h"
#include "ptx/body.h"

#include <ctype.h>

/* A module may well ask for gigabytes, which libFuzzer would take for a runaway allocation. */
static bool has_large_variable(const PtxModule *module)
{
    for (size_t i = 0; i < module->variables.count; i++)
        if (module->variables.items[i]->space == PTX_GLOBAL &&
            module->variables.items[i]->size > MIB)
            return true;
    return false;
}

static void read_bodies(const PtxModule *module, Error *err)
{
    for (size_t i = 0; i < module->functions.count; i++) {
        const PtxFunction *function = module->functions.items[i];
        PtxBody body;
        if (function->body.size && ptx_body_read(&body, module, function, err))
            ptx_body_free(&body);
    }
}

static void translate(const Program *program, bool check, Error *err)
{
    Machine *machine;
    require(machine_create(&(MachineOptions){ .check = check }, &machine, err),
            "a machine is created");
    MachineCode *code;
    if (machine_load(machine, program->ptx.data, program->ptx.size, &code, err)) {
        MachineKernel *kernel;
        MachineKernelInfo info;
        for (size_t i = 0; i < program->kernel_count; i++)
            machine_find_kernel(code, program->kernels[i].symbol, &kernel, &info, err);
        machine_unload(code);
    }
    machine_destroy(machine);
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '%' || c == '$';
}

/* A name, a number or one modifier with its dot; else a single character. */
static Bytes random_word(Bytes text, unsigned *seed)
{
    const char *first = text.data + (size_t)rand_r(seed) % text.size, *end = first + 1;
    while ((is_in_word(*first) || *first == '.') && end < bytes_end(text) && is_in_word(*end))
        end++;
    while (first > text.data && is_in_word(*first) && (is_in_word(first[-1]) || first[-1] == '.'))
        first--;
    return bytes_between(first, end);
}

/* Few changes to single bytes get past the reader, so most mutations exchange whole words. */
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t max_size, unsigned seed)
{
    static const char others[] = "0 1 31 32 64 255 65536 2147483647 4294967295 4294967296 "
                                 "9223372036854775808 _ %p1 %rs1 %r1 "
                                 "%rd1 %f1 .pred .b8 .b16 .b32 .b64 .b128 .u8 .u16 .s8 .s32 .s64 "
                                 ".f16 .f16x2 .bf16 .tf32 .f32 "
                                 ".f64 .v2 .v4 .v8 .reg .param .local .shared .const .global "
                                 ".texref .extern .func .x .b0 .h1";
    if (!size || rand_r(&seed) % 3 == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    Bytes text = { data, size }, old = random_word(text, &seed);
    Bytes word = random_word(rand_r(&seed) % 2 ? text : bytes_of(others), &seed);
    Writer out = { 0 };
    writer_add(&out, bytes_between(data, rand_r(&seed) % 4 ? old.data : bytes_end(old)));
    writer_add(&out, word);
    writer_add(&out, bytes_between(bytes_end(old), bytes_end(text)));
    size = MIN(out.bytes.count, max_size);
    memcpy(data, writer_bytes(&out).data, size);
    writer_free(&out);
    return size;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Bytes image = { data, size };
    Program *program;
    Error err;
    if (is_cubin(image) || !program_from_image(image, "fuzz.ptx", &program, &err))
        return 0;
    PtxModule module;
    require(program_read_ptx(program, &module, &err), "PTX that was read once is read again");
    symbols_check_alone(&module, &err);
    read_bodies(&module, &err);
    if (!has_large_variable(&module))
        translate(program, size % 2, &err);
    ptx_module_free(&module);
    program_destroy(program);
    return 0;
}
