/* What to compile, and how. A request only points to its strings and arrays, which stay the
 * caller's. */
#pragma once

#include "base/host_files.h"

#define COMPILER_MAX_SOURCE (64 * MIB) /* the limit for the source, and for each header */

/* A header that is given as text, and is not a file. */
typedef struct {
    const char *name;
    Bytes text;
} SourceHeader;

typedef struct CompileRequest CompileRequest;

/* Something to link with: a file (only `path`), another module's source (only `request`), or a
 * module that was loaded from a file (both). */
typedef struct {
    const char *path;              /* absolute; each job reads the file again */
    const CompileRequest *request; /* if NULL, the file takes the linking request's options */
} LinkInput;

struct CompileRequest {
    Bytes source;
    const char *path;   /* the file that diagnostics and line info name */
    int first_line;     /* the line of that file on which the source starts */
    const char *folder; /* searched first by quoted includes; may be NULL */
    HostFiles files;    /* where headers and link inputs are read */
    /* If set, the files that an earlier compile read. Those are used as they were then. It is
     * needed only while the job starts. */
    struct Dependencies *earlier_files;

    const char *const *options; /* for NVRTC, -D and -I among them */
    size_t option_count;
    const SourceHeader *headers;
    size_t header_count;
    const char *const *instantiations; /* such as "reduce<float, 256>" */
    size_t instantiation_count;

    /* "sm_90" gives a cubin and its PTX, "compute_80" PTX alone. With any_arch, an architecture
     * that NVRTC does not know gives PTX for the newest older one that it does know. */
    const char *arch;
    bool any_arch;
    int driver_cuda_version; /* of the driver that will load it: 12040 for 12.4; 0 if none will */
    /* It is one of gpulua's own kernels, which are written for NVRTC. So it has no host code, and
     * gets NVRTC's 64-bit types and maths functions where nvcc's differ. */
    bool is_built_in;
    bool unoptimised; /* compile with -G, so that no bug is optimised away */

    const LinkInput *links;
    size_t link_count;
    bool is_image; /* the source is a PTX or cubin file, which only needs linking */

    /* These two do not affect the result. In the background, a job goes on by itself, with helpers
     * that no other kind of job waits for. Its start only reads the files. */
    bool in_background;
    double time_limit; /* the seconds that a helper process may spend on one task; 0 for any */

    /* The compiler sets these for each source of a link. Other callers leave them zero. */
    size_t part; /* the source's position among the link's inputs, from 1 */
    bool is_for_lto;
};
