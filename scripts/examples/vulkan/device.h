/* The host's Vulkan device, and the objects that it shares. A failure ends the program. */
#pragma once

#include <stdbool.h>
#include <vulkan/vulkan.h>

#define CHECK(call) check_result(call, #call)
void check_result(VkResult result, const char *call);

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice handle;
    VkQueue queue;
    uint32_t queue_family;
    char name[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE];
    VkSemaphore timeline;
    bool exports_timeline;
} Device;

/* Opens the GPU whose UUID gpulua gives as `uuid`, or with NULL a driver that runs on the CPU.
 * Memory can be shared only within one device. */
Device device_open(const char *uuid, bool validate);
void device_close(const Device *device);

/* The caller frees the memory. */
VkDeviceMemory device_allocate(const Device *device, VkMemoryRequirements needs,
                               VkMemoryPropertyFlags properties, const void *next);

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    VkDeviceSize allocation_size;
} Buffer;

/* A shared buffer is in the device's own memory, and can be exported. The host can map any other.
 */
Buffer buffer_create(const Device *device, VkDeviceSize size, bool is_shared);
void buffer_destroy(const Device *device, const Buffer *buffer);

/* These return a new file descriptor, which the caller closes. */
int buffer_export(const Device *device, const Buffer *buffer);
int timeline_export(const Device *device);

/* Gives up after ten seconds. */
void timeline_wait(const Device *device, uint64_t value);
void timeline_signal(const Device *device, uint64_t value);
