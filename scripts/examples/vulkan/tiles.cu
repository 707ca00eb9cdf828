// Each thread writes one tile of the vertex buffer. A block is a row of tiles.

struct Tile {
    float left, top, right, bottom; // from 0 to 1
    uchar4 colour;
};

__device__ void place(Tile *tiles, unsigned column, uchar4 colour)
{
    float columns = blockDim.x, rows = gridDim.x, row = blockIdx.x;
    tiles[blockIdx.x * blockDim.x + threadIdx.x] = { column / columns, row / rows,
                                                     (column + 1) / columns, (row + 1) / rows,
                                                     colour };
}

__global__ void start(Tile *tiles)
{
    place(tiles, threadIdx.x, make_uchar4(16 * threadIdx.x, 20 * blockIdx.x, 0, 255));
}

// Takes the colour that Vulkan drew in this thread's column, adds blue, and moves it to the right.
__global__ void step(Tile *tiles, const uchar4 *picture, int tile_pixels)
{
    uchar4 colour = picture[(blockIdx.x * tile_pixels * blockDim.x + threadIdx.x) * tile_pixels];
    colour.z++;
    place(tiles, (threadIdx.x + 1) % blockDim.x, colour);
}
