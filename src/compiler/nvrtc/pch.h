/* A helper process's precompiled header (PCH), which makes recompiling a source with heavy includes
 * four times as fast. NVRTC can use a PCH only in the process that made it, and only the latest.
 *
 * NVRTC does not notice when a header in a PCH is edited. So the PCH holds only the source's "top":
 * the toolkit includes on its first lines. Making a PCH doubles a compile's time, so it is made
 * only when a second compile in a row has the same top.
 *
 * While NVRTC makes or uses a PCH, its heap is a mapped file under TMPDIR, and a full disk kills
 * the process with SIGBUS. So the helper first sends its parent an empty message. If the helper
 * then dies, the helper pool runs the task again without a PCH. */
#pragma once

#include "compiler/nvrtc/nvrtc.h"
#include "os/channel.h"
#include "os/file.h"
#include "os/process.h"

/* The caller sets `identity` and `parent`; the other fields start as zeros. */
typedef struct {
    uint64_t identity; /* of the toolkit; set it before each compile */
    uint64_t latest;   /* the hash of the last heavy top that compiled */
    uint64_t held;     /* the hash of the top in `file`; 0 if there is none */
    OsHeldFile file;
    bool has_failed; /* making a PCH failed, and is not tried again */
    OsChannel parent;
} Precompiled;

/* Compiles as nvrtc_compile does, using the PCH if it matches. With `may_create`, it may make a new
 * one. The request's source is `prelude_size` bytes of prelude followed by the user's source. */
bool pch_compile(Precompiled *precompiled, const Nvrtc *nvrtc, CompileRequest request,
                 size_t prelude_size, bool may_create, OwnedProgram *owned, Error *err);

/* Removes the unfinished PCH files of a helper that has died or is about to exit. */
void pch_remove_drafts(OsProcess helper);
