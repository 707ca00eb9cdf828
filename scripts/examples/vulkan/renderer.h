/* Draws tiles from a shared buffer, and copies the picture back into that buffer. */
#pragma once

#include "device.h"

typedef struct {
    uint8_t red, green, blue, alpha;
} Pixel;

/* As in tiles.cu. */
typedef struct {
    float left, top, right, bottom;
    Pixel colour;
} Tile;

enum {
    COLUMNS = 16,
    ROWS = 12,
    TILE_PIXELS = 8,
    WIDTH = COLUMNS * TILE_PIXELS,
    HEIGHT = ROWS * TILE_PIXELS,
    PICTURE_OFFSET = sizeof(Tile[ROWS][COLUMNS]),
    PICTURE_SIZE = sizeof(Pixel[HEIGHT][WIDTH]),
};

typedef struct {
    Buffer shared;     /* the tiles, and then the picture */
    Buffer screenshot; /* the picture again, for the host to check */
    VkImage image;
    VkDeviceMemory image_memory;
    VkImageView view;
    VkPipelineLayout layout;
    VkPipeline pipeline;
    VkCommandPool pool;
    VkCommandBuffer commands;
} Renderer;

Renderer renderer_create(const Device *device);
/* Waits for the device first. */
void renderer_destroy(const Device *device, const Renderer *renderer);

/* Queues a frame that starts when the timeline reaches `written`, and then sets it to `drawn`. */
void renderer_submit(const Device *device, const Renderer *renderer, uint64_t written,
                     uint64_t drawn);
