#include "maths/generator.h"

#include "base/bytes.h"
#include "base/embedded.h"
#include "base/hash.h"
#include "core/code/launch.h"
#include "core/order/work.h"
#include "maths/expression.h"

#include <stdio.h>

#define MOST_KEPT 512 /* kernels in the cache; past that, the oldest is dropped */
#define MOST_FILES 64

extern const EmbeddedFile maths_kernels[];

struct Generated {
    Module *module;        /* NULL for kernels that are not available */
    LoadedProgram *loaded; /* NULL until generate_finish */
    UT_hash_handle hh;
    unsigned char key[];
};

bool maths_is_interpreted(const Maths *maths)
{
    return !maths->stream->device->backend->runs_machine_code;
}

bool maths_is_baking(const Maths *maths)
{
    return compiler_packs(maths->stream->device->runtime->compiler)->bake_path != NULL;
}

bool maths_uses_packs(const Maths *maths)
{
    return compiler_packs(maths->stream->device->runtime->compiler)->is_in_use;
}

static void destroy(Generated *generated)
{
    if (generated->module)
        module_release(generated->module);
    free(generated);
}

static void drop(MathsCache *cache, Generated *generated)
{
    cache->drop_count++;
    // NOLINTNEXTLINE(*.NullDereference): the analyser loses track of uthash
    HASH_DEL(cache->generated, generated);
    destroy(generated);
}

void maths_cache_free(MathsCache *cache)
{
    while (cache->generated)
        // NOLINTNEXTLINE(*.Malloc): the analyser loses track of uthash
        drop(cache, cache->generated);
    spares_free(&cache->spare_lazy_arrays);
    LIST_FREE(cache->key);
    LIST_FREE(cache->buffers);
}

/* The key is a list of words. Static strings and built-in types are identified by their addresses.
 */

static uint64_t *add_text(uint64_t *key, const char *text)
{
    size_t length = strlen(text), words = length / sizeof *key + 1;
    key[words - 1] = 0;
    memcpy(key, text, length);
    return key + words;
}

static uint64_t *add_formula(uint64_t *key, const Formula *formula, const ValueId *inputs)
{
    *key++ =
        formula->operand_count << 2 | (formula->dual.result != NULL) << 1 | formula->is_from_script;
    key = add_text(key, formula->expression);
    if (formula->dual.result)
        key = mempcpy(key, &formula->dual, sizeof formula->dual);
    for (size_t i = 0; i < formula->operand_count; i++) {
        const Operand *operand = &formula->operands[i];
        uint64_t seen_as = operand->widened ? operand->widened->kind + 1 : 0;
        uint64_t word = seen_as << 16 | (uint64_t)operand->is_dual << 8 | inputs[i];
        bool is_letter = operand->name[0] && !operand->name[1]; /* most names are */
        *key++ = is_letter ? word | (uint64_t)(unsigned char)operand->name[0] << 32 : word;
        if (!is_letter)
            key = add_text(key, operand->name);
    }
    return key;
}

static uint64_t *add_plan(uint64_t *key, const FormulaPlan *plan)
{
    *key++ = plan->leaf_count << 40 | plan->step_count << 32 | (uint64_t)plan->width << 24 |
             (uint64_t)plan->shape.rank << 16 | (uint64_t)plan->output.access << 8 |
             plan->has_long_indices;
    for (size_t i = 0; i < plan->leaf_count; i++)
        *key++ = (uintptr_t)plan->leaves[i].type + plan->leaves[i].access;
    for (size_t i = 0; i < plan->step_count; i++) {
        const Lazy *lazy = plan->steps[i].lazy;
        *key++ = (uintptr_t)lazy->result.dtype + lazy->mode;
        key = add_formula(key, &lazy->formula, plan->steps[i].inputs);
    }
    return add_formula(key, plan->formula, plan->inputs);
}

/* No less than the bytes that the plan adds to a key. Only a script's strings can be long. */
static size_t plan_key_bound(const FormulaPlan *plan)
{
    enum { BUILT_IN_FORMULA_BYTES = 1024 };
    const Formula *formula = plan->formula;
    size_t bytes = (plan->step_count + 1) * BUILT_IN_FORMULA_BYTES +
                   3 * sizeof(uint64_t) * MAX(plan->leaf_count, formula->operand_count);
    if (!formula->is_from_script)
        return bytes;
    for (size_t i = 0; i < formula->operand_count; i++)
        bytes += strlen(formula->operands[i].name);
    return bytes + strlen(formula->expression);
}

