/* Finds a runtime's devices, the first time that each platform is asked for. */
#ifndef GPULUA_CORE_DEVICES_PLATFORM_H
#define GPULUA_CORE_DEVICES_PLATFORM_H

#include "core/gate/device.h"

/* A platform that cannot be used is no failure: it has no devices, and a reason. So this fails only
 * if memory runs out. PLATFORM_ANY stands for runtime_default_platform. */
bool runtime_platform(Runtime *runtime, PlatformId id, Platform **out, Error *err);
/* CUDA if it has a device, else the CPU. Fails if a host's context or stream cannot be used. */
bool runtime_default_platform(Runtime *runtime, Platform **out, Error *err);
/* The host's GPU, or else the first that is available, or else the CPU device. `within` may narrow
 * the choice to one platform, and the result is then NULL if that has no device. */
bool runtime_default_device(Runtime *runtime, PlatformId within, Device **out, Error *err);

#endif
