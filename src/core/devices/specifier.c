#include "core/devices/specifier.h"

#include "core/devices/platform.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

/* OpenCL's device types. Bit n has the name flag_names[n]. */
enum { FLAG_DEFAULT = 1, FLAG_CPU = 2, FLAG_GPU = 4, FLAG_ALL = 32 };

static const char *const flag_names[] = { "default", "cpu", "gpu", "accelerator", "custom", "all" };
static const char *const platform_names[] = { [PLATFORM_CUDA] = "cuda", [PLATFORM_CPU] = "cpu" };

const char *device_type_name(const Device *device)
{
    return device->backend->type == DEVICE_GPU ? "gpu" : "cpu";
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* If the next word is one of the names, moves past it and returns its index; else returns -1. */
static int take_name(const char **text, const char *const *names, size_t count)
{
    const char *word = skip_spaces(*text);
    size_t length = 0;
    while (isalpha((unsigned char)word[length]))
        length++;
    for (size_t i = 0; i < count; i++) {
        if (strlen(names[i]) == length && !strncasecmp(word, names[i], length)) {
            *text = skip_spaces(word + length);
            return (int)i;
        }
    }
    return -1;
}

static bool is_word(const char *text, const char *word)
{
    return take_name(&text, &word, 1) == 0 && !*text;
}

bool platform_parse(const char *name, PlatformId *out, Error *err)
{
    for (*out = 0; *out < PLATFORM_COUNT; ++*out)
        if (is_word(name, platform_names[*out]))
            return true;
    return FAIL(err, ERROR_INVALID, "unknown platform '%s'; there are 'cuda' and 'cpu'", name);
}

/* flags = flag { "|" flag } */
bool type_flags_parse(const char *text, unsigned *out, Error *err)
{
    const char *rest = text;
    *out = 0;
    do {
        int flag = take_name(&rest, flag_names, COUNT_OF(flag_names));
        if (flag < 0)
            break;
        *out |= 1U << flag;
        if (!*rest)
            return true;
    } while (*rest++ == '|');
    return FAIL(
        err, ERROR_INVALID,
        "unknown device type in '%s'; there are default, cpu, gpu, accelerator, custom and all",
        text);
}

/* indices = [ platform ":" ] number { "," indices }
 * A platform also applies to the numbers after it. On bad syntax, leaves the error as it is. */
static bool parse_indices(const char *text, Specifier *out, Error *err)
{
    PlatformId platform = PLATFORM_ANY;
    for (;;) {
        int named = take_name(&text, platform_names, PLATFORM_COUNT);
        if (named >= 0 && *text++ != ':')
            return false;
        platform = named >= 0 ? (PlatformId)named : platform;
        text = skip_spaces(text);
        char *end;
        errno = 0;
        int64_t index = strtoll(text, &end, 10);
        if (!isdigit((unsigned char)*text) || errno)
            return false;
        if (!LIST_PUSH(out->indices, (DeviceIndex){ platform, index }))
            return FAIL_NO_MEMORY(err);
        text = skip_spaces(end);
        if (*text != ',')
            return !*text;
        text++;
    }
}

bool specifier_parse(const char *text, Specifier *out, Error *err)
{
    *out = (Specifier){ .platform = PLATFORM_ANY };
    if (is_word(text, "all") || is_word(text, "cuda")) {
        out->kind = SPECIFIER_ALL;
        out->platform = is_word(text, "cuda") ? PLATFORM_CUDA : PLATFORM_ANY;
    } else if (is_word(text, "first")) {
        out->kind = SPECIFIER_FIRST;
    } else if (type_flags_parse(text, &out->type_flags, err)) {
        out->kind = SPECIFIER_TYPE_FLAGS;
    } else {
        *out = (Specifier){ .kind = SPECIFIER_INDICES, .platform = PLATFORM_ANY };
        error_set(err, ERROR_INVALID,
                  "'%s' is no device specifier; these are: \"first\", \"all\", \"gpu\", \"cpu\", "
                  "\"gpu|cpu\", \"0\", \"0,2\", \"cuda:0\"",
                  text);
        return parse_indices(text, out, err);
    }
    return true;
}

void specifier_free(Specifier *specifier)
{
    LIST_FREE(specifier->indices);
}

bool specifier_equal(const Specifier *a, const Specifier *b)
{
    if (a->indices.count != b->indices.count)
        return false;
    for (size_t i = 0; i < a->indices.count; i++)
        if (a->indices.items[i].platform != b->indices.items[i].platform ||
            a->indices.items[i].index != b->indices.items[i].index)
            return false;
    return a->kind == b->kind && a->platform == b->platform && a->type_flags == b->type_flags &&
           !strcmp(a->name, b->name) && a->min_memory == b->min_memory &&
           a->min_compute == b->min_compute;
}

const char *specifier_kind_name(const Specifier *specifier)
{
    static const char *const names[] = {
        /* in the order of SpecifierKind */
        "all", "first", "single", "list", "indices", "wrapping_indices", "type_flags", "filter"
    };
    return names[specifier->kind];
}

void specifier_write(Writer *out, const Specifier *specifier)
{
    writer_add_text(out, specifier_kind_name(specifier));
    if (specifier->platform != PLATFORM_ANY)
        writer_format(out, " %s", platform_names[specifier->platform]);
    for (size_t i = 0; i < specifier->indices.count; i++) {
        DeviceIndex item = specifier->indices.items[i];
        bool named = item.platform != PLATFORM_ANY;
        writer_format(out, "%s%s%s%" PRId64, i ? "," : " ",
                      named ? platform_names[item.platform] : "", named ? ":" : "", item.index);
    }
    const char *separator = " ";
    for (size_t flag = 0; flag < COUNT_OF(flag_names); flag++) {
        if (specifier->type_flags & 1U << flag) {
            writer_format(out, "%s%s", separator, flag_names[flag]);
            separator = "|";
        }
    }
    if (specifier->name[0])
        writer_format(out, " name=\"%s\"", specifier->name);
    if (specifier->min_memory)
        writer_format(out, " min_memory=%" PRIu64, specifier->min_memory);
    if (specifier->min_compute > 0)
        writer_format(out, " min_compute=%.1f", specifier->min_compute);
}

static bool add_device(DeviceList *out, Device *device, Error *err)
{
    return LIST_PUSH(*out, device) || FAIL_NO_MEMORY(err);
}

static bool resolve_index(Runtime *runtime, DeviceIndex item, bool wraps, DeviceList *out,
                          Error *err)
{
    Platform *platform;
    if (!runtime_platform(runtime, item.platform, &platform, err))
        return false;
    int count = platform->summary.device_count;
    const char *name = platform->backend->name;
    if (!count)
        return FAIL(err, ERROR_UNAVAILABLE, "there is no device %s:%" PRId64 ": %s", name,
                    item.index, platform->reason);
    if (!wraps && item.index >= count)
        return FAIL(err, ERROR_INVALID,
                    "device index %" PRId64
                    " is out of range: %s has %d device%s, and indices start at 0",
                    item.index, name, count, count == 1 ? "" : "s");
    return add_device(out, platform->devices[item.index % count], err);
}

static bool resolve_indices(Runtime *runtime, const Specifier *specifier, PlatformId within,
                            DeviceList *out, Error *err)
{
    for (size_t i = 0; i < specifier->indices.count; i++) {
        DeviceIndex item = specifier->indices.items[i];
        if (item.platform == PLATFORM_ANY)
            item.platform = within;
        if ((within == PLATFORM_ANY || item.platform == within) &&
            !resolve_index(runtime, item, specifier->kind == SPECIFIER_WRAPPING_INDICES, out, err))
            return false;
    }
    return true;
}

static bool passes(const Specifier *specifier, const Device *device, const Device *default_device)
{
    unsigned flags = FLAG_ALL | (device->backend->type == DEVICE_GPU ? FLAG_GPU : FLAG_CPU) |
                     (device == default_device ? FLAG_DEFAULT : 0);
    double compute = (device->limits.major * 10 + device->limits.minor) / 10.0;
    return (!specifier->type_flags || specifier->type_flags & flags) &&
           strcasestr(device->identity.name, specifier->name) &&
           device->identity.memory_size >= specifier->min_memory &&
           compute >= specifier->min_compute;
}

static bool resolve_filter(Runtime *runtime, const Specifier *specifier, PlatformId within,
                           DeviceList *out, Error *err)
{
    Platform *platform;
    Device *default_device = NULL;
    if (specifier->type_flags & FLAG_DEFAULT &&
        !runtime_default_device(runtime, within, &default_device, err))
        return false;
    if (specifier->type_flags == FLAG_CPU && within == PLATFORM_ANY)
        within = PLATFORM_CPU; /* so that the GPU's driver is not started */

    for (PlatformId id = 0; id < PLATFORM_COUNT; id++) {
        if ((within != PLATFORM_ANY && id != within) ||
            (specifier->platform != PLATFORM_ANY && id != specifier->platform))
            continue;
        if (!runtime_platform(runtime, id, &platform, err))
            return false;
        for (int i = 0; i < platform->summary.device_count; i++)
            if (passes(specifier, platform->devices[i], default_device) &&
                !add_device(out, platform->devices[i], err))
                return false;
    }
    return true;
}

bool specifier_resolve(Runtime *runtime, const Specifier *specifier, PlatformId within,
                       DeviceList *out, Error *err)
{
    /* With --check, every specifier means the CPU device. */
    bool check = runtime->options.backend.check;
    Device *first;
    switch (check ? SPECIFIER_FIRST : specifier->kind) {
    case SPECIFIER_FIRST:
        return runtime_default_device(runtime, check ? PLATFORM_CPU : within, &first, err) &&
               (!first || add_device(out, first, err));
    case SPECIFIER_ALL:
    case SPECIFIER_TYPE_FLAGS:
    case SPECIFIER_FILTER:
        return resolve_filter(runtime, specifier, within, out, err);
    default:
        return resolve_indices(runtime, specifier, within, out, err);
    }
}

bool specifier_choose(const Runtime *runtime, const Specifier *specifier, const DeviceList *matches,
                      Device **out, Error *err)
{
    if (!matches->count) {
        Writer text = { 0 };
        specifier_write(&text, specifier);
        error_set(err, ERROR_UNAVAILABLE, "no device matches the specifier (%s)",
                  writer_text(&text));
        writer_free(&text);
        for (PlatformId id = 0; id < PLATFORM_COUNT; id++)
            if (runtime->platforms[id].reason)
                error_append(err, "; there is no %s: %s",
                             id == PLATFORM_CUDA ? "GPU" : "CPU device",
                             runtime->platforms[id].reason);
        return false;
    }
    for (size_t i = 0; i < matches->count; i++) {
        *out = matches->items[i];
        if ((*out)->index == (*out)->platform->summary.host_device)
            return true;
    }
    /* The last match is chosen without a check. If it is busy too, its first use reports that. */
    size_t chosen = 0;
    for (; chosen + 1 < matches->count && !device_available(matches->items[chosen], err); chosen++)
        if (err->kind != ERROR_UNAVAILABLE)
            return false;
    *out = matches->items[chosen];
    return true;
}

bool specifier_first(Runtime *runtime, const Specifier *specifier, Device **out, Error *err)
{
    DeviceList matches = { 0 };
    bool ok = specifier_resolve(runtime, specifier, PLATFORM_ANY, &matches, err) &&
              specifier_choose(runtime, specifier, &matches, out, err);
    LIST_FREE(matches);
    return ok;
}
