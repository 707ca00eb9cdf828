// The jobs of the group "algorithms" in CUB, with all memory allocated beforehand.
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include <chrono>
#include <cstdio>
#include <cstdlib>

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        std::fprintf(stderr, "with_cub: %s\n", cudaGetErrorString(status));
        std::exit(1);
    }
}

template <typename Element> static Element *allocate(size_t count)
{
    Element *elements;
    check(cudaMalloc(&elements, count * sizeof(Element)));
    return elements;
}

// Makes floats that are uniform from 0 to 1, with the SplitMix64 generator.
__global__ void fill(int count, float *x, int *positions, bool *mask)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    unsigned long long bits = (i + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    x[i] = float(bits >> 40) * 0x1p-24F;
    positions[i] = i;
    mask[i] = x[i] > 0.5F;
}

struct IsOverHalf {
    __device__ bool operator()(float x) const
    {
        return x > 0.5F;
    }
};

// `call` takes scratch memory and its size, as CUB's functions do.
template <typename Call> static void time_calls(const char *job, int size, Call call)
{
    size_t bytes = 0;
    check(call(nullptr, bytes));
    char *scratch = allocate<char>(bytes);
    int calls = size > 1 << 20 ? 3 : 200;
    for (int round = 0; round <= 5; round++) { // the first warms up
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < calls; i++)
            check(call(scratch, bytes));
        check(cudaDeviceSynchronize());
        std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
        if (round)
            std::printf("%s_%d\t%g\n", job, size, seconds.count() / calls);
    }
    check(cudaFree(scratch));
}

int main()
{
    constexpr int most = 1 << 28, bins = 256;
    float *x = allocate<float>(most), *y = allocate<float>(most);
    int *positions = allocate<int>(most), *order = allocate<int>(most);
    bool *mask = allocate<bool>(most);
    fill<<<most / 256, 256>>>(most, x, positions, mask);
    for (int size : { 1000, 1 << 20, most }) {
        time_calls("sort", size, [&](void *scratch, size_t &bytes) {
            return cub::DeviceRadixSort::SortKeys(scratch, bytes, x, y, size);
        });
        time_calls("argsort", size, [&](void *scratch, size_t &bytes) {
            return cub::DeviceRadixSort::SortPairs(scratch, bytes, x, y, positions, order, size);
        });
        time_calls("cumsum", size, [&](void *scratch, size_t &bytes) {
            return cub::DeviceScan::InclusiveSum(scratch, bytes, x, y, size);
        });
        time_calls("select", size, [&](void *scratch, size_t &bytes) {
            return cub::DeviceSelect::Flagged(scratch, bytes, x, mask, y, order, size);
        });
        time_calls("filter", size, [&](void *scratch, size_t &bytes) {
            return cub::DeviceSelect::If(scratch, bytes, x, y, order, size, IsOverHalf());
        });
        time_calls("histogram", size, [&](void *scratch, size_t &bytes) {
            return cub::DeviceHistogram::HistogramEven(scratch, bytes, x, order, bins + 1, 0.0F,
                                                       1.0F, size);
        });
    }
}
