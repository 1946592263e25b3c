// A rising, piecewise linear map z = g(y) under which the answers look Gaussian.
//
// Probabilities are far simpler before their squashing, and g learns to undo it, whatever it was
// (a warped Gaussian process). With knots at quantiles, z = B s for the pieces' rises s, and the
// negative log-likelihood  (N / 2) log(zᵀ K⁻¹ z) - Σ nⱼ log sⱼ  has one minimum up to scale, where
// nⱼ counts the answers in piece j.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/inverse_factor.hpp>
#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/levels.hpp>

namespace mobius::detail::fitting {

class Warp {
 public:
  Warp() = default;

  /// The straight warp that gives `values`, which must vary, mean 0 and variance 1.
  explicit Warp(const Array& values) {
    set_knots({values.minCoeff(), values.maxCoeff()}, Array::Ones(1), values);
    // An extreme that many answers share is a bound, as for a label or a vote.
    constexpr double least_share = 0.03;
    const auto is_bound = [&](double value) {
      return real((values == value).count()) > 1 + least_share * real(values.size());
    };
    if (is_bound(from_.front())) lowest_ = from_.front();
    if (is_bound(from_.back())) highest_ = from_.back();
  }

  /// Takes functions of the answers as rows B, and gives B K⁻¹ Bᵀ.
  using Energy = std::function<Matrix(const Matrix&)>;

  /// The likeliest warp under a covariance; straight, unless bending pays for its pieces.
  Warp(const Array& values, const Energy& energy_of) : Warp(values) {
    const std::vector<double> sorted = levels_of(values).values;
    if (sorted.size() < least_levels) return;

    const std::vector<std::size_t> ranks = knot_ranks(sorted);
    const std::size_t pieces = ranks.size() - 1;
    Matrix ramps(pieces, values.size());
    std::vector<double> knots{sorted.front()};
    Array counts(pieces);
    Array widths(pieces);
    for (std::size_t j = 0; j < pieces; ++j) {
      knots.push_back(sorted[ranks[j + 1]]);
      widths[j] = knots[j + 1] - knots[j];
      counts[j] = real(ranks[j + 1] - ranks[j]);
      const Array ramp = ((values - knots[j]) / widths[j]).max(0).min(1);
      ramps.row(j) = (ramp - ramp.mean()).transpose();
    }
    const Matrix energy = energy_of(ramps);
    const Array rises = minimise(energy, counts);
    const double gain = loss(energy, counts, widths) - loss(energy, counts, rises);
    if (gain > static_cast<double>(pieces)) set_knots(std::move(knots), rises, values);
  }

  [[nodiscard]] bool is_straight() const { return from_.size() == 2; }

  [[nodiscard]] double forward(double y) const {
    const auto above = std::upper_bound(from_.begin() + 1, from_.end() - 1, y);
    return along(from_, to_, static_cast<std::size_t>(above - from_.begin()), y);
  }

  [[nodiscard]] Array forward(const Array& values) const {
    return values.unaryExpr([&](double y) { return forward(y); });
  }

  /// The mean of y when z is normal, with each of these means and one variance.
  [[nodiscard]] Array backward(const Array& means, double variance) const {
    if (means.size() == 0) return means;
    // With many means, a table of the curve is cheaper than a quadrature for each.
    constexpr std::size_t cells = 512;
    const auto at = [&](double mean) {
      return std::clamp(moments(mean, variance).mean, lowest_, highest_);
    };
    if (is_straight() || std::cmp_less(means.size(), cells)) return means.unaryExpr(at);
    const double start = to_.front() - 1;
    const double width = (to_.back() + 1 - start) / cells;
    const Array curve =
        tabulate(cells + 2, [&](std::size_t cell) { return at(start + width * real(cell)); });
    return means.unaryExpr([&](double mean) {
      const double place = std::clamp((mean - start) / width, 0.0, real(cells));
      const auto cell = static_cast<std::size_t>(place);
      return std::lerp(curve[cell], curve[cell + 1], place - real(cell));
    });
  }

  /// The variance of y when z is normal, for each mean and variance.
  [[nodiscard]] Array variances(const Array& means, const Array& variances) const {
    return tabulate(means.size(),
                    [&](std::size_t a) { return moments(means[a], variances[a]).variance; });
  }

 private:
  /// With fewer distinct values, the Jacobian says nothing about their spacing.
  static constexpr std::size_t least_levels = 6;
  /// More pieces than this follow chance, however many answers there are.
  static constexpr double most_pieces = 64;

