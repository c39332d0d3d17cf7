/* The machine code of the loaded modules. CUPTI shows it while the driver may hold its own locks, so nothing calls
 * the driver then, and nobody calls the driver while holding this lock. */

static struct cubin {
    struct cubin *older;
    uint32_t id;
    handle context, module; /* CUPTI does not name the module, so it may stay unknown */
    char file[32];
    size_t name_bytes;
    char section_names[];
} *cubins;

static pthread_mutex_t cubins_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t unloads; /* after one, any handle may mean something else */
static __thread bool loading_copy;
static __thread uint32_t announcements, announced_id; /* within the present call of the driver */
static __thread handle announced_context;

static const char *section_names(const char *image, size_t size, size_t *name_bytes) {
    Elf64_Ehdr header;
    Elf64_Shdr names;
    if (!image || size < sizeof header || memcmp(image, ELFMAG, SELFMAG)) return NULL;
    memcpy(&header, image, sizeof header);
    size_t at = header.e_shoff + header.e_shstrndx * sizeof names;
    if (at > size - sizeof names) return NULL;
    memcpy(&names, image + at, sizeof names);
    if (names.sh_offset > size || names.sh_size > size - names.sh_offset) return NULL;
    *name_bytes = names.sh_size;
    return image + names.sh_offset;
}

static void keep_cubin(const struct resource *resource) {
    const struct module_resource *module = resource->module;
    size_t name_bytes;
    const char *names = loading_copy ? NULL : section_names(module->cubin, module->size, &name_bytes);
    if (!names) return;
    char path[PATH_MAX];
    int file = new_file(path, "cubin");
    struct cubin *cubin = calloc(1, sizeof *cubin + name_bytes);
    /* One that is not written whole stays in the list, so that no namesake from another module is taken for it. */
    if (file < 0 || !write_all(file, module->cubin, module->size, false)) {
        complain(process->problem, 0, "a module could not be saved: %s", strerror(errno));
        unlink(path);
    }
    if (file >= 0) close(file);
    if (!cubin) return;
    *cubin = (struct cubin){.id = module->id, .context = resource->context, .name_bytes = name_bytes};
    snprintf(cubin->file, sizeof cubin->file, "%s", strrchr(path, '/') + 1);
    memcpy(cubin->section_names, names, name_bytes);
    pthread_mutex_lock(&cubins_lock);
    cubin->older = cubins, cubins = cubin;
    pthread_mutex_unlock(&cubins_lock);
    announcements++, announced_id = module->id, announced_context = resource->context;
}

static void forget_cubin(const struct resource *resource) {
    pthread_mutex_lock(&cubins_lock);
    for (struct cubin **link = &cubins, *cubin; (cubin = *link); link = &cubin->older)
        if (cubin->id == resource->module->id && cubin->context == resource->context) {
            *link = cubin->older;
            free(cubin);
            break;
        }
    pthread_mutex_unlock(&cubins_lock);
    unloads++;
}

/* A call that loaded just one cubin and gave this module shows that they belong together. */
static void attribute_announcement(handle module) {
    if (announcements != 1) return;
    pthread_mutex_lock(&cubins_lock);
    struct cubin *cubin = cubins;
    while (cubin && cubin->id != announced_id) cubin = cubin->older;
    if (cubin) cubin->module = module;
    pthread_mutex_unlock(&cubins_lock);
}

static bool find_module(handle *module, handle named, int detail) {
    handle function, current;
    if (detail & OF_MODULE) return *module = named;
    if (!(detail & OF_LIBRARY) && !nv.cuFuncGetModule(module, named)) return true;
    /* In another context, asking for it would load it again. */
    if (nv.cuCtxGetCurrent(&current) || current != announced_context) return false;
    if (detail & OF_LIBRARY) return !nv.cuLibraryGetModule(module, named);
    return !nv.cuKernelGetFunction(&function, named) && !nv.cuFuncGetModule(module, function);
}

/* A library's module is loaded by whichever call first needs it. */
static void attribute_loading(const char *parameters, int detail) {
    handle named = ((handle *)parameters)[detail & PLACE], module;
    if (announcements == 1 && named && find_module(&module, detail & GIVEN ? *(handle *)named : named, detail))
        attribute_announcement(module);
}

/* Writes the files that may hold the kernel: the module's if that is known, else all of the context's that have the
 * name, else all that have it. Names alone will not do, as Triton gives one name to many kernels. */
static void list_candidates(FILE *list, const char *kernel, handle module, handle context) {
    char *section;
    int length = asprintf(&section, ".text.%s", kernel);
    if (length < 0) return;
    pthread_mutex_lock(&cubins_lock);
    bool found = false;
    for (int pass = 0; pass < 3 && !found; pass++)
        for (struct cubin *cubin = cubins; cubin && !(found && pass == 0); cubin = cubin->older)
            if ((pass == 0 ? cubin->module == module : pass == 2 || cubin->context == context) &&
                memmem(cubin->section_names, cubin->name_bytes, section, length + 1))
                found = true, fprintf(list, " %s", cubin->file);
    pthread_mutex_unlock(&cubins_lock);
    free(section);
}
