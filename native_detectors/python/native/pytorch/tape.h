/* Notes each call with its readings, and hands the agent only those that its ledger could learn from. In healthy
 * training those are the few that handle a mask. */

class Tape {
  public:
    /* Unless `afresh`, an operand is read only if the last write to its memory left no reading that still holds. */
    Uses read(c10::ArrayRef<at::Tensor> tensors, bool are_new, bool afresh) {
        Uses uses;
        if (tensors.empty()) return uses;
        std::lock_guard<std::mutex> held(lock);
        const uint64_t intrusions = ciel_python_intrusions;
        try {
            for (const at::Tensor &tensor : tensors) {
                const std::shared_ptr<Memory> &memory = find(tensor);
                if (memory->label.is_private && !are_new) continue;
                memory->is_parameter |= tensor.requires_grad() && !tensor.is_view() && tensor.is_leaf();
                uses.push_back({memory, reading_of(tensor, *memory, intrusions, are_new, afresh)});
            }
        } catch (...) {
            gauge.launch();
            throw;
        }
        gauge.launch();
        return uses;
    }

    /* Of the tensors of integers among `values`, but for those that have a bit in `skipped`. */
    Memories integers(c10::ArrayRef<c10::IValue> values, uint64_t skipped = 0) {
        Memories found;
        for (size_t index = 0; index < values.size(); index++)
            if (!(skipped >> index & 1) && values[index].isTensor() && is_integer(values[index].toTensor())) {
                std::lock_guard<std::mutex> held(lock);
                found.push_back(find(values[index].toTensor()));
            }
        return found;
    }

    /* Runs `change` on what is known of a tensor's memory. */
    template <class Change> auto with_memory(const at::Tensor &tensor, Change change) {
        std::lock_guard<std::mutex> held(lock);
        return change(*find(tensor));
    }

    /* Returns how many calls wait. */
    size_t add(Call call) {
        std::lock_guard<std::mutex> held(lock);
        calls.push_back(std::move(call));
        return calls.size();
    }

    /* Waits for the readings so far, and describes their calls. */
    void digest() {
        std::vector<std::shared_ptr<Memory>> gone; /* The end of a storage may need the interpreter's lock. */
        std::lock_guard<std::mutex> in_order(digesting);
        std::unique_lock<std::mutex> held(lock);
        const std::vector<Call> batch = std::exchange(calls, {});
        const Pending pending = gauge.take();
        gone = sweep();
        held.unlock();
        pending.fetch();
        std::ostringstream out;
        out.imbue(std::locale::classic());
        out.precision(17);
        out << std::boolalpha;
        held.lock();
        gauge.reuse(pending);
        for (const Call &call : batch) {
            const bool is_told = is_of_interest(call);
            if (is_told) describe(out, call);
            follow(call, is_told);
        }
        for (const auto &memory : gone)
            if (memory->is_named) out << memory->label.number << '\n';
        described += out.str();
    }

    /* Lines of JSON: each a call, or the number of a memory that is gone. */
    std::string take() {
        std::lock_guard<std::mutex> held(lock);
        return std::exchange(described, {});
    }

  private:
    std::mutex lock, digesting;
    std::string described;
    Gauge gauge;
    std::vector<Call> calls;
    std::unordered_map<c10::StorageImpl *, std::shared_ptr<Memory>> memories;
    size_t memories_kept = 0; /* by the last sweep */
    uint64_t last_number = 0;

    const std::shared_ptr<Memory> &find(const at::Tensor &tensor) {
        const c10::Storage &storage = tensor.storage();
        std::shared_ptr<Memory> &memory = memories[storage.unsafeGetStorageImpl()];
        if (!memory) memory = std::make_shared<Memory>(Memory{{++last_number, false}, storage.getWeakStorageImpl()});
        return memory;
    }

