/* One byte for each slot, from the file that CIEL_FILL names. A slot beyond the file's end has the byte 0. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each shared library of a project gets a copy of its own. */
#define PRIVATE __attribute__((visibility("hidden")))

static const unsigned char *table;
static size_t table_size;

__attribute__((constructor(101))) static void read_table(void)
{
    const char *name = getenv("CIEL_FILL");
    int file = name ? open(name, O_RDONLY) : -1;
    if (file < 0) return;
    off_t size = lseek(file, 0, SEEK_END);
    void *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (mapped != MAP_FAILED) table = mapped, table_size = size;
    close(file);
}

static int byte_of(size_t slot) { return slot < table_size ? table[slot] : 0; }
