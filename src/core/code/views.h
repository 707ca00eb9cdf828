/* Tells a device that looks for mistakes which parts of its arrays a launch was given, so that it
 * can report a write outside a view. */
#pragma once

#include "core/memory/array.h"
#include "core/order/work.h"

/* Like work_submit, for a launch. `given` lists the arrays among its arguments, whose buffers must
 * be the first of the work's. `caller` is the script's "file:line", or NULL. */
bool submit_with_views(Stream *stream, const Work *launch, const PointerRefList *given,
                       const char *caller, Error *err);
