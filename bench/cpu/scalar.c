/* The workloads as plain loops. The other contestants' results are checked against these. */
#include "harness.h"

#include <string.h>

typedef void Loop(const Workload *workload, const float *input, float *output);

static void saxpy(const Workload *workload, const float *x, float *y)
{
    for (int i = 0, n = workload->n; i < n; i++)
        y[i] += 2.0f * x[i];
}

static void matmul(const Workload *workload, const float *a, float *square)
{
    int n = workload->n;
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float sum = 0;
            for (int k = 0; k < n; k++)
                sum += a[row * n + k] * a[k * n + column];
            square[row * n + column] = sum;
        }
}

static void reduction(const Workload *workload, const float *x, float *block_sums)
{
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

static void mandelbrot(const Workload *workload, const float *unused, float *steps)
{
    (void)unused;
    int n = workload->n;
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float real = 3 * (float)column / (float)n - 2;
            float imaginary = 3 * (float)row / (float)n - 1.5f;
            steps[row * n + column] = (float)escape_steps(real, imaginary);
        }
}

static const struct {
    const char *name;
    Loop *loop;
} loops[] = {
    { "saxpy", saxpy },
    { "matmul", matmul },
    { "reduction", reduction },
    { "mandelbrot", mandelbrot },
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
