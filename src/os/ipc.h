/* Memory and file descriptors that two processes share. A descriptor of -1 stands for none. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

/* Creates a file in memory and returns its descriptor, or -1. It has no name, and only the pages
 * that are touched take up memory. */
int os_ipc_memory_create(uint64_t size);
void os_descriptor_close(int descriptor);
/* Makes a second descriptor for the same object, which the caller closes. Child processes do not
 * inherit it. Fails if the first is not open, or if the process may open no more. */
bool os_descriptor_duplicate(int descriptor, int *out, Error *err);

/* Maps a part of the file, at exactly `address` unless that is 0. Returns NULL on failure. Unmap it
 * with os_pages_free. */
void *os_ipc_memory_map(int descriptor, uint64_t offset, size_t size, uint64_t address);
/* Maps all of a file that someone else opened, and gives its size. Unmap it with os_pages_free.
 * Fails unless it is a regular file or a memfd, is not empty, and is open for reading and writing.
 */
bool os_ipc_memory_map_whole(int descriptor, void **bytes, size_t *size, Error *err);
/* Gives the pages of a part of the file back to the system. */
void os_ipc_memory_discard(int descriptor, uint64_t offset, size_t size);

/* Makes the descriptor this process's standard stream of that number, and closes it. */
void os_descriptor_install(int descriptor, int number);
