/* A device's properties by name, in two tables. device_info has the properties of OpenCL 1.2 and a
 * few more, and device_attributes has CUDA's attributes. */
#pragma once

#include "core/gate/device.h"

typedef enum { INFO_INTEGER, INFO_NUMBER, INFO_BOOLEAN, INFO_STRING, INFO_LIST, INFO_SET } InfoKind;

typedef struct {
    InfoKind kind;
    int64_t integer; /* also holds a boolean */
    double number;
    char text[256]; /* a string, or a set's members separated by spaces */
    int64_t list[3];
    int list_length;
} InfoValue;

typedef struct {
    const char *name;
    /* Returns the name of the property at `index`, or NULL past the last. */
    const char *(*key)(size_t index);
    /* Fails with ERROR_UNAVAILABLE, and the reason, if the device has no such property. */
    bool (*read)(Device *device, size_t index, InfoValue *out, Error *err);
} InfoTable;

extern const InfoTable device_info, device_attributes;

/* Finds a property by its name, spelt "max_samplers" or "MaxSamplers". Returns false if there is
 * none. */
bool info_find(const InfoTable *table, const char *key, size_t *index);
