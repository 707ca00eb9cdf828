#include "os/signals.h"

#include "base/util.h"

static const int numbers[] = { SIGINT, SIGTERM, SIGXFSZ };

void os_signals_save(OsSignalHandlers *handlers)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], NULL, &handlers->actions[i]);
}

void os_signals_restore(const OsSignalHandlers *handlers)
{
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &handlers->actions[i], NULL);
}
