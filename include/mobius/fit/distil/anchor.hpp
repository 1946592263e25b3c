// Moves a spectrum as little as possible, so that it has the estimated indices and matches both
// ends. Those depend on very small and very large masks, where terms that suit uniform ones can be
// far off.
//
// The change is first sought in the Fourier basis, where its cost is its sum of squares. χ_S is 1
// on the empty mask. If |S| is odd it gives each of its features the Shapley value -2 / |S|, and if
// it is even it gives each of its pairs 4 / (|S| - 1). What would cost too much there goes to masks
// that lack at most two features, which uniform masks all but never are.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include <mobius/fit/distil/series.hpp>
#include <mobius/fit/values/sums.hpp>

namespace mobius::detail::fitting {

/// A linear map A from the values of some waves to indices. Each wave has one share in all of its
/// rows.
class Shares {
 public:
  explicit Shares(std::size_t rows) : norms_(Array::Zero(rows)) {}

  void add(std::size_t row, std::size_t wave, double share) {
    entries_.push_back({static_cast<std::uint32_t>(row), static_cast<std::uint32_t>(wave), share});
    norms_[row] += square(share);
  }

  /// The change x of least length with A x = `gaps`, by conjugate gradients on the normal
  /// equations. Their steps only lengthen x, so they end where |x|² reaches `allowance` (Steihaug,
  /// 1983).
  [[nodiscard]] Array least_change(Array gaps, std::size_t waves, double allowance) const {
    constexpr int most_steps = 40;
    const Array weights = (norms_ > 0).select(norms_.inverse(), 0);
    Array change = Array::Zero(waves);
    Array direction = change;
    double first_power = 0;
    double power = 1;
    for (int step = 0; step < most_steps; ++step) {
      Array slope = Array::Zero(waves);
      const Array pull = weights * gaps;
      for (const Entry& e : entries_) slope.coeffRef(e.wave) += e.share * pull.coeff(e.row);
      const double last_power = std::exchange(power, slope.square().sum());
      first_power = std::max(first_power, power);
      if (power <= 1e-8 * first_power) break;
      direction = slope + power / last_power * direction;
      Array image = Array::Zero(gaps.size());
      for (const Entry& e : entries_) image.coeffRef(e.row) += e.share * direction.coeff(e.wave);
      const double length = power / (weights * image.square()).sum();
      const double along = (change * direction).sum() / direction.square().sum();
      const double room =
          std::max(0.0, allowance - change.square().sum()) / direction.square().sum();
      const double longest = std::sqrt(square(along) + room) - along;
      change += std::min(length, longest) * direction;
      if (length >= longest) break;
      gaps -= length * image;
    }
    return change;
  }

 private:
  struct Entry {
    std::uint32_t row;
    std::uint32_t wave;
    double share;
  };
  std::vector<Entry> entries_;
  Array norms_;
};

/// What a spectrum should have.
struct Anchors {
  Estimate indices;
  std::optional<double> none;
  std::optional<double> all;
  double error = 0;     ///< the spectrum's mean squared error, against which costs are weighed
  double variance = 0;  ///< of f
};

class Anchoring {
 public:
  /// Refers to its arguments.
  Anchoring(Rules& rules, const Anchors& anchors, std::size_t n)
      : rules_(&rules), anchors_(&anchors), n_(n) {}

  /// The squared error that was added on uniform masks.
  [[nodiscard]] double cost() const { return cost_; }
  [[nodiscard]] bool misses_none() const { return misses_none_; }

  /// The estimated indices minus the spectrum's.
  [[nodiscard]] Indices gaps() const {
    const Indices own = indices_of(*rules_, n_);
    return {anchors_->indices.value.shapley - own.shapley,
            anchors_->indices.value.pairs - own.pairs};
  }

  /// A gap matters if it would add a tenth to the variance of the estimates.
  [[nodiscard]] bool shapley_matters(const Indices& gaps) const {
    return variance_of(gaps.shapley) > least_share * anchors_->indices.variance.shapley.mean();
  }
  [[nodiscard]] bool pairs_matter(const Indices& gaps) const {
    return gaps.pairs.squaredNorm() > least_share * anchors_->indices.variance.pairs.sum();
  }

  /// Changes the values of `series`, for at most `allowance` in each parity, and adds the change.
  void move_waves(Series series, double allowance) {
    const Indices gap = gaps();
    const bool with_pairs = n_ <= most_mended_pairs && pairs_matter(gap);
    const std::size_t pair_rows = with_pairs ? n_ * n_ : 0;
    Shares odd(n_);
    Shares even(pair_rows + 1);
    for (std::size_t w = 0; w < series.size(); ++w) {
      const Series::Set& set = series.waves()[w].features;
      if (set.size() % 2 == 1) {
        for (const std::size_t i : set) odd.add(i, w, -2 / real(set.size()));
        continue;
      }
      if (anchors_->none) even.add(pair_rows, w, 1);
      for (std::size_t k = 0; k < set.size() && with_pairs; ++k) {
        for (std::size_t l = 0; l < k; ++l)
          even.add(set[k] * n_ + set[l], w, 4 / real(set.size() - 1));
      }
    }
    Array change = odd.least_change(gap.shapley, series.size(), allowance);
    Array even_gaps(pair_rows + 1);
    even_gaps.head(pair_rows) = gap.pairs.reshaped<Eigen::RowMajor>().head(pair_rows);
    even_gaps[pair_rows] = gap_at(false) - change.sum();
    change += even.least_change(even_gaps, series.size(), allowance);
    cost_ += change.square().sum();
    for (std::size_t w = 0; w < series.size(); ++w) series.waves()[w].value = change[w];
    for (Rule& rule : series.to_rules()) rules_->push_back(std::move(rule));
  }