/* Builds the recipe's key in cache->key. */
static bool make_key(MathsCache *cache, const Device *device, const Recipe *recipe)
{
    size_t bound = (3 + recipe->macro_count * 2) * sizeof(uint64_t) +
                   (recipe->plan ? plan_key_bound(recipe->plan) : 0);
    if (!LIST_RESERVE(cache->key, bound))
        return false;
    uint64_t *key = (uint64_t *)cache->key.items;
    *key++ = (uintptr_t)device;
    *key++ = (uintptr_t)recipe->file;
    *key++ = recipe->macro_count;
    for (size_t i = 0; i < recipe->macro_count; i++) {
        const KernelMacro *macro = &recipe->macros[i];
        *key++ = (uintptr_t)macro->name;
        *key++ = macro->text ? (uintptr_t)macro->text : (uint64_t)macro->number;
    }
    if (recipe->plan)
        key = add_plan(key, recipe->plan);
    cache->key.count = (size_t)((unsigned char *)key - cache->key.items);
    assert(cache->key.count <= bound);
    return true;
}

static bool start_compile(Device *device, const Recipe *recipe, Generated *generated, Error *err)
{
    char names[MOST_FILES][64];
    SourceHeader headers[MOST_FILES];
    size_t count = 0;
    for (const EmbeddedFile *file = maths_kernels; file->name && count < MOST_FILES;
         file++, count++) {
        snprintf(names[count], sizeof names[count], "gpulua_maths/%s", file->name);
        headers[count] = (SourceHeader){ names[count], { file->text, file->size } };
    }
    static const char *const no_contraction[] = { "--fmad=false" };
    const Formula *formula = recipe->plan ? recipe->plan->formula : NULL;
    Writer text = { 0 };
    recipe_write_source(&text, recipe);
    ModuleSource source = { .request = { .source = writer_bytes(&text),
                                         .path = "generated",
                                         .first_line = 1,
                                         .options = no_contraction,
                                         .option_count = formula && !formula->is_from_script,
                                         .headers = headers,
                                         .header_count = count },
                            .label = recipe->file,
                            .is_built_in = true,
                            .device = device };
    bool ok = (!text.failed || FAIL_NO_MEMORY(err)) &&
              module_start(device->runtime, &source, NULL, &generated->module, err);
    writer_free(&text);
    return ok;
}

/* Returns whether to go on without the kernels, which failed to start with this error. */
static bool can_do_without(const Maths *maths, const Recipe *recipe, bool is_optional, Error *err)
{
    if (err->kind != ERROR_UNAVAILABLE || !maths_uses_packs(maths))
        return false;
    recipe_name_in_error(recipe, err);
    return is_optional;
}

/* Makes the entry for the key in cache->key. One for kernels that are not available spares later
 * operations the search for a compiler. */
static bool add_to_cache(const Maths *maths, const Recipe *recipe, bool is_optional,
                         Generated **out, Error *err)
{
    MathsCache *cache = maths->cache;
    Generated *generated = calloc(1, sizeof *generated + cache->key.count);
    if (!generated)
        return FAIL_NO_MEMORY(err);
    if ((recipe->plan && !expression_check(recipe->plan->formula, err)) ||
        !(start_compile(maths->stream->device, recipe, generated, err) ||
          can_do_without(maths, recipe, is_optional, err))) {
        free(generated);
        return false;
    }
    /* An operation that has been interrupted may still be holding the oldest. */
    // NOLINTNEXTLINE(*.Malloc): the analyser loses track of uthash
    while (HASH_COUNT(cache->generated) >= MOST_KEPT && !cache->is_interrupted)
        drop(cache, cache->generated);
    memcpy(generated->key, cache->key.items, cache->key.count);
    // NOLINTNEXTLINE(*.Malloc): the analyser loses track of uthash
    HASH_ADD_KEYPTR(hh, cache->generated, generated->key, cache->key.count, generated);
    if (!HASH_ADDED(generated)) {
        destroy(generated);
        return FAIL_NO_MEMORY(err);
    }
    *out = generated->module ? generated : NULL;
    return true;
}

