// f as the mean of a few perceptrons under a warp. Each is trained without one fold, and so gives
// honest forecasts for it. The cost is linear in the answers, so this makes the most of many.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/fit/algebra/inverse_factor.hpp>
#include <mobius/fit/models/model.hpp>
#include <mobius/fit/models/network/perceptron.hpp>
#include <mobius/fit/models/warp.hpp>

namespace mobius::detail::fitting {

/// Ridge regression on the signs of some masks and a constant.
class Line {
 public:
  /// Refers to `masks`.
  explicit Line(const MaskTable& masks) : masks_(&masks) {
    const std::size_t n = masks.width();
    MaskTable columns = masks.transposed();
    columns.add(all_bits(masks.size()));
    const Positions counts = columns.sizes();
    Matrix products = Matrix::Zero(n + 1, n + 1);
    for (std::size_t i = 0; i <= n; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        products(i, j) = real(masks.size() + 4 * count_common(columns[i], columns[j])) -
                         2 * real(counts[i] + counts[j]);
      }
    }
    // As if the line left a tenth of the variance, which matters only with few rows a feature.
    products.diagonal().head(n).array() += 0.1 * real(n);
    factor_ = InverseFactor(std::move(products));
  }

  [[nodiscard]] Array coefficients(const Array& values) const {
    return factor_.solve(moments(values));
  }

  /// The products of what the line leaves of each row of `functions`.
  [[nodiscard]] Matrix energy(const Matrix& functions) const {
    Matrix explained(functions.rows(), masks_->width() + 1);
    for (Eigen::Index j = 0; j < functions.rows(); ++j)
      explained.row(j) = moments(functions.row(j)).transpose();
    return gram(functions) - gram(factor_.whiten(explained));
  }

 private:
  [[nodiscard]] Array moments(const Array& values) const {
    Array sums(masks_->width() + 1);
    sums << 2 * feature_sums(*masks_, all_bits(masks_->size()), values) - values.sum(),
        values.sum();
    return sums;
  }

  const MaskTable* masks_;
  InverseFactor factor_;
};

class Network final : public Model {
 public:
  explicit Network(std::uint64_t seed) : random_(seed) {}

  Array learn(const Observations& data, bool last) override {
    // Training starts afresh, so it waits until the rows have about doubled.
    if (last || real(data.size()) >= 1.8 * real(trained_on_)) return train(data, last);
    const std::size_t known = forecasts_.size();
    forecasts_.conservativeResize(data.size());
    forecasts_.tail(data.size() - known) = predict(data.masks.slice(known, data.size()));
    return forecasts_;
  }

  [[nodiscard]] Array predict(const MaskTable& masks) const override {
    return warp_.backward(latent(members_, masks).rowwise().mean(), variance_);
  }

  [[nodiscard]] bool flatters_itself() const override { return false; }

  /// The members' mean squared error is that of their mean, plus their variance about it.
  [[nodiscard]] double handicap(const MaskTable& masks) const override {
    Matrix values = latent(members_, masks);
    for (auto member : values.colwise()) member = warp_.backward(member, variance_);
    const Array means = values.rowwise().mean();
    return (values.array().colwise() - means).square().mean();
  }

  [[nodiscard]] double cost() const override {
    return real(members_.size() * Perceptron::first_units * (n_ + other_layers));
  }

 private:
  /// The other layers cost as much as this many inputs of the first.
  static constexpr std::size_t other_layers = 64;

  /// The last training takes about a third of the fit's time, and with many rows, when the other
  /// models have mostly been dropped, two thirds. Earlier ones only guide the sampling.
  [[nodiscard]] std::size_t epochs(std::size_t rows, bool last) const {
    constexpr std::size_t least = 20;
    constexpr std::size_t many_rows = 2048;
    const std::size_t work = rows < many_rows ? 8500 : 15'000;
    return last ? std::max(least, work / (n_ + other_layers)) : least;
  }

  Array train(const Observations& data, bool last) {
    n_ = data.n();
    trained_on_ = data.size();
    const Positions inner = data.inner_rows();
    Observations warped = data.subset(inner);
    const Line line(warped.masks);
    warp_ = Warp(warped.values, [&](const Matrix& ramps) { return line.energy(ramps); });
    warped.values = warp_.forward(warped.values);

    const Positions folds = folds_of(warped.masks);
    Array means = Array::Zero(data.size());
    members_.clear();
    for (std::size_t fold = 0; fold < fold_count; ++fold) {
      const auto rows = [&](bool inside) {
        return positions_where(inner.size(),
                               [&](std::size_t a) { return (folds[a] == fold) == inside; });
      };
      const Observations rest = warped.subset(rows(false));
      Perceptron& member =
          members_.emplace_back(rest, Line(rest.masks).coefficients(rest.values), random_);
      member.train(rest, epochs(rest.size(), last), random_);
      const Positions left_out = rows(true);
      const Matrix fitted = latent({&member, 1}, warped.masks.subset(left_out));
      for (std::size_t a = 0; a < left_out.size(); ++a) means[inner[left_out[a]]] = fitted(a, 0);
    }
    // The members' mean is nearer than one member is.
    constexpr double gain_of_mean = 0.7;
    variance_ = gain_of_mean * (gather(means, inner) - warped.values).square().mean();
    return forecasts_ = warp_.backward(means, variance_);
  }

  /// A row for each mask, and a column for each member.
  [[nodiscard]] Matrix latent(std::span<const Perceptron> members, const MaskTable& masks) const {
    constexpr std::size_t batch = 96;
    Matrix values(masks.size(), members.size());
    Perceptron::Pass pass(batch, n_);
    for (std::size_t first = 0; first < masks.size(); first += batch) {
      const std::size_t count = std::min(batch, masks.size() - first);
      for (std::size_t i = 0; i < batch; ++i)
        pass.set_input(i, masks[first + std::min(i, count - 1)]);
      for (std::size_t k = 0; k < members.size(); ++k) {
        members[k].forward(pass);
        values.col(k).segment(first, count) = pass.output.head(count).cast<double>();
      }
    }
    return values;
  }

  Random random_;
  std::size_t n_ = 0;
  std::size_t trained_on_ = 0;
  Warp warp_;
  std::vector<Perceptron> members_;
  double variance_ = 0;  // of z about the members' mean, on new masks
  Array forecasts_;
};

}  // namespace mobius::detail::fitting
