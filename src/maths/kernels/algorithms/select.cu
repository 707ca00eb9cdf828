// Copies the marked elements of an array to a list of them, or back. See marks.cuh.
//
// GPULUA_WORD       a type with the size of an element
// GPULUA_TO_ARRAY   1 to copy from the list to the array
#include "gpulua_maths/algorithms/marks.cuh"

using namespace gpulua;

using Word = GPULUA_WORD;

constexpr bool to_array = GPULUA_TO_ARRAY;
constexpr int in_flight = 8;

__global__ void __launch_bounds__(block_threads) copy_marked(Marks marks, Word *array, Word *list)
{
    Run run;
    if (!run.read(marks))
        return;
    array += run.first;
    list += run.start;
#pragma unroll 1
    for (int step = 0; step < warp_size; step += in_flight, array += in_flight * warp_size) {
        int ranks[in_flight];
        Word loaded[in_flight] = {};
#pragma unroll
        for (int i = 0; i < in_flight; i++) {
            ranks[i] = run.rank(step + i);
            if (ranks[i] >= 0)
                loaded[i] = to_array ? list[ranks[i]] : array[i * warp_size];
        }
#pragma unroll
        for (int i = 0; i < in_flight; i++)
            if (ranks[i] >= 0)
                (to_array ? array[i * warp_size] : list[ranks[i]]) = loaded[i];
    }
}
