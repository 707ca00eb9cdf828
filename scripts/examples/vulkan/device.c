#include "device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MEMORY_HANDLE VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
#define SEMAPHORE_HANDLE VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT
#define MAX_LISTED 32
#define WAIT_NANOSECONDS 10000000000

static _Noreturn void fail(const char *problem, const char *detail)
{
    fprintf(stderr, "vulkan_host: %s %s\n", problem, detail);
    exit(EXIT_FAILURE);
}

void check_result(VkResult result, const char *call)
{
    if (result != VK_SUCCESS) {
        fprintf(stderr, "vulkan_host: VkResult %d from %s\n", result, call);
        exit(EXIT_FAILURE);
    }
}

static VkInstance create_instance(bool validate)
{
    VkApplicationInfo application = { .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_3 };
    const char *layer = "VK_LAYER_KHRONOS_validation";
    VkInstanceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = validate,
                                  .ppEnabledLayerNames = &layer };
    VkInstance instance;
    VkResult result = vkCreateInstance(&info, NULL, &instance);
    if (result == VK_ERROR_LAYER_NOT_PRESENT)
        fail("there is no", layer);
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
        fail("there is no", "Vulkan driver");
    check_result(result, "vkCreateInstance");
    return instance;
}

/* gpulua writes a UUID as nvidia-smi does: "GPU-", and then groups of 4, 2, 2, 2 and 6 bytes. */
static bool is_same_uuid(const uint8_t bytes[VK_UUID_SIZE], const char *uuid)
{
    char text[48] = "GPU", *end = text + strlen(text);
    for (unsigned i = 0; i < VK_UUID_SIZE; i++)
        end +=
            sprintf(end, i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-%02x" : "%02x", bytes[i]);
    return !strcmp(text, uuid);
}

static void choose_physical_device(Device *device, const char *uuid)
{
    VkPhysicalDevice all[MAX_LISTED];
    uint32_t count = MAX_LISTED;
    if (vkEnumeratePhysicalDevices(device->instance, &count, all) < 0)
        count = 0;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceIDProperties ids = { .sType =
                                                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES };
        VkPhysicalDeviceProperties2 found = { .sType =
                                                  VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                              .pNext = &ids };
        vkGetPhysicalDeviceProperties2(all[i], &found);
        bool matches = uuid ? is_same_uuid(ids.deviceUUID, uuid)
                            : found.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
        if (matches && found.properties.apiVersion >= VK_API_VERSION_1_3) {
            device->physical = all[i];
            memcpy(device->name, found.properties.deviceName, sizeof device->name);
            return;
        }
    }
    vkDestroyInstance(device->instance, NULL);
    fail("there is no Vulkan 1.3 device for", uuid ? uuid : "the CPU, such as lavapipe");
}

static uint32_t find_graphics_family(VkPhysicalDevice physical)
{
    VkQueueFamilyProperties families[MAX_LISTED];
    uint32_t count = MAX_LISTED;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (uint32_t i = 0; i < count; i++)
        if (families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT)
            return i;
    fail("there is no", "queue for graphics");
}

static void create_logical_device(Device *device)
{
    const char *extensions[] = { VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME,
                                 VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME };
    VkPhysicalDeviceVulkan13Features features13 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .dynamicRendering = VK_TRUE
    };
    VkPhysicalDeviceVulkan12Features features12 = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .pNext = &features13,
        .timelineSemaphore = VK_TRUE
    };
    VkDeviceQueueCreateInfo queue = { .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = device->queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &(float){ 1 } };
    VkDeviceCreateInfo info = { .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features12,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = device->exports_timeline ? 2 : 1,
                                .ppEnabledExtensionNames = extensions };
    CHECK(vkCreateDevice(device->physical, &info, NULL, &device->handle));
    vkGetDeviceQueue(device->handle, device->queue_family, 0, &device->queue);
}

static void create_timeline(Device *device)
{
    VkExportSemaphoreCreateInfo exported = { .sType =
                                                 VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
                                             .handleTypes = SEMAPHORE_HANDLE };
    VkSemaphoreTypeCreateInfo type = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .pNext = device->exports_timeline ? &exported : NULL,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE };
    VkSemaphoreCreateInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                   .pNext = &type };
    CHECK(vkCreateSemaphore(device->handle, &info, NULL, &device->timeline));
}

