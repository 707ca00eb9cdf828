/* Connects a program to the variables that it imports: those whose storage is in an earlier program
 * of the same module. variables.h decides which they are.
 *
 * Such a program runs rewritten PTX (see program/rewrite.h), which reads the variables' addresses
 * from a table. It also has its own copy of each imported __constant__, which is renewed before a
 * launch if the script may have written the variable. */
#pragma once

#include "core/code/loaded_program.h"

/* Makes the program ready to use: loads it and the programs that it imports from, and fills in its
 * table of addresses. Does nothing if that has been done since the device was last reset. */
bool imports_connect(LoadedProgram *loaded, Error *err);

/* Connects the program, renews its copies of __constant__ variables, and adds those copies to
 * `buffers`, without retaining them. */
bool imports_prepare_launch(LoadedProgram *loaded, BufferList *buffers, Error *err);
