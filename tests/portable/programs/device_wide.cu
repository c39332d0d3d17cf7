#include <cub/cub.cuh>
#include <thrust/device_vector.h>
#include <thrust/random.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>
#include "digest.h"

struct Magnitude { __host__ __device__ float operator()(float x) const { return fabsf(x); } };
struct IsOdd { __host__ __device__ bool operator()(int x) const { return x & 1; } };

__global__ void sort_alone()
{
    int keys[] = {3, -1, 0, -7};
    thrust::sort(thrust::seq, keys, keys + 4);
    printf("%d %d %d %d\n", keys[0], keys[1], keys[2], keys[3]);
}

#define CALL(function, ...) \
    { \
        size_t bytes = 0; \
        cub::function(nullptr, bytes, __VA_ARGS__); \
        cub::function(pinned<char>(bytes), bytes, __VA_ARGS__); \
    }

int main()
{
    const int count = 70001, few = 1000;
    float *in = rough<float>(count), *out = pinned<float>(few);
    double *wide_in = rough<double>(count), *wide_out = pinned<double>(few);
    int *whole = rough<int>(few), *results = pinned<int>(2 * few + 1), *ends = pinned<int>(4);
    ends[1] = 5, ends[2] = 9004, ends[3] = 30000;

    for (int part = 0; part < 16; part++) {
        CALL(DeviceReduce::Sum, in + part, out + part, count >> part);
        CALL(DeviceReduce::Sum, wide_in + part, wide_out + part, count >> part);
    }
    digest("sums of floats", out, few);
    digest("sums of doubles", wide_out, few);
    CALL(DeviceSegmentedReduce::Sum, in, out, 3, ends, ends + 1);
    digest("sums of segments", out, few);

    CALL(DeviceReduce::ArgMax, in, out, results, count);
    CALL(DeviceReduce::Min, whole, results + 1, few);
    digest("extremes", results, few);
    CALL(DeviceScan::ExclusiveSum, whole, results, few);
    CALL(DeviceScan::InclusiveScan, whole, results + few, cuda::maximum<>(), few);
    digest("scans", results, 2 * few);
    CALL(DevicePartition::If, whole, results, results + few, few, IsOdd());
    digest("partition", results, 2 * few);
    CALL(DeviceRunLengthEncode::Encode, whole, results, results + few, results + 2 * few, few);
    digest("runs", results, 2 * few + 1);
    CALL(DeviceRadixSort::SortPairsDescending, in, out, whole, results, few);
    digest("sorted keys", out, few);
    digest("sorted values", results, few);

    thrust::device_vector<float> values(in, in + count);
    out[0] = thrust::reduce(values.begin(), values.end());
    out[1] = thrust::transform_reduce(thrust::cuda::par.on(0), in, in + count, Magnitude(), 0.5f, thrust::plus<float>());
    out[2] = thrust::reduce(thrust::host, in, in + count);
    digest("thrust's sums", out, few);
    thrust::device_vector<int> keys(few), items(whole, whole + few);
    thrust::transform(items.begin(), items.end(), keys.begin(), IsOdd());
    thrust::inclusive_scan_by_key(keys.begin(), keys.end(), items.begin(), items.begin());
    thrust::stable_sort_by_key(items.begin(), items.end(), keys.begin());
    thrust::reduce_by_key(thrust::device, keys.begin(), keys.end(), items.begin(), results, results + few);
    digest("thrust's keys", results, 2 * few);

    // The two zeros are equal keys, so they keep their order.
    const float signed_zeros[] = {1, 0.f, -0.f, 0.f, -1};
    thrust::device_vector<float> rising(signed_zeros, signed_zeros + 5), falling(rising);
    thrust::stable_sort(rising.begin(), rising.end());
    thrust::stable_sort_by_key(falling.begin(), falling.end(), keys.begin(), thrust::greater<float>());
    for (int at = 0; at < 5; at++) printf("%g %g%c", float(rising[at]), float(falling[at]), at < 4 ? ' ' : '\n');

    sort_alone<<<1, 1>>>();
    cudaDeviceSynchronize();

    thrust::default_random_engine engine(7);
    thrust::normal_distribution<float> normal;
    for (int at = 0; at < 3; at++) printf("%.3f ", normal(engine));
    printf("%g\n", (float)cuda::std::numeric_limits<__half>::lowest());
    typedef cub::Traits<float> Bits;
    printf("%x %x %x\n", Bits::TwiddleIn(0xbf800000), Bits::TwiddleOut(0xbf800000), cub::Traits<short>::TwiddleIn(1));
}
