/* The site of the operator that is running. The agent names one for each situation, which is a hash of the operator,
 * the Python stack and, in a backward pass, the forward site. */

class Sites {
  public:
    /* `ask` gives the key, or 0 to leave the operator unwatched, or AGENT if it is none of the program's work. */
    template <class Ask> uint64_t current(const void *kind, const void *module_call, Ask ask) {
        uint64_t situation = ciel_python_stack(uintptr_t(kind), module_call);
        if (const auto node = torch::autograd::get_current_node())
            for (uint64_t part : {forward(), uint64_t(&typeid(*node)), uint64_t(c10::GradMode::is_enabled())})
                situation = c10::hash_combine(c10::twang_mix64(situation), part);
        std::unique_lock<std::mutex> held(lock);
        if (auto found = known.find(situation); found != known.end()) return found->second;
        held.unlock();
        const std::optional<uint64_t> site = ask();
        held.lock();
        return site ? known[situation] = *site : 0;
    }

    void forget() {
        std::lock_guard<std::mutex> held(lock);
        known.clear();
    }

    /* Autograd makes an operator's node before the operator runs. */
    void remember(uint64_t site) {
        static thread_local uint64_t remembered = 0;
        const uint64_t count = at::sequence_number::peek();
        std::lock_guard<std::mutex> held(lock);
        if (!torch::autograd::get_current_node()) latest = site;
        if (count == std::exchange(remembered, count)) return;
        Node &node = nodes[(count - 1) % NODES];
        /* Each thread counts its own nodes, so two may have used a number. */
        node = {count - 1, node.number == count - 1 && node.site && node.site != site ? AGENT : site};
    }

    /* The site that made the node whose backward pass is running; if that is not known, the latest. */
    uint64_t forward() {
        const auto running = torch::autograd::get_current_node();
        /* An operation on a view is wrapped in a node that is made just after its own. */
        const uint64_t number = running->sequence_nr() - !!strstr(typeid(*running).name(), "CopySlices");
        std::lock_guard<std::mutex> held(lock);
        const Node &node = nodes[number % NODES];
        return node.number == number && node.site > AGENT ? node.site : latest;
    }

  private:
    enum { NODES = 1 << 19 };
    struct Node {
        uint64_t number, site;
    };
    std::mutex lock;
    std::unordered_map<uint64_t, uint64_t> known;
    Node *const nodes = (Node *)calloc(NODES, sizeof(Node));
    uint64_t latest = 0;
};
