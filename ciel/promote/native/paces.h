/* After its first evaluation a site has a *pace*, which leads to code that has less left to decide. Each gives what the
 * careful path gives. It is C89, C++98 and assembly. */
#ifndef CIEL_PACES_H
#define CIEL_PACES_H

#define CIEL_PACE_FIRST 0   /* has not run, or is nudged */
#define CIEL_PACE_PLAIN 1   /* has nothing more to record about ordinary values, and rounds as usual */
/* The others are for a site that a run steers. */
#define CIEL_PACE_STEERED 2 /* is looked at closely until it can have another pace */
#define CIEL_PACE_WARY 3    /* is always looked at closely */
#define CIEL_PACE_SAMPLED 4 /* has been counted, and is tallied only now and then */
#define CIEL_PACE_QUICK 5   /* rounds as its role says */
/* These two need no call in an optimised program; see random/entries.h. They are given only where there is AVX. */
#define CIEL_PACE_NEAREST 6
#define CIEL_PACE_DIRECTED 7
/* What such a site leaves of a float as it is. A digit for each class of value, as vfixupimm reads them: NaNs, zeros, infinities. */
#define CIEL_KEPT 0x110111

#ifndef __ASSEMBLER__
#ifdef __cplusplus
extern "C" {
#endif
/* The arrays are by site number. Only a site with a key can be DIRECTED. */
enum { CIEL_KEYS = 1 << 18 };
extern unsigned char ciel_runtime_paces[] __attribute__((visibility("hidden")));
/* NEAREST once a steered run is known not to flush. It is the pace of a widening, which no run steers. */
extern unsigned char ciel_random_widening __attribute__((visibility("hidden")));
extern ciel_u ciel_random_keys_f[] __attribute__((visibility("hidden")));
extern ciel_u ciel_random_keys_d[] __attribute__((visibility("hidden")));
#ifdef __cplusplus
}
#endif
#endif

#endif