  struct Moments {
    double mean = 0;
    double variance = 0;
  };

  [[nodiscard]] Moments moments(double mean, double variance) const {
    if (is_straight()) {
      return {along(to_, from_, 1, mean),
              variance * square((from_[1] - from_[0]) / (to_[1] - to_[0]))};
    }
    const double deviation = std::sqrt(variance);
    // A steep last piece rests on few answers, so it is not followed far beyond them.
    const double margin = 0.1 * (from_.back() - from_.front());
    constexpr int half_nodes = 13;
    std::size_t piece = 1;
    double total = 0;
    Moments y;
    // Nodes a quarter of a deviation apart; the normal density follows by two multiplications.
    double weight = 1;
    double ratio = std::exp((2 * half_nodes - 1) / 32.0);
    for (int node = -half_nodes; node <= half_nodes; ++node) {
      const double z = mean + deviation * node / 4;
      while (piece + 1 < to_.size() && to_[piece] < z) ++piece;
      const double value =
          std::clamp(along(to_, from_, piece, z), from_.front() - margin, from_.back() + margin);
      total += weight;
      const double miss = value - y.mean;
      y.mean += miss * weight / total;
      y.variance += weight * miss * (value - y.mean);
      weight *= ratio;
      ratio *= std::exp(-1 / 16.0);
    }
    return {y.mean, y.variance / total};
  }

  /// The line through knots `piece` - 1 and `piece`.
  static double along(const std::vector<double>& from, const std::vector<double>& to,
                      std::size_t piece, double x) {
    const double share = (x - from[piece - 1]) / (from[piece] - from[piece - 1]);
    return to[piece - 1] + share * (to[piece] - to[piece - 1]);
  }

  void set_knots(std::vector<double> knots, const Array& rises, const Array& values) {
    from_ = std::move(knots);
    to_.assign(1, 0.0);
    for (const double rise : rises) to_.push_back(to_.back() + rise);
    const Array warped = forward(values);
    const double mean = warped.mean();
    const double deviation = std::sqrt(variance_of(warped));
    for (double& knot : to_) knot = (knot - mean) / deviation;
  }

  /// Knots crowd towards both ends, where a squashing bends most, and frame the widest gap, which
  /// may be a jump.
  static std::vector<std::size_t> knot_ranks(const std::vector<double>& sorted) {
    const std::size_t last = sorted.size() - 1;
    const auto pieces = static_cast<std::size_t>(std::min(most_pieces, std::sqrt(real(last))));
    std::vector<std::size_t> ranks;
    for (std::size_t j = 0; j <= pieces; ++j) {
      const double t = static_cast<double>(j) / static_cast<double>(pieces);
      ranks.push_back(
          static_cast<std::size_t>(std::lround(t * t * (3 - (2 * t)) * static_cast<double>(last))));
    }
    std::size_t widest = ranks[1];
    for (std::size_t i = ranks[1]; i < ranks[pieces - 1]; ++i) {
      if (sorted[i + 1] - sorted[i] > sorted[widest + 1] - sorted[widest]) widest = i;
    }
    ranks.push_back(widest);
    ranks.push_back(widest + 1);
    std::sort(ranks.begin(), ranks.end());
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    return ranks;
  }

  static double loss(const Matrix& energy, const Array& counts, const Array& rises) {
    return counts.sum() / 2 * std::log((rises * times(energy, rises)).sum()) -
           (counts * rises.log()).sum();
  }

  /// Newton's method on sᵀ E s / 2 - Σ nⱼ log sⱼ, which has the same minimum.
  static Array minimise(const Matrix& energy, const Array& counts) {
    Array rises = (counts / energy.diagonal().array()).sqrt();
    for (int step = 0; step < 40; ++step) {
      Matrix hessian = energy;
      hessian.diagonal().array() += counts / rises.square();
      const Array descent = counts / rises - times(energy, rises);
      const Array move = InverseFactor(std::move(hessian)).solve(descent);
      // No rise may lose more than four fifths of itself.
      rises += move / std::max(1.0, (-move / rises).maxCoeff() / 0.8);
      if ((move * descent).sum() < 1e-6) break;
    }
    return rises;
  }

  double lowest_ = -std::numeric_limits<double>::infinity();
  double highest_ = std::numeric_limits<double>::infinity();
  std::vector<double> from_{0, 1};
  std::vector<double> to_{0, 1};
};

}  // namespace mobius::detail::fitting
