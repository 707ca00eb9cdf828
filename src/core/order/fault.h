/* Adds to a backend's message about a kernel's fault what the script's author needs to find it. */
#pragma once

#include "core/gate/device.h"

/* Returns NULL unless the command is a launch. */
static inline const KernelInfo *command_kernel(const Command *command)
{
    return command->kind == COMMAND_LAUNCH ? command->launch.kernel_info : NULL;
}

/* For a fault that was caught as it happened: names the kernel, the argument and the element. The
 * kernel is NULL unless the command is a launch. */
void fault_explain(const Command *command, const KernelInfo *kernel, const Fault *fault,
                   Error *err);

/* The same for ERROR_EARLIER_FAULT, whose command it gets from the backend. */
void fault_explain_earlier(Device *device, Error *err);

/* For a fault that surfaced later, and lost or reset the device: lists the launches that could have
 * caused it, and says what the script can do next. */
void fault_explain_loss(const Device *device, Error *err);
void fault_explain_reset(const Device *device, Error *err);
