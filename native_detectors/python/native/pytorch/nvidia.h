/* Launches the kernel of ends.h, which costs the host a fraction of what PyTorch's own reductions do. It is compiled
 * by the NVRTC that PyTorch brings. Everything is looked up at run time, since PyTorch comes without CUDA's headers. */

using Handle = void *;

#define NVIDIA_FUNCTIONS(X) \
    X(cuCtxPopCurrent_v2, Handle *) \
    X(cuCtxPushCurrent_v2, Handle) \
    X(cuDeviceGet, int *, int) \
    X(cuDeviceGetAttribute, int *, int, int) \
    X(cuDevicePrimaryCtxRetain, Handle *, int) \
    X(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
      Handle, void **, void **) \
    X(cuMemAlloc_v2, Ends **, size_t) \
    X(cuMemcpyDtoHAsync_v2, void *, Ends *, size_t, Handle) \
    X(cuMemsetD8Async, Ends *, unsigned char, size_t, Handle) \
    X(cuModuleGetFunction, Handle *, Handle, const char *) \
    X(cuModuleLoadData, Handle *, const void *) \
    X(cuStreamIsCapturing, Handle, int *) \
    X(cuStreamSynchronize, Handle) \
    X(nvrtcCompileProgram, Handle, int, const char *const *) \
    X(nvrtcCreateProgram, Handle *, const char *, const char *, int, const char **, const char **) \
    X(nvrtcDestroyProgram, Handle *) \
    X(nvrtcGetCUBIN, Handle, char *) \
    X(nvrtcGetCUBINSize, Handle, size_t *)

static struct {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
    NVIDIA_FUNCTIONS(DECLARE)
    int (*current_stream)(int32_t device, Handle *stream);
    std::string folder, source; /* of PyTorch's libraries, and of the kernel */
} nv;

static void succeed(int error) {
    if (error) throw std::runtime_error("NVIDIA's driver gave error " + std::to_string(error));
}

static bool find_nvidia() {
    /* This one is linked to both the driver and NVRTC. */
    void *both = dlopen((nv.folder + "/libcaffe2_nvrtc.so").c_str(), RTLD_LAZY);
    void *torch = dlopen((nv.folder + "/libtorch_cuda.so").c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (!both || !torch) return false;
#define FIND(name, ...) \
    if (!(nv.name = (decltype(nv.name))dlsym(both, #name))) return false;
    NVIDIA_FUNCTIONS(FIND)
    return (nv.current_stream = (decltype(nv.current_stream))dlsym(torch, "aoti_torch_get_current_cuda_stream"));
}

struct InContext {
    explicit InContext(Handle context) { succeed(nv.cuCtxPushCurrent_v2(context)); }
    ~InContext() {
        Handle popped;
        nv.cuCtxPopCurrent_v2(&popped);
    }
};

struct Gpu {
    enum { MAJOR = 75, MINOR = 76 };
    Handle context = nullptr, kernel = nullptr; /* no kernel if it cannot be had, as with ROCm */
    std::vector<Ends *> spare_slots;

    explicit Gpu(int index) {
        static const bool is_found = find_nvidia();
        int device, major, minor;
        Handle program, module;
        size_t size;
        if (!is_found || nv.cuDeviceGet(&device, index) || nv.cuDeviceGetAttribute(&major, MAJOR, device) ||
            nv.cuDeviceGetAttribute(&minor, MINOR, device) || nv.cuDevicePrimaryCtxRetain(&context, device) ||
            nv.nvrtcCreateProgram(&program, nv.source.c_str(), "ends.h", 0, nullptr, nullptr))
            return;
        const std::string target = "-arch=sm_" + std::to_string(10 * major + minor);
        const char *option = target.c_str();
        std::string image;
        if (!nv.nvrtcCompileProgram(program, 1, &option) && !nv.nvrtcGetCUBINSize(program, &size)) image.resize(size);
        const bool is_built = !image.empty() && !nv.nvrtcGetCUBIN(program, image.data());
        nv.nvrtcDestroyProgram(&program);
        InContext inside(context);
        if (is_built && !nv.cuModuleLoadData(&module, image.data()))
            nv.cuModuleGetFunction(&kernel, module, "ciel_find_ends");
    }
};

/* The readings that were launched in one stream, each with a slot on the device. */
struct Lane {
    enum { SLOTS = 1 << 14, MOST_BLOCKS = 1024, BYTES_A_THREAD = 64 };
    Gpu *gpu;
    Handle stream;
    Ends *slots;
    std::vector<std::shared_ptr<Reading>> readings;
    Spans waiting;
    unsigned waiting_count = 0;

    Lane(Gpu *gpu, Handle stream) : gpu(gpu), stream(stream) {
        InContext inside(gpu->context);
        if (gpu->spare_slots.empty()) succeed(nv.cuMemAlloc_v2(&slots, SLOTS * sizeof(Ends)));
        else slots = gpu->spare_slots.back(), gpu->spare_slots.pop_back();
        succeed(nv.cuMemsetD8Async(slots, 0, SLOTS * sizeof(Ends), stream));
    }

    void add(const at::Tensor &tensor, const Shape &shape, std::shared_ptr<Reading> reading) {
        const unsigned long long bytes = shape.element_bytes();
        const Shape::Axis outer = shape.axes.size() > 1 ? shape.axes[1] : Shape::Axis{0, 1};
        waiting.at[waiting_count++] = {
            (const char *)tensor.storage().data() + shape.offset * bytes, (unsigned long long)outer.size,
            shape.axes[0].size * bytes, outer.stride * bytes, (unsigned)bytes, (unsigned)readings.size()};
        readings.push_back(std::move(reading));
        if (waiting_count == MOST_SPANS) launch();
    }

    void launch() {
        const unsigned count = std::exchange(waiting_count, 0);
        if (!count) return;
        unsigned long long most = 0;
        for (const Span &span : c10::ArrayRef<Span>(waiting.at, count))
            most = std::max(most, span.rows * span.row_bytes);
        const unsigned blocks = std::min<unsigned long long>(most / (BLOCK_THREADS * BYTES_A_THREAD) + 1, MOST_BLOCKS);
        void *arguments[] = {&waiting, &slots};
        InContext inside(gpu->context);
        succeed(nv.cuLaunchKernel(gpu->kernel, blocks, count, 1, BLOCK_THREADS, 1, 1, 0, stream, arguments, nullptr));
    }

    /* It waits for its stream alone. A wait for the device would never end while a receive is posted. */
    void fetch() const {
        std::vector<Ends> ends(readings.size());
        InContext inside(gpu->context);
        succeed(nv.cuMemcpyDtoHAsync_v2(ends.data(), slots, ends.size() * sizeof(Ends), stream));
        succeed(nv.cuStreamSynchronize(stream));
        for (size_t index = 0; index < ends.size(); index++) {
            Reading &reading = *readings[index];
            const c10::ScalarType type = c10::toRealValueType(reading.type);
            reading.low = value_of(~ends[index].low_inverted, type), reading.high = value_of(ends[index].high, type);
        }
    }

    static double value_of(unsigned long long key, c10::ScalarType type) {
        const unsigned long long top = 1ull << 63;
        const unsigned long long bits = (key & top ? key ^ top : ~key) >> (64 - 8 * c10::elementSize(type));
        if (type == c10::kHalf) return c10::Half(bits, c10::Half::from_bits());
        if (type == c10::kBFloat16) return c10::BFloat16(bits, c10::BFloat16::from_bits());
        return type == c10::kFloat ? c10::bit_cast<float>(uint32_t(bits)) : c10::bit_cast<double>(bits);
    }
};
