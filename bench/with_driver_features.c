/* The jobs of feature_jobs.lua, in C. */
#include "with_driver.h"

#include <stdio.h>

enum { TILE = 16, BLOCKS = 256, ROUNDS = 2000, LAUNCHES = 20000, LONG_LAUNCHES = 20 };

typedef struct {
    const char *name;
    void *input;
    CUlaunchAttribute attribute;
} Feature;

static double time_launches(CUmodule module, Feature *feature, CUdeviceptr out, unsigned blocks,
                            int rounds, int count)
{
    CUfunction kernel;
    CHECK(cuModuleGetFunction(&kernel, module, feature->name));
    CUlaunchConfig config = {
        blocks, 1, 1, BLOCK, 1, 1, 0, NULL, &feature->attribute, feature->attribute.id != 0
    };
    void *arguments[] = { feature->input, &out, &rounds };
    CHECK(cuMemsetD32(out, 0, 1));
    CHECK(cuCtxSynchronize());
    double start = now();
    for (int i = 0; i < count; i++)
        CHECK(cuLaunchKernelEx(&config, kernel, arguments, NULL));
    CHECK(cuCtxSynchronize());
    double seconds = now() - start;
    float result;
    CHECK(cuMemcpyDtoH(&result, out, sizeof result));
    if (result != (float)rounds)
        check(CUDA_ERROR_UNKNOWN, feature->name);
    return seconds / count;
}

static CUtexObject make_texture(CUdeviceptr ones)
{
    CUDA_RESOURCE_DESC resource = { .resType = CU_RESOURCE_TYPE_ARRAY };
    CUarray *array = &resource.res.array.hArray;
    CHECK(cuArrayCreate(array, &(CUDA_ARRAY_DESCRIPTOR){ BLOCK, BLOCK, CU_AD_FORMAT_FLOAT, 1 }));
    CHECK(cuMemcpy2D(&(CUDA_MEMCPY2D){ .srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                       .srcDevice = ones,
                                       .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                       .dstArray = *array,
                                       .WidthInBytes = BLOCK * sizeof(float),
                                       .Height = BLOCK }));
    CUDA_TEXTURE_DESC sampling = { .addressMode = { CU_TR_ADDRESS_MODE_CLAMP,
                                                    CU_TR_ADDRESS_MODE_CLAMP },
                                   .filterMode = CU_TR_FILTER_MODE_LINEAR };
    CUtexObject texture;
    CHECK(cuTexObjectCreate(&texture, &resource, &sampling, NULL));
    return texture;
}

void time_features(CUmodule module)
{
    const size_t area = (size_t)BLOCK * BLOCK;
    CUdeviceptr ones, half_ones, out;
    CHECK(cuMemAlloc(&ones, area * sizeof(float)));
    CHECK(cuMemAlloc(&half_ones, area * 2));
    CHECK(cuMemAlloc(&out, sizeof(float) * BLOCKS * BLOCK));
    CHECK(cuMemsetD32(ones, 0x3f800000, area));
    CHECK(cuMemsetD16(half_ones, 0x3c00, area));
    CUtexObject texture = make_texture(ones);
    CUtensorMap map;
    CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, (void *)ones,
                                 (cuuint64_t[]){ BLOCK, BLOCK },
                                 (cuuint64_t[]){ BLOCK * sizeof(float) },
                                 (cuuint32_t[]){ TILE, TILE }, (cuuint32_t[]){ 1, 1 }, 0, 0, 0, 0));
    Feature features[] = {
        { "sampling", &texture, { 0 } },
        { "cooperative", &ones, { .id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1 } },
        { "cluster",
          &ones,
          { .id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = { 2, 1, 1 } } },
        { "tensor_core", &half_ones, { 0 } },
        { "tma", &map, { 0 } },
    };
    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        for (int repeat = 0; repeat < REPEATS; repeat++) {
            printf("%s_launch\t%g\n", features[i].name,
                   time_launches(module, &features[i], out, 2, 1, LAUNCHES));
            printf("%s_kernel\t%g\n", features[i].name,
                   time_launches(module, &features[i], out, BLOCKS, ROUNDS, LONG_LAUNCHES));
        }
    }
}
