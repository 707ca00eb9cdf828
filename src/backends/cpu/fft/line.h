/* The forward Fourier transform of one line of complex doubles, in O(n log n) for any length. */
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    double re, im;
} FftValue;

typedef struct FftLine FftLine;

/* The length must not be 0. Returns NULL if memory runs out. */
FftLine *fft_line_create(size_t length);
void fft_line_destroy(FftLine *line);

/* The caller stores `length` values here before each fft_line_transform. */
FftValue *fft_line_input(FftLine *line);
/* Returns the spectrum, which is valid until the input is next written, or NULL if memory runs out.
 */
const FftValue *fft_line_transform(FftLine *line);

#ifdef __cplusplus
}
#endif
