#pragma once
#include <mobius/peeling/delays/soft_decoding.hpp>  // only keeps the path of version 0.1
