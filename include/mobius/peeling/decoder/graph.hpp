// The graph that is peeled: the terms found so far, each joined to its bin in every group, and what
// is left of the bins once those terms are subtracted. Bins are numbered through all groups.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/hash_index.hpp>
#include <mobius/peeling/detection/least_squares.hpp>
#include <mobius/peeling/detection/singleton.hpp>

namespace mobius::detail::smt {

/// Where and how a term was found.
struct Origin {
  std::size_t bin = 0;
  bool singleton = false;
  bool proven = false;   ///< that bin alone vouches for the term
  bool guessed = false;  ///< now or before
};

class Graph {
 public:
  struct Node {
    Term term;  ///< its value is 0 once it has been taken back
    Origin origin{};
    std::vector<std::size_t> bins{};  ///< one for each group
  };

  explicit Graph(std::span<peeling::Bins> groups) : groups_(groups) {
    for (std::size_t c = 0; c < groups.size(); ++c) {
      firsts_.push_back(places_.size());
      for (std::size_t j = 0; j < groups[c].size(); ++j) {
        places_.emplace_back(c, j);
        unit_ = std::max(unit_, largest_magnitude(groups[c][j]));
      }
    }
    for (const auto& [c, j] : places_) {
      const peeling::Noise noise = groups[c].noise(j);
      groups[c].set_noise(j, {noise.deviation, std::max(noise.rounding, own_rounding * unit_)});
    }
  }

  [[nodiscard]] std::span<const peeling::Bins> groups() const { return groups_; }
  /// The largest value that any bin had.
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] std::size_t bins() const { return places_.size(); }
  [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }
  [[nodiscard]] Bin bin(std::size_t i) const {
    return {groups_[places_[i].first], places_[i].second};
  }

  [[nodiscard]] bool is_resolved(std::size_t i) const {
    const Bin left = bin(i);
    return is_zeroton(left.values, left.noise);
  }

  [[nodiscard]] std::size_t resolved_bins(const Node& node) const {
    return std::ranges::count_if(node.bins, [&](std::size_t i) { return is_resolved(i); });
  }

  /// The number of the node with these features, which is made if it is new.
  std::size_t find(const std::vector<int>& features) {
    const std::uint64_t hash = hash_features(features);
    const auto known =
        index_.find(hash, [&](std::size_t k) { return nodes_[k].term.features == features; });
    if (known) return *known;
    index_.insert(hash, nodes_.size());
    Node& node = nodes_.emplace_back(Node{.term = {features, 0}, .bins = firsts_});
    for (std::size_t c = 0; c < groups_.size(); ++c) {
      node.bins[c] += bin_of(groups_[c].group().aliasing(), features);
    }
    return nodes_.size() - 1;
  }

  /// Moves `value` from the bins to node k. A wrong term shows up negated in another group, so a
  /// sum within rounding of 0 cancels the term.
  void peel(std::size_t k, double value, Origin origin) {
    Node& node = nodes_[k];
    const double before = node.term.value;
    if (std::abs(before + value) <= bin(origin.bin).noise.rounding) value = -before;
    // Taking out a wrong guess leaves its negative in other bins, where it looks like any term.
    origin.guessed = origin.guessed || node.origin.guessed;
    origin.proven = origin.proven && before == 0 && !origin.guessed;
    node.origin = origin;
    shift(k, value);
    mark_changed(k);
  }

  void take_back(std::size_t k) { peel(k, -nodes_[k].term.value, nodes_[k].origin); }

  /// Moves `value` from the bins to node k, and records nothing else.
  void shift(std::size_t k, double value) {
    Node& node = nodes_[k];
    node.term.value += value;
    for (const std::size_t i : node.bins) {
      const auto [c, j] = places_[i];
      add_where(groups_[c][j], groups_[c].group().signature(node.term.features), -value);
    }
  }

  /// The bins that changed noticeably since the last call.
  std::vector<std::size_t> take_changed_bins() { return std::exchange(changed_, {}); }

  /// Fits all values at once, and takes back the terms that then vanish in the noise.
  void refit() {
    for (bool again = true; again;) {
      again = false;
      const LeastSquares fit = pose_fit();
      const Vector change = fit.solve(accuracy);
      for (std::size_t k = 0; k < nodes_.size(); ++k) {
        const double error = fit.standard_error(k);
        if (std::isinf(error)) continue;
        if (change[k] != 0) shift(k, change[k]);
        if (std::abs(change[k]) > error) mark_changed(k);
        if (std::abs(nodes_[k].term.value) > term_score * error) continue;
        take_back(k);
        again = true;
      }
    }
  }

 private:
  static constexpr double own_rounding = 0x1p-45;  // of subtracting terms: a few hundred ulps
  static constexpr double accuracy = 0.01;         // standard errors; more would not show

  void mark_changed(std::size_t k) {
    changed_.insert(changed_.end(), nodes_[k].bins.begin(), nodes_[k].bins.end());
  }

  /// Only over bins that are nearly zerotons. Others hold unknown terms, which would bias the fit.
  [[nodiscard]] LeastSquares pose_fit() const {
    std::vector<std::vector<std::size_t>> members(bins());
    for (std::size_t k = 0; k < nodes_.size(); ++k) {
      if (nodes_[k].term.value == 0) continue;
      for (const std::size_t i : nodes_[k].bins) members[i].push_back(k);
    }
    LeastSquares fit(nodes_.size(), unit_);
    for (std::size_t i = 0; i < bins(); ++i) {
      if (members[i].empty()) continue;
      const Bin left = bin(i);
      const double seen = root_mean_square(left.values, unit_);
      if (seen > noise_score * left.error()) continue;
      fit.add_bin(left.values, std::max(seen, left.error()));
      for (const std::size_t k : members[i]) {
        fit.add_term(k, left.group.signature(nodes_[k].term.features));
      }
    }
    return fit;
  }

  std::span<peeling::Bins> groups_;
  std::vector<std::size_t> firsts_;                          // the number of each group's first bin
  std::vector<std::pair<std::size_t, std::size_t>> places_;  // by bin: its group c and index j
  double unit_ = 0;
  std::vector<Node> nodes_;
  HashIndex index_;
  std::vector<std::size_t> changed_;
};

}  // namespace mobius::detail::smt
