/* How a kernel reports a position that is out of range, without a fault and without making the host
 * wait. It writes to pinned memory, which the host looks at after each wait that it makes anyway.
 */
#pragma once

#include "core/gate/device.h"

/* The valid positions are the `length` from `base` on. A kernel writes is_set last. */
typedef struct {
    int64_t position, base, length, is_set;
} RangeReport;

/* Gives the address of the device's report for a kernel. The first call allocates it. */
bool range_report_address(Device *device, uint64_t *address, Error *err);
/* No work may still be using it. */
void range_report_destroy(Device *device);

/* Fails with ERROR_INVALID if a kernel has made a report, and clears it. The device must be idle.
 */
bool range_report_take(Device *device, Error *err);
/* Call this after a wait. If a kernel has made a report, waits for the device, and makes the report
 * its pending error. Does nothing during a capture. */
bool range_report_check(Device *device, Error *err);
