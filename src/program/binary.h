/* Recognises the kinds of binary file that hold device code, and tells them from text. */
#pragma once

#include "base/bytes.h"

/* The bytes that each kind of file starts with. */
#define MAGIC_ELF "\177ELF"
#define MAGIC_LTO_IR "\355CN\177"
#define MAGIC_FATBIN "P\355U\272"
#define MAGIC_ARCHIVE "!<arch>\n"

/* Returns NULL if the contents are text. Otherwise returns a static message that says what they
 * are, and what the user should do with such a file. */
const char *binary_explain(Bytes contents);
