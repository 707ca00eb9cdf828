#include "renderer.h"

#include <stddef.h>
#include <tiles_frag.h>
#include <tiles_vert.h>

static const VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
static const VkImageSubresourceRange whole_image = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1 };
static const VkRect2D whole_picture = { .extent = { WIDTH, HEIGHT } };

static void create_image(const Device *device, Renderer *renderer)
{
    VkImageCreateInfo image = { .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                .imageType = VK_IMAGE_TYPE_2D,
                                .format = format,
                                .extent = { WIDTH, HEIGHT, 1 },
                                .mipLevels = 1,
                                .arrayLayers = 1,
                                .samples = VK_SAMPLE_COUNT_1_BIT,
                                .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
                                         VK_IMAGE_USAGE_TRANSFER_SRC_BIT };
    CHECK(vkCreateImage(device->handle, &image, NULL, &renderer->image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device->handle, renderer->image, &needs);
    renderer->image_memory =
        device_allocate(device, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, NULL);
    CHECK(vkBindImageMemory(device->handle, renderer->image, renderer->image_memory, 0));
    VkImageViewCreateInfo view = { .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                   .image = renderer->image,
                                   .viewType = VK_IMAGE_VIEW_TYPE_2D,
                                   .format = format,
                                   .subresourceRange = whole_image };
    CHECK(vkCreateImageView(device->handle, &view, NULL, &renderer->view));
}

static VkPipelineShaderStageCreateInfo
load_shader(const Device *device, VkShaderStageFlagBits stage, const uint32_t *code, size_t size)
{
    VkShaderModuleCreateInfo module = { .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                        .codeSize = size,
                                        .pCode = code };
    VkPipelineShaderStageCreateInfo shader = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
        .stage = stage,
        .pName = "main"
    };
    CHECK(vkCreateShaderModule(device->handle, &module, NULL, &shader.module));
    return shader;
}

static const VkPipelineVertexInputStateCreateInfo vertex_input = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
    .vertexBindingDescriptionCount = 1,
    .pVertexBindingDescriptions =
        &(VkVertexInputBindingDescription){ 0, sizeof(Tile), VK_VERTEX_INPUT_RATE_INSTANCE },
    .vertexAttributeDescriptionCount = 2,
    .pVertexAttributeDescriptions =
        (VkVertexInputAttributeDescription[]){
            { 0, 0, VK_FORMAT_R32G32B32A32_SFLOAT, offsetof(Tile, left) },
            { 1, 0, VK_FORMAT_R8G8B8A8_UNORM, offsetof(Tile, colour) } },
};
static const VkPipelineInputAssemblyStateCreateInfo assembly = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
    .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP,
};
static const VkPipelineViewportStateCreateInfo viewport = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
    .viewportCount = 1,
    .pViewports = &(VkViewport){ .width = WIDTH, .height = HEIGHT, .maxDepth = 1 },
    .scissorCount = 1,
    .pScissors = &whole_picture,
};
static const VkPipelineRasterizationStateCreateInfo rasterization = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
    .lineWidth = 1,
};
static const VkPipelineMultisampleStateCreateInfo multisampling = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
    .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT,
};
static const VkPipelineColorBlendStateCreateInfo blending = {
    .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
    .attachmentCount = 1,
    .pAttachments =
        &(VkPipelineColorBlendAttachmentState){
            .colorWriteMask = VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT |
                              VK_COLOR_COMPONENT_B_BIT | VK_COLOR_COMPONENT_A_BIT },
};

static void create_pipeline(const Device *device, Renderer *renderer)
{
    VkPipelineLayoutCreateInfo layout = { .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO };
    CHECK(vkCreatePipelineLayout(device->handle, &layout, NULL, &renderer->layout));
    VkPipelineShaderStageCreateInfo shaders[] = {
        load_shader(device, VK_SHADER_STAGE_VERTEX_BIT, tiles_vert, sizeof tiles_vert),
        load_shader(device, VK_SHADER_STAGE_FRAGMENT_BIT, tiles_frag, sizeof tiles_frag),
    };
    VkPipelineRenderingCreateInfo target = { .sType =
                                                 VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO,
                                             .colorAttachmentCount = 1,
                                             .pColorAttachmentFormats = &format };
    VkGraphicsPipelineCreateInfo info = { .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
                                          .pNext = &target,
                                          .stageCount = 2,
                                          .pStages = shaders,
                                          .pVertexInputState = &vertex_input,
                                          .pInputAssemblyState = &assembly,
                                          .pViewportState = &viewport,
                                          .pRasterizationState = &rasterization,
                                          .pMultisampleState = &multisampling,
                                          .pColorBlendState = &blending,
                                          .layout = renderer->layout };
    CHECK(vkCreateGraphicsPipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL,
                                    &renderer->pipeline));
    vkDestroyShaderModule(device->handle, shaders[0].module, NULL);
    vkDestroyShaderModule(device->handle, shaders[1].module, NULL);
}

/* For brevity, each barrier orders everything before it against everything after it. */
#define ANY_STAGE VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
#define ANY_ACCESS (VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT)

/* To Vulkan, CUDA is the queue family VK_QUEUE_FAMILY_EXTERNAL. */
static void hand_over_shared_buffer(const Renderer *renderer, uint32_t from, uint32_t to)
{
    VkBufferMemoryBarrier barrier = { .sType = VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                      .srcAccessMask = ANY_ACCESS,
                                      .dstAccessMask = ANY_ACCESS,
                                      .srcQueueFamilyIndex = from,
                                      .dstQueueFamilyIndex = to,
                                      .buffer = renderer->shared.handle,
                                      .size = VK_WHOLE_SIZE };
    vkCmdPipelineBarrier(renderer->commands, ANY_STAGE, ANY_STAGE, 0, 0, NULL, 1, &barrier, 0,
                         NULL);
}

