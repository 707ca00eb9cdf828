/* NVIDIA does not document the format. This is what nvcc 12 and 13 write:
 *
 *   fatbin = magic:4 version:2 header-size:2 size:8 {part}
 *   part   = kind:2 ?:2 header-size:4 size:8 compressed-size:4 ?:8 arch:4 ?:8 flags:8 ?:8
 *            full-size:8 ... contents */
#include "program/fatbin.h"

#include "os/library.h"
#include "program/builder.h"

#include <stdio.h>

enum { PART_PTX = 1, PART_CUBIN = 2, LEAST_PART_HEADER = 64 };
enum { FLAG_LZ4 = 0x2000, FLAG_ZSTD = 0x8000, FLAG_ARCH = 0x100000, FLAG_FAMILY = 0x200000 };
enum { RANK_OF_CUBINS = 1 << 24 };
enum { MOST_EXPANSION = 1 << 15 }; /* neither compressor does better than this ratio */

typedef struct {
    uint64_t kind, flags, full_size;
    char target[16];
    Bytes contents;
    int rank;
} FatbinPart;

int arch_rank(const char *target, bool is_cubin, int arch)
{
    char *suffix;
    long number = strtol(target, &suffix, 10);
    bool needs_family = is_cubin || *suffix == 'f';
    if (number <= 0 || number > arch || (*suffix == 'a' && number != arch) ||
        (needs_family && number / 10 != arch / 10))
        return 0;
    return (is_cubin ? RANK_OF_CUBINS : 0) + 2 * (int)number + (*suffix != '\0');
}

static FatbinPart take_part(Cursor *parts)
{
    FatbinPart part = { 0 };
    Cursor header = *parts;
    part.kind = take_integer(&header, 2);
    take_raw(&header, 2);
    uint64_t header_size = take_integer(&header, 4), size = take_integer(&header, 8);
    uint64_t compressed_size = take_integer(&header, 4);
    take_raw(&header, 8);
    unsigned arch = (unsigned)take_integer(&header, 4);
    take_raw(&header, 8);
    part.flags = take_integer(&header, 8);
    take_raw(&header, 8);
    part.full_size = take_integer(&header, 8);
    take_raw(parts, header_size);
    part.contents = take_raw(parts, size);
    parts->failed |= header_size < LEAST_PART_HEADER || compressed_size > size;
    if (part.flags & (FLAG_LZ4 | FLAG_ZSTD))
        part.contents.size = compressed_size;
    snprintf(part.target, sizeof part.target, "%u%s", arch,
             part.flags & FLAG_ARCH     ? "a"
             : part.flags & FLAG_FAMILY ? "f"
                                        : "");
    return part;
}

/* Writes part->full_size bytes to `out`. */
static bool decompress(const FatbinPart *part, char *out, Error *err)
{
    size_t (*zstd)(void *, size_t, const void *, size_t);
    int (*lz4)(const char *, char *, int, int);
    bool is_zstd = part->flags & FLAG_ZSTD;
    OsEntryPoint entry = { is_zstd ? "ZSTD_decompress" : "LZ4_decompress_safe", 0 };
    if (!os_library_load(is_zstd ? "libzstd.so.1" : "liblz4.so.1", &entry, 1,
                         is_zstd ? (void *)&zstd : (void *)&lz4, err)) {
        error_prepend(err, "its code is compressed, so it needs the package %s: ",
                      is_zstd ? "libzstd1" : "liblz4-1");
        return false;
    }
    Bytes in = part->contents;
    size_t size = is_zstd ? zstd(out, part->full_size, in.data, in.size)
                          : (size_t)lz4(in.data, out, (int)in.size, (int)part->full_size);
    return size == part->full_size ||
           FAIL(err, ERROR_INVALID, "the fatbin is damaged: its code does not decompress");
}

static bool read_part(const FatbinPart *part, const char *path, Program **out, Error *err)
{
    if (!(part->flags & (FLAG_LZ4 | FLAG_ZSTD)))
        return program_from_image(part->contents, path, out, err);
    if (MAX(part->full_size, part->contents.size) > GIB)
        return FAIL(err, ERROR_INVALID, "%s: its code is past the limit of 1 GiB", path);
    if (part->full_size > MOST_EXPANSION * part->contents.size)
        return FAIL(err, ERROR_INVALID, "%s: the fatbin is truncated or damaged", path);
    char *contents = malloc(part->full_size + 1);
    bool ok = contents ? decompress(part, contents, err) : FAIL_NO_MEMORY(err);
    if (!ok)
        error_prepend(err, "%s: ", path);
    ok = ok && program_from_image((Bytes){ contents, part->full_size }, path, out, err);
    free(contents);
    return ok;
}

/* The interpreter runs PTX for any architecture, but knows the instructions of the oldest best. */
static int rank_part(const FatbinPart *part, int arch, bool runs_machine_code)
{
    if (part->kind != PART_PTX && (part->kind != PART_CUBIN || !runs_machine_code))
        return 0;
    int rank = arch_rank(part->target, part->kind == PART_CUBIN, arch);
    return runs_machine_code ? rank : rank + 1;
}

/* As with compiled source, the driver is given the PTX if it refuses the cubin. */
static bool add_ptx(Program *program, const FatbinPart *part, const char *path, Error *err)
{
    Program *other;
    if (!read_part(part, path, &other, err))
        return false;
    Bytes ptx = { arena_copy(&((OwnedProgram *)program)->arena, other->ptx.data, other->ptx.size),
                  other->ptx.size };
    program_destroy(other);
    program->ptx = ptx;
    return ptx.data || FAIL_NO_MEMORY(err);
}

bool program_from_fatbin(Bytes image, const char *path, int arch, bool runs_machine_code,
                         Program **out, Error *err)
{
    *out = NULL;
    Cursor file = { .rest = image }, header = file;
    take_raw(&header, strlen(MAGIC_FATBIN) + 2);
    take_raw(&file, take_integer(&header, 2));
    Cursor parts = { .rest = take_raw(&file, take_integer(&header, 8)) };
    parts.failed = header.failed || file.failed;

    FatbinPart best = { 0 }, ptx = { 0 };
    error_set(err, ERROR_UNAVAILABLE, "%s has no code for %s%d%s; it has", path,
              runs_machine_code ? "this GPU, which is sm_" : "the CPU device, which is compute_",
              arch, runs_machine_code ? "" : " and runs only PTX");
    while (parts.rest.size && !parts.failed) {
        FatbinPart part = take_part(&parts);
        part.rank = rank_part(&part, arch, runs_machine_code);
        if (part.rank > best.rank)
            best = part;
        if (part.kind == PART_PTX && part.rank > ptx.rank)
            ptx = part;
        error_append(err, " %s_%s",
                     part.kind == PART_CUBIN ? "sm"
                     : part.kind == PART_PTX ? "compute"
                                             : "lto",
                     part.target);
    }
    if (parts.failed)
        return FAIL(err, ERROR_INVALID, "%s: the fatbin is truncated or damaged", path);
    if (!best.rank || !read_part(&best, path, out, err))
        return false;
    if (best.kind == PART_PTX || !ptx.rank || add_ptx(*out, &ptx, path, err))
        return true;
    program_destroy(*out);
    *out = NULL;
    return false;
}
