/* A .safetensors or .npz file, as FORMAT says: its list of entries, and each one's elements. */
#include "stored.h"

#include "formats/archives/archive.h"

static void read_entries(Archive *archive)
{
    uint64_t end = 0;
    for (size_t i = 0; i < archive->entries.count; i++) {
        const ArchiveEntry *entry = &archive->entries.items[i];
        require(end <= entry->start && entry->start <= entry->end &&
                    entry->end <= archive->file->size,
                "the entries lie apart, within the file");
        end = entry->end;
        StoredArray stored;
        Error err;
        /* Damage to a .npz file's elements shows only as they are read. */
        if (archive_describe(archive, entry, &stored, &err))
            require(read_elements(&stored, &err) || archive->format == &npz_format,
                    "the data behind a sound header are read");
        stored_release(&stored);
    }
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    OsReader file = open_input(data, size);
    Archive archive;
    Error err;
    if (archive_open(&archive, &FORMAT, &file, &err))
        read_entries(&archive);
    archive_close(&archive);
    os_reader_close(&file);
    return 0;
}
