/* Calls the agent from inside an operator. These are declared here, since many Pythons come without their headers. */

extern "C" {
int PyGILState_Ensure();
void PyGILState_Release(int state);
int PyErr_CheckSignals();
void PyErr_Fetch(void **type, void **value, void **traceback);
void PyErr_Restore(void *type, void *value, void *traceback);
int Py_AddPendingCall(int (*function)(void *), void *argument);
void *PyObject_CallMethod(void *object, const char *method, const char *format, ...);
unsigned long long PyLong_AsUnsignedLongLong(void *number);
void Py_DecRef(void *object);
}

/* The method returns a whole number, and catches its own errors. What a signal's handler raises, as for Ctrl-C, is
 * the program's: it is raised again when the program's Python goes on, and there is no answer. */
template <class... Arguments>
static std::optional<uint64_t> call_python(void *object, const char *method, const char *format,
                                           Arguments... arguments) {
    std::optional<uint64_t> answer;
    const int state = PyGILState_Ensure();
    if (void *result = PyErr_CheckSignals() ? nullptr : PyObject_CallMethod(object, method, format, arguments...)) {
        answer = PyLong_AsUnsignedLongLong(result);
        Py_DecRef(result);
    } else {
        void **error = new void *[3];
        PyErr_Fetch(&error[0], &error[1], &error[2]);
        auto raise = [](void *kept) {
            const std::unique_ptr<void *[]> error((void **)kept);
            return PyErr_Restore(error[0], error[1], error[2]), -1;
        };
        Py_AddPendingCall(raise, error);
    }
    PyGILState_Release(state);
    return answer;
}
