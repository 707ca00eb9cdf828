/* A .ptx file: its declarations, its bodies, and its kernels as the CPU device runs them. */
#include "fuzz.h"

#include "compiler/link/symbols.h"
#include "interpreter/texture.h"
#include "ptx/body.h"

#include <sys/time.h>

enum { ARRAY_SIZE = 1000, TEXTURE_SIDE = 3, LAUNCH_MICROSECONDS = 10000 };

/* What kernels are given, each in an allocation of its own so that ASan sees past its end. */
typedef struct {
    Machine *machine;
    uint64_t *array;
    MachineTexture texture;
    uint64_t values[3 + FACE_COUNT]; /* addresses and handles, which 64-bit words take in turn */
} Bench;

static volatile sig_atomic_t time_is_up;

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

static void on_timer(int signal)
{
    (void)signal;
    time_is_up = true;
}

/* Sets a timer on processor time, because libFuzzer uses the real-time one. 0 stops it. */
static void set_timer(int microseconds)
{
    time_is_up = false;
    sigaction(SIGPROF, &(struct sigaction){ .sa_handler = on_timer }, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = microseconds }, NULL);
}

static void bench_open(Bench *bench, bool check, Error *err)
{
    TextureFormat format = { .element = TYPE_FLOAT32,
                             .channels = 2,
                             .rank = 2,
                             .extents = { TEXTURE_SIDE, TEXTURE_SIDE, 1 },
                             .filter = FILTER_LINEAR,
                             .as_float = true };
    *bench = (Bench){ .array = calloc(1, ARRAY_SIZE),
                      .texture = { format, calloc(1, texture_size(&format)) } };
    MachineOptions options = { .check = check, .interrupt = &time_is_up };
    uint64_t *values = bench->values;
    require(bench->array && bench->texture.texels &&
                machine_create(&options, &bench->machine, err) &&
                machine_map(bench->machine, bench->array, ARRAY_SIZE, values, err) &&
                machine_add_texture(bench->machine, &bench->texture, &values[3], err),
            "a machine is set up");
    machine_mark_written(bench->machine, values[0], ARRAY_SIZE / 2);
    values[1] = values[0] + 256;
    values[2] = values[0] + 512;
}

static void bench_close(Bench *bench)
{
    machine_destroy(bench->machine);
    free(bench->texture.texels);
    free(bench->array);
}

/* A narrow parameter is most often a count. */
static void fill_arguments(const Bench *bench, const PtxFunction *entry, char *arguments)
{
    size_t next = 0;
    for (size_t i = 0; i < entry->parameter_count; i++) {
        const PtxVariable *parameter = &entry->parameters[i];
        for (size_t done = 0; done < parameter->size; done += 8) {
            size_t size = MIN(parameter->size - done, 8);
            uint64_t value = size < 8 ? 35 : bench->values[next++ % COUNT_OF(bench->values)];
            memcpy(arguments + parameter->offset + done, &value, size);
        }
    }
}

/* The first launch has whole warps, and the second a ragged one. */
static void run_kernel(const Bench *bench, MachineCode *code, const PtxFunction *entry, Error *err)
{
    MachineLaunch launch = { .grid = { 2, 1, 1 }, .argument_size = entry->parameter_size };
    MachineKernelInfo info;
    if (!machine_find_kernel(code, entry->name, &launch.kernel, &info, err))
        return;
    char *arguments = calloc(1, entry->parameter_size + 1);
    require(arguments != NULL, "the arguments fit in memory");
    fill_arguments(bench, entry, arguments);
    launch.arguments = arguments;
    for (int ragged = 0; ragged < 2; ragged++) {
        MachineAccess access;
        launch.block = ragged ? (Dim3){ 7, 5, 1 } : (Dim3){ 64, 1, 1 };
        launch.dynamic_shared = ragged ? 6 : 256;
        launch.cooperative = !ragged;
        set_timer(LAUNCH_MICROSECONDS);
        machine_launch(bench->machine, &launch, &access, err);
        set_timer(0);
    }
    free(arguments);
}

static void run_kernels(const PtxModule *module, bool check, Error *err)
{
    Bench bench;
    bench_open(&bench, check, err);
    MachineCode *code;
    if (machine_load(bench.machine, module->source.data, module->source.size, &code, err)) {
        for (size_t i = 0; i < module->functions.count; i++)
            run_kernel(&bench, code, module->functions.items[i], err);
        machine_unload(code);
    }
    bench_close(&bench);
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
        run_kernels(&module, size % 2, &err);
    ptx_module_free(&module);
    program_destroy(program);
    return 0;
}