static void change_layout(const Renderer *renderer, VkImageLayout from, VkImageLayout to)
{
    VkImageMemoryBarrier barrier = { .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                     .srcAccessMask = ANY_ACCESS,
                                     .dstAccessMask = ANY_ACCESS,
                                     .oldLayout = from,
                                     .newLayout = to,
                                     .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .image = renderer->image,
                                     .subresourceRange = whole_image };
    vkCmdPipelineBarrier(renderer->commands, ANY_STAGE, ANY_STAGE, 0, 0, NULL, 0, NULL, 1,
                         &barrier);
}

static void make_writes_visible_to_host(const Renderer *renderer)
{
    VkMemoryBarrier barrier = { .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                .srcAccessMask = ANY_ACCESS,
                                .dstAccessMask = VK_ACCESS_HOST_READ_BIT };
    vkCmdPipelineBarrier(renderer->commands, ANY_STAGE, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier,
                         0, NULL, 0, NULL);
}

static void draw_tiles(const Renderer *renderer)
{
    VkRenderingAttachmentInfo target = { .sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO,
                                         .imageView = renderer->view,
                                         .imageLayout = VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
                                         .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR,
                                         .storeOp = VK_ATTACHMENT_STORE_OP_STORE };
    VkRenderingInfo rendering = { .sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
                                  .renderArea = whole_picture,
                                  .layerCount = 1,
                                  .colorAttachmentCount = 1,
                                  .pColorAttachments = &target };
    vkCmdBeginRendering(renderer->commands, &rendering);
    vkCmdBindPipeline(renderer->commands, VK_PIPELINE_BIND_POINT_GRAPHICS, renderer->pipeline);
    vkCmdBindVertexBuffers(renderer->commands, 0, 1, &renderer->shared.handle,
                           &(VkDeviceSize){ 0 });
    vkCmdDraw(renderer->commands, 4, ROWS * COLUMNS, 0, 0);
    vkCmdEndRendering(renderer->commands);
}

static void copy_picture(const Renderer *renderer, const Buffer *to, VkDeviceSize offset)
{
    VkBufferImageCopy copy = { .bufferOffset = offset,
                               .imageSubresource = { VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1 },
                               .imageExtent = { WIDTH, HEIGHT, 1 } };
    vkCmdCopyImageToBuffer(renderer->commands, renderer->image,
                           VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, to->handle, 1, &copy);
}

/* Every frame runs the same commands, and on a GPU many frames are queued at once. */
static void record_frame(const Device *device, Renderer *renderer)
{
    VkCommandPoolCreateInfo pool = { .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = device->queue_family };
    CHECK(vkCreateCommandPool(device->handle, &pool, NULL, &renderer->pool));
    VkCommandBufferAllocateInfo commands = { .sType =
                                                 VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                             .commandPool = renderer->pool,
                                             .commandBufferCount = 1 };
    CHECK(vkAllocateCommandBuffers(device->handle, &commands, &renderer->commands));
    VkCommandBufferBeginInfo begin = { .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT };
    CHECK(vkBeginCommandBuffer(renderer->commands, &begin));

    hand_over_shared_buffer(renderer, VK_QUEUE_FAMILY_EXTERNAL, device->queue_family);
    change_layout(renderer, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL);
    draw_tiles(renderer);
    change_layout(renderer, VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL,
                  VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL);
    copy_picture(renderer, &renderer->shared, PICTURE_OFFSET);
    copy_picture(renderer, &renderer->screenshot, 0);
    make_writes_visible_to_host(renderer);
    hand_over_shared_buffer(renderer, device->queue_family, VK_QUEUE_FAMILY_EXTERNAL);
    CHECK(vkEndCommandBuffer(renderer->commands));
}

Renderer renderer_create(const Device *device)
{
    Renderer renderer = { .shared = buffer_create(device, PICTURE_OFFSET + PICTURE_SIZE, true),
                          .screenshot = buffer_create(device, PICTURE_SIZE, false) };
    create_image(device, &renderer);
    create_pipeline(device, &renderer);
    record_frame(device, &renderer);
    return renderer;
}

void renderer_destroy(const Device *device, const Renderer *renderer)
{
    CHECK(vkDeviceWaitIdle(device->handle));
    vkDestroyCommandPool(device->handle, renderer->pool, NULL);
    vkDestroyPipeline(device->handle, renderer->pipeline, NULL);
    vkDestroyPipelineLayout(device->handle, renderer->layout, NULL);
    vkDestroyImageView(device->handle, renderer->view, NULL);
    vkDestroyImage(device->handle, renderer->image, NULL);
    vkFreeMemory(device->handle, renderer->image_memory, NULL);
    buffer_destroy(device, &renderer->screenshot);
    buffer_destroy(device, &renderer->shared);
}

void renderer_submit(const Device *device, const Renderer *renderer, uint64_t written,
                     uint64_t drawn)
{
    VkTimelineSemaphoreSubmitInfo values = { .sType =
                                                 VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             .waitSemaphoreValueCount = 1,
                                             .pWaitSemaphoreValues = &written,
                                             .signalSemaphoreValueCount = 1,
                                             .pSignalSemaphoreValues = &drawn };
    VkSubmitInfo info = { .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &values,
                          .waitSemaphoreCount = 1,
                          .pWaitSemaphores = &device->timeline,
                          .pWaitDstStageMask = &(VkPipelineStageFlags){ ANY_STAGE },
                          .commandBufferCount = 1,
                          .pCommandBuffers = &renderer->commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &device->timeline };
    CHECK(vkQueueSubmit(device->queue, 1, &info, VK_NULL_HANDLE));
}
