/* One translation unit, since reading the system's headers for each file would be most of the time to compile. */
#include "clock.c"
#include "process.c"
#include "waits.c"
