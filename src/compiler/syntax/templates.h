/* Describes a source's kernel templates, of which the compiler's output shows nothing. */
#pragma once

#include "compiler/source/snapshot.h"
#include "program/builder.h"

/* Sets the program's templates. A source that the parser cannot read has none. Returns false when
 * memory runs out. */
bool templates_read(OwnedProgram *owned, const SourceSnapshot *snapshot, const Toolkit *toolkit);