  /// Closes the gaps with terms of one and two features, which is the least change under Shapley's
  /// weighting.
  void move_small_terms() {
    const Matrix pairs = gaps().pairs;
    for (std::size_t i = 0; i < n_ && n_ <= most_mended_pairs && has_pairs(n_); ++i) {
      for (std::size_t j = 0; j < i; ++j) add({{present(j), present(i)}, pairs(i, j)});
    }
    const Array shapley = gaps().shapley;
    for (std::size_t i = 0; i < n_; ++i) add({{present(i)}, shapley[i]});
  }

  /// Adds the gap at f(none) wherever some features are absent: the fewest that make it cheap.
  /// If f(none) lies too far out for that, it stays unmatched.
  void match_none(const Array& strengths) {
    constexpr std::size_t most_absences = 14;
    const double gap = gap_at(false);
    if (gap == 0) return;
    const auto cost = [&](std::size_t absences) {
      return std::ldexp(square(gap), -static_cast<int>(absences));
    };
    std::size_t count = 0;
    while (count < std::min(n_, most_absences) && cost(count) > 0.01 * anchors_->error) ++count;
    misses_none_ =
        count < n_ && cost(count) > std::max(0.1 * anchors_->error, 0.01 * anchors_->variance);
    if (misses_none_) return;
    Rule rule{largest(strengths, count), gap};
    for (std::size_t& condition : rule.conditions) condition = absent(condition);
    std::sort(rule.conditions.begin(), rule.conditions.end());
    add(std::move(rule));
  }

  /// Gives what is left of the gaps to the masks that lack one feature, or two.
  void mend_indices() {
    const Indices gap = gaps();
    const auto n = real(n_);
    const Array shapley = gap.shapley - gap.shapley.mean();
    if (n_ <= most_mended_pairs && pairs_matter(gap)) {
      const std::size_t count = rules_->size();
      const double cost = cost_;
      mend_pairs(gap.pairs, shapley);
      // With few features, uniform masks do lack only two of them now and then.
      if (cost_ - cost <= 0.02 * anchors_->error) return;
      rules_->resize(count);
      cost_ = cost;
    }
    if (n_ > most_mended_features || !shapley_matters(gap)) return;
    for (std::size_t i = 0; i < n_; ++i) add_lacking({i}, -(n - 1) * shapley[i]);
  }

  /// Makes f(all) - f(none) right, which moves each Shapley value alike.
  void match_total() {
    const double gap = gap_at(true) - gap_at(false);
    if (anchors_->all && std::abs(gap) > 1e-13) add_lacking({}, gap);
  }

 private:
  static constexpr double least_share = 0.1;
  /// Those masks' terms take n² integers for the features, and n³ / 2 for the pairs.
  static constexpr std::size_t most_mended_features = 1024;
  static constexpr std::size_t most_mended_pairs = 64;

  [[nodiscard]] double gap_at(bool full) const {
    const std::optional<double> wanted = full ? anchors_->all : anchors_->none;
    if (!wanted) return 0;
    double gap = *wanted;
    for (const Rule& rule : *rules_) {
      if (count_absences(rule.conditions) == (full ? 0 : rule.conditions.size())) gap -= rule.value;
    }
    return gap;
  }

  void add(Rule rule) {
    cost_ += std::ldexp(square(rule.value), -static_cast<int>(rule.conditions.size()));
    rules_->push_back(std::move(rule));
  }

  void add_lacking(std::initializer_list<std::size_t> features, double value) {
    Rule rule{whole_mask(n_, true), value};
    for (const std::size_t i : features) rule.conditions[i] = absent(i);
    add(std::move(rule));
  }

  /// Split the gap as h(i, j) + a(i) + a(j), where h sums to 0 at each feature. The masks that lack
  /// one feature give a. Those that lack two give h, and what then remains of the Shapley gap.
  void mend_pairs(const Matrix& gap, const Array& shapley) {
    const auto n = real(n_);
    const Array sums = gap.rowwise().sum() + gap.colwise().sum().transpose();
    const Array own = (sums - sums.sum() / (2 * n - 2)) / (n - 2);
    const Array lacking_one = -(n - 2) * (own - own.mean()) - 2 * (n - 1) * own.mean();
    const Array linear = -(n - 1) * shapley - (lacking_one - lacking_one.mean());
    for (std::size_t i = 0; i < n_; ++i) {
      add_lacking({i}, lacking_one[i]);
      for (std::size_t j = 0; j < i; ++j) {
        add_lacking({i, j}, (n - 3) * (gap(i, j) - own[i] - own[j]) + linear[i] + linear[j]);
      }
    }
  }

  Rules* rules_;
  const Anchors* anchors_;
  std::size_t n_;
  double cost_ = 0;
  bool misses_none_ = false;
};

}  // namespace mobius::detail::fitting
