/* The native halves of what ledger.py calls a reading, a memory and a call. A site is known by its key. */

struct Reading {
    c10::ScalarType type;
    c10::SmallVector<int64_t, 5> sizes;
    bool is_whole, is_ours, on_gpu;
    double low = 0, high = 0;

    bool is_finite() const { return std::isfinite(low) && std::isfinite(high); }
};

/* What the agent reads and writes in place. */
struct Label {
    uint64_t number;
    bool is_private; /* It holds what an operator saves for its backward pass, in a form of its own. */
};

/* What is known of the storage behind a tensor and its views. */
struct Memory {
    Label label;
    c10::weak_intrusive_ptr<c10::StorageImpl> storage; /* keeps its address from being given to another */
    uint64_t unwritten = 0, intrusions = 0;            /* where it was allocated, and their count at that time */
    bool is_parameter = false;
    bool is_named = false;    /* The agent has heard of it. */
    bool has_cargo = false;   /* It was last seen to hold something that is not finite. */
    std::shared_ptr<Reading> reading; /* of all of it; it holds while the next two stay the same */
    const void *data_read = nullptr;
    uint64_t intrusions_read = 0;
};

struct Use {
    std::shared_ptr<Memory> memory;
    std::shared_ptr<Reading> reading;
};

using Uses = c10::SmallVector<Use, 2>;

using Memories = c10::SmallVector<std::shared_ptr<Memory>, 2>;

struct Call {
    uint64_t site = 0;
    int64_t time = 0;
    Uses inputs, outputs;
    Memories integer_inputs, integer_outputs;
    int literal = 0, deviation = -1; /* the latter counts among the outputs */
    bool is_replayed = false, is_wanted = false, passes_to_integers = false;
};
