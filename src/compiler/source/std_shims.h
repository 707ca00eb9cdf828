/* NVRTC has no standard headers, so gpulua embeds small replacements, the shims in headers/. They
 * add about 10 ms to a compile, where forwarding <cmath> to libcu++ would add 660 ms. */
#pragma once

#include "compiler/source/request.h"
#include "toolkit/toolkit.h"

typedef LIST(SourceHeader) SourceHeaders;

/* Diagnostics and line info show this in the name of every file that gpulua supplies. */
#define BUILT_IN_MARK "<gpulua>"

/* NVRTC knows the shims by their names in this folder, which does not exist on disk. */
#define STD_SHIM_FOLDER "gpulua/"

/* Returns the name of the shim that replaces this header, or NULL if there is none. */
const char *std_shim_file(Bytes name);
/* The same for an #include in one of the user's files, where more headers are replaced. */
const char *std_shim_for_user(Bytes name);

/* Returns the text of a shim that includes toolkit headers, and "" for any other shim. */
const char *std_shim_toolkit_includes(const char *file);

/* Whether the shim's own text defines this macro. */
bool std_shim_defines(const char *file, Bytes macro);

/* Returns whether the toolkit has this header. If so, writes its path to `real`, which has room for
 * PATH_MAX bytes. */
bool find_toolkit_header(const Toolkit *toolkit, Bytes name, char *real);

/* These add to the list, put new strings in the arena, and return false when memory runs out. */

/* Adds every shim, in STD_SHIM_FOLDER. Without `uses_std`, those that only fill std are empty. */
bool std_shims_list(SourceHeaders *list, bool uses_std, Arena *arena);
/* Adds the shims' standard names. The toolkit's headers need them, since no snapshot redirects
 * their includes. */
bool std_shims_list_for_toolkit(SourceHeaders *list, const Toolkit *toolkit, Arena *arena);
