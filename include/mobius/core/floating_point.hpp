// NaN marks an answer that is still missing, and a test for it guards against a broken model. These
// flags let the compiler delete both, so results would be wrong without a sign of it.
#pragma once

#if defined(__FAST_MATH__) || defined(_M_FP_FAST) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error \
    "mobius needs NaN and infinity, which -ffast-math, -Ofast and -ffinite-math-only assume away. Add -fno-fast-math to the files that include mobius; your model may keep the flag in a file of its own."
#endif
