#pragma once

#include <utility>

#include <mobius/peeling/detection/singleton.hpp>

namespace mobius::peeling {

MOBIUS_ENTRY Detection detect(const Bins& bins, std::size_t j,
                              std::optional<std::int64_t> max_degree) {
  namespace smt = detail::smt;
  const smt::Bin bin(bins, j);
  const std::size_t bound = smt::degree_bound(max_degree, bin.group.n());
  if (smt::is_zeroton(bin.values, bin.noise)) return {BinKind::zeroton};
  if (bin.is_noisy()) {
    std::optional<Term> term = smt::find_noisy_singleton(bin, bound, smt::thorough_starts);
    if (term) return {BinKind::singleton, std::move(*term)};
  } else if (const std::optional<smt::CodedTerm> coded = smt::read_singleton(bin)) {
    std::optional<Decoded> decoded = smt::decode_tests(bin.tests(coded->hit), bound);
    if (decoded) return {BinKind::singleton, {std::move(decoded->features), coded->value}};
  }
  return {BinKind::multiton};
}

}  // namespace mobius::peeling
