#include "core/devices/info.h"

#include "compiler/compiler.h"
#include "core/devices/specifier.h"
#include "core/memory/pool.h"

#include <ctype.h>
#include <stdio.h>

/* Where a property's value comes from. The comments say what a row's operand and text are. */
typedef enum {
    CONSTANT,        /* the value, which is the same for every device */
    OPENCL_ONLY,     /* the text, if any, says why there is no value */
    ATTRIBUTE,       /* an Attribute */
    IDENTITY_TEXT,   /* an offset in DeviceIdentity */
    IDENTITY_NUMBER, /* likewise */
    NATIVE_WIDTH,    /* the size of the vector's elements */
    HALF_WIDTH,
    MEGAHERTZ,
    TYPE,
    PLATFORM,
    VERSION,
    DRIVER_VERSION,
    EXTENSIONS,
    BLOCK_SIZES,
    MAX_ALLOCATION,
    IF_TEXTURES, /* the value on a device that has textures; it is 0 on others */
    LOCAL_MEMORY_TYPE,
    AVAILABLE,
    COMPILER,
    COMPUTE_CAPABILITY,
    BANDWIDTH,
} Source;

typedef struct {
    const char *key;
    InfoKind kind;
    Source source;
    int64_t operand;
    const char *text;
} InfoRow;

static bool no_answer(Error *err)
{
    return FAIL(err, ERROR_UNAVAILABLE, "this device does not report it");
}

/* For these two, an empty text or a zero means that the device does not report the property. */
static bool give_text(InfoValue *out, const char *text, Error *err)
{
    snprintf(out->text, sizeof out->text, "%s", text);
    return text[0] || no_answer(err);
}

static bool give_integer(InfoValue *out, uint64_t value, Error *err)
{
    out->integer = (int64_t)value;
    return value || no_answer(err);
}

static bool has(Device *device, Attribute id)
{
    Error ignored;
    int value;
    return device_attribute(device, id, &value, &ignored) && value;
}

static void list_extensions(Device *device, InfoValue *out)
{
    static const struct {
        Attribute id;
        const char *name;
    } features[] = {
        { ATTRIBUTE_COOPERATIVE_LAUNCH, "cooperative_launch" },
        { ATTRIBUTE_CLUSTER_LAUNCH, "cluster_launch" },
        { ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED, "tensor_map" },
        { ATTRIBUTE_CONCURRENT_KERNELS, "concurrent_kernels" },
        { ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED, "stream_priorities" },
    };
    char *end =
        out->text + sprintf(out->text, "fp16 fp64%s", device->limits.major >= 8 ? " bf16" : "");
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (has(device, features[i].id))
            end += sprintf(end, " %s", features[i].name);
}

