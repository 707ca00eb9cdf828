/* The CPU device's LIBRARY_FFT. It needs no preparation and no work area. */
#pragma once

#include "backends/libraries.h"
#include "interpreter/interpreter.h"

/* Fails only if the host's memory runs out. */
bool cpu_fft(Machine *machine, const FftCall *call, Error *err);
