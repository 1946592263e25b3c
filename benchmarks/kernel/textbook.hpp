#pragma once

#include <cstddef>
#include <span>

/// The three nested loops of the textbook, in a unit of their own, built with -O3 -march=native.
/// `copies` is as in mobius::dense_forward.
template <class T>
void textbook_forward(std::span<T> values, std::size_t copies);
