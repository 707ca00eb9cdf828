/* The workloads as plain loops. The other contestants' results are checked against these. */
#include "harness.h"

#include <math.h>
#include <string.h>

typedef void Loop(const Workload *workload, const void *input, void *output);

static void saxpy(const Workload *workload, const void *input, void *output)
{
    const float *x = input;
    float *y = output;
    for (int i = 0, n = workload->n; i < n; i++)
        y[i] += 2.0f * x[i];
}

static void matmul(const Workload *workload, const void *input, void *output)
{
    const float *a = input;
    float *square = output;
    int n = workload->n;
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[row * n + k] * a[k * n + column];
            square[row * n + column] = sum;
        }
}

static void reduction(const Workload *workload, const void *input, void *output)
{
    const float *x = input;
    float *block_sums = output;
    size_t n = (size_t)workload->n, width = workload->block[0];
    for (size_t block = 0; block < workload->grid[0]; block++) {
        float sum = 0;
        for (size_t i = block * width; i < n && i < (block + 1) * width; i++)
            sum += x[i];
        block_sums[block] = sum;
    }
}

static int escape_steps(float real, float imaginary)
{
    float x = 0, y = 0;
    int step = 0;
    for (; step < 256 && x * x + y * y <= 4; step++) {
        float next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
    }
    return step;
}

static void mandelbrot(const Workload *workload, const void *unused, void *output)
{
    float *steps = output;
    (void)unused;
    int n = workload->n;
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float real = 3 * (float)column / (float)n - 2;
            float imaginary = 3 * (float)row / (float)n - 1.5f;
            steps[row * n + column] = (float)escape_steps(real, imaginary);
        }
}

static void stencil(const Workload *workload, const void *input, void *output)
{
    const float *heat = input;
    float *next = output;
    int n = workload->n;
    for (int y = 1; y < n - 1; y++)
        for (int i = y * n + 1; i < y * n + n - 1; i++) {
            float around = heat[i - 1] + heat[i + 1] + heat[i - n] + heat[i + n];
            next[i] = heat[i] + 0.125f * (around - 4 * heat[i]);
        }
}

static void nbody(const Workload *workload, const void *input, void *output)
{
    const float(*bodies)[4] = input;
    float(*accelerations)[3] = output;
    for (int i = 0, n = workload->n; i < n; i++) {
        float sum[3] = { 0 };
        for (int j = 0; j < n; j++) {
            const float *own = bodies[i], *other = bodies[j];
            float dx = other[0] - own[0], dy = other[1] - own[1], dz = other[2] - own[2];
            float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.5f);
            float pull = other[3] * inverse * inverse * inverse;
            sum[0] += dx * pull;
            sum[1] += dy * pull;
            sum[2] += dz * pull;
        }
        memcpy(accelerations[i], sum, sizeof sum);
    }
}

static void histogram(const Workload *workload, const void *input, void *output)
{
    const unsigned char *bytes = input;
    unsigned *counts = output;
    for (int i = 0, n = workload->n; i < n; i++)
        counts[bytes[i]]++;
}

static float march(float u, float v)
{
    float scale = 1 / sqrtf(u * u + v * v + 1), depth = 0;
    for (int step = 0; step < 96; step++) {
        float x = u * scale * depth, y = 1.5f + v * scale * depth, z = scale * depth;
        float across = x - 2 * floorf(0.5f * x) - 1, along = z - 2 * floorf(0.5f * z) - 1;
        float gap = fminf(sqrtf(across * across + y * y + along * along) - 0.6f, y + 0.75f);
        if (gap < 0.001f || depth > 40)
            break;
        depth += gap;
    }
    return depth;
}

static void raymarch(const Workload *workload, const void *unused, void *output)
{
    (void)unused;
    float *depths = output;
    int n = workload->n;
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++)
            depths[row * n + column] =
                march(2 * (float)column / (float)n - 1, 0.5f - 2 * (float)row / (float)n);
}

static int clamp(int index, int n)
{
    return index < 0 ? 0 : index < n ? index : n - 1;
}

static void blur(const Workload *workload, const void *input, void *output)
{
    const unsigned char *image = input;
    unsigned char *blurred = output;
    int n = workload->n;
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            int sum = 0;
            for (int dy = -2; dy <= 2; dy++)
                for (int dx = -2; dx <= 2; dx++)
                    sum += image[clamp(y + dy, n) * n + clamp(x + dx, n)];
            blurred[y * n + x] = (unsigned char)(sum / 25);
        }
}

static void sparse(const Workload *workload, const void *input, void *output)
{
    int n = workload->n;
    const int *starts = input, *columns = starts + n + 1;
    const float *values = (const float *)(columns + starts[n]), *x = values + starts[n];
    float *product = output;
    for (int row = 0; row < n; row++) {
        float sum = 0;
        for (int i = starts[row]; i < starts[row + 1]; i++)
            sum += values[i] * x[columns[i]];
        product[row] = sum;
    }
}

static const struct {
    const char *name;
    Loop *loop;
} loops[] = {
    { "saxpy", saxpy },           { "matmul", matmul },     { "reduction", reduction },
    { "mandelbrot", mandelbrot }, { "stencil", stencil },   { "nbody", nbody },
    { "histogram", histogram },   { "raymarch", raymarch }, { "blur", blur },
    { "sparse", sparse },
};

static Loop *chosen;

void contestant_prepare(const Workload *workload)
{
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        if (!strcmp(loops[i].name, workload->name))
            chosen = loops[i].loop;
    if (!chosen)
        fail("there is no such workload");
}

void contestant_run(const Workload *workload)
{
    chosen(workload, workload->input.data, workload->output.data);
}
