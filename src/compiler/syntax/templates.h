/* Describes a source's kernel templates, of which the compiler's output shows nothing. */
#pragma once

#include "compiler/syntax/declarations.h"
#include "program/builder.h"

/* Sets the program's templates. Returns false when memory runs out. */
bool templates_describe(OwnedProgram *owned, const Declarations *all);
/* The same for a source whose declarations have yet to be read. If they cannot be, it has none. */
bool templates_read(OwnedProgram *owned, const SourceSnapshot *snapshot, const Toolkit *toolkit);
