#include "core/order/range_report.h"

#include <inttypes.h>

bool range_report_address(Device *device, uint64_t *address, Error *err)
{
    /* The pool's memory could still be in use, and a capture does not let the host wait for it. */
    if (!device->range_report.mapped.host) {
        Region slab = { .size = sizeof(RangeReport) };
        if (!device_alloc(device, MEMORY_PINNED, &slab, err))
            return false;
        Region mapped = { slab.address, slab.host, sizeof(RangeReport) };
        if (!device_map(device, &mapped, true, err)) {
            device_release(device, MEMORY_PINNED, &slab);
            return false;
        }
        *(RangeReport *)mapped.host = (RangeReport){ 0 };
        device->range_report.slab = slab;
        device->range_report.mapped = mapped;
    }
    *address = device->range_report.mapped.address;
    return true;
}

void range_report_destroy(Device *device)
{
    if (!device->range_report.mapped.host)
        return;
    device_unmap(device, &device->range_report.mapped);
    device_release(device, MEMORY_PINNED, &device->range_report.slab);
}

static bool has_report(const Device *device)
{
    const volatile RangeReport *report = device->range_report.mapped.host;
    return report && report->is_set;
}

bool range_report_take(Device *device, Error *err)
{
    if (!has_report(device))
        return true;
    RangeReport *report = device->range_report.mapped.host;
    report->is_set = false;
    error_set(err, ERROR_INVALID,
              "a:take was given the position %" PRId64 ", which is out of range", report->position);
    if (report->length)
        error_append(err, ": positions go from %" PRId64 " to %" PRId64, report->base,
                     report->base + report->length - 1);
    else
        error_append(err, ": there are no elements to take");
    return false;
}

bool range_report_check(Device *device, Error *err)
{
    bool is_capturing;
    if (!has_report(device))
        return true;
    if (!device_is_capturing(device, &is_capturing, err))
        return false;
    if (is_capturing)
        return true;
    /* A kernel that is still running would make its report a second time. */
    if (!device_wait(device, WAIT_DEVICE, NULL, NULL, err))
        return false;
    if (range_report_take(device, err))
        return true;
    err->kind = ERROR_EARLIER_WORK;
    error_prepend(err, "in earlier work, ");
    return device_fail_earlier_work(device, err);
}
