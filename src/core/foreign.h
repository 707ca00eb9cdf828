/* Memory that crosses the line between gpulua and its host, in either direction. */
#ifndef GPULUA_CORE_FOREIGN_H
#define GPULUA_CORE_FOREIGN_H

#include "core/array.h"

/* Checks that the bytes are the device's, as far as it can tell. On failure the lender is not
 * called. */
bool foreign_borrow(Device *device, uint64_t pointer, size_t size, size_t align, Lender lender,
                    Buffer **out, Error *err);

/* Before an array's address goes to the host: orders its pending work on the default stream. */
bool foreign_share(const Array *array, Error *err);

/* A reference that the host may give back on any thread, at any time. It starts a malloc'd block,
 * which is freed with it. */
typedef struct Loan {
    Buffer *buffer; /* retained */
    struct Loan *next;
} Loan;

void loan_return(Loan *loan);
/* On the runtime's own thread: drops the references that have come back. */
void loans_collect(Runtime *runtime);
/* Drops the creator's reference to the runtime. From then on a loan ends as it is returned. */
void loans_outlive(Runtime *runtime);

#endif
