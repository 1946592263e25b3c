// A small perceptron inside a learned curve, in single precision. With signs sᵢ = ±1,
//
//   a = relu(W₁ s),   b = relu(W₂ a),   u = w · s + v · (a, b),   output = curve(u).
//
// It starts as the best line, u = w · s. Weight decay keeps it near that unless the answers say
// otherwise, so a vote or a saturating sum ends as a curve of one sum, and a network as a network.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <utility>

#include <mobius/core/random.hpp>
#include <mobius/fit/algebra/product.hpp>
#include <mobius/fit/answers.hpp>

namespace mobius::detail::fitting {

using Floats = MatrixOf<float>;
using FloatRow = Eigen::Array<float, 1, Eigen::Dynamic, Eigen::RowMajor | Eigen::DontAlign>;

/// Weights that follow Adam (Kingma and Ba, 2015), with one second moment for each column.
struct Weights {
  Floats value;
  Floats slope = Floats::Zero(value.rows(), value.cols());  ///< decays by `momentum` at each step
  FloatRow power = FloatRow::Zero(value.cols());

  static constexpr float momentum = 0.9F;

  /// The factor on each column of `slope` that gives a step of about `rate`.
  FloatRow step_factors(float rate, float memory) {
    FloatRow sum = FloatRow::Zero(value.cols());
    for (Eigen::Index i = 0; i < slope.rows(); ++i) sum += slope.row(i).array().square();
    power += (1 - memory) * (sum / static_cast<float>(slope.rows()) - power);
    return rate / (power.sqrt() + 1e-12F);
  }

  void step(float rate, float memory, float decay) {
    const FloatRow factors = step_factors(rate, memory);
    value.array() = (1 - decay) * value.array() - slope.array().rowwise() * factors;
    slope *= momentum;
  }
};

class Perceptron {
 public:
  /// The first layer's last unit is w · s, and has no relu.
  static constexpr Eigen::Index first_units = 48;
  static constexpr Eigen::Index second_units = 16;

  /// `line` holds the coefficients of the best line on the signs, and then its constant.
  Perceptron(const Observations& data, const Array& line, Random& random) : n_(data.n()) {
    const Array effects = line.head(n_);
    const double spread = std::sqrt(variance_of(2 * weighted_sizes(data.masks, effects))) + 1e-3;
    // Features with strong main effects tend to interact too, so they start larger and move faster.
    reach_ = ArrayOf<float>::Ones(n_ + 2);
    reach_.head(n_) =
        (effects.square() + 0.1 * effects.square().mean() + 1e-12).pow(reach_power).cast<float>();
    reach_.head(n_) /= std::sqrt(reach_.head(n_).square().mean());
    reach_[n_ + 1] = bias_reach;

    const auto draw = [&](Eigen::Index rows, Eigen::Index cols, double deviation) {
      Floats values(rows, cols);
      for (float& value : values.reshaped())
        value = static_cast<float>(deviation * random.normal());
      return values;
    };
    Floats first = reach_.matrix().asDiagonal() *
                   draw(n_ + 2, first_units, start_deviation / std::sqrt(real(n_)));
    first.row(n_ + 1) = draw(1, first_units, start_deviation);
    first.col(first_units - 1).setZero();
    first.col(first_units - 1).head(n_) = (effects / spread / line_gain).cast<float>();
    first(n_ + 1, first_units - 1) = static_cast<float>(line[n_] / spread / line_gain);
    first_ = {std::move(first)};
    second_ = {draw(first_units + 1, second_units, 1 / std::sqrt(real(first_units)))};
    outer_ = {Floats::Zero(first_units + second_units, 1)};
    outer_.value(first_units - 1, 0) = line_gain;
    curve_ = {FloatRow::LinSpaced(knots, -curve_reach, curve_reach).matrix() *
              static_cast<float>(spread)};
  }

