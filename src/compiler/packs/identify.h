/* Makes the key under which a pack holds a compile's results.
 *
 * The key covers the text of the source and of the user's headers, the options, the inputs of a
 * link, and the instantiations or the type that is asked for. Unlike the cache's key, it leaves out
 * paths, the toolkit, the device's architecture and gpulua's own version. It is part of the pack's
 * format: if it changed, no earlier pack would serve anything. */
#pragma once

#include "compiler/packs/packs.h"
#include "compiler/source/dependencies.h"
#include "toolkit/toolkit.h"

/* All zeros is empty. */
typedef struct {
    Digest key;
    bool lacks_files;         /* a pack's record has stood in for some file, or none could */
    const char *missing_link; /* a file to link with that no pack knows; NULL if there is none */
    const char *unknowable; /* a source whose headers only NVRTC can find; NULL if there is none */
    LIST(PackSource) sources; /* what can later stand in for the files */
    Dependencies files;       /* those that were read or looked for */
    Arena arena;
} Identity;

/* The toolkit tells its own include folders from the user's, and may be all zeros. `type_name` may
 * be NULL. The caller frees the identity, even after a failure. */
bool identify_request(Identity *identity, const Packs *packs, const Toolkit *toolkit,
                      const CompileRequest *request, const char *type_name, Error *err);
void identity_free(Identity *identity);
