/* The built-in variables, and the two halves of a translated launch. */
#ifdef __CUDA__

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
/* clang turns <<<>>> into a call of one of these, by the toolkit version it assumes. */
extern "C" cudaError_t cudaConfigureCall(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0);
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0);
template <class Kernel> cudaError_t cudaLaunchKernel(Kernel, dim3, dim3, void **, size_t = 0, cudaStream_t = 0);
template <class Kernel>
cudaError_t cudaLaunchCooperativeKernel(Kernel, dim3, dim3, void **, size_t = 0, cudaStream_t = 0);

#else

extern uint3 threadIdx __asm__("ciel_thread_index"), blockIdx __asm__("ciel_block_index");
extern dim3 blockDim __asm__("ciel_block_shape"), gridDim __asm__("ciel_grid_shape");

namespace ciel_host {
inline void configure(dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0)
{
    ciel_configure(grid, block, shared, stream);
}

/* As on a GPU, each thread gets the bytes of the parameters, and no constructor or destructor runs for them. */
template <class Body> void thread(const void *closure)
{
    ciel_innermost = 0;
    alignas(Body) char copy[sizeof(Body)];
    __builtin_memcpy(copy, closure, sizeof(Body));
    (*static_cast<Body *>(static_cast<void *>(copy)))();
}
template <class Body> void run(const char *name, const Body &body)
{
    ciel_run(name, thread<Body>, &body, sizeof body, CIEL_WARP_SIZE);
}

template <class... Rest> struct unpack {
    template <class Kernel, class... Done> static void call(Kernel kernel, void **, Done &...done) { kernel(done...); }
};
template <class Next, class... Rest> struct unpack<Next, Rest...> {
    template <class Kernel, class... Done> static void call(Kernel kernel, void **arguments, Done &...done)
    {
        unpack<Rest...>::call(kernel, arguments + 1, done..., *static_cast<Next *>(*arguments));
    }
};
}

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments, size_t shared = 0,
                             cudaStream_t stream = 0)
{
    ciel_configure(grid, block, shared, stream);
    ciel_host::unpack<Parameters...>::call(kernel, arguments);
    return cudaPeekAtLastError();
}

template <class... Parameters>
cudaError_t cudaLaunchCooperativeKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments,
                                        size_t shared = 0, cudaStream_t stream = 0)
{
    ciel_configure(grid, block, shared, stream);
    ciel_cooperate();
    ciel_host::unpack<Parameters...>::call(kernel, arguments);
    return cudaPeekAtLastError();
}

/* A kernel's text is held back until the next synchronisation. */
namespace std { using ::ciel_printf; }
#undef printf
#define printf(...) ciel_printf(__VA_ARGS__)

/* A failed assertion in a kernel ends the launch, and not the program. */
#define __assert_fail ciel_assert_fail

#if CIEL_WARP_SIZE == 64
extern "C" { __attribute__((weak)) char ciel_has_wide_warps; }
#endif

#ifdef __clang__
/* clang would conclude that other threads cannot touch such memory during a barrier. */
#define __restrict__
#define __restrict
#else
#define __builtin_assume(condition) ((void)0)
#endif

#endif

static const int warpSize = CIEL_WARP_SIZE;