  /// Stochastic descent of the squared error. A batch holds runs of two rows, which are mostly a
  /// mask and its complement.
  void train(const Observations& data, std::size_t epochs, Random& random) {
    const std::size_t batch = data.size() < 512 ? 32 : (data.size() < 8192 ? 64 : 128);
    const std::size_t steps = epochs * data.size() / batch;
    Pass pass(batch, n_);
    ArrayOf<float> targets(batch);
    const auto penalty = static_cast<float>(std::sqrt(1000 / real(data.size())));
    for (std::size_t step = 1; step <= steps; ++step) {
      for (std::size_t i = 0, row = 0; i < batch; ++i) {
        row = i % 2 == 0 ? 2 * random.below((data.size() + 1) / 2) : (row + 1) % data.size();
        pass.set_input(i, data.masks[row]);
        targets[i] = static_cast<float>(data.values[row]);
      }
      forward(pass);
      backward(pass, (pass.output - targets) / static_cast<float>(batch));
      // The rate rises over the first twentieth, and falls to 0 over the last three quarters.
      const double done = real(step) / real(steps + 1);
      descend(static_cast<float>(peak_rate * std::min({20 * done, 1.0, (1 - done) / 0.75})),
              std::min(0.99F, 1 - 1 / static_cast<float>(step)), penalty);
    }
  }

  /// The values of a batch in each layer.
  struct Pass {
    Pass(std::size_t rows, std::size_t n)
        : input(rows, n + 2),
          first(rows, first_units),
          second(rows, second_units),
          first_gate(rows, first_units),
          second_gate(rows, second_units),
          place(rows),
          output(rows) {}

    /// The signs, their mean and a 1. Many functions depend on the size most of all.
    void set_input(std::size_t row, std::span<const std::uint64_t> mask) {
      const auto n = static_cast<std::size_t>(input.cols() - 2);
      write_signs(mask, n, &input(row, 0));
      input(row, n) = static_cast<float>(size_gain * (2 * real(count_bits(mask)) / real(n) - 1));
      input(row, n + 1) = 1;
    }

    Floats input, first, second;
    Floats first_gate, second_gate;  ///< the slopes of the relus
    ArrayOf<float> place;            ///< u, in knots of the curve
    ArrayOf<float> output;
  };

  void forward(Pass& pass) const {
    std::memset(pass.first.data(), 0, sizeof(float) * pass.first.size());
    add_product(pass.first, 1, pass.input, first_.value);
    pass.place = pass.first.col(first_units - 1);
    rectify(pass.first, pass.first_gate);
    pass.first.col(first_units - 1) = pass.place;
    pass.first_gate.col(first_units - 1).setOnes();

    pass.second.rowwise() = second_.value.row(first_units);
    add_product(pass.second, 1, pass.first, second_.value.topRows(first_units));
    rectify(pass.second, pass.second_gate);

    pass.place.matrix().noalias() = pass.first * outer_.value.col(0).head(first_units);
    pass.place.matrix().noalias() += pass.second * outer_.value.col(0).tail(second_units);
    pass.place = (pass.place + curve_reach) * knots_a_unit;
    pass.output = pass.place.unaryExpr([&](float place) {
      const Eigen::Index knot = knot_below(place);
      return curve_.value.coeff(knot) + (place - static_cast<float>(knot)) * rise_at(knot);
    });
  }

 private:
  // These gave the least cross-validated error on networks and games. Halving or doubling one of
  // them changes that by under 15%.
  static constexpr double peak_rate = 0.006;
  static constexpr float first_rate = 2.5F;  ///< this and the next three are factors on the rate
  static constexpr float second_rate = 0.5F;
  static constexpr float outer_rate = 0.35F;
  static constexpr float curve_rate = 0.25F;
  static constexpr float weight_decay = 0.6F;  ///< this and the next two hold at 1,000 rows
  static constexpr float lasso_penalty = 0.28F;
  static constexpr float group_penalty = 1.4F;
  static constexpr double start_deviation = 0.3;  ///< of the first layer's sums
  static constexpr double reach_power = 0.3;
  static constexpr float bias_reach = 2;
  static constexpr double size_gain = 3;

  /// The line's own weights are divided by this, so that they move more slowly than the others.
  static constexpr float line_gain = 1.0F / 3;
  /// The curve has its knots within this many deviations of u, and goes on straight.
  static constexpr float curve_reach = 4;
  static constexpr Eigen::Index knots = 33;
  static constexpr float knots_a_unit = (knots - 1) / (2 * curve_reach);

  static Eigen::Index knot_below(float place) {
    return static_cast<Eigen::Index>(
        std::min(std::max(0.0F, place), static_cast<float>(knots - 2)));
  }

  [[nodiscard]] float rise_at(Eigen::Index knot) const {
    return curve_.value.coeff(knot + 1) - curve_.value.coeff(knot);
  }

