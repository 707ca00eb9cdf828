/* Looks up the symbols, files and lines of a module. */
#include "ptx/parser.h"

PtxSymbolEntry *ptx_find_entry(const PtxModule *module, Bytes name)
{
    PtxSymbolEntry *entry;
    HASH_FIND(hh, module->symbols, name.data, name.size, entry);
    return entry;
}

PtxSymbol ptx_find_symbol(const PtxModule *module, Bytes name)
{
    const PtxSymbolEntry *entry = ptx_find_entry(module, name);
    return entry ? (PtxSymbol){ entry->function, entry->variable } : (PtxSymbol){ 0 };
}

const PtxFile *ptx_file_numbered(const PtxModule *module, uint64_t number)
{
    /* Compilers number their files from 1, in order. */
    for (size_t i = 0; i < module->files.count; i++) {
        const PtxFile *file = &module->files.items[(number - 1 + i) % module->files.count];
        if (file->number == number)
            return file;
    }
    return NULL;
}

size_t ptx_line_of(const PtxModule *module, const char *position)
{
    size_t line = 1;
    for (const char *c = module->source.data; c < position; c++)
        line += *c == '\n';
    return line;
}
