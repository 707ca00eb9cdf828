/* Asks the dynamic loader where it finds a library. */
#ifndef GPULUA_OS_LOADER_H
#define GPULUA_OS_LOADER_H

/* The library's file, which stays loaded; NULL if there is none. */
const char *os_loader_locate(const char *name);

/* The real path of the program or library that holds this code, which the caller frees; or NULL. */
char *os_loader_own_path(void);

#endif
