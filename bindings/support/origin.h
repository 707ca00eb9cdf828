/* Finds the calling script: its folder, for relative paths, and the line on which a CUDA source
 * string stands in it, for the compiler's messages. The strings that these functions produce are
 * left on the Lua stack, and are valid for as long as they stay there. */
#pragma once

#include "bindings/support/state.h"

/* Makes the path absolute. A relative path is taken from the calling script's folder if it exists
 * there, and otherwise from the current folder. Raises if both have it and the two differ.
 *
 * Among a host's files the path is only simplified, and the root takes the current folder's part.
 */
const char *origin_resolve(lua_State *L, const char *path);

/* Returns the host's file system, which is all zeros if there is none or gpulua is not open. */
HostFiles origin_host_files(lua_State *L);
/* Pushes the path as the calling script's folder has it, simplified, for a host's file system. */
const char *origin_beside_script(lua_State *L, const char *path);

/* lookup.c: raises an error that names both places if `path`, in the current folder, and `beside`
 * are files that differ, or include folders that hold different headers under one name. */
void lookup_check_unambiguous(lua_State *L, const char *path, const char *beside);

/* Sets request->folder to the calling script's. If request->source is a literal in a chunk on the
 * call stack, it also sets request->path and request->first_line. */
void origin_locate(lua_State *L, CompileRequest *request);

/* Pushes the contents of a file on the disk. If it cannot be read, returns false and pushes
 * nothing. */
bool origin_read(lua_State *L, const char *path, size_t limit, Error *err);
/* The same, but from the host's file system if there is one. *version gets the host's, or 0. */
bool origin_read_source(lua_State *L, const char *path, size_t limit, uint64_t *version,
                        Error *err);

#define HOST_LACKS_FILE "the host's read_file has no such file"

/* literal.c: returns the line on which the text starts if it is a literal in the frame's function,
 * or else 0. */
int literal_find_line(lua_State *L, lua_Debug *frame, Bytes text);

/* Where a script has several equal literals, the call most likely uses the last one that starts no
 * later than the line after the call. `best` is the choice so far, or 0. */
static inline int literal_choose_line(int best, int later, int call_line)
{
    return best && later > call_line + 1 ? best : later;
}
