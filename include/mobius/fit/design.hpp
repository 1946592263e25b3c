// Which masks to ask for. Only their sizes are chosen; within a size they are random, so that the
// answers can judge the models. Each comes with its complement, which cancels the even part of f.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/random.hpp>
#include <mobius/fit/answers.hpp>
#include <mobius/fit/population.hpp>
#include <mobius/query/oracle.hpp>

namespace mobius::detail::fitting {

/// How many rows the learner holds after each stage, on its way to `total`. The last stage is
/// small, so that it tests nearly the final models. Masks that are chosen gain from more stages.
inline Positions stages(std::size_t total, bool choosing) {
  constexpr std::size_t least_stage = 8;
  constexpr std::size_t least_early_stage = 256;
  Positions sizes{total};
  if (choosing && total >= 8 * least_stage) {
    const std::size_t steps = total <= 640 ? 6 : 4;
    for (std::size_t k = steps; k-- > 0;)
      sizes.insert(sizes.begin(), total / 4 + (total - total / 4) * k / steps);
    return sizes;
  }
  if (total >= least_stage + 4) sizes.push_back(total - std::max<std::size_t>(total / 5, 4));
  for (std::size_t size = total / 2; size >= 4 * least_stage && sizes.size() < 4; size /= 2)
    sizes.push_back(size);
  for (std::size_t size = total / 16; size >= least_early_stage; size /= 4) sizes.push_back(size);
  std::reverse(sizes.begin(), sizes.end());
  return sizes;
}

/// Adds each size above n / 2 to the size of its complements.
inline Array fold_sizes(const Array& by_size) {
  const std::size_t n = by_size.size() - 1;
  return tabulate(n / 2 + 1,
                  [&](std::size_t s) { return by_size[s] + (2 * s < n ? by_size[n - s] : 0); });
}

/// For each size up to n / 2, the share of a sample that leaves the least variance in Shapley
/// values (Neyman's allocation), given the `deviations` of what is sampled there. Those are rough,
/// so each is raised by a fifth of their mean.
inline Array neyman_shares(std::size_t n, const Array& deviations) {
  Array shares = fold_sizes(tabulate(
      n + 1, [&](std::size_t s) { return s % n == 0 ? 0 : 1 / std::sqrt(real(s * (n - s))); }));
  const double mean = (shares * deviations).sum() / shares.sum();
  if (mean > 0) shares *= deviations + mean / 5;
  return shares / shares.sum();
}

/// The masks of one round: distinct, and new to the oracle.
class Round {
 public:
  /// Refers to `oracle` and `random`. `known` are all answers so far.
  Round(const Oracle& oracle, const Answers& known, Random& random)
      : oracle_(&oracle), random_(&random), taken_(Array::Zero(oracle.n() + 1)), searched_(taken_) {
    for (std::size_t a = 0; a < known.size(); ++a) {
      const std::size_t size = count_bits(known.masks()[a]);
      taken_[size] += 1;
      searched_[size] += known.is_random(a) ? 0 : 1;
    }
  }

  [[nodiscard]] std::size_t size() const { return masks_.size(); }

  [[nodiscard]] bool is_new(const Mask& mask) const {
    return !oracle_->has(mask) && !chosen_.find(fingerprint(mask.words()));
  }

  /// Unless it is known, or in the round already.
  void add(const Mask& mask) {
    if (!is_new(mask)) return;
    chosen_.insert(fingerprint(mask.words()));
    masks_.push_back(mask);
    taken_[mask.count()] += 1;
  }

  /// `count` masks, which must exist: the ends, and pairs that bring the sizes of all random masks
  /// near a compromise between the population and the best for Shapley values, given `deviations`.
  std::vector<Mask> draw(std::size_t count, const Population& population,
                         const Array& deviations) && {
    const std::size_t n = oracle_->n();
    Mask mask(n);
    add_pair(mask, count);
    if (masks_.size() == count) return std::move(masks_);

    // Minimises a sum of the two variances. At twice this weight, Shapley values lose a fifth and
    // the spectrum gains a fiftieth.
    constexpr double population_weight = 0.75;
    Array wanted = (neyman_shares(n, deviations).square() +
                    (population_weight * fold_sizes(population.size_shares())).square())
                       .sqrt();
    wanted[0] = 0;
    const Array available = fold_sizes(masks_by_size(n));
    const Array sampled = fold_sizes(taken_ - searched_);
    const double total = sampled.sum() + real(count - masks_.size());
    Array lacking = (wanted / wanted.sum() * total - sampled).max(0);
    lacking *= real(count - masks_.size()) / lacking.sum();

    // A systematic sample of the sizes. One that runs out passes its share on to the next.
    double due = 2 * random_->uniform();
    const std::size_t ends = masks_.size();
    for (std::size_t size = 1, pass = 0; masks_.size() < count; size = size % (n / 2) + 1) {
      due += pass++ < n / 2 ? lacking[size] : 2;
      while (due >= 2 && masks_.size() < count && taken_at(size) < available[size] - 0.5) {
        random_->fill_count(mask, size);
        due -= real(add_pair(mask, count));
      }
    }
    shuffle_pairs(ends);
    return std::move(masks_);
  }

 private:
  [[nodiscard]] double taken_at(std::size_t size) const {
    return taken_[size] + (2 * size < oracle_->n() ? taken_[oracle_->n() - size] : 0);
  }

  /// Returns how many of the mask and its complement were new, and had room among `most`.
  std::size_t add_pair(Mask mask, std::size_t most) {
    const std::size_t before = masks_.size();
    for (int side = 0; side < 2 && masks_.size() < most; ++side) {
      add(mask);
      mask.assign_words([&](std::size_t w) { return ~mask.words()[w]; });
    }
    return masks_.size() - before;
  }

  /// So that any first part of the round is a fair sample.
  void shuffle_pairs(std::size_t first) {
    for (std::size_t pairs = (masks_.size() - first) / 2; pairs > 1; --pairs) {
      const auto pair = [&](std::size_t k) {
        return masks_.begin() + static_cast<std::ptrdiff_t>(first + 2 * k);
      };
      const std::size_t other = random_->below(pairs);
      if (other + 1 < pairs) std::swap_ranges(pair(pairs - 1), pair(pairs), pair(other));
    }
  }

  const Oracle* oracle_;
  Random* random_;
  Array taken_;     // by size
  Array searched_;  // those of them that are no random sample
  std::vector<Mask> masks_;
  FingerprintSet chosen_;
};

/// All that the oracle can afford, whatever the `known` answers say of f.
inline std::vector<Mask> draw_one_round(const Oracle& oracle, const Samples& known,
                                        Random& random) {
  Answers answers(oracle.n());
  answers.add(known, false);
  const auto count = static_cast<std::size_t>(std::min(oracle.remaining(), oracle.unasked()));
  return Round(oracle, answers, random)
      .draw(count, {oracle.n(), oracle.options().weighting}, Array::Zero(oracle.n() / 2 + 1));
}

}  // namespace mobius::detail::fitting
