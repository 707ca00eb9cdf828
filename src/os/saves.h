/* Tells at once when a file has been saved: closed after writing, or renamed into place. It is only
 * a hint, since some file systems never tell, so the caller also polls. Nothing here fails. */
#pragma once

#include "os/channel.h"

/* Returns something that os_channel_wait can wait for. It lasts as long as the process. */
OsChannel os_saves_open(void);

/* Identifies a file in the reports of saves. */
typedef struct {
    int folder;
    char name[256];
} OsSavedFile;

/* Has the saves of an existing file reported, along with those of the other files in its folder. */
OsSavedFile os_saves_watch(OsChannel saves, const char *path);

/* Calls the visitor for each save that has been reported, without waiting for any. */
void os_saves_take(OsChannel saves, void (*visit)(void *user, const OsSavedFile *file), void *user);
