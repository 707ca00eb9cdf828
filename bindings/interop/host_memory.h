/* Arrays over memory that the host program owns. */
#ifndef GPULUA_BINDINGS_INTEROP_HOST_MEMORY_H
#define GPULUA_BINDINGS_INTEROP_HOST_MEMORY_H

#include "bindings/array/array.h"

#endif
