/* One translation unit, since reading the system's headers for each file would be most of the time to compile. */
#include "calls.c"
#include "changes.c"
#include "launchers.c"
#include "layers.c"
#include "listing.c"
#include "tracer.c"