Device device_open(const char *uuid, bool validate)
{
    Device device = { .instance = create_instance(validate), .exports_timeline = uuid != NULL };
    choose_physical_device(&device, uuid);
    device.queue_family = find_graphics_family(device.physical);
    create_logical_device(&device);
    create_timeline(&device);
    return device;
}

void device_close(const Device *device)
{
    vkDestroySemaphore(device->handle, device->timeline, NULL);
    vkDestroyDevice(device->handle, NULL);
    vkDestroyInstance(device->instance, NULL);
}

VkDeviceMemory device_allocate(const Device *device, VkMemoryRequirements needs,
                               VkMemoryPropertyFlags properties, const void *next)
{
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(device->physical, &all);
    for (uint32_t i = 0; i < all.memoryTypeCount; i++) {
        if (!(needs.memoryTypeBits >> i & 1) || (properties & ~all.memoryTypes[i].propertyFlags))
            continue;
        VkMemoryAllocateInfo info = { .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                      .pNext = next,
                                      .allocationSize = needs.size,
                                      .memoryTypeIndex = i };
        VkDeviceMemory memory;
        CHECK(vkAllocateMemory(device->handle, &info, NULL, &memory));
        return memory;
    }
    fail("there is no", "suitable type of memory");
}

Buffer buffer_create(const Device *device, VkDeviceSize size, bool is_shared)
{
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, .handleTypes = MEMORY_HANDLE
    };
    VkBufferCreateInfo info = { .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .pNext = is_shared ? &external : NULL,
                                .size = size,
                                .usage = VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
                                         VK_BUFFER_USAGE_TRANSFER_DST_BIT };
    Buffer buffer;
    CHECK(vkCreateBuffer(device->handle, &info, NULL, &buffer.handle));

    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device->handle, buffer.handle, &needs);
    VkExportMemoryAllocateInfo exported = { .sType = VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                            .handleTypes = MEMORY_HANDLE };
    VkMemoryPropertyFlags mappable =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    buffer.allocation_size = needs.size;
    buffer.memory =
        is_shared ? device_allocate(device, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &exported)
                  : device_allocate(device, needs, mappable, NULL);
    CHECK(vkBindBufferMemory(device->handle, buffer.handle, buffer.memory, 0));
    return buffer;
}

void buffer_destroy(const Device *device, const Buffer *buffer)
{
    vkDestroyBuffer(device->handle, buffer->handle, NULL);
    vkFreeMemory(device->handle, buffer->memory, NULL);
}

int buffer_export(const Device *device, const Buffer *buffer)
{
    PFN_vkGetMemoryFdKHR get_memory_fd =
        (PFN_vkGetMemoryFdKHR)vkGetDeviceProcAddr(device->handle, "vkGetMemoryFdKHR");
    VkMemoryGetFdInfoKHR info = { .sType = VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR,
                                  .memory = buffer->memory,
                                  .handleType = MEMORY_HANDLE };
    int descriptor;
    CHECK(get_memory_fd(device->handle, &info, &descriptor));
    return descriptor;
}

int timeline_export(const Device *device)
{
    PFN_vkGetSemaphoreFdKHR get_semaphore_fd =
        (PFN_vkGetSemaphoreFdKHR)vkGetDeviceProcAddr(device->handle, "vkGetSemaphoreFdKHR");
    VkSemaphoreGetFdInfoKHR info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR,
                                     .semaphore = device->timeline,
                                     .handleType = SEMAPHORE_HANDLE };
    int descriptor;
    CHECK(get_semaphore_fd(device->handle, &info, &descriptor));
    return descriptor;
}

void timeline_wait(const Device *device, uint64_t value)
{
    VkSemaphoreWaitInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &device->timeline,
                                 .pValues = &value };
    CHECK(vkWaitSemaphores(device->handle, &info, WAIT_NANOSECONDS));
}

void timeline_signal(const Device *device, uint64_t value)
{
    VkSemaphoreSignalInfo info = { .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO,
                                   .semaphore = device->timeline,
                                   .value = value };
    CHECK(vkSignalSemaphore(device->handle, &info));
}
