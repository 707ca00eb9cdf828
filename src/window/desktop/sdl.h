/* SDL2, which is loaded when the first window opens. Only the display thread may use it. */
#pragma once

#include "base/error.h"

#define SDL_DISABLE_IMMINTRIN_H /* it is slow to compile, and not needed */
#define SDL_MAIN_HANDLED
#include <SDL2/SDL.h>

#define SDL_LIBRARY "libSDL2-2.0.so.0"

#define SDL_FUNCTIONS(X)     \
    X(CreateRGBSurfaceFrom)  \
    X(CreateWindow)          \
    X(DestroyWindow)         \
    X(EventState)            \
    X(FillRect)              \
    X(FreeSurface)           \
    X(GetCurrentDisplayMode) \
    X(GetCurrentVideoDriver) \
    X(GetError)              \
    X(GetWindowDisplayIndex) \
    X(GetWindowID)           \
    X(GetWindowSurface)      \
    X(PollEvent)             \
    X(SetHint)               \
    X(StopTextInput)         \
    X(UpdateWindowSurface)   \
    X(UpperBlitScaled)       \
    X(VideoInit)

#define AS_SDL_MEMBER(name) __typeof__(SDL_##name) *(name);
typedef struct {
    SDL_FUNCTIONS(AS_SDL_MEMBER)
} Sdl;

extern Sdl sdl;

/* Whether the environment names a display. Any thread may ask, and nothing is loaded. */
bool sdl_has_display(void);

/* Loads SDL. Fails, naming the package, if it is missing, and also if the host is using it. */
bool sdl_load(Error *err);
/* Connects to the display that the environment names. Fails if none can be reached. */
bool sdl_connect(Error *err);
