/* What an address belongs to. `__shared__` variables are the thread-local ones of the host thread that runs a launch. */

char ciel_dynamic_shared[CIEL_SHARED_BYTES];

static int lies_in(const void *address, const void *start, size_t bytes)
{
    return (uintptr_t)address - (uintptr_t)start < bytes;
}

static int holds_thread_local(struct dl_phdr_info *module, size_t size, void *address)
{
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++)
        if (part->p_type == PT_TLS && lies_in(address, module->dlpi_tls_data, part->p_memsz)) return 1;
    return 0;
}

static int is_shared(const void *address)
{
    if (lies_in(address, ciel_dynamic_shared, sizeof ciel_dynamic_shared)) return 1;
    return dl_iterate_phdr(holds_thread_local, (void *)address);
}

static int is_private(const void *address)
{
    return address == &ciel_innermost || lies_in(address, running_fiber->stack, running_fiber->stack_bytes);
}

struct code_search { const char *code, *path; uintptr_t offset; };

static int holds_code(struct dl_phdr_info *module, size_t size, void *data)
{
    struct code_search *search = data;
    search->path = *module->dlpi_name ? module->dlpi_name : "/proc/self/exe";
    search->offset = (uintptr_t)search->code - module->dlpi_addr;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && search->offset - part->p_vaddr < part->p_memsz) return 1;
    return 0;
}

/* Ciel turns this into the line of the call that returns to `code`. */
static void say_where(const char *code)
{
    struct code_search search = {code};
    char path[PATH_MAX];
    dl_iterate_phdr(holds_code, &search);
    if (!realpath(search.path, path)) *path = 0;
    fprintf(stderr, "ciel host runner at: %#lx %s\n", (unsigned long)search.offset - 1, path);
}

unsigned __isShared(const void *address) { return is_shared(address); }
unsigned __isLocal(const void *address) { return is_private(address); }
unsigned __isGlobal(const void *address) { return !is_shared(address) && !is_private(address); }
