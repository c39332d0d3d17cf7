/* Watches each of PyTorch's operators, just above its kernel. It is compiled against the program's own PyTorch, since
 * a step of training leaves a few microseconds for each operator. torch_native.py is the other side.
 *
 * It is the operators' kernel for a dispatch key that PyTorch reserves and leaves unused. A TorchDispatchMode would be
 * simpler, but PyTorch picks other formulas while one is active, as for the gradient of `prod`, and the bits change.
 */
#include <ATen/SequenceNumber.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/bit_cast.h>
#include <c10/util/hash.h>
#include <dlfcn.h>
#include <torch/csrc/autograd/function.h>
#include <torch/library.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <list>
#include <map>
#include <optional>
#include <sstream>

/* From frames.c. */
extern "C" uint64_t ciel_python_enter(uint64_t key);
extern "C" uint64_t ciel_python_stack(uint64_t seed, const void *module_call);
extern "C" std::atomic<uint64_t> ciel_python_intrusions;
static const uint64_t AGENT = 1, UNCHECKED = 1;

#include "python.h"
#include "ends.h"
#include "reading.h"
#include "shape.h"
#include "nvidia.h"
#include "gauge.h"
#include "tape.h"
#include "sites.h"

/* What an operator does with its arguments and results. The masks have a bit for each, and an index may be -1. */
struct Signature {
    uint64_t unread, written, made;
    int32_t beta, non_blocking, deviation;
    bool is_idle, is_opaque, is_unfilled, is_wanted, is_product, reads, saves_privately, passes_to_integers;
};

static struct Agent {
    void *watcher;
    const void *module_call; /* the code of Module.__call__ */
    std::atomic<bool> is_paused, has_unread_operators, has_failed;
} *agent;

namespace {

enum { BATCH = 4096 }; /* calls between two waits for the device, unless the program waits anyway */
enum { NOT_A_NUMBER = 1, PLUS = 2, MINUS = 4 };

using Keys = c10::DispatchKeySet;
using Tensors = c10::SmallVector<at::Tensor, 4>;
using Excluding = c10::impl::ExcludeDispatchKeyGuard;
constexpr auto KEY = c10::DispatchKey::Fake;
constexpr Keys BELOW(Keys::FULL_AFTER, KEY);

/* Never destroyed, since an operator may run while the process ends. */
Tape *tape;
Sites *sites;
thread_local uint64_t running_graph;
thread_local bool is_replaying;

struct OnBehalfOf {
    const uint64_t outer;
    explicit OnBehalfOf(uint64_t key) : outer(ciel_python_enter(key)) {}
    ~OnBehalfOf() { ciel_python_enter(outer); }
};

/* Out of sight of the traps, of autograd and the like, and of the program's dispatch modes. */
struct OwnWork {
    OnBehalfOf agent{AGENT};
    Excluding others{(Keys(Keys::FULL) - BELOW).add(c10::DispatchKey::Python)};
};

/* If it fails, the checks of instructions answer for the operator. */
template <class Work> bool attempt(Work work) {
    OwnWork own;
    try {
        return work(), true;
    } catch (const Unreadable &) {
    } catch (const std::exception &) {
    }
    agent->has_unread_operators = true;
    ciel_python_intrusions++;
    return false;
}

void digest() {
    if (!attempt([] { tape->digest(); })) agent->has_failed = true;
}

int kinds_of(double value) {
    return std::isnan(value) ? NOT_A_NUMBER : !std::isinf(value) ? 0 : value > 0 ? PLUS : MINUS;
}

/* Adds the tensors in `value` that can hold a NaN, and returns the kinds of a plain number. */
int gather(const c10::IValue &value, Tensors &found) {
    if (value.isDouble()) return kinds_of(value.toDouble());
    if (value.isList())
        for (const c10::IValue &item : value.toListRef()) gather(item, found);
    if (!value.isTensor() || !is_inexact(value.toTensor())) return 0;
    const at::Tensor &tensor = value.toTensor();
    if (!tensor.unsafeGetTensorImpl()->is_wrapped_number()) return found.push_back(tensor), 0;
    return tensor.is_complex() ? 0 : kinds_of(tensor.item<double>());
}

void mark_private(c10::ArrayRef<c10::IValue> values) {
    Tensors saved;
    for (const c10::IValue &value : values) gather(value, saved);
    for (const at::Tensor &tensor : saved)
        tape->with_memory(tensor, [](Memory &memory) { memory.label.is_private = true; });
}

/* One call of an operator. */
class Watch {
  public:
    Watch(const Signature &signature, uint64_t site) : signature(signature) {
        call.site = site, call.is_replayed = is_replaying, call.is_wanted = signature.is_wanted;
        call.passes_to_integers = signature.passes_to_integers;
    }

    void begin(c10::ArrayRef<c10::IValue> arguments) {
        Tensors operands, ignored;
        /* As in BLAS, a `beta` of zero says that the addend may hold anything. */
        const uint64_t unread = signature.unread | (signature.beta >= 0 && is_zero(arguments[signature.beta]));
        for (size_t index = 0; index < arguments.size(); index++) {
            call.literal |= gather(arguments[index], unread >> index & 1 ? ignored : operands);
            if (signature.written >> index & 1) gather(arguments[index], written);
        }
        may_be_late = signature.non_blocking >= 0 && arguments[signature.non_blocking].toBool() &&
                      std::any_of(operands.begin(), operands.end(), [](auto &tensor) { return !tensor.is_cpu(); });
        call.inputs = tape->read(operands, false, signature.reads);
        call.integer_inputs = tape->integers(arguments, unread);
        call.time = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    }

