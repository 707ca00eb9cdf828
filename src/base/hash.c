/* The one copy of xxHash's code. */
#define XXH_IMPLEMENTATION
#include "base/hash.h"
