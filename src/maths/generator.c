#include "maths/generator.h"

#include "base/bytes.h"
#include "base/embedded.h"
#include "base/hash.h"
#include "core/code/launch.h"
#include "core/memory/allocation.h"
#include "maths/expression.h"

#include <stdio.h>

#define MOST_KEPT 512 /* kernels in the cache; past that, the oldest is dropped */
#define MOST_FILES 64

extern const EmbeddedFile maths_kernels[];

struct Generated {
    Module *module;
    LoadedProgram *loaded;
    UT_hash_handle hh;
    unsigned char key[];
};

static void drop(MathsCache *cache, Generated *generated)
{
    cache->drop_count++;
    HASH_DEL(cache->generated, generated);
    module_release(generated->module);
    free(generated);
}

void maths_cache_free(MathsCache *cache)
{
    while (cache->generated)
        // NOLINTNEXTLINE(*.Malloc): the analyser loses track of uthash
        drop(cache, cache->generated);
    LIST_FREE(cache->key);
    LIST_FREE(cache->buffers);
}

static bool add_to_key(MathsCache *cache, const void *bytes, size_t size)
{
    if (!LIST_RESERVE(cache->key, cache->key.count + size))
        return false;
    memcpy(cache->key.items + cache->key.count, bytes, size);
    cache->key.count += size;
    return true;
}

/* Builds the recipe's key in cache->key. Static strings and built-in types are identified by their
 * addresses, whose unused low bit carries a flag. */
static bool make_key(MathsCache *cache, const Device *device, const Recipe *recipe)
{
    const Formula *formula = recipe->formula;
    const void *head[] = { device, recipe->file };
    cache->key.count = 0;
    bool ok = add_to_key(cache, head, sizeof head) &&
              add_to_key(cache, recipe->macros, recipe->macro_count * sizeof(KernelMacro)) &&
              (!formula || add_to_key(cache, formula->expression, strlen(formula->expression) + 1));
    if (ok && formula && formula->dual.result)
        ok = add_to_key(cache, &formula->dual, sizeof formula->dual);
    for (size_t i = 0; ok && formula && i < formula->operand_count; i++) {
        const Operand *operand = &formula->operands[i];
        uintptr_t kinds[] = { (uintptr_t)operand_type(operand) + !operand->array,
                              (uintptr_t)operand->widened + operand->is_dual };
        ok = add_to_key(cache, kinds, sizeof kinds) &&
             add_to_key(cache, operand->name, strlen(operand->name) + 1);
    }
    return ok;
}

static bool compile(Device *device, const Recipe *recipe, Generated *generated, Error *err)
{
    char names[MOST_FILES][64];
    SourceHeader headers[MOST_FILES];
    size_t count = 0;
    for (const EmbeddedFile *file = maths_kernels; file->name && count < MOST_FILES;
         file++, count++) {
        snprintf(names[count], sizeof names[count], "gpulua_maths/%s", file->name);
        headers[count] = (SourceHeader){ names[count], { file->text, file->size } };
    }
    Writer text = { 0 };
    recipe_write_source(&text, recipe);
    ModuleSource source = { .request = { .source = writer_bytes(&text),
                                         .path = "generated",
                                         .first_line = 1,
                                         .headers = headers,
                                         .header_count = count },
                            .label = recipe->file,
                            .device = device };
    bool ok = (!text.failed || FAIL_NO_MEMORY(err)) &&
              module_create(device->runtime, &source, &generated->module, err);
    writer_free(&text);
    if (ok)
        generated->loaded = generated->module->programs.items[0];
    else if (err->kind == ERROR_COMPILE && recipe->formula)
        expression_explain(recipe->formula, err);
    return ok;
}

