/* Which tensors can be read, and where their elements lie. */

/* A tensor is sparse or nested, or is of a class that computes in its own way, as DTensor does. */
struct Unreadable {};

/* Whether it can hold a NaN. */
static bool is_inexact(const at::Tensor &tensor) {
    if (!tensor.defined()) return false;
    /* A reading of a subclass would run its code, which may wait for other processes. */
    if (tensor.key_set().has(c10::DispatchKey::Python) || tensor.is_nested() || tensor.layout() != c10::kStrided)
        throw Unreadable();
    return (tensor.is_floating_point() || tensor.is_complex()) && tensor.numel() && !tensor.is_meta();
}

static bool is_integer(const at::Tensor &tensor) {
    return tensor.defined() && c10::isIntegralType(tensor.scalar_type(), false) && tensor.has_storage() &&
           !tensor.unsafeGetTensorImpl()->is_wrapped_number();
}

/* A tensor's elements as real numbers, each once, along the fewest axes and in the order of memory. */
struct Shape {
    struct Axis {
        int64_t stride, size;
    };
    c10::ScalarType type;
    int64_t offset;
    c10::SmallVector<Axis, 4> axes; /* the innermost first; that one has the stride 1 */

    explicit Shape(const at::Tensor &tensor) : type(c10::toRealValueType(tensor.scalar_type())) {
        const int64_t parts = tensor.is_complex() ? 2 : 1;
        offset = parts * tensor.storage_offset();
        c10::SmallVector<Axis, 6> given;
        for (int64_t index = 0; index < tensor.dim(); index++)
            if (tensor.stride(index) && tensor.size(index) > 1)
                given.push_back({parts * tensor.stride(index), tensor.size(index)});
        std::sort(given.begin(), given.end(), [](Axis first, Axis second) { return first.stride < second.stride; });
        axes.push_back({1, parts});
        int64_t last = offset + parts - 1;
        for (Axis axis : given) {
            if (axis.stride == axes.back().stride * axes.back().size) axes.back().size *= axis.size;
            else axes.push_back(axis);
            last += axis.stride * (axis.size - 1);
        }
        /* FSDP frees a storage while its tensors live. */
        if ((last + 1) * element_bytes() > tensor.storage().nbytes()) throw Unreadable();
    }

    size_t element_bytes() const { return c10::elementSize(type); }

    bool fills(const c10::Storage &storage) const {
        return axes.size() == 1 && axes[0].size * element_bytes() == storage.nbytes();
    }

    at::Tensor view_of(const at::Tensor &tensor) const {
        c10::SmallVector<int64_t, 4> sizes, strides;
        for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
            sizes.push_back(axis->size), strides.push_back(axis->stride);
        at::Tensor view = tensor.new_empty({0}, tensor.options().dtype(type));
        view.set_(tensor.storage(), offset, sizes, strides);
        return view;
    }
};
