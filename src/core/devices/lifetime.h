/* A runtime from its creation to its end, and what is done to all of its devices at once. */
#pragma once

#include "core/gate/device.h"

/* Loads no library and opens no device. */
bool runtime_create(const RuntimeOptions *options, Runtime **out, Error *err);
/* Waits for the devices' work, or stops it after 2 s where the backend can. Work that is lost is
 * given as a notice. The caller must have released its buffers and modules. The runtime is
 * destroyed now, or when the host returns its last exported reference. */
void runtime_close(Runtime *runtime);

/* Returns at once, and gets the compiler and the device ready in the background. Call
 * runtime_await_warm_up before anything else but runtime_finish or runtime_close. */
void runtime_warm_up(Runtime *runtime);
void runtime_await_warm_up(Runtime *runtime);

/* The first call chooses the device, by the runtime's options. */
bool runtime_current_device(Runtime *runtime, Device **out, Error *err);

/* Submits every device's queued launches. */
bool runtime_flush(Runtime *runtime, Error *err);
/* Waits for every device. */
bool runtime_sync(Runtime *runtime, Error *err);
/* The same, but skips a lost device, whose error has been reported already. The caller must
 * report a failure, which is then no longer pending. */
bool runtime_finish(Runtime *runtime, Error *err);