    std::shared_ptr<Reading> reading_of(const at::Tensor &tensor, Memory &memory, uint64_t intrusions, bool is_new,
                                        bool afresh) {
        const c10::Storage &storage = tensor.storage();
        const Shape shape(tensor);
        /* A storage that cannot be resized is shared with NumPy or another owner, which may write at any time. */
        const bool is_whole = shape.fills(storage), lasts = is_whole && storage.resizable();
        if (lasts && !is_new && !afresh && memory.reading && memory.reading->type == tensor.scalar_type() &&
            memory.data_read == storage.data() && memory.intrusions_read == intrusions)
            return memory.reading;
        const bool is_ours = memory.intrusions == intrusions && storage.resizable();
        auto reading = std::make_shared<Reading>(Reading{
            tensor.scalar_type(), {tensor.sizes().begin(), tensor.sizes().end()}, is_whole, is_ours, !tensor.is_cpu()});
        gauge.measure(tensor, shape, reading);
        if (lasts || is_new) memory.reading = lasts ? reading : nullptr;
        if (lasts) memory.data_read = storage.data(), memory.intrusions_read = intrusions;
        return reading;
    }

    std::vector<std::shared_ptr<Memory>> sweep() {
        std::vector<std::shared_ptr<Memory>> gone;
        if (memories.size() <= 2 * memories_kept) return gone;
        memories_kept = 0;
        for (auto item = memories.begin(); item != memories.end();) {
            const bool has_ended = item->second->storage.expired();
            memories_kept += !has_ended;
            if (has_ended && item->second.use_count() == 1)
                gone.push_back(std::move(item->second)), item = memories.erase(item);
            else ++item;
        }
        return gone;
    }

    static bool is_of_interest(const Call &call) {
        auto is_odd = [](const Use &use) { return use.memory->has_cargo || !use.reading->is_finite(); };
        auto has_cargo = [](const auto &memory) { return memory->has_cargo; };
        return call.is_wanted || call.literal ||
               (call.deviation >= 0 && call.outputs[call.deviation].reading->low == 0) ||
               std::any_of(call.inputs.begin(), call.inputs.end(), is_odd) ||
               std::any_of(call.outputs.begin(), call.outputs.end(), is_odd) ||
               std::any_of(call.integer_inputs.begin(), call.integer_inputs.end(), has_cargo) ||
               std::any_of(call.integer_outputs.begin(), call.integer_outputs.end(), has_cargo);
    }

    static void follow(const Call &call, bool is_told) {
        for (const auto &memory : call.integer_outputs) memory->has_cargo = is_told && call.passes_to_integers;
        for (const Uses *uses : {&call.inputs, &call.outputs})
            for (const auto &[memory, reading] : *uses) {
                if (!reading->is_finite()) memory->has_cargo = true;
                else if (reading->is_whole) memory->has_cargo = false;
                if (uses == &call.outputs && !memory->has_cargo && reading->is_whole) memory->unwritten = 0;
            }
    }

    static void describe(std::ostream &out, const Call &call) {
        out << '[' << call.site << ',' << call.time << ',' << call.literal << ',' << call.is_replayed << ','
            << call.deviation;
        for (const Uses *uses : {&call.inputs, &call.outputs}) {
            out << ",[";
            for (const Use &use : *uses) describe(out << (&use == uses->begin() ? "" : ","), use);
            out << ']';
        }
        for (const Memories *memories : {&call.integer_inputs, &call.integer_outputs}) {
            out << ",[";
            for (const auto &memory : *memories)
                out << (&memory == memories->begin() ? "" : ",") << memory->label.number, memory->is_named = true;
            out << ']';
        }
        out << "]\n";
    }

    static void describe(std::ostream &out, const Use &use) {
        Memory &memory = *use.memory;
        const Reading &reading = *use.reading;
        memory.is_named = true;
        out << '[' << memory.label.number << ',' << memory.unwritten << ',' << memory.is_parameter << ",\""
            << reading.type << "\"," << c10::IntArrayRef(reading.sizes) << ',' << reading.is_whole << ','
            << reading.is_ours << ',' << reading.on_gpu << ",\"" << reading.low << "\",\"" << reading.high << "\"]";
    }
};
