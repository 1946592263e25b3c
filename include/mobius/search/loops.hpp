// Plain loops in place of std::any_of, std::all_of and std::erase_if. Those of libstdc++ are
// unrolled into seven copies of the predicate, which costs compile time and gains nothing here.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace mobius::detail::searching {

template <class Range, class Predicate>
bool some(const Range& items, Predicate holds) {
  for (const auto& item : items) {
    if (holds(item)) return true;
  }
  return false;
}

template <class Range, class Predicate>
bool every(const Range& items, Predicate holds) {
  for (const auto& item : items) {
    if (!holds(item)) return false;
  }
  return true;
}

/// Asks once about each item, in order. The predicate may change the item.
template <class Item, class Predicate>
void drop_if(std::vector<Item>& items, Predicate holds) {
  std::size_t kept = 0;
  for (Item& item : items) {
    if (holds(item)) continue;
    if (&item != &items[kept]) items[kept] = std::move(item);
    ++kept;
  }
  while (items.size() > kept) items.pop_back();
}

}  // namespace mobius::detail::searching