    /* Returns whether it is time to settle. */
    bool end(c10::ArrayRef<c10::IValue> results) {
        if (signature.saves_privately) mark_private(results.slice(1)), results = results.slice(0, 1);
        Tensors made;
        for (size_t index = 0; index < results.size(); index++) {
            const size_t before = made.size();
            if (signature.made >> index & 1) gather(results[index], made);
            if (int(index) == signature.deviation && made.size() > before) call.deviation = before;
        }
        if (signature.is_unfilled) {
            for (const at::Tensor &tensor : made)
                tape->with_memory(tensor, [&](Memory &memory) {
                    memory.unwritten = call.site, memory.intrusions = ciel_python_intrusions;
                });
            return false;
        }
        made.append(written.begin(), written.end());
        /* A copy to the host that has not arrived is read when it is first used. */
        while (may_be_late && !made.empty() && made.back().is_cpu())
            tape->with_memory(made.pop_back_val(), [](Memory &memory) { memory.reading = {}, memory.unwritten = 0; });
        call.outputs = tape->read(made, true, true);
        call.integer_outputs = tape->integers(results);
        if (call.inputs.empty() && call.outputs.empty() && call.integer_inputs.empty()) return false;
        /* Adam reads each parameter's count of steps from the host. To settle there would make it wait for the GPU. */
        const Reading *read = signature.reads && !call.inputs.empty() ? call.inputs[0].reading.get() : nullptr;
        const bool is_shown = read && (read->on_gpu || !read->is_finite());
        return tape->add(std::move(call)) >= BATCH || is_shown;
    }

  private:
    const Signature &signature;
    Call call;
    Tensors written;
    bool may_be_late = false;

    static bool is_zero(const c10::IValue &value) { return value.isScalar() && value.toScalar().equal(0); }
};

class Watcher : public c10::OperatorKernel {
  public:
    explicit Watcher(const char *name) : name(name) {}

    void operator()(const c10::OperatorHandle &op, Keys keys, torch::jit::Stack *stack) {
        auto run = [&] { op.redispatchBoxed(keys & BELOW, stack); };
        auto results = [&] { return torch::jit::last(stack, op.schema().returns().size()); };
        if (agent->is_paused || c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::Meta) || !is_described())
            return ciel_python_intrusions++, run();
        if (signature.is_idle) return run();
        Excluding inner_operators(KEY);
        if (running_graph) { /* It answers for what it calls. */
            OnBehalfOf graph(running_graph | (signature.is_product ? UNCHECKED : 0));
            run();
            if (signature.saves_privately) attempt([&] { mark_private(results().slice(1)); });
            return;
        }
        auto ask = [&] { return call_python(agent->watcher, "place", "s", name.c_str()); };
        const uint64_t site = is_replaying ? ask().value_or(0) : sites->current(this, agent->module_call, ask);
        if (!site || signature.is_opaque) return ciel_python_intrusions++, run();
        Watch watch(signature, site);
        bool is_due = false;
        if (site != AGENT) {
            sites->remember(site);
            if (!attempt([&] { watch.begin(torch::jit::last(stack, op.schema().arguments().size())); })) return run();
        }
        {
            OnBehalfOf operation(site);
            run();
        }
        if (site == AGENT) ciel_python_intrusions++;
        else attempt([&] { is_due = watch.end(results()); });
        if (is_due) digest(), call_python(agent->watcher, "settle", nullptr);
    }

  private:
    const std::string name;
    Signature signature;
    std::atomic<bool> has_signature = false;

    /* Two threads may both ask, and write the same. */
    bool is_described() {
        if (!has_signature)
            has_signature = call_python(agent->watcher, "describe", "sK", name.c_str(), &signature) == 1u;
        return has_signature;
    }
};

at::Tensor tensor_at(c10::TensorImpl *address) {
    return at::Tensor(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(address));
}

} // namespace

#pragma GCC visibility push(default)
extern "C" {

/* Also in the child of a fork, where another thread may have held a lock. */
void ciel_torch_start(Agent *given, const char *folder, const char *kernel_source) {
    agent = given, tape = new Tape, sites = new Sites;
    nv.folder = folder, nv.source = kernel_source;
}

bool ciel_torch_watch(const char *name) {
    try {
        const std::string space(name, strchr(name, ':'));
        (new torch::Library(torch::Library::IMPL, space, KEY, __FILE__, __LINE__))
            ->impl(name, torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Watcher>(name)));
        return true;
    } catch (const std::exception &) {
        return false;
    }
}

void ciel_torch_forget() { sites->forget(); }
void ciel_torch_remember(uint64_t site) { sites->remember(site); }
uint64_t ciel_torch_forward() { return sites->forward(); }
void ciel_torch_enter(uint64_t graph, bool replays) { running_graph = graph, is_replaying = replays; }

/* `*label` stays NULL if the tensor cannot hold a NaN. Returns whether it can be read. */
bool ciel_torch_label(c10::TensorImpl *address, Label **label) {
    return attempt([&] {
        if (const at::Tensor tensor = tensor_at(address); is_inexact(tensor))
            *label = tape->with_memory(tensor, [](Memory &memory) { return memory.is_named = true, &memory.label; });
    });
}

/* Notes the readings as a call whose site is 0. */
bool ciel_torch_read(c10::TensorImpl *const *addresses, size_t count, bool are_new, bool afresh) {
    return attempt([&] {
        Tensors tensors;
        for (size_t index = 0; index < count; index++) tensors.push_back(tensor_at(addresses[index]));
        Call call;
        call.is_wanted = true;
        (are_new ? call.outputs : call.inputs) = tape->read(tensors, are_new, afresh);
        tape->add(std::move(call));
    });
}

/* The text lasts until the next call. */
const char *ciel_torch_fetch() {
    static std::string *const text = new std::string;
    digest();
    return (*text = tape->take()).c_str();
}
}
#pragma GCC visibility pop