bool generate(const Maths *maths, const Recipe *recipe, Generated **out, Error *err)
{
    MathsCache *cache = maths->cache;
    if (!make_key(cache, maths->stream->device, recipe))
        return FAIL_NO_MEMORY(err);
    HASH_FIND(hh, cache->generated, cache->key.items, cache->key.count, *out);
    if (*out)
        return true;

    Generated *generated = calloc(1, sizeof *generated + cache->key.count);
    if (!generated)
        return FAIL_NO_MEMORY(err);
    if ((recipe->formula && !expression_check(recipe->formula, err)) ||
        !compile(maths->stream->device, recipe, generated, err)) {
        free(generated);
        return false;
    }
    if (HASH_COUNT(cache->generated) == MOST_KEPT)
        drop(cache, cache->generated);
    memcpy(generated->key, cache->key.items, cache->key.count);
    // NOLINTNEXTLINE(*.Malloc): the analyser loses track of uthash
    HASH_ADD_KEYPTR(hh, cache->generated, generated->key, cache->key.count, generated);
    if (!HASH_ADDED(generated)) {
        module_release(generated->module);
        free(generated);
        return FAIL_NO_MEMORY(err);
    }
    *out = generated;
    return true;
}

const KernelInfo *generated_kernel(const Generated *generated, size_t index)
{
    return &generated->loaded->program->kernels[index];
}

static bool pack_arguments(const KernelInfo *kernel, const GeneratedLaunch *job,
                           unsigned char *bytes, BufferList *buffers)
{
    size_t operand_count = job->formula ? job->formula->operand_count : 0;
    size_t leading = kernel->parameter_count - operand_count;
    if (!LIST_RESERVE(*buffers, COUNT_OF(job->buffers) + operand_count))
        return false;
    memset(bytes, 0, kernel->argument_size);
    buffers->count = 0;
    for (size_t i = 0; i < COUNT_OF(job->buffers) && job->buffers[i]; i++)
        buffers->items[buffers->count++] = job->buffers[i];
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        const Parameter *parameter = &kernel->parameters[i];
        const Operand *operand = i < leading ? NULL : &job->formula->operands[i - leading];
        uint64_t address = 0;
        if (operand && operand->array) {
            address = array_address(operand->array);
            buffers->items[buffers->count++] = operand->array->buffer;
        }
        const void *value = !operand         ? job->values[i]
                            : operand->array ? (void *)&address
                                             : operand->number.bytes;
        memcpy(bytes + parameter->offset, value, parameter->type->size);
    }
    return true;
}

bool generated_launch(const Maths *maths, Generated *generated, const GeneratedLaunch *job,
                      Error *err)
{
    unsigned char bytes[4096];
    Function *function = &generated->loaded->functions[job->kernel];
    if (!pack_arguments(function->kernel, job, bytes, &maths->cache->buffers))
        return FAIL_NO_MEMORY(err);
    LaunchConfig config = { .threads = { job->threads, 1, 1 },
                            .shared = job->shared,
                            .block = { job->block ? job->block : BLOCK_THREADS, 1, 1 },
                            .has_threads = true,
                            .has_block = true,
                            .has_shared = true };
    return launch_submit(generated->module, function, &config,
                         &(LaunchArguments){ bytes, &maths->cache->buffers }, maths->stream,
                         maths->batched, err);
}

static int width_for(const Type *type, uint64_t address, int width)
{
    width = type->size & (type->size - 1) ? 1 : MIN(width, (int)MAX(PACK_BYTES / type->size, 1));
    while (width > 1 && address & ((size_t)width * type->size - 1))
        width /= 2;
    return width;
}

int pack_width(const Formula *formula, const Type *out_type, uint64_t out_address)
{
    int width = out_type ? width_for(out_type, out_address, PACK_BYTES) : PACK_BYTES;
    for (size_t i = 0; i < formula->operand_count; i++) {
        const Array *array = formula->operands[i].array;
        if (array)
            width = width_for(array->dtype, array_address(array), width);
    }
    return width;
}

bool arrays_overlap(const Array *a, const Array *b)
{
    uint64_t first = array_host_pointer(a), second = array_host_pointer(b);
    return first < second + array_bytes(b) && second < first + array_bytes(a);
}

bool array_like(const Array *model, Array *out, Error *err)
{
    *out = *model;
    out->offset = 0;
    if (!buffer_create(array_device(model), MEMORY_DEVICE, array_bytes(model), &out->buffer, err))
        return false;
    type_retain(out->dtype);
    return true;
}
