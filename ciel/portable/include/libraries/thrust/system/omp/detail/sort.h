/* A stable sort has one result, so the host's is inherited. */
#include <thrust/system/cpp/detail/sort.h>
