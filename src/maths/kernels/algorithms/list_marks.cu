// Lists the positions of marked elements. See marks.cuh.
#include "gpulua_maths/algorithms/marks.cuh"

using namespace gpulua;

// The mask has the shape [any, length, inner], and the positions are on its middle axis.
__global__ void list_marks(Marks marks, long long *positions, long long length, long long inner,
                           long long base)
{
    Run run;
    if (!run.read(marks))
        return;
#pragma unroll 1
    for (int step = 0; step < warp_size; step++) {
        int rank = run.rank(step);
        if (rank < 0)
            continue;
        long long index = run.first + step * warp_size;
        if (inner > 1)
            index /= inner;
        positions[run.start + rank] = base + (index < length ? index : index % length);
    }
}
