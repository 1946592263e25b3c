// The learned process as a function to be turned into terms, with its expected error.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/fit/learner.hpp>

namespace mobius::detail::fitting {

class Teacher {
 public:
  /// Refers to `learner`, which must have a process. If `deterministic`, an answer is f's value for
  /// certain; otherwise it may hold noise that nobody has seen.
  Teacher(const Learner& learner, bool deterministic, Random& random)
      : learner_(&learner),
        process_(&*learner.process()),
        deterministic_(deterministic && !learner.noisy()) {
    const Population& population = learner.population();
    constexpr std::size_t probes = 2048;
    const MaskTable masks =
        population.follows_data() ? MaskTable() : population.represent(probes, random);
    const std::vector<Moments> latent = population.follows_data()
                                            ? process_->posterior().leave_one_out()
                                            : process_->posterior().at(masks);
    for (const Moments& z : latent) {
      latent_variance_ += z.variance / static_cast<double>(latent.size());
    }
    optimism_ = learner.scores().optimism(*process_);
    latent_variance_ *= optimism_;

    std::vector<double> means;
    for (std::size_t a = 0; a < latent.size(); ++a) {
      Moments y = process_->warp().backward({latent[a].mean, optimism_ * latent[a].variance});
      if (const auto row = a < masks.size() ? known(masks[a]) : std::nullopt)
        y = {learner.data().values[*row], 0};
      means.push_back(y.mean);
      error_ += y.variance / static_cast<double>(latent.size());
    }
    // What the process overlooks in its error, it has taken for signal in its means.
    variance_ = moments(means).variance + error_ / std::clamp(optimism_, 1.0, 2.0);
  }

  [[nodiscard]] const Learner& learner() const { return *learner_; }
  [[nodiscard]] const Process& process() const { return *process_; }
  [[nodiscard]] double optimism() const { return optimism_; }
  [[nodiscard]] bool deterministic() const { return deterministic_; }
  /// The expected squared error and the variance of f, over the population.
  [[nodiscard]] double error() const { return error_; }
  [[nodiscard]] double variance() const { return variance_; }

  /// The row whose answer is f's value on the mask.
  [[nodiscard]] std::optional<std::size_t> known(std::span<const std::uint64_t> mask) const {
    const auto row = learner_->answers().find(mask);
    const bool trusted =
        row && (deterministic_ || std::find(ends_.begin(), ends_.end(), *row) != ends_.end());
    return trusted ? row : std::nullopt;
  }

  /// The expected value of f on each mask. One variance serves all masks: each mask's own would
  /// cost N times as much, for a gain of about 1%.
  [[nodiscard]] std::vector<double> operator()(const MaskTable& masks) const {
    std::vector<double> values = process_->posterior().means(masks);
    const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
    constexpr std::size_t cells = 2048;
    const double start = *lowest;
    const double width = std::max(*highest - start, 1e-9) / cells;
    std::vector<double> curve;
    for (std::size_t cell = 0; cell <= cells + 1; ++cell) {
      curve.push_back(process_->warp()
                          .backward({start + width * static_cast<double>(cell), latent_variance_})
                          .mean);
    }
    for (std::size_t a = 0; a < values.size(); ++a) {
      const double at = (values[a] - start) / width;
      const auto cell = static_cast<std::size_t>(at);
      const auto row = known(masks[a]);
      values[a] =
          row ? learner_->data().values[*row]
              : curve[cell] + (at - static_cast<double>(cell)) * (curve[cell + 1] - curve[cell]);
    }
    return values;
  }

  /// The mean squared difference between `rules` and the teacher, over the population.
  [[nodiscard]] double distance(const Rules& rules, Random& random) const {
    const MaskTable masks = learner_->population().represent(4096, random);
    std::vector<double> left = (*this)(masks);
    add_rules(left, -1, rules, masks.transposed());
    return dot(left, left) / static_cast<double>(left.size());
  }

 private:
  const Learner* learner_;
  const Process* process_;
  bool deterministic_;
  std::vector<std::size_t> ends_ = learner_->ends();
  double optimism_ = 1;
  double latent_variance_ = 0;
  double error_ = 0;
  double variance_ = 0;
};

}  // namespace mobius::detail::fitting
