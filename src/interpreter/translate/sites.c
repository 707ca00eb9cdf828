/* Finds the line of the user's source that each of a function's instructions came from. */
#include "interpreter/debug_info.h"
#include "interpreter/translate/translator.h"

/* Optimised code records the call that each line was inlined at. Where nothing tells, the user's
 * most recent line is the guess. */
static Site *find_location_sites(Translator *t)
{
    const PtxBody *body = &t->function.body;
    Site *sites = scratch_alloc(t, body->locations.count, sizeof(Site));
    for (size_t i = 1; i < body->locations.count; i++) {
        PtxLocation location = body->locations.items[i];
        const PtxFile *file = ptx_file_numbered(t->module, location.file);
        if (file && location.line &&
            !t->kernel->code->is_toolkit_file[file - t->module->files.items]) {
            sites[i] = (Site){ .path = file->path, .line = location.line };
        } else {
            sites[i] = sites[location.inlined_at ? location.inlined_at : i - 1];
            sites[i].is_guess |= !location.inlined_at && sites[i].path;
        }
    }
    return sites;
}

static size_t first_instruction_after(const PtxBody *body, const char *text)
{
    size_t low = 0, high = body->instructions.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (body->instructions.items[middle].opcode.data < text)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct {
    const PtxBody *body;
    const Site *of_locations;
    Site *of_instructions;
} SiteTables;

static void blame_call(void *user, Bytes ptx, Site call)
{
    const SiteTables *tables = user;
    size_t end = first_instruction_after(tables->body, bytes_end(ptx));
    for (size_t i = first_instruction_after(tables->body, ptx.data); i < end; i++) {
        const PtxInstruction *instruction = &tables->body->instructions.items[i];
        if (tables->of_locations[instruction->location].is_guess && !instruction->is_generated)
            tables->of_instructions[i] = call;
    }
}

void find_sites(Translator *t)
{
    const PtxBody *body = &t->function.body;
    SiteTables tables = { body, find_location_sites(t),
                          scratch_alloc(t, body->instructions.count, sizeof(Site)) };
    t->function.sites = tables.of_instructions;
    bool has_guesses = false;
    for (size_t i = 0; i < body->instructions.count; i++) {
        const PtxInstruction *instruction = &body->instructions.items[i];
        Site *site = &tables.of_instructions[i];
        *site = tables.of_locations[instruction->location];
        has_guesses |= site->is_guess;
        site->is_guess |= instruction->is_generated && site->path;
    }
    if (has_guesses &&
        !debug_visit_inlined_calls(t->kernel->code, t->function.source, blame_call, &tables))
        fail_no_memory(t);
}
