// For live.lua. Edit this while it runs: each save is on the screen a moment later.

__global__ void render(uchar4 *image, int width, int height, float time, int2 mouse)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;

    float u = 8.0f * x / height, v = 8.0f * y / height;
    float distance = 8 * hypotf(x - mouse.x, y - mouse.y) / height;
    float wave = __sinf(u + time) + __sinf(v - 0.7f * time) + __sinf(3 * distance - 4 * time);

    image[y * width + x] = make_uchar4(128 + 127 * __sinf(wave), 128 + 127 * __sinf(wave + 1.2f),
                                       128 + 127 * __sinf(wave + 2.4f), 255);
}
