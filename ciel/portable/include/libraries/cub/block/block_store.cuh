#include "../config.cuh"
