/* A compile request together with the text of every user header that it may include.
 *
 * NVRTC is given these texts and does not read the files itself. So the cache's key covers exactly
 * what is compiled, even if a file is edited meanwhile, and a BOM in a header can be dropped.
 * (NVRTC can list the headers that it read, but that list omits precompiled ones, and does not show
 * where a new file would shadow one.) Conditionals are not evaluated: reading a header that is not
 * really included costs at worst a needless compile. */
#pragma once

#include "compiler/source/dependencies.h"
#include "compiler/source/request.h"
#include "toolkit/toolkit.h"

/* Follows the #include that replaces a host header, and is followed by that header's index in
 * `host_headers`. */
#define HOST_HEADER_MARK " /* host header "

/* A name that NVRTC is given in place of the real one, which diagnostics put back. Paths need this
 * because ptxas cannot read every character in them. */
typedef struct {
    const char *plain, *real;
} Renaming;

typedef struct {
    /* The request as NVRTC will get it. Its options name every include folder, and its folder is
     * NULL unless NVRTC has to search there. The snapshot owns all that it points to, except its
     * links. */
    CompileRequest request;
    Bytes preamble; /* the -D, -U and --pre-include options, as directives */
    Dependencies dependencies;
    LIST(Bytes) originals; /* the source's text and each header's, with no BOM or carriage return */
    /* For each #include and __has_include, the position of its file in `originals`, from 1, or 0
     * if it is not one of the user's. Those of a macro come last. */
    LIST(size_t) findings;
    LIST(Renaming) renamings;
    bool is_partial;         /* a macro names a header that NVRTC must find itself; not cacheable */
    Writer left_to_nvrtc;    /* the #include lines of headers that are not in the snapshot */
    StringList host_headers; /* the known host headers that were skipped, each named once */
    int last_line;           /* of the source */
    bool mentions_alignment; /* some token contains "align" */
    bool needs_link;         /* it has link inputs or -rdc, or a kernel launches a kernel */

    StringList options;
    Arena arena;
} SourceSnapshot;

/* Fills in a zeroed snapshot, which the caller frees even after a failure. Fails if an option is
 * not supported, or the source is too long or is not text. */
bool snapshot_take(SourceSnapshot *snapshot, const CompileRequest *request, const Toolkit *toolkit,
                   Error *err);
void snapshot_free(SourceSnapshot *snapshot);
