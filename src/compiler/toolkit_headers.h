/* Notices changes to the headers that NVRTC reads itself: the toolkit's, and any others in the
 * toolkit's header folders, one of which may be /usr/include.
 *
 * There are too many to read for every compile. So the cache keeps the list of those that a source
 * can reach, and the list stays valid while each header has the same size and time. */
#pragma once

#include "compiler/source/snapshot.h"

/* Mixes those headers into the toolkit's identity. `cache_folder` may be NULL. Returns false when
 * memory runs out. */
bool toolkit_headers_identify(Toolkit *toolkit, const SourceSnapshot *snapshot,
                              const char *cache_folder);
