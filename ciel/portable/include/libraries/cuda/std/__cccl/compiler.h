/* Here the toolkit's Thrust and libcu++ find out what compiles them. They are to see a host compiler. */
#pragma push_macro("__CUDACC__")
#undef __CUDACC__
#include_next <cuda/std/__cccl/compiler.h>
#pragma pop_macro("__CUDACC__")
