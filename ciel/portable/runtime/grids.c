/* Cooperative launches, whose blocks wait for each other. A block runs until all its threads are at the grid's barrier.
   Its stacks and shared memory are then copied aside, and later back to the same addresses, so that one block's worth
   of fibers serves any grid. */

void __asan_unpoison_memory_region(const void *start, size_t bytes) __attribute__((weak));

/* What a waiting block has in memory, as a list of places and their contents. */
struct saved { struct saved *next; void *place; size_t bytes; char contents[]; };

static void save(struct saved **list, void *place, size_t bytes)
{
    struct saved *made = malloc(sizeof *made + bytes);
    if (!made) fatal("no memory for the waiting blocks of kernel %s. Launch a smaller grid.", ciel_kernel_name);
    if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(place, bytes);
    *made = (struct saved){*list, place, bytes};
    memcpy(made->contents, place, bytes);
    *list = made;
}

static int save_static_shared(struct dl_phdr_info *module, size_t size, void *list)
{
    struct code_search search = {(const char *)kernel};
    if (!holds_code(module, size, &search)) return 0;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++)
        if (part->p_type == PT_TLS && module->dlpi_tls_data) save(list, module->dlpi_tls_data, part->p_memsz);
    return 1;
}

/* Makes every fiber idle that no thread holds. */
static void free_fibers(void)
{
    char is_held[MAX_THREADS] = {0};
    for (unsigned number = 0; number < thread_count; number++)
        if (threads[number].fiber) is_held[threads[number].fiber - fibers] = 1;
    idle_count = 0;
    for (unsigned number = 0; number < fiber_count; number++) {
        if (is_held[number]) continue;
        start_fiber(&fibers[number], run_threads);
        idle[idle_count++] = &fibers[number];
    }
}

/* Null if the block has ended. */
static struct saved *set_block_aside(size_t shared)
{
    struct saved *list = NULL;
    if (!wake_block(AT_GRID)) return NULL;
    save(&list, threads, thread_count * sizeof *threads);
    save(&list, warps, warp_count * sizeof *warps);
    save(&list, ciel_dynamic_shared, shared);
    dl_iterate_phdr(save_static_shared, &list);
    for (struct thread *thread = threads; thread < threads + thread_count; thread++) {
        struct fiber *fiber = thread->fiber;
        if (!fiber) continue;
        save(&list, fiber, sizeof *fiber);
        save(&list, fiber->top, (char *)fiber->stack + fiber->stack_bytes - (char *)fiber->top);
        thread->fiber = NULL;
    }
    free_fibers();
    return list;
}

static void resume_block(struct saved *list)
{
    for (struct saved *next; list; list = next) {
        if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(list->place, list->bytes);
        memcpy(list->place, list->contents, list->bytes);
        next = list->next;
        free(list);
    }
    free_fibers();
    times.block = times.barrier = ++times.now;
}

static void run_cooperatively(size_t shared)
{
    size_t blocks = (size_t)ciel_grid_shape.x * ciel_grid_shape.y * ciel_grid_shape.z, waiting;
    struct saved **saved = NULL;
    if (blocks > (size_t)MULTIPROCESSORS * (thread_count < 64 ? 32 : 2048 / thread_count)) {
        ciel_fail(cudaErrorCooperativeLaunchTooLarge);
        return;
    }
    if (!(saved = calloc(blocks, sizeof *saved))) fatal("no memory for the blocks of kernel %s.", ciel_kernel_name);
    do {
        waiting = 0;
        times.launch = ++times.now;
        ciel_block_index = (uint3){0, 0, 0};
        for (size_t block = 0; block < blocks && !launch_failure; block++, step(&ciel_block_index, ciel_grid_shape)) {
            if (saved[block]) resume_block(saved[block]);
            else start_block();
            current = 0;
            run_next_thread();
            saved[block] = launch_failure ? NULL : set_block_aside(shared);
            waiting += saved[block] != NULL;
        }
    } while (waiting == blocks);
    if (waiting && !launch_failure)
        fatal("deadlock in kernel %s: %zu of its %zu blocks wait for the whole grid, and the others have ended.",
              ciel_kernel_name, waiting, blocks);
    free(saved);
}

void ciel_cooperate(void) { shapes[(shape_count - 1) % MAX_NESTED_LAUNCHES].is_cooperative = 1; }
int ciel_is_cooperative(void) { return is_cooperative; }

void ciel_grid_sync(void)
{
    if (!is_cooperative) __trap();
    wait_for(AT_GRID);
}
