/* --profile: adds up the device time of each kernel and kind of copy, and prints it at the end. */
#pragma once

#include "cli/options.h"
#include "core/gate/runtime.h"

/* Starts to time all device work. Returns false if memory runs out or the trace cannot be written.
 * The options must outlive the profile. */
bool profile_start(Runtime *runtime, const Options *options, Error *err);

/* Prints the table and completes the trace. Returns false if the trace could not be written. Does
 * nothing if no profile is running. */
bool profile_finish(Runtime *runtime, Error *err);