static bool read_row(Device *device, const InfoRow *row, InfoValue *out, Error *err)
{
    const DeviceLimits *limits = &device->limits;
    const char *identity = (const char *)&device->identity;
    size_t memory_limit = device->runtime->options.memory_limit;
    Query query = { .kind = QUERY_DRIVER_VERSION };
    int value, kilohertz, bits, major, minor;
    *out = (InfoValue){ .kind = row->kind };
    switch (row->source) {
    case CONSTANT:
        out->integer = row->operand;
        return !row->text || give_text(out, row->text, err);
    case OPENCL_ONLY:
        return FAIL(err, ERROR_UNAVAILABLE, "%s",
                    row->text ? row->text : "CUDA has no counterpart to this OpenCL property");
    case ATTRIBUTE:
        if (!device_attribute(device, (Attribute)row->operand, &value, err))
            return false;
        out->integer = value;
        break;
    case IDENTITY_TEXT:
        return give_text(out, identity + row->operand, err);
    case IDENTITY_NUMBER:
        return give_integer(out, *(const uint64_t *)(identity + row->operand), err);
    case NATIVE_WIDTH:
        return give_integer(out, MAX(device->identity.vector_bytes / (uint64_t)row->operand, 1),
                            err);
    case HALF_WIDTH: /* a thread is scalar, except that a GPU does two halves in one instruction */
        return give_integer(out, device->backend->runs_machine_code ? 2 : 1, err);
    case MEGAHERTZ:
        return device_attribute(device, ATTRIBUTE_CLOCK_RATE, &kilohertz, err) &&
               give_integer(out, (uint64_t)kilohertz / 1000, err);
    case TYPE:
        return give_text(out, device_type_name(device), err);
    case PLATFORM:
        return give_text(out, device->backend->name, err);
    case VERSION:
        return give_text(out, device->platform->summary.version, err);
    case DRIVER_VERSION:
        return device_query(device, &query, err) && give_text(out, query.driver_version, err);
    case EXTENSIONS:
        list_extensions(device, out);
        break;
    case BLOCK_SIZES:
        out->list[out->list_length++] = limits->max_block.x;
        out->list[out->list_length++] = limits->max_block.y;
        out->list[out->list_length++] = limits->max_block.z;
        break;
    case MAX_ALLOCATION:
        return give_integer(
            out, MIN(device->identity.memory_size, memory_limit ? memory_limit : SIZE_MAX), err);
    case IF_TEXTURES:
        out->integer = has(device, ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH) ? row->operand : 0;
        break;
    case LOCAL_MEMORY_TYPE:
        return give_text(out, device->backend->type == DEVICE_GPU ? "local" : "global", err);
    case AVAILABLE:
        out->integer = !device->lost && device_is_ours(device);
        break;
    case COMPILER:
        out->integer = compiler_version(device->runtime->compiler, &major, &minor, err);
        break;
    case COMPUTE_CAPABILITY:
        out->number = (limits->major * 10 + limits->minor) / 10.0;
        break;
    case BANDWIDTH: /* the memory moves data on both edges of its clock */
        return device_attribute(device, ATTRIBUTE_MEMORY_CLOCK_RATE, &kilohertz, err) &&
               device_attribute(device, ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &bits, err) &&
               give_integer(out, (uint64_t)kilohertz * 1000 * 2 * (uint64_t)bits / 8, err);
    }
    return true;
}

/* Each is a 64-bit argument like any other. */
#define MAX_IMAGE_ARGUMENTS (MAX_ARGUMENT_BYTES / 8)
#define IDENTITY(member) offsetof(DeviceIdentity, member)
#define IEEE_ROUNDING "denorm inf_nan round_to_nearest round_to_zero round_to_inf fma"

