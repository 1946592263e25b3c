// A function of n features as its Möbius terms: f(m) = sum of F(k) over the sets k inside m.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <mobius/core/hash_index.hpp>
#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/core/random.hpp>

namespace mobius {

struct Term {
  std::vector<int> features{};  ///< ascending; empty for the constant
  double value = 0;
  friend bool operator==(const Term&, const Term&) = default;
};

template <class Range>
concept FeatureRange =
    std::ranges::input_range<Range> && std::integral<std::ranges::range_value_t<Range>>;

namespace detail {

inline std::uint64_t hash_features(std::span<const int> features) {
  std::uint64_t hash = 0;
  for (const int i : features) hash += mix(static_cast<std::uint64_t>(i) + golden_gamma);
  return hash;
}

/// Checked, ascending and without repeats.
template <class Range>
std::vector<int> as_set(Range& features, std::size_t n) {
  std::vector<int> set;
  if constexpr (std::ranges::sized_range<Range>) set.reserve(std::ranges::size(features));
  for (const auto feature : features) {
    const auto i = static_cast<std::int64_t>(feature);
    if (i < 0 || std::cmp_greater_equal(i, n)) throw_bad_feature(i, n);
    set.push_back(static_cast<int>(i));
  }
  if (std::adjacent_find(set.begin(), set.end(), std::greater_equal<>()) != set.end()) {
    std::sort(set.begin(), set.end());
    set.erase(std::unique(set.begin(), set.end()), set.end());
  }
  return set;
}

/// Lower degrees first, then dictionary order.
inline bool set_precedes(std::span<const int> a, std::span<const int> b) {
  if (a.size() != b.size()) return a.size() < b.size();
  return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
}

inline bool precedes(const Term& a, const Term& b) {
  return set_precedes(a.features, b.features);
}

inline bool contains_all(const Mask& mask, std::span<const int> features) {
  const std::span<const std::uint64_t> words = mask.words();
  return std::all_of(features.begin(), features.end(), [&](int feature) {
    const auto i = static_cast<std::size_t>(feature);
    return ((words[i / 64] >> (i % 64)) & 1U) != 0;
  });
}

}  // namespace detail

/// A range of the terms whose value is not 0.
class Spectrum {
 public:
  using value_type = Term;
  using const_iterator = std::vector<Term>::const_iterator;

  Spectrum() = default;
  explicit Spectrum(std::size_t n) : n_(detail::checked_feature_count(n)) {}

  /// The number of features.
  [[nodiscard]] std::size_t n() const { return n_; }
  /// The number of terms, the constant included.
  [[nodiscard]] std::size_t size() const { return terms_.size(); }
  [[nodiscard]] bool empty() const { return terms_.empty(); }
  [[nodiscard]] const_iterator begin() const { return terms_.begin(); }
  [[nodiscard]] const_iterator end() const { return terms_.end(); }

  /// Adds to the coefficient of a set, given in any order. A term that reaches 0 is removed.
  template <FeatureRange Range = std::initializer_list<std::int64_t>>
  void add(Range&& features, double value) {
    add_term({detail::as_set(features, n_), value});
  }
  template <std::integral Integer>
  void add(std::initializer_list<Integer> features, double value) {
    add_term({detail::as_set(features, n_), value});
  }

  /// 0 for a set that has no term.
  template <FeatureRange Range = std::initializer_list<std::int64_t>>
  [[nodiscard]] double coefficient(Range&& features) const {
    return value_of(detail::as_set(features, n_));
  }
  template <std::integral Integer>
  [[nodiscard]] double coefficient(std::initializer_list<Integer> features) const {
    return value_of(detail::as_set(features, n_));
  }

  double operator()(const Mask& mask) const {
    detail::require_size(mask, n_);
    double sum = 0;
    for (const Term& term : terms_) {
      if (detail::contains_all(mask, term.features)) sum += term.value;
    }
    return sum;
  }

  /// Orders the terms by degree, then by features. Every transform returns them so.
  void sort() {
    if (std::is_sorted(terms_.begin(), terms_.end(), detail::precedes)) return;
    std::sort(terms_.begin(), terms_.end(), detail::precedes);
    index_ = {};
    index_.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) index_.insert(hash_at(i), i);
  }

  /// The same terms, in any order.
  friend bool operator==(const Spectrum& a, const Spectrum& b) {
    return a.n_ == b.n_ && a.size() == b.size() &&
           std::all_of(a.begin(), a.end(),
                       [&](const Term& term) { return b.value_of(term.features) == term.value; });
  }

 private:
  [[nodiscard]] std::uint64_t hash_at(std::size_t i) const {
    return detail::hash_features(terms_[i].features);
  }

  [[nodiscard]] std::optional<std::size_t> find(const std::vector<int>& set,
                                                std::uint64_t hash) const {
    return index_.find(hash, [&](std::size_t i) { return terms_[i].features == set; });
  }

  [[nodiscard]] double value_of(const std::vector<int>& set) const {
    const auto position = find(set, detail::hash_features(set));
    return position ? terms_[*position].value : 0;
  }

  void add_term(Term term) {
    const std::uint64_t hash = detail::hash_features(term.features);
    const auto position = find(term.features, hash);
    if (position) term.value += terms_[*position].value;
    if (!std::isfinite(term.value)) {
      throw std::invalid_argument("mobius: the value of a term must be finite");
    }
    if (position && term.value == 0) {
      remove(*position);
    } else if (position) {
      terms_[*position].value = term.value;
    } else if (term.value != 0) {
      detail::require_between("the number of terms", std::ssize(terms_) + 1, 0, limits::terms);
      index_.reserve(size() + 1);  // so that nothing below the push can throw
      terms_.push_back(std::move(term));
      index_.insert(hash, size() - 1);
    }
  }

  void remove(std::size_t position) {
    const std::size_t last = size() - 1;
    index_.erase(hash_at(position), position);
    if (position != last) {
      index_.erase(hash_at(last), last);
      terms_[position] = std::move(terms_[last]);
      index_.insert(hash_at(position), position);
    }
    terms_.pop_back();
  }

  std::size_t n_ = 0;
  std::vector<Term> terms_;
  detail::HashIndex index_;
};

}  // namespace mobius
