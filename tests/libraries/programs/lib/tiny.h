// A header library in Eigen's manner: lazy expressions, private storage, and other code for each instruction set.
#pragma once

namespace tiny {

#if defined(__AVX__) && !defined(TINY_NO_SIMD)
enum { LANES = 8 };
#else
enum { LANES = 4 };
#endif

template <class T> struct Scaled;

template <class T> class Vector {
    T *numbers;
    int length;

public:
    explicit Vector(int length) : numbers(new T[length]()), length(length) {}
    Vector(const Vector &other) : Vector(other.length) { for (int i = 0; i < length; i++) numbers[i] = other[i]; }
    Vector(const Scaled<T> &scaled) : Vector(scaled.vector.length) { *this += scaled; }
    ~Vector() { delete[] numbers; }
    int size() const { return length; }
    T &operator[](int i) const { return numbers[i]; }

    Vector &operator+=(const Scaled<T> &scaled)
    {
        for (int i = 0; i < length; i++)
            numbers[i] += scaled.factor * scaled.vector[i];
        return *this;
    }

    T sum() const
    {
        typedef T Packet __attribute__((vector_size(LANES * sizeof(T))));
        Packet lanes = {}, next;
        for (int i = 0; i < length; i += LANES) {
            __builtin_memcpy(&next, numbers + i, sizeof next);
            lanes += next;
        }
        T total = 0;
        for (int i = 0; i < LANES; i++)
            total += lanes[i];
        return total;
    }
};

template <class T> struct Scaled {
    T factor;
    const Vector<T> &vector;
};
template <class T> Scaled<T> operator*(T factor, const Vector<T> &vector) { return {factor, vector}; }

// It computes when it is made, and keeps the result to itself.
class Smoother {
    Vector<float> smoothed;

public:
    Smoother(const Vector<float> &raw, float weight) : smoothed(raw)
    {
        for (int i = 1; i < raw.size(); i++)
            smoothed[i] = weight * smoothed[i - 1] + raw[i];
    }
    float at(int i) const { return smoothed[i]; }
};

// Small values, in GLM's manner.
struct Point { float x, y; };
inline Point operator*(float factor, Point p) { return {factor * p.x, factor * p.y}; }
inline Point operator+(Point p, Point q) { return {p.x + q.x, p.y + q.y}; }

template <class F> float tabulate(F f, int count)
{
    float total = 0;
    for (int i = 0; i < count; i++)
        total += f(i);
    return total;
}

}  // namespace tiny
