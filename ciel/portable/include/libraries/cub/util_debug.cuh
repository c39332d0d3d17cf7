#include "config.cuh"
