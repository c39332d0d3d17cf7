/* CUB's interface for the host runner. Its other headers lead here. */
#pragma once
#include "../ciel_libraries/cub/device.h"
#ifdef CIEL_KERNELS
#include "../ciel_libraries/cub/movement.h"
#include "../ciel_libraries/cub/reductions.h"
#include "../ciel_libraries/cub/scans.h"
#endif
