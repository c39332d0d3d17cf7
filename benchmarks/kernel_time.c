/* Preloaded, it writes a line for each kernel that runs to the file in KERNEL_TIMES: nanoseconds, and the name. */
#include <cupti.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_BYTES = 1 << 24 };

static void flush(void) { cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); }

static void give(uint8_t **buffer, size_t *size, size_t *most_records) {
    static int is_registered;
    /* Registered this late, the handler runs before the driver shuts down. */
    if (!is_registered) is_registered = !atexit(flush);
    *buffer = malloc(BUFFER_BYTES), *size = BUFFER_BYTES, *most_records = 0;
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
    FILE *times = fopen(getenv("KERNEL_TIMES"), "a");
    for (CUpti_Activity *record = NULL; times && !cuptiActivityGetNextRecord(buffer, used, &record);) {
        const CUpti_ActivityKernel10 *kernel = (const CUpti_ActivityKernel10 *)record;
        fprintf(times, "%llu %s\n", (unsigned long long)(kernel->end - kernel->start), kernel->name);
    }
    if (times) fclose(times);
    free(buffer);
}

__attribute__((constructor)) static void start(void) {
    unsetenv("LD_PRELOAD");
    cuptiActivityRegisterCallbacks(give, take);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}
