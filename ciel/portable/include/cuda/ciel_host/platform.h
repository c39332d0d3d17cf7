/* Which GPU the runner stands for. CUDA has warps of 32 lanes. HIP has the 64 of AMD's data-centre GPUs, unless it is
   given -DCIEL_WARP_SIZE=32. The platform macros follow, since programs choose their own warp size by them. */
#ifndef CIEL_WARP_SIZE
#if defined(__HIPCC__) && !defined(__HIP_PLATFORM_NVIDIA__)
#define CIEL_WARP_SIZE 64
#else
#define CIEL_WARP_SIZE 32
#endif
#endif

#if CIEL_WARP_SIZE != 32 && (CIEL_WARP_SIZE != 64 || !defined(__HIPCC__))
#error "CIEL_WARP_SIZE must be 32, or 64 for HIP"
#elif CIEL_WARP_SIZE == 64
#undef __HIP_PLATFORM_AMD__
#undef __HIP_PLATFORM_HCC__
#define __HIP_PLATFORM_AMD__ 1
#define __HIP_PLATFORM_HCC__ 1
#define __AMDGCN_WAVEFRONT_SIZE 64
#define __AMDGCN_WAVEFRONT_SIZE__ 64
#elif defined(__HIPCC__)
#undef __HIP_PLATFORM_NVIDIA__
#undef __HIP_PLATFORM_NVCC__
#define __HIP_PLATFORM_NVIDIA__ 1
#define __HIP_PLATFORM_NVCC__ 1
#endif
