/* Transforms an array one axis at a time. Each line along the axis is copied out as complex
 * doubles, transformed, and copied back. An inverse transform is a forward one between two
 * conjugations. */
#include "backends/cpu/fft/fft.h"

#include "backends/cpu/fft/line.h"
#include "types/number.h"

/* An array of the shape [outer, length, inner]. */
typedef struct {
    unsigned char *bytes;
    const Type *dtype;
    size_t length;
} Lines;

typedef struct {
    size_t outer, length, inner; /* `length` is the whole transform's, even if it is a real one */
    double sign;                 /* of the imaginary parts: -1 for an inverse */
} FftPass;

static unsigned char *line_start(const FftPass *pass, const Lines *lines, size_t index)
{
    size_t outer = index / pass->inner, inner = index % pass->inner;
    return lines->bytes + (outer * lines->length * pass->inner + inner) * lines->dtype->size;
}

static double load_part(size_t size, const unsigned char *bytes)
{
    return size == sizeof(float) ? LOAD_AS(float, bytes) : LOAD_AS(double, bytes);
}

static void store_part(size_t size, unsigned char *bytes, double value)
{
    if (size == sizeof(float))
        STORE_AS(float, bytes, value);
    else
        STORE_AS(double, bytes, value);
}

/* Half a spectrum is completed with the conjugates of its values. */
static void load_line(const FftPass *pass, const Lines *from, size_t index, FftValue *values)
{
    const unsigned char *bytes = line_start(pass, from, index);
    size_t part = type_real(from->dtype)->size, stride = pass->inner * from->dtype->size;
    bool is_complex = type_is_complex(from->dtype);
    for (size_t k = 0; k < from->length; k++, bytes += stride)
        values[k] = (FftValue){ load_part(part, bytes),
                                is_complex ? pass->sign * load_part(part, bytes + part) : 0 };
    for (size_t k = from->length; k < pass->length; k++)
        values[k] = (FftValue){ values[pass->length - k].re, -values[pass->length - k].im };
}

static void store_line(const FftPass *pass, const Lines *to, size_t index, const FftValue *values)
{
    unsigned char *bytes = line_start(pass, to, index);
    size_t part = type_real(to->dtype)->size, stride = pass->inner * to->dtype->size;
    bool is_complex = type_is_complex(to->dtype);
    for (size_t k = 0; k < to->length; k++, bytes += stride) {
        store_part(part, bytes, values[k].re);
        if (is_complex) /* adding 0 keeps the conjugation from making a negative zero */
            store_part(part, bytes + part, pass->sign * values[k].im + 0.0);
    }
}

static bool run_pass(const FftPass *pass, const Lines *to, const Lines *from, Error *err)
{
    FftLine *line = fft_line_create(pass->length);
    bool ok = line != NULL;
    for (size_t index = 0; ok && index < pass->outer * pass->inner; index++) {
        load_line(pass, from, index, fft_line_input(line));
        const FftValue *spectrum = fft_line_transform(line);
        ok = spectrum != NULL;
        if (ok)
            store_line(pass, to, index, spectrum);
    }
    fft_line_destroy(line);
    return ok || FAIL_NO_MEMORY(err);
}

static size_t spectrum_length(const FftShape *shape, int axis)
{
    bool is_halved = fft_is_real(shape->kind) && axis == shape->rank - 1;
    return (size_t)(is_halved ? shape->lengths[axis] / 2 + 1 : shape->lengths[axis]);
}

static bool transform_axis(const FftShape *shape, int axis, void *out, void *in, Error *err)
{
    bool is_inverse = shape->kind == FFT_INVERSE || shape->kind == FFT_REAL_INVERSE;
    FftPass pass = { (size_t)shape->outer, (size_t)shape->lengths[axis], (size_t)shape->inner,
                     is_inverse ? -1 : 1 };
    for (int other = 0; other < shape->rank; other++) {
        pass.outer *= other < axis ? spectrum_length(shape, other) : 1;
        pass.inner *= other > axis ? spectrum_length(shape, other) : 1;
    }
    const Type *complex = type_scalar(shape->complex);
    bool has_real_values = fft_is_real(shape->kind) && axis == shape->rank - 1;
    Lines values = { is_inverse ? out : in, has_real_values ? type_real(complex) : complex,
                     pass.length };
    Lines spectrum = { is_inverse ? in : out, complex, spectrum_length(shape, axis) };
    return is_inverse ? run_pass(&pass, &values, &spectrum, err)
                      : run_pass(&pass, &spectrum, &values, err);
}

/* One side of a call, whose shape is [outer, count, inner]. */
typedef struct {
    uint64_t address;
    size_t count, element_size;
} FftArray;

static uint64_t element_address(FftArray array, const FftShape *shape, size_t transform,
                                size_t index)
{
    size_t inner = (size_t)shape->inner;
    return array.address + ((transform / inner * array.count + index) * inner + transform % inner) *
                               array.element_size;
}

/* Each part counts alone, since a real input gets imaginary parts that are written. */
static bool is_written(Machine *machine, const FftShape *shape, uint64_t address, size_t size)
{
    size_t part = type_scalar(shape->complex)->size / 2;
    return machine_find_unwritten(machine, address, size / part, part) == size / part;
}

/* Each result of a transform depends on all its input, so one unwritten element leaves it all
 * unwritten. */
static void mark_results(Machine *machine, const FftShape *shape, FftArray in, FftArray out)
{
    size_t transforms = (size_t)(shape->outer * shape->inner), total = transforms * in.count;
    if (is_written(machine, shape, in.address, total * in.element_size)) {
        machine_mark_written(machine, out.address, transforms * out.count * out.element_size);
        return;
    }
    for (size_t transform = 0; transform < transforms; transform++) {
        bool is_whole = true;
        for (size_t i = 0; is_whole && i < in.count; i++)
            is_whole = is_written(machine, shape, element_address(in, shape, transform, i),
                                  in.element_size);
        for (size_t i = 0; i < out.count; i++)
            (is_whole ? machine_mark_written : machine_mark_unwritten)(
                machine, element_address(out, shape, transform, i), out.element_size);
    }
}

bool cpu_fft(Machine *machine, const FftCall *call, Error *err)
{
    const FftShape *shape = &call->shape;
    size_t transforms = (size_t)(shape->outer * shape->inner),
           size = type_scalar(shape->complex)->size;
    bool gives_real = shape->kind == FFT_REAL_INVERSE;
    FftArray complexes = { 0, (size_t)fft_spectrum_count(shape), size };
    FftArray values = { 0, (size_t)fft_value_count(shape),
                        fft_is_real(shape->kind) ? size / 2 : size };
    FftArray from = gives_real ? complexes : values, to = gives_real ? values : complexes;
    from.address = call->in;
    to.address = call->out;
    void *in = machine_resolve(machine, from.address, transforms * from.count * from.element_size);
    void *out = machine_resolve(machine, to.address, transforms * to.count * to.element_size);

    /* The last axis is the one between `in` and `out`. The others are transformed in place. */
    int last = (int)shape->rank - 1;
    void *spectrum = gives_real ? in : out;
    bool ok = gives_real || transform_axis(shape, last, out, in, err);
    for (int axis = 0; ok && axis < last; axis++)
        ok = transform_axis(shape, axis, spectrum, spectrum, err);
    ok = ok && (!gives_real || transform_axis(shape, last, out, in, err));
    mark_results(machine, shape, from, to);
    return ok;
}
