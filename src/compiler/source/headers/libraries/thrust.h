// Replaces the headers of Thrust's containers and algorithms.
#pragma once

#include <gpulua/internal/host.h>

namespace thrust
{
}

#include <gpulua/used/thrust>
