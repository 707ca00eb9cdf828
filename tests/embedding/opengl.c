/* OpenGL through headless EGL. Kernels fill a vertex buffer and a texture, and a draw with the two
 * is read back. The libraries are loaded by name, so that the tests build without them. */
#include "cases.h"

#include <dlfcn.h>

enum {
    EGL_PLATFORM_DEVICE = 0x313F,
    EGL_OPENGL_API = 0x30A2,
    EGL_CUDA_DEVICE = 0x323A,
    GL_ARRAY_BUFFER = 0x8892,
    GL_DYNAMIC_DRAW = 0x88E8,
    GL_TEXTURE_2D = 0x0DE1,
    GL_RGBA8 = 0x8058,
    GL_RGBA = 0x1908,
    GL_UNSIGNED_BYTE = 0x1401,
    GL_FLOAT = 0x1406,
    GL_MIN_FILTER = 0x2801,
    GL_MAG_FILTER = 0x2800,
    GL_NEAREST = 0x2600,
    GL_FRAMEBUFFER = 0x8D40,
    GL_COLOR_ATTACHMENT = 0x8CE0,
    GL_VERTEX_ARRAY = 0x8074,
    GL_TEXTURE_COORD_ARRAY = 0x8078,
    GL_TRIANGLE_STRIP = 5,
    GL_COLOR_BUFFER_BIT = 0x4000,
    SIDE = 4,
};

#define GL(name, ...) call(name, (size_t[7]){ __VA_ARGS__ })

static size_t call(const char *name, const size_t a[7])
{
    static void *(*find)(const char *);
    if (!find) {
        void *library = dlopen("libEGL.so.1", RTLD_LAZY),
             *address = library ? dlsym(library, "eglGetProcAddress") : NULL;
        if (!address)
            skip("needs EGL");
        memcpy(&find, &address, sizeof find);
    }
    size_t (*function)(size_t, size_t, size_t, size_t, size_t, size_t, size_t);
    void *address = find(name);
    if (!address)
        skip("needs EGL's device extensions");
    memcpy(&function, &address, sizeof function);
    return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
}

static void make_context_current(void)
{
    size_t devices[16], display = 0;
    int count = 0;
    GL("eglQueryDevicesEXT", 16, (size_t)devices, (size_t)&count);
    for (int i = 0; i < count && !display; i++) {
        size_t cuda_device = 1;
        if ((unsigned)GL("eglQueryDeviceAttribEXT", devices[i], EGL_CUDA_DEVICE,
                         (size_t)&cuda_device) &&
            !cuda_device)
            display = GL("eglGetPlatformDisplayEXT", EGL_PLATFORM_DEVICE, devices[i]);
    }
    if (!display || !(unsigned)GL("eglInitialize", display))
        skip("needs NVIDIA's EGL");
    GL("eglBindAPI", EGL_OPENGL_API);
    CHECK((unsigned)GL("eglMakeCurrent", display, 0, 0, GL("eglCreateContext", display)));
}

static unsigned make_texture(void)
{
    unsigned texture = 0;
    GL("glGenTextures", 1, (size_t)&texture);
    GL("glBindTexture", GL_TEXTURE_2D, texture);
    GL("glTexStorage2D", GL_TEXTURE_2D, 1, GL_RGBA8, SIDE, SIDE);
    GL("glTexParameteri", GL_TEXTURE_2D, GL_MIN_FILTER, GL_NEAREST);
    GL("glTexParameteri", GL_TEXTURE_2D, GL_MAG_FILTER, GL_NEAREST);
    return texture;
}

static void draw(unsigned target, unsigned char pixels[SIDE][SIDE][4])
{
    unsigned framebuffer = 0;
    GL("glGenFramebuffers", 1, (size_t)&framebuffer);
    GL("glBindFramebuffer", GL_FRAMEBUFFER, framebuffer);
    GL("glFramebufferTexture2D", GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT, GL_TEXTURE_2D, target);
    GL("glViewport", 0, 0, SIDE, SIDE);
    GL("glClear", GL_COLOR_BUFFER_BIT);
    GL("glEnable", GL_TEXTURE_2D);
    GL("glEnableClientState", GL_VERTEX_ARRAY);
    GL("glEnableClientState", GL_TEXTURE_COORD_ARRAY);
    GL("glVertexPointer", 2, GL_FLOAT, 4 * sizeof(float));
    GL("glTexCoordPointer", 2, GL_FLOAT, 4 * sizeof(float), 2 * sizeof(float));
    GL("glDrawArrays", GL_TRIANGLE_STRIP, 0, 4);
    GL("glReadPixels", 0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, (size_t)pixels);
}

void test_opengl(void)
{
    if (!host.context)
        skip("needs a GPU");
    make_context_current();
    unsigned target = make_texture(), texture = make_texture(), buffer = 0;
    GL("glGenBuffers", 1, (size_t)&buffer);
    GL("glBindBuffer", GL_ARRAY_BUFFER, buffer);
    GL("glBufferData", GL_ARRAY_BUFFER, 16 * sizeof(float), 0, GL_DYNAMIC_DRAW);

    lua_State *L = open_state(NULL);
    lua_pushinteger(L, buffer);
    lua_setglobal(L, "buffer_id");
    lua_pushinteger(L, texture);
    lua_setglobal(L, "texture_id");
    RUN(L,
        "local mod = gpu.compile [[\n"
        "__global__ void left_half(float4 *v) { float x = threadIdx.x % 2, y = threadIdx.x / 2; "
        "v[threadIdx.x] = { x - 1, 2 * y - 1, x / 2, y }; }\n"
        "__global__ void paint(cudaSurfaceObject_t s) {"
        "  surf2Dwrite(make_uchar4(10 + threadIdx.x, 20 + threadIdx.y, 30, 255), s, 4 * "
        "threadIdx.x, threadIdx.y); }]]\n"
        "local buffer, texture, escaped = gpu.gl_buffer(buffer_id, 'float4'), "
        "gpu.gl_texture(texture_id) "
        "assert(tostring(buffer):find 'OpenGL buffer of float4 on cuda:')"
        "assert(buffer:map(function(a) escaped = a mod.left_half { 1, 4, 0, gpu.stream() } (a) "
        "return #a end) == 4)"
        "assert(select(2, pcall(escaped.table, escaped)):find 'no longer')"
        "assert(select(2, pcall(buffer.map, buffer, function(_, text) error(text, 0) end, 'mine')) "
        "== 'mine')"
        "assert(select(2, pcall(buffer.map, buffer, function() buffer:map(print) end)):find "
        "'already mapped')"
        "texture:map(function(t) mod.paint { 1, { 4, 4 } } (t) end)"
        "texture:map(function(t) assert(t:array()[2][3][1] == 12) escaped = t texture:free() end)"
        "assert(select(2, pcall(escaped.array, escaped)):find 'no longer')"
        "assert(select(2, pcall(gpu.gl_buffer, 999, 'float')):find 'OpenGL')");

    unsigned char pixels[SIDE][SIDE][4];
    draw(target, pixels);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            CHECK(!memcmp(pixels[y][x],
                          x < SIDE / 2 ? (unsigned char[]){ (unsigned char)(10 + x),
                                                            (unsigned char)(20 + y), 30, 255 }
                                       : (unsigned char[4]){ 0 },
                          4));
    lua_close(L);
}