  /// A relu whose corner is a parabola. Dispatched, since it costs as much as a layer's product.
  struct Rectifier {
    template <int Bytes>
    MOBIUS_ALWAYS_INLINE static void run(float* values, float* gates, std::size_t size) {
      constexpr float corner = 0.7F;
      const Vector<float, Bytes> zero{};
      const Vector<float, Bytes> one = zero + 1;
      Vector<float, Bytes> value;
      for (std::size_t i = 0; i < size; i += lanes<float, Bytes>) {
        load(value, values + i);
        Vector<float, Bytes> gate = value * (0.5F / corner) + 0.5F;
        gate = gate > zero ? gate : zero;
        gate = gate < one ? gate : one;
        value = gate * (value + corner - corner * gate) - corner / 4;
        store(values + i, value);
        store(gates + i, gate);
      }
    }
  };

  /// The layers' widths are multiples of the widest vector.
  static void rectify(Floats& values, Floats& gates) {
    dispatch<Rectifier>(values.data(), gates.data(), static_cast<std::size_t>(values.size()));
  }

  void backward(Pass& pass, ArrayOf<float> misses) {
    for (Eigen::Index i = 0; i < misses.size(); ++i) {
      const Eigen::Index knot = knot_below(pass.place[i]);
      const float share = pass.place[i] - static_cast<float>(knot);
      curve_.slope(knot) += misses[i] * (1 - share);
      curve_.slope(knot + 1) += misses[i] * share;
      misses[i] *= rise_at(knot) * knots_a_unit;
    }
    outer_.slope.col(0).head(first_units).noalias() += pass.first.transpose() * misses.matrix();
    outer_.slope.col(0).tail(second_units).noalias() += pass.second.transpose() * misses.matrix();

    // From here on, each layer holds the slope of the error along its sums.
    const FloatRow outer = outer_.value.transpose();
    for (Eigen::Index i = 0; i < misses.size(); ++i) {
      pass.second.row(i) = misses[i] * outer.tail(second_units) * pass.second_gate.row(i).array();
      second_.slope.row(first_units) += pass.second.row(i);
    }
    add_product(second_.slope.topRows(first_units), 1, pass.first.transpose(), pass.second);
    for (Eigen::Index i = 0; i < misses.size(); ++i)
      pass.first.row(i) = misses[i] * outer.head(first_units);
    add_product(pass.first, 1, pass.second, second_.value.topRows(first_units).transpose());
    pass.first.array() *= pass.first_gate.array();
    add_product(first_.slope, 1, pass.input.transpose(), pass.first);
  }

  void descend(float rate, float memory, float penalty) {
    const float decay = rate * penalty * weight_decay;
    second_.step(rate * second_rate, memory, decay);
    outer_.step(rate * outer_rate, memory, decay);
    outer_.value(first_units - 1, 0) = line_gain;
    curve_.step(rate * curve_rate, memory, 0);

    const float per_input = 1 / std::sqrt(static_cast<float>(n_));
    using Row = Eigen::Array<float, 1, first_units, Eigen::RowMajor | Eigen::DontAlign>;
    const Row factors = first_.step_factors(rate * first_rate * per_input, memory);
    Row penalised = Row::Ones();
    penalised[first_units - 1] = 0;
    // Most units need few features, and many features need no unit: a lasso, and a group lasso.
    const Row lasso = penalised * rate * penalty * lasso_penalty * per_input;
    const float group_lasso = rate * penalty * group_penalty * per_input;
    for (std::size_t i = 0; i < n_ + 2; ++i) {
      Eigen::Map<Row> row(&first_.value(i, 0));
      Eigen::Map<Row> slope(&first_.slope(i, 0));
      row -= reach_[i] * factors * slope;
      slope *= Weights::momentum;
      if (i >= n_) continue;
      const float length = std::sqrt((row * penalised).square().sum());
      const float cut = std::min(1.0F, decay + group_lasso / (length + 1e-12F));
      row = row * (1 - cut * penalised) - (row * (1 - cut)).max(-lasso).min(lasso);
    }
  }

  std::size_t n_;
  ArrayOf<float> reach_;  // for each input, a factor on its start and its steps
  Weights first_, second_, outer_, curve_;
};

}  // namespace mobius::detail::fitting