static const InfoRow rows[] = {
    { "type", INFO_STRING, TYPE, 0, NULL },
    { "vendor_id", INFO_INTEGER, IDENTITY_NUMBER, IDENTITY(vendor_id), NULL },
    { "max_compute_units", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MULTIPROCESSOR_COUNT, NULL },
    { "max_work_item_dimensions", INFO_INTEGER, CONSTANT, 3, NULL },
    { "max_work_group_size", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MAX_THREADS_PER_BLOCK, NULL },
    { "max_work_item_sizes", INFO_LIST, BLOCK_SIZES, 0, NULL },
    { "preferred_vector_width_char", INFO_INTEGER, CONSTANT, 1, NULL },
    { "preferred_vector_width_short", INFO_INTEGER, CONSTANT, 1, NULL },
    { "preferred_vector_width_int", INFO_INTEGER, CONSTANT, 1, NULL },
    { "preferred_vector_width_long", INFO_INTEGER, CONSTANT, 1, NULL },
    { "preferred_vector_width_float", INFO_INTEGER, CONSTANT, 1, NULL },
    { "preferred_vector_width_double", INFO_INTEGER, CONSTANT, 1, NULL },
    { "preferred_vector_width_half", INFO_INTEGER, HALF_WIDTH, 0, NULL },
    { "native_vector_width_char", INFO_INTEGER, NATIVE_WIDTH, 1, NULL },
    { "native_vector_width_short", INFO_INTEGER, NATIVE_WIDTH, 2, NULL },
    { "native_vector_width_int", INFO_INTEGER, NATIVE_WIDTH, 4, NULL },
    { "native_vector_width_long", INFO_INTEGER, NATIVE_WIDTH, 8, NULL },
    { "native_vector_width_float", INFO_INTEGER, NATIVE_WIDTH, 4, NULL },
    { "native_vector_width_double", INFO_INTEGER, NATIVE_WIDTH, 8, NULL },
    { "native_vector_width_half", INFO_INTEGER, HALF_WIDTH, 0, NULL },
    { "max_clock_frequency", INFO_INTEGER, MEGAHERTZ, 0, NULL },
    { "address_bits", INFO_INTEGER, CONSTANT, 64, NULL },
    { "max_read_image_args", INFO_INTEGER, IF_TEXTURES, MAX_IMAGE_ARGUMENTS, NULL },
    { "max_write_image_args", INFO_INTEGER, IF_TEXTURES, MAX_IMAGE_ARGUMENTS, NULL },
    { "max_samplers", INFO_INTEGER, IF_TEXTURES, MAX_IMAGE_ARGUMENTS, NULL },
    { "max_mem_alloc_size", INFO_INTEGER, MAX_ALLOCATION, 0, NULL },
    { "image_support", INFO_BOOLEAN, IF_TEXTURES, true, NULL },
    { "image2d_max_width", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, NULL },
    { "image2d_max_height", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, NULL },
    { "image3d_max_width", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, NULL },
    { "image3d_max_height", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, NULL },
    { "image3d_max_depth", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH, NULL },
    { "image_max_buffer_size", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH,
      NULL },
    { "image_max_array_size", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS,
      NULL },
    { "image_pitch_alignment", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT, NULL },
    { "image_base_address_alignment", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_TEXTURE_ALIGNMENT, NULL },
    { "max_parameter_size", INFO_INTEGER, CONSTANT, MAX_ARGUMENT_BYTES, NULL },
    { "mem_base_addr_align", INFO_INTEGER, CONSTANT, (int64_t)POOL_ALIGNMENT * 8, NULL },
    { "min_data_type_align_size", INFO_INTEGER, CONSTANT, POOL_ALIGNMENT, NULL },
    { "half_fp_config", INFO_SET, CONSTANT, 0, "denorm inf_nan round_to_nearest fma" },
    { "single_fp_config", INFO_SET, CONSTANT, 0, IEEE_ROUNDING " correctly_rounded_divide_sqrt" },
    { "double_fp_config", INFO_SET, CONSTANT, 0, IEEE_ROUNDING },
    { "global_mem_cache_type", INFO_STRING, CONSTANT, 0, "read_write_cache" },
    { "global_mem_cacheline_size", INFO_INTEGER, IDENTITY_NUMBER, IDENTITY(cache_line), NULL },
    { "global_mem_cache_size", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_L2_CACHE_SIZE, NULL },
    { "global_mem_size", INFO_INTEGER, IDENTITY_NUMBER, IDENTITY(memory_size), NULL },
    { "max_constant_buffer_size", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_TOTAL_CONSTANT_MEMORY, NULL },
    { "max_constant_args", INFO_INTEGER, OPENCL_ONLY, 0,
      "CUDA's constants are module variables, not arguments" },
    { "local_mem_type", INFO_STRING, LOCAL_MEMORY_TYPE, 0, NULL },
    { "local_mem_size", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, NULL },
    { "error_correction_support", INFO_BOOLEAN, ATTRIBUTE, ATTRIBUTE_ECC_ENABLED, NULL },
    { "host_unified_memory", INFO_BOOLEAN, ATTRIBUTE, ATTRIBUTE_INTEGRATED, NULL },
    { "profiling_timer_resolution", INFO_INTEGER, IDENTITY_NUMBER, IDENTITY(timer_nanoseconds),
      NULL },
    { "endian_little", INFO_BOOLEAN, CONSTANT, true, NULL },
    { "available", INFO_BOOLEAN, AVAILABLE, 0, NULL },
    { "compiler_available", INFO_BOOLEAN, COMPILER, 0, NULL },
    { "linker_available", INFO_BOOLEAN, COMPILER, 0, NULL },
    { "execution_capabilities", INFO_SET, CONSTANT, 0, "kernel" },
    { "queue_properties", INFO_SET, CONSTANT, 0, "profiling_enable" },
    { "name", INFO_STRING, IDENTITY_TEXT, IDENTITY(name), NULL },
    { "vendor", INFO_STRING, IDENTITY_TEXT, IDENTITY(vendor), NULL },
    { "driver_version", INFO_STRING, DRIVER_VERSION, 0, NULL },
    { "profile", INFO_STRING, OPENCL_ONLY, 0, NULL },
    { "version", INFO_STRING, VERSION, 0, NULL },
    { "extensions", INFO_STRING, EXTENSIONS, 0, NULL },
    { "platform", INFO_STRING, PLATFORM, 0, NULL },
    { "opencl_c_version", INFO_STRING, OPENCL_ONLY, 0, "kernels here are CUDA C++, not OpenCL C" },
    { "built_in_kernels", INFO_STRING, CONSTANT, 0, NULL },
    { "parent_device", INFO_STRING, OPENCL_ONLY, 0, "the device is not a part of another" },
    { "partition_max_sub_devices", INFO_INTEGER, CONSTANT, 0, NULL },
    { "partition_properties", INFO_LIST, CONSTANT, 0, NULL },
    { "partition_affinity_domain", INFO_SET, CONSTANT, 0, NULL },
    { "partition_type", INFO_LIST, OPENCL_ONLY, 0, "the device is not a part of another" },
    { "reference_count", INFO_INTEGER, OPENCL_ONLY, 0, NULL },
    { "preferred_interop_user_sync", INFO_BOOLEAN, CONSTANT, false, NULL },
    { "printf_buffer_size", INFO_INTEGER, IDENTITY_NUMBER, IDENTITY(printf_buffer_size), NULL },
    { "compute_capability", INFO_NUMBER, COMPUTE_CAPABILITY, 0, NULL },
    { "warp_size", INFO_INTEGER, ATTRIBUTE, ATTRIBUTE_WARP_SIZE, NULL },
    { "uuid", INFO_STRING, IDENTITY_TEXT, IDENTITY(uuid), NULL },
    { "pci_bus_id", INFO_STRING, IDENTITY_TEXT, IDENTITY(pci_bus_id), NULL },
    { "memory_bandwidth", INFO_INTEGER, BANDWIDTH, 0, NULL },
};

