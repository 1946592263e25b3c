// A method's entry points are declared in its header, and defined in the .ipp file beside it. By
// default the header includes that file. With MOBIUS_COMPILED, the target mobius::compiled has it.
#pragma once

#ifdef MOBIUS_COMPILED
#define MOBIUS_ENTRY
#else
#define MOBIUS_ENTRY inline
#endif
