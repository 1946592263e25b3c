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
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/algebra/whitener.hpp>
#include <mobius/fit/levels.hpp>

namespace mobius::detail::fitting {

class Warp {
 public:
  Warp() = default;

  /// The straight warp that gives `values`, which must vary, mean 0 and variance 1.
  explicit Warp(std::span<const double> values) {
    const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
    set_knots({*lowest, *highest}, std::vector{1.0}, values);
  }

  /// The likeliest warp under this covariance; straight, unless bending pays for its pieces.
  Warp(std::span<const double> values, const Whitener& covariance) : Warp(values) {
    const std::vector<double> sorted = levels_of(values).values;
    if (sorted.size() < least_levels) return;

    const std::vector<std::size_t> ranks = knot_ranks(sorted);
    const std::size_t pieces = ranks.size() - 1;
    Matrix ramps(pieces, values.size());
    std::vector<double> knots{sorted.front()};
    std::vector<double> counts;
    std::vector<double> widths;
    for (std::size_t j = 0; j < pieces; ++j) {
      knots.push_back(sorted[ranks[j + 1]]);
      widths.push_back(knots[j + 1] - knots[j]);
      counts.push_back(static_cast<double>(ranks[j + 1] - ranks[j]));
      for (std::size_t i = 0; i < values.size(); ++i) {
        ramps[j][i] = std::clamp((values[i] - knots[j]) / widths[j], 0.0, 1.0);
      }
      const double mean = moments(ramps[j]).mean;
      for (double& ramp : ramps[j]) ramp -= mean;
    }
    const Matrix energy = gram(covariance.whiten(ramps).all());
    const std::vector<double> rises = minimise(energy, counts);
    const double gain = loss(energy, counts, widths) - loss(energy, counts, rises);
    if (gain > static_cast<double>(pieces)) set_knots(std::move(knots), rises, values);
  }

  [[nodiscard]] bool is_straight() const { return from_.size() == 2; }

  [[nodiscard]] double forward(double y) const {
    const auto above = std::upper_bound(from_.begin() + 1, from_.end() - 1, y);
    return along(from_, to_, static_cast<std::size_t>(above - from_.begin()), y);
  }

  [[nodiscard]] std::vector<double> forward(std::span<const double> values) const {
    std::vector<double> warped(values.begin(), values.end());
    for (double& value : warped) value = forward(value);
    return warped;
  }

  /// The mean and variance of y when z is normal.
  [[nodiscard]] Moments backward(Moments z) const {
    if (is_straight()) {
      const double slope = (from_[1] - from_[0]) / (to_[1] - to_[0]);
      return {along(to_, from_, 1, z.mean), z.variance * slope * slope};
    }
    // A steep last piece rests on few answers, so it is not followed far beyond them.
    const double margin = 0.1 * (from_.back() - from_.front());
    const double deviation = std::sqrt(z.variance);
    std::size_t piece = 1;
    double total = 0;
    Moments y;
    // Nodes a quarter of a deviation apart; the normal density follows by two multiplications.
    double weight = 1;
    double ratio = std::exp((2 * half_nodes - 1) / 32.0);
    for (int node = -half_nodes; node <= half_nodes; ++node) {
      const double at = z.mean + deviation * node / 4;
      while (piece + 1 < to_.size() && to_[piece] < at) ++piece;
      const double value =
          std::clamp(along(to_, from_, piece, at), from_.front() - margin, from_.back() + margin);
      total += weight;
      const double miss = value - y.mean;
      y.mean += miss * weight / total;
      y.variance += weight * miss * (value - y.mean);
      weight *= ratio;
      ratio *= std::exp(-1 / 16.0);
    }
    y.variance /= total;
    return y;
  }

 private:
  /// With fewer distinct values, the Jacobian says nothing about their spacing.
  static constexpr std::size_t least_levels = 6;
  static constexpr int half_nodes = 13;

  /// The line through knots `piece` - 1 and `piece`.
  static double along(const std::vector<double>& from, const std::vector<double>& to,
                      std::size_t piece, double x) {
    const double share = (x - from[piece - 1]) / (from[piece] - from[piece - 1]);
    return to[piece - 1] + share * (to[piece] - to[piece - 1]);
  }

  void set_knots(std::vector<double> knots, const std::vector<double>& rises,
                 std::span<const double> values) {
    from_ = std::move(knots);
    to_.assign(1, 0.0);
    for (const double rise : rises) to_.push_back(to_.back() + rise);
    const Moments warped = moments(forward(values));
    for (double& knot : to_) knot = (knot - warped.mean) / std::sqrt(warped.variance);
  }

  /// Knots crowd towards both ends, where a squashing bends most, and frame the widest gap, which
  /// may be a jump.
  static std::vector<std::size_t> knot_ranks(const std::vector<double>& sorted) {
    const std::size_t last = sorted.size() - 1;
    const auto pieces = static_cast<std::size_t>(std::sqrt(static_cast<double>(last)));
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

  static double loss(const Matrix& energy, const std::vector<double>& counts,
                     const std::vector<double>& rises) {
    double quadratic = 0;
    double total = 0;
    double jacobian = 0;
    for (std::size_t j = 0; j < rises.size(); ++j) {
      quadratic += rises[j] * dot(energy[j], rises);
      total += counts[j];
      jacobian += counts[j] * std::log(rises[j]);
    }
    return (total / 2 * std::log(quadratic)) - jacobian;
  }

  /// Newton's method on sᵀ E s / 2 - Σ nⱼ log sⱼ, which has the same minimum.
  static std::vector<double> minimise(const Matrix& energy, const std::vector<double>& counts) {
    const std::size_t pieces = counts.size();
    std::vector<double> rises(pieces);
    for (std::size_t j = 0; j < pieces; ++j) rises[j] = std::sqrt(counts[j] / energy[j][j]);
    for (int step = 0; step < 40; ++step) {
      Matrix hessian = energy;
      std::vector<double> descent(pieces);
      for (std::size_t j = 0; j < pieces; ++j) {
        descent[j] = (counts[j] / rises[j]) - dot(energy[j], rises);
        hessian[j][j] += counts[j] / (rises[j] * rises[j]);
      }
      const std::vector<double> move = Whitener(std::move(hessian)).solve(descent);
      double length = 1;
      for (std::size_t j = 0; j < pieces; ++j) {
        if (move[j] < 0) length = std::min(length, -0.8 * rises[j] / move[j]);
      }
      add_scaled(rises, length, move);
      if (dot(move, descent) < 1e-6) break;
    }
    return rises;
  }

  std::vector<double> from_{0, 1};
  std::vector<double> to_{0, 1};
};

}  // namespace mobius::detail::fitting