static bool start(const Maths *maths, const Recipe *recipe, bool is_optional, Generated **out,
                  Error *err)
{
    MathsCache *cache = maths->cache;
    if (!make_key(cache, maths->stream->device, recipe))
        return FAIL_NO_MEMORY(err);
    Generated *known;
    HASH_FIND(hh, cache->generated, cache->key.items, cache->key.count, known);
    *out = known && known->module ? known : NULL;
    if (*out || (known && is_optional))
        return true;
    if (known)
        drop(cache, known);
    return add_to_cache(maths, recipe, is_optional, out, err);
}

bool generate_start(const Maths *maths, const Recipe *recipe, Generated **out, Error *err)
{
    return start(maths, recipe, false, out, err);
}

bool generate_start_if_available(const Maths *maths, const Recipe *recipe, Generated **out,
                                 Error *err)
{
    return start(maths, recipe, true, out, err);
}

bool generate_finish(const Maths *maths, Generated *generated, const Formula *formula, Error *err)
{
    if (generated->loaded || module_main_program(generated->module, &generated->loaded, err))
        return true;
    if (err->kind == ERROR_COMPILE && formula)
        expression_explain(formula, err);
    drop(maths->cache, generated);
    return false;
}

bool generate(const Maths *maths, const Recipe *recipe, Generated **out, Error *err)
{
    return generate_start(maths, recipe, out, err) &&
           generate_finish(maths, *out, recipe->plan ? recipe->plan->formula : NULL, err);
}

bool generate_if_available(const Maths *maths, const Recipe *recipe, Generated **out, Error *err)
{
    return generate_start_if_available(maths, recipe, out, err) &&
           (!*out ||
            generate_finish(maths, *out, recipe->plan ? recipe->plan->formula : NULL, err));
}

bool generate_for_pack(const Maths *maths, const Recipe *recipe, Error *err)
{
    return generate(maths, recipe, &(Generated *){ NULL }, err);
}

bool generated_is_finished(const Generated *generated)
{
    return generated->loaded != NULL;
}

const KernelInfo *generated_kernel(const Generated *generated, size_t index)
{
    return &generated->loaded->program->kernels[index];
}

static bool list_buffers(const GeneratedLaunch *job, BufferList *buffers, Error *err)
{
    size_t count = 0, leaf_count = job->plan ? job->plan->leaf_count : 0;
    for (; count < COUNT_OF(job->buffers) && job->buffers[count]; count++)
        if (!buffer_prepare_write(job->buffers[count], err))
            return false;
    if (!LIST_RESERVE(*buffers, count + 1 + leaf_count))
        return FAIL_NO_MEMORY(err);
    for (buffers->count = 0; buffers->count < count; buffers->count++)
        buffers->items[buffers->count] = job->buffers[buffers->count];
    if (job->input)
        buffers->items[buffers->count++] = job->input;
    for (size_t i = 0; i < leaf_count; i++)
        if (job->plan->leaves[i].array)
            buffers->items[buffers->count++] = job->plan->leaves[i].array->buffer;
    return true;
}

bool generated_launch(const Maths *maths, Generated *generated, const GeneratedLaunch *job,
                      Error *err)
{
    MathsCache *cache = maths->cache;
    if (!list_buffers(job, &cache->buffers, err))
        return false;
    Function *function = &generated->loaded->functions[job->kernel];
    const KernelInfo *kernel = function->kernel;
    unsigned char bytes[MOST_ARGUMENT_BYTES];
    memset(bytes, 0, kernel->argument_size);
    size_t value_count =
        job->plan ? plan_store_arguments(job->plan, kernel, bytes) : kernel->parameter_count;
    for (size_t i = 0; i < value_count; i++)
        memcpy(bytes + kernel->parameters[i].offset, job->values[i],
               kernel->parameters[i].type->size);

    LaunchConfig config = { .threads = { job->threads, 1, 1 },
                            .shared = job->shared,
                            .block = { job->block ? job->block : BLOCK_THREADS, 1, 1 },
                            .has_threads = true,
                            .has_block = true,
                            .has_shared = true };
    cache->is_launching = true;
    bool ok = launch_submit(generated->module, function, &config,
                            &(LaunchArguments){ .bytes = bytes, .buffers = &cache->buffers },
                            maths->stream, maths->batched, err);
    cache->is_launching = false;
    return ok;
}
