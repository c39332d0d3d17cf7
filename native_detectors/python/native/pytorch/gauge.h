/* Takes readings on a tensor's own device, with no wait for it. */

/* The readings that are not known yet. */
struct Pending {
    struct Reduction {
        std::shared_ptr<Reading> reading;
        at::Tensor low, high;
        c10::Stream stream;
    };
    std::list<Lane> lanes;
    std::vector<Reduction> reductions;

    void fetch() const {
        for (const Lane &lane : lanes) lane.fetch();
        for (const Reduction &item : reductions) {
            item.stream.synchronize();
            item.reading->low = item.low.item<double>(), item.reading->high = item.high.item<double>();
        }
    }
};

class Gauge {
  public:
    /* The kernels may wait for `launch`. */
    void measure(const at::Tensor &tensor, const Shape &shape, const std::shared_ptr<Reading> &reading) {
        const bool is_narrow = shape.element_bytes() == 1;
        if (tensor.is_cuda() && !is_narrow && shape.axes.size() <= 2)
            if (Lane *lane = lane_of(tensor.get_device())) return lane->add(tensor, shape, reading);
        if (tensor.is_cpu() && tensor.numel() == 1 && !tensor.is_complex()) {
            reading->low = reading->high = tensor.item<double>();
            return;
        }
        const at::Tensor view = shape.view_of(tensor);
        auto [low, high] = (is_narrow ? view.to(c10::kBFloat16) : view).aminmax();
        if (tensor.is_cpu()) reading->low = low.item<double>(), reading->high = high.item<double>();
        else pending.reductions.push_back({reading, low, high, current_stream(tensor.device())});
    }

    void launch() {
        for (Lane &lane : pending.lanes) lane.launch();
    }

    Pending take() { return std::exchange(pending, {}); }

    void reuse(const Pending &fetched) {
        for (const Lane &lane : fetched.lanes) lane.gpu->spare_slots.push_back(lane.slots);
    }

  private:
    Pending pending;
    std::map<int, Gpu> gpus;

    static c10::Stream current_stream(c10::Device device) {
        return c10::impl::getDeviceGuardImpl(device.type())->getStream(device);
    }

    Lane *lane_of(int device) {
        Gpu &gpu = gpus.try_emplace(device, device).first->second;
        if (!gpu.kernel) return nullptr;
        Handle stream;
        int is_captured = 0;
        succeed(nv.current_stream(device, &stream));
        /* A capture that C++ began would take in the reading. The default stream cannot be captured. */
        if (stream && (nv.cuStreamIsCapturing(stream, &is_captured) || is_captured)) throw Unreadable();
        for (Lane &lane : pending.lanes)
            if (lane.gpu == &gpu && lane.stream == stream && lane.readings.size() < Lane::SLOTS) return &lane;
        return &pending.lanes.emplace_back(&gpu, stream);
    }
};
