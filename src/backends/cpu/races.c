#include "backends/cpu/races.h"

#include "base/util.h"

/* Beyond this, the oldest footprints are forgotten. The newest is always kept. */
#define MAX_REMEMBERED_BYTES (256 * MIB)

/* Returns the set's bits, as they would be in a set with this `newest`, which is no lower. */
static uint64_t bits_from(WorkSet set, uint64_t newest)
{
    return newest - set.newest < REMEMBERED_WORK ? set.bits << (newest - set.newest) : 0;
}

void work_set_add(WorkSet *to, WorkSet from)
{
    uint64_t newest = MAX(to->newest, from.newest);
    *to = (WorkSet){ newest, bits_from(*to, newest) | bits_from(from, newest) };
}

static MachineFootprint **slot_at_age(WorkHistory *history, unsigned age)
{
    return &history->footprints[(history->newest - age) % REMEMBERED_WORK];
}

static void forget(MachineFootprint **slot)
{
    machine_footprint_free(*slot);
    *slot = NULL;
}

bool history_add(WorkHistory *history, Machine *machine, WorkSet *stream,
                 MachineFootprint *footprint, MachineAccess *access, Error *err)
{
    history->newest++;
    forget(slot_at_age(history, 0));
    *slot_at_age(history, 0) = footprint;
    work_set_add(stream, (WorkSet){ history->newest, 1 });
    size_t bytes = 0;
    for (unsigned age = 1; age < REMEMBERED_WORK; age++) {
        MachineFootprint **earlier = slot_at_age(history, age);
        if (!*earlier)
            continue;
        if (!(stream->bits >> age & 1) &&
            !machine_compare_footprints(machine, footprint, *earlier, access, err)) {
            history_forget(history, NULL); /* so that one race is reported once */
            return false;
        }
        bytes += machine_footprint_bytes(*earlier);
        if (bytes > MAX_REMEMBERED_BYTES)
            forget(earlier);
    }
    return true;
}

bool history_remembers(WorkHistory *history, WorkSet work)
{
    uint64_t bits = bits_from(work, history->newest);
    for (unsigned age = 0; age < REMEMBERED_WORK; age++)
        if (bits >> age & 1 && *slot_at_age(history, age))
            return true;
    return false;
}

void history_forget(WorkHistory *history, const WorkSet *finished)
{
    uint64_t bits = finished ? bits_from(*finished, history->newest) : UINT64_MAX;
    for (unsigned age = 0; history->newest && age < REMEMBERED_WORK; age++)
        if (bits >> age & 1)
            forget(slot_at_age(history, age));
}

void history_forget_code(WorkHistory *history, const MachineCode *code)
{
    for (size_t i = 0; i < REMEMBERED_WORK; i++)
        if (history->footprints[i] && machine_footprint_code(history->footprints[i]) == code)
            forget(&history->footprints[i]);
}
