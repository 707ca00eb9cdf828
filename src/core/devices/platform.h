/* Opens each platform's devices the first time that it is asked for, and closes them at the end. */
#pragma once

#include "core/gate/device.h"

/* A platform that cannot be used is not a failure: it has no devices, and a `reason`. PLATFORM_ANY
 * gives CUDA if it has a device, and else the CPU. Fails if memory runs out, or if PLATFORM_ANY is
 * asked for and a host's context or stream cannot be used. */
bool runtime_platform(Runtime *runtime, PlatformId id, Platform **out, Error *err);
/* The host's GPU, or else the first that is available, or else the CPU device. `within` may narrow
 * the choice to one platform, and the result is then NULL if that has no device. */
bool runtime_default_device(Runtime *runtime, PlatformId within, Device **out, Error *err);
/* Closes the runtime's devices, and frees it. No buffer or code may have a reference left. */
void runtime_destroy(Runtime *runtime);