static const InfoRow attribute_rows[] = {
#define AS_ROW(id, key, number) { key, INFO_INTEGER, ATTRIBUTE, number, NULL },
    DEVICE_ATTRIBUTES(AS_ROW)
#undef AS_ROW
};

static const char *info_key(size_t index)
{
    return index < COUNT_OF(rows) ? rows[index].key : NULL;
}

static bool info_read(Device *device, size_t index, InfoValue *out, Error *err)
{
    return read_row(device, &rows[index], out, err);
}

static const char *attribute_key(size_t index)
{
    return index < COUNT_OF(attribute_rows) ? attribute_rows[index].key : NULL;
}

static bool attribute_read(Device *device, size_t index, InfoValue *out, Error *err)
{
    return read_row(device, &attribute_rows[index], out, err);
}

const InfoTable device_info = { "info", info_key, info_read };
const InfoTable device_attributes = { "attributes", attribute_key, attribute_read };

static bool is_camel_case_of(const char *camel, const char *key)
{
    for (bool starts_word = true; *key; starts_word = *key++ == '_')
        if (*key != '_' && *camel++ != (starts_word ? toupper((unsigned char)*key) : *key))
            return false;
    return !*camel;
}

bool info_find(const InfoTable *table, const char *key, size_t *index)
{
    for (*index = 0; table->key(*index); ++*index)
        if (!strcmp(key, table->key(*index)) || is_camel_case_of(key, table->key(*index)))
            return true;
    return false;
}
