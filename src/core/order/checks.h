/* What the core does for a device that looks for mistakes (Device.is_checking). On any other
 * device, these functions do nothing and succeed. */
#pragma once

#include "core/order/work.h"

/* Call this before the script is given the span's elements, or a field of one. Fails with
 * ERROR_FAULT if nothing has written one of them. An element with any written bit passes, since
 * structs have padding. The message counts within `array`, which holds the span. */
bool check_elements_written(Span span, Span array, size_t element_size, Error *err);
/* The same for the result of a reduction, which is unwritten if an element that it used was. */
bool check_result_written(Span result, Error *err);
